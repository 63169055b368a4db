//! Where one readback puts each slot's value and each witness in its buffer.

use std::ops::Range;

use crate::record::log::Id;
use crate::record::slots::{SET_SLOTS, Slot, WITNESS_BYTES};
use crate::timeline::order::sort_by_number;
use crate::wgpu;

/// Adjacent slots of one set, and the byte offset of their data in the readback's buffer.
pub(super) struct SlotRange {
    pub slots: Range<Slot>,
    pub offset: u64,
}

/// What a readback is to find out about a batch. `done` is whether the batch was known to be done when
/// the readback was planned.
#[derive(Clone, Copy)]
pub(super) enum Question {
    /// Whether the batch ran, which the cell of the slot `witness` shows.
    Ran { witness: Slot, done: bool },
    /// The batch's times. `slots` is how many slots it had when the readback was planned.
    Times { slots: u32, done: bool },
}

#[derive(Default)]
pub(super) struct ReadbackPlan {
    /// Rises with each readback of a profiler.
    pub number: u64,
    pub questions: Vec<(Id, Question)>,
    /// The slots whose values to read. The buffer holds the values, then the witnesses, and then the
    /// serial that shows that the readback ran.
    pub values: Vec<SlotRange>,
    pub witnesses: Vec<SlotRange>,
    pub value_bytes: u64,
    pub serial_offset: u64,
}

impl ReadbackPlan {
    pub fn ask_values(&mut self, slots: Range<Slot>) {
        self.values.push(SlotRange { slots, offset: 0 });
    }

    pub fn ask_witness(&mut self, slot: Slot) {
        self.witnesses.push(SlotRange { slots: slot..slot + 1, offset: 0 });
    }

    /// Sorts the questions by batch, merges neighbouring ranges of slots, and gives each range its
    /// offset.
    pub fn lay_out(&mut self) {
        sort_by_number(&mut self.questions, &|&(id, _)| id.into());
        let lay_out =
            |runs: &mut Vec<SlotRange>, gap: u32, size: u64, alignment: u64, mut offset: u64| {
                sort_by_number(runs, &|run| run.slots.start.into());
                runs.dedup_by(|next, last| {
                    let joins = next.slots.start <= last.slots.end + gap
                        && next.slots.start / SET_SLOTS == last.slots.start / SET_SLOTS;
                    last.slots.end = if joins { next.slots.end } else { last.slots.end };
                    joins
                });
                for run in runs {
                    run.offset = offset.next_multiple_of(alignment);
                    offset = run.offset + run.slots.len() as u64 * size;
                }
                offset
            };
        // Ranges of values merge only if they touch, since a slot between them may not be safe to
        // resolve. Any witness may be copied, so those ranges merge across gaps.
        self.value_bytes = lay_out(&mut self.values, 0, 8, wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT, 0);
        let end = lay_out(&mut self.witnesses, SET_SLOTS, WITNESS_BYTES, 8, self.value_bytes);
        self.serial_offset = end.next_multiple_of(8);
    }

    pub fn bytes(&self) -> u64 {
        self.serial_offset + 8
    }

    /// Reads the values of `slots` from `data`. The plan must have asked for them.
    #[inline]
    pub fn values<'a>(
        &self,
        data: &'a [u8],
        slots: &Range<Slot>,
    ) -> impl Iterator<Item = u64> + use<'a> {
        let words = data[find(&self.values, slots.start, 8)..].as_chunks().0;
        words[..slots.len()].iter().copied().map(u64::from_le_bytes)
    }

    pub fn was_cleared(&self, data: &[u8], witness: Slot) -> bool {
        data[find(&self.witnesses, witness, WITNESS_BYTES)] == 0
    }
}

/// The byte offset of `slot`'s data, where each slot takes `size` bytes.
#[inline]
fn find(runs: &[SlotRange], slot: Slot, size: u64) -> usize {
    let run = &runs[runs.partition_point(|run| run.slots.end <= slot)];
    (run.offset + u64::from(slot - run.slots.start) * size) as usize
}
