//! What each byte of one buffer or texture means, and what its values are called.

use std::ops::Range;

use crate::shader::reflect::layout::{Layout, Value};
use crate::shader::reflect::scalar::Scalar;

/// A layout, applied to a buffer or texture of a certain size.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    pub name: String,
    pub layout: Layout,
    /// In bytes, and at least the layout's fixed size.
    pub size: usize,
    /// What the buffer holds past the end of the shader's variable.
    pub rest: Scalar,
    /// The bytes in one row of a shape of several dimensions.
    pub row: Option<usize>,
    /// A texture's sides, and the letters of its channels in the order of memory.
    pub texels: Option<(Vec<u32>, &'static str)>,
}

/// The elements that a buffer is a list of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct List {
    pub offset: usize,
    pub stride: usize,
    pub len: usize,
}

impl List {
    pub fn bytes(self, elements: Range<usize>) -> Range<usize> {
        self.offset + elements.start * self.stride..self.offset + elements.end * self.stride
    }
}

impl Schema {
    fn end_of_layout(&self) -> usize {
        let Layout { fixed, stride, .. } = self.layout;
        stride.map_or(fixed, |stride| self.size - (self.size - fixed) % stride)
    }

    /// The layout's leaves, and one for the rest.
    pub fn leaves(&self) -> Vec<(String, Scalar)> {
        let mut leaves = self.layout.ty.leaves();
        leaves.push((String::new(), self.rest));
        leaves
    }

    /// Calls `each` for every value, in the order of memory. Padding has none.
    pub fn visit(&self, mut each: impl FnMut(Value)) {
        let end = self.end_of_layout();
        self.layout.ty.visit(0, 0, end, &mut each);
        let (scalar, leaf) = (self.rest, self.layout.ty.leaves().len());
        for index in end.div_ceil(scalar.size())..self.size / scalar.size() {
            each(Value { offset: index * scalar.size(), scalar, leaf, component: 0 });
        }
    }

    /// The size of its smallest numbers, by which offsets are counted for random data.
    pub fn grain(&self) -> usize {
        self.leaves().iter().map(|leaf| leaf.1.size()).min().unwrap_or(1)
    }

    /// What the value at this offset is called, as `particles[7].id` or `image[3, 40].g`.
    pub fn place(&self, offset: usize) -> String {
        let name = &self.name;
        if let (Some((sides, channels)), Some(stride)) = (&self.texels, self.layout.stride) {
            let mut index = offset / stride;
            let coordinate = |&side: &u32| {
                let coordinate = index % side as usize;
                index /= side as usize;
                coordinate.to_string()
            };
            let texel = sides.iter().map(coordinate).collect::<Vec<_>>().join(", ");
            let channel = offset % stride / (stride / channels.len());
            format!("{name}[{texel}].{}", &channels[channel..=channel])
        } else if self.layout.stride.is_some() || offset < self.layout.fixed {
            format!("{name}{}", self.layout.ty.path(offset))
        } else {
            format!("{name}[{}]", offset / self.rest.size())
        }
    }

    /// The offset and kind of the value that is called `place`.
    pub fn find(&self, place: &str) -> Option<(usize, Scalar)> {
        let found = self.layout.ty.find(place.strip_prefix(&self.name)?)?;
        (found.0.saturating_add(found.1.size()) <= self.size).then_some(found)
    }

    /// The elements of its main array. Where a row of its shape holds several, as `[n, 4]` does for
    /// `array<f32>`, the rows are the elements, so that a record is never taken apart.
    pub fn list(&self) -> List {
        let (offset, len, stride) = self.layout.ty.main_array().unwrap_or((0, Some(1), self.size));
        let bytes = len.map_or(self.end_of_layout() - offset, |len| len * stride);
        let stride = self.row.filter(|row| offset == 0 && row % stride == 0).unwrap_or(stride);
        List { offset, stride, len: bytes / stride }
    }

    /// Greater where it tells more about the contents: numbers of several kinds, less padding, and
    /// more integers, which must match exactly.
    pub fn strictness(&self) -> (bool, usize, usize) {
        let (mut covered, mut integers) = (0, 0);
        self.visit(|value| {
            covered += value.scalar.size();
            integers += usize::from(value.scalar.is_integer());
        });
        (self.layout.ty.scalar().is_none(), covered, integers)
    }
}
