//! The usual figures of a set of times.

use std::time::Duration;

use super::text::Nanos;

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
        let mut times: Vec<_> = times.map(|time| Nanos::from(time).0).collect();
        times.sort_unstable();
        let (count, at) = (times.len(), Duration::from_nanos);
        let sum: u128 = times.iter().copied().map(u128::from).sum();
        Some(Self {
            count,
            min: at(*times.first()?),
            mean: at((sum / count as u128) as u64),
            median: at(times[(count - 1) / 2].midpoint(times[count / 2])),
            p99: at(times[count - count / 100 - 1]),
            max: at(times[count - 1]),
        })
    }

    /// The figures under [`HEADS`](Self::HEADS).
    pub(crate) fn cells(&self) -> [String; 5] {
        [self.min, self.mean, self.median, self.p99, self.max].map(|x| Nanos::from(x).to_string())
    }
}
