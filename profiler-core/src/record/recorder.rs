//! One device's recorder: its settings, its threads' logs, and the state that the logs share.
//!
//! Lock a log before `Common`. Make no wgpu call under either lock, since any such call may run a
//! callback of the user's. The browser's `grow` is the exception.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use super::filter::Filter;
use super::log::{LOGS, Log, Parent};
use super::site::Callsite;
use super::slots::Pool;
use crate::platform::collections::Map;
use crate::platform::quirks::Quirks;
use crate::platform::sync::{Apart, Local, lock};
use crate::platform::versions::TIMESTAMPS;
use crate::platform::{clock, errors};
use crate::{Reason, wgpu};

/// How many recorders and isolated tools are recording, plus [`UNUSED`].
static ACTIVE: AtomicUsize = AtomicUsize::new(UNUSED);
/// Set in `ACTIVE` until the process's first annotated call, so that this call takes the slow path.
const UNUSED: usize = 1 << 30;

/// Every recorder that is attached.
static ATTACHED: Mutex<Vec<Arc<Recorder>>> = Mutex::new(Vec::new());
/// The generation of `ATTACHED`, which rises with each change to the list.
static CHANGES: AtomicU32 = AtomicU32::new(0);

/// Whether anything may be recording. While nothing is, this one load is all that a hook costs.
#[inline(always)]
pub(crate) fn may_be_recording() -> bool {
    ACTIVE.load(Relaxed) != 0
}

#[inline]
pub(crate) fn is_recording() -> bool {
    ACTIVE.load(Relaxed) & !UNUSED != 0
}

/// Clears `UNUSED`. Returns true at most once in a process: if the flag was still set, and nothing is
/// recording.
pub(crate) fn take_first_use() -> bool {
    ACTIVE.load(Relaxed) & UNUSED != 0 && ACTIVE.fetch_and(!UNUSED, Relaxed) == UNUSED
}

/// How often a recorder was attached or detached.
#[inline]
pub(crate) fn changes() -> u32 {
    CHANGES.load(Relaxed)
}

/// Counts one more, or one fewer, recorder or tool in `ACTIVE`.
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

/// The profiler's own handles to the device and the queue. Their use is not recorded as the program's.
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
    /// Whether to count shader invocations with pipeline statistics queries.
    pub invocations: bool,
    /// The most query sets that the recorder may create.
    pub max_sets: usize,
    pub watched: bool,
    /// A plain encoder's device is taken from the thread's binding, instead of being looked up.
    pub by_binding: bool,
    /// Whether a timestamp can be written on an encoder, outside any pass, or else why not.
    pub on_encoders: Result<(), Reason>,
    /// Whether a timestamp can be written inside a pass, or else why not.
    pub in_passes: Result<(), Reason>,
    pub quirks: Quirks,
}

/// Whether a call is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Recorded,
    /// The filter has matched neither this call nor a caller, but may still match a callee.
    Undecided,
    Skipped(Reason),
}

/// What one recorder has decided about a call. The call's callees and work inherit it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    /// The call's span. If the call is not recorded, the span of its nearest recorded caller.
    pub span: Parent,
    pub status: Status,
    pub kernels: bool,
    /// Whether the call or one of its callers has the option `passes_only`.
    pub passes_only: bool,
}

/// A running call that other threads' work may belong to.
pub(crate) struct Published {
    pub token: u64,
    pub site: &'static Callsite,
    /// Whether any thread's work belongs to the call, and not only the work of the call's own closures.
    pub all_threads: bool,
    pub standing: Standing,
}

/// The state that all of a recorder's threads share. A pass seldom needs to lock it.
#[derive(Default)]
pub(crate) struct Common {
    pub pool: Pool,
    #[cfg(target_family = "wasm")]
    pub supply: super::supply::Supply,
    /// The set for [nudges](super::nudge), on a driver that needs them.
    nudges: Option<Local<wgpu::QuerySet>>,
    published: Vec<Published>,
    /// The pauses that have ended since the last `take_pauses`.
    pauses: Vec<Range<u64>>,
    /// During a pause, the start of the part that `take_pauses` has not returned yet.
    paused_since: Option<u64>,
    /// How many slots the logs have taken since their number last made a readback due.
    pub(super) unread_slots: u32,
    /// Sampling's counter for each top-level name, by the name's hash.
    pub(super) samples: Map<u64, u32>,
}

