//! Textures that a snapshot may have to copy. They are wrapped so that we see their views being
//! made, and so that the program does not see the `COPY_SRC` that they were given.

use std::borrow::Cow;

use crate::source::device::forward::{debug_as_name, forward};
use crate::source::device::table::Table;
use crate::wgpu::{self, TexelCopyTextureInfo, TextureUsages as Usage, custom::*};

pub(super) struct Texture {
    pub inner: DispatchTexture,
    /// The same, as copies want it.
    pub real: wgpu::Texture,
    pub label: String,
    /// What the program asked for.
    pub usage: Usage,
    /// Makes the stand-in for a copy that the program's usage does not allow.
    pub device: wgpu::Device,
    pub views: Table<wgpu::TextureViewDescriptor<'static>>,
}

debug_as_name!(Texture);

impl TextureInterface for Texture {
    fn create_view(&self, descriptor: &wgpu::TextureViewDescriptor<'_>) -> DispatchTextureView {
        let view = self.inner.create_view(descriptor);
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
        self.views.insert(&view, unlabelled);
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
pub(in crate::source::device) fn real_texture(texture: &DispatchTexture) -> &DispatchTexture {
    texture.as_custom::<Texture>().map_or(texture, |wrapped| &wrapped.inner)
}

pub(in crate::source::device) fn real_transition(
    transition: wgpu::TextureTransition<&DispatchTexture>,
) -> wgpu::TextureTransition<&DispatchTexture> {
    wgpu::TextureTransition { texture: real_texture(transition.texture), ..transition }
}

/// The target of a copy or an upload, with the real texture.
#[inline]
pub(in crate::source::device) fn real_texels(
    texels: TexelCopyTextureInfo<'_>,
) -> TexelCopyTextureInfo<'_> {
    let wrapped = texels.texture.as_custom::<Texture>();
    TexelCopyTextureInfo { texture: wrapped.map_or(texels.texture, |it| &it.real), ..texels }
}

/// The real texture for one of the program's copies to read.
///
/// If the program did not ask for `COPY_SRC`, wgpu must still refuse the copy. It then gets a
/// stand-in that is made as the program asked.
#[inline]
pub(in crate::source::device) fn copy_source(texture: &wgpu::Texture) -> Cow<'_, wgpu::Texture> {
    match texture.as_custom::<Texture>() {
        None => Cow::Borrowed(texture),
        Some(wrapped) if wrapped.usage.contains(Usage::COPY_SRC) => Cow::Borrowed(&wrapped.real),
        Some(wrapped) => Cow::Owned(wrapped.stand_in()),
    }
}

impl Texture {
    #[cold]
    fn stand_in(&self) -> wgpu::Texture {
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: Some(&self.label),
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
