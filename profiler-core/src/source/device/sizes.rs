//! How many bytes a texture or a part of one has.

use crate::wgpu;

/// The bytes in `size` texels. `None` for a format whose size the driver chooses.
pub(super) fn texel_bytes(
    format: wgpu::TextureFormat,
    aspect: wgpu::TextureAspect,
    size: wgpu::Extent3d,
) -> Option<u64> {
    let (width, height) = format.block_dimensions();
    let counts =
        [size.width.div_ceil(width), size.height.div_ceil(height), size.depth_or_array_layers];
    let block = format.block_copy_size(Some(aspect))?;
    counts.into_iter().try_fold(u64::from(block), |bytes, count| bytes.checked_mul(count.into()))
}

/// The bytes of all of a texture's levels and samples, without the driver's padding.
pub(super) fn texture_bytes(texture: &wgpu::TextureDescriptor<'_>) -> Option<u64> {
    let levels = (0..texture.mip_level_count.min(32)).map(|level| {
        let size = texture.size.mip_level_size(level, texture.dimension);
        texel_bytes(texture.format, wgpu::TextureAspect::All, size)
    });
    levels
        .into_iter()
        .try_fold(0_u64, |sum, bytes| sum.checked_add(bytes?))?
        .checked_mul(texture.sample_count.into())
}

/// Like [`texture_bytes`], but a lower bound for a format whose size the driver chooses.
#[cfg(not(target_family = "wasm"))]
pub(super) fn least_texture_bytes(texture: &wgpu::TextureDescriptor<'_>) -> u64 {
    use wgpu::TextureFormat as Format;

    let bits = match texture.format {
        Format::NV12 => 12,
        Format::Depth24Plus | Format::P010 => 24,
        Format::Depth24PlusStencil8 => 32,
        Format::Depth32FloatStencil8 => 40,
        _ => return texture_bytes(texture).unwrap_or(0),
    };
    let of_single_bytes = wgpu::TextureDescriptor { format: Format::R8Unorm, ..texture.clone() };
    texture_bytes(&of_single_bytes).unwrap_or(0).saturating_mul(bits) / 8
}
