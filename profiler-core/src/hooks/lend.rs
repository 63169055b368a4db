//! The hooks that open and close brackets around an encoder or pass that other code uses.

use std::marker::PhantomData;
use std::ops::DerefMut;

use super::{Behind, Here, Probe, Untouched};
use crate::compat::EncoderView;
use crate::record::bracket::{self, Use};
use crate::record::routing::is_recording;
use crate::record::target::{Stamped, Target};
use crate::registry::Callsite;
use crate::wgpu;

/// An encoder or pass, or what dereferences to one.
pub trait Reach<I> {
    /// The encoder or pass.
    type Inner: Target;

    /// Whether every step on the way is a plain pointer or lock guard. Dereferencing a wrapper of
    /// the user's where they did not might panic, say once its encoder has been taken.
    fn is_plain() -> bool;

    /// Goes the way.
    fn inner(&self) -> &Self::Inner;

    /// Goes the way.
    fn inner_mut(&mut self) -> &mut Self::Inner;
}

macro_rules! reach_here {
    ($($target:ty),*) => {$(
        impl Reach<Here> for $target {
            type Inner = Self;

            fn is_plain() -> bool {
                true
            }

            fn inner(&self) -> &Self {
                self
            }

            fn inner_mut(&mut self) -> &mut Self {
                self
            }
        }
    )*};
}
reach_here!(wgpu::CommandEncoder, wgpu::ComputePass<'_>, wgpu::RenderPass<'_>);

impl<T: DerefMut<Target: Reach<I>> + ?Sized, I: 'static> Reach<Behind<I>> for T {
    type Inner = <T::Target as Reach<I>>::Inner;

    fn is_plain() -> bool {
        // By name, since the guards of other crates' locks cannot be listed.
        let name = std::any::type_name::<T>().split('<').next().unwrap_or_default();
        let pointers = ["::Box", "::RefMut", "MutexGuard", "WriteGuard"];
        (name.starts_with('&') || pointers.iter().any(|end| name.ends_with(end)))
            && T::Target::is_plain()
    }

    fn inner(&self) -> &Self::Inner {
        (**self).inner()
    }

    fn inner_mut(&mut self) -> &mut Self::Inner {
        (**self).inner_mut()
    }
}

fn open<T: Reach<I> + ?Sized, I>(value: &mut T, site: &'static Callsite, usage: Use) -> bool {
    // For one of wgpu's commands the user dereferences it too.
    if T::is_plain() || usage == Use::Command {
        return bracket::open(site, value.inner_mut(), usage);
    }
    note(value, site, usage);
    false
}

#[inline(always)]
fn close<T: Reach<I> + ?Sized, I>(value: &mut T, site: &'static Callsite, opened: Option<bool>) {
    if is_recording() && opened.unwrap_or_else(T::is_plain) {
        bracket::close(site, value.inner_mut());
    }
}

pub(super) fn note<T: Reach<I> + ?Sized, I>(value: &T, site: &'static Callsite, usage: Use) {
    let view = if T::is_plain() { value.inner().view().0 } else { EncoderView::default() };
    bracket::note(site, &view, usage);
}

/// Closes the bracket when dropped.
pub struct Lent<V: Reach<I>, I> {
    value: V,
    site: &'static Callsite,
    /// Whether this opened the bracket. `None` closes whichever is open.
    opened: Option<bool>,
    way: PhantomData<I>,
}

impl<V: Reach<I>, I> Lent<V, I> {
    #[inline(always)]
    fn opened(mut value: V, site: &'static Callsite, usage: Use) -> Self {
        let opened = Some(is_recording() && open(&mut value, site, usage));
        Self { value, site, opened, way: PhantomData }
    }
}

impl<V: Reach<I> + DerefMut, I> Lent<V, I> {
    /// The user's reference again.
    #[inline(always)]
    pub fn get(&mut self) -> &mut V::Target {
        &mut self.value
    }
}

impl<V: Reach<I>, I> Drop for Lent<V, I> {
    #[inline(always)]
    fn drop(&mut self) {
        close(&mut self.value, self.site, self.opened);
    }
}

/// The hooks for a `&mut` that leads to an encoder or pass.
pub struct Borrowed<I>(PhantomData<I>);

impl<I: 'static> Borrowed<I> {
    /// Opens a bracket unless one is open, and returns whether it did.
    #[inline(always)]
    pub fn open<T: Reach<I> + ?Sized>(
        self,
        value: &mut T,
        site: &'static Callsite,
        usage: Use,
    ) -> bool {
        is_recording() && open(value, site, usage)
    }

    /// Closes the bracket if `opened` says that it was opened, or with `None` if one is open.
    #[inline(always)]
    pub fn close<T: Reach<I> + ?Sized>(
        self,
        value: &mut T,
        site: &'static Callsite,
        opened: Option<bool>,
    ) {
        close(value, site, opened);
    }

    /// Notes a use that cannot be bracketed.
    #[inline(always)]
    pub fn note<T: Reach<I> + ?Sized>(self, value: &&mut T, site: &'static Callsite, usage: Use) {
        if is_recording() {
            note(&**value, site, usage);
        }
    }

    /// Brackets an argument until the end of the statement.
    #[inline(always)]
    pub fn argument<'a, T: Reach<I> + ?Sized>(
        self,
        value: &'a mut T,
        site: &'static Callsite,
        usage: Use,
    ) -> Lent<&'a mut T, Behind<I>> {
        Lent::opened(value, site, usage)
    }

    /// Brackets a receiver until the end of the statement.
    #[inline(always)]
    pub fn receiver<'a, T: Reach<I> + ?Sized>(
        self,
        value: &'a mut T,
        site: &'static Callsite,
    ) -> Lent<&'a mut T, Behind<I>> {
        Lent::opened(value, site, Use::Command)
    }

    /// Closes whatever bracket is open on a parameter when the function ends. With `now`, opens one.
    #[inline(always)]
    pub fn parameter<'a, T: Reach<I> + ?Sized>(
        self,
        value: &'a mut T,
        site: &'static Callsite,
        now: bool,
    ) -> Lent<&'a mut T, Behind<I>> {
        if now && is_recording() {
            open(value, site, Use::Call(""));
        }
        Lent { value, site, opened: None, way: PhantomData }
    }
}

