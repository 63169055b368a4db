//! Opens the device on which a snapshot is replayed.

use super::protocol::Error;
use crate::kernel::text::list;
use crate::platform::wait::block_on;
use crate::snapshot::Origin;
use crate::{Profiler, wgpu};

/// A plain device with all that its adapter can do.
pub(super) fn open(origin: &Origin) -> Result<Profiler, Error> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = choose(block_on(instance.enumerate_adapters(wgpu::Backends::all())), origin)?;
    // The first slows some GPUs down, and wgpu gives the others only to unsafe code.
    let unwanted =
        wgpu::Features::MAPPABLE_PRIMARY_BUFFERS | wgpu::Features::all_experimental_mask();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() - unwanted,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let name = adapter.get_info().name;
    let (device, queue) = block_on(adapter.request_device(&descriptor))
        .map_err(|error| Error(format!("{name} gave no device: {error}")))?;
    Profiler::attach(&device, &queue)
        .map_err(|error| Error(format!("{name} cannot be timed: {error}")))
}

fn choose(adapters: Vec<wgpu::Adapter>, origin: &Origin) -> Result<wgpu::Adapter, Error> {
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().trim().to_lowercase();
    let names = list(adapters.iter().map(|adapter| adapter.get_info().name));
    let rank = |adapter: &wgpu::Adapter| {
        use wgpu::DeviceType::{Cpu, DiscreteGpu};
        let info = adapter.get_info();
        // A snapshot from a machine with no GPU is still best inspected on one.
        let (is_cpu, is_other) = (info.device_type == Cpu, info.name != origin.adapter);
        let has_other_backend = info.backend.to_str() != origin.backend;
        (
            is_cpu,
            is_other,
            info.device_type != DiscreteGpu,
            has_other_backend,
            info.backend == wgpu::Backend::Gl,
        )
    };
    let named =
        adapters.into_iter().filter(|it| it.get_info().name.to_lowercase().contains(&wanted));
    named.min_by_key(rank).ok_or_else(|| match wanted.is_empty() {
        true => Error("wgpu finds no adapter; install a driver, and check WGPU_BACKEND".into()),
        false => Error(format!("WGPU_ADAPTER_NAME matches no adapter; there are {names}")),
    })
}
