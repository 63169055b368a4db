//! The shape, element type and first contents of a buffer that a tool makes.

use std::ops::Range;

use super::data::{Data, Element, ElementType};
use super::error::{Error, ErrorKind, fail, within};
use super::image::{Image, channels};
use super::random::{default_range, draw};
use super::schema::Schema;
use super::text::list;
use crate::shader::reflect::layout::Layout;
use crate::shader::reflect::scalar::Scalar;
use crate::wgpu;

#[derive(Clone, Debug)]
pub(super) enum Fill {
    Unfilled,
    Zeros,
    Random(Range<f64>),
    Data(Data),
}

/// A buffer for the tuner or a pipeline to make: its element type, shape and first contents.
///
/// Where a shader declares it as structs or padded vectors, the shape only gives its size: it is
/// filled and compared member by member. A [`Layout`] works the size out.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) element: ElementType,
    pub(super) shape: Vec<u32>,
    pub(super) fill: Fill,
    /// Where it is known before any shader is seen.
    pub(super) layout: Option<Layout>,
    pub(super) image: Option<Image>,
    pub(super) member_ranges: Vec<(String, Range<f64>)>,
    /// Reported once its name is known, as the rest of a sentence that begins with the name.
    pub(super) mistake: Option<Error>,
}

impl Array {
    pub(super) fn new(element: ElementType, shape: &[u32], fill: Fill) -> Self {
        let (layout, image, member_ranges, mistake) = Default::default();
        Self { element, shape: shape.to_vec(), fill, layout, image, member_ranges, mistake }
    }

    pub(super) fn mistaken(error: Error, image: Option<Image>) -> Self {
        Self { mistake: Some(error), image, ..Self::new(ElementType::U8, &[], Fill::Unfilled) }
    }

    /// A buffer whose contents are not defined until a kernel writes them.
    pub fn unfilled<T: Element>(shape: impl AsRef<[u32]>) -> Self {
        Self::new(T::TYPE, shape.as_ref(), Fill::Unfilled)
    }

    /// A buffer of zeros.
    pub fn zeros<T: Element>(shape: impl AsRef<[u32]>) -> Self {
        Self::new(T::TYPE, shape.as_ref(), Fill::Zeros)
    }

    /// Seeded random data: floats from -1 to 1, `i32` from -100 to 99, `u32` from 0 to 99.
    pub fn random<T: Element>(shape: impl AsRef<[u32]>) -> Self {
        Self::new(T::TYPE, shape.as_ref(), Fill::Random(default_range(T::TYPE.scalar())))
    }

    /// Seeded random data, spread evenly over `range`. In a struct, the range is for the members
    /// of type `T`.
    pub fn random_in<T: Element>(shape: impl AsRef<[u32]>, range: Range<T>) -> Self {
        Self::new(T::TYPE, shape.as_ref(), Fill::Random(range.start.into()..range.end.into()))
    }

    /// A copy of `values`, which must have as many elements as `shape`.
    pub fn data<T: Element>(shape: impl AsRef<[u32]>, values: &[T]) -> Self {
        Self::new(T::TYPE, shape.as_ref(), Fill::Data(Data::new(values)))
    }

    /// Gives one member of random structs a range of its own. A nested one is named `body.mass`.
    #[must_use]
    pub fn member_in(mut self, member: impl Into<String>, range: Range<impl Into<f64>>) -> Self {
        self.member_ranges.push((member.into(), range.start.into()..range.end.into()));
        self
    }

    pub(crate) fn is_filled(&self) -> bool {
        !matches!(self.fill, Fill::Unfilled)
    }

    pub(crate) fn is_texture(&self) -> bool {
        self.image.is_some()
    }

    pub(crate) fn len(&self) -> u64 {
        self.shape.iter().fold(1, |len, &side| len.saturating_mul(side.into()))
    }

    /// The size of its values in bytes.
    pub(crate) fn data_size(&self) -> u64 {
        self.len().saturating_mul(self.element.size() as u64)
    }

    /// The size of its buffer in bytes: a whole number of words.
    pub(crate) fn size(&self) -> u64 {
        self.data_size().saturating_add(3) & !3
    }

    fn called(&self, name: &str) -> String {
        format!("{} `{name}`", if self.is_texture() { "texture" } else { "buffer" })
    }

    /// Comes before [`contents`](Self::contents), so that an absurd shape allocates nothing.
    pub(crate) fn validate(&self, name: &str, device: &wgpu::Device) -> Result<(), Error> {
        self.validate_alone(name, device.limits().max_buffer_size)?;
        self.image.as_ref().map_or(Ok(()), |image| image.validate(name, device))
    }

