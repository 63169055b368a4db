//! Compares an output with what it should be.

use crate::kernel::{Data, ElementType};

/// How many wrong elements a [`Mismatch`] lists.
const LISTED: usize = 8;

/// One wrong element of an output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Its place in the buffer, counted in elements.
    pub index: usize,
    /// What the candidate wrote. `None` where it wrote nothing.
    pub found: Option<f64>,
    /// What it should have written. `None` where the output is compared with nothing.
    pub expected: Option<f64>,
    /// `|found - expected| / (max(|found|, |expected|) + 1)`. It is infinite where nothing was
    /// written, and where a NaN or an infinity is not matched.
    pub error: f64,
}

/// How an output differs from what it should be.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The output's name.
    pub buffer: String,
    /// How many elements it has.
    pub len: usize,
    /// How many are wrong.
    pub count: usize,
    /// How many of the wrong ones were never written.
    pub unwritten: usize,
    /// The first of those with the largest error.
    pub worst: Difference,
    /// The first eight.
    pub first: Vec<Difference>,
}

/// A few units of rounding error for each of some hundreds of operations.
pub(super) fn default_tolerance(element: ElementType) -> f64 {
    if element == ElementType::F16 { 1e-2 } else { 1e-4 }
}

/// The error of `found`, or `None` where it passes.
fn error(found: f64, expected: f64, tolerance: f64) -> Option<f64> {
    if found == expected || (found.is_nan() && expected.is_nan()) {
        return None;
    }
    if !found.is_finite() || !expected.is_finite() {
        return Some(f64::INFINITY);
    }
    let error = (found - expected).abs() / (found.abs().max(expected.abs()) + 1.0);
    (error >= tolerance).then_some(error)
}

pub(super) fn compare(
    buffer: &str,
    found: &Data,
    expected: Option<&Data>,
    tolerance: f64,
    unwritten: impl Fn(usize) -> bool,
) -> Option<Mismatch> {
    let element = found.element_type();
    let tolerance = if element.is_float() { tolerance } else { 0.0 };
    let mut differences = (0..found.len()).filter_map(|index| {
        let expected = expected.map(|data| element.value(data.bits(index)));
        if unwritten(index) {
            return Some(Difference { index, found: None, expected, error: f64::INFINITY });
        }
        let value = element.value(found.bits(index));
        let error = error(value, expected?, tolerance)?;
        Some(Difference { index, found: Some(value), expected, error })
    });
    let worst = differences.next()?;
    let (buffer, len) = (buffer.to_owned(), found.len());
    let mut mismatch = Mismatch { buffer, len, count: 0, unwritten: 0, worst, first: Vec::new() };
    for difference in std::iter::once(worst).chain(differences) {
        mismatch.count += 1;
        mismatch.unwritten += usize::from(difference.found.is_none());
        if difference.error > mismatch.worst.error {
            mismatch.worst = difference;
        }
        if mismatch.first.len() < LISTED {
            mismatch.first.push(difference);
        }
    }
    Some(mismatch)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Element, f16};

    fn differ<T: Element>(found: &[T], expected: &[T], tolerance: f64) -> Option<Mismatch> {
        compare("out", &Data::new(found), Some(&Data::new(expected)), tolerance, |_| false)
    }

    #[test]
    fn nan_matches_nan_and_an_infinity_its_own_sign() {
        let (nan, inf) = (f32::NAN, f32::INFINITY);
        assert_eq!(differ(&[nan, inf, -inf, 0.0], &[-nan, inf, -inf, -0.0], 0.0), None);
        let mismatch = differ(&[nan, 1.0, inf, inf, nan], &[1.0, nan, -inf, f32::MAX, inf], 10.0);
        assert_eq!(mismatch.map(|m| (m.count, m.worst.error)), Some((5, f64::INFINITY)));
    }

    #[test]
    fn the_tolerance_is_relative_and_zero_is_exact() {
        assert_eq!(differ(&[1000.5f32, 1e-5], &[1000.0, 0.0], 1e-3), None);
        assert!(differ(&[1002.0f32], &[1000.0], 1e-3).is_some());
        assert!(differ(&[3.0f32], &[2.0], 0.25).is_some(), "an error that reaches it fails");
        assert!(differ(&[f32::from_bits(1)], &[0.0], 0.0).is_some());
        assert!(differ(&[f16::from_f32(1.5)], &[f16::ONE], 0.1).is_some());
        assert!(differ(&[f32::MAX], &[f32::MIN], 1.0).is_some());
    }

    #[test]
    fn integers_are_exact_at_any_tolerance() {
        assert!(differ(&[u32::MAX], &[u32::MAX - 1], 0.5).is_some());
        assert_eq!(differ(&[-7], &[-8], 0.5).unwrap().worst.found, Some(-7.0));
    }

    #[test]
    fn it_gives_the_count_the_worst_and_the_first() {
        let mut found = [1.0f32; 40];
        found[10..30].fill(1.5);
        found[25] = 9.0;
        let mismatch = differ(&found, &[1.0; 40], 1e-3).unwrap();
        assert_eq!((mismatch.count, mismatch.worst.index, mismatch.worst.error), (20, 25, 0.8));
        assert!(mismatch.first.iter().map(|difference| difference.index).eq(10..18));
    }
}
