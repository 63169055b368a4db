//! The one definition of a median and of a percentile.

use std::cmp::Ordering;
use std::time::Duration;

/// A value that has a median.
pub(crate) trait Sample: Copy {
    fn order(&self, other: &Self) -> Ordering;
    fn halfway(self, other: Self) -> Self;
}

impl Sample for u64 {
    fn order(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }

    fn halfway(self, other: Self) -> Self {
        self.midpoint(other)
    }
}

impl Sample for f64 {
    fn order(&self, other: &Self) -> Ordering {
        self.total_cmp(other)
    }

    fn halfway(self, other: Self) -> Self {
        self.midpoint(other)
    }
}

impl Sample for Duration {
    fn order(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }

    fn halfway(self, other: Self) -> Self {
        self.min(other) + self.abs_diff(other) / 2
    }
}

/// The middle value, or the mean of the middle two. `None` if there is no value.
pub(crate) fn median<T: Sample>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<_> = values.into_iter().collect();
    median_by_rank(values.len() as u64, |rank| Some(select(&mut values, rank)))
}

/// The least value that `percent` of all, from 0 to 100, do not exceed. `None` if there is no value.
pub(crate) fn percentile<T: Sample>(
    values: impl IntoIterator<Item = T>,
    percent: f64,
) -> Option<T> {
    let mut values: Vec<_> = values.into_iter().collect();
    percentile_rank(values.len() as u64, percent).map(|rank| select(&mut values, rank))
}

/// The [`median`] of `count` values, where `at` gives the one with so many others below it.
pub(super) fn median_by_rank<T: Sample>(
    count: u64,
    mut at: impl FnMut(u64) -> Option<T>,
) -> Option<T> {
    Some(at(count.checked_sub(1)? / 2)?.halfway(at(count / 2)?))
}

/// How many of `count` values lie below their [`percentile`].
pub(super) fn percentile_rank(count: u64, percent: f64) -> Option<u64> {
    let covered = (count as f64 * percent / 100.0).ceil() as u64;
    Some(covered.saturating_sub(1).min(count.checked_sub(1)?))
}

fn select<T: Sample>(values: &mut [T], rank: u64) -> T {
    *values.select_nth_unstable_by(rank as usize, T::order).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_the_middle_and_a_percentile_the_nearest_rank() {
        assert_eq!((median([9_u64, 1, 4]), median([9.0, 1.0, 4.0, 2.0])), (Some(4), Some(3.0)));
        assert_eq!(median([3, 1].map(Duration::from_secs)), Some(Duration::from_secs(2)));
        let found =
            [0.0, 50.0, 99.0, 100.0].map(|percent| percentile((1..=200_u64).rev(), percent));
        assert_eq!(found, [1, 100, 198, 200].map(Some));
        assert_eq!((median::<u64>([]), percentile::<u64>([], 99.0)), (None, None));
    }
}
