//! Sets a profiler up on a device, and takes it down again.

use std::sync::Arc;
use std::time::Duration;

use super::ending;
use super::error::AttachError;
use super::resources::Sampler;
use super::settings::Settings;
use super::shared::{PROFILERS, Shared};
use crate::live::{Level, LiveOutputs, Topic};
use crate::platform::quirks::Quirks;
use crate::platform::sync::lock;
use crate::platform::{exit, versions};
use crate::readback::collector::Collector;
use crate::readback::output::Output;
use crate::record::recorder::{Gpu, Policy, Recorder};
use crate::record::thread;
use crate::source::attribute::plain;
use crate::source::device::Watcher;
use crate::timeline::DeviceInfo;
use crate::{Reason, wgpu};

/// How often GPU memory is sampled where only the log asks for it.
const MEMORY_LOG_INTERVAL: Duration = Duration::from_millis(20);

/// A profiler at work. It holds no handle of the user's, so a watched queue may own one.
pub(super) struct Attachment {
    pub shared: Arc<Shared>,
    sampler: Option<Sampler>,
    watcher: Option<Watcher>,
}

impl Attachment {
    /// `watcher` is that of a watched device. Without `keeps_results` they go to `live` alone.
    /// `before` is that of the profiler from which this one takes over.
    pub fn new(
        gpu: Gpu,
        mut watcher: Option<Watcher>,
        settings: Settings,
        live: LiveOutputs,
        keeps_results: bool,
        before: Option<&Collector>,
    ) -> Self {
        let counting = watcher.as_ref().is_some_and(Watcher::is_counting);
        if settings.counts && watcher.is_none() {
            crate::live::complain(
                "GPU_PROFILE_COUNTS is ignored on a plain device: create it from `gpu_profile::instance`",
            );
        }
        let quirks = Quirks::of(&gpu.device.adapter_info(), gpu.device.features());
        #[cfg(test)]
        let quirks = settings.imitated.unwrap_or(quirks);
        let mut info =
            DeviceInfo { counting, ..describe(&gpu, &settings, quirks, watcher.is_some()) };
        watcher.iter().for_each(|watcher| watcher.describe(&gpu.device.adapter_info(), &mut info));
        let policy = policy(&gpu, &settings, quirks, &info);
        let recorder =
            Recorder::attach(gpu, policy, thread::with(|thread| thread.key).unwrap_or(0));
        recorder.set_paused(settings.log.level == Some(Level::Off));
        if !live.is_empty() {
            exit::at_exit(ending::finish_all);
        }
        let output = Output::new(live, Some(settings.max_spans).filter(|_| keeps_results));
        let collector = Collector::new(recorder, info, output, before);
        match &mut watcher {
            Some(watcher) => watcher.start(&collector),
            None => lock(&plain::PROFILERS).push(collector.clone()),
        }
        // So that the browser's verdict on the first query set may come before the first frame.
        #[cfg(target_family = "wasm")]
        drop(collector.recorder.lock_with_slots());
        #[cfg(not(target_family = "wasm"))]
        if !collector.recorder.is_paused() && collector.recorder.policy.timestamps {
            collector.stock_up();
        }
        let for_log = settings.log.topics.contains(&Topic::Memory).then_some(MEMORY_LOG_INTERVAL);
        let interval = settings.resources.or(for_log).filter(|_| !collector.recorder.is_paused());
        let sampler = interval.map(|interval| Sampler::start(&collector, interval));
        let shared = Arc::new(Shared::new(collector, settings));
        lock(&PROFILERS).push(shared.clone());
        Self { shared, sampler, watcher }
    }

    /// Completes its outputs and lets go of the device. It may be called again.
    pub fn end(&mut self) {
        let collector = &self.shared.collector;
        if collector.recorder.is_detached() {
            return;
        }
        self.sampler = None;
        ending::finish_work(&self.shared, None);
        lock(&PROFILERS).retain(|shared| !Arc::ptr_eq(shared, &self.shared));
        collector.output.live.end(self.shared.settings.timeout.max(ending::LAST_WAIT));
        lock(&plain::PROFILERS).retain(|known| !Arc::ptr_eq(known, collector));
        self.watcher = None;
        collector.close();
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.end();
    }
}

pub(super) fn check_timestamps(gpu: &Gpu) -> Result<(), AttachError> {
    let has_them = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
    if has_them { Ok(()) } else { Err(AttachError::NoTimestamps) }
}

/// Opens the outputs that the settings ask for and `running` lacks, and then reports what was wrong
/// in the environment.
pub(super) fn start_live(
    settings: &Settings,
    problems: &[String],
    running: &LiveOutputs,
) -> Result<LiveOutputs, AttachError> {
    let live = LiveOutputs::start(&settings.log, running);
    problems.iter().for_each(|problem| crate::live::complain(problem));
    live.map_err(|bad| AttachError::BadSetting { name: bad.name, problem: bad.problem })
}

fn describe(gpu: &Gpu, settings: &Settings, quirks: Quirks, watched: bool) -> DeviceInfo {
    let adapter = gpu.device.adapter_info();
    let has = |feature| quirks.timestamps.contains(feature) && !settings.portable;
    DeviceInfo {
        driver: format!("{} {}", adapter.driver, adapter.driver_info).trim().into(),
        backend: adapter.backend.to_str().into(),
        wgpu_version: versions::WGPU_VERSION,
        discrete: adapter.device_type == wgpu::DeviceType::DiscreteGpu,
        software: adapter.device_type == wgpu::DeviceType::Cpu,
        timestamp_period: gpu.queue.get_timestamp_period().into(),
        encoder_timestamps: has(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
        in_pass_timestamps: has(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES),
        light_mode: settings.light_mode,
        sample_one_in: settings.sample_one_in,
        watched,
        kernels: settings.kernels && watched,
        adapter: adapter.name,
        ..DeviceInfo::default()
    }
}

fn policy(gpu: &Gpu, settings: &Settings, quirks: Quirks, info: &DeviceInfo) -> Policy {
    let needs = |has: bool, reason| if has { Ok(()) } else { Err(reason) };
    let counts = gpu.device.features().contains(wgpu::Features::PIPELINE_STATISTICS_QUERY);
    Policy {
        filter: settings.filter.clone(),
        sample_one_in: settings.sample_one_in,
        light_mode: settings.light_mode,
        kernels: info.kernels,
        timestamps: settings.log.level != Some(Level::Minimal),
        counting: info.counting,
        invocations: settings.shader_invocations && counts && info.watched,
        max_sets: quirks.max_query_sets(settings.max_query_sets),
        quirks,
        watched: info.watched,
        by_binding: settings.require_binding && versions::WGPU_VERSION < 31,
        on_encoders: needs(info.encoder_timestamps, Reason::NeedsEncoderTimestamps),
        in_passes: needs(info.in_pass_timestamps, Reason::NeedsInPassTimestamps),
    }
}
