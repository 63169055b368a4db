//! Turns the spans of a benchmark's iterations into one series of samples for each place in its
//! call tree.

use std::collections::{BTreeMap, VecDeque};

use super::places::{Places, WHOLE};
use super::series::{Location, RowKind, Series};
use super::stats::{blocks, interquartile_mean};
use crate::timeline::quantile::median;
use crate::timeline::{Reason, Span, SpanKind};

pub(crate) const MAX_SAMPLES: usize = 500;

/// A time in nanoseconds that is fit to be a sample, or why there is none.
type Time = Result<f64, Reason>;

/// The rows that an iteration gives times to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rows {
    All,
    AllButKernels,
    /// The iteration had timestamps around each dispatch, which disturb all other times.
    Kernels,
}

impl Rows {
    fn include(self, kind: RowKind) -> bool {
        self == Self::All || (self == Self::Kernels) == kind.is_pipeline()
    }
}

/// What has been read so far at one place in the call tree.
#[derive(Default)]
struct Readings {
    lost: u64,
    calls: u64,
    bytes: f64,
    flops: f64,
    /// The iterations in which it ran, and those of them that had a time or were too short for one.
    ran: u64,
    timed: u64,
    too_short: u64,
    missing: Option<Reason>,
    /// Whether it ran on a watched device.
    watched: bool,
    /// The time of each iteration of the open batch in which it ran.
    batch: Vec<f64>,
    /// For each closed batch, the sum of those times and their number.
    totals: Vec<(f64, usize)>,
    samples: Vec<Option<f64>>,
}

impl Readings {
    /// Adds the time of all its calls in one iteration.
    fn add(&mut self, time: Time) {
        self.ran += 1;
        match time {
            Ok(time) => {
                self.timed += 1;
                self.batch.push(time);
            }
            Err(reason) => {
                self.missing = Some(reason);
                self.lost += u64::from(reason.is_fault());
                self.too_short += u64::from(reason == Reason::BelowResolution);
            }
        }
    }

    fn finish(self, series: Series, iterations: u64, steady: &[bool]) -> Series {
        let mut series = Series { samples_ns: self.samples, lost: self.lost, ..series };
        series.calls = self.calls as f64 / iterations.max(1) as f64;
        let presence = self.ran as f64 / iterations.max(1) as f64;
        series.presence = (presence < 1.0).then_some(presence);
        let each = |all: f64| (all > 0.0).then(|| all / self.ran as f64);
        (series.bytes, series.flops) = (each(self.bytes), each(self.flops));
        // Leaving out the readings of zero leaves the rest too long on average.
        let biased = self.too_short * 10 > self.timed;
        if biased || self.timed == 0 {
            let reason = if biased { Some(Reason::BelowResolution) } else { self.missing };
            series.not_measured = reason.map(|reason| explain(reason, self.watched));
            series.samples_ns.fill(None);
        }

        let batches: Vec<_> = (series.samples_ns.iter().zip(self.totals).enumerate())
            .filter(|(index, _)| steady.get(*index) != Some(&false))
            .filter_map(|(_, (sample, (sum, count)))| Some(((*sample)?, sum, count as f64)))
            .collect();
        for block in blocks(&batches) {
            let (sum, count) = block.iter().fold((0.0, 0.0), |all, b| (all.0 + b.1, all.1 + b.2));
            series.medians_ns.extend(median(block.iter().map(|batch| batch.0)).map(rounded));
            series.means_ns.push(rounded(sum / count));
        }
        series
    }
}

pub(crate) struct Tally {
    places: Places,
    /// One for each of `places`.
    readings: Vec<Readings>,
    /// Whether work outside annotated functions is left out.
    pub functions_only: bool,
    iterations: u64,
    kernel_iterations: u64,
    batches: usize,
}

impl Default for Tally {
    fn default() -> Self {
        Self::at(None)
    }
}

pub(crate) fn time_of(span: Span<'_>) -> Time {
    if let Some(reason) = span.not_measured().or(span.partial().filter(|r| r.is_fault())) {
        return Err(reason);
    }
    let time = span.busy().filter(|time| !time.is_zero()).ok_or(Reason::BelowResolution)?;
    Ok(time.as_nanos() as f64)
}

/// A call with nothing to time adds nothing; a lost one spoils the sum.
fn sum(a: Time, b: Time) -> Time {
    match (a, b) {
        (Ok(a), Ok(b)) => Ok(a + b),
        (Err(lost), _) | (_, Err(lost)) if lost.is_fault() => Err(lost),
        _ => a.or(b),
    }
}

fn explain(reason: Reason, watched: bool) -> String {
    format!("{reason}; {}", reason.remedy_on(watched))
}

