//! Finds the profiler of a plain device's encoder or pass.
//!
//! Another device's timestamps would make wgpu drop the user's work. So an encoder gets a profiler's
//! timestamps only if it is known to be on that profiler's device, or if wgpu cannot tell and the
//! thread is bound to that profiler.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use crate::platform::clock;
use crate::platform::sync::lock;
use crate::platform::versions::{EncoderPin, identity, owns_encoder};
use crate::readback::collector::Collector;
use crate::record::batch::{Batch, Ticket};
use crate::record::nudge::{NUDGES, RENDER_NUDGES};
use crate::record::recorder::Recorder;
use crate::record::slots::WITNESS_BYTES;
use crate::record::thread::{self, Routing};
use crate::record::writer::Writer;
use crate::{Reason, wgpu};

/// A thread remembers at least this many of its latest encoders, and at most twice as many.
const REMEMBERED: usize = 8;

/// The profilers of plain devices.
pub(crate) static PROFILERS: Mutex<Vec<Arc<Collector>>> = Mutex::new(Vec::new());

/// The profiler that was found for an encoder or a pass.
#[derive(Clone)]
pub(super) struct Found {
    pub collector: Arc<Collector>,
    /// Whether the encoder or pass may be given this profiler's timestamps.
    pub allowed: Result<(), Reason>,
}

/// Finds the profiler for an encoder or a pass, or `None` if its device has none. `owns` says whether
/// the work is on a given device, and returns `None` where wgpu cannot tell.
pub(super) fn find(owns: impl Fn(&wgpu::Device) -> Option<bool>) -> Option<Found> {
    let all = lock(&PROFILERS).clone();
    let mut unknown = Vec::new();
    for collector in all {
        let asks = !collector.recorder.policy.by_binding;
        match collector.recorder.gpu().map(|gpu| asks.then(|| owns(&gpu.device))?) {
            Some(Some(true)) => return Some(Found { collector, allowed: Ok(()) }),
            Some(None) => unknown.push(collector),
            _ => {}
        }
    }
    thread::with(|thread| {
        let likely = thread.likely_recorder().map(|recorder| recorder.id);
        let place = unknown.iter().position(|collector| Some(collector.recorder.id) == likely);
        let Some(collector) = unknown.get(place.unwrap_or(0)).cloned() else {
            thread.work_is_elsewhere();
            return None;
        };
        let bound = place.is_some() && matches!(thread.routing, Routing::To { .. });
        Some(Found {
            collector,
            allowed: if bound { Ok(()) } else { Err(Reason::AmbiguousDevice) },
        })
    })?
}

/// An encoder that this thread has opened a pass on.
pub(super) struct KnownEncoder {
    identity: u64,
    pin: EncoderPin,
    pub found: Found,
    pub batch: Option<Batch>,
    /// The identity of the encoder's latest pass, and whether that pass is multiview.
    pub pass: Option<(u64, bool)>,
}

thread_local! {
    #[expect(clippy::vec_box, reason = "each pass takes its encoder out and puts it back")]
    static ENCODERS: RefCell<Vec<Box<KnownEncoder>>> = const { RefCell::new(Vec::new()) };
}

impl KnownEncoder {
    /// Takes the entry for `encoder` out of this thread's `ENCODERS`, or else makes a new entry. `None`
    /// if the encoder's device has no profiler.
    #[inline]
    pub fn take(encoder: &wgpu::CommandEncoder) -> Option<Box<Self>> {
        let identity = identity(encoder);
        let known = ENCODERS.try_with(|known| {
            let known = &mut *known.borrow_mut();
            let place = known.iter().rposition(|known| known.identity == identity)?;
            if place + 1 == known.len() { known.pop() } else { Some(known.remove(place)) }
        });
        known.ok().flatten().filter(|known| known.is(encoder)).or_else(|| Self::new(encoder))
    }

