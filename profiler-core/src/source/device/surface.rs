//! The watched surface, whose waits for a texture are recorded.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::forward::forward;
use super::objects::{Device, Surface, real_adapter};
use super::table::label;
use super::watch::Subject;
use crate::platform::sync::lock;
use crate::timeline::HostKind;
use crate::wgpu::{self, custom::*};

type Acquired = (Option<DispatchTexture>, wgpu::SurfaceStatus, DispatchSurfaceOutputDetail);

impl Surface {
    fn acquire(&self, call: impl FnOnce() -> Acquired) -> Acquired {
        let Some(watch) = lock(&self.watch).upgrade() else { return call() };
        let subject = || Subject { label: label(Some("acquire")), ..Subject::default() };
        let (texture, status, detail) = watch.host_call(HostKind::Surface, subject, call);
        #[cfg(wgpu_29)]
        let detail = DispatchSurfaceOutputDetail::custom(Presenter { inner: detail, watch });
        (texture, status, detail)
    }
}

/// Sees the presents on wgpu 29, where they are a method of the texture. Later versions present through
/// the queue.
#[cfg(wgpu_29)]
struct Presenter {
    inner: DispatchSurfaceOutputDetail,
    watch: Arc<super::watch::Watch>,
}

#[cfg(wgpu_29)]
super::forward::debug_as_name!(Presenter);

#[cfg(wgpu_29)]
impl SurfaceOutputDetailInterface for Presenter {
    fn present(&self) {
        self.watch.present(|| self.inner.present());
    }

    forward! {
        fn texture_discard();
    }
}

impl SurfaceInterface for Surface {
    fn configure(&self, device: &DispatchDevice, config: &wgpu::SurfaceConfiguration) {
        let watched = device.as_custom::<Device>();
        *lock(&self.watch) =
            watched.map(|device| Arc::downgrade(&device.watch)).unwrap_or_default();
        watched.iter().for_each(|device| device.watch.may_render.store(true, Relaxed));
        match watched {
            Some(Device { inner, watch, .. }) => {
                // `configure` waits until the device is idle, and so may run the program's callbacks.
                let subject = || Subject { label: label(Some("configure")), ..Subject::default() };
                let configure = || watch.callbacks.around(|| self.inner.configure(inner, config));
                watch.host_call(HostKind::Surface, subject, configure);
            }
            None => self.inner.configure(device, config),
        }
    }

    #[cfg(wgpu_31)]
    fn get_current_texture(
        &self,
        descriptor: Option<wgpu::TextureDescriptor<'static>>,
    ) -> Acquired {
        self.acquire(|| self.inner.get_current_texture(descriptor))
    }

    #[cfg(not(wgpu_31))]
    fn get_current_texture(&self) -> Acquired {
        self.acquire(|| self.inner.get_current_texture())
    }

    forward! {
        fn get_capabilities(adapter: &DispatchAdapter => real_adapter) -> wgpu::SurfaceCapabilities;
        #[cfg(not(wgpu_29))]
        fn display_hdr_info(adapter: &DispatchAdapter => real_adapter) -> wgpu::DisplayHdrInfo;
    }
}
