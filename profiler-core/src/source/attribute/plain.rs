//! Finds the profiler of a plain device's encoder or pass.
//!
//! Another device's timestamps would make wgpu drop the user's work. So an encoder gets ours only if
//! it is known to be on our device, or wgpu cannot say and the thread is bound.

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

/// At least so many of its latest encoders does a thread remember.
const REMEMBERED: usize = 8;

/// The profilers of plain devices.
pub(crate) static PROFILERS: Mutex<Vec<Arc<Collector>>> = Mutex::new(Vec::new());

/// The profiler for some work.
#[derive(Clone)]
pub(super) struct Found {
    pub collector: Arc<Collector>,
    /// Whether the work may get its timestamps.
    pub allowed: Result<(), Reason>,
}

/// `None` for a device without a profiler. `owns` says whether the work is on a given device.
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
    /// The identity of its latest pass, and whether that has several views.
    pub pass: Option<(u64, bool)>,
}

thread_local! {
    #[expect(clippy::vec_box, reason = "each pass takes its encoder out and puts it back")]
    static ENCODERS: RefCell<Vec<Box<KnownEncoder>>> = const { RefCell::new(Vec::new()) };
}

impl KnownEncoder {
    /// Takes the encoder out of the thread's memory, or else finds its profiler.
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

    /// Whether an encoder of the same identity is this one, and still has the same profiler.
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

/// The profiler of a pass that a hook opened on this thread, and whether it has several views.
pub(super) fn known_pass(identity: u64) -> Option<(Found, bool)> {
    let of_it = |known: &KnownEncoder| {
        let (_, is_multiview) = known.pass.filter(|pass| pass.0 == identity)?;
        Some((known.found.clone(), is_multiview))
    };
    let found = ENCODERS.try_with(|all| all.borrow().iter().rev().find_map(|known| of_it(known)));
    found.ok()?.filter(|(found, _)| !found.collector.recorder.is_detached())
}

/// What to give `on_submitted_work_done`.
pub(super) fn when_done(ticket: Ticket) -> impl FnOnce() + Send {
    || ticket.done(clock::now())
}

/// Unlocks the log, and clears the batch's witness if it has a new one.
#[inline]
pub(super) fn finish(mut log: Writer<'_>, batch: &mut Batch, encoder: &mut wgpu::CommandEncoder) {
    let witness = batch.take_witness(&mut log);
    log.finish();
    if let Some(stamp) = witness {
        encoder.clear_buffer(&stamp.set.witnesses, stamp.witness_offset(), Some(WITNESS_BYTES));
    }
}

/// What can take [nudges](crate::record::nudge).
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
        // A query may be written only once in a render pass, so this is for the start of the pass alone.
        recorder.nudges().iter().for_each(|set| self.write_timestamp(set, RENDER_NUDGES.start));
    }
}
