//! The state of one profiler, which its handle, the recording threads and wgpu's callbacks share.
//!
//! Locks are taken in this order: the decoder or the list of lanes, a lane, then the pool, the
//! waiting batches or a stream. None is held while wgpu submits or polls, since that runs the user's
//! callbacks.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use crate::compat::{self, DeviceKey, Local};
use crate::host::{self, lock};
use crate::live::{Level, Live};
use crate::marks::Marks;
use crate::record::lane::{Lane, LaneState};
use crate::record::routing;
use crate::record::slots::Pool;
use crate::record::target::TargetKind;
use crate::resolve::Resolver;
use crate::timeline::DeviceInfo;
use crate::timeline::device::{ClockSync, Device};
use crate::{Reason, Settings, Timeline, wgpu};

/// Metal fails at about 32 live query sets, and that loses the device. This leaves the user some.
const MAX_METAL_QUERY_SETS: usize = 24;
const DEFAULT_QUERY_SETS: usize = 256;

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

pub(crate) struct Shared {
    pub id: u64,
    pub settings: Settings,
    pub device_key: Option<DeviceKey>,
    pub writes_timestamps: bool,
    pub counts_invocations: bool,
    multiview: bool,
    info: DeviceInfo,
    pub peaks: std::sync::OnceLock<crate::timeline::Peaks>,
    /// `None` once detached: threads keep this state for a while, but must not keep the device.
    gpu: Mutex<Option<Arc<Local<Gpu>>>>,
    home: Local<()>,
    /// Another device is in use, so work of unknown origin may not be this one's.
    pub has_company: AtomicBool,
    /// The host time of the last resume: 0 if there was no pause, and the maximum during one.
    resumed_at: AtomicU64,
    pub next_span_id: AtomicU64,
    pub pool: Pool,
    pub resolver: Resolver,
    lanes: Mutex<Vec<Arc<Lane>>>,
    /// The stream that the user collects from.
    pub stream: Arc<Stream>,
    /// What ended before this host time is not wanted.
    reset_at: AtomicU64,
    pub marks: Marks,
    pub live: Option<Live>,
}

/// Differs from every other in this process, and almost surely from those of other processes.
pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    host::epoch().wrapping_add(NEXT.fetch_add(1, Relaxed))
}

/// Finished spans that wait to be collected.
#[derive(Default)]
pub(crate) struct Stream {
    /// It belongs to one of our own tools: pause, filter, sampling and light mode do not apply.
    pub isolated: bool,
    closed: AtomicBool,
    pub timeline: Mutex<Timeline>,
}

impl Stream {
    pub fn isolated() -> Self {
        Self { isolated: true, ..Self::default() }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    pub fn close(&self) {
        self.closed.store(true, Relaxed);
        self.take();
    }

    pub fn take(&self) -> Timeline {
        std::mem::take(&mut lock(&self.timeline))
    }
}

impl Shared {
    pub fn new(gpu: Arc<Local<Gpu>>, settings: Settings, live: Option<Live>) -> Self {
        // The first reading opens a file, which a program may forbid itself later.
        host::now();
        let info = describe(&gpu, &settings);
        let has = |feature| gpu.device.features().contains(feature);
        Self {
            id: unique_id(),
            device_key: compat::device_key(&gpu.device),
            writes_timestamps: settings.log.level != Some(Level::Minimal),
            counts_invocations: settings.shader_invocations
                && has(wgpu::Features::PIPELINE_STATISTICS_QUERY),
            multiview: has(wgpu::Features::MULTIVIEW),
            home: Local::new(()),
            has_company: AtomicBool::new(settings.require_binding),
            resumed_at: AtomicU64::new(0),
            reset_at: AtomicU64::new(0),
            marks: Marks::default(),
            next_span_id: AtomicU64::new(1),
            pool: Pool::new(
                query_set_cap(&info.backend, settings.max_query_sets),
                may_be_metal(&info.backend),
            ),
            resolver: Resolver::new(&gpu.device, info.timestamp_period, live.is_some()),
            live,
            lanes: Mutex::default(),
            stream: Arc::default(),
            gpu: Mutex::new(Some(gpu)),
            settings,
            info,
            peaks: Default::default(),
        }
    }