/// Turns the logs' records into spans when a log has grown long.
pub(crate) trait LogReader: Send + Sync {
    /// Reads the logs on this thread.
    fn read_now(&self);
    /// Has another thread read the logs, if there is one.
    fn read_soon(self: Arc<Self>);
}

/// Records the work of one device into its threads' logs.
pub(crate) struct Recorder {
    pub id: u64,
    pub policy: Policy,
    /// The key of the thread that attached the recorder. Work that other threads encode outside any
    /// call is grouped under their names.
    pub first_thread: u32,
    /// Rises with each change to the published calls, and with each pause and resume. A pass looks up
    /// its owner again when this has changed.
    pub publications: AtomicU32,
    /// The host time from which the next readback is due.
    pub readback_at: AtomicU64,
    /// The collector that reads these logs.
    pub reader: OnceLock<Weak<dyn LogReader>>,
    /// Held by the thread that is reading long logs in place.
    pub(super) draining: Mutex<()>,
    pub(super) logs: [Apart<Mutex<Log>>; LOGS],
    /// A bit for each log that was ever written to.
    pub(super) used_logs: AtomicU32,
    /// The latest id that a span, a batch or a turn has drawn.
    pub last_id: Apart<AtomicU64>,
    /// The host time and the thread of the latest stray work, which is work encoded outside any call.
    stray: Apart<(AtomicU64, AtomicU32)>,
    common: Apart<Mutex<Common>>,
    /// Whether `Common::published` has any calls. Reading this needs no lock.
    has_published: AtomicBool,
    /// `None` once detached: threads keep the recorder for a while, but must not keep the device.
    gpu: Mutex<Option<Arc<Local<Gpu>>>>,
    /// In the browser, valid only on the worker that attached the recorder.
    home: Local<()>,
    /// The host time of the last resume. It is 0 before the first pause, and `u64::MAX` during a pause.
    resumed_at: AtomicU64,
    marked_at: AtomicU64,
    /// How many passes splitting has added to batches that have not ended yet.
    pub(super) splits: AtomicU32,
    /// Whether a hook has seen a render pass.
    pub has_rendered: AtomicBool,
    /// The device is known to be lost or destroyed.
    lost: AtomicBool,
    detached: AtomicBool,
    /// Whether `lock_with_slots` should first try to create a query set.
    pub(super) needs_set: AtomicBool,
    /// Held by the thread that is creating query sets.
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
            reader: OnceLock::new(),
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

    /// Returns the current host time as a boundary, such as a frame's or a session's. Work that is
    /// encoded later gets no host time before it.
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

    /// Makes the next readback due now. It is not backdated, since an overdue readback gets a
    /// submission of its own.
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

    /// Returns the pauses since the last call, including the part of a current pause that has passed.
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

    /// Pauses or resumes recording, unless the recorder is in that state already.
    fn switch(&self, pause: bool) {
        let next = if pause { u64::MAX } else { clock::now() };
        let change = |known| ((known == u64::MAX) != pause).then_some(next);
        if self.resumed_at.fetch_update(Relaxed, Relaxed, change).is_ok() {
            count_active(!pause);
            self.publications.fetch_add(1, Relaxed);
        }
    }

    /// Whether splitting may add another pass without exceeding `max_splits`.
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

    /// The standing of the published call that `choose` picks.
    #[inline]
    pub fn published(
        &self,
        choose: impl FnOnce(&[Published]) -> Option<&Published>,
    ) -> Option<Standing> {
        self.has_published().then(|| Some(choose(&self.common().published)?.standing))?
    }

    #[inline]
    pub fn has_published(&self) -> bool {
        self.has_published.load(Relaxed)
    }

    /// Notes that a thread has encoded work outside any call.
    #[inline]
    pub fn note_stray(&self, time: u64, thread: u32) {
        self.stray.0.0.store(time, Relaxed);
        self.stray.0.1.store(thread, Relaxed);
    }

    /// Whether the latest stray work was encoded at or after `since`, by a thread other than `thread`.
    #[inline]
    pub fn others_strayed(&self, since: u64, thread: u32) -> bool {
        self.stray.0.0.load(Relaxed) >= since && self.stray.0.1.load(Relaxed) != thread
    }
}
