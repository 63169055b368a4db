//! The shape, element type and first contents of a buffer that a tool makes.

use std::ops::Range;

use half::f16;

use super::error::within;
use super::{Data, Element, ElementType, Error, fail};
use crate::wgpu;

#[derive(Clone, Debug)]
enum Fill {
    Unfilled,
    Zeros,
    Random(Range<f64>),
    Data(Data),
}

/// A buffer for the tuner or a pipeline to make: its element type, shape and first contents.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) element: ElementType,
    pub(crate) shape: Vec<u32>,
    fill: Fill,
}

impl Array {
    fn of<T: Element>(shape: impl AsRef<[u32]>, fill: Fill) -> Self {
        Self { element: T::TYPE, shape: shape.as_ref().to_vec(), fill }
    }

    /// A buffer whose contents are not defined until a kernel writes them.
    pub fn unfilled<T: Element>(shape: impl AsRef<[u32]>) -> Self {
        Self::of::<T>(shape, Fill::Unfilled)
    }

    /// A buffer of zeros.
    pub fn zeros<T: Element>(shape: impl AsRef<[u32]>) -> Self {
        Self::of::<T>(shape, Fill::Zeros)
    }

    /// Seeded random data: floats from -1 to 1, `i32` from -100 to 99, `u32` from 0 to 99.
    pub fn random<T: Element>(shape: impl AsRef<[u32]>) -> Self {
        let range = match T::TYPE {
            ElementType::F32 | ElementType::F16 => -1.0..1.0,
            ElementType::I32 => -100.0..100.0,
            ElementType::U32 => 0.0..100.0,
        };
        Self::of::<T>(shape, Fill::Random(range))
    }

    /// Seeded random data, spread evenly over `range`.
    pub fn random_in<T: Element>(shape: impl AsRef<[u32]>, range: Range<T>) -> Self {
        Self::of::<T>(shape, Fill::Random(range.start.into()..range.end.into()))
    }

    /// A copy of `values`, which must have as many elements as `shape`.
    pub fn data<T: Element>(shape: impl AsRef<[u32]>, values: &[T]) -> Self {
        Self::of::<T>(shape, Fill::Data(Data::new(values)))
    }

    pub(crate) fn is_filled(&self) -> bool {
        !matches!(self.fill, Fill::Unfilled)
    }

    pub(crate) fn len(&self) -> u64 {
        self.shape.iter().fold(1, |len, &side| len.saturating_mul(side.into()))
    }

    /// The size of its buffer in bytes: a whole number of words.
    pub(crate) fn size(&self) -> u64 {
        self.len().saturating_mul(self.element.size() as u64).saturating_add(3) & !3
    }

    /// Comes before [`contents`](Self::contents), so that an absurd shape allocates nothing.
    pub(crate) fn validate(&self, name: &str, limits: &wgpu::Limits) -> Result<(), Error> {
        let what = format!("the size of buffer `{name}` in bytes");
        within(&what, self.size(), "max_buffer_size", limits.max_buffer_size)?;
        let (shape, len) = (&self.shape, self.len());
        match &self.fill {
            _ if len == 0 => fail!(
                Size,
                "buffer `{name}` has the empty shape {shape:?}, which wgpu cannot bind; \
                 give it at least one element"
            ),
            Fill::Data(data) if data.len() as u64 != len => fail!(
                Size,
                "buffer `{name}` has the shape {shape:?} of {len} elements, but {} were given",
                data.len()
            ),
            Fill::Random(range) if range.is_empty() || !(range.end - range.start).is_finite() => {
                fail!(
                    Usage,
                    "buffer `{name}` needs a finite range that is not empty, not {range:?}"
                )
            }
            _ => Ok(()),
        }
    }