    fn validate_alone(&self, name: &str, max_size: u64) -> Result<(), Error> {
        let (it, shape) = (self.called(name), &self.shape);
        if let Some(mistake) = &self.mistake {
            return Err(Error::new(mistake.kind(), format!("{it} {mistake}")));
        }
        within(&format!("the size of {it} in bytes"), self.size(), "max_buffer_size", max_size)?;
        if self.len() == 0 {
            fail!(
                Size,
                "{it} has the empty shape {shape:?}, which wgpu cannot bind; \
                 give it at least one element"
            );
        }
        let whole = match &self.fill {
            Fill::Random(range) => Some(range),
            _ if !self.member_ranges.is_empty() => {
                fail!(Usage, "{it} is not random, so `member_in` does not apply")
            }
            Fill::Data(data) => return self.accept(name, data).map(drop),
            _ => None,
        };
        let mut ranges = whole.into_iter().chain(self.member_ranges.iter().map(|r| &r.1));
        if let Some(range) = ranges.find(|r| r.is_empty() || !(r.end - r.start).is_finite()) {
            fail!(Usage, "{it} needs a finite range that is not empty, not {range:?}");
        }
        Ok(())
    }

    /// Holds data that stands for its contents to its type and length. Bytes stand for any type.
    pub(crate) fn accept(&self, name: &str, data: &Data) -> Result<Data, Error> {
        let (it, given) = (self.called(name), data.element_type());
        if given != self.element && given != ElementType::U8 {
            fail!(Binding, "{it} holds {}, but {given} was given", self.element);
        }
        let needed = self.data_size() / given.size() as u64;
        if data.len() as u64 != needed {
            let unit = if given == ElementType::U8 { "bytes" } else { "elements" };
            fail!(Size, "{it} has {needed} {unit}, but {} were given", data.len());
        }
        Ok(data.as_type(self.element))
    }

    pub(crate) fn data_from(&self, words: Vec<u32>) -> Data {
        Data::from_words(self.element, self.len() as usize, words)
    }

    /// How to read it: by its own layout, or else by the strictest that a shader declares for
    /// its name.
    pub(crate) fn schema<'l>(
        &self,
        name: &str,
        declared: impl IntoIterator<Item = &'l (String, Layout)>,
    ) -> Schema {
        let (rest, size) = (self.element.scalar(), self.data_size() as usize);
        let has_rows = self.shape.len() > 1 && !self.is_texture();
        let with = |layout| Schema {
            name: name.to_owned(),
            layout,
            size,
            rest,
            row: has_rows.then(|| size / self.shape[0] as usize),
            texels: self
                .image
                .as_ref()
                .and_then(|i| Some((i.sides.clone(), channels(i.format)?.1))),
        };
        let mut layouts = Vec::from_iter(self.layout.clone());
        let applies = |(known, layout): &&(String, Layout)| {
            self.layout.is_none() && known == name && layout.fixed <= size
        };
        for (_, layout) in declared.into_iter().filter(applies) {
            let mut layout = layout.clone();
            // A shader that reads every number as another type is unpacking it, or needs atomics.
            match layout.ty.scalar() {
                Some(Scalar::Float(_)) if self.element == ElementType::U8 => {}
                Some(scalar) if scalar.size() == rest.size() => layout.ty.retype(rest),
                Some(_) => layout = Layout::packed(rest, 1),
                None => {}
            }
            if !layouts.contains(&layout) {
                layouts.push(layout);
            }
        }
        match layouts.len() {
            ..2 => layouts.pop().map(with),
            _ => layouts.into_iter().map(with).max_by_key(Schema::strictness),
        }
        .unwrap_or_else(|| with(Layout::packed(rest, 1)))
    }

    /// What it holds at first. `None` for an unfilled one.
    pub(crate) fn contents(&self, schema: &Schema, seed: u64) -> Result<Option<Data>, Error> {
        let range = match &self.fill {
            Fill::Unfilled => return Ok(None),
            Fill::Zeros => return Ok(Some(self.data_from(Vec::new()))),
            Fill::Data(data) => return self.accept(&schema.name, data).map(Some),
            Fill::Random(range) => range,
        };
        // Numbers of one kind fill the padding too, so that the data is the same for any shader.
        let is_plain = schema.layout.ty.scalar() == Some(self.element.scalar())
            && self.member_ranges.is_empty();
        let schema = if is_plain { &self.schema(&schema.name, []) } else { schema };
        let leaves = schema.leaves();
        let of_kind = |scalar| match self.is_texture() || scalar == self.element.scalar() {
            true => range.clone(),
            false => default_range(scalar),
        };
        let mut ranges: Vec<_> = leaves.iter().map(|leaf| of_kind(leaf.1)).collect();
        for (member, range) in &self.member_ranges {
            let Some(leaf) = leaves.iter().position(|leaf| leaf.0 == *member) else {
                let known = list(leaves.iter().map(|leaf| &leaf.0).filter(|path| !path.is_empty()));
                fail!(Binding, "`{}` has no member `{member}`; it has {known}", schema.name);
            };
            if matches!(leaves[leaf].1, Scalar::Unsigned(_)) && range.start < 0.0 {
                fail!(Usage, "member `{member}` is unsigned, so it cannot lie in {range:?}");
            }
            ranges[leaf] = range.clone();
        }
        let mut words = vec![0u32; (self.size() / 4) as usize];
        draw(schema, &ranges, seed, bytemuck::cast_slice_mut(&mut words));
        Ok(Some(self.data_from(words)))
    }

    /// What a cached choice depends on: all but the values of given data.
    pub(crate) fn fingerprint(&self) -> String {
        let Self { element, shape, fill, layout, image, member_ranges, .. } = self;
        // Stored keys are made of this text, so a plain array's must not change.
        match layout.is_none() && member_ranges.is_empty() {
            true => format!("{element} {shape:?} {fill:?}"),
            false => format!("{:?}", (shape, fill, layout, image, member_ranges)),
        }
    }
}

