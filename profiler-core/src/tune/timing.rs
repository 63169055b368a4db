//! Runs batches of the candidates that passed their checks, and reads their times.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::Duration;

use super::arena::Slots;
use super::entrant::Entrant;
use super::schedule::{Readings, Schedule, Turn};
use super::submit::{MAX_PASSES, Method, encode_piece, pieces, submit};
use crate::kernel::Error;
use crate::kernel::device::Checks;
use crate::kernel::job::Job;
use crate::measure::{Meter, Reading};
use crate::platform::wait::{Instant, Wait};
use crate::{Profiler, Reason, Span, Timeline, wgpu};

/// Timestamps are read after about this many passes, so that the profiler never runs out of queries.
const PASSES_IN_FLIGHT: usize = 4 * MAX_PASSES;

/// What is encoded as one span.
struct Piece {
    turn: usize,
    entrant: usize,
    dispatches: Range<usize>,
    method: Method,
}

/// What timing a candidate has shown, besides its times.
#[derive(Clone, Default)]
pub(super) struct Remarks {
    /// Why its times may leave some work out.
    pub partial: Option<Reason>,
    /// Why it could not be run again.
    pub failure: Option<Error>,
    /// The most spans that one piece of it had.
    spans: Option<usize>,
}

pub(super) struct Timer<'r, 'c> {
    profiler: &'r Profiler,
    shared: &'r Slots,
    entrants: Vec<Entrant<'c>>,
    meter: Meter<'r>,
    /// The shared buffers that do not hold their first contents.
    changed: BTreeSet<String>,
    pub remarks: Vec<Remarks>,
}

impl<'r, 'c> Timer<'r, 'c> {
    pub fn new(
        profiler: &'r Profiler,
        shared: &'r Slots,
        entrants: Vec<Entrant<'c>>,
        wait: Wait,
    ) -> Self {
        Self {
            profiler,
            shared,
            remarks: vec![Remarks::default(); entrants.len()],
            entrants,
            meter: Meter::new(profiler, wait),
            changed: shared.keys().cloned().collect(),
        }
    }

    fn has_closures(&self) -> bool {
        self.entrants.iter().any(|entrant| matches!(entrant.job, Job::Closure(_)))
    }

    /// All candidates are timed by one method, since each adds a little to what it reads.
    ///
    /// Runs share a pass only if no input has to be restored between them. Otherwise each is read by
    /// itself. A coarse clock then reads most as zero and some as a whole step, and their sum is
    /// right on average.
    fn plan(&self, turns: &[Turn]) -> Vec<Piece> {
        let closures = self.has_closures();
        let bracket = closures && self.profiler.device_info().encoder_timestamps;
        let one_pass = !closures && self.entrants.iter().all(|entrant| entrant.changes.is_empty());
        let mut plan = Vec::new();
        for (turn, &Turn { entrant, repeats }) in turns.iter().enumerate() {
            let (runs, method) = match repeats {
                2.. if one_pass => (1, Method::Repeated(repeats)),
                _ => (repeats, if bracket { Method::Bracket } else { Method::Passes }),
            };
            let run = pieces(&self.entrants[entrant].job);
            let all = (0..runs).flat_map(|_| run.iter().cloned());
            plan.extend(all.map(|dispatches| Piece { turn, entrant, dispatches, method }));
        }
        plan
    }

