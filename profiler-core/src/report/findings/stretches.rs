//! A set of stretches of time.

use std::ops::Range;

pub(super) fn length(stretch: &Range<u64>) -> u64 {
    stretch.end.saturating_sub(stretch.start)
}

/// Sorted and apart, each with the length of all before it.
#[derive(Default)]
pub(super) struct Stretches(Vec<(Range<u64>, u64)>);

impl FromIterator<Range<u64>> for Stretches {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(stretches: I) -> Self {
        let mut all: Vec<_> = stretches.into_iter().filter(|stretch| !stretch.is_empty()).collect();
        all.sort_unstable_by_key(|stretch| stretch.start);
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
}

impl Stretches {
    pub fn total(&self) -> u64 {
        self.0.last().map_or(0, |(last, before)| before + length(last))
    }

    /// How much of `stretch` they cover.
    pub fn overlap(&self, stretch: &Range<u64>) -> u64 {
        self.until(stretch.end).saturating_sub(self.until(stretch.start))
    }

    /// The parts of `stretch` that they do not cover.
    pub fn holes(&self, stretch: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.0.partition_point(|(known, _)| known.end <= stretch.start);
        let within = self.0[first..].iter().map(|(known, _)| known.clone());
        let within = within.take_while(move |known| known.start < stretch.end);
        let holes = within.chain(std::iter::once(stretch.end..stretch.end));
        let holes = holes.scan(stretch.start, |from, known| {
            Some(std::mem::replace(from, known.end)..known.start)
        });
        holes.filter(|hole| !hole.is_empty())
    }

    fn until(&self, time: u64) -> u64 {
        let begun = &self.0[..self.0.partition_point(|(known, _)| known.start < time)];
        begun.last().map_or(0, |(last, before)| before + (time.min(last.end) - last.start))
    }
}
