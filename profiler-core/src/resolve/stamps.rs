//! Turns the values in a batch's slots into a reading for each of its marks.

use super::Done;
use super::align::Aligner;
use super::layout::Values;
use super::ticks::{Clock, Ticks, Window};
use crate::Reason;
use crate::record::batch::{Batch, Mark};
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
            self.read(batch, *at, values, |mark, times| {
                push_with(&mut readings, || Decoded { batch: number, mark, times });
            });
            batch.runs().for_each(|run| self.remember(run, values.of(run)));
        }
        readings
    }

    /// Gives a reading for each mark of a batch that was done by the host time `at`.
    #[inline(always)]
    fn read(
        &mut self,
        batch: &Batch,
        at: u64,
        values: &Values,
        mut give: impl FnMut(u32, Reading),
    ) {
        let Self { held, clock, aligner, .. } = self;
        let last_held = |slot: Slot| held.get(slot as usize).copied().unwrap_or(0);
        let is_fresh = |slot: Slot| values.get(slot) != last_held(slot);
        // One fresh value shows that the encoder ran, and that an unchanged one is the driver's doing.
        let ran = batch.marks.iter().any(|mark| is_fresh(mark.end) || is_fresh(mark.begin));
        let window = Window { from: batch.opened_at, to: at };
        for (number, mark) in (0..).zip(&batch.marks) {
            let (begin, end) = (values.get(mark.begin), values.get(mark.end));
            let reading = if begin != last_held(mark.begin)
                && end != last_held(mark.end)
                && !mark.is_open()
            {
                clock.interval(Ticks(begin), Ticks(end), window)
            } else {
                Err(why_no_time(mark, if is_fresh(mark.begin) { end } else { begin }, ran))
            };
            if let Ok((start, end)) = reading {
                aligner.observe(start, end, Window { from: batch.encoded_after(mark), to: at });
            }
            give(number, reading);
        }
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

/// `stale` is the first of the mark's values that did not change.
#[cold]
fn why_no_time(mark: &Mark, stale: u64, ran: bool) -> Reason {
    match stale {
        _ if mark.is_open() => Reason::Unbracketed,
        0 if ran => Reason::ZeroTimestamp,
        _ => Reason::NeverWritten,
    }
}
