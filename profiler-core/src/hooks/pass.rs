//! The hooks around `receiver.begin_compute_pass(descriptor)` and `begin_render_pass`.
//!
//! The call itself stays as the user wrote it. Only its argument changes, and only where the method
//! is wgpu's.

use std::marker::PhantomData;
use std::ops::Deref;

use super::gate::{Open, Shut};
use super::{Behind, Here, Probe, Untouched};
use crate::record::pass::{self, PassQueries, Upcoming};
use crate::record::routing::is_recording;
use crate::record::target::Target;
use crate::registry::Callsite;
use crate::wgpu::{self, CommandEncoder};

/// An encoder, or what dereferences to one.
pub trait HoldsEncoder<I> {
    /// The encoder.
    fn encoder(&self) -> &CommandEncoder;
}

impl HoldsEncoder<Here> for CommandEncoder {
    #[inline(always)]
    fn encoder(&self) -> &CommandEncoder {
        self
    }
}

impl<T: Deref<Target: HoldsEncoder<I>> + ?Sized, I: 'static> HoldsEncoder<Behind<I>> for T {
    #[inline(always)]
    fn encoder(&self) -> &CommandEncoder {
        (**self).encoder()
    }
}

/// `&mut CommandEncoder`, or what dereferences to one. [`Shadow`] cannot get ahead of wgpu's method
/// on these, which are taken to have none of their own.
pub trait HoldsReference<I> {}

impl HoldsReference<Here> for &mut CommandEncoder {}
impl<T: Deref<Target: HoldsReference<I>> + ?Sized, I> HoldsReference<Behind<I>> for T {}

/// What the compiler itself reaches through. It lets a call borrow these in ways that no hook can:
/// in two phases, or through a box that is not `mut`.
pub trait BuiltIn {}

impl BuiltIn for CommandEncoder {}
impl BuiltIn for Box<CommandEncoder> {}
impl<T: ?Sized> BuiltIn for Box<&mut T> {}
impl<T> BuiltIn for Box<Box<T>> where Box<T>: BuiltIn {}

/// Says that the method is wgpu's.
pub struct Wgpu;
/// Says that the method is the user's own.
pub struct Own;

/// Finds out whether a wrapper of an encoder has a method of its own.
///
/// With this trait in scope, a lookup that gets as far as the encoder finds these methods, since
/// `&self` comes before `&mut self`. A wrapper's own method comes before both.
pub trait Shadow {
    /// Stands in for wgpu's method.
    fn begin_compute_pass(&self, (): ()) -> Wgpu {
        Wgpu
    }

    /// Stands in for wgpu's method.
    fn begin_render_pass(&self, (): ()) -> Wgpu {
        Wgpu
    }
}

impl Shadow for CommandEncoder {}
impl Shadow for Wgpu {}

/// Chosen where the lookup found [`Shadow`].
pub trait WgpuVerdict {
    /// The verdict.
    fn __gpu_profile_verdict(&self) -> Wgpu {
        Wgpu
    }
}

/// Chosen where it found something else.
pub trait OwnVerdict {
    /// The verdict.
    fn __gpu_profile_verdict(&self) -> Own {
        Own
    }
}

impl WgpuVerdict for &Probe<Wgpu> {}
impl<T: ?Sized> OwnVerdict for Probe<T> {}

/// A receiver that leads to an encoder. `W` is the type on which to try the lookup, and `G` the gate
/// before the hook that only a wrapper needs.
pub struct MaybeOurs<W, G>(PhantomData<fn(W) -> G>);
/// A receiver that does not.
pub struct Unrelated;

/// Chosen first.
pub trait DirectReceiver<I> {
    /// The kind of receiver.
    #[inline(always)]
    fn __gpu_profile_receiver(&self) -> MaybeOurs<Wgpu, Shut> {
        MaybeOurs(PhantomData)
    }
}

/// Chosen second.
pub trait PlainReceiver<W, I> {
    /// The kind of receiver.
    #[inline(always)]
    fn __gpu_profile_receiver(&self) -> MaybeOurs<W, Shut> {
        MaybeOurs(PhantomData)
    }
}