    pub fn gpu(&self) -> Option<Arc<Local<Gpu>>> {
        lock(&self.gpu).clone()
    }

    pub fn info(&self) -> DeviceInfo {
        let peaks = self.peaks.get().copied();
        DeviceInfo { resolution: self.resolver.resolution(), peaks, ..self.info.clone() }
    }

    /// Always true on native targets. In the browser a device belongs to one worker.
    pub fn is_on_this_thread(&self) -> bool {
        self.home.valid()
    }

    pub fn is_detached(&self) -> bool {
        self.stream.is_closed()
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.resumed_at.load(Relaxed) == u64::MAX
    }

    #[inline]
    pub fn was_paused_since(&self, host_time: u64) -> bool {
        self.resumed_at.load(Relaxed) > host_time
    }

    pub fn set_paused(&self, pause: bool) {
        let next = if pause { u64::MAX } else { host::now() };
        let change = |known| ((known == u64::MAX) != pause).then_some(next);
        if self.resumed_at.fetch_update(Relaxed, Relaxed, change).is_ok() {
            routing::count_recorder(!pause);
        }
    }

    pub fn can_bracket(&self, target: TargetKind) -> Result<(), Reason> {
        match target {
            TargetKind::Encoder if !self.info.encoder_timestamps => {
                Err(Reason::NeedsEncoderTimestamps)
            }
            TargetKind::Encoder => Ok(()),
            _ if !self.info.in_pass_timestamps => Err(Reason::NeedsInPassTimestamps),
            // In a multiview pass a timestamp writes one query for each view, over its neighbours.
            TargetKind::RenderPass if self.multiview => Err(Reason::Unbracketed),
            _ => Ok(()),
        }
    }

    pub fn add_lane(self: &Arc<Self>, stream: &Arc<Stream>) -> Arc<Lane> {
        let lane = Arc::new(Lane::new(self.clone(), stream.clone()));
        self.retire_lanes();
        let mut lanes = lock(&self.lanes);
        if self.is_detached() {
            lane.lock().close();
        } else {
            lanes.push(lane.clone());
        }
        lane
    }

    /// Empties and forgets the lanes that no thread, call or encoder refers to any more.
    fn retire_lanes(&self) {
        lock(&self.lanes).retain(|lane| {
            let in_use = Arc::strong_count(lane) > 1;
            if !in_use || lane.stream.is_closed() {
                self.hand_on(lane);
                let pages = std::mem::take(&mut lane.lock().pages);
                pages.into_iter().for_each(|page| self.pool.end_loan(page));
            }
            in_use
        });
    }

    pub fn lanes(&self) -> Vec<Arc<Lane>> {
        self.retire_lanes();
        lock(&self.lanes).clone()
    }

    /// A timeline of this device with nothing in it.
    pub fn blank_timeline(&self) -> Timeline {
        let mut timeline = Timeline::default();
        timeline.devices.push(Device { id: self.id, info: self.info(), clock: Vec::new() });
        timeline.host_epoch = host::epoch();
        timeline
    }

    /// Moves a lane's finished spans to its stream.
    pub fn hand_on(&self, lane: &Lane) {
        self.hand_on_with(lane, &mut lane.lock(), Vec::new());
    }

    pub fn hand_on_all(&self) {
        self.lanes().iter().for_each(|lane| self.hand_on(lane));
    }

    pub fn hand_on_with(&self, lane: &Lane, state: &mut LaneState, clock: Vec<ClockSync>) {
        if state.ledger.spans.is_empty()
            && state.ledger.brackets.is_empty()
            && state.skipped.is_empty()
        {
            return;
        }
        let mut chunk = self.blank_timeline();
        chunk.devices[0].clock = clock;
        chunk.spans = std::mem::take(&mut state.ledger.spans);
        chunk.brackets = std::mem::take(&mut state.ledger.brackets);
        chunk.skipped.extend(state.skipped.drain(..));
        chunk.threads.extend(state.threads.iter().cloned());
        state.forget_old_threads();
        // The lane stays locked, so that a collection finds these spans either here or there.
        self.deliver(&lane.stream, chunk);
    }

