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
