//! Enters a device's buffers and textures in its ledger, each with a way to learn that it is gone.
//!
//! wgpu 31 exposes the resource itself, so we keep a weak reference to it. Earlier versions expose only
//! the program's handle, so we also track the bind groups that keep the resource alive. The browser
//! exposes neither.
#![cfg(not(target_family = "wasm"))]

use std::sync::Arc;

use super::objects::Device;
use crate::platform::versions::identity;
use crate::record::ledger::{Liveness, ResourceKey};
use crate::record::log::Allocation;
use crate::record::thread;
use crate::wgpu::{self, custom::*};

/// A weak reference that is alive while the program has this handle, or a clone of it.
#[cfg(not(wgpu_31))]
macro_rules! liveness {
    ($handle:expr, $dispatch:ident) => {
        match $handle {
            $dispatch::Core(core) => Some(Arc::downgrade(core) as Liveness),
            _ => None,
        }
    };
}

impl Device {
    pub(super) fn note_buffer(
        &self,
        buffer: &DispatchBuffer,
        _descriptor: &wgpu::BufferDescriptor<'_>,
        allocation: Allocation,
    ) {
        // SAFETY: the reference is only counted, and never used to reach the buffer.
        #[cfg(wgpu_31)]
        let own = unsafe { self.handle_of_buffer(buffer, _descriptor).as_core() }
            .map(|core| Arc::downgrade(&core) as Liveness);
        #[cfg(not(wgpu_31))]
        let own = liveness!(buffer, DispatchBuffer);
        self.note(ResourceKey::Buffer(identity(buffer)), allocation, own);
    }

    pub(super) fn note_texture(
        &self,
        texture: &DispatchTexture,
        _descriptor: &wgpu::TextureDescriptor<'_>,
        allocation: Allocation,
    ) {
        let real = super::texture::real_texture(texture);
        #[cfg(wgpu_31)]
        let own = {
            let lender = self.lender(super::objects::Lent::Texture(real.clone()));
            lender
                .create_texture(_descriptor)
                .as_core()
                .map(|core| Arc::downgrade(&core) as Liveness)
        };
        #[cfg(not(wgpu_31))]
        let own = liveness!(real, DispatchTexture);
        self.note(ResourceKey::Texture(identity(real)), allocation, own);
    }

    #[cfg(not(wgpu_31))]
    pub(super) fn note_bind_group(
        &self,
        group: &DispatchBindGroup,
        descriptor: &wgpu::BindGroupDescriptor<'_>,
    ) {
        use wgpu::BindingResource as Resource;

        let Some(holder) = liveness!(group, DispatchBindGroup) else { return };
        let mut keys = descriptor.entries.iter().flat_map(|entry| {
            let views = match &entry.resource {
                Resource::TextureView(view) => std::slice::from_ref(view),
                Resource::TextureViewArray(views) => views,
                _ => &[],
            };
            let buffers = super::misuse::buffer_bindings(entry).iter();
            let buffers = buffers.map(|binding| ResourceKey::Buffer(identity(binding.buffer)));
            let textures = views.iter().map(|view| super::texture::real_handle(view.texture()));
            buffers.chain(textures.map(|texture| ResourceKey::Texture(identity(texture))))
        });
        self.watch.ledger.hold(&mut keys, &holder);
    }

    fn note(&self, key: ResourceKey, allocation: Allocation, own: Option<Liveness>) {
        let Some(own) = own else { return };
        let collector = self.watch.collector().filter(|collector| collector.ledger.get().is_some());
        let recorder = collector.as_ref().map(|collector| {
            let recorder = &collector.recorder;
            let maker =
                thread::with(|thread| thread.owner(recorder, &mut recorder.lock()).standing.span);
            (&**recorder, maker.map_or(0, |span| span.id))
        });
        self.watch.ledger.add(key, allocation, own, recorder);
        // During a pause nothing else would empty a long log.
        recorder.iter().for_each(|(recorder, _)| recorder.lock().finish());
    }
}
