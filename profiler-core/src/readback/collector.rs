//! The collector turns one recorder's logs and readbacks into timelines.
//!
//! Lock `CollectorState` before a log or the output. No wgpu call is made under any of these locks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::task::Waker;
use std::time::Duration;

use super::batches::Batches;
use super::builder::Builder;
use super::output::{Output, USER};
use super::plan::ReadbackPlan;
use super::tree::Tree;
use crate::platform::errors::contained;
use crate::platform::sync::{Local, lock, try_lock};
use crate::record::ledger::Ledger;
use crate::record::log::Backlog;
use crate::record::recorder::{LogReader, Policy, Recorder};
use crate::timeline::DeviceInfo;
use crate::timeline::device::{ClockSync, Device};
use crate::timeline::quantile::median;
use crate::timeline::stats::add_counts;
use crate::{Reason, Timeline, wgpu};

/// A buffer to resolve into, and one to map.
pub(super) struct Buffers {
    pub resolved: Local<wgpu::Buffer>,
    pub mapped: Local<wgpu::Buffer>,
    /// The serial that the latest readback into `mapped` writes at the end of its data.
    pub serial: u64,
}

impl Buffers {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, bytes: u64) -> Option<Self> {
        use wgpu::BufferUsages as Usage;
        let buffer = |usage| {
            Local::new(device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("gpu-profile"),
                size: bytes.next_power_of_two().max(16_384),
                usage: usage | Usage::COPY_DST,
                mapped_at_creation: false,
            }))
        };
        contained(device, || {
            let resolved = buffer(Usage::QUERY_RESOLVE | Usage::COPY_SRC);
            // A lost device creates invalid objects without an error. This write raises the error.
            queue.write_buffer(&resolved, 0, &[0; 4]);
            Self { resolved, mapped: buffer(Usage::MAP_READ), serial: 0 }
        })
    }
}

/// The data of a readback, and the host time at which it was mapped.
pub(super) struct Arrival {
    pub plan: ReadbackPlan,
    pub data: Vec<u8>,
    pub at: u64,
}

/// The part of a collector that is behind its lock.
pub(super) struct CollectorState {
    pub tree: Tree,
    pub batches: Batches,
    /// The readbacks that have not been turned into spans yet.
    pub arrivals: Vec<Arrival>,
    pub spare: Vec<Buffers>,
    /// A buffer with the word for each serial. A readback ends by copying one of them, to prove that it
    /// ran.
    pub serials: Option<Local<wgpu::Buffer>>,
    /// The async collections that wait for submitted work or a readback to complete.
    pub wakers: Vec<Waker>,
    /// The host time of the last probe of the clocks.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub probed_at: Option<u64>,
    backlog: Backlog,
    latest_sync: Option<ClockSync>,
}

impl CollectorState {
    fn new(device: u64, period: f64) -> Self {
        let mut tree = Tree::default();
        tree.device = device;
        Self {
            tree,
            batches: Batches::new(period),
            arrivals: Vec::new(),
            spare: Vec::new(),
            serials: None,
            wakers: Vec::new(),
            probed_at: None,
            backlog: Backlog::default(),
            latest_sync: None,
        }
    }
}

pub(crate) struct Collector {
    pub recorder: Arc<Recorder>,
    /// The id of the device in timelines.
    pub device: u64,
    pub output: Output,
    pub info: Mutex<DeviceInfo>,
    /// The ledger of live buffers and textures. Only a watched device has one.
    pub ledger: OnceLock<Arc<Ledger>>,
    /// The recorder's last id when `try_collect` last found a readback overdue.
    pub(super) id_when_late: AtomicU64,
    builder: Builder,
    state: Mutex<CollectorState>,
}

impl Collector {
    /// `before` is a closed collector of the same device. The new collector continues its ids and its
    /// time axis, so that the results of both form one run.
    pub fn new(
        recorder: Arc<Recorder>,
        info: DeviceInfo,
        output: Output,
        before: Option<&Self>,
    ) -> Arc<Self> {
        let device = before.map_or(recorder.id, |before| before.device);
        let mut state = CollectorState::new(device, info.timestamp_period);
        state.batches.recent_ends =
            recorder.policy.quirks.has_early_render_passes.then(Default::default);
        if let Some(before) = before {
            state.batches.clock = before.state().batches.clock.clone();
            recorder.last_id.store(before.recorder.last_id.load(Relaxed), Relaxed);
        }
        let (info, state) = (Mutex::new(info), Mutex::new(state));
        let collector = Arc::new(Self {
            recorder,
            device,
            output,
            info,
            ledger: OnceLock::new(),
            id_when_late: 0.into(),
            builder: Builder::default(),
            state,
        });
        let _ = collector.recorder.reader.set(Arc::downgrade(&collector) as _);
        collector
    }

    /// Makes the first query set and readback buffers now. A driver can take many milliseconds to
    /// allocate their memory, which would otherwise be a hitch in one of the program's first frames.
    #[cfg(not(target_family = "wasm"))]
    pub fn stock_up(&self) {
        drop(self.recorder.lock_with_slots());
        let buffers = self.recorder.gpu().and_then(|gpu| Buffers::new(&gpu.device, &gpu.queue, 0));
        self.state().spare.extend(buffers);
    }

    /// Call this when work is first recorded. From then on, a fatal signal completes the live outputs.
    /// The handlers are installed this late because some libraries refuse to replace ours, and by now a
    /// program has usually installed its own.
    pub fn note_work(&self) {
        if !self.output.live.is_empty() {
            crate::platform::exit::also_on_signals();
        }
    }

