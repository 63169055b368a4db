//! A device for a pipeline to run on, with or without a profiler.

use crate::{Profiler, wgpu};

/// A device for a pipeline to run on. Make one from a `&Profiler`, or from `(&device, &queue)` to
/// run with profiling off.
#[derive(Clone, Copy)]
pub struct DeviceRef<'a> {
    pub(super) device: &'a wgpu::Device,
    pub(super) queue: &'a wgpu::Queue,
    pub(super) profiler: Option<&'a Profiler>,
}

impl<'a> From<&'a Profiler> for DeviceRef<'a> {
    fn from(profiler: &'a Profiler) -> Self {
        Self { device: profiler.device(), queue: profiler.queue(), profiler: Some(profiler) }
    }
}

impl<'a> From<(&'a wgpu::Device, &'a wgpu::Queue)> for DeviceRef<'a> {
    fn from((device, queue): (&'a wgpu::Device, &'a wgpu::Queue)) -> Self {
        Self { device, queue, profiler: None }
    }
}

impl std::fmt::Debug for DeviceRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let profiled = self.profiler.is_some();
        f.debug_struct("DeviceRef")
            .field("device", self.device)
            .field("profiled", &profiled)
            .finish()
    }
}
