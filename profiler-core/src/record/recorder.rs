//! One device's recorder: its settings, its threads' logs, and what those have in common.
//!
//! A log is locked before the common part. No wgpu call is made under either, since any may run a
//! callback of the user's.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::filter::Filter;
use super::log::{LOGS, Log, Parent};
use super::site::Callsite;
use super::slots::Pool;
use crate::platform::quirks::Quirks;
use crate::platform::sync::{Apart, Local, Map, lock};
use crate::platform::versions::TIMESTAMPS;
use crate::platform::{clock, errors};
use crate::{Reason, wgpu};

/// How many recorders and isolated tools are recording, plus [`UNUSED`].
static ACTIVE: AtomicUsize = AtomicUsize::new(UNUSED);
/// Sends the process's first annotated call the slow way.
const UNUSED: usize = 1 << 30;

/// Every recorder that is attached.
static ATTACHED: Mutex<Vec<Arc<Recorder>>> = Mutex::new(Vec::new());
/// How often that list has changed.
static CHANGES: AtomicU32 = AtomicU32::new(0);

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

/// How often a recorder was attached or detached.
#[inline]
pub(crate) fn changes() -> u32 {
    CHANGES.load(Relaxed)
}

pub(crate) fn count_active(one_more: bool) {
    if one_more {
        ACTIVE.fetch_add(1, Relaxed)
    } else {
        ACTIVE.fetch_sub(1, Relaxed)
    };
}

