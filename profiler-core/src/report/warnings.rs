//! What a reader must know before trusting the times. Every report shows it.

use std::time::Duration;

use crate::Timeline;
use crate::text::{Count, Nanos, counted};
use crate::timeline::DeviceInfo;
use crate::timeline::totals::{MAX_ROWS, OVERFLOW_NAME, Pool};

/// From this step on, a clock distorts the time of an ordinary small pass.
const COARSE: Duration = Duration::from_micros(1);

impl Timeline {
    /// Sentences on what limits the meaning of the times: a software driver, light mode, sampling,
    /// a coarse clock, eviction, or a capture that was cut short. See also [`losses`](Self::losses).
    #[must_use]
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (index, device) in self.devices().enumerate() {
            let name = || format!("{}: ", self.device_name(index));
            let name = if self.devices.len() > 1 { name() } else { String::new() };
            warnings.extend(of_device(device).into_iter().map(|text| format!("{name}{text}")));
        }
        if self.evicted() > 0 {
            warnings.push(format!(
                "Evicted to bound memory: {}, which timelines and traces lack. Calls, totals and \
                 losses cover the whole run, and medians and percentiles do to within 0.8%.",
                counted(self.evicted(), "span"),
            ));
        }
        if self.totals.records > 0 {
            warnings.push(format!(
                "Evicted to bound memory: {} of the oldest events, samples, frames and sessions.",
                Count(self.totals.records),
            ));
        }
        if self.totals.nodes.iter().any(|node| node.place.pool != Pool::None) {
            warnings.push(format!(
                "Evicted spans ran at more than {} places, so the later places share the rows \
                 \"{OVERFLOW_NAME}\". Keep counters and ids out of names and labels.",
                Count(MAX_ROWS as u64),
            ));
        }
        warnings.extend(self.notes.iter().cloned());
        if self.cut_short {
            warnings.push("The capture was cut short: the end of the run is missing.".into());
        }
        warnings
    }

    /// The losses and the warnings as sentences, for the formats that have no better place for them.
    pub(crate) fn caveats(&self) -> Vec<String> {
        self.losses().iter().map(|loss| format!("{loss}.")).chain(self.warnings()).collect()
    }

    /// The adapter's name, with its number where there are several devices.
    pub(crate) fn device_name(&self, index: usize) -> String {
        let adapter = &self.devices[index].info.adapter;
        let adapter = if adapter.is_empty() { "unnamed adapter" } else { adapter };
        if self.devices.len() > 1 { format!("{adapter} #{index}") } else { adapter.into() }
    }

    pub(crate) fn thread_name(&self, thread: u32) -> String {
        let name = self.threads.get(&thread).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| format!("thread {thread}"))
    }
}

pub(crate) const SOFTWARE: &str =
    "This is a software driver. It runs on the CPU, so its times say little about a GPU.";

/// Such as `vulkan, NVIDIA 580.95, wgpu 31`.
pub(crate) fn details(device: &DeviceInfo) -> String {
    let wgpu = format!("wgpu {}", device.wgpu_version);
    let parts = [&*device.backend, &device.driver, &wgpu];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

fn of_device(device: &DeviceInfo) -> Vec<String> {
    let mut warnings = Vec::new();
    if device.software {
        warnings.push(SOFTWARE.into());
    }
    if device.light_mode {
        warnings.push(
            "Light mode: a pass is timed from the end of the pass before it on its encoder, so its \
             time includes the barriers, copies and idle time between the two."
                .into(),
        );
    }
    if device.sample_one_in > 1 {
        warnings.push(format!(
            "Sampling: one top-level call in {} was recorded. Calls and totals cover only those.",
            Count(device.sample_one_in.into()),
        ));
    }
    if let Some(step) = device.resolution.filter(|&step| step >= COARSE) {
        warnings.push(format!(
            "The GPU's clock is coarse: it moves in steps of {}, and the time of each pass may be \
             off by that much.",
            Nanos::from(step),
        ));
    }
    warnings
}
