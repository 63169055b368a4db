//! One device's recorder: its settings, and its log behind one lock.
//!
//! No wgpu call is made under that lock, since any may run a callback of the user's.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::filter::Filter;
use super::log::{ID_STEP, Id, Parent, Record, Records};
use super::site::Callsite;
use super::slots::{Pool, Query, SET_SLOTS};
use crate::platform::clock;
use crate::platform::sync::{Local, Map, lock, try_lock};
use crate::{Reason, wgpu};

/// So many records are turned into spans even if nobody asks for results.
const MAX_RECORDS: usize = 8192;
/// So many slots are read back however little time has passed.
const MAX_UNREAD_SLOTS: u32 = 8192;
/// So many top-level names have a count of their own for sampling.
const MAX_SAMPLED_NAMES: usize = 4096;

/// How many recorders and isolated tools are recording, plus [`UNUSED`].
static ACTIVE: AtomicUsize = AtomicUsize::new(UNUSED);
/// Sends the process's first annotated call the slow way.
const UNUSED: usize = 1 << 30;

/// Every recorder that is attached.
static ATTACHED: Mutex<Vec<Arc<Recorder>>> = Mutex::new(Vec::new());
static EVER_ATTACHED: AtomicBool = AtomicBool::new(false);

/// Whether anything may be recording. This load is all that a hook costs otherwise.
#[inline(always)]
pub(crate) fn may_be_recording() -> bool {
    ACTIVE.load(Relaxed) != 0
}

#[inline]
pub(crate) fn is_recording() -> bool {
    ACTIVE.load(Relaxed) & !UNUSED != 0
}

/// True once in a process, for its first annotated call if no recorder came before it.
pub(crate) fn take_first_use() -> bool {
    ACTIVE.load(Relaxed) & UNUSED != 0 && ACTIVE.fetch_and(!UNUSED, Relaxed) == UNUSED
}

pub(crate) fn was_ever_attached() -> bool {
    EVER_ATTACHED.load(Relaxed)
}

pub(crate) fn count_active(one_more: bool) {
    if one_more {
        ACTIVE.fetch_add(1, Relaxed)
    } else {
        ACTIVE.fetch_sub(1, Relaxed)
    };
}

/// The attached recorder at this place in the list of this thread's.
pub(crate) fn attached(index: usize) -> Option<Arc<Recorder>> {
    lock(&ATTACHED).iter().filter(|recorder| recorder.home.valid()).nth(index).cloned()
}

/// Handles whose use is never charged to the program.
pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

/// What to record, and what the device allows.
pub(crate) struct Policy {
    pub filter: Filter,
    pub sample_one_in: u32,
    pub light_mode: bool,
    pub kernels: bool,
    pub timestamps: bool,
    pub invocations: bool,
    pub max_sets: usize,
    pub watched: bool,
    /// A plain encoder's device is not looked up, but taken from the binding.
    pub by_binding: bool,
    pub on_encoders: Result<(), Reason>,
    pub in_passes: Result<(), Reason>,
}

/// Whether a call is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Recorded,
    /// Nothing above has been chosen, but what is beneath may be.
    Undecided,
    Skipped(Reason),
}

/// How a call stands with one recorder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    /// Its span, or that of the nearest recorded call above it.
    pub span: Parent,
    pub status: Status,
    pub kernels: bool,
    pub passes_only: bool,
}

/// A running call that other threads' work may belong to.
pub(crate) struct Published {
    pub token: u64,
    pub site: &'static Callsite,
    /// It takes any thread's work, and not only that of its own closures.
    pub all_threads: bool,
    pub standing: Standing,
}

#[derive(Default)]
pub(crate) struct Log {
    pub records: Records,
    pub pool: Pool,
    #[cfg(target_family = "wasm")]
    pub supply: super::supply::Supply,
    /// Calls and passes that left no span.
    pub skipped: BTreeMap<Reason, u64>,
    pub published: Vec<Published>,
    /// The thread that the last record was from.
    pub thread: u32,
    /// When work was last encoded outside any call, and on which thread.
    pub stray: (u64, u32),
    /// The place of the latest [`Record::Slots`], which the next may extend.
    pub last_slots: usize,
    pub last_id: Id,
    unread_slots: u32,
    samples: Map<u64, u32>,
}

