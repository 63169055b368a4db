//! Where each set's queries lie in a readback's buffer.

use std::ops::Range;

use crate::record::slots::{Run, SET_SLOTS, Slot};
use crate::wgpu;

const SLOT_BYTES: u64 = wgpu::QUERY_SIZE as u64;

/// A set is resolved once, from its lowest wanted query to its highest. That is far cheaper than a
/// resolve for each run, and what lies between is never looked at.
#[derive(Default)]
pub(super) struct Layout {
    /// By the set's number: its queries, and their offset in bytes.
    sets: Vec<Option<(Range<u32>, u64)>>,
    pub bytes: u64,
}

/// What a readback brought.
pub(super) struct Values {
    all: Vec<u64>,
    /// By the set's number: what to add to a slot, with wrapping, for its place in `all`.
    shifts: Vec<u32>,
}

impl Layout {
    pub fn new(runs: impl Iterator<Item = Run>) -> Self {
        let mut layout = Self::default();
        runs.for_each(|run| {
            let (set, first) = ((run.first / SET_SLOTS) as usize, run.first % SET_SLOTS);
            if layout.sets.len() <= set {
                layout.sets.resize(set + 1, None);
            }
            let (queries, _) = layout.sets[set].get_or_insert((first..first, 0));
            *queries = queries.start.min(first)..queries.end.max(first + run.count);
        });
        for (queries, offset) in layout.sets.iter_mut().flatten() {
            *offset = layout.bytes.next_multiple_of(wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT);
            layout.bytes = *offset + queries.len() as u64 * SLOT_BYTES;
        }
        layout
    }

    /// For each set that is wanted: its first slot, its queries, and their offset in bytes.
    pub fn ranges(&self) -> impl Iterator<Item = (Slot, Range<u32>, u64)> {
        (0..).zip(&self.sets).filter_map(|(set, place)| {
            place.clone().map(|(queries, offset)| (set * SET_SLOTS, queries, offset))
        })
    }

    /// Mapped memory may be uncached, so it is read once, in order.
    pub fn read(&self, mapped: &[u8]) -> Values {
        let mut shifts = vec![0; self.sets.len()];
        for (first, queries, offset) in self.ranges() {
            shifts[(first / SET_SLOTS) as usize] =
                ((offset / SLOT_BYTES) as u32).wrapping_sub(first + queries.start);
        }
        let all = mapped.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes)).collect();
        Values { all, shifts }
    }
}

impl Values {
    #[inline(always)]
    fn place(&self, slot: Slot) -> Option<usize> {
        Some(slot.wrapping_add(*self.shifts.get((slot / SET_SLOTS) as usize)?) as usize)
    }

    /// The value of a slot that was asked for.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> u64 {
        self.place(slot).and_then(|place| self.all.get(place)).copied().unwrap_or(0)
    }

    /// The values of a run that was asked for.
    #[inline(always)]
    pub fn of(&self, run: Run) -> &[u64] {
        let from = |place| self.all.get(place..)?.get(..run.count as usize);
        self.place(run.first).and_then(from).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slot_gets_the_value_that_was_resolved_for_it() {
        let runs = [(2 * SET_SLOTS + 4094, 2), (300, 3), (7, 1), (2 * SET_SLOTS + 4000, 5)];
        let runs = runs.map(|(first, count)| Run { first, count });
        let layout = Layout::new(runs.into_iter());
        let ranges: Vec<_> = layout.ranges().collect();
        assert_eq!(ranges, [(0, 7..303, 0), (2 * SET_SLOTS, 4000..4096, 2560)]);

        let mut mapped = vec![0xFF; layout.bytes as usize];
        for (first, queries, offset) in ranges {
            let places = mapped[offset as usize..].as_chunks_mut().0.iter_mut();
            places
                .zip(queries)
                .for_each(|(at, query)| *at = u64::from(first + query).to_le_bytes());
        }
        let values = layout.read(&mapped);
        for run in runs {
            let slots = run.first..run.first + run.count;
            assert!(slots.clone().all(|slot| values.get(slot) == u64::from(slot)));
            assert_eq!(values.of(run), Vec::from_iter(slots.map(u64::from)));
        }
    }
}
