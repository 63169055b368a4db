//! The format and size of a texture, and how its texels lie in a buffer.

use super::error::{Error, fail, within};
use crate::shader::reflect::scalar::Scalar;
use crate::wgpu::{self, TextureFormat, TextureUsages};

#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub format: TextureFormat,
    /// One to three, the width first.
    pub sides: Vec<u32>,
    /// Whether the third side counts layers.
    pub layered: bool,
    pub extra_usage: TextureUsages,
}

/// The kind of a format's channels, and their letters in the order of memory.
pub(super) fn channels(format: TextureFormat) -> Option<(Scalar, &'static str)> {
    use Scalar::{Float, Signed, Snorm, Unorm, Unsigned};
    use TextureFormat as F;
    let scalar = match format.remove_srgb_suffix() {
        F::Bgra8Unorm => return Some((Unorm(1), "bgra")),
        F::R8Unorm | F::Rg8Unorm | F::Rgba8Unorm => Unorm(1),
        F::R8Snorm | F::Rg8Snorm | F::Rgba8Snorm => Snorm(1),
        F::R8Uint | F::Rg8Uint | F::Rgba8Uint => Unsigned(1),
        F::R8Sint | F::Rg8Sint | F::Rgba8Sint => Signed(1),
        F::R16Unorm | F::Rg16Unorm | F::Rgba16Unorm => Unorm(2),
        F::R16Snorm | F::Rg16Snorm | F::Rgba16Snorm => Snorm(2),
        F::R16Uint | F::Rg16Uint | F::Rgba16Uint => Unsigned(2),
        F::R16Sint | F::Rg16Sint | F::Rgba16Sint => Signed(2),
        F::R16Float | F::Rg16Float | F::Rgba16Float => Float(2),
        F::R32Uint | F::Rg32Uint | F::Rgba32Uint => Unsigned(4),
        F::R32Sint | F::Rg32Sint | F::Rgba32Sint => Signed(4),
        F::R32Float | F::Rg32Float | F::Rgba32Float => Float(4),
        _ => return None,
    };
    Some((scalar, &"rgba"[..format.components().into()]))
}

impl Image {
    pub fn extent(&self) -> wgpu::Extent3d {
        let side = |axis: usize| self.sides.get(axis).copied().unwrap_or(1);
        wgpu::Extent3d { width: side(0), height: side(1), depth_or_array_layers: side(2) }
    }

    fn dimension(&self) -> wgpu::TextureDimension {
        match self.sides.len() {
            1 => wgpu::TextureDimension::D1,
            3 if !self.layered => wgpu::TextureDimension::D3,
            _ => wgpu::TextureDimension::D2,
        }
    }

    /// The bytes of one row of texels.
    pub fn row(&self) -> u64 {
        u64::from(self.extent().width) * u64::from(self.format.block_copy_size(None).unwrap_or(0))
    }

    /// The distance between rows in a buffer that an encoder copies to or from.
    pub fn pitch(&self) -> u64 {
        self.row().next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT.into())
    }

    /// The size of such a buffer.
    pub fn staged_size(&self) -> u64 {
        self.sides[1..].iter().fold(self.pitch(), |size, &side| size.saturating_mul(side.into()))
    }

    pub fn copy_layout(&self, pitch: u64) -> wgpu::TexelCopyBufferLayout {
        let (bytes_per_row, rows_per_image) = (Some(pitch as u32), Some(self.extent().height));
        wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row, rows_per_image }
    }

    pub fn validate(&self, name: &str, device: &wgpu::Device) -> Result<(), Error> {
        let (format, limits) = (self.format, device.limits());
        // The browser would throw, where wgpu elsewhere reports an error.
        if !device.features().contains(format.required_features()) {
            let features = format.required_features();
            fail!(
                Limit,
                "texture `{name}` is {format:?}, which needs the device to have {features}"
            );
        }
        let (limit, allowed) = match self.dimension() {
            wgpu::TextureDimension::D1 => ("1d", limits.max_texture_dimension_1d),
            wgpu::TextureDimension::D2 => ("2d", limits.max_texture_dimension_2d),
            wgpu::TextureDimension::D3 => ("3d", limits.max_texture_dimension_3d),
        };
        for (axis, &side) in self.sides.iter().enumerate() {
            let (limit, allowed) = match self.layered && axis == 2 {
                true => ("max_texture_array_layers".to_owned(), limits.max_texture_array_layers),
                false => (format!("max_texture_dimension_{limit}"), allowed),
            };
            within(&format!("a side of texture `{name}`"), side, &limit, allowed)?;
        }
        let what = format!("the size of texture `{name}` in bytes");
        within(&what, self.staged_size(), "max_buffer_size", limits.max_buffer_size)
    }

    pub fn create(&self, device: &wgpu::Device, name: &str) -> wgpu::Texture {
        let allowed = self.format.guaranteed_format_features(device.features()).allowed_usages;
        let usage = TextureUsages::TEXTURE_BINDING
            | TextureUsages::COPY_SRC
            | TextureUsages::COPY_DST
            | (allowed & TextureUsages::STORAGE_BINDING);
        device.create_texture(&wgpu::TextureDescriptor {
            label: Some(name),
            size: self.extent(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: self.dimension(),
            format: self.format,
            usage: usage | self.extra_usage,
            view_formats: &[],
            #[cfg(wgpu_31)]
            texture_binding_view_dimension: None,
        })
    }
}
