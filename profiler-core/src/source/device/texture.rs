//! The wrapper of a texture, which sees the creation of the texture's views.
//!
//! `as_hal` does not work on a wrapper. So a texture is wrapped only where a snapshot may have to copy
//! it, or under `cargo gpu-profile run`, whose patched wgpu looks through wrappers.

use std::borrow::Cow;
use std::sync::{Arc, Weak};

use super::forward::{debug_as_name, forward};
use super::table::{Table, label};
use super::watch::{Subject, Watch};
use crate::timeline::HostKind;
use crate::wgpu::{self, TexelCopyTextureInfo, TextureUsages as Usage, custom::*};

pub(super) struct Texture {
    pub inner: DispatchTexture,
    /// `inner` as wgpu's public type, which copies take.
    pub real: wgpu::Texture,
    pub label: Option<Arc<str>>,
    /// The usage that the program asked for.
    pub usage: Usage,
    pub watch: Weak<Watch>,
    pub copyable: Option<Copyable>,
}

/// The state of a texture to which we added `COPY_SRC` for snapshots. The program must not notice the
/// added usage.
pub(super) struct Copyable {
    /// The device on which `copy_source` makes its stand-ins.
    pub device: wgpu::Device,
    /// The descriptor of each view of the texture, without its label and usage.
    pub views: Table<wgpu::TextureViewDescriptor<'static>>,
}

debug_as_name!(Texture);

impl TextureInterface for Texture {
    fn create_view(&self, descriptor: &wgpu::TextureViewDescriptor<'_>) -> DispatchTextureView {
        let create = || self.inner.create_view(descriptor);
        let subject = || {
            let label = label(descriptor.label).or_else(|| self.label.clone());
            Subject { label, ..Subject::default() }
        };
        let view = match self.watch.upgrade() {
            Some(watch) => watch.host_call(HostKind::View, subject, create),
            None => create(),
        };
        let Some(copyable) = &self.copyable else { return view };
        let unlabelled = wgpu::TextureViewDescriptor {
            label: None,
            usage: None,
            format: descriptor.format,
            dimension: descriptor.dimension,
            aspect: descriptor.aspect,
            base_mip_level: descriptor.base_mip_level,
            mip_level_count: descriptor.mip_level_count,
            base_array_layer: descriptor.base_array_layer,
            array_layer_count: descriptor.array_layer_count,
            #[cfg(wgpu_31)]
            swizzle: descriptor.swizzle,
        };
        copyable.views.insert(&view, unlabelled);
        view
    }

    #[cfg(wgpu_31)]
    fn usage(&self) -> Usage {
        self.usage
    }

    #[cfg(wgpu_31)]
    unsafe fn mark_externally_initialized(&self) {
        unsafe { self.inner.mark_externally_initialized() }
    }

    forward! {
        fn destroy();
        #[cfg(wgpu_31)]
        fn size() -> wgpu::Extent3d;
        #[cfg(wgpu_31)]
        fn mip_level_count() -> u32;
        #[cfg(wgpu_31)]
        fn sample_count() -> u32;
        #[cfg(wgpu_31)]
        fn dimension() -> wgpu::TextureDimension;
        #[cfg(wgpu_31)]
        fn format() -> wgpu::TextureFormat;
        #[cfg(wgpu_31)]
        fn texture_binding_view_dimension() -> Option<wgpu::TextureViewDimension>;
    }
}

#[inline]
pub(super) fn real_texture(texture: &DispatchTexture) -> &DispatchTexture {
    texture.as_custom::<Texture>().map_or(texture, |wrapped| &wrapped.inner)
}

pub(super) fn real_transition(
    transition: wgpu::TextureTransition<&DispatchTexture>,
) -> wgpu::TextureTransition<&DispatchTexture> {
    wgpu::TextureTransition { texture: real_texture(transition.texture), ..transition }
}

/// Like [`real_texture`], for wgpu's public type.
#[inline]
pub(super) fn real_handle(texture: &wgpu::Texture) -> &wgpu::Texture {
    texture.as_custom::<Texture>().map_or(texture, |wrapped| &wrapped.real)
}

/// The target of a copy or an upload, with the real texture.
#[inline]
pub(super) fn real_texels(texels: TexelCopyTextureInfo<'_>) -> TexelCopyTextureInfo<'_> {
    TexelCopyTextureInfo { texture: real_handle(texels.texture), ..texels }
}

/// The real texture for one of the program's copies to read.
///
/// If the program did not ask for `COPY_SRC`, wgpu must still refuse the copy. So wgpu is given a
/// stand-in: a new texture with only the usage that the program asked for.
#[inline]
pub(super) fn copy_source(texture: &wgpu::Texture) -> Cow<'_, wgpu::Texture> {
    let Some(wrapped) = texture.as_custom::<Texture>() else { return Cow::Borrowed(texture) };
    match wrapped.copyable.as_ref().filter(|_| !wrapped.usage.contains(Usage::COPY_SRC)) {
        Some(copyable) => Cow::Owned(wrapped.stand_in(&copyable.device)),
        None => Cow::Borrowed(&wrapped.real),
    }
}

impl Texture {
    #[cold]
    fn stand_in(&self, device: &wgpu::Device) -> wgpu::Texture {
        device.create_texture(&wgpu::TextureDescriptor {
            label: self.label.as_deref(),
            size: self.real.size(),
            mip_level_count: self.real.mip_level_count(),
            sample_count: self.real.sample_count(),
            dimension: self.real.dimension(),
            format: self.real.format(),
            usage: self.usage,
            view_formats: &[],
            #[cfg(wgpu_31)]
            texture_binding_view_dimension: self.real.texture_binding_view_dimension(),
        })
    }
}
