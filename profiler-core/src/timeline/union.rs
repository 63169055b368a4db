//! The union of intervals of time, which counts their overlap once and can stay within bounded memory.

use std::collections::VecDeque;

use super::order::sort_by_number;

/// How many of the newest cells `compact` keeps exact, and how many it pools the older ones into.
const KEPT: usize = 2048;

/// A stretch of a clock, and how much of it was busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BusyCell {
    pub start: u64,
    pub end: u64,
    pub busy: u64,
}

impl BusyCell {
    /// A cell that was busy from `start` to `end`.
    #[inline]
    pub fn solid(start: u64, end: u64) -> Self {
        Self { start, end, busy: end - start }
    }

    fn is_solid(&self) -> bool {
        self.busy == self.end - self.start
    }

    fn covers(&self, other: &Self) -> bool {
        self.is_solid() && self.start <= other.start && other.end <= self.end
    }

    /// Joins two cells that overlap or touch. Also returns the most time that may now count twice.
    fn join(self, other: Self) -> (Self, u64) {
        let whole = Self::solid(self.start.min(other.start), self.end.max(other.end));
        if (self.is_solid() && other.is_solid()) || self.covers(&other) || other.covers(&self) {
            return (whole, 0);
        }
        let shared = self.end.min(other.end) - self.start.max(other.start);
        let busy = self.busy.saturating_add(other.busy).min(whole.busy);
        (Self { busy, ..whole }, shared.min(self.busy).min(other.busy))
    }
}

/// A union of intervals, which is updated as each one arrives.
///
/// [`compact`](Self::compact) pools old intervals into cells that forget where their gaps were. The
/// total stays exact unless a later interval covers part of such a cell. `doubt` then bounds the error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Union {
    /// The cells are sorted, and no two of them touch.
    cells: VecDeque<BusyCell>,
    total: u64,
    /// At most this much time was counted twice.
    pub doubt: u64,
}

impl Union {
    /// The union of cells in any order.
    pub fn of(mut cells: Vec<BusyCell>) -> Self {
        sort_by_number(&mut cells, &|cell| cell.start.into());
        // Solid cells always join exactly, so they are joined before they meet a pooled one.
        let mut union = Self::default();
        cells.iter().filter(|cell| cell.is_solid()).for_each(|&cell| union.add(cell));
        cells.retain(|cell| !cell.is_solid());
        if !cells.is_empty() {
            cells.extend(std::mem::take(&mut union).cells);
            sort_by_number(&mut cells, &|cell| cell.start.into());
            cells.into_iter().for_each(|cell| union.add(cell));
        }
        union
    }

    pub fn cells(&self) -> &VecDeque<BusyCell> {
        &self.cells
    }

    /// The first start and the last end.
    #[inline]
    pub fn range(&self) -> Option<(u64, u64)> {
        Some((self.cells.front()?.start, self.cells.back()?.end))
    }

    /// The busy time of all cells.
    #[inline]
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Adds a cell. That is quickest if the cell lies after all others.
    #[inline]
    pub fn add(&mut self, cell: BusyCell) {
        if self.cells.back().is_none_or(|last| last.end < cell.start) {
            self.total += cell.busy;
            self.cells.push_back(cell);
        } else {
            self.insert(cell);
        }
    }

    #[inline(never)]
    fn insert(&mut self, mut cell: BusyCell) {
        let from = self.cells.partition_point(|known| known.end < cell.start);
        let to = self.cells.partition_point(|known| known.start <= cell.end);
        let new = cell;
        for known in self.cells.drain(from..to) {
            self.total -= known.busy;
            if !new.covers(&known) {
                let (joined, doubt) = cell.join(known);
                (cell, self.doubt) = (joined, self.doubt.saturating_add(doubt));
            }
        }
        self.total += cell.busy;
        self.cells.insert(from, cell);
    }

    pub fn add_all(&mut self, other: &Self) {
        if other.cells.len() > KEPT {
            // Inserting many cells among many others would take quadratic time.
            let all = Self::of(self.cells.iter().chain(&other.cells).copied().collect());
            *self = Self { doubt: all.doubt.saturating_add(self.doubt), ..all };
        } else {
            other.cells.iter().for_each(|&cell| self.add(cell));
        }
        self.doubt = self.doubt.saturating_add(other.doubt);
    }

    /// Moves the cells of `other` into `self`. The smaller union is added to the larger, which keeps a
    /// deep tree of spans cheap.
    #[inline]
    pub fn absorb(&mut self, other: &mut Self) {
        if other.cells.len() > self.cells.len() {
            std::mem::swap(self, other);
        }
        if !other.cells.is_empty() {
            self.add_all(other);
            other.clear();
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.cells.clear();
        (self.total, self.doubt) = (0, 0);
    }

    /// Keeps the number of cells bounded, at a constant cost for each that was added.
    #[inline]
    pub fn compact(&mut self) {
        if self.cells.len() > 4 * KEPT {
            self.pool();
        }
    }

    #[cold]
    fn pool(&mut self) {
        let cells = self.cells.make_contiguous();
        let (old, new) = cells.split_at(cells.len() - KEPT);
        let pooled = old.chunks(old.len().div_ceil(KEPT)).map(|run| BusyCell {
            start: run[0].start,
            end: run[run.len() - 1].end,
            busy: run.iter().map(|cell| cell.busy).sum(),
        });
        self.cells = pooled.chain(new.iter().copied()).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_overlap_once_in_any_order_and_grouping() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut covered, mut cells) = ([false; 330], Vec::new());
            let mut parts = [(); 3].map(|()| Union::default());
            for _ in 0..random.usize(1..30) {
                let start = random.usize(..300);
                let end = start + random.usize(1..30);
                covered[start..end].fill(true);
                cells.push(BusyCell::solid(start as u64, end as u64));
                parts[random.usize(..3)].add(cells[cells.len() - 1]);
            }
            let mut all = Union::default();
            parts.iter_mut().for_each(|part| all.absorb(part));
            let ticks: Vec<u64> = (0..330).filter(|&tick| covered[tick as usize]).collect();
            assert_eq!((all.total(), all.doubt), (ticks.len() as u64, 0));
            assert_eq!(all.range(), Some((ticks[0], ticks[ticks.len() - 1] + 1)));
            assert_eq!(all, Union::of(cells));
        }
    }

    /// Busy for 3 of every 10 ticks, from `offset` on.
    fn pooled(offset: u64) -> Union {
        let mut union = Union::default();
        for step in 0..100_000 {
            union.add(BusyCell::solid(10 * step + offset, 10 * step + offset + 3));
            union.compact();
        }
        union
    }

    #[test]
    fn an_endless_call_keeps_its_total_in_bounded_memory() {
        let (mut all, mut other) = (pooled(5), pooled(0));
        assert!(all.cells.len() <= 4 * KEPT);
        all.absorb(&mut other);
        assert_eq!((all.total(), all.range()), (600_000, Some((0, 999_998))));
    }

    #[test]
    fn doubt_bounds_what_late_intervals_count_twice() {
        let (mut random, known) = (fastrand::Rng::with_seed(1), pooled(0));
        for _ in 0..200 {
            let start = random.u64(..900_000);
            let end = start + random.u64(1..100_000);
            let exact = 300_000 + (start..end).filter(|tick| tick % 10 >= 3).count() as u64;
            let mut union = known.clone();
            union.add(BusyCell::solid(start, end));
            assert!((union.total() - union.doubt..=union.total()).contains(&exact));
        }
    }
}
