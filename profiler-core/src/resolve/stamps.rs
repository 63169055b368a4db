//! Turns the values in a batch's slots into a reading for each of its marks.

use super::Done;
use super::align::Aligner;
use super::ticks::{Clock, Ticks, Window};
use crate::Reason;
use crate::record::ledger::Reading;
use crate::record::slots::Slot;
use crate::timeline::device::ClockSync;

pub(super) struct Decoded {
    pub batch: u32,
    pub mark: u32,
    pub times: Reading,
}

pub(super) struct Decoder {
    /// What each slot held when it was last read. A slot whose write never ran still holds that.
    previous: Vec<u64>,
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
        Self { previous: Vec::new(), clock, aligner, probed_at: None, spare: Vec::new() }
    }

    pub fn resolution(&self) -> u64 {
        self.clock.resolution().unwrap_or(0)
    }

    pub fn recycle(&mut self, mut readings: Vec<Decoded>) {
        readings.clear();
        self.spare = readings;
    }

    /// Also adds up each pass's invocations, and says how the clocks stood.
    pub fn decode(
        &mut self,
        done: &mut [Done],
        value: impl Fn(Slot) -> u64,
    ) -> (Vec<Decoded>, Vec<ClockSync>) {
        let mut readings = std::mem::take(&mut self.spare);
        for (number, Done { batch, at, .. }) in (0..).zip(done) {
            let end =
                batch.runs.iter().map(|run| (run.first + run.count) as usize).max().unwrap_or(0);
            if self.previous.len() < end {
                self.previous.resize(end, 0);
            }
            let previous = &mut self.previous;
            let fresh =
                |slot: Slot| Some(value(slot)).filter(|&value| value != previous[slot as usize]);
            // One fresh value shows that the encoder ran, and that an unchanged one is the driver's doing.
            let ran = batch
                .marks
                .iter()
                .any(|mark| mark.end.and_then(fresh).or(fresh(mark.begin)).is_some());
            let stamp = |slot| match fresh(slot) {
                Some(value) => Ok(Ticks(value)),
                None if ran && value(slot) == 0 => Err(Reason::ZeroTimestamp),
                None => Err(Reason::NeverWritten),
            };
            let window = Window { from: batch.opened_at, to: *at };
            for (index, mark) in (0..).zip(&batch.marks) {
                let times = mark
                    .end
                    .ok_or(Reason::Unbracketed)
                    .and_then(|end| self.clock.interval(stamp(mark.begin)?, stamp(end)?, window));
                if let Ok((start, end)) = times {
                    self.aligner.observe(start, end, Window { from: mark.encoded_after, to: *at });
                }
                readings.push(Decoded { batch: number, mark: index, times });
            }
            for &(mark, slot) in &batch.dispatches {
                let count =
                    batch.marks[mark].pass.as_mut().and_then(|pass| pass.invocations.as_mut());
                count.into_iter().for_each(|count| *count = count.saturating_add(value(slot)));
            }
            for slot in batch.runs.iter().flat_map(|run| run.first..run.first + run.count) {
                previous[slot as usize] = value(slot);
            }
        }
        (readings, self.aligner.take())
    }
}
