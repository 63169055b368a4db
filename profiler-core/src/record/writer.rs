//! Access to a recorder's logs: a thread appends to its own, and a reader takes them all.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{MutexGuard, Weak};

use super::log::{Backlog, ID_STEP, Id, LOGS, Log};
use super::recorder::Recorder;
use super::slots::{PAGE_SLOTS, Query, SET_SLOTS, Slot, Stamp};
use crate::platform::sync::{lock, try_lock};

/// A log with this many records is worth waking another thread to read it.
const MANY_RECORDS: usize = 1024;
/// A log with this many records is read in place, even if nobody asks for results.
const MAX_RECORDS: usize = 8192;
/// Once the logs have taken this many slots, a readback is due however little time has passed.
const MAX_UNREAD_SLOTS: u32 = 8192;
/// The most top-level names that get a sampling counter of their own. Further names share one.
const MAX_SAMPLED_NAMES: usize = 4096;
/// The most calls in one [burst](Recorder::lock_in_burst).
const BURST_CALLS: u64 = 16;
/// The most nanoseconds that a burst lasts. Across threads, the ids of calls without work can be out of
/// order by this much time.
const BURST_TIME: u64 = 20_000;

thread_local! {
    /// The index of this thread's log, which is the same in every recorder. It is [`LOGS`] before the
    /// thread's first record.
    static OWN_LOG: Cell<usize> = const { Cell::new(LOGS) };
}

