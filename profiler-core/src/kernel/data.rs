//! Typed arrays in host memory.

use std::fmt;
use std::sync::Arc;

use half::f16;

use crate::shader::reflect::scalar::Scalar;

/// The type of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// `f32`.
    F32,
    /// [`f16`](struct@f16). A shader needs `SHADER_F16` to name this type.
    F16,
    /// `i32`.
    I32,
    /// `u32`.
    U32,
    /// `u8`: the bytes of structs, or of texels whose channels have none of the other types.
    U8,
}

impl ElementType {
    /// The size of one element in bytes.
    #[must_use]
    pub fn size(self) -> usize {
        self.scalar().size()
    }

    pub(crate) fn scalar(self) -> Scalar {
        match self {
            Self::F32 => Scalar::Float(4),
            Self::F16 => Scalar::Float(2),
            Self::I32 => Scalar::Signed(4),
            Self::U32 => Scalar::Unsigned(4),
            Self::U8 => Scalar::Unsigned(1),
        }
    }

    pub(crate) fn of(scalar: Scalar) -> Option<Self> {
        [Self::F32, Self::F16, Self::I32, Self::U32].into_iter().find(|ty| ty.scalar() == scalar)
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::U8 => "u8",
        })
    }
}

mod sealed {
    pub trait Sealed {}
}

/// `f32`, [`f16`](struct@f16), `i32` or `u32`; or `u8`, for the bytes of anything.
pub trait Element: bytemuck::Pod + Into<f64> + sealed::Sealed {
    /// The type as a value.
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($rust:ty => $variant:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const TYPE: ElementType = ElementType::$variant;
        }
    )*};
}
elements!(f32 => F32, f16 => F16, i32 => I32, u32 => U32, u8 => U8);

/// The contents of a buffer or texture, in host memory. Clones share them.
#[derive(Clone, PartialEq, Eq)]
pub struct Data {
    element: ElementType,
    len: usize,
    /// Whole words, because wgpu copies nothing smaller. An odd number of `f16` leaves half a word.
    words: Arc<Vec<u32>>,
}

impl Data {
    pub(crate) fn new<T: Element>(values: &[T]) -> Self {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let mut words = vec![0u32; bytes.len().div_ceil(4)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self::from_words(T::TYPE, values.len(), words)
    }

    /// Takes as many words as `len` elements fill, and clears what is left of the last.
    pub(crate) fn from_words(element: ElementType, len: usize, mut words: Vec<u32>) -> Self {
        let size = len * element.size();
        words.resize(size.div_ceil(4), 0);
        bytemuck::cast_slice_mut::<u32, u8>(&mut words)[size..].fill(0);
        Self { element, len, words: Arc::new(words) }
    }

    /// The elements, or `None` where they are not of type `T`. As `u8`, any data gives its bytes.
    #[must_use]
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        [self.element, ElementType::U8]
            .contains(&T::TYPE)
            .then(|| bytemuck::cast_slice(self.as_bytes()))
    }

    /// The elements' bytes.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len * self.element.size()]
    }

    /// The type of the elements.
    #[must_use]
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no element.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    /// The same bytes as elements of a type whose size divides their number.
    pub(crate) fn as_type(&self, element: ElementType) -> Self {
        Self { element, len: self.as_bytes().len() / element.size(), words: self.words.clone() }
    }

    /// With zeros added, up to `len` elements.
    pub(crate) fn padded_to(&self, len: usize) -> Self {
        Self::from_words(self.element, len.max(self.len), self.words.to_vec())
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data([{}; {}])", self.element, self.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_number_of_halves_keeps_its_length_and_type() {
        let values = [1.0, -2.5, 3.0].map(f16::from_f32);
        let data = Data::new(&values);
        assert_eq!(data.as_slice::<f16>(), Some(&values[..]));
        assert_eq!(data.as_slice::<u32>(), None);
        assert_eq!((data.words().len(), data.as_bytes().len()), (2, 6));
        assert_eq!(data.as_slice::<u8>(), Some(&[0, 0x3c, 0, 0xc1, 0, 0x42][..]));
    }
}
