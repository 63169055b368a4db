//! What the attribute's output calls. None of it is public API.
//!
//! The attribute sees names, not types, so each hook is chosen by the compiler: a method call on
//! `&&&&probe(&value)` finds the first of several traits whose bounds hold for the value's type. For
//! every type but wgpu's own, the hook that it finds does nothing.

mod activity;
mod callee;
mod dispatch;
mod gate;
mod lend;
pub(crate) mod pass;

use std::marker::PhantomData;

pub use inventory::submit;

pub use crate::record::bracket::Use;
pub use crate::record::call::{Call, Details};
pub use crate::record::future::Driven;
pub use crate::registry::{Callsite, Registration, Source};
pub use crate::scope::{open_scope, scope_details};
pub use pass::{Shadow, finish};

/// The traits among which the compiler chooses.
pub mod prelude {
    pub use super::activity::{WatchHandle as _, WatchOther as _};
    pub use super::callee::{ComputeCallee as _, OtherCallee as _, RenderCallee as _};
    pub use super::dispatch::{CountedPass as _, OtherPass as _};
    pub use super::gate::{GateOther as _, GateTarget as _};
    pub use super::lend::{
        LendOther as _, LendOtherMut as _, LendOwned as _, LendTarget as _, TouchMut as _,
        TouchRef as _,
    };
    pub use super::pass::{
        DirectReceiver as _, OtherReceiver as _, OwnVerdict as _, PassOnMut as _, PassOnOther as _,
        PlainReceiver as _, WgpuVerdict as _, WrappedReceiver as _,
    };
}

/// Stands for a type.
pub struct Probe<T: ?Sized>(PhantomData<fn(&T)>);

/// Stands for the type of a value.
#[inline(always)]
pub fn probe<T: ?Sized>(_: &T) -> Probe<T> {
    Probe(PhantomData)
}

/// A way to a type: no dereference.
pub struct Here;

/// A way to a type: one dereference, and then `I`. The compiler infers the way.
pub struct Behind<I>(PhantomData<I>);

/// A value that is not ours to touch, on its way back to the user's expression.
pub struct Untouched<T>(Option<T>);

impl<T> Untouched<T> {
    /// The value. Called once.
    #[inline(always)]
    pub fn get(&mut self) -> T {
        self.0.take().expect("the attribute takes each value once")
    }
}

/// Never called. In `if false`, it tells an async block its function's return type.
#[must_use]
pub fn returns<T>() -> T {
    unreachable!("the attribute calls this only in dead code")
}
