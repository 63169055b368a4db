//! Encoders and passes, as things that take timestamps.

use crate::compat::{EncoderView, identity};
use crate::resolve::Ticket;
use crate::wgpu;

/// Which of wgpu's types a [`Target`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// `CommandEncoder`.
    Encoder,
    /// `ComputePass`.
    ComputePass,
    /// `RenderPass`.
    RenderPass,
}

/// A `CommandEncoder`, `ComputePass` or `RenderPass`. It cannot be implemented for other types.
pub trait Target: Stamped {}

/// What the recorder does with a [`Target`]. Users cannot name it, which seals that trait.
pub trait Stamped {
    const KIND: TargetKind;

    /// Unique among the encoders and passes of a device.
    fn key(&self) -> u64;

    fn view(&self) -> View;

    fn carry(&self, ticket: Ticket);

    fn stamp(&mut self, set: &wgpu::QuerySet, index: u32);
}

/// What wgpu says of a target's encoder.
#[derive(Default)]
pub struct View(pub(crate) EncoderView);

macro_rules! target {
    ($ty:ty, $kind:ident, |$this:ident| $key:expr, $view:expr) => {
        impl Target for $ty {}

        impl Stamped for $ty {
            const KIND: TargetKind = TargetKind::$kind;

            #[inline]
            fn key(&self) -> u64 {
                let $this = self;
                $key
            }

            #[inline]
            fn view(&self) -> View {
                $view(self)
            }

            fn carry(&self, ticket: Ticket) {
                self.on_submitted_work_done(|| ticket.complete());
            }

            fn stamp(&mut self, set: &wgpu::QuerySet, index: u32) {
                self.write_timestamp(set, index);
            }
        }
    };
}

target!(wgpu::CommandEncoder, Encoder, |encoder| identity(encoder), |encoder| View(
    EncoderView::new(encoder)
));
// Passes count up from 1, so the complement is no encoder's address or id.
target!(wgpu::ComputePass<'_>, ComputePass, |pass| !identity(pass), |_| View::default());
target!(wgpu::RenderPass<'_>, RenderPass, |pass| !identity(pass), |_| View::default());
