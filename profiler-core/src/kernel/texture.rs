//! The format, size and first contents of a texture that a tool makes.

use super::array::{Array, Fill};
use super::data::{Data, ElementType};
use super::error::{Error, ErrorKind};
use super::image::{Image, channels};
use super::random::default_range;
use crate::shader::reflect::layout::Layout;
use crate::shader::reflect::scalar::Scalar;
use crate::wgpu::{TextureFormat, TextureUsages};

/// A texture for the tuner or a pipeline to make. It goes wherever an [`Array`] does.
///
/// Its size has one to three sides, the width first. Its format has channels of 8, 16 or 32 bits.
/// On the host it is rows of texels with no padding: `f32`, `f16`, `i32` or `u32` where its channels
/// are that, and otherwise `u8`.
///
/// ```
/// use gpu_profile::{kernel::Texture, wgpu::TextureFormat};
///
/// let photo = Texture::random(TextureFormat::Rgba8Unorm, [640, 480]);
/// let blurred = Texture::unfilled(TextureFormat::Rgba16Float, [640, 480]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Texture {
    pub(super) image: Image,
    pub(super) fill: Fill,
}

impl Texture {
    fn of<const N: usize>(format: TextureFormat, size: [u32; N], fill: Fill) -> Self {
        const { assert!(N >= 1 && N <= 3, "a texture has one to three sides") };
        let extra_usage = TextureUsages::empty();
        Self { image: Image { format, sides: size.to_vec(), layered: false, extra_usage }, fill }
    }

    /// A texture whose contents are not defined until a kernel writes them.
    pub fn unfilled<const N: usize>(format: TextureFormat, size: [u32; N]) -> Self {
        Self::of(format, size, Fill::Unfilled)
    }

    /// A texture of zeros.
    pub fn zeros<const N: usize>(format: TextureFormat, size: [u32; N]) -> Self {
        Self::of(format, size, Fill::Zeros)
    }

    /// Seeded random texels. Floats run from 0 to 1, normalised channels over their whole range,
    /// and integers as in [`Array::random`].
    pub fn random<const N: usize>(format: TextureFormat, size: [u32; N]) -> Self {
        let range = match channels(format) {
            Some((Scalar::Float(_), _)) | None => 0.0..1.0,
            Some((scalar, _)) => default_range(scalar),
        };
        Self::of(format, size, Fill::Random(range))
    }

    /// A copy of `texels`, row after row.
    pub fn data<T: bytemuck::NoUninit, const N: usize>(
        format: TextureFormat,
        size: [u32; N],
        texels: &[T],
    ) -> Self {
        Self::of(format, size, Fill::Data(Data::new::<u8>(bytemuck::cast_slice(texels))))
    }

    /// Makes the third side count layers, for a `texture_2d_array` or a `texture_cube`.
    pub fn layered(mut self) -> Self {
        self.image.layered = true;
        self
    }

    /// Adds a usage, such as `RENDER_ATTACHMENT`. A texture can always be sampled and copied, and
    /// stored to if WebGPU allows that for its format.
    pub fn usage(mut self, usage: TextureUsages) -> Self {
        self.image.extra_usage |= usage;
        self
    }
}

impl From<Texture> for Array {
    fn from(Texture { image, fill }: Texture) -> Self {
        let format = image.format;
        let Some((scalar, letters)) = channels(format) else {
            let message = format!(
                "has the format {format:?}, which is packed, compressed or for depth; \
                 use one with channels of 8, 16 or 32 bits, or bind a `TextureView` of your own"
            );
            return Self::mistaken(Error::new(ErrorKind::Usage, message), Some(image));
        };
        let element = ElementType::of(scalar).unwrap_or(ElementType::U8);
        let texel = (scalar.size() * letters.len() / element.size()) as u32;
        let shape: Vec<_> = image.sides.iter().rev().copied().chain([texel]).collect();
        let layout = Some(Layout::packed(scalar, letters.len()));
        Self { layout, image: Some(image), ..Self::new(element, &shape, fill) }
    }
}
