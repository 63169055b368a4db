//! Seeded random contents. A generator of our own gives a seed the same data in every release.

use std::ops::Range;

use super::schema::Schema;
use crate::shader::reflect::scalar::Scalar;

/// The SplitMix64 step.
pub(crate) fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

pub(super) fn default_range(scalar: Scalar) -> Range<f64> {
    match scalar {
        Scalar::Float(_) | Scalar::Snorm(_) => -1.0..1.0,
        Scalar::Unorm(_) => 0.0..1.0,
        Scalar::Signed(_) => -100.0..100.0,
        Scalar::Unsigned(_) => 0.0..100.0,
    }
}

/// Fills `bytes` with values from the range of their leaf. They depend on the seed and the name
/// alone, so adding a buffer changes no other.
pub(super) fn draw(schema: &Schema, ranges: &[Range<f64>], seed: u64, bytes: &mut [u8]) {
    let stream = schema.name.bytes().fold(mix(seed), |state, byte| mix(state ^ u64::from(byte)));
    let grain = schema.grain();
    schema.visit(|value| {
        let (range, bytes) = (&ranges[value.leaf], &mut bytes[value.offset..]);
        let index = (value.offset / grain) as u64;
        let unit = (mix(stream ^ mix(index)) >> 11) as f64 / (1u64 << 53) as f64;
        value.scalar.write(range.start + unit * (range.end - range.start), bytes);
        // Rounding can reach the end of the range, which is not part of it.
        if value.scalar.read(bytes) >= range.end {
            value.scalar.write(range.start, bytes);
        }
    });
}
