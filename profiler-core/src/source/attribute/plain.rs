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
use crate::record::slots::WITNESS_BYTES;
use crate::record::thread::{self, Bound};
use crate::record::writer::Writer;
use crate::{Reason, wgpu};

/// At least so many of its latest encoders and passes does a thread remember.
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
        let bound = place.is_some() && matches!(thread.bound, Bound::To { .. });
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
}

struct KnownPass {
    identity: u64,
    found: Found,
    is_multiview: bool,
}

thread_local! {
    static ENCODERS: RefCell<Vec<KnownEncoder>> = const { RefCell::new(Vec::new()) };
    static PASSES: RefCell<Vec<KnownPass>> = const { RefCell::new(Vec::new()) };
}

impl KnownEncoder {
    /// Takes the encoder out of the thread's memory, or else finds its profiler.
    #[inline]
    pub fn take(encoder: &wgpu::CommandEncoder) -> Option<Self> {
        let identity = identity(encoder);
        let known = ENCODERS.try_with(|known| {
            let known = &mut *known.borrow_mut();
            let place = known.iter().rposition(|known| known.identity == identity)?;
            if place + 1 == known.len() { known.pop() } else { Some(known.remove(place)) }
        });
        let is_it = |known: &Self| {
            let recorder = &known.found.collector.recorder;
            let is_bound = |thread: &mut thread::Thread| matches!(&thread.bound, Bound::To { recorder: bound, .. } if bound.id == recorder.id);
            match (recorder.is_detached(), recorder.policy.by_binding) {
                (true, _) => false,
                (_, true) => thread::with(is_bound) == Some(true),
                _ => known.pin.holds(encoder, || recorder.gpu().map(|gpu| gpu.device.clone())),
            }
        };
        known.ok().flatten().filter(is_it).or_else(|| {
            let found = find(|device| owns_encoder(device, encoder))?;
            Some(Self { identity, pin: EncoderPin::new(encoder), found, batch: None })
        })
    }

    #[inline]
    pub fn remember(self) {
        if self.found.allowed.is_ok() {
            let _ = ENCODERS.try_with(|known| push(&mut known.borrow_mut(), self));
        }
    }
}

#[inline]
fn push<T>(known: &mut Vec<T>, new: T) {
    if known.len() == 2 * REMEMBERED {
        known.drain(..REMEMBERED);
    }
    known.push(new);
}

#[inline]
pub(super) fn remember_pass(identity: u64, found: Found, is_multiview: bool) {
    let _ = PASSES.try_with(|known| {
        push(&mut known.borrow_mut(), KnownPass { identity, found, is_multiview })
    });
}

/// The profiler of a pass that a hook opened on this thread, and whether it has several views.
pub(super) fn known_pass(identity: u64) -> Option<(Found, bool)> {
    let find = |known: &RefCell<Vec<KnownPass>>| {
        let known = known.borrow();
        let pass = known.iter().rfind(|pass| pass.identity == identity)?;
        Some((pass.found.clone(), pass.is_multiview))
    };
    PASSES.try_with(find).ok()?.filter(|(found, _)| !found.collector.recorder.is_detached())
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
