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
use crate::platform::variables;
use crate::wgpu::{self, Features, custom::*};

/// Wraps `real` in a watched instance. Under `cargo gpu-profile run` it is watched already, and is
/// returned unchanged.
pub(crate) fn watched_instance(
    real: wgpu::Instance,
    flags: wgpu::InstanceFlags,
    on_device: OnDevice,
) -> wgpu::Instance {
    if real.as_custom::<Instance>().is_some() {
        return real;
    }
    wgpu::Instance::from_custom(Instance::watching(real, flags, on_device))
}

#[derive(Debug)]
pub(super) struct Instance {
    pub inner: wgpu::Instance,
    pub family: Arc<Family>,
}

impl Instance {
    fn watching(inner: wgpu::Instance, flags: wgpu::InstanceFlags, on_device: OnDevice) -> Self {
        let origin = Arc::new(Origin::new(inner.clone(), flags));
        Self { inner, family: Arc::new(Family { origin, on_device, watches: Mutex::default() }) }
    }
}

pub(super) fn watched_adapter(real: &wgpu::Adapter, family: &Arc<Family>) -> Adapter {
    Adapter { inner: spy::adapter(real), family: family.clone() }
}

impl InstanceInterface for Instance {
    fn new(descriptor: wgpu::InstanceDescriptor) -> Self {
        let flags = descriptor.flags;
        Self::watching(wgpu::Instance::new(descriptor), flags, |_, _| ())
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
        Box::pin(
            async move { Ok(DispatchAdapter::custom(watched_adapter(&adapter.await?, &family))) },
        )
    }

    fn enumerate_adapters(&self, backends: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        let (adapters, family) = (self.inner.enumerate_adapters(backends), self.family.clone());
        Box::pin(async move {
            adapters
                .await
                .iter()
                .map(|real| DispatchAdapter::custom(watched_adapter(real, &family)))
                .collect()
        })
    }

    fn poll_all_devices(&self, force_wait: bool) -> bool {
        let watches: Vec<_> = lock(&self.family.watches).iter().filter_map(Weak::upgrade).collect();
        let mut poll = || calling_back(|| self.inner.poll_all(force_wait));
        // All devices share one wait, so only the first that has a profiler records it.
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

/// A device that has been asked for, and is to be watched.
pub(super) struct Opening {
    family: Arc<Family>,
    #[cfg(feature = "counts")]
    headroom: Option<super::counting::Headroom>,
}

impl Adapter {
    /// Adds what the profiler needs to a request for a device. Apart from timestamps, it adds only
    /// features that are in `available`.
    pub(super) fn prepare(
        &self,
        descriptor: &mut wgpu::DeviceDescriptor<'_>,
        available: Features,
    ) -> Opening {
        descriptor.required_features |= Quirks::of(&self.get_info(), self.features()).timestamps;
        if variables::read_switch("GPU_PROFILE_INVOCATIONS") == Some(true) {
            descriptor.required_features |= available & Features::PIPELINE_STATISTICS_QUERY;
        }
        Opening {
            family: self.family.clone(),
            #[cfg(feature = "counts")]
            headroom: super::counting::Headroom::add_if_asked(descriptor, &self.inner, available),
        }
    }
}

impl Opening {
    pub fn wrap(&mut self, device: DispatchDevice, queue: DispatchQueue) -> (Device, Queue) {
        let watch = Arc::new(Watch::new(self.family.origin.clone()));
        let queue = Queue { automatic: Mutex::default(), inner: queue, watch: watch.clone() };
        let device = Device { inner: device, watch, role: Role::User(None) };
        #[cfg(feature = "counts")]
        if let Some(headroom) = self.headroom.take() {
            device.start_counting(&queue, headroom);
        }
        (device, queue)
    }

    /// Registers the device with its instance and calls `on_device`, which may attach a profiler.
    pub fn announce(self, mut device: Device, queue: Queue) -> (DispatchDevice, DispatchQueue) {
        let mut watches = lock(&self.family.watches);
        watches.retain(|watch| watch.strong_count() > 0);
        watches.push(Arc::downgrade(&device.watch));
        drop(watches);
        (self.family.on_device)(&device, &queue);
        let queue = DispatchQueue::custom(queue);
        device.role = Role::User(cfg!(wgpu_31).then(|| queue.clone()));
        (DispatchDevice::custom(device), queue)
    }
}

impl AdapterInterface for Adapter {
    fn request_device(
        &self,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Pin<Box<dyn RequestDeviceFuture>> {
        let mut descriptor = descriptor.clone();
        let mut opening = self.prepare(&mut descriptor, self.features());
        let request = self.inner.request_device(&descriptor);
        Box::pin(async move {
            let (device, queue) = request.await?;
            let (device, queue) = opening.wrap(device, queue);
            #[cfg(target_family = "wasm")]
            device.reserve_set(&queue).await;
            Ok(opening.announce(device, queue))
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