/// Chosen third.
pub trait WrappedReceiver<W, I> {
    /// The kind of receiver.
    #[inline(always)]
    fn __gpu_profile_receiver(&self) -> MaybeOurs<W, Open<I>> {
        MaybeOurs(PhantomData)
    }
}

/// Chosen last.
pub trait OtherReceiver {
    /// The kind of receiver.
    #[inline(always)]
    fn __gpu_profile_receiver(&self) -> Unrelated {
        Unrelated
    }
}

impl<T: HoldsReference<I> + ?Sized, I> DirectReceiver<I> for &&&Probe<T> {}
impl<T: BuiltIn + HoldsEncoder<I>, I> PlainReceiver<T, I> for &&Probe<T> {}
impl<T: HoldsEncoder<I>, I> WrappedReceiver<T, I> for &Probe<T> {}
impl<T: ?Sized> OtherReceiver for Probe<T> {}

/// Chosen for an argument that is a `&mut`, which a call reborrows where a generic one would move it.
pub trait PassOnMut {
    /// The argument.
    #[inline(always)]
    fn __gpu_profile_pass_on<'a, T: ?Sized>(&self, argument: &'a mut T) -> &'a mut T {
        argument
    }
}

/// Chosen for any other argument.
pub trait PassOnOther {
    /// The argument.
    #[inline(always)]
    fn __gpu_profile_pass_on<T>(&self, argument: T) -> T {
        argument
    }
}

impl<T: ?Sized> PassOnMut for &Probe<&mut T> {}
impl<T> PassOnOther for Probe<T> {}

/// Whose method it is, and for the user's own the type of its argument.
pub struct Method<V, A, G>(PhantomData<fn(A, G) -> V>);

impl<W, G> MaybeOurs<W, G> {
    /// `lookup` is never called: its type is the answer.
    #[inline(always)]
    pub fn look_up<A, V>(self, _lookup: fn(W, A) -> V) -> Method<V, A, G> {
        Method(PhantomData)
    }
}

impl Unrelated {
    /// There is nothing to look up.
    #[inline(always)]
    pub fn look_up<A>(self, _lookup: fn(Wgpu, ()) -> Wgpu) -> Method<Own, A, Shut> {
        Method(PhantomData)
    }
}

impl<I> Method<Wgpu, (), Open<I>> {
    /// The gate before [`Open::wake`].
    #[inline(always)]
    pub fn gate(&self) -> Open<I> {
        Open(PhantomData)
    }
}

impl Method<Wgpu, (), Shut> {
    /// Only a wrapper needs waking.
    #[inline(always)]
    pub fn gate(&self) -> Shut {
        Shut
    }
}

impl<G> Method<Wgpu, (), G> {
    /// Looks at the encoder, before the user's call borrows it.
    #[inline(always)]
    pub fn prepare<T: HoldsEncoder<I> + ?Sized, I>(
        self,
        receiver: &T,
        site: &'static Callsite,
        countable: bool,
    ) -> (Ours, Recorded) {
        let recording = is_recording();
        (
            Ours(recording.then(|| Upcoming::new(site, receiver.encoder(), countable))),
            Recorded(recording),
        )
    }
}

impl<A, G> Method<Own, A, G> {
    /// The user's own method may not dereference its receiver at all.
    #[inline(always)]
    pub fn gate(&self) -> Shut {
        Shut
    }
    /// Does nothing.
    #[inline(always)]
    pub fn prepare<T: ?Sized>(self, _: &T, _: &'static Callsite, _: bool) -> (Self, Own) {
        (self, Own)
    }

    /// Passes the argument on.
    #[inline(always)]
    pub fn compute(self, argument: A) -> Untouched<A> {
        Untouched(Some(argument))
    }

    /// Passes the argument on.
    #[inline(always)]
    pub fn render(self, argument: A) -> Untouched<A> {
        Untouched(Some(argument))
    }
}

impl<A> Untouched<A> {
    /// Never.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        false
    }

    /// Never.
    #[inline(always)]
    pub fn has_own_timestamps(&self) -> bool {
        false
    }

    /// Passes the argument on.
    #[inline(always)]
    pub fn describe(&mut self) -> &mut Self {
        self
    }
}

/// A call of wgpu's method, which is recorded if this holds anything.
pub struct Ours(Option<Upcoming>);

