//! The names under which a file stores wgpu's values.
//!
//! They are spelled out here, so that a file means the same to every wgpu version. If wgpu renames
//! a value, its stored name must stay.

use crate::wgpu::{self, AstcBlock, AstcChannel, TextureFormat};

/// One of wgpu's enums, whose values a file stores by name.
pub(super) trait Named: Copy + PartialEq {
    fn all() -> Vec<(String, Self)>;

    /// Empty for a value that has no name here, which no reader will accept.
    fn name(self) -> String {
        let found = Self::all().into_iter().find(|(_, value)| *value == self);
        found.map(|(name, _)| name).unwrap_or_default()
    }

    fn from_name(name: &str) -> Option<Self> {
        Self::all().into_iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

macro_rules! table {
    ($ty:ty: $($variant:ident)*) => {
        owned(&[$((stringify!($variant), <$ty>::$variant)),*])
    };
}

macro_rules! named {
    ($($ty:ty: $($variant:ident)*;)*) => {$(
        impl Named for $ty {
            fn all() -> Vec<(String, Self)> {
                table!($ty: $($variant)*)
            }
        }
    )*};
}

fn owned<T: Copy>(table: &[(&str, T)]) -> Vec<(String, T)> {
    table.iter().map(|&(name, value)| (name.to_owned(), value)).collect()
}

named! {
    wgpu::AddressMode: ClampToEdge Repeat MirrorRepeat ClampToBorder;
    wgpu::CompareFunction: Never Less Equal LessEqual Greater NotEqual GreaterEqual Always;
    wgpu::FilterMode: Nearest Linear;
    wgpu::MipmapFilterMode: Nearest Linear;
    wgpu::SamplerBindingType: Filtering NonFiltering Comparison;
    wgpu::SamplerBorderColor: TransparentBlack OpaqueBlack OpaqueWhite Zero;
    wgpu::StorageTextureAccess: WriteOnly ReadOnly ReadWrite Atomic;
    wgpu::TextureDimension: D1 D2 D3;
    wgpu::TextureViewDimension: D1 D2 D2Array Cube CubeArray D3;
}

#[cfg(wgpu_31)]
named!(wgpu::wgt::ComponentSwizzle: Zero One R G B A;);

impl Named for wgpu::BufferBindingType {
    fn all() -> Vec<(String, Self)> {
        owned(&[
            ("Uniform", Self::Uniform),
            ("ReadOnlyStorage", Self::Storage { read_only: true }),
            ("Storage", Self::Storage { read_only: false }),
        ])
    }
}

impl Named for wgpu::TextureSampleType {
    fn all() -> Vec<(String, Self)> {
        owned(&[
            ("Float", Self::Float { filterable: true }),
            ("UnfilterableFloat", Self::Float { filterable: false }),
            ("Depth", Self::Depth),
            ("Sint", Self::Sint),
            ("Uint", Self::Uint),
        ])
    }
}

impl Named for TextureFormat {
    fn all() -> Vec<(String, Self)> {
        let mut all = table!(TextureFormat:
            R8Unorm R8Snorm R8Uint R8Sint R16Uint R16Sint R16Unorm R16Snorm R16Float
            Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint R32Uint R32Sint R32Float
            Rg16Uint Rg16Sint Rg16Unorm Rg16Snorm Rg16Float
            Rgba8Unorm Rgba8UnormSrgb Rgba8Snorm Rgba8Uint Rgba8Sint Bgra8Unorm Bgra8UnormSrgb
            Rgb9e5Ufloat Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat R64Uint Rg32Uint Rg32Sint Rg32Float
            Rgba16Uint Rgba16Sint Rgba16Unorm Rgba16Snorm Rgba16Float Rgba32Uint Rgba32Sint Rgba32Float
            Stencil8 Depth16Unorm Depth32Float
            Bc1RgbaUnorm Bc1RgbaUnormSrgb Bc2RgbaUnorm Bc2RgbaUnormSrgb Bc3RgbaUnorm Bc3RgbaUnormSrgb
            Bc4RUnorm Bc4RSnorm Bc5RgUnorm Bc5RgSnorm Bc6hRgbUfloat Bc6hRgbFloat
            Bc7RgbaUnorm Bc7RgbaUnormSrgb
            Etc2Rgb8Unorm Etc2Rgb8UnormSrgb Etc2Rgb8A1Unorm Etc2Rgb8A1UnormSrgb
            Etc2Rgba8Unorm Etc2Rgba8UnormSrgb EacR11Unorm EacR11Snorm EacRg11Unorm EacRg11Snorm
        );
        let blocks = table!(AstcBlock:
            B4x4 B5x4 B5x5 B6x5 B6x6 B8x5 B8x6 B8x8 B10x5 B10x6 B10x8 B10x10 B12x10 B12x12
        );
        for (block_name, block) in blocks {
            for (channel_name, channel) in table!(AstcChannel: Unorm UnormSrgb Hdr) {
                all.push((
                    format!("Astc{block_name}{channel_name}"),
                    Self::Astc { block, channel },
                ));
            }
        }
        all
    }
}

/// The stored swizzle of a view that has none.
pub(super) const NO_SWIZZLE: [&str; 4] = ["R", "G", "B", "A"];

/// The runtime checks that bear on a compute shader, each with its stored name.
pub(crate) fn checks(checks: &mut wgpu::ShaderRuntimeChecks) -> Vec<(&'static str, &mut bool)> {
    vec![
        ("bounds_checks", &mut checks.bounds_checks),
        ("force_loop_bounding", &mut checks.force_loop_bounding),
        ("ray_query_initialization_tracking", &mut checks.ray_query_initialization_tracking),
        #[cfg(not(wgpu_29))]
        ("int_div_checks", &mut checks.int_div_checks),
    ]
}
