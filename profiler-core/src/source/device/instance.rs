//! The watched instance and its adapters.

use std::pin::Pin;
use std::sync::{Arc, Mutex};

use super::forward::forward;
use super::objects::{Adapter, Device, OnDevice, Queue, Role, Surface, real_surface};
use super::spy;
use super::watch::Watch;
use crate::platform::versions::TIMESTAMPS;
use crate::readback::collect::calling_back;
use crate::wgpu::{self, Features, custom::*};

pub(crate) fn watched_instance(
    descriptor: wgpu::InstanceDescriptor,
    on_device: OnDevice,
) -> wgpu::Instance {
    wgpu::Instance::from_custom(Instance { on_device, ..Instance::new(descriptor) })
}

#[derive(Debug)]
struct Instance {
    inner: wgpu::Instance,
    on_device: OnDevice,
}

fn watched_adapter(real: &wgpu::Adapter, on_device: OnDevice) -> DispatchAdapter {
    DispatchAdapter::custom(Adapter { inner: spy::adapter(real), on_device })
}

impl InstanceInterface for Instance {
    fn new(descriptor: wgpu::InstanceDescriptor) -> Self {
        Self { inner: wgpu::Instance::new(descriptor), on_device: |_, _| () }
    }

    unsafe fn create_surface(
        &self,
        target: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        let real = unsafe { self.inner.create_surface_unsafe(target) }?;
        Ok(DispatchSurface::custom(Surface {
            inner: spy::surface(&real),
            real,
            watch: Mutex::default(),
        }))
    }

    fn request_adapter(
        &self,
        options: &wgpu::RequestAdapterOptions<'_, '_>,
    ) -> Pin<Box<dyn RequestAdapterFuture>> {
        let mut options = options.clone();
        options.compatible_surface = options
            .compatible_surface
            .map(|surface| surface.as_custom::<Surface>().map_or(surface, |watched| &watched.real));
        let (adapter, on_device) = (self.inner.request_adapter(&options), self.on_device);
        Box::pin(async move { Ok(watched_adapter(&adapter.await?, on_device)) })
    }

    fn enumerate_adapters(&self, backends: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        let (adapters, on_device) = (self.inner.enumerate_adapters(backends), self.on_device);
        Box::pin(async move {
            adapters.await.iter().map(|real| watched_adapter(real, on_device)).collect()
        })
    }

    fn poll_all_devices(&self, force_wait: bool) -> bool {
        calling_back(|| self.inner.poll_all(force_wait))
    }

    forward! {
        fn wgsl_language_features() -> wgpu::WgslLanguageFeatures;
    }
}

impl AdapterInterface for Adapter {
    fn request_device(
        &self,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Pin<Box<dyn RequestDeviceFuture>> {
        let mut descriptor = descriptor.clone();
        if !descriptor.required_features.intersects(TIMESTAMPS) {
            descriptor.required_features |= self.inner.features() & TIMESTAMPS;
        }
        let (request, on_device) = (self.inner.request_device(&descriptor), self.on_device);
        Box::pin(async move {
            let (device, queue) = request.await?;
            let watch = Arc::<Watch>::default();
            let queue = Queue { automatic: Mutex::default(), inner: queue, watch: watch.clone() };
            let mut device = Device { inner: device, watch, role: Role::User(None) };
            #[cfg(target_family = "wasm")]
            device.reserve_set(&queue).await;
            on_device(&device, &queue);
            let queue = DispatchQueue::custom(queue);
            device.role = Role::User(cfg!(wgpu_31).then(|| queue.clone()));
            Ok((DispatchDevice::custom(device), queue))
        })
    }

    forward! {
        fn is_surface_supported(surface: &DispatchSurface => real_surface) -> bool;
        fn features() -> Features;
        fn limits() -> wgpu::Limits;
        fn downlevel_capabilities() -> wgpu::DownlevelCapabilities;
        fn get_info() -> wgpu::AdapterInfo;
        fn get_texture_format_features(format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures;
        fn get_presentation_timestamp() -> wgpu::PresentationTimestamp;
        fn cooperative_matrix_properties() -> Vec<wgpu::CooperativeMatrixProperties>;
        #[cfg(wgpu_31)]
        fn ray_tracing_invocation_reorder_mode() -> wgpu::wgt::RayTracingInvocationReorderMode;
    }
}
