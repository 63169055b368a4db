//! A set of stretches of time: the one union of intervals that reports use.

use std::ops::Range;

use crate::timeline::order::sort_by_number;

pub(super) fn length(stretch: &Range<u64>) -> u64 {
    stretch.end.saturating_sub(stretch.start)
}

/// Sorted and apart, each with the length of all before it.
#[derive(Clone, Debug, Default)]
pub(super) struct Stretches(Vec<(Range<u64>, u64)>);

impl FromIterator<Range<u64>> for Stretches {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(stretches: I) -> Self {
        Self::new(stretches.into_iter().collect())
    }
}

impl Stretches {
    pub fn new(mut all: Vec<Range<u64>>) -> Self {
        all.retain(|stretch| !stretch.is_empty());
        sort_by_number(&mut all, &|stretch| stretch.start.into());
        let mut joined = Self::default();
        for next in all {
            let before = joined.total();
            match joined.0.last_mut() {
                Some((last, _)) if next.start <= last.end => last.end = last.end.max(next.end),
                _ => joined.0.push((next, before)),
            }
        }
        joined
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(|(stretch, _)| stretch.clone())
    }

    pub fn total(&self) -> u64 {
        self.0.last().map_or(0, |(last, before)| before + length(last))
    }

    /// How much of `stretch` they cover.
    pub fn overlap(&self, stretch: &Range<u64>) -> u64 {
        self.until(stretch.end).saturating_sub(self.until(stretch.start))
    }

    /// The time that lies in these or in `other`.
    pub fn with(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    /// The time that lies in these and not in `other`.
    pub fn without(&self, other: &Self) -> Self {
        let mut rest = Vec::new();
        for Range { mut start, end } in self.iter() {
            let first = other.0.partition_point(|(known, _)| known.end <= start);
            for (known, _) in other.0[first..].iter().take_while(|(known, _)| known.start < end) {
                rest.push(start..known.start);
                start = known.end;
            }
            rest.push(start..end);
        }
        Self::new(rest)
    }

    /// The time that lies both in these and in `other`.
    pub fn within(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    fn until(&self, time: u64) -> u64 {
        let begun = &self.0[..self.0.partition_point(|(known, _)| known.start < time)];
        begun.last().map_or(0, |(last, before)| before + (time.min(last.end) - last.start))
    }
}

impl From<Range<u64>> for Stretches {
    fn from(stretch: Range<u64>) -> Self {
        Self::new(vec![stretch])
    }
}
