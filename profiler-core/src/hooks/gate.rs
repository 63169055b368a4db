//! Tells a place that leads to an encoder or pass from one that only has such a name.
//!
//! A hook that borrows the place as mutable could clash with the user's shared borrows of it. For an
//! unrelated type the hook comes after a call that never returns, where borrows are not checked.

use std::marker::PhantomData;

use super::Probe;
use super::lend::{Reach, note};
use crate::record::bracket::Use;
use crate::record::routing::is_recording;
use crate::registry::Callsite;

/// Chosen for what leads to an encoder or pass.
pub trait GateTarget<I> {
    /// The gate.
    #[inline(always)]
    fn __gpu_profile_gate(&self) -> Open<I> {
        Open(PhantomData)
    }
}

/// Chosen for anything else.
pub trait GateOther {
    /// The gate.
    #[inline(always)]
    fn __gpu_profile_gate(&self) -> Shut {
        Shut
    }
}

impl<T: Reach<I> + ?Sized, I> GateTarget<I> for &Probe<T> {}
impl<T: ?Sized> GateOther for Probe<T> {}

/// The gate before hooks that have work to do.
pub struct Open<I>(pub(super) PhantomData<I>);

impl<I> Open<I> {
    /// Always.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        true
    }

    /// Always.
    #[inline(always)]
    pub fn enter(self) -> bool {
        true
    }

    /// Goes to the encoder as the user's call is about to. A wrapper may make it only then, and
    /// have nothing to show to a shared borrow before.
    #[inline(always)]
    pub fn wake<T: Reach<J> + ?Sized, J>(self, receiver: &mut T) {
        if is_recording() {
            receiver.inner_mut();
        }
    }

    /// Notes a method call that cannot be bracketed. A wrapper's own methods are not the encoder's.
    #[inline(always)]
    pub fn note<T: Reach<I> + ?Sized>(self, receiver: &T, site: &'static Callsite, usage: Use) {
        if is_recording() && (usage == Use::Command || T::is_plain()) {
            note(receiver, site, usage);
        }
    }
}

/// The gate before hooks that have none.
pub struct Shut;

impl Shut {
    /// Never.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        false
    }

    /// Never called.
    pub fn enter(self) -> ! {
        unreachable!("this gate is never open")
    }

    /// Never called.
    pub fn wake<T: ?Sized>(self, _: &mut T) {}

    /// Does nothing.
    #[inline(always)]
    pub fn note<T: ?Sized>(self, _: &T, _: &'static Callsite, _: Use) {}
}
