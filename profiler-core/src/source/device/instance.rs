//! The watched instance and its adapters.

use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};

use super::facts::Origin;
use super::forward::forward;
use super::objects::{Adapter, Device, Family, OnDevice, Queue, Role, Surface, real_surface};
use super::spy;
use super::watch::Watch;
use crate::platform::callbacks::calling_back;
use crate::platform::quirks::Quirks;
use crate::platform::sync::lock;
use crate::wgpu::{self, Features, custom::*};

pub(crate) fn watched_instance(
    descriptor: wgpu::InstanceDescriptor,
    on_device: OnDevice,
) -> wgpu::Instance {
    wgpu::Instance::from_custom(Instance::watching(descriptor, on_device))
}

#[derive(Debug)]
struct Instance {
    inner: wgpu::Instance,
    family: Arc<Family>,
}

impl Instance {
    fn watching(descriptor: wgpu::InstanceDescriptor, on_device: OnDevice) -> Self {
        let origin = Arc::new(Origin::new(descriptor));
        let inner = origin.instance.clone();
        Self { inner, family: Arc::new(Family { origin, on_device, watches: Mutex::default() }) }
    }
}

fn watched_adapter(real: &wgpu::Adapter, family: &Arc<Family>) -> DispatchAdapter {
    DispatchAdapter::custom(Adapter { inner: spy::adapter(real), family: family.clone() })
}

impl InstanceInterface for Instance {
    fn new(descriptor: wgpu::InstanceDescriptor) -> Self {
        Self::watching(descriptor, |_, _| ())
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
        let (adapter, family) = (self.inner.request_adapter(&options), self.family.clone());
        Box::pin(async move { Ok(watched_adapter(&adapter.await?, &family)) })
    }

    fn enumerate_adapters(&self, backends: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        let (adapters, family) = (self.inner.enumerate_adapters(backends), self.family.clone());
        Box::pin(async move {
            adapters.await.iter().map(|real| watched_adapter(real, &family)).collect()
        })
    }

    fn poll_all_devices(&self, force_wait: bool) -> bool {
        let watches: Vec<_> = lock(&self.family.watches).iter().filter_map(Weak::upgrade).collect();
        let mut poll = || calling_back(|| self.inner.poll_all(force_wait));
        // The wait is one, so it is recorded once.
        let are_empty = match watches.iter().find(|watch| watch.has_profiler()) {
            Some(watch) => watch.poll(force_wait, &mut poll),
            None => poll(),
        };
        for watch in watches {
            watch.callbacks.release();
            watch.after_poll(are_empty);
        }
        are_empty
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
        descriptor.required_features |= Quirks::of(&self.get_info(), self.features()).timestamps;
        #[cfg(feature = "counts")]
        let headroom = super::counting::Headroom::add_if_asked(&mut descriptor, &self.inner);
        let (request, family) = (self.inner.request_device(&descriptor), self.family.clone());
        Box::pin(async move {
            let (device, queue) = request.await?;
            let watch = Arc::new(Watch::new(family.origin.clone()));
            let queue = Queue { automatic: Mutex::default(), inner: queue, watch: watch.clone() };
            let mut device = Device { inner: device, watch, role: Role::User(None) };
            #[cfg(feature = "counts")]
            headroom.into_iter().for_each(|headroom| device.start_counting(&queue, headroom));
            #[cfg(target_family = "wasm")]
            device.reserve_set(&queue).await;
            let mut watches = lock(&family.watches);
            watches.retain(|watch| watch.strong_count() > 0);
            watches.push(Arc::downgrade(&device.watch));
            drop(watches);
            (family.on_device)(&device, &queue);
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