/// In each of these, `len` is the length of the variable's runtime-sized array, if it has one.
impl Layout {
    pub(super) fn element(&self) -> ElementType {
        self.ty.scalar().and_then(ElementType::of).unwrap_or(ElementType::U8)
    }

    fn array(&self, len: u32, fill: Fill) -> Array {
        let size = self.fixed as u64 + u64::from(len) * self.stride.unwrap_or(0) as u64;
        let Ok(elements) = u32::try_from(size / self.element().size() as u64) else {
            let message = format!("is too large at {size} bytes; use fewer elements");
            return Array::mistaken(Error::new(ErrorKind::Limit, message), None);
        };
        Array { layout: Some(self.clone()), ..Array::new(self.element(), &[elements], fill) }
    }

    /// A buffer whose contents are not defined until a kernel writes them.
    #[must_use]
    pub fn unfilled(&self, len: u32) -> Array {
        self.array(len, Fill::Unfilled)
    }

    /// A buffer of zeros.
    #[must_use]
    pub fn zeros(&self, len: u32) -> Array {
        self.array(len, Fill::Zeros)
    }

    /// Seeded random data, with each member in the range that [`Array::random`] has for its type.
    #[must_use]
    pub fn random(&self, len: u32) -> Array {
        self.array(len, Fill::Random(default_range(self.element().scalar())))
    }

    /// A copy of `values`, which are laid out as the shader expects them, padding included.
    #[must_use]
    pub fn data<T: bytemuck::NoUninit>(&self, values: &[T]) -> Array {
        let (bytes, item): (&[u8], _) = (bytemuck::cast_slice(values), size_of::<T>());
        let stride = self.stride.unwrap_or(self.fixed);
        // Three `[f32; 3]` too many make a whole `vec3f`, so the total alone would not show it.
        let is_list = self.fixed == 0;
        if is_list && !stride.is_multiple_of(item) && !item.is_multiple_of(stride) {
            let message = format!(
                "has elements of {stride} bytes in the shader, but of {item} in Rust; \
                 add the padding that WGSL has"
            );
            return Array::mistaken(Error::new(ErrorKind::Size, message), None);
        }
        let len = bytes.len().saturating_sub(self.fixed) / stride;
        self.array(len.try_into().unwrap_or(u32::MAX), Fill::Data(Data::new(bytes)))
    }
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    fn contents(array: &Array, name: &str, seed: u64) -> Data {
        array.contents(&array.schema(name, []), seed).unwrap().unwrap()
    }

    #[test]
    fn random_data_follows_seed_and_name() {
        let array = Array::random::<f32>([8, 8]);
        assert_eq!(contents(&array, "a", 1), contents(&array, "a", 1));
        assert_ne!(contents(&array, "a", 1), contents(&array, "a", 2));
        assert_ne!(contents(&array, "a", 1), contents(&array, "b", 1));
    }

    #[test]
    fn random_data_fills_its_range_and_stays_inside() {
        let data = contents(&Array::random_in([500], -2..2), "a", 0);
        let seen: std::collections::BTreeSet<i32> =
            data.as_slice().unwrap().iter().copied().collect();
        assert_eq!(Vec::from_iter(seen), [-2, -1, 0, 1]);

        let data = contents(&Array::random::<f16>([50_000]), "a", 0);
        let values: Vec<f64> = data.as_slice::<f16>().unwrap().iter().map(|&v| v.into()).collect();
        assert!(values.iter().all(|value| (-1.0..1.0).contains(value)));
        assert!((values.iter().sum::<f64>() / 50_000.0).abs() < 0.02);
    }

    #[test]
    fn bad_arrays_are_refused() {
        let kind = |array: Array| array.validate_alone("a", 1 << 28).unwrap_err().kind();
        assert_eq!(kind(Array::zeros::<f32>([u32::MAX; 4])), ErrorKind::Limit);
        assert_eq!(kind(Array::zeros::<f32>([4, 0])), ErrorKind::Size);
        assert_eq!(kind(Array::data([2, 2], &[1u32; 3])), ErrorKind::Size);
        assert_eq!(kind(Array::random_in([2], 0.0..f32::NAN)), ErrorKind::Usage);
        assert_eq!(kind(Array::zeros::<f32>([2]).member_in("m", 0..1)), ErrorKind::Usage);
        assert_eq!(kind(Array::random::<f32>([2]).member_in("m", 1..1)), ErrorKind::Usage);
    }
}