    #[inline(never)]
    fn new(encoder: &wgpu::CommandEncoder) -> Option<Box<Self>> {
        let found = find(|device| owns_encoder(device, encoder))?;
        let (identity, pin) = (identity(encoder), EncoderPin::new(encoder));
        Some(Box::new(Self { identity, pin, found, batch: None, pass: None }))
    }

    /// Whether `encoder` is the remembered one and still has the same profiler. An equal identity is
    /// not enough, since identities are reused.
    #[inline]
    fn is(&self, encoder: &wgpu::CommandEncoder) -> bool {
        let recorder = &self.found.collector.recorder;
        let is_bound = |thread: &mut thread::Thread| matches!(&thread.routing, Routing::To { recorder: bound, .. } if bound.id == recorder.id);
        match (recorder.is_detached(), recorder.policy.by_binding) {
            (true, _) => false,
            (_, true) => thread::with(is_bound) == Some(true),
            _ => self.pin.holds(encoder, || recorder.gpu().map(|gpu| gpu.device.clone())),
        }
    }

    /// Puts the entry into this thread's `ENCODERS`, unless the encoder's device is ambiguous.
    #[inline]
    pub fn remember(self: Box<Self>) {
        if self.found.allowed.is_ok() {
            let _ = ENCODERS.try_with(|known| {
                let known = &mut *known.borrow_mut();
                if known.len() == 2 * REMEMBERED {
                    known.drain(..REMEMBERED);
                }
                known.push(self);
            });
        }
    }
}

/// The profiler of a pass that a hook opened on this thread, and whether the pass is multiview.
pub(super) fn known_pass(identity: u64) -> Option<(Found, bool)> {
    let of_it = |known: &KnownEncoder| {
        let (_, is_multiview) = known.pass.filter(|pass| pass.0 == identity)?;
        Some((known.found.clone(), is_multiview))
    };
    let found = ENCODERS.try_with(|all| all.borrow().iter().rev().find_map(|known| of_it(known)));
    found.ok()?.filter(|(found, _)| !found.collector.recorder.is_detached())
}

/// The callback for `on_submitted_work_done`, which marks the ticket's batch as done.
pub(super) fn when_done(ticket: Ticket) -> impl FnOnce() + Send {
    || ticket.done(clock::now())
}

/// Unlocks the log. If the batch has a witness that is not yet cleared, encodes the clear.
#[inline]
pub(super) fn finish(mut log: Writer<'_>, batch: &mut Batch, encoder: &mut wgpu::CommandEncoder) {
    let witness = batch.take_witness(&mut log);
    log.finish();
    if let Some(stamp) = witness {
        encoder.clear_buffer(&stamp.set.witnesses, stamp.witness_offset(), Some(WITNESS_BYTES));
    }
}

/// An encoder or a pass into which [nudges](crate::record::nudge) can be written.
pub(super) trait Nudged {
    /// Call it after a timestamp. It does nothing on a driver that needs no nudges.
    fn nudge(&mut self, recorder: &Recorder);
}

impl Nudged for wgpu::CommandEncoder {
    fn nudge(&mut self, recorder: &Recorder) {
        let Some(set) = recorder.nudges() else { return };
        NUDGES.into_iter().for_each(|index| self.write_timestamp(&set, index));
    }
}

impl Nudged for wgpu::ComputePass<'_> {
    #[inline]
    fn nudge(&mut self, recorder: &Recorder) {
        let Some(set) = recorder.nudges() else { return };
        NUDGES.into_iter().for_each(|index| self.write_timestamp(&set, index));
    }
}

impl Nudged for wgpu::RenderPass<'_> {
    #[inline]
    fn nudge(&mut self, recorder: &Recorder) {
        // A render pass may write each query only once, so only its opening timestamp is nudged here.
        recorder.nudges().iter().for_each(|set| self.write_timestamp(set, RENDER_NUDGES.start));
    }
}
