//! The hooks that the attribute puts around `begin_compute_pass` and `begin_render_pass`.
//!
//! The user's code still makes the call. A hook only fills in the descriptor's `timestamp_writes`.

use std::sync::atomic::Ordering::Relaxed;

use super::call::hands_encoder_to;
use super::plain::{self, KnownEncoder, Nudged};
use crate::platform::versions::{Encodes, has_open_pass, identity};
use crate::readback::fetch::Readback;
use crate::record::batch::{Batch, PassStamps, pass_name};
use crate::record::log::Record;
use crate::record::recorder::{Recorder, Status, is_recording};
use crate::record::thread;
use crate::source::device::Encoder;
use crate::{Reason, wgpu};

/// Takes the receiver and the descriptor as the user's call would, so that each is evaluated once.
#[allow(missing_docs)]
pub trait Receiver<Way> {
    #[inline(always)]
    fn __gpu_profile_begin_compute_pass<'a>(
        &mut self,
        descriptor: &'a wgpu::ComputePassDescriptor<'a>,
    ) -> (&mut Self, ComputeHook<'a>) {
        (self, ComputeHook { descriptor, timing: None })
    }

    #[inline(always)]
    fn __gpu_profile_begin_render_pass<'a>(
        &mut self,
        descriptor: &'a wgpu::RenderPassDescriptor<'a>,
    ) -> (&mut Self, RenderHook<'a>) {
        (self, RenderHook { descriptor, timing: None })
    }
}

impl<T: Encodes<Way> + ?Sized, Way> Receiver<Way> for T {}

/// Tests whether a wrapper of an encoder has its own `begin_*_pass` method. The attribute calls these
/// methods in code that never runs, and looks only at the type of the result.
///
/// A method lookup that reaches the encoder finds these methods before wgpu's, since `&self` comes
/// before `&mut self`.
#[allow(missing_docs)]
pub trait Shadow {
    fn begin_compute_pass(&self, (): ()) {}

    fn begin_render_pass(&self, (): ()) {}
}

impl Shadow for wgpu::CommandEncoder {}

/// Whether the method lookup found [`Shadow`], and not a wrapper's own method. `T` is the method's
/// return type: `()` for `Shadow`, and a pass otherwise.
#[inline(always)]
pub fn is_shadowed<T>(_: [T; 0]) -> bool {
    size_of::<T>() == 0
}

/// The state that a hook keeps between its `before` and its `after`.
struct OpeningPass {
    encoder: Box<KnownEncoder>,
    stamps: Option<PassStamps>,
}

/// Records a pass that is about to be opened on `encoder`.
#[inline(never)]
fn record(
    encoder: &mut wgpu::CommandEncoder,
    name: &str,
    has_own_timestamps: bool,
    is_render: bool,
) -> Option<OpeningPass> {
    // A watched encoder records its own passes. And if a pass is already open, the user's call is an
    // error that we must not change.
    if encoder.as_custom::<Encoder>().is_some() || has_open_pass(encoder) {
        return None;
    }
    let mut known = KnownEncoder::take(encoder)?;
    let KnownEncoder { found, batch, .. } = &mut *known;
    let recorder = &found.collector.recorder;
    let mut log = recorder.lock_with_slots();
    let owner = thread::with(|thread| thread.owner(recorder, &mut log))?;
    let (span, status) = (owner.standing.span, owner.standing.status);
    if status != Status::Recorded {
        log.leave_out(span, status);
        log.finish();
        batch.iter_mut().for_each(Batch::skip);
        return Some(OpeningPass { encoder: known, stamps: None });
    }

    let mut ticket = None;
    let batch = batch.get_or_insert_with(|| {
        let new = Batch::new(recorder, &mut log);
        ticket = Some(new.1);
        new.0
    });
    let allowed = if has_own_timestamps {
        Err(Reason::OwnTimestamps)
    } else if is_misplaced(recorder, is_render) {
        Err(Reason::Misplaced)
    } else {
        found.allowed
    };
    let (stamps, start) =
        (batch.pair(&mut log, span, allowed, true), batch.host_time(recorder, &owner));
    let (id, name, bounds) =
        (log.new_id(), log.records.add_text(name), PassStamps::bounds(&stamps));
    if is_render {
        batch.note_render_pass(&mut log, bounds);
    }
    log.push_with(|| Record::Pass {
        batch: batch.id,
        id,
        parent: span,
        start,
        name,
        bounds,
        target: Default::default(),
        kernel: None,
    });
    plain::finish(log, batch, encoder);
    ticket.into_iter().for_each(|ticket| encoder.on_submitted_work_done(plain::when_done(ticket)));

    // An encoder that can begin a pass can also take a readback's commands.
    if found.allowed.is_ok()
        && Readback::is_due(&found.collector, start)
        && let Some(readback) = Readback::ride(&found.collector, |it| it.encode(encoder))
    {
        encoder.on_submitted_work_done(|| _ = readback.map());
    }
    Some(OpeningPass { encoder: known, stamps: stamps.ok() })
}

