//! Starts a device's snapshots, and makes its textures and bind groups so that a snapshot can read
//! them.

use std::sync::Arc;

use super::known::IsAlive;
use super::request::Request;
use crate::platform::errors::contained;
use crate::platform::sync::lock;
use crate::snapshot::TakeError;
use crate::source::device::objects::{Device, Lent, Queue, Role};
use crate::source::device::table::Table;
use crate::source::device::texture::{Copyable, Texture};
use crate::wgpu::{self, TextureUsages as Usage, custom::*};

impl Device {
    /// Starts noting how the device's objects are made, and adds `request` if there is one.
    pub fn start_snapshots(
        &self,
        queue: &Queue,
        request: Option<&Arc<Request>>,
    ) -> Result<(), TakeError> {
        if cfg!(target_family = "wasm") {
            return Err(TakeError::Browser);
        }
        if self.watch.is_counting() {
            return Err(TakeError::CountingRun);
        }
        let (own, watcher) = self.unwatched(queue);
        let sets = (*watcher.sets).clone();
        let snapshots = &self.watch.snapshots;
        snapshots.start(own, self.inner.clone(), Box::new(move || lock(&sets.0).pop()));
        request.into_iter().for_each(|request| snapshots.ask(request));
        Ok(())
    }
}

/// Makes a texture that a snapshot can copy. `None` if no snapshot could want it, or wgpu refuses it.
#[inline]
pub(in crate::source::device) fn create_copyable_texture(
    device: &Device,
    descriptor: &wgpu::TextureDescriptor<'_>,
) -> Option<DispatchTexture> {
    let taker = device.watch.snapshots.taker()?;
    let is_bound = descriptor.usage.intersects(Usage::TEXTURE_BINDING | Usage::STORAGE_BINDING);
    if !is_bound || descriptor.sample_count != 1 {
        return None;
    }
    let usage = descriptor.usage | Usage::COPY_SRC;
    let extended = wgpu::TextureDescriptor { usage, ..descriptor.clone() };
    let own = &taker.copier.device;
    let inner = contained(own, || device.inner.create_texture(&extended))?;
    let copyable = Some(Copyable { device: own.clone(), views: Table::default() });
    let texture = device.wrap_texture(inner, &extended);
    Some(DispatchTexture::custom(Texture { usage: descriptor.usage, copyable, ..texture }))
}

/// Makes a bind group, and notes its entries once snapshots have started. The descriptor's buffers must
/// be real ones.
#[inline]
pub(in crate::source::device) fn create_bind_group(
    device: &Device,
    descriptor: &wgpu::BindGroupDescriptor<'_>,
) -> DispatchBindGroup {
    if let Role::Lender(Lent::BindGroup(group)) = &device.role {
        return group.clone();
    }
    let group = device.inner.create_bind_group(descriptor);
    if let Some(known) = device.watch.snapshots.known() {
        known.group(&group, descriptor, is_alive(device, &group, descriptor));
    }
    group
}

/// A test of whether `group` still exists. No wrapper can report the drop: bind groups are not wrapped,
/// since some encoders of render bundles could not unwrap them.
#[allow(unused_variables, reason = "each wgpu version needs other arguments")]
fn is_alive(
    device: &Device,
    group: &DispatchBindGroup,
    descriptor: &wgpu::BindGroupDescriptor<'_>,
) -> Box<dyn IsAlive> {
    #[cfg(all(wgpu_31, not(target_family = "wasm")))]
    let weak = {
        let handle = device.lender(Lent::BindGroup(group.clone())).create_bind_group(descriptor);
        handle.as_core().as_ref().map(Arc::downgrade).unwrap_or_default()
    };
    #[cfg(all(not(wgpu_31), not(target_family = "wasm")))]
    let weak = match group {
        DispatchBindGroup::Core(core) => Arc::downgrade(core),
        _ => std::sync::Weak::new(),
    };
    #[cfg(target_family = "wasm")]
    let weak = std::sync::Weak::<()>::new();
    Box::new(move || weak.strong_count() > 0)
}