    /// Hands results to the live outputs, and keeps them for the next collection.
    pub fn deliver(&self, stream: &Stream, mut chunk: Timeline) {
        if !stream.isolated {
            forget_before(&mut chunk, self.reset_at.load(Relaxed));
            self.live.iter().for_each(|live| live.offer(&chunk, false));
        }
        self.keep(stream, chunk);
    }

    /// The same for the event of a log topic.
    pub fn deliver_activity(&self, chunk: Timeline) {
        self.live.iter().for_each(|live| live.offer(&chunk, true));
        self.keep(&self.stream, chunk);
    }

    pub fn reset(&self) {
        self.reset_at.store(host::now(), Relaxed);
        self.lanes().iter().for_each(|lane| lane.lock().skipped.clear());
        self.stream.take();
        self.live.iter().for_each(Live::reset);
    }

    fn keep(&self, stream: &Stream, chunk: Timeline) {
        let mut timeline = lock(&stream.timeline);
        if !stream.is_closed() {
            timeline.merge(chunk);
            if !stream.isolated {
                timeline.retain_newest(self.settings.max_spans);
            }
        }
    }

    /// Stops recording and lets go of every wgpu object.
    pub fn detach(self: &Arc<Self>) {
        self.set_paused(true);
        routing::detach(self);
        self.stream.close();
        let lanes = std::mem::take(&mut *lock(&self.lanes));
        for lane in lanes {
            let _state = lane.lock().close();
        }
        self.pool.close();
        self.resolver.close();
        let _gpu = lock(&self.gpu).take();
    }
}

/// Drops the spans that were encoded before a reset.
fn forget_before(chunk: &mut Timeline, reset_at: u64) {
    if reset_at > 0 {
        let old: HashSet<u64> = chunk
            .spans
            .extract_if(.., |span| span.host_end < reset_at)
            .map(|span| span.id)
            .collect();
        chunk.brackets.retain(|bracket| !old.contains(&bracket.span));
    }
}

/// A browser may run on Metal, and does not say.
fn may_be_metal(backend: &str) -> bool {
    matches!(backend, "metal" | "webgpu")
}

fn query_set_cap(backend: &str, wanted: Option<usize>) -> usize {
    let wanted = wanted.unwrap_or(DEFAULT_QUERY_SETS);
    // Elsewhere slot numbers must fit 32 bits.
    wanted.min(if may_be_metal(backend) { MAX_METAL_QUERY_SETS } else { 1 << 19 })
}

fn describe(gpu: &Gpu, settings: &Settings) -> DeviceInfo {
    let adapter = gpu.device.adapter_info();
    let has = |feature| gpu.device.features().contains(feature);
    DeviceInfo {
        watched: false,
        kernels: false,
        stamp_cost: None,
        peaks: None,
        driver: format!("{} {}", adapter.driver, adapter.driver_info).trim().into(),
        backend: adapter.backend.to_str().into(),
        wgpu_version: compat::WGPU_VERSION,
        software: adapter.device_type == wgpu::DeviceType::Cpu,
        timestamp_period: gpu.queue.get_timestamp_period().into(),
        resolution: None,
        encoder_timestamps: has(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
        in_pass_timestamps: has(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES),
        light_mode: settings.light_mode,
        sample_one_in: settings.sample_one_in,
        adapter: adapter.name,
    }
}

#[cfg(test)]
mod tests {
    use super::query_set_cap;

    #[test]
    fn metal_stays_under_its_limit_with_room_for_40_000_passes() {
        assert_eq!(query_set_cap("metal", None), 24);
        assert_eq!(query_set_cap("webgpu", Some(1000)), 24);
        assert_eq!(query_set_cap("metal", Some(3)), 3);
        assert_eq!(query_set_cap("vulkan", None), 256);
        assert!(query_set_cap("metal", None) * crate::record::slots::SET_SLOTS as usize >= 80_000);
    }
}
