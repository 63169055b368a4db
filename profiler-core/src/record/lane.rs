//! What one thread records for one profiler.
//!
//! A lane has a lock of its own, which only a readback, or a worker that joins one of the thread's
//! calls, ever contends for. A whole call tree lives in one lane.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use super::WordMap;
use super::batch::{Batch, Batches};
use super::ledger::Ledger;
use super::paths::Paths;
use super::shortcut::Shortcuts;
use super::slots::{Page, Run, SetHandle, Slot, SlotKind};
use crate::Reason;
use crate::compat::EncoderView;
use crate::host::{self, lock};
use crate::resolve::Ticket;
use crate::shared::{Shared, Stream};

/// How many span ids a lane takes from its profiler at once.
const ID_BLOCK: u64 = 1 << 16;

/// A lane hands its spans on by itself at this many, so that they stay bounded where no readback
/// ever comes.
const MAX_WAITING_SPANS: usize = 8192;

const MAX_THREADS: usize = 256;

// Aligned so that neighbouring lanes never share a cache line.
#[repr(align(128))]
pub(crate) struct Lane {
    pub shared: Arc<Shared>,
    /// Where its spans go.
    pub stream: Arc<Stream>,
    state: Mutex<LaneState>,
}

#[derive(Default)]
pub(crate) struct LaneState {
    pub ledger: Ledger,
    pub paths: Paths,
    pub shortcuts: Shortcuts,
    pub batches: Batches,
    /// For each top-level site, how many more of its calls sampling leaves out.
    pub countdowns: WordMap<u32>,
    /// Calls and passes that leave no span, by reason.
    pub skipped: Vec<(Reason, u64)>,
    /// The threads that have recorded here, with their names.
    pub threads: Vec<(u32, String)>,
    pub pages: [Option<Page>; 2],
    ids: Range<u64>,
    /// The profiler is detached, and nothing more is recorded.
    pub closed: bool,
}

impl Lane {
    pub fn new(shared: Arc<Shared>, stream: Arc<Stream>) -> Self {
        Self { shared, stream, state: Mutex::default() }
    }

    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, LaneState> {
        lock(&self.state)
    }

    #[inline(always)]
    pub fn is_paused(&self) -> bool {
        !self.stream.isolated && self.shared.is_paused()
    }

    #[inline(always)]
    pub fn writes_timestamps(&self) -> bool {
        self.stream.isolated || self.shared.writes_timestamps
    }

    /// Locks the lane with two neighbouring slots of this kind at hand, if the pool has any.
    #[inline(always)]
    pub fn lock_with_slots(&self, kind: SlotKind) -> MutexGuard<'_, LaneState> {
        let state = self.lock();
        if state.has_slots(kind) { state } else { self.turn_page(state, kind) }
    }

    #[cold]
    fn turn_page<'a>(
        &'a self,
        mut state: MutexGuard<'a, LaneState>,
        kind: SlotKind,
    ) -> MutexGuard<'a, LaneState> {
        let pool = &self.shared.pool;
        pool.end_loan(state.pages[kind as usize].take());
        drop(state);
        let page = self.shared.gpu().and_then(|gpu| pool.lend(kind, &gpu.device));
        let mut state = self.lock();
        if !state.closed {
            // A worker may have turned the page meanwhile.
            pool.end_loan(std::mem::replace(&mut state.pages[kind as usize], page));
        }
        state
    }

    /// Makes sure that `key` has a batch. A new one comes with a ticket, for the encoder to carry.
    #[inline(always)]
    pub fn watch(
        self: &Arc<Self>,
        state: &mut LaneState,
        key: u64,
        encoder: &EncoderView,
    ) -> Option<Ticket> {
        state.batches.get(key).is_none().then(|| {
            state.batches.start(key, encoder.pin(), host::now());
            Ticket::new(self.clone(), key)
        })
    }
}

impl LaneState {
    #[inline(always)]
    pub fn has_many_spans(&self) -> bool {
        self.ledger.spans.len() >= MAX_WAITING_SPANS
    }

    #[inline(always)]
    fn has_slots(&self, kind: SlotKind) -> bool {
        self.pages[kind as usize].as_ref().is_some_and(|page| page.rest.count >= 2)
    }

    /// Gives `count` neighbouring slots to the batch of `key`, and returns the first.
    #[inline(always)]
    pub fn take_slots(
        &mut self,
        key: u64,
        kind: SlotKind,
        count: u32,
    ) -> Option<(&mut Batch, &Arc<SetHandle>, Slot)> {
        let batch = self.batches.get(key)?;
        let page = self.pages[kind as usize].as_mut().filter(|page| page.rest.count >= count)?;
        let first = page.rest.first;
        page.rest = Run { first: first + count, count: page.rest.count - count };
        if !batch.runs.last_mut().is_some_and(|run| run.extend(first, count)) {
            batch.runs.push(Run { first, count });
        }
        Some((batch, &page.set, first))
    }

    #[inline(always)]
    pub fn next_id(&mut self, shared: &Shared) -> u64 {
        self.ids.next().unwrap_or_else(|| self.next_block(shared))
    }

    #[cold]
    fn next_block(&mut self, shared: &Shared) -> u64 {
        let first = shared.next_span_id.fetch_add(ID_BLOCK, Relaxed);
        self.ids = first + 1..first + ID_BLOCK;
        first
    }

    #[inline(always)]
    pub fn was_last_used_by(&self, thread: u32) -> bool {
        self.threads.last().is_some_and(|(last, _)| *last == thread)
    }

    /// Workers that come and go must not pile up here.
    pub fn forget_old_threads(&mut self) {
        self.threads.drain(..self.threads.len().saturating_sub(MAX_THREADS));
    }

    #[inline(never)]
    pub fn skip(&mut self, reason: Reason) {
        match self.skipped.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, count)) => *count += 1,
            None => self.skipped.push((reason, 1)),
        }
    }

    /// Ends every mark of a batch for which there are no timestamps.
    pub fn give_up(&mut self, batch: &mut Batch, reason: Reason) {
        for mark in batch.marks.drain(..) {
            self.ledger.settle(mark.node, mark.encoded_after, mark.pass, Err(reason));
        }
        batch.dispatches.clear();
    }

    /// Forgets everything, and returns it to be dropped outside the lock.
    pub fn close(&mut self) -> Self {
        std::mem::replace(self, Self { closed: true, ..Self::default() })
    }
}