impl Log {
    #[inline]
    pub fn push(&mut self, record: Record) {
        self.records.list.push(record);
    }

    #[inline]
    pub fn new_id(&mut self) -> Id {
        self.last_id += ID_STEP;
        self.last_id
    }

    pub fn skip(&mut self, reason: Reason) {
        *self.skipped.entry(reason).or_default() += 1;
    }

    /// Gives the records so far, in exchange for an empty list.
    pub fn exchange(&mut self, empty: &mut Records) {
        std::mem::swap(&mut self.records, empty);
        self.thread = 0;
    }
}

pub(crate) struct Recorder {
    pub id: u64,
    pub policy: Policy,
    /// The thread that attached it. Other threads' work stands under their names.
    pub first_thread: u32,
    /// Changes with [`Log::published`], and with each pause and resume.
    pub publications: AtomicU32,
    /// The host time from which the next readback is due.
    pub readback_at: AtomicU64,
    /// Empties the log when it has grown long.
    pub drain: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Held by the thread that does so.
    draining: Mutex<()>,
    log: Mutex<Log>,
    /// `None` once detached: threads keep the recorder for a while, but must not keep the device.
    gpu: Mutex<Option<Arc<Local<Gpu>>>>,
    home: Local<()>,
    /// The host time of the last resume: 0 if there was no pause, and the maximum during one.
    resumed_at: AtomicU64,
    marked_at: AtomicU64,
    detached: AtomicBool,
    needs_set: AtomicBool,
    #[cfg(not(target_family = "wasm"))]
    growing: Mutex<()>,
}

impl Recorder {
    pub fn attach(gpu: Gpu, policy: Policy, first_thread: u32) -> Arc<Self> {
        let recorder = Arc::new(Self {
            id: clock::unique_id(),
            policy,
            first_thread,
            publications: 0.into(),
            readback_at: 0.into(),
            drain: OnceLock::new(),
            draining: Mutex::new(()),
            log: Mutex::default(),
            gpu: Mutex::new(Some(Arc::new(Local::new(gpu)))),
            home: Local::new(()),
            resumed_at: 0.into(),
            marked_at: 0.into(),
            detached: false.into(),
            needs_set: true.into(),
            #[cfg(not(target_family = "wasm"))]
            growing: Mutex::new(()),
        });
        lock(&ATTACHED).push(recorder.clone());
        EVER_ATTACHED.store(true, Relaxed);
        count_active(true);
        recorder
    }

    /// Stops recording and lets go of every wgpu object.
    pub fn detach(&self) {
        self.set_paused(true);
        self.detached.store(true, Relaxed);
        lock(&ATTACHED).retain(|recorder| recorder.id != self.id);
        let _gpu = lock(&self.gpu).take();
        let log = std::mem::take(&mut *lock(&self.log));
        lock(&self.log).last_id = log.last_id;
    }

    #[inline]
    pub fn is_detached(&self) -> bool {
        self.detached.load(Relaxed)
    }

    /// `None` once detached, and in the browser on any other worker.
    pub fn gpu(&self) -> Option<Arc<Local<Gpu>>> {
        self.home.valid().then(|| lock(&self.gpu).clone())?
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.resumed_at.load(Relaxed) == u64::MAX
    }

    #[inline]
    pub fn was_paused_since(&self, host_time: u64) -> bool {
        self.resumed_at.load(Relaxed) > host_time
    }

    /// The time, for a boundary that later work must lie after, such as a frame's or a session's.
    pub fn mark(&self) -> u64 {
        let now = clock::now();
        self.marked_at.fetch_max(now, Relaxed);
        now
    }

    /// The latest [`mark`](Self::mark). It spares each pass a reading of the clock.
    #[inline]
    pub fn marked_at(&self) -> u64 {
        self.marked_at.load(Relaxed)
    }

