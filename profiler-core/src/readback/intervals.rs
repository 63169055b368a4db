//! The union of the intervals beneath a span, kept as they come in.

use std::collections::VecDeque;

/// Beyond this many separate intervals the older half is pooled, so that a call may run for ever.
const MAX_INTERVALS: usize = 16_384;

/// Emptied lists, so that building a span allocates nothing.
pub(super) type Spare = Vec<VecDeque<(u64, u64)>>;

#[derive(Clone, Default)]
pub(super) struct Union {
    /// Sorted and apart, and all before `last`.
    earlier: VecDeque<(u64, u64)>,
    last: Option<(u64, u64)>,
    /// The earliest start.
    start: u64,
    /// The length of them all, those that were pooled too.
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
    pub fn add(&mut self, (start, end): (u64, u64), spare: &mut Spare) {
        let Some(last) = self.last else {
            (self.last, self.start, self.busy) = (Some((start, end)), start, end - start);
            return;
        };
        if start >= last.0 && start <= last.1 {
            self.busy += end.saturating_sub(last.1);
            self.last = Some((last.0, last.1.max(end)));
            return;
        }
        if self.earlier.capacity() == 0 {
            self.earlier = spare.pop().unwrap_or_default();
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

    /// Call it with `last` among the earlier ones.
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

    /// Takes time in proportion to the smaller of the two, which keeps a deep tree cheap.
    #[inline]
    pub fn merge(&mut self, mut other: Self, spare: &mut Spare) {
        if other.last.is_none() {
            return;
        }
        if self.last.is_none() || other.earlier.len() > self.earlier.len() {
            std::mem::swap(self, &mut other);
        }
        let mut pooled = other.busy;
        for interval in other.earlier.iter().copied().chain(other.last) {
            pooled -= interval.1 - interval.0;
            self.add(interval, spare);
        }
        if pooled > 0 {
            (self.busy, self.start) = (self.busy + pooled, self.start.min(other.start));
        }
        other.recycle(spare);
    }

    #[inline]
    pub fn recycle(mut self, spare: &mut Spare) {
        if self.earlier.capacity() > 0 && spare.len() < 64 {
            self.earlier.clear();
            spare.push(self.earlier);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_overlap_once_in_any_order_and_grouping() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut covered, mut spare) = ([false; 330], Spare::new());
            let mut parts = [(); 3].map(|()| Union::default());
            for _ in 0..random.usize(1..30) {
                let start = random.usize(..300);
                let end = start + random.usize(1..30);
                covered[start..end].fill(true);
                parts[random.usize(..3)].add((start as u64, end as u64), &mut spare);
            }
            let mut all = Union::default();
            parts.into_iter().for_each(|part| all.merge(part, &mut spare));
            let ticks: Vec<u64> = (0..330).filter(|&tick| covered[tick as usize]).collect();
            assert_eq!(all.busy(), ticks.len() as u64);
            assert_eq!(all.range(), Some((ticks[0], ticks[ticks.len() - 1] + 1)));
        }
    }

    #[test]
    fn an_endless_call_keeps_its_sum_in_bounded_memory() {
        let (mut long, mut all, mut spare) = (Union::default(), Union::default(), Spare::new());
        (0..100_000).for_each(|step| long.add((10 * step + 5, 10 * step + 8), &mut spare));
        assert!(long.earlier.len() <= MAX_INTERVALS);
        all.add((0, 1), &mut spare);
        all.merge(long, &mut spare);
        assert_eq!((all.busy(), all.range()), (300_001, Some((0, 999_998))));
    }
}
