//! Turns the values in a batch's slots into a reading for each of its marks.

use super::Done;
use super::align::Aligner;
use super::layout::Values;
use super::ticks::{Clock, Ticks, Window};
use crate::Reason;
use crate::record::ledger::Reading;
use crate::record::push_with;
use crate::record::slots::{Run, Slot};

pub(super) struct Decoded {
    pub batch: u32,
    pub mark: u32,
    pub times: Reading,
}

pub(super) struct Decoder {
    /// What each slot held when it was last read. One whose write never ran keeps its value.
    held: Vec<u64>,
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
        Self { held: Vec::new(), clock, aligner, probed_at: None, spare: Vec::new() }
    }

    pub fn resolution(&self) -> u64 {
        self.clock.resolution().unwrap_or(0)
    }

    pub fn recycle(&mut self, mut readings: Vec<Decoded>) {
        readings.clear();
        self.spare = readings;
    }

    /// Also adds up each pass's invocations.
    pub fn decode(&mut self, done: &mut [Done], values: &Values) -> Vec<Decoded> {
        let mut readings = std::mem::take(&mut self.spare);
        for (number, Done { batch, at, .. }) in (0..).zip(done) {
            batch.add_up_invocations(|slot| values.get(slot));
            let last_held = |slot: Slot| self.held.get(slot as usize).copied().unwrap_or(0);
            let is_fresh = |slot: Slot| values.get(slot) != last_held(slot);
            // One fresh value shows that the encoder ran, and that an unchanged one is the driver's doing.
            let ran = batch.marks.iter().any(|mark| is_fresh(mark.end) || is_fresh(mark.begin));
            let stamp = |slot: Slot| match values.get(slot) {
                value if is_fresh(slot) => Ok(Ticks(value)),
                0 if ran => Err(Reason::ZeroTimestamp),
                _ => Err(Reason::NeverWritten),
            };
            let window = Window { from: batch.opened_at, to: *at };
            for (index, mark) in (0..).zip(&batch.marks) {
                let begin =
                    if mark.is_open() { Err(Reason::Unbracketed) } else { stamp(mark.begin) };
                let times = match (begin, stamp(mark.end)) {
                    (Ok(begin), Ok(end)) => self.clock.interval(begin, end, window),
                    (Err(reason), _) | (_, Err(reason)) => Err(reason),
                };
                if let Ok((start, end)) = times {
                    self.aligner.observe(
                        start,
                        end,
                        Window { from: batch.encoded_after(mark), to: *at },
                    );
                }
                push_with(&mut readings, || Decoded { batch: number, mark: index, times });
            }
            batch.runs().for_each(|run| self.remember(run, values.of(run)));
        }
        readings
    }

    #[inline(always)]
    fn remember(&mut self, run: Run, values: &[u64]) {
        let slots = run.first as usize..(run.first + run.count) as usize;
        if self.held.len() < slots.end {
            self.held.resize(slots.end, 0);
        }
        self.held[slots].iter_mut().zip(values).for_each(|(held, value)| *held = *value);
    }
}