/// The hooks for a guard that is held by value. As an argument it is given away, and left alone.
pub struct Owned<I>(PhantomData<I>);

impl<I> Owned<I> {
    /// Does nothing.
    #[inline(always)]
    pub fn note<T>(self, _: &T, _: &'static Callsite, _: Use) {}

    /// Passes the argument on.
    #[inline(always)]
    pub fn argument<T>(self, value: T, _: &'static Callsite, _: Use) -> Untouched<T> {
        Untouched(Some(value))
    }

    /// Brackets a receiver until the end of the statement.
    #[inline(always)]
    pub fn receiver<T: Reach<I>>(self, value: T, site: &'static Callsite) -> Lent<T, I> {
        Lent::opened(value, site, Use::Command)
    }
}

macro_rules! hooks_that_do_nothing {
    ($(#[$doc:meta])* $Kind:ident, <$($lifetime:lifetime,)? T $(: ?$Sized:ident)?> $Value:ty) => {
        $(#[$doc])*
        pub struct $Kind;

        #[allow(missing_docs)]
        impl $Kind {
            #[inline(always)]
            pub fn open<T>(self, _: T, _: &'static Callsite, _: Use) -> bool {
                false
            }

            #[inline(always)]
            pub fn close<T>(self, _: T, _: &'static Callsite, _: Option<bool>) {}

            #[inline(always)]
            pub fn note<T: ?Sized>(self, _: &T, _: &'static Callsite, _: Use) {}

            #[inline(always)]
            pub fn argument<$($lifetime,)? T $(: ?$Sized)?>(self, value: $Value, _: &'static Callsite, _: Use) -> Untouched<$Value> {
                Untouched(Some(value))
            }

            #[inline(always)]
            pub fn receiver<$($lifetime,)? T $(: ?$Sized)?>(self, value: $Value, _: &'static Callsite) -> Untouched<$Value> {
                Untouched(Some(value))
            }

            #[inline(always)]
            pub fn parameter<$($lifetime,)? T $(: ?$Sized)?>(self, value: $Value, _: &'static Callsite, _: bool) -> Untouched<$Value> {
                Untouched(Some(value))
            }
        }
    };
}

hooks_that_do_nothing!(
    /// The hooks for any other `&mut`, which is reborrowed as it would have been, and not moved.
    OtherMut, <'a, T: ?Sized> &'a mut T
);
hooks_that_do_nothing!(
    /// The hooks for any other value.
    Other, <T> T
);

/// Chosen first.
pub trait LendTarget<I> {
    /// The hooks.
    #[inline(always)]
    fn __gpu_profile_lend(&self) -> Borrowed<I> {
        Borrowed(PhantomData)
    }
}

/// Chosen second.
pub trait LendOtherMut {
    /// The hooks.
    #[inline(always)]
    fn __gpu_profile_lend(&self) -> OtherMut {
        OtherMut
    }
}

/// Chosen third.
pub trait LendOwned<I> {
    /// The hooks.
    #[inline(always)]
    fn __gpu_profile_lend(&self) -> Owned<I> {
        Owned(PhantomData)
    }
}

/// Chosen last.
pub trait LendOther {
    /// The hooks.
    #[inline(always)]
    fn __gpu_profile_lend(&self) -> Other {
        Other
    }
}

impl<T: Reach<I> + ?Sized, I> LendTarget<I> for &&&Probe<&mut T> {}
impl<T: ?Sized> LendOtherMut for &&Probe<&mut T> {}
impl<T: Reach<I> + DerefMut, I> LendOwned<I> for &Probe<T> {}
impl<T: ?Sized> LendOther for Probe<T> {}

/// With [`TouchRef`]: reborrows a variable that is a `&mut`, and borrows any other as shared.
pub trait TouchMut {
    /// The reborrow.
    #[inline(always)]
    fn __gpu_profile_touch(&mut self) -> &mut Self {
        self
    }

    /// The same, but this borrows any other variable as mutable, since [`TouchRef`] lacks it.
    #[inline(always)]
    fn __gpu_profile_unique(&mut self) -> &mut Self {
        self
    }
}

/// See [`TouchMut`].
pub trait TouchRef {
    /// The borrow.
    #[inline(always)]
    fn __gpu_profile_touch(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> TouchMut for T {}
impl<T: ?Sized> TouchRef for T {}
