//! The kinds of number that a buffer's member or a texel's channel can be.

use half::f16;

/// Each variant holds the size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Float(usize),
    Signed(usize),
    Unsigned(usize),
    /// A channel that reads as -1 to 1.
    Snorm(usize),
    /// A channel that reads as 0 to 1.
    Unorm(usize),
}

use Scalar::{Float, Signed, Snorm, Unorm, Unsigned};

impl Scalar {
    pub fn size(self) -> usize {
        let (Float(size) | Signed(size) | Unsigned(size) | Snorm(size) | Unorm(size)) = self;
        size
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Signed(_) | Unsigned(_))
    }

    /// How many codes lie between 0 and 1. It is 1 for all but the normalised kinds.
    pub fn steps(self) -> f64 {
        match self {
            Unorm(size) => f64::from((1u32 << (8 * size)) - 1),
            Snorm(size) => f64::from((1u32 << (8 * size - 1)) - 1),
            _ => 1.0,
        }
    }

    /// The bits of the one that `bytes` begins with.
    pub fn bits(self, bytes: &[u8]) -> u64 {
        match (self.size(), bytes) {
            (4, &[a, b, c, d, ..]) => u32::from_le_bytes([a, b, c, d]).into(),
            (size, _) => bytes[..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        }
    }

    /// The value of the one that `bytes` begins with. An integer past 2^53 is rounded.
    pub fn read(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        let signed = |size: usize| ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as f64;
        match self {
            Float(2) => f16::from_bits(bits as u16).into(),
            Float(4) => f32::from_bits(bits as u32).into(),
            Float(_) => f64::from_bits(bits),
            Signed(size) => signed(size),
            Unsigned(_) => bits as f64,
            Snorm(size) => (signed(size) / self.steps()).max(-1.0),
            Unorm(_) => bits as f64 / self.steps(),
        }
    }

    /// Stores `value` at the start of `bytes`. Integers round down, and the others to the nearest.
    pub fn write(self, value: f64, bytes: &mut [u8]) {
        let bits = match self {
            Float(2) => f16::from_f64(value).to_bits().into(),
            Float(4) => (value as f32).to_bits().into(),
            Float(_) => value.to_bits(),
            Signed(_) => value.floor() as i64 as u64,
            Unsigned(_) => value as u64,
            Snorm(_) | Unorm(_) => (value * self.steps()).round() as i64 as u64,
        };
        bytes[..self.size()].copy_from_slice(&bits.to_le_bytes()[..self.size()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_the_bits_that_a_gpu_gives_it() {
        for (scalar, value, bits) in [
            (Float(2), -2.5, 0xc100),
            (Float(4), 1.0, 0x3f80_0000),
            (Float(8), 2.0, 1 << 62),
            (Signed(1), -2.0, 0xfe),
            (Signed(4), -1.0, 0xffff_ffff),
            (Unsigned(2), 513.0, 0x0201),
            (Unorm(1), 0.2, 51),
            (Snorm(2), -1.0, 0x8001),
        ] {
            let mut bytes = [0; 8];
            scalar.write(value, &mut bytes);
            assert_eq!((u64::from_le_bytes(bytes), scalar.read(&bytes)), (bits, value));
        }
        assert_eq!(Snorm(1).read(&[0x80]), -1.0);
    }
}