/// Whether the driver would take a compute pass's first timestamp after its dispatches, and the device
/// lacks the features for [nudges](crate::record::nudge). It also notes a render pass in
/// `has_rendered`, since the fault begins with the first one.
#[inline]
fn is_misplaced(recorder: &Recorder, is_render: bool) -> bool {
    recorder.policy.quirks.has_late_stamps
        && recorder.has_rendered.fetch_or(is_render, Relaxed)
        && !is_render
        && recorder.nudges().is_none()
}

macro_rules! hook {
    ($hook:ident, $descriptor:ident, $pass:ident, $name:literal, $writes:ident, $is_multiview:expr) => {
        #[doc = concat!("The hook around one ", $name, ".")]
        pub struct $hook<'a> {
            descriptor: &'a wgpu::$descriptor<'a>,
            timing: Option<OpeningPass>,
        }

        impl<'a> $hook<'a> {
            /// Returns the descriptor to open the pass with. If the call goes to a wrapper's own
            /// method, the descriptor is unchanged.
            #[inline(never)]
            pub fn before<R: Encodes<Way> + ?Sized, Way>(
                &mut self,
                receiver: &mut R,
                is_shadowed: bool,
            ) -> wgpu::$descriptor<'_> {
                let mut descriptor = self.descriptor.clone();
                if !is_shadowed && !R::is_or_holds_reference() {
                    hands_encoder_to(concat!("begin_", stringify!($writes), "_pass"));
                } else if is_recording() {
                    let name = pass_name(descriptor.label, $name);
                    self.timing = record(
                        receiver.encoder(),
                        name,
                        descriptor.timestamp_writes.is_some(),
                        stringify!($writes) == "render",
                    );
                    if let Some(OpeningPass { stamps: Some(stamps), .. }) = &self.timing {
                        descriptor.timestamp_writes = Some(stamps.$writes());
                    }
                }
                descriptor
            }

            /// Remembers the encoder, for its next pass and for a bracket inside `pass`.
            pub fn after(self, pass: &mut wgpu::$pass<'_>) {
                if let Some(OpeningPass { mut encoder, stamps }) = self.timing {
                    let is_multiview: fn(&wgpu::$descriptor<'_>) -> bool = $is_multiview;
                    let is_multiview = is_multiview(self.descriptor);
                    if stamps.is_some() && !is_multiview {
                        pass.nudge(&encoder.found.collector.recorder);
                    }
                    encoder.pass = Some((identity(pass), is_multiview));
                    encoder.remember();
                }
            }
        }
    };
}

hook!(ComputeHook, ComputePassDescriptor, ComputePass, "compute pass", compute, |_| false);
hook!(RenderHook, RenderPassDescriptor, RenderPass, "render pass", render, |descriptor| {
    descriptor.multiview_mask.is_some()
});
