//! How one output is to be compared.

use std::ops::Range;

use crate::kernel::{Error, fail};

/// How one output is compared, for [`Tuner::compare`](crate::tune::Tuner::compare).
///
/// Two floats match where `|a - b| <= relative * max(|a|, |b|) + absolute`.
///
/// An output's elements are those of the shader's array, or the rows of its shape if they are
/// larger. Members of a struct that stand beside the array are always compared.
///
/// ```
/// use gpu_profile::tune::Compare;
///
/// let loose = Compare::new().relative(1e-2).absolute(1e-6);
/// let compacted = Compare::new().unordered().up_to("draw.instance_count");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compare {
    pub(super) relative: Option<f64>,
    pub(super) absolute: Option<f64>,
    pub(super) part: Option<Range<usize>>,
    pub(super) count: Option<String>,
    pub(super) unordered: bool,
}

impl Compare {
    /// Every value, in order, with the default tolerances.
    pub fn new() -> Self {
        Self::default()
    }

    /// The relative tolerance. By default it is the tuner's, or else 1e-4, or 1e-2 for `f16`.
    pub fn relative(mut self, tolerance: f64) -> Self {
        self.relative = Some(tolerance);
        self
    }

    /// The absolute tolerance. By default it is the relative one times the median of the distinct
    /// expected magnitudes, taken for each member by itself, or one step of a normalised channel.
    ///
    /// It applies to integers only in an output that has nothing else.
    pub fn absolute(mut self, tolerance: f64) -> Self {
        self.absolute = Some(tolerance);
        self
    }

    /// Compares only these elements. The others need not be written.
    pub fn part(mut self, elements: Range<usize>) -> Self {
        self.part = Some(elements);
        self
    }

    /// Compares only as many elements as this integer says. It lies in an output, and is named as
    /// in the shader: `count`, `counts[1]` or `draw.instance_count`.
    pub fn up_to(mut self, count: impl Into<String>) -> Self {
        self.count = Some(count.into());
        self
    }

    /// Lets the elements come in any order, as they do where `atomicAdd` hands out their places.
    pub fn unordered(mut self) -> Self {
        self.unordered = true;
        self
    }
}

pub(super) fn check_not_negative(what: &str, value: Option<f64>) -> Result<(), Error> {
    match value {
        Some(value) if !(value.is_finite() && value >= 0.0) => {
            fail!(Usage, "the {what} is {value}, but must be finite and not negative")
        }
        _ => Ok(()),
    }
}
