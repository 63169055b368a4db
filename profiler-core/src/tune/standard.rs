//! What one output should be, and the comparison with it.

use std::ops::Range;

use super::mismatch::{Difference, Mismatch};
use super::pairing::{Key, pair};
use super::rule::Compare;
use super::tolerance::{Magnitudes, Tolerance};
use crate::kernel::Data;
use crate::kernel::random::mix;
use crate::kernel::schema::{List, Schema};
use crate::shader::reflect::layout::Value;
use crate::shader::reflect::scalar::Scalar;

/// How many wrong values a [`Mismatch`] lists.
const LISTED: usize = 8;

pub(super) struct Standard<'s> {
    schema: &'s Schema,
    expected: Data,
    list: List,
    /// The elements of the list that count.
    elements: Range<usize>,
    /// The values of one element, with their offsets in it.
    members: Vec<Value>,
    unordered: bool,
    tolerances: Vec<[Tolerance; 4]>,
}

impl<'s> Standard<'s> {
    /// `count` is the value that [`Compare::up_to`] names, and `relative` the tuner's tolerance.
    pub fn new(
        schema: &'s Schema,
        expected: Data,
        rule: &Compare,
        count: Option<usize>,
        relative: Option<f64>,
    ) -> Self {
        let list = schema.list();
        let Range { start, end } = rule.part.clone().unwrap_or(0..list.len);
        // A counter goes on past the end of a list that is full.
        let elements = start..count.map_or(end, |count| end.min(start.saturating_add(count)));
        let (members, tolerances) = Default::default();
        let unordered = rule.unordered;
        let mut standard =
            Self { schema, expected, list, elements, members, unordered, tolerances };

        let leaves: Vec<_> = schema.leaves().into_iter().map(|leaf| leaf.1).collect();
        let (mut magnitudes, mut members) = (Magnitudes::new(leaves.len()), Vec::new());
        let (bytes, first) = (standard.expected.as_bytes(), list.bytes(start..start + 1));
        let mut integers_only = true;
        standard.visit(|value| {
            integers_only &= value.scalar.is_integer();
            if !value.scalar.is_integer() {
                magnitudes.add(value, value.scalar.read(&bytes[value.offset..]));
            }
            if first.contains(&value.offset) {
                members.push(Value { offset: value.offset - first.start, ..value });
            }
        });
        let relative = rule.relative.or(relative);
        standard.tolerances =
            magnitudes.tolerances(&leaves, relative, rule.absolute, integers_only);
        standard.members = members;
        standard
    }

    /// Calls `each` for the values that count.
    fn visit(&self, mut each: impl FnMut(Value)) {
        let all = self.list.bytes(0..self.list.len);
        let chosen = self.list.bytes(self.elements.clone());
        self.schema.visit(|value @ Value { offset, .. }| {
            if (chosen.start <= offset && offset < chosen.end) || !all.contains(&offset) {
                each(value);
            }
        });
    }

    /// The error of the value that `found` begins with, or `None` where it matches.
    fn error(&self, value: Value, found: &[u8], expected: &[u8]) -> Option<f64> {
        let Value { scalar, leaf, component, .. } = value;
        if scalar.bits(found) == scalar.bits(expected) {
            return None;
        }
        let tolerance = self.tolerances[leaf][component];
        let error = tolerance.error(scalar.read(found), scalar.read(expected));
        // Two integers of 64 bits may round to the same `f64`.
        error.or((scalar.is_integer() && tolerance.is_exact()).then_some(f64::EPSILON))
    }

