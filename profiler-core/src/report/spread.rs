//! The usual figures of a set of times.

use std::time::Duration;

use crate::text::Nanos;
use crate::timeline::quantile::{median, percentile};

/// The usual figures of a set of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spread {
    /// How many times there are.
    pub count: usize,
    /// The least.
    pub min: Duration,
    /// The mean.
    pub mean: Duration,
    /// The middle one, or the mean of the middle two.
    pub median: Duration,
    /// The least that 99% do not exceed.
    pub p99: Duration,
    /// The greatest.
    pub max: Duration,
}

impl Spread {
    pub(crate) const HEADS: [&str; 5] = ["min", "mean", "median", "p99", "max"];

    pub(crate) fn of(times: impl Iterator<Item = Duration>) -> Option<Self> {
        let times: Vec<_> = times.collect();
        let all = || times.iter().copied();
        let sum: u128 = all().map(|time| time.as_nanos()).sum();
        Some(Self {
            count: times.len(),
            min: all().min()?,
            mean: Duration::from_nanos((sum / times.len() as u128) as u64),
            median: median(all())?,
            p99: percentile(all(), 99.0)?,
            max: all().max()?,
        })
    }

    /// The figures under [`HEADS`](Self::HEADS).
    pub(crate) fn cells(&self) -> [String; 5] {
        [self.min, self.mean, self.median, self.p99, self.max].map(|x| Nanos::from(x).to_string())
    }
}
