//! How an output differs from what it should be.

/// One wrong value of an output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Its place in the output, counted in the output's [`ElementType`](crate::kernel::ElementType).
    pub index: usize,
    /// What the candidate wrote. `None` where it wrote nothing.
    pub found: Option<f64>,
    /// What it should have written. `None` where the output is compared with nothing.
    pub expected: Option<f64>,
    /// `|found - expected| / (max(|found|, |expected|) + m)`, where `m` is the median magnitude of
    /// the expected values. It is infinite where nothing was written, and where a NaN or an infinity
    /// is not matched.
    pub error: f64,
}

/// How an output differs from what it should be.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The output's name.
    pub buffer: String,
    /// How many values were compared.
    pub len: usize,
    /// How many are wrong.
    pub count: usize,
    /// How many of the wrong ones were never written.
    pub unwritten: usize,
    /// The first of those with the largest error.
    pub worst: Difference,
    /// What that value is called, as `particles[7].id` or `image[3, 40].g`.
    pub worst_place: String,
    /// The first eight.
    pub first: Vec<Difference>,
    /// What the first is called.
    pub first_place: String,
    /// Whether it holds just the expected elements, in another order.
    pub reordered: bool,
}