    /// The elements that count.
    fn elements<'b>(&self, bytes: &'b [u8]) -> impl Iterator<Item = &'b [u8]> {
        bytes[self.list.bytes(self.elements.clone())].chunks(self.list.stride)
    }

    fn key(&self, element: &[u8]) -> Key {
        let mut key = Key::default();
        for &Value { offset, scalar, leaf, component } in &self.members {
            let tolerance = self.tolerances[leaf][component];
            // Adding zero makes -0 into 0.
            let number = scalar.read(&element[offset..]) + 0.0;
            if number.is_finite() && !tolerance.is_exact() {
                // Uneven weights, so that the points of a grid do not all sort to a few places.
                let weight = 1.0 + mix(offset as u64) as f64 / u64::MAX as f64;
                let scale = if tolerance.typical > 0.0 { tolerance.typical } else { 1.0 };
                key.near += weight * number / scale;
            } else {
                let bits = if number.is_nan() { u64::MAX } else { number.to_bits() };
                key.exact = mix(key.exact ^ bits);
            }
        }
        key
    }

    /// The expected bytes, with their elements in the order of those in `found`.
    fn in_order_of(&self, found: &[u8]) -> Vec<u8> {
        let expected = self.expected.as_bytes();
        let [ours, theirs] = [found, expected].map(|all| Vec::from_iter(self.elements(all)));
        let [our_keys, their_keys] =
            [&ours, &theirs].map(|all| Vec::from_iter(all.iter().map(|element| self.key(element))));
        let partners = pair(&our_keys, &their_keys, |i, j| {
            let mut members = self.members.iter();
            members.all(|&v| self.error(v, &ours[i][v.offset..], &theirs[j][v.offset..]).is_none())
        });
        let mut ordered = expected.to_vec();
        let places = ordered[self.list.bytes(self.elements.clone())].chunks_mut(self.list.stride);
        places.zip(partners).for_each(|(place, partner)| place.copy_from_slice(theirs[partner]));
        ordered
    }

    /// The same for two lists that have the same elements to the bit, in whatever order.
    fn checksum(&self, bytes: &[u8]) -> u64 {
        let of_element = |element: &[u8]| {
            let bits = self.members.iter().map(|value| value.scalar.bits(&element[value.offset..]));
            bits.fold(0, |hash, bits| mix(hash ^ bits))
        };
        self.elements(bytes).map(of_element).fold(0, u64::wrapping_add)
    }

    /// `is_unwritten` says of the value of some kind at some offset whether nothing wrote it.
    pub fn compare(
        &self,
        found: &Data,
        is_unwritten: impl Fn(usize, Scalar) -> bool,
    ) -> Option<Mismatch> {
        let grain = found.element_type().size();
        let is_same = *found == self.expected;
        let ordered = (self.unordered && !is_same).then(|| self.in_order_of(found.as_bytes()));
        let (found, expected) =
            (found.as_bytes(), ordered.as_deref().unwrap_or(self.expected.as_bytes()));
        let in_list = self.list.bytes(self.elements.clone());
        let (mut len, mut count, mut unwritten, mut only_the_list) = (0, 0, 0, true);
        let (mut first, mut worst) = (Vec::new(), None::<(usize, Difference)>);
        self.visit(|value @ Value { offset, scalar, .. }| {
            len += 1;
            let (found, error) = if is_unwritten(offset, scalar) {
                (None, f64::INFINITY)
            } else if !is_same
                && let Some(error) = self.error(value, &found[offset..], &expected[offset..])
            {
                (Some(scalar.read(&found[offset..])), error)
            } else {
                return;
            };
            let expected = Some(scalar.read(&expected[offset..]));
            let difference = Difference { index: offset / grain, found, expected, error };
            count += 1;
            unwritten += usize::from(found.is_none());
            only_the_list &= in_list.contains(&offset);
            if worst.is_none_or(|(_, worst)| error > worst.error) {
                worst = Some((offset, difference));
            }
            if first.len() < LISTED {
                first.push((offset, difference));
            }
        });
        let (offset, worst) = worst?;
        Some(Mismatch {
            buffer: self.schema.name.clone(),
            len,
            count,
            unwritten,
            worst,
            worst_place: self.schema.place(offset),
            first_place: self.schema.place(first[0].0),
            first: first.into_iter().map(|(_, difference)| difference).collect(),
            reordered: only_the_list
                && unwritten == 0
                && self.checksum(found) == self.checksum(expected),
        })
    }
}

#[cfg(test)]
mod tests;
