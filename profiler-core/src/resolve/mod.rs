//! From completed work to times: completion, readback, and ticks to nanoseconds.
//!
//! Nothing here has a thread. It runs inside wgpu's callbacks and the user's calls to `collect`.

mod align;
mod collect;
mod layout;
mod probe;
mod readback;
mod reserve;
mod stamps;
mod ticks;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use collect::Collection;

use crate::host::{self, lock};
use crate::record::batch::Batch;
use crate::record::lane::Lane;
use crate::{Reason, wgpu};
use readback::Buffers;
use reserve::ReservedEncoder;
use stamps::Decoder;

/// Completed timestamps are read back without being asked for once there are this many. A readback
/// costs the host about as much as a dozen passes, so it should serve many.
const READBACK_SLOTS: usize = 8192;
/// Or once there are this many encoders, each of which keeps some memory until then.
const READBACK_BATCHES: usize = 1024;

/// Or, for a live output, once so many nanoseconds have passed since the last readback.
const LIVE_INTERVAL: u64 = 50_000_000;

/// A batch whose work has run.
struct Done {
    lane: Arc<Lane>,
    batch: Box<Batch>,
    /// A host time by which it had.
    at: u64,
}

#[derive(Default)]
struct Waiting {
    done: Vec<Done>,
    slots: usize,
    /// The numbers of the readbacks that are under way.
    in_flight: Vec<u64>,
    readbacks: u64,
    started_at: u64,
    spare: Vec<Buffers>,
    /// Who waits for a readback to end.
    wakers: Vec<std::task::Waker>,
    /// The first thread on which one of our callbacks ran.
    polling_thread: Option<usize>,
    closed: bool,
}

pub(crate) struct Resolver {
    waiting: Mutex<Waiting>,
    decoder: Mutex<Decoder>,
    encoder: ReservedEncoder,
    /// The step of the clock in nanoseconds, or 0 while that is unknown.
    resolution: AtomicU64,
    /// Callbacks have run on more than one thread.
    polled_widely: AtomicBool,
    /// A live output waits for the results.
    is_watched: bool,
}

impl Resolver {
    pub fn new(device: &wgpu::Device, period: f64, is_watched: bool) -> Self {
        Self {
            waiting: Mutex::default(),
            decoder: Mutex::new(Decoder::new(period)),
            encoder: ReservedEncoder::new(device),
            resolution: AtomicU64::new(0),
            polled_widely: AtomicBool::new(false),
            is_watched,
        }
    }

    pub fn resolution(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.resolution.load(Relaxed))).filter(|step| !step.is_zero())
    }

    pub fn close(&self) {
        let closed = Waiting { closed: true, ..Waiting::default() };
        let _waiting = std::mem::replace(&mut *lock(&self.waiting), closed);
        *lock(&self.decoder) = Decoder::new(1.0);
        self.encoder.close();
    }

    /// Notes that wgpu runs our callbacks on this thread.
    fn note_polling(&self, waiting: &mut Waiting) {
        let here = this_thread();
        if *waiting.polling_thread.get_or_insert(here) != here {
            self.polled_widely.store(true, Relaxed);
        }
    }
}

/// Differs between threads that are alive, and costs less than a `ThreadId`.
#[inline]
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// Rides with an encoder. wgpu calls it when the work is done, and drops it uncalled if the encoder
/// is dropped.
pub struct Ticket {
    /// `None` once called.
    lane: Option<Arc<Lane>>,
    key: u64,
}

impl Ticket {
    pub(crate) fn new(lane: Arc<Lane>, key: u64) -> Self {
        Self { lane: Some(lane), key }
    }

    pub(crate) fn complete(mut self) {
        let Some(lane) = self.lane.take() else { return };
        let at = host::now();
        let shared = &lane.shared;
        let resolver = &shared.resolver;
        // The lane stays locked, so that a collection finds the batch either here or there.
        let mut state = lane.lock();
        let mut waiting = lock(&resolver.waiting);
        let Some(batch) = state.batches.remove(self.key).filter(|_| !waiting.closed) else {
            return;
        };
        resolver.note_polling(&mut waiting);
        waiting.slots += batch.runs().map(|run| run.count as usize).sum::<usize>();
        waiting.done.push(Done { lane: lane.clone(), batch, at });
        let due = waiting.slots >= READBACK_SLOTS.min(shared.pool.capacity() / 4)
            || waiting.done.len() >= READBACK_BATCHES
            || (resolver.is_watched && at.saturating_sub(waiting.started_at) > LIVE_INTERVAL);
        drop((waiting, state));
        if due {
            readback::start(shared);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Some(lane) = &self.lane else { return };
        let mut state = lane.lock();
        let Some(mut batch) = state.batches.remove(self.key) else { return };
        state.give_up(&mut batch, Reason::Abandoned);
        lane.shared.pool.take_back(batch.runs());
        state.batches.recycle(batch);
        if state.has_many_spans() {
            drop(state);
            lane.shared.hand_on(lane);
        }
    }
}
