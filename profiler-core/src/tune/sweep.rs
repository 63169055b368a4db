//! Candidates for every combination of some constants.

use std::fmt;

use super::candidate::Candidate;
use crate::kernel::Kernel;

/// Every combination of the values of some constants.
///
/// ```
/// use gpu_profile::tune::Sweep;
///
/// let sweep = Sweep::new("blur")
///     .over("X", [8, 16, 32])
///     .over("Y", [8, 16])
///     .filter(|point| point.int("X") * point.int("Y") <= 256);
/// assert_eq!(sweep.points().len(), 5);
/// assert_eq!(sweep.points()[1].to_string(), "blur X=8 Y=16");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sweep(Vec<Point>);

impl Sweep {
    /// A sweep whose candidates' names begin with `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self(vec![Point { name: name.into(), values: Vec::new() }])
    }

    /// Combines each point so far with each of these values of an `override` or `const`.
    pub fn over(self, constant: &str, values: impl IntoIterator<Item: Into<f64>>) -> Self {
        let values: Vec<f64> = values.into_iter().map(Into::into).collect();
        let with = |point: &Point, value| {
            let mut point = point.clone();
            point.values.retain(|(name, _)| name != constant);
            point.values.push((constant.to_owned(), value));
            point
        };
        Self(
            self.0
                .iter()
                .flat_map(|point| values.iter().map(|&value| with(point, value)))
                .collect(),
        )
    }

    /// Keeps the points so far for which `keep` is true.
    pub fn filter(mut self, keep: impl FnMut(&Point) -> bool) -> Self {
        self.0.retain(keep);
        self
    }

    /// The points, from which to make candidates of several kernels or of closures.
    #[must_use]
    pub fn points(&self) -> &[Point] {
        &self.0
    }

    /// A candidate for each point: the kernel that `kernel` returns, with the point's constants set.
    /// The closure is the place for a work size that depends on them.
    pub fn candidates<'a>(&self, mut kernel: impl FnMut(&Point) -> Kernel) -> Vec<Candidate<'a>> {
        self.0
            .iter()
            .map(|point| Candidate::kernel(point.to_string(), point.apply(kernel(point))))
            .collect()
    }
}

/// One combination of a [`Sweep`]. It displays as the name of its candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    name: String,
    values: Vec<(String, f64)>,
}

impl Point {
    /// The value of a constant, if the sweep is over it.
    #[must_use]
    pub fn get(&self, constant: &str) -> Option<f64> {
        self.values.iter().find(|(name, _)| name == constant).map(|&(_, value)| value)
    }

    /// The value of a constant that is a size.
    ///
    /// # Panics
    /// When the sweep is not over that constant, or the value is no `u32`.
    #[must_use]
    #[track_caller]
    pub fn int(&self, constant: &str) -> u32 {
        match self.get(constant) {
            Some(value) if f64::from(value as u32) == value => value as u32,
            _ => panic!("the point `{self}` has no whole, unsigned constant `{constant}`"),
        }
    }

    /// Sets the point's constants in `kernel`.
    pub fn apply(&self, kernel: Kernel) -> Kernel {
        self.values.iter().fold(kernel, |kernel, (name, value)| kernel.constant(name, *value))
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.values.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}
