//! The wrappers that take one another as arguments. Their methods are in the files of their names.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use super::facts::Origin;
use super::forward::debug_as_name;
use super::table::label;
use super::texture::Texture;
use super::watch::{OwnSets, Watch, Watcher};
use crate::platform::sync::Local;
use crate::record::recorder::Gpu;
use crate::wgpu::{self, custom::*};

/// The profiler that the environment asked for, if any. It ends with the queue.
pub(crate) type Automatic = Mutex<Option<Box<dyn Any + Send + Sync>>>;

/// Is told of each new device, and may give it an [`Automatic`] profiler.
pub(super) type OnDevice = fn(&Device, &Queue);

/// What the adapters of one instance share.
#[derive(Debug)]
pub(super) struct Family {
    pub origin: Arc<Origin>,
    pub on_device: OnDevice,
    /// The instance's devices, all of which `poll_all` polls.
    pub watches: Mutex<Vec<Weak<Watch>>>,
}

pub(super) struct Adapter {
    pub inner: DispatchAdapter,
    pub family: Arc<Family>,
}

pub(super) struct Surface {
    pub inner: DispatchSurface,
    /// The same, as `request_adapter` wants it.
    pub real: wgpu::Surface<'static>,
    /// Of the device that it is configured for.
    pub watch: Mutex<Weak<Watch>>,
}

/// Whose a [`Device`] is.
pub(super) enum Role {
    /// From wgpu 31 on, the device keeps its queue.
    User(#[cfg_attr(not(wgpu_31), expect(dead_code))] Option<DispatchQueue>),
    /// The profiler's own handle.
    Own(Arc<OwnSets>),
    /// Creating an object of that kind returns this one, which is the only way to have it as wgpu's
    /// public type.
    Lender(Lent),
}

pub(super) enum Lent {
    Buffer(DispatchBuffer),
    Texture(DispatchTexture),
    #[cfg_attr(any(not(wgpu_31), target_family = "wasm"), expect(dead_code))]
    BindGroup(DispatchBindGroup),
    #[cfg(feature = "counts")]
    GroupLayout(DispatchBindGroupLayout),
}

pub(crate) struct Device {
    pub(super) inner: DispatchDevice,
    pub watch: Arc<Watch>,
    pub(super) role: Role,
}

pub(crate) struct Queue {
    pub automatic: Automatic,
    pub(super) inner: DispatchQueue,
    pub(super) watch: Arc<Watch>,
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.watch.snapshots.finish();
        // The profiler ends while the real queue is still there.
        *crate::platform::sync::lock(&self.automatic) = None;
        // wgpu's queue runs the callbacks that are due when it is dropped.
        if !self.watch.is_own {
            self.watch.callbacks.release();
        }
    }
}

debug_as_name!(Adapter, Surface, Device, Queue);

impl Device {
    /// A device that makes nothing, but hands out `lent`.
    pub(super) fn lender(&self, lent: Lent) -> wgpu::Device {
        let role = Role::Lender(lent);
        wgpu::Device::from_custom(Self {
            inner: self.inner.clone(),
            watch: self.watch.clone(),
            role,
        })
    }

    /// A real buffer in the form that descriptors want.
    pub(super) fn handle_of_buffer(
        &self,
        buffer: &DispatchBuffer,
        descriptor: &wgpu::BufferDescriptor<'_>,
    ) -> wgpu::Buffer {
        let unmapped = wgpu::BufferDescriptor { mapped_at_creation: false, ..descriptor.clone() };
        self.lender(Lent::Buffer(buffer.clone())).create_buffer(&unmapped)
    }

    pub(super) fn wrap_texture(
        &self,
        inner: DispatchTexture,
        descriptor: &wgpu::TextureDescriptor<'_>,
    ) -> Texture {
        Texture {
            real: self.lender(Lent::Texture(inner.clone())).create_texture(descriptor),
            inner,
            label: label(descriptor.label),
            usage: descriptor.usage,
            watch: Arc::downgrade(&self.watch),
            copyable: None,
        }
    }

    /// Handles on the same device and queue whose use is not recorded, and what will feed the
    /// program's own work to the profiler that has them.
    pub fn unwatched(&self, queue: &Queue) -> (Gpu, Watcher) {
        let (watch, sets) = (Arc::new(self.watch.own()), Arc::<OwnSets>::default());
        let device =
            Self { inner: self.inner.clone(), watch: watch.clone(), role: Role::Own(sets.clone()) };
        let queue = Queue { automatic: Mutex::default(), inner: queue.inner.clone(), watch };
        let gpu = Gpu {
            device: wgpu::Device::from_custom(device),
            queue: wgpu::Queue::from_custom(queue),
        };
        let watch = Local::new(Arc::downgrade(&self.watch));
        (gpu, Watcher { watch, sets: Local::new(sets), recorder: 0 })
    }

    /// Makes this a counting device.
    #[cfg(feature = "counts")]
    pub(super) fn start_counting(&self, queue: &Queue, headroom: super::counting::Headroom) {
        let own = self.unwatched(queue).0.device;
        self.watch
            .counter
            .get_or_init(|| super::counting::Counter::new(own, self.inner.clone(), headroom));
    }

    /// The browser says only later whether a query set could be made, and `attach` cannot wait.
    #[cfg(target_family = "wasm")]
    pub(super) async fn reserve_set(&self, queue: &Queue) {
        if self.inner.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            let (gpu, watcher) = self.unwatched(queue);
            let set = crate::record::supply::accepted_set(&gpu.device, &gpu.queue).await;
            *crate::platform::sync::lock(&self.watch.reserve) =
                Some((set, (*watcher.sets).clone()));
        }
    }
}

#[inline]
pub(super) fn real_adapter(adapter: &DispatchAdapter) -> &DispatchAdapter {
    adapter.as_custom::<Adapter>().map_or(adapter, |watched| &watched.inner)
}

#[inline]
pub(super) fn real_surface(surface: &DispatchSurface) -> &DispatchSurface {
    surface.as_custom::<Surface>().map_or(surface, |watched| &watched.inner)
}