impl Recorder {
    /// Locks this thread's log.
    #[inline(always)]
    pub fn lock(&self) -> Writer<'_> {
        if self.is_shared() { self.lock_among_several() } else { self.lock_to_amend() }
    }

    /// Locks this thread's log without starting a new turn in the order of all threads. Use this to
    /// change a record, or to add one that depends only on this thread's earlier records.
    #[inline(always)]
    pub fn lock_to_amend(&self) -> Writer<'_> {
        Writer { recorder: self, log: lock(&self.logs[OWN_LOG.get() % LOGS]) }
    }

    /// False only if this thread's log is in use and no other log is.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.used_logs.load(SeqCst) != 1 << OWN_LOG.get()
    }

    /// The slow path of `lock`: assigns this thread a log, and starts a turn if other logs are in use.
    #[inline(never)]
    fn lock_among_several(&self) -> Writer<'_> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        if OWN_LOG.get() == LOGS {
            OWN_LOG.set(NEXT.fetch_add(1, Relaxed) % LOGS);
        }
        let (index, mut used) = (OWN_LOG.get(), self.used_logs.load(SeqCst));
        if used >> index & 1 == 0 {
            used = self.used_logs.fetch_or(1 << index, SeqCst) | 1 << index;
        }
        let mut writer = Writer { recorder: self, log: lock(&self.logs[index]) };
        if used != 1 << index {
            writer.begin_turn(1);
        }
        writer
    }

    /// Like [`lock`](Self::lock), for a call without work that ends at `now` under the span `parent`.
    ///
    /// Threads that make many such calls would contend for `last_id`. So one turn serves a burst of
    /// them, and draws their ids in advance. That is sound since no other thread refers to these calls.
    #[inline]
    pub fn lock_in_burst(&self, parent: Id, now: u64) -> Writer<'_> {
        let has_own_log = self.used_logs.load(SeqCst) >> OWN_LOG.get() & 1 == 1;
        if !(has_own_log && self.is_shared()) {
            return self.lock();
        }
        let mut writer = self.lock_to_amend();
        // A call must follow its parent. A published parent, or one with a later id, may have been
        // opened by another thread after this burst began.
        let is_behind = self.has_published() || writer.ids.start <= parent;
        if is_behind || writer.ids.is_empty() || now >= writer.burst_end {
            writer.begin_turn(BURST_CALLS);
            writer.burst_end = now + BURST_TIME;
        }
        writer
    }

    /// Like [`lock`](Self::lock), but first creates query sets if the pool is low. Use this before
    /// taking slots.
    #[inline(always)]
    pub fn lock_with_slots(&self) -> Writer<'_> {
        if self.needs_set.load(Relaxed) {
            self.grow();
        }
        self.lock()
    }

    /// Swaps the records of all logs with the empty lists in `backlog`, at one instant.
    pub fn exchange(&self, backlog: &mut Backlog) {
        let mut locked = [const { None }; LOGS];
        let mut known = 0;
        // Repeat if a thread began a new log meanwhile, since records in the other logs may depend on
        // it.
        while let used = self.used_logs.load(SeqCst)
            && used != known
        {
            locked = [const { None }; LOGS];
            for index in (0..LOGS).filter(|index| used >> index & 1 == 1) {
                locked[index] = Some(lock(&self.logs[index]));
            }
            known = used;
        }
        for (index, log) in locked.iter_mut().enumerate() {
            let Some(log) = log else { continue };
            if log.records.list.is_empty() && log.stocks.iter().any(Option::is_some) {
                let pool = &mut self.common().pool;
                log.stocks.iter_mut().for_each(|stock| pool.take_if_unused(stock));
            }
            backlog.take(index, log);
        }
    }

    pub fn has_records(&self) -> bool {
        let used = self.used_logs.load(SeqCst);
        (0..LOGS)
            .any(|index| used >> index & 1 == 1 && !lock(&self.logs[index]).records.list.is_empty())
    }

    /// Has the logs read, one of which has grown to `records`. Call this with the log and the collector
    /// unlocked.
    #[cold]
    pub fn relieve(&self, records: usize) {
        let Some(reader) = self.reader.get().and_then(Weak::upgrade) else { return };
        if records < MAX_RECORDS {
            return reader.read_soon();
        }
        // One reading thread is enough, unless the others write faster than it reads.
        let turn = try_lock(&self.draining);
        if turn.is_some() || records >= 2 * MAX_RECORDS {
            reader.read_now();
        }
    }

    /// Returns the kind of set that the pool lacks, if any, and updates `needs_set` to match.
    #[cfg(not(target_family = "wasm"))]
    fn review_sets(&self, pool: &super::slots::Pool) -> Option<super::slots::Kind> {
        let logs = self.used_logs.load(Relaxed).count_ones().max(1);
        let mut queries =
            smallvec::SmallVec::<[Query; Query::KINDS]>::from_slice(&[Query::Timestamp]);
        if self.policy.invocations {
            queries.extend([Query::Invocations, Query::DrawStatistics]);
        }
        queries.extend(self.policy.kernels.then_some(Query::DispatchSize));
        let kind = pool.lacks(logs, &queries, self.policy.max_sets);
        self.needs_set.store(kind.is_some(), Relaxed);
        kind
    }

    /// Tends the browser's supply of sets. `needs_set` stays true, since a verdict can arrive at any
    /// time. Calling wgpu under the locks is safe here: the browser runs no callback inside a wgpu
    /// call.
    #[cfg(target_family = "wasm")]
    fn grow(&self) {
        if let Some(gpu) = self.gpu() {
            let mut log = self.lock();
            let super::recorder::Common { supply, pool, .. } = &mut *self.common();
            let stock = &mut log.stocks[Query::Timestamp as usize];
            supply.tend(pool, stock, &gpu.device, &gpu.queue, self.policy.max_sets);
        }
    }

    #[cfg(not(target_family = "wasm"))]
    fn new_set(&self, kind: super::slots::Kind) -> Option<super::slots::Set> {
        use super::slots::{Ration, Set};

        let is_rationed =
            self.policy.quirks.shares_query_sets && kind.query() != Query::DispatchSize;
        let ration = if is_rationed { Some(Ration::take(self.policy.max_sets)?) } else { None };
        let gpu = self.gpu()?;
        let Some(mut set) = Set::new(&gpu.device, &gpu.queue, kind) else {
            self.check_lost();
            return None;
        };
        set.ration = ration;
        Some(set)
    }

    #[cfg(not(target_family = "wasm"))]
    #[cold]
    fn grow(&self) {
        thread_local!(static GROWING: Cell<bool> = const { Cell::new(false) });
        // Do not re-enter: a failure can lose the device, and the lost callback may run annotated
        // functions.
        if GROWING.replace(true) {
            return;
        }
        let turn = lock(&self.growing);
        let next = || self.review_sets(&self.common().pool);
        while let Some(kind) = next() {
            let Some(set) = self.new_set(kind) else {
                self.needs_set.store(false, Relaxed);
                break;
            };
            let mut common = self.common();
            if !self.is_detached() {
                common.pool.add(set);
            }
        }
        drop(turn);
        GROWING.set(false);
    }
}

