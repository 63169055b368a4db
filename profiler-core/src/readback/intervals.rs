//! The union of the intervals beneath a span, updated as each one arrives.

use std::collections::VecDeque;

/// Beyond this many separate intervals, the older half is *pooled*: dropped from the list, but still
/// counted in `busy`. So a call that never returns takes bounded memory.
const MAX_INTERVALS: usize = 16_384;

#[derive(Default)]
pub(super) struct Union {
    /// The intervals before `last`, sorted and disjoint.
    earlier: VecDeque<(u64, u64)>,
    last: Option<(u64, u64)>,
    /// The earliest start.
    start: u64,
    /// The total length of the intervals, including the pooled ones.
    busy: u64,
}

impl Union {
    /// The first start and the last end.
    #[inline]
    pub fn range(&self) -> Option<(u64, u64)> {
        self.last.map(|(_, end)| (self.start, end))
    }

    #[inline]
    pub fn busy(&self) -> u64 {
        self.busy
    }

    #[inline]
    pub fn add(&mut self, (start, end): (u64, u64)) {
        let Some(last) = self.last else {
            (self.last, self.start, self.busy) = (Some((start, end)), start, end - start);
            return;
        };
        if start >= last.0 && start <= last.1 {
            self.busy += end.saturating_sub(last.1);
            self.last = Some((last.0, last.1.max(end)));
            return;
        }
        self.earlier.push_back(last);
        if start > last.1 {
            self.busy += end - start;
            self.last = Some((start, end));
        } else {
            self.insert(start, end);
        }
        if self.earlier.len() > MAX_INTERVALS {
            self.earlier.drain(..MAX_INTERVALS / 2);
        }
    }

    /// Merges in an interval that arrived out of order. The caller must first push `last` onto
    /// `earlier`.
    fn insert(&mut self, mut start: u64, mut end: u64) {
        let from = self.earlier.partition_point(|known| known.1 < start);
        let to = self.earlier.partition_point(|known| known.0 <= end);
        for known in self.earlier.drain(from..to) {
            (start, end) = (start.min(known.0), end.max(known.1));
            self.busy -= known.1 - known.0;
        }
        self.earlier.insert(from, (start, end));
        self.busy += end - start;
        self.start = self.start.min(start);
        self.last = self.earlier.pop_back();
    }

    /// Moves the intervals of `other` into `self`. It takes time in proportion to the smaller union,
    /// which keeps a deep tree cheap.
    #[inline]
    pub fn absorb(&mut self, other: &mut Self) {
        if other.last.is_some() {
            if other.earlier.len() > self.earlier.len() {
                std::mem::swap(self, other);
            }
            self.add_all(other);
            other.clear();
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        let mut pooled = other.busy;
        for &(start, end) in other.earlier.iter().chain(&other.last) {
            pooled -= end - start;
            self.add((start, end));
        }
        if pooled > 0 {
            (self.busy, self.start) = (self.busy + pooled, self.start.min(other.start));
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.earlier.clear();
        (self.last, self.busy) = (None, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_overlap_once_in_any_order_and_grouping() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut covered = [false; 330];
            let mut parts = [(); 3].map(|()| Union::default());
            for _ in 0..random.usize(1..30) {
                let start = random.usize(..300);
                let end = start + random.usize(1..30);
                covered[start..end].fill(true);
                parts[random.usize(..3)].add((start as u64, end as u64));
            }
            let mut all = Union::default();
            parts.iter_mut().for_each(|part| all.absorb(part));
            let ticks: Vec<u64> = (0..330).filter(|&tick| covered[tick as usize]).collect();
            assert_eq!(all.busy(), ticks.len() as u64);
            assert_eq!(all.range(), Some((ticks[0], ticks[ticks.len() - 1] + 1)));
        }
    }

    #[test]
    fn an_endless_call_keeps_its_sum_in_bounded_memory() {
        let (mut long, mut all) = (Union::default(), Union::default());
        (0..100_000).for_each(|step| long.add((10 * step + 5, 10 * step + 8)));
        assert!(long.earlier.len() <= MAX_INTERVALS);
        all.add((0, 1));
        all.absorb(&mut long);
        assert_eq!((all.busy(), all.range()), (300_001, Some((0, 999_998))));
    }
}
