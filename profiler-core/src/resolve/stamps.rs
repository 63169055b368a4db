//! Turns the values in a batch's slots into a reading for each of its marks.

use super::Done;
use super::align::Aligner;
use super::ticks::{Clock, Ticks, Window};
use crate::Reason;
use crate::record::ledger::Reading;
use crate::record::slots::{Run, Slot};
use crate::timeline::device::ClockSync;

pub(super) struct Decoded {
    pub batch: u32,
    pub mark: u32,
    pub times: Reading,
}

/// What a slot held when it was last read.
#[derive(Clone, Copy, Default)]
struct Held {
    value: u64,
    /// It held something else the time before. A slot whose write never ran keeps its value.
    is_fresh: bool,
}

pub(super) struct Decoder {
    slots: Vec<Held>,
    pub clock: Clock,
    pub aligner: Aligner,
    /// When the clocks were last compared on purpose.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub probed_at: Option<u64>,
    spare: Vec<Decoded>,
}

impl Decoder {
    pub fn new(period: f64) -> Self {
        let (clock, aligner) = (Clock::new(period), Aligner::default());
        Self { slots: Vec::new(), clock, aligner, probed_at: None, spare: Vec::new() }
    }

    pub fn resolution(&self) -> u64 {
        self.clock.resolution().unwrap_or(0)
    }

    pub fn recycle(&mut self, mut readings: Vec<Decoded>) {
        readings.clear();
        self.spare = readings;
    }

    /// Also adds up each pass's invocations, and says how the clocks stood.
    pub fn decode<'a>(
        &mut self,
        done: &mut [Done],
        values: impl Fn(Run) -> &'a [[u8; 8]],
    ) -> (Vec<Decoded>, Vec<ClockSync>) {
        let mut readings = std::mem::take(&mut self.spare);
        for (number, Done { batch, at, .. }) in (0..).zip(done) {
            batch.runs.iter().for_each(|&run| self.take_in(run, values(run)));
            let slots = &self.slots[..];
            let is_fresh = |slot: Slot| slots[slot as usize].is_fresh;
            // One fresh value shows that the encoder ran, and that an unchanged one is the driver's doing.
            let ran = batch
                .marks
                .iter()
                .any(|mark| mark.end.is_some_and(is_fresh) || is_fresh(mark.begin));
            let stamp = |slot: Slot| match slots[slot as usize] {
                Held { value, is_fresh: true } => Ok(Ticks(value)),
                Held { value: 0, .. } if ran => Err(Reason::ZeroTimestamp),
                _ => Err(Reason::NeverWritten),
            };
            let window = Window { from: batch.opened_at, to: *at };
            readings.extend((0..batch.marks.len()).map(|index| {
                let mark = &batch.marks[index];
                let times = mark
                    .end
                    .ok_or(Reason::Unbracketed)
                    .and_then(|end| self.clock.interval(stamp(mark.begin)?, stamp(end)?, window));
                if let Ok((start, end)) = times {
                    self.aligner.observe(start, end, Window { from: mark.encoded_after, to: *at });
                }
                Decoded { batch: number, mark: index as u32, times }
            }));
            for &(mark, slot) in &batch.dispatches {
                let pass = batch.marks[mark].pass.as_mut();
                if let Some(count) = pass.and_then(|pass| pass.invocations.as_mut()) {
                    *count = count.saturating_add(slots[slot as usize].value);
                }
            }
        }
        (readings, self.aligner.take())
    }

    /// A slot that `values` lacks counts as 0, which gives no time.
    #[inline]
    fn take_in(&mut self, run: Run, values: &[[u8; 8]]) {
        let range = run.first as usize..(run.first + run.count) as usize;
        if self.slots.len() < range.end {
            self.slots.resize(range.end, Held::default());
        }
        for (index, held) in self.slots[range].iter_mut().enumerate() {
            let value = values.get(index).map_or(0, |bytes| u64::from_le_bytes(*bytes));
            *held = Held { value, is_fresh: value != held.value };
        }
    }
}