    /// Stops recording and lets go of every wgpu object.
    pub fn close(&self) {
        self.recorder.detach();
        self.builder.stop();
        self.output.close_stream(USER);
        let mut closed = CollectorState::new(0, 1.0);
        closed.batches.clock = self.state().batches.clock.clone();
        let _state = std::mem::replace(&mut *lock(&self.state), closed);
    }

    /// A timeline of this device with nothing in it.
    pub fn blank_timeline(&self) -> Timeline {
        let mut timeline = Timeline::default();
        self.describe(&mut timeline);
        timeline
    }

    /// Puts the device's latest description into `timeline`, which must hold no other device.
    pub fn describe(&self, timeline: &mut Timeline) {
        let info = lock(&self.info);
        timeline.host_epoch = crate::platform::clock::epoch();
        match timeline.devices.first_mut() {
            Some(device) if device.info == *info => {}
            Some(device) => device.info = info.clone(),
            None => timeline.devices.push(Device {
                id: self.device,
                info: info.clone(),
                clock: Vec::new(),
            }),
        }
    }

    /// Looks for buffers and textures that are gone, if that is due or `forced`.
    pub fn sweep(&self, forced: bool) {
        if let Some(ledger) = self.ledger.get().filter(|_| !self.recorder.is_detached()) {
            ledger.sweep(&self.recorder, forced);
        }
    }

    /// Turns the logs into spans, as far as is possible without another readback.
    pub fn drain(&self) {
        self.update(|_| ());
    }

    /// Wakes the builder to turn the logs into spans. Returns false if there is no builder.
    pub(super) fn drain_elsewhere(self: &Arc<Self>) -> bool {
        // On Windows, an exit would end the builder while it holds the locks that the outputs need.
        if cfg!(windows) && !self.output.live.is_empty() {
            return false;
        }
        self.builder.wake(|| {
            let weak = Arc::downgrade(self);
            Box::new(move || weak.upgrade().iter().for_each(|collector| collector.build(|_| ())))
        })
    }

    /// Stops waiting for times, and delivers all pending work as not measured for `reason`.
    pub fn give_up(&self, reason: Reason) {
        self.update(|state| state.batches.fail_all(reason, &mut state.tree));
    }

    /// Whether no recorded work waits for its times. `None` while another thread is building spans.
    pub fn is_caught_up(&self) -> Option<bool> {
        let state = try_lock(&self.state)?;
        Some(state.batches.is_empty() && !self.recorder.has_records())
    }

    pub(super) fn state(&self) -> MutexGuard<'_, CollectorState> {
        lock(&self.state)
    }

    /// Reads the logs, runs `change` on the state, and delivers whatever is then complete.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut CollectorState) -> R) -> R {
        self.sweep(false);
        self.build(change)
    }

    /// `update` without the sweep, for the builder. A sweep writes records, which would give the builder
    /// a log. With a second log in use, the program's own thread would record more slowly.
    fn build<R>(&self, change: impl FnOnce(&mut CollectorState) -> R) -> R {
        let state = &mut *self.state();
        self.take_log(state);
        let changed = change(state);
        self.deliver(state);
        changed
    }

    /// Applies the records of all logs to the batches and the tree, and then the readbacks that arrived.
    pub(super) fn take_log(&self, state: &mut CollectorState) {
        self.recorder.exchange(&mut state.backlog);
        state.tree.reset_at = self.output.reset_at.load(Relaxed);
        state.backlog.read(|record, text, thread| {
            state.tree.thread = thread;
            state.batches.apply(record, text, &mut state.tree);
        });
        for Arrival { plan, data, at } in state.arrivals.drain(..) {
            if state.batches.land(&plan, &data, at, &mut state.tree) {
                self.recorder.hasten_readback();
            }
        }
        self.recorder.take_pauses().into_iter().for_each(|time| state.tree.add_pause(time, true));
        let skipped = std::mem::take(&mut state.backlog.skipped);
        if !skipped.is_empty() {
            add_counts(&mut state.tree.results.of(USER, 0).skipped, &skipped);
        }
    }

    /// Returns freed slots to the pool, and hands complete spans to the output with their clock
    /// offsets.
    pub(super) fn deliver(&self, state: &mut CollectorState) {
        if !state.batches.freed.is_empty() {
            let pool = &mut self.recorder.common().pool;
            for (slots, written) in state.batches.freed.drain(..) {
                pool.take_back(slots, written);
            }
        }
        let mut clock = state.batches.aligner.take();
        if let Some(&latest) = clock.last() {
            state.latest_sync = Some(latest);
            let Policy { watched, filter, sample_one_in, .. } = &self.recorder.policy;
            let sees_all_work = *watched && filter.is_empty() && *sample_one_in <= 1;
            if let Some(warning) = state.batches.judge_waits().filter(|_| sees_all_work) {
                state.tree.results.note_everywhere(&warning);
            }
            let mut info = lock(&self.info);
            info.resolution = state.batches.clock.resolution().map(Duration::from_nanos);
            info.stamp_cost = median(state.batches.gaps.iter().copied()).map(Duration::from_nanos);
        } else {
            // No new times were read, but a call may return long after its work was read. Its span
            // still needs an offset.
            clock.extend(state.latest_sync);
        }
        for (stream, mut results) in state.tree.results.take() {
            let info = lock(&self.info).clone();
            results.devices.push(Device { id: self.device, info, clock: clock.clone() });
            self.output.deliver(stream, results);
        }
    }
}

impl LogReader for Collector {
    fn read_now(&self) {
        self.drain();
    }

    fn read_soon(self: Arc<Self>) {
        self.drain_elsewhere();
    }
}