/// The user's descriptor, and a place to keep the query set while ours refers to it.
pub struct Described<'a, D> {
    descriptor: &'a D,
    pass: Option<Upcoming>,
    queries: Option<PassQueries>,
}

impl<'a, D> Described<'a, D> {
    /// Whether the pass is to be recorded.
    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.pass.is_some()
    }

    /// The user's descriptor.
    #[inline(always)]
    pub fn get(&self) -> &'a D {
        self.descriptor
    }
}

/// The descriptor that goes to wgpu.
pub enum Descriptor<'a, D> {
    /// The user's.
    Same(&'a D),
    /// The user's with timestamps.
    Timed(D),
}

impl<D> Descriptor<'_, D> {
    /// The descriptor.
    #[inline(always)]
    pub fn get(&self) -> &D {
        match self {
            Self::Same(descriptor) => descriptor,
            Self::Timed(descriptor) => descriptor,
        }
    }
}

macro_rules! pass_kind {
    ($take:ident, $begin:ident, $Pass:ident, $Descriptor:ident, $Writes:ident, $unlabelled:literal) => {
        impl Ours {
            /// Takes the user's descriptor.
            #[inline(always)]
            pub fn $take<'a>(
                self,
                descriptor: &'a wgpu::$Descriptor<'a>,
            ) -> Described<'a, wgpu::$Descriptor<'a>> {
                Described { descriptor, pass: self.0, queries: None }
            }

            /// All the hooks in one, where the types are known.
            #[inline]
            pub(crate) fn $begin<'e>(
                site: Option<&'static Callsite>,
                encoder: &'e mut CommandEncoder,
                descriptor: &wgpu::$Descriptor<'_>,
            ) -> wgpu::$Pass<'e> {
                let ours = Self(site.map(|site| Upcoming::new(site, encoder, false)));
                finish(
                    encoder.$begin(ours.$take(descriptor).describe().get()),
                    Recorded(site.is_some()),
                )
            }
        }

        impl<'a> Described<'a, wgpu::$Descriptor<'a>> {
            /// Whether the pass is recorded, but cannot take our timestamps.
            #[inline(always)]
            pub fn has_own_timestamps(&self) -> bool {
                self.pass.is_some() && self.descriptor.timestamp_writes.is_some()
            }

            /// Records the pass.
            #[inline]
            pub fn describe(&mut self) -> Descriptor<'_, wgpu::$Descriptor<'_>> {
                let descriptor = self.descriptor;
                let Some(pass) = &self.pass else { return Descriptor::Same(descriptor) };
                let label =
                    descriptor.label.filter(|label| !label.is_empty()).unwrap_or($unlabelled);
                pass.begin(label, descriptor.timestamp_writes.is_some(), &mut self.queries);
                self.pass = None;
                let Some(queries) = &self.queries else { return Descriptor::Same(descriptor) };
                let mut timed = descriptor.clone();
                timed.timestamp_writes = Some(wgpu::$Writes {
                    query_set: &queries.set.0,
                    beginning_of_pass_write_index: queries.begin,
                    end_of_pass_write_index: Some(queries.end),
                });
                Descriptor::Timed(timed)
            }
        }
    };
}

pass_kind!(
    compute,
    begin_compute_pass,
    ComputePass,
    ComputePassDescriptor,
    ComputePassTimestampWrites,
    "compute pass"
);
pass_kind!(
    render,
    begin_render_pass,
    RenderPass,
    RenderPassDescriptor,
    RenderPassTimestampWrites,
    "render pass"
);

/// Whether the pass was recorded.
pub struct Recorded(bool);

/// What is left to do once the user's call has returned a `P`.
pub trait Finish<P> {
    /// Does it.
    fn finish(self, pass: &P);
}

impl<P: Target> Finish<P> for Recorded {
    #[inline(always)]
    fn finish(self, pass: &P) {
        if self.0 {
            pass::began(pass);
        }
    }
}

impl<P> Finish<P> for Own {
    #[inline(always)]
    fn finish(self, _: &P) {}
}

/// Hands the result of the user's call back.
#[inline(always)]
pub fn finish<P>(pass: P, rest: impl Finish<P>) -> P {
    rest.finish(&pass);
    pass
}
