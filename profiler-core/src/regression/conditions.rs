//! What a benchmark ran on, and how it was timed.

use serde::{Deserialize, Serialize};

use super::row::Basis;
use crate::report::Roof;
use crate::timeline::{DeviceInfo, Peaks};

/// Which of a benchmark's work had timestamps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stamped {
    /// As in version 1: annotated passes, and brackets wherever an encoder went to other code.
    #[default]
    AutomaticBrackets,
    /// Annotated passes, and the brackets that were asked for.
    Plain,
    /// Every pass and copy.
    Watched,
    /// Every pass and copy in an annotated function.
    WatchedFunctions,
}

impl Stamped {
    pub fn is_watched(self) -> bool {
        matches!(self, Self::Watched | Self::WatchedFunctions)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::AutomaticBrackets => "with automatic brackets",
            Self::Plain => "on a plain device",
            Self::Watched => "on a watched device",
            Self::WatchedFunctions => "with `annotated_only` on a watched device",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conditions {
    pub adapter: String,
    pub driver: String,
    pub backend: String,
    pub wgpu_version: u32,
    pub method: String,
    #[serde(default)]
    pub timing: Stamped,
    pub software: bool,
    pub resolution_ns: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peaks: Option<StoredPeaks>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredPeaks {
    bandwidth: f64,
    f32_flops: f64,
    f16_flops: Option<f64>,
}

impl Conditions {
    pub fn new(device: &DeviceInfo, method: &str) -> Self {
        let step = device.resolution.map_or(0.0, |step| step.as_nanos() as f64);
        let stamps = match (device.encoder_timestamps, device.in_pass_timestamps) {
            (true, true) => "all timestamps",
            (true, false) => "pass and encoder timestamps",
            (false, true) => "pass and in-pass timestamps",
            (false, false) => "pass timestamps",
        };
        let light = if device.light_mode { ", light mode" } else { "" };
        Self {
            adapter: device.adapter.clone(),
            driver: device.driver.clone(),
            backend: device.backend.clone(),
            wgpu_version: device.wgpu_version,
            method: format!("{method}, {stamps}{light}"),
            timing: if device.watched { Stamped::Watched } else { Stamped::Plain },
            software: device.software,
            peaks: device.peaks.map(|Peaks { bandwidth, f32_flops, f16_flops }| StoredPeaks {
                bandwidth,
                f32_flops,
                f16_flops,
            }),
            resolution_ns: Some(step.max(device.timestamp_period)).filter(|&step| step >= 1e-3),
        }
    }

    /// Where these bytes and flops stand, if they take this long.
    pub fn roof(&self, bytes: Option<f64>, flops: Option<f64>, nanoseconds: f64) -> Option<Roof> {
        let StoredPeaks { bandwidth, f32_flops, f16_flops } = self.peaks?;
        let rate = |amount: Option<f64>| Some(amount? * 1e9 / nanoseconds);
        Peaks { bandwidth, f32_flops, f16_flops }.roof(rate(bytes), rate(flops))
    }

    /// The ways in which `now` differs so much that its times or counts cannot be compared.
    ///
    /// Counts do not depend on timestamps, nor on which software driver ran the shaders. They do
    /// depend on wgpu's version, since they are counts of what its naga makes of a shader.
    pub fn mismatches(&self, now: &Self, basis: Basis) -> Vec<String> {
        let by_time = basis == Basis::Time;
        let by_device = by_time || !(self.software && now.software);
        let versions = [self, now].map(|side| side.wgpu_version.to_string());
        let scopes = [self, now].map(|side| match side.timing {
            Stamped::WatchedFunctions => "annotated functions",
            _ => "all work",
        });
        [
            (by_device, "adapter", &*self.adapter, &*now.adapter),
            (by_device, "backend", &self.backend, &now.backend),
            (true, "wgpu version", &versions[0], &versions[1]),
            (by_time, "timing method", &self.method, &now.method),
            (!by_time, "scope", scopes[0], scopes[1]),
        ]
        .into_iter()
        .filter(|&(matters, _, was, is)| matters && was != is)
        .map(|(_, what, was, is)| format!("the {what} was `{was}` and is now `{is}`"))
        .collect()
    }
}
