//! How far a number may lie from the expected one.

use crate::shader::reflect::layout::Value;
use crate::shader::reflect::scalar::Scalar;
use crate::timeline::quantile::percentile;

/// The smallest `f16` above zero. Rounding alone moves small values by this much.
const F16_STEP: f64 = 1.0 / (1 << 24) as f64;
/// Each component of a vector has its own magnitude, since `w` is often a mass or an id. One with
/// fewer values than this may be small by chance, and goes by the others too.
const ENOUGH: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tolerance {
    relative: f64,
    absolute: f64,
    /// The typical magnitude of the expected values.
    pub typical: f64,
}

impl Tolerance {
    pub fn is_exact(self) -> bool {
        self.relative == 0.0 && self.absolute == 0.0
    }

    /// The error of `found`, or `None` where it matches.
    pub fn error(self, found: f64, expected: f64) -> Option<f64> {
        if found == expected || (found.is_nan() && expected.is_nan()) {
            return None;
        }
        if !found.is_finite() || !expected.is_finite() {
            return Some(f64::INFINITY);
        }
        let (apart, larger) = ((found - expected).abs(), found.abs().max(expected.abs()));
        (apart > self.relative * larger + self.absolute).then(|| apart / (larger + self.typical))
    }
}

/// The magnitudes of an output's expected values, for each component of each leaf.
pub(super) struct Magnitudes(Vec<[Vec<f64>; 4]>);

impl Magnitudes {
    pub fn new(leaves: usize) -> Self {
        Self(vec![Default::default(); leaves])
    }

    pub fn add(&mut self, value: Value, expected: f64) {
        if expected != 0.0 && expected.is_finite() {
            self.0[value.leaf][value.component].push(expected.abs());
        }
    }

    /// The tolerance of each component of each leaf, given what the user set.
    pub fn tolerances(
        self,
        leaves: &[Scalar],
        relative: Option<f64>,
        absolute: Option<f64>,
        integers_only: bool,
    ) -> Vec<[Tolerance; 4]> {
        let of_leaf = |(components, &scalar): ([Vec<f64>; 4], &Scalar)| {
            let own = components.map(|values| (values.len(), typical(values)));
            let siblings =
                lower_median(own.iter().filter(|own| own.0 > 0).map(|own| own.1).collect());
            own.map(|(count, own)| {
                let typical = if count < ENOUGH { own.max(siblings) } else { own };
                let (relative, absolute) = match scalar {
                    Scalar::Float(size) => {
                        let relative = relative.unwrap_or(if size == 2 { 1e-2 } else { 1e-4 });
                        let step = if size == 2 && relative > 0.0 { F16_STEP } else { 0.0 };
                        (relative, absolute.unwrap_or(relative * typical + step))
                    }
                    // A value on the border between two codes may round either way.
                    Scalar::Unorm(_) | Scalar::Snorm(_) => {
                        let step = if relative == Some(0.0) { 0.0 } else { 1.5 / scalar.steps() };
                        (relative.unwrap_or(0.0), absolute.map_or(step, |given| given + 1e-9))
                    }
                    _ => (0.0, absolute.filter(|_| integers_only).unwrap_or(0.0)),
                };
                Tolerance { relative, absolute, typical }
            })
        };
        self.0.into_iter().zip(leaves).map(of_leaf).collect()
    }
}

/// A maximum or a mean would let one huge value excuse errors in all the others. So would a plain
/// median where most values are a marker such as 1e30, and hence each magnitude counts once.
fn typical(mut magnitudes: Vec<f64>) -> f64 {
    magnitudes.sort_unstable_by(f64::total_cmp);
    magnitudes.dedup();
    lower_median(magnitudes)
}

/// Never a value between two, which of 1 and 1e30 would be huge.
fn lower_median(values: Vec<f64>) -> f64 {
    percentile(values, 50.0).unwrap_or(0.0)
}