/// The attached recorders that this thread may use.
pub(crate) fn attached() -> Vec<Arc<Recorder>> {
    lock(&ATTACHED).iter().filter(|recorder| recorder.home.valid()).cloned().collect()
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
    /// The shaders are rewritten, so the user's work is not timed.
    pub counting: bool,
    pub invocations: bool,
    pub max_sets: usize,
    pub watched: bool,
    /// A plain encoder's device is not looked up, but taken from the binding.
    pub by_binding: bool,
    pub on_encoders: Result<(), Reason>,
    pub in_passes: Result<(), Reason>,
    pub quirks: Quirks,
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

/// What all threads share. A pass seldom needs it.
#[derive(Default)]
pub(crate) struct Common {
    pub pool: Pool,
    #[cfg(target_family = "wasm")]
    pub supply: super::supply::Supply,
    /// The set for [nudges](super::nudge), on a driver that needs them.
    nudges: Option<Local<wgpu::QuerySet>>,
    published: Vec<Published>,
    /// The pauses that have ended since they were last taken.
    pauses: Vec<Range<u64>>,
    /// The start of what has not been taken of the present pause.
    paused_since: Option<u64>,
    pub(super) unread_slots: u32,
    pub(super) samples: Map<u64, u32>,
}

pub(crate) struct Recorder {
    pub id: u64,
    pub policy: Policy,
    /// The thread that attached it. Other threads' work stands under their names.
    pub first_thread: u32,
    /// Changes with the published calls, and with each pause and resume.
    pub publications: AtomicU32,
    /// The host time from which the next readback is due.
    pub readback_at: AtomicU64,
    /// Empties the log when it has grown long.
    pub drain: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Held by the thread that does so.
    pub(super) draining: Mutex<()>,
    pub(super) logs: [Apart<Mutex<Log>>; LOGS],
    /// A bit for each log that was ever written to.
    pub(super) used_logs: AtomicU32,
    pub last_id: Apart<AtomicU64>,
    /// When work was last encoded outside any call, and on which thread.
    stray: Apart<(AtomicU64, AtomicU32)>,
    common: Apart<Mutex<Common>>,
    has_published: AtomicBool,
    /// `None` once detached: threads keep the recorder for a while, but must not keep the device.
    gpu: Mutex<Option<Arc<Local<Gpu>>>>,
    home: Local<()>,
    /// The host time of the last resume: 0 if there was no pause, and the maximum during one.
    resumed_at: AtomicU64,
    marked_at: AtomicU64,
    /// How many passes have been added by splitting, whose work is not complete.
    pub(super) splits: AtomicU32,
    /// Whether a hook has seen a render pass.
    pub has_rendered: AtomicBool,
    /// The device is known to be lost or destroyed.
    lost: AtomicBool,
    detached: AtomicBool,
    pub(super) needs_set: AtomicBool,
    #[cfg(not(target_family = "wasm"))]
    pub(super) growing: Mutex<()>,
}

impl Recorder {
    pub fn attach(gpu: Gpu, policy: Policy, first_thread: u32) -> Arc<Self> {
        let Quirks { has_late_stamps, timestamps, .. } = policy.quirks;
        let can_nudge = has_late_stamps && timestamps == TIMESTAMPS;
        let nudges = can_nudge.then(|| super::nudge::new_set(&gpu.device)).flatten();
        let recorder = Arc::new(Self {
            id: clock::unique_id(),
            policy,
            first_thread,
            publications: 0.into(),
            readback_at: 0.into(),
            drain: OnceLock::new(),
            draining: Mutex::new(()),
            logs: Default::default(),
            used_logs: 0.into(),
            last_id: Apart::default(),
            stray: Apart::default(),
            common: Apart(Mutex::new(Common { nudges, ..Common::default() })),
            has_published: false.into(),
            gpu: Mutex::new(Some(Arc::new(Local::new(gpu)))),
            home: Local::new(()),
            resumed_at: 0.into(),
            marked_at: 0.into(),
            splits: 0.into(),
            has_rendered: false.into(),
            lost: false.into(),
            detached: false.into(),
            needs_set: true.into(),
            #[cfg(not(target_family = "wasm"))]
            growing: Mutex::new(()),
        });
        lock(&ATTACHED).push(recorder.clone());
        CHANGES.fetch_add(1, Relaxed);
        count_active(true);
        recorder
    }

    /// Stops recording and lets go of every wgpu object.
    pub fn detach(&self) {
        self.stop();
        self.detached.store(true, Relaxed);
        lock(&ATTACHED).retain(|recorder| recorder.id != self.id);
        CHANGES.fetch_add(1, Relaxed);
        let _gpu = lock(&self.gpu).take();
        let _common = std::mem::take(&mut *self.common());
        let _logs = self.logs.each_ref().map(|log| std::mem::take(&mut *lock(log)));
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

    /// Makes the next readback due now, and no earlier: one that is overdue gets its own submission.
    pub fn hasten_readback(&self) {
        self.readback_at.fetch_min(clock::now(), Relaxed);
    }

    pub fn set_paused(&self, pause: bool) {
        let (common, now) = (&mut *self.common(), clock::now());
        if pause {
            common.paused_since.get_or_insert(now);
        } else {
            common.pauses.extend(common.paused_since.take().map(|start| start..now));
        }
        self.switch(pause);
    }

    /// Records nothing more. Unlike a pause, this does not show in the results.
    pub fn stop(&self) {
        self.switch(true);
    }

    /// The pauses since the last call, with the present one so far.
    pub fn take_pauses(&self) -> Vec<Range<u64>> {
        let common = &mut *self.common();
        if let Some(since) = &mut common.paused_since {
            let start = std::mem::replace(since, clock::now());
            common.pauses.push(start..*since);
        }
        std::mem::take(&mut common.pauses)
    }

    #[inline]
    pub fn is_lost(&self) -> bool {
        self.lost.load(Relaxed)
    }

    /// Asks the device whether it is lost or destroyed, which takes a few microseconds.
    pub fn check_lost(&self) -> bool {
        if !self.is_lost() && self.gpu().is_some_and(|gpu| errors::is_lost(&gpu.device, &gpu.queue))
        {
            self.lost.store(true, Relaxed);
        }
        self.is_lost()
    }

    fn switch(&self, pause: bool) {
        let next = if pause { u64::MAX } else { clock::now() };
        let change = |known| ((known == u64::MAX) != pause).then_some(next);
        if self.resumed_at.fetch_update(Relaxed, Relaxed, change).is_ok() {
            count_active(!pause);
            self.publications.fetch_add(1, Relaxed);
        }
    }

    /// Whether the device has room for more passes that are added by splitting.
    pub fn may_split(&self) -> bool {
        self.splits.load(Relaxed) < self.policy.quirks.max_splits
    }

    /// The set for [nudges](super::nudge), where the driver needs them and the device allows them.
    #[inline]
    pub fn nudges(&self) -> Option<Local<wgpu::QuerySet>> {
        self.policy.quirks.has_late_stamps.then(|| self.common().nudges.clone())?
    }

    pub fn common(&self) -> MutexGuard<'_, Common> {
        lock(&self.common)
    }

    pub fn change_published(&self, change: impl FnOnce(&mut Vec<Published>)) {
        let published = &mut self.common().published;
        change(published);
        self.has_published.store(!published.is_empty(), Relaxed);
        self.publications.fetch_add(1, Relaxed);
    }

    /// How the published call stands that `choose` picks.
    #[inline]
    pub fn published(
        &self,
        choose: impl FnOnce(&[Published]) -> Option<&Published>,
    ) -> Option<Standing> {
        self.has_published
            .load(Relaxed)
            .then(|| Some(choose(&self.common().published)?.standing))?
    }

    /// Notes that a thread has encoded work outside any call.
    #[inline]
    pub fn note_stray(&self, time: u64, thread: u32) {
        self.stray.0.0.store(time, Relaxed);
        self.stray.0.1.store(thread, Relaxed);
    }

    /// Whether the latest such work came after this time, and from another thread than this.
    #[inline]
    pub fn others_strayed(&self, since: u64, thread: u32) -> bool {
        self.stray.0.0.load(Relaxed) >= since && self.stray.0.1.load(Relaxed) != thread
    }
}