/// A thread's log, locked.
pub(crate) struct Writer<'a> {
    pub recorder: &'a Recorder,
    log: MutexGuard<'a, Log>,
}

impl Writer<'_> {
    #[inline]
    pub fn new_id(&mut self) -> Id {
        if self.ids.is_empty() {
            return self.draw_ids(1).start;
        }
        self.ids.start += ID_STEP;
        self.ids.start - ID_STEP
    }

    #[inline]
    fn draw_ids(&self, count: u64) -> Range<Id> {
        let first = self.recorder.last_id.fetch_add(count * ID_STEP, Relaxed) + ID_STEP;
        first..first + count * ID_STEP
    }

    /// Starts a turn that follows all earlier turns of all threads, and draws `count` ids for it.
    fn begin_turn(&mut self, count: u64) {
        let ids = self.draw_ids(count);
        self.records.begin_turn(ids.start);
        self.ids = ids;
    }

    /// Whether sampling records this top-level work. Each `name` has a counter of its own.
    pub fn samples(&mut self, name: impl Hash) -> bool {
        let one_in = self.recorder.policy.sample_one_in;
        if one_in <= 1 {
            return true;
        }
        let samples = &mut self.recorder.common().samples;
        let name = samples.hasher().hash_one(name);
        let has_room = samples.len() < MAX_SAMPLED_NAMES || samples.contains_key(&name);
        let seen = samples.entry(if has_room { name } else { 0 }).or_default();
        let taken = *seen == 0;
        *seen = (*seen + 1) % one_in;
        taken
    }

    /// Lends `count` adjacent slots. Returns the first slot, and the first that was never written, if
    /// any. Returns `None` if the pool is empty.
    #[inline(always)]
    pub fn lend(&mut self, query: Query, count: u32) -> Option<(Stamp, Option<Slot>)> {
        if self.stocks[query as usize].as_ref().is_none_or(|stock| stock.len() < count) {
            self.restock(query);
        }
        Some(self.stocks[query as usize].as_mut()?.lend(count))
    }

    /// Takes a new page. Asks for another set if the pool is low, and for a readback if many slots are
    /// unread.
    #[cold]
    fn restock(&mut self, query: Query) {
        let (recorder, stock) = (self.recorder, &mut self.log.stocks[query as usize]);
        let common = &mut *recorder.common();
        stock.take().into_iter().for_each(|old| common.pool.take_rest(old));
        *stock = common.pool.lend_page(query);
        #[cfg(not(target_family = "wasm"))]
        recorder.review_sets(&common.pool);
        common.unread_slots += PAGE_SLOTS;
        let quarter = (recorder.policy.max_sets as u32).saturating_mul(SET_SLOTS / 4);
        if common.unread_slots >= MAX_UNREAD_SLOTS.min(quarter) {
            common.unread_slots = 0;
            recorder.hasten_readback();
        }
    }

    /// Whether the caller must `relieve` the recorder. Below `MAX_RECORDS` it is true only once
    /// until the log is read, so that the reader is woken once.
    #[inline]
    pub fn is_long(&mut self) -> bool {
        let count = self.records.list.len();
        count >= MANY_RECORDS
            && (!std::mem::replace(&mut self.was_long, true) || count >= MAX_RECORDS)
    }

    /// Unlocks the log, and has it read if it has grown long. The collector must not be locked.
    #[inline(always)]
    pub fn finish(mut self) {
        if self.is_long() {
            let (recorder, records) = (self.recorder, self.records.list.len());
            drop(self);
            recorder.relieve(records);
        }
    }
}

impl Deref for Writer<'_> {
    type Target = Log;

    #[inline]
    fn deref(&self) -> &Log {
        &self.log
    }
}

impl DerefMut for Writer<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Log {
        &mut self.log
    }
}
