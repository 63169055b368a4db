//! Extracts the `Dispatch` objects from wgpu's own adapters and surfaces, on any backend.
//!
//! wgpu keeps those objects private. But it passes an adapter's to a custom surface's
//! `get_capabilities`, and a surface's to a custom adapter's `is_surface_supported`.

use std::pin::Pin;
use std::sync::{Arc, Mutex};

use crate::platform::sync::lock;
use crate::wgpu::{self, custom::*, rwh};

#[derive(Clone, Debug, Default)]
struct Spy {
    adapter: Arc<Mutex<Option<DispatchAdapter>>>,
    surface: Arc<Mutex<Option<DispatchSurface>>>,
}

pub(super) fn adapter(real: &wgpu::Adapter) -> DispatchAdapter {
    let spy = Spy::default();
    let target = wgpu::SurfaceTargetUnsafe::RawHandle {
        raw_display_handle: None,
        raw_window_handle: rwh::WebWindowHandle::new(1).into(),
    };
    // SAFETY: the spy never looks at the handle.
    let surface = unsafe { wgpu::Instance::from_custom(spy.clone()).create_surface_unsafe(target) };
    surface.iter().for_each(|surface| drop(surface.get_capabilities(real)));
    lock(&spy.adapter).take().expect("wgpu hands a surface the adapter that it is asked about")
}

pub(super) fn surface(real: &wgpu::Surface<'_>) -> DispatchSurface {
    let spy = Spy::default();
    let _ = wgpu::Adapter::from_custom(spy.clone()).is_surface_supported(real);
    lock(&spy.surface).take().expect("wgpu hands an adapter the surface that it is asked about")
}

/// Writes stubs for the methods that `adapter` and `surface` never call.
macro_rules! unused {
    ($($(#[$meta:meta])* fn $name:ident($($ty:ty),*) $(-> $ret:ty)?;)*) => {$(
        $(#[$meta])*
        fn $name(&self, $(_: $ty),*) $(-> $ret)? {
            unreachable!()
        }
    )*};
}

impl InstanceInterface for Spy {
    fn new(_: wgpu::InstanceDescriptor) -> Self {
        Self::default()
    }

    unsafe fn create_surface(
        &self,
        _: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        Ok(DispatchSurface::custom(self.clone()))
    }

    unused! {
        fn request_adapter(&wgpu::RequestAdapterOptions<'_, '_>) -> Pin<Box<dyn RequestAdapterFuture>>;
        fn poll_all_devices(bool) -> bool;
        fn wgsl_language_features() -> wgpu::WgslLanguageFeatures;
        fn enumerate_adapters(wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>>;
    }
}

impl SurfaceInterface for Spy {
    fn get_capabilities(&self, adapter: &DispatchAdapter) -> wgpu::SurfaceCapabilities {
        *lock(&self.adapter) = Some(adapter.clone());
        wgpu::SurfaceCapabilities::default()
    }

    unused! {
        fn configure(&DispatchDevice, &wgpu::SurfaceConfiguration);
        #[cfg(wgpu_31)]
        fn get_current_texture(Option<wgpu::TextureDescriptor<'static>>)
            -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail);
        #[cfg(not(wgpu_31))]
        fn get_current_texture() -> (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail);
    }
}

impl AdapterInterface for Spy {
    fn is_surface_supported(&self, surface: &DispatchSurface) -> bool {
        *lock(&self.surface) = Some(surface.clone());
        false
    }

    unused! {
        fn request_device(&wgpu::DeviceDescriptor<'_>) -> Pin<Box<dyn RequestDeviceFuture>>;
        fn features() -> wgpu::Features;
        fn limits() -> wgpu::Limits;
        fn downlevel_capabilities() -> wgpu::DownlevelCapabilities;
        fn get_info() -> wgpu::AdapterInfo;
        fn get_texture_format_features(wgpu::TextureFormat) -> wgpu::TextureFormatFeatures;
        fn get_presentation_timestamp() -> wgpu::PresentationTimestamp;
        fn cooperative_matrix_properties() -> Vec<wgpu::CooperativeMatrixProperties>;
        #[cfg(wgpu_31)]
        fn ray_tracing_invocation_reorder_mode() -> wgpu::wgt::RayTracingInvocationReorderMode;
    }
}