    /// Runs the batches that `schedule` asks for, until it is over. `began` is when its first batch
    /// began, and `show` gets the progress after each.
    pub async fn follow(
        &mut self,
        schedule: &mut Schedule,
        began: Instant,
        show: impl Fn(&'static str, f64, &str),
    ) -> Result<(), Error> {
        while let Some(turns) = schedule.next_batch() {
            let readings = self.run(&turns).await?;
            schedule.take(&turns, readings, began.elapsed());
            let (phase, done, detail) = schedule.progress();
            show(phase, done, &detail);
        }
        Ok(())
    }

    async fn run(&mut self, turns: &[Turn]) -> Result<Readings, Error> {
        let totals = vec![Ok(Duration::ZERO); turns.len()];
        let mut readings = Readings { totals, ..Readings::default() };
        let plan = self.plan(turns);
        // Nothing tells how many passes a closure opens, so each run of one is a submission. Its
        // rivals are treated alike.
        let most = if self.has_closures() { 0 } else { MAX_PASSES };
        let mut rest = &plan[..];
        while !rest.is_empty() {
            let mut in_flight = take(&mut rest, PASSES_IN_FLIGHT, |piece| {
                self.remarks[piece.entrant].spans.unwrap_or(piece.dispatches.len().max(32))
            });
            let (all, mut submitted) = (in_flight, Vec::new());
            while !in_flight.is_empty() {
                let together = take(&mut in_flight, most, |piece| piece.dispatches.len().max(1));
                let mut checks = Checks::default();
                let encoded = submit(self.profiler, &mut checks, |encoder| {
                    together.iter().for_each(|piece| self.encode(piece, encoder));
                });
                if let (Err(panic), [piece]) = (&encoded, together) {
                    // At once, so that it is not called again.
                    self.reject(piece.entrant, panic.clone());
                }
                submitted.push((together[0].entrant, encoded, checks));
            }
            for (entrant, encoded, mut checks) in submitted {
                match encoded.and(checks.verdict().await) {
                    // It was alone in its submission, so the fault is its own.
                    Err(error) if most == 0 => self.reject(entrant, error),
                    verdict => verdict?,
                }
            }
            let timeline = self.meter.collect().await?;
            self.read(all, &timeline, &mut readings);
        }
        let failed = |&entrant: &usize| self.remarks[entrant].failure.is_some();
        readings.failed = (0..self.entrants.len()).filter(failed).collect();
        Ok(readings)
    }

    fn reject(&mut self, entrant: usize, error: Error) {
        self.remarks[entrant].failure.get_or_insert(error);
        // The copies that were to restore them were lost with its submission.
        self.changed = self.shared.keys().cloned().collect();
    }

    fn encode(&mut self, piece: &Piece, encoder: &mut wgpu::CommandEncoder) {
        if self.remarks[piece.entrant].failure.is_some() {
            return;
        }
        let Entrant { name, job, scratch, changes } = &mut self.entrants[piece.entrant];
        if piece.dispatches.start == 0 {
            let shared = self.changed.iter().filter_map(|name| self.shared.get(name));
            for slot in shared.chain(changes.iter().filter_map(|name| scratch.get(name))) {
                slot.restore(encoder, &slot.exact);
            }
            self.changed.clone_from(changes);
        }
        let dispatches = piece.dispatches.clone();
        self.meter.record(|| encode_piece(job, dispatches, piece.method, name, encoder));
    }

    fn read(&mut self, pieces: &[Piece], timeline: &Timeline, readings: &mut Readings) {
        let mut spans = BTreeMap::<_, VecDeque<_>>::new();
        timeline.roots().for_each(|span| spans.entry(span.name()).or_default().push_back(span));
        let mut previous_end = Duration::ZERO;
        for piece in pieces {
            let remarks = &mut self.remarks[piece.entrant];
            let span =
                spans.get_mut(self.entrants[piece.entrant].name).and_then(VecDeque::pop_front);
            // No span at all means that recording is compiled out or switched off.
            let time = span.ok_or(Reason::TimestampsOff).and_then(|span| {
                remarks.spans = remarks.spans.max(Some(count(span)));
                let Reading { busy, partial } = match Reading::of(span) {
                    // Work that the clock did not see took zero steps of it, which is a reading.
                    Err(Reason::BelowResolution) => return Ok(Duration::ZERO),
                    reading => reading?,
                };
                let partial = partial.filter(|&reason| reason != Reason::BelowResolution);
                remarks.partial = remarks.partial.or(partial);
                let (Some(start), Some(end)) = (span.start(), span.end()) else {
                    return Ok(Duration::ZERO);
                };
                readings.stamps.extend([start, end]);
                // A first stamp may be taken while the run before is still draining.
                let waited = std::mem::replace(&mut previous_end, end).saturating_sub(start);
                Ok(busy.saturating_sub(waited))
            });
            let total = &mut readings.totals[piece.turn];
            *total = total.and_then(|total| Ok(total + time?));
        }
    }
}

/// The spans beneath this one that have timestamps of their own, at most.
fn count(span: Span<'_>) -> usize {
    span.children().map(count).sum::<usize>().max(1)
}

/// Takes from the front of `pieces` as many as weigh no more than `limit`, and at least one.
fn take<'p>(
    pieces: &mut &'p [Piece],
    limit: usize,
    weight: impl Fn(&Piece) -> usize,
) -> &'p [Piece] {
    let mut sum = 0;
    let fitting = pieces.iter().take_while(|piece| {
        sum += weight(piece);
        sum <= limit
    });
    let (front, back) = pieces.split_at(fitting.count().max(1));
    *pieces = back;
    front
}

#[cfg(test)]
mod tests;