fn rounded(nanoseconds: f64) -> f64 {
    (nanoseconds * 10.0).round() / 10.0
}

impl Tally {
    /// For a benchmark that is itself a function.
    pub fn at(location: Option<Location>) -> Self {
        Self {
            places: Places::new(location),
            readings: vec![Readings::default()],
            functions_only: false,
            iterations: 0,
            kernel_iterations: 0,
            batches: 0,
        }
    }

    /// The spans that make the rows directly beneath the benchmark.
    fn parts<'a>(&self, whole: Span<'a>) -> Vec<Span<'a>> {
        let part = |child: Span<'a>| match child.kind() {
            SpanKind::Group | SpanKind::Pass if self.functions_only => self.parts(child),
            kind if self.functions_only && kind != SpanKind::Function => Vec::new(),
            _ => vec![child],
        };
        whole.children().flat_map(part).collect()
    }

    /// The time of the iteration that `whole` spans.
    pub fn time_of_iteration(&self, whole: Span<'_>) -> Time {
        if self.functions_only {
            self.parts(whole).into_iter().map(time_of).fold(Err(Reason::NoGpuWork), sum)
        } else {
            time_of(whole)
        }
    }

    /// Adds the iteration that `whole` spans to the open batch.
    pub fn add(&mut self, whole: Span<'_>, rows: Rows) {
        self.iterations += u64::from(rows.include(RowKind::Benchmark));
        self.kernel_iterations += u64::from(rows.include(RowKind::Kernel));
        let mut times: BTreeMap<usize, Time> = BTreeMap::new();
        let others_worked = whole.children().any(|part| part.data().thread != whole.data().thread);
        let mut queue = VecDeque::from([(WHOLE, whole)]);
        while let Some((index, span)) = queue.pop_front() {
            let (time, children): (_, Vec<_>) = match index {
                WHOLE => (self.time_of_iteration(span), self.parts(span)),
                _ if others_worked && span.not_measured() == Some(Reason::NoGpuWork) => {
                    (Err(Reason::OtherThreads), span.children().collect())
                }
                _ => (time_of(span), span.children().collect()),
            };
            queue.extend(children.into_iter().filter_map(|c| Some((self.place_of(c, index)?, c))));
            let (place, series) = (&mut self.readings[index], &mut self.places.series[index]);
            if !rows.include(series.kind) {
                continue;
            }
            place.watched = span.device().watched;
            place.calls += span.dispatches().map_or(1, |dispatches| dispatches.count().into());
            if span.kind() == SpanKind::Function {
                place.bytes += span.work().bytes().unwrap_or(0) as f64;
                place.flops += span.work().flops().unwrap_or(0) as f64;
            }
            series.each_dispatch |= span.dispatches().is_some_and(|these| these.stamped);
            if let Some(reason) = span.partial().filter(|reason| !reason.is_fault()) {
                series.partial.get_or_insert_with(|| explain(reason, place.watched));
            }
            times.entry(index).and_modify(|all| *all = sum(*all, time)).or_insert(time);
        }
        for (index, time) in times {
            self.readings[index].add(time);
        }
    }

    /// Adds an iteration with nothing beneath it.
    #[cfg(test)]
    pub fn add_time(&mut self, nanoseconds: f64) {
        self.iterations += 1;
        self.readings[WHOLE].calls += 1;
        self.readings[WHOLE].add(Ok(nanoseconds));
    }

    fn place_of(&mut self, span: Span<'_>, parent: usize) -> Option<usize> {
        let place = self.places.child(parent, &span.data().path)?;
        self.readings.resize_with(self.places.series.len(), || Readings {
            totals: vec![(0.0, 0); self.batches],
            samples: vec![None; self.batches],
            ..Readings::default()
        });
        Some(place)
    }

    /// Makes one sample of the iterations since the last call.
    pub fn close_batch(&mut self) {
        self.batches += 1;
        for place in &mut self.readings {
            // A pass that another process interrupted reads many times too long, which rules out
            // the mean; the median moves in whole steps of the GPU's clock.
            place.samples.push(interquartile_mean(&mut place.batch).map(rounded));
            place.totals.push((place.batch.iter().sum(), place.batch.len()));
            place.batch.clear();
        }
    }

    /// The means leave out the batches for which `steady` is false.
    pub fn finish(self, steady: &[bool]) -> Vec<Series> {
        let finish = |(series, readings): (Series, Readings)| {
            let is_pipeline = series.kind.is_pipeline();
            let iterations = if is_pipeline { self.kernel_iterations } else { self.iterations };
            readings.finish(series, iterations, steady)
        };
        self.places.finish().into_iter().zip(self.readings).map(finish).collect()
    }
}
