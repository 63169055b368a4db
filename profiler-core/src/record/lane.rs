//! What one thread records for one profiler.
//!
//! A lane has a lock of its own, which only a readback, or a worker that joins one of the thread's
//! calls, ever contends for. A whole call tree lives in one lane.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};

use super::WordMap;
use super::batch::{Batch, Batches};
use super::leaf::{LeafEnd, LeafState};
use super::ledger::Ledger;
use super::paths::Paths;
use super::shortcut::Shortcuts;
use super::slots::{Page, SetHandle, Slot, SlotKind};
use crate::Reason;
use crate::compat::EncoderView;
use crate::host::lock;
use crate::resolve::Ticket;
use crate::shared::{Shared, Stream};

/// How many span ids a lane takes from its profiler at once.
const ID_BLOCK: u64 = 1 << 16;

/// A lane hands its spans on by itself at this many, so that they stay bounded where no readback
/// ever comes.
const MAX_WAITING_SPANS: usize = 8192;

const MAX_THREADS: usize = 256;

#[cfg(test)]
thread_local! {
    /// How often this thread has locked a lane, which shows what way its calls took.
    pub(super) static LOCKS: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

// Aligned so that neighbouring lanes never share a cache line.
#[repr(align(128))]
pub(crate) struct Lane {
    pub shared: Arc<Shared>,
    /// Where its spans go.
    pub stream: Arc<Stream>,
    /// Light mode applies: a pass begins at the end of the last.
    pub chains_passes: bool,
    /// One top-level call in so many is recorded.
    pub sample_one_in: u32,
    pub leaf_end: LeafEnd,
    state: Mutex<LaneState>,
}

#[derive(Default)]
pub(crate) struct LaneState {
    pub leaf: LeafState,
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
        let chains_passes = shared.settings.light_mode && !stream.isolated;
        let sample_one_in = if stream.isolated { 1 } else { shared.settings.sample_one_in };
        Self {
            shared,
            stream,
            chains_passes,
            sample_one_in,
            leaf_end: LeafEnd::default(),
            state: Mutex::default(),
        }
    }

    /// Also brings the ledger up to date with the lane's latest leaf.
    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, LaneState> {
        #[cfg(test)]
        LOCKS.set(LOCKS.get() + 1);
        let mut state = lock(&self.state);
        state.catch_up(&self.leaf_end);
        state
    }

    #[inline(always)]
    pub fn is_paused(&self) -> bool {
        self.shared.is_paused() && !self.stream.isolated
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

    /// Makes the batch of `key` the current one. A new one comes with a ticket, for the encoder to carry.
    #[inline(always)]
    pub fn watch(
        self: &Arc<Self>,
        state: &mut LaneState,
        key: u64,
        encoder: &EncoderView,
    ) -> Option<Ticket> {
        state.batches.open(key, encoder).then(|| Ticket::new(self.clone(), key))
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
        let page = self.pages[kind as usize].as_mut()?;
        let first = batch.take_slots(&mut page.rest, count)?;
        Some((batch, &page.set, first))
    }

    /// Returns the first of `count` neighbouring ids.
    #[inline(always)]
    pub fn take_ids(&mut self, count: u64, shared: &Shared) -> u64 {
        if self.ids.end - self.ids.start < count {
            self.next_block(shared);
        }
        self.ids.start += count;
        self.ids.start - count
    }

    #[cold]
    fn next_block(&mut self, shared: &Shared) {
        let first = shared.next_span_id.fetch_add(ID_BLOCK, Relaxed);
        self.ids = first..first + ID_BLOCK;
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
        batch.marks.iter().for_each(|mark| batch.settle(mark, Err(reason), &mut self.ledger));
        batch.marks.clear();
        batch.dispatches.clear();
    }

    /// Forgets everything, and returns it to be dropped outside the lock.
    pub fn close(&mut self) -> Self {
        std::mem::replace(self, Self { closed: true, ..Self::default() })
    }
}