    pub fn set_paused(&self, pause: bool) {
        let next = if pause { u64::MAX } else { clock::now() };
        let change = |known| ((known == u64::MAX) != pause).then_some(next);
        if self.resumed_at.fetch_update(Relaxed, Relaxed, change).is_ok() {
            count_active(!pause);
            self.publications.fetch_add(1, Relaxed);
        }
    }

    #[inline]
    pub fn lock(&self) -> Writer<'_> {
        Writer { recorder: self, log: lock(&self.log) }
    }

    /// Like [`lock`](Self::lock), for one who will want slots.
    #[inline]
    pub fn lock_with_slots(&self) -> Writer<'_> {
        if self.needs_set.load(Relaxed) {
            self.grow();
        }
        self.lock()
    }

    /// Call it with the log and the collector unlocked, after recording something.
    #[inline]
    pub fn relieve(&self, records: usize) {
        // One thread is enough, unless the others are too fast for it.
        if records >= MAX_RECORDS
            && let turn = try_lock(&self.draining)
            && (turn.is_some() || records >= 8 * MAX_RECORDS)
        {
            self.drain.get().into_iter().for_each(|drain| drain());
        }
    }

    /// `needs_set` stays set, since sets arrive at any time. No callback runs inside a wgpu call here.
    #[cfg(target_family = "wasm")]
    fn grow(&self) {
        if let Some(gpu) = self.gpu() {
            let Log { supply, pool, .. } = &mut *self.lock();
            supply.tend(pool, &gpu.device, &gpu.queue, self.policy.max_sets);
        }
    }

    #[cfg(not(target_family = "wasm"))]
    #[cold]
    fn grow(&self) {
        use super::slots::Set;

        thread_local!(static GROWING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        // A failure can lose the device, whose callback may run annotated functions in turn.
        if GROWING.replace(true) {
            return;
        }
        let turn = lock(&self.growing);
        let queries = [Query::Timestamp, Query::Invocations];
        for query in queries.into_iter().take(1 + usize::from(self.policy.invocations)) {
            let log = self.lock();
            let wanted = log.pool.is_low(query) && log.pool.sets() < self.policy.max_sets;
            drop(log);
            let gpu = self.gpu().filter(|_| wanted);
            if let Some(set) = gpu.and_then(|gpu| Set::new(&gpu.device, &gpu.queue, query)) {
                let mut log = self.lock();
                if !self.is_detached() {
                    log.pool.add(set, query);
                }
            }
        }
        self.needs_set.store(false, Relaxed);
        drop(turn);
        GROWING.set(false);
    }
}

/// A recorder's log, locked.
pub(crate) struct Writer<'a> {
    pub recorder: &'a Recorder,
    log: MutexGuard<'a, Log>,
}

impl Writer<'_> {
    /// Whether sampling takes this top-level work. `name` tells its kind from others.
    pub fn samples(&mut self, name: u64) -> bool {
        let one_in = self.recorder.policy.sample_one_in;
        if one_in <= 1 {
            return true;
        }
        let name = if self.samples.len() < MAX_SAMPLED_NAMES || self.samples.contains_key(&name) {
            name
        } else {
            0
        };
        let seen = self.samples.entry(name).or_default();
        let taken = *seen == 0;
        *seen = (*seen + 1) % one_in;
        taken
    }

    /// Notes that slots were asked for, so that more sets are made and a readback comes in time.
    #[inline]
    pub fn note_demand(&mut self, query: Query, count: u32) {
        let policy = &self.recorder.policy;
        if self.pool.is_low(query) && self.pool.sets() < policy.max_sets {
            self.recorder.needs_set.store(true, Relaxed);
        }
        self.unread_slots += count;
        let quarter = (policy.max_sets as u32).saturating_mul(SET_SLOTS / 4);
        if self.unread_slots >= MAX_UNREAD_SLOTS.min(quarter) {
            self.unread_slots = 0;
            self.recorder.readback_at.store(0, Relaxed);
        }
    }

    /// Unlocks, and has the log emptied if it has grown long. The collector must not be locked.
    #[inline]
    pub fn finish(self) {
        let Self { recorder, log } = self;
        let records = log.records.list.len();
        drop(log);
        recorder.relieve(records);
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
