//! The device that a span ran on, and how it was timed.

use std::time::Duration;

/// A profiled device, and the method by which it was timed.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name, such as `NVIDIA H100 80GB HBM3`.
    pub adapter: String,
    /// The driver's name and version.
    pub driver: String,
    /// wgpu's backend, in lower case: `vulkan`, `metal`, `dx12`, `gl` or `webgpu`.
    pub backend: String,
    /// wgpu's major version.
    pub wgpu_version: u32,
    /// Whether the driver runs on the CPU, so that its times say little about a GPU.
    pub software: bool,
    /// Nanoseconds to a tick of the device's clock.
    pub timestamp_period: f64,
    /// The step in which the clock was seen to move. `None` until enough stamps were read.
    pub resolution: Option<Duration>,
    /// Whether the device can write timestamps between passes.
    pub encoder_timestamps: bool,
    /// Whether the device can write timestamps inside a pass.
    pub in_pass_timestamps: bool,
    /// Whether a pass begins at the end stamp of the pass before it on the same encoder, so that
    /// its time includes whatever lies between the two.
    pub light_mode: bool,
    /// One top-level call in this many was recorded. 0 and 1 both mean every call.
    pub sample_one_in: u32,
    /// Whether the device came from `gpu_profile::instance`, so that all of its work was seen.
    pub watched: bool,
    /// Whether each dispatch was timed.
    pub kernels: bool,
    /// Whether this was a counting run. Its shaders were rewritten, so it has no GPU times.
    pub counting: bool,
    /// Whether the adapter is a discrete GPU.
    pub discrete: bool,
    /// The name of a discrete GPU that the program could have chosen in place of this integrated
    /// or software adapter.
    pub passed_over: Option<String>,
    /// Whether the instance asked for the driver's validation layers.
    pub validation: bool,
    /// Whether wgpu checks the arguments of indirect dispatches and draws on the GPU.
    pub indirect_validation: bool,
    /// Whether the program made a storage buffer that the host can map.
    pub mappable_storage: bool,
    /// Whether every allocation and free left a memory event. Otherwise they come from samples.
    pub exact_memory: bool,
    /// The median time between two timestamps with no work between them, which is the least that
    /// timing a dispatch adds. `None` until dispatches have been timed.
    pub stamp_cost: Option<Duration>,
    /// The most that the device can do, if that was measured.
    pub peaks: Option<Peaks>,
}

impl DeviceInfo {
    /// Launching a pass costs the host and the GPU together well under this many nanoseconds. A pass
    /// that is longer is not small, and a longer wait for one has another cause.
    pub(crate) fn launch_bound(&self) -> u64 {
        if self.software { 1_000_000 } else { 50_000 }
    }
}

/// The highest rates that small kernels reached on a device: the roofs of a roofline.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Peaks {
    /// Bytes read and written in a second, in buffers far larger than the caches.
    pub bandwidth: f64,
    /// Operations on `f32` in a second. A fused multiply-add counts as two.
    pub f32_flops: f64,
    /// The same for `f16`. `None` where the device lacks `SHADER_F16`.
    pub f16_flops: Option<f64>,
}

/// One observation of how a device's clock stands to the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClockSync {
    /// The observation holds for device times up to this one, from the previous observation on.
    pub gpu: u64,
    /// Host time minus device time. With it no span in that stretch starts before it was encoded.
    pub offset: i64,
    /// The true offset lies within this much of `offset`.
    pub error: u64,
}

impl ClockSync {
    /// How far two clocks are taken to drift apart, at most, in so many nanoseconds.
    #[inline]
    pub fn drift(time: u64) -> u64 {
        time / 10_000
    }

    /// The error of this observation's offset at another device time.
    pub fn error_at(self, gpu: u64) -> u64 {
        self.error.saturating_add(Self::drift(self.gpu.abs_diff(gpu)))
    }

    /// This one, given that the offset also lies within `error` of `offset`. `None` if both cannot be
    /// true, which means that the device's clock has jumped.
    pub fn within(self, offset: i64, error: u64) -> Option<Self> {
        let low = self
            .offset
            .saturating_sub_unsigned(self.error)
            .max(offset.saturating_sub_unsigned(error));
        let high = self
            .offset
            .saturating_add_unsigned(self.error)
            .min(offset.saturating_add_unsigned(error));
        (low <= high).then(|| Self {
            offset: low.midpoint(high),
            error: high.abs_diff(low).div_ceil(2),
            ..self
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Device {
    /// Tells one attached profiler from every other, so that merging knows which are the same.
    pub id: u64,
    pub info: DeviceInfo,
    /// Sorted by `gpu`.
    pub clock: Vec<ClockSync>,
}
