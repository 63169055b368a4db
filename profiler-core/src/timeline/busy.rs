//! The time for which a device was busy, with overlap counted once, in bounded memory.

use std::cmp::Reverse;

/// How many of the newest cells stay exact, and how many the older ones are pooled into.
const KEPT: usize = 2048;

/// A stretch of a device's clock, and how much of it was busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BusyCell {
    pub start: u64,
    pub end: u64,
    pub busy: u64,
}

impl BusyCell {
    fn is_solid(&self) -> bool {
        self.busy == self.end - self.start
    }
}

/// A union of intervals.
///
/// Old intervals are pooled into cells that forget where their gaps were. The sum stays exact
/// unless a latecomer covers part of such a cell, and `doubt` then bounds the error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Busy {
    pub cells: Vec<BusyCell>,
    /// At most this much was counted twice.
    pub doubt: u64,
}

impl Busy {
    pub fn add(&mut self, start: u64, end: u64) {
        if start < end {
            self.cells.push(BusyCell { start, end, busy: end - start });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.cells.extend_from_slice(&other.cells);
        self.doubt = self.doubt.saturating_add(other.doubt);
    }

    /// Sorts the cells and joins those that overlap.
    pub fn normalise(&mut self) {
        // Plain intervals first: among themselves they always join exactly.
        let (mut cells, pooled): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.cells).into_iter().partition(BusyCell::is_solid);
        self.join(&mut cells);
        if !pooled.is_empty() {
            cells.extend(pooled);
            self.join(&mut cells);
        }
        self.cells = cells;
    }

    /// The busy time, once normalised.
    pub fn total(&self) -> u64 {
        self.cells.iter().map(|cell| cell.busy).sum()
    }

    /// Keeps the number of cells bounded, at a constant cost for each that was added.
    pub fn compact(&mut self) {
        if self.cells.len() <= 4 * KEPT {
            return;
        }
        self.normalise();
        if self.cells.len() > 2 * KEPT {
            let (old, new) = self.cells.split_at(self.cells.len() - KEPT);
            let pooled = old.chunks(old.len().div_ceil(KEPT)).map(|run| BusyCell {
                start: run[0].start,
                end: run[run.len() - 1].end,
                busy: run.iter().map(|cell| cell.busy).sum(),
            });
            self.cells = pooled.chain(new.iter().copied()).collect();
        }
        self.cells.shrink_to(4 * KEPT);
    }

    fn join(&mut self, cells: &mut Vec<BusyCell>) {
        cells.sort_unstable_by_key(|cell| (cell.start, Reverse(cell.end), Reverse(cell.busy)));
        cells.dedup_by(|next, last| {
            let solid = last.is_solid() && next.is_solid();
            if next.start > last.end || (next.start == last.end && !solid) {
                return false;
            }
            if solid || (last.is_solid() && next.end <= last.end) {
                last.end = last.end.max(next.end);
                last.busy = last.end - last.start;
            } else {
                let shared = last.end.min(next.end) - next.start;
                self.doubt = self.doubt.saturating_add(shared.min(last.busy).min(next.busy));
                last.end = last.end.max(next.end);
                last.busy = last.busy.saturating_add(next.busy).min(last.end - last.start);
            }
            true
        });
    }
}
