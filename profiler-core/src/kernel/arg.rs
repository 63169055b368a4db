//! What a shader's variable can be given.

use super::data::{Data, Element};
use crate::wgpu;

#[derive(Clone, Debug)]
pub(crate) enum ArgSource {
    Named { name: String, any_type: bool },
    Values(Data),
    Bytes(Vec<u8>),
    WorkRange,
    Filter(wgpu::FilterMode),
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

/// An argument of a [`Kernel`](crate::kernel::Kernel).
///
/// | Made from | Stands for |
/// |---|---|
/// | `&str`, `String` | the tuner's or pipeline's buffer or texture of that name |
/// | `f32`, `f16`, `i32`, `u32`, or an array of one | a scalar or vector, checked against the shader's type |
/// | `&wgpu::Buffer`, `&wgpu::TextureView`, `&wgpu::Sampler` | that resource, which ties the kernel to its device |
#[derive(Clone, Debug)]
pub struct Arg(pub(crate) ArgSource);

impl Arg {
    /// The bytes of a whole struct, matrix or array, laid out as the shader expects them.
    pub fn bytes<T: bytemuck::NoUninit>(value: &T) -> Self {
        Self(ArgSource::Bytes(bytemuck::bytes_of(value).to_vec()))
    }

    /// A named buffer that the shader may read as another type, such as `f16` pairs as `u32`.
    pub fn reinterpret(buffer: impl Into<String>) -> Self {
        Self(ArgSource::Named { name: buffer.into(), any_type: true })
    }

    /// A sampler that clamps to the edge. Unlike a `&wgpu::Sampler`, it belongs to no device.
    #[must_use]
    pub fn sampler(filter: wgpu::FilterMode) -> Self {
        Self(ArgSource::Filter(filter))
    }

    /// The invocations that a dispatch is to cover, as `struct { start: vec3u, end: vec3u }`.
    ///
    /// A kernel with this argument applies its offset and checks its bounds by itself, and its
    /// source is left as it is. It is how a ready-made pipeline takes an offset.
    #[must_use]
    pub fn work_range() -> Self {
        Self(ArgSource::WorkRange)
    }

    pub(crate) fn is_on_a_device(&self) -> bool {
        matches!(self.0, ArgSource::Buffer(_) | ArgSource::Texture(_) | ArgSource::Sampler(_))
    }

    /// What a cached choice depends on. A resource counts by its shape.
    pub(crate) fn fingerprint(&self) -> String {
        match &self.0 {
            ArgSource::Values(data) => format!("{data:?} {:?}", data.words()),
            ArgSource::Buffer(buffer) => format!("buffer {}", buffer.size()),
            ArgSource::Texture(view) => {
                format!("texture {:?} {:?}", view.texture().size(), view.texture().format())
            }
            ArgSource::Sampler(_) => "sampler".to_owned(),
            plain => format!("{plain:?}"),
        }
    }
}

impl From<&str> for Arg {
    fn from(buffer: &str) -> Self {
        buffer.to_owned().into()
    }
}

impl From<String> for Arg {
    fn from(name: String) -> Self {
        Self(ArgSource::Named { name, any_type: false })
    }
}

impl<T: Element> From<T> for Arg {
    fn from(value: T) -> Self {
        [value].into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Arg {
    fn from(values: [T; N]) -> Self {
        Self(ArgSource::Values(Data::new(&values)))
    }
}

impl From<&wgpu::Buffer> for Arg {
    fn from(buffer: &wgpu::Buffer) -> Self {
        Self(ArgSource::Buffer(buffer.clone()))
    }
}

impl From<&wgpu::TextureView> for Arg {
    fn from(view: &wgpu::TextureView) -> Self {
        Self(ArgSource::Texture(view.clone()))
    }
}

impl From<&wgpu::Sampler> for Arg {
    fn from(sampler: &wgpu::Sampler) -> Self {
        Self(ArgSource::Sampler(sampler.clone()))
    }
}
