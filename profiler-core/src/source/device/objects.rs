//! The wrappers that take one another as arguments. Their implementations of wgpu's interfaces are in
//! `instance.rs`, `surface.rs`, `device.rs` and `queue.rs`.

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

/// A function that is called for each new device, and may give it an [`Automatic`] profiler.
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
    /// `inner` as wgpu's public type, which `request_adapter` takes.
    pub real: wgpu::Surface<'static>,
    /// The watch of the device that the surface is configured for.
    pub watch: Mutex<Weak<Watch>>,
}

/// What a [`Device`] wrapper is used for.
pub(super) enum Role {
    /// The program's handle. From wgpu 31 on it holds the watched queue, which `Device::queue` returns.
    User(#[cfg_attr(not(wgpu_31), expect(dead_code))] Option<DispatchQueue>),
    /// The profiler's own handle.
    Own(Arc<OwnSets>),
    /// A temporary device whose `create_*` method returns the lent object and makes nothing. That is
    /// the only way to turn a `Dispatch` object into wgpu's public type.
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
        // The profiler must end while the real queue still exists.
        *crate::platform::sync::lock(&self.automatic) = None;
        // Dropping wgpu's queue runs the callbacks that are due, so the held ones must run too.
        if !self.watch.is_own {
            self.watch.callbacks.release();
        }
    }
}

debug_as_name!(Adapter, Surface, Device, Queue);

impl Device {
    /// A device whose `create_*` method for that kind of object returns `lent`.
    pub(super) fn lender(&self, lent: Lent) -> wgpu::Device {
        let role = Role::Lender(lent);
        wgpu::Device::from_custom(Self {
            inner: self.inner.clone(),
            watch: self.watch.clone(),
            role,
        })
    }

    /// A real buffer as wgpu's public type, which descriptors take.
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

    /// Returns the profiler's own handles on this device and queue, whose use is not recorded, and the
    /// `Watcher` that will feed the program's work to that profiler.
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

    /// Makes the first profiler's query set in advance. The browser says only later whether a set could
    /// be made, and `attach` cannot wait.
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
