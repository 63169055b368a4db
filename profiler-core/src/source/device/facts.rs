//! Facts about a device that only its instance knows: the validation flags, and the other adapters.

use std::sync::OnceLock;

use crate::timeline::DeviceInfo;
use crate::wgpu::{self, DeviceType, InstanceFlags};

/// The instance that a device came from. All of the instance's adapters and devices share this value.
#[derive(Debug)]
pub(super) struct Origin {
    #[cfg_attr(target_family = "wasm", allow(dead_code))]
    pub instance: wgpu::Instance,
    flags: InstanceFlags,
    /// The name of a discrete GPU that the instance offers, if any. It is looked up on first use.
    discrete_gpu: OnceLock<Option<String>>,
}

impl Origin {
    pub fn new(instance: wgpu::Instance, flags: InstanceFlags) -> Self {
        Self { instance, flags, discrete_gpu: OnceLock::new() }
    }

    pub fn describe(&self, adapter: &wgpu::AdapterInfo, info: &mut DeviceInfo) {
        info.validation = self.flags.contains(InstanceFlags::VALIDATION);
        info.indirect_validation = self.flags.contains(InstanceFlags::VALIDATION_INDIRECT_CALL);
        // OpenGL lists only the adapter that is in use.
        if matches!(adapter.device_type, DeviceType::IntegratedGpu | DeviceType::Cpu)
            && adapter.backend != wgpu::Backend::Gl
        {
            info.passed_over =
                self.discrete_gpu.get_or_init(|| self.find_discrete_gpu(adapter.backend)).clone();
        }
    }

    #[cfg(not(target_family = "wasm"))]
    fn find_discrete_gpu(&self, backend: wgpu::Backend) -> Option<String> {
        let adapters =
            crate::platform::wait::block_on(self.instance.enumerate_adapters(backend.into()));
        let mut infos = adapters.iter().map(wgpu::Adapter::get_info);
        infos.find(|info| info.device_type == DeviceType::DiscreteGpu).map(|info| info.name)
    }

    /// A browser shows a page only the adapter that it chose.
    #[cfg(target_family = "wasm")]
    fn find_discrete_gpu(&self, _: wgpu::Backend) -> Option<String> {
        None
    }
}
