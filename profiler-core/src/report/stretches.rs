//! Arithmetic on sets of stretches of time: their overlap, difference and intersection.

use std::ops::Range;

use crate::timeline::union::{BusyCell, Union};

pub(super) fn length(stretch: &Range<u64>) -> u64 {
    stretch.end.saturating_sub(stretch.start)
}

/// The cells of a `Union`, each with the length of all before it, so that `overlap` is two searches.
#[derive(Clone, Debug, Default)]
pub(super) struct Stretches(Vec<(Range<u64>, u64)>);

impl FromIterator<Range<u64>> for Stretches {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(stretches: I) -> Self {
        Self::new(stretches.into_iter().collect())
    }
}

impl Stretches {
    pub fn new(all: Vec<Range<u64>>) -> Self {
        let all = all.into_iter().filter(|stretch| !stretch.is_empty());
        let union = Union::of(all.map(|it| BusyCell::solid(it.start, it.end)).collect());
        let mut stretches = Self::default();
        for cell in union.cells() {
            stretches.0.push((cell.start..cell.end, stretches.total()));
        }
        stretches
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