    /// Holds data that stands for this buffer's contents to its type and length.
    pub(crate) fn accept(&self, name: &str, data: &Data) -> Result<(), Error> {
        if data.element_type() != self.element {
            let given = data.element_type();
            fail!(Binding, "buffer `{name}` holds {}, but {given} was given", self.element);
        }
        if data.len() as u64 != self.len() {
            fail!(
                Size,
                "buffer `{name}` has {} elements, but {} were given",
                self.len(),
                data.len()
            );
        }
        Ok(())
    }

    pub(crate) fn data_from(&self, words: Vec<u32>) -> Data {
        Data::from_words(self.element, self.len() as usize, words)
    }

    /// Random contents depend on the seed and the name alone, so adding a buffer changes no other.
    pub(crate) fn contents(&self, name: &str, seed: u64) -> Option<Data> {
        match &self.fill {
            Fill::Unfilled => None,
            Fill::Zeros => Some(self.data_from(Vec::new())),
            Fill::Data(data) => Some(data.clone()),
            Fill::Random(range) => {
                let stream =
                    name.bytes().fold(mix(seed), |state, byte| mix(state ^ u64::from(byte)));
                Some(self.draw(range, stream))
            }
        }
    }

    fn draw(&self, range: &Range<f64>, stream: u64) -> Data {
        let values = (0..self.len()).map(|index| {
            let unit = (mix(stream ^ mix(index)) >> 11) as f64 / (1u64 << 53) as f64;
            range.start + unit * (range.end - range.start)
        });
        // Rounding to the element type can reach the end of the range, which is not part of it.
        fn collect<T: Element>(
            values: impl Iterator<Item = f64>,
            range: &Range<f64>,
            round: impl Fn(f64) -> T,
        ) -> Data {
            let inside =
                |value: T| if value.into() < range.end { value } else { round(range.start) };
            Data::new(&values.map(&round).map(inside).collect::<Vec<_>>())
        }
        match self.element {
            ElementType::F32 => collect(values, range, |value| value as f32),
            ElementType::F16 => collect(values, range, f16::from_f64),
            ElementType::I32 => collect(values, range, |value| value.floor() as i32),
            ElementType::U32 => collect(values, range, |value| value as u32),
        }
    }

    /// What a cached choice depends on: all but the values of given data.
    pub(crate) fn fingerprint(&self) -> String {
        format!("{} {:?} {:?}", self.element, self.shape, self.fill)
    }
}

/// The SplitMix64 step. A generator of our own gives a seed the same data in every release.
fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::ErrorKind;

    #[test]
    fn random_data_follows_seed_and_name() {
        let array = Array::random::<f32>([8, 8]);
        assert_eq!(array.contents("a", 1), array.contents("a", 1));
        assert_ne!(array.contents("a", 1), array.contents("a", 2));
        assert_ne!(array.contents("a", 1), array.contents("b", 1));
    }

    #[test]
    fn random_data_fills_its_range_and_stays_inside() {
        let data = Array::random_in([500], -2..2).contents("a", 0).unwrap();
        let seen: std::collections::BTreeSet<i32> =
            data.as_slice().unwrap().iter().copied().collect();
        assert_eq!(Vec::from_iter(seen), [-2, -1, 0, 1]);

        let data = Array::random::<f16>([50_000]).contents("a", 0).unwrap();
        let values: Vec<f64> = data.as_slice::<f16>().unwrap().iter().map(|&v| v.into()).collect();
        assert!(values.iter().all(|value| (-1.0..1.0).contains(value)));
        assert!((values.iter().sum::<f64>() / 50_000.0).abs() < 0.02);
    }

    #[test]
    fn bad_arrays_are_refused() {
        let kind = |array: Array| array.validate("a", &Default::default()).unwrap_err().kind();
        assert_eq!(kind(Array::zeros::<f32>([u32::MAX; 4])), ErrorKind::Limit);
        assert_eq!(kind(Array::zeros::<f32>([4, 0])), ErrorKind::Size);
        assert_eq!(kind(Array::data([2, 2], &[1u32; 3])), ErrorKind::Size);
        assert_eq!(kind(Array::random_in([2], 0.0..f32::NAN)), ErrorKind::Usage);
    }
}
