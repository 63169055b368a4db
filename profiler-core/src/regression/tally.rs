//! Turns the spans of a benchmark's iterations into one series of samples for each place in its
//! call tree.

use std::collections::{BTreeMap, HashMap};

use super::baseline::{Baseline, Benchmark, Conditions, Location, RowKind, Series};
use super::stats::interquartile_mean;
use crate::timeline::{Reason, Span, SpanKind, Timeline};

/// Names that are computed for each call would otherwise make a series for each call.
const MAX_SERIES: usize = 1000;
pub(crate) const MAX_SAMPLES: usize = 500;

struct Place {
    series: Series,
    module: String,
    children: HashMap<String, Vec<usize>>,
    calls: u64,
    timed: u64,
    too_short: u64,
    missing: Option<Reason>,
    /// The time of each iteration of the open batch in which it ran.
    batch: Vec<f64>,
}

impl Place {
    fn new(series: Series, module: &str) -> Self {
        Self {
            series,
            module: module.to_owned(),
            children: HashMap::new(),
            calls: 0,
            timed: 0,
            too_short: 0,
            missing: None,
            batch: Vec::new(),
        }
    }
}

pub(crate) struct Tally {
    places: Vec<Place>,
    iterations: u64,
    batches: usize,
    overflowed: bool,
}

impl Default for Tally {
    fn default() -> Self {
        let whole = Place::new(Series::new(RowKind::Benchmark, "", None), "");
        Self { places: vec![whole], iterations: 0, batches: 0, overflowed: false }
    }
}

/// A span's time in nanoseconds, if it is fit to be a sample.
pub(crate) fn time_of(span: Span<'_>) -> Result<f64, Reason> {
    if let Some(reason) = span.not_measured().or(span.partial().filter(|r| r.is_fault())) {
        return Err(reason);
    }
    let time = span.busy().filter(|time| !time.is_zero()).ok_or(Reason::BelowResolution)?;
    Ok(time.as_nanos() as f64)
}

pub(crate) fn explain(reason: Reason) -> String {
    format!("{reason}; {}", reason.remedy())
}

impl Tally {
    /// Adds the iteration that `whole` spans to the open batch.
    pub fn add(&mut self, whole: Span<'_>) {
        self.iterations += 1;
        let mut times: BTreeMap<usize, Result<f64, Reason>> = BTreeMap::new();
        let mut queue = std::collections::VecDeque::from([(0, whole)]);
        while let Some((index, span)) = queue.pop_front() {
            let place = &mut self.places[index];
            place.calls += 1;
            if let Some(reason) = span.partial().filter(|reason| !reason.is_fault()) {
                place.series.partial.get_or_insert_with(|| explain(reason));
            }
            let time = time_of(span);
            // A call with nothing to time adds nothing; a lost one spoils the iteration's sum.
            times
                .entry(index)
                .and_modify(|sum| {
                    *sum = match (*sum, time) {
                        (Ok(sum), Ok(time)) => Ok(sum + time),
                        (Err(lost), _) | (_, Err(lost)) if lost.is_fault() => Err(lost),
                        (sum, time) => sum.or(time),
                    }
                })
                .or_insert(time);
            queue.extend(span.children().filter_map(|c| Some((self.place_of(c, index)?, c))));
        }
        for (index, time) in times {
            let place = &mut self.places[index];
            match time {
                Ok(time) => {
                    place.timed += 1;
                    place.batch.push(time);
                }
                Err(reason) => {
                    place.missing = Some(reason);
                    place.series.lost += u64::from(reason.is_fault());
                    place.too_short += u64::from(reason == Reason::BelowResolution);
                }
            }
        }
    }

    fn place_of(&mut self, span: Span<'_>, parent: usize) -> Option<usize> {
        let kind = if span.kind() == SpanKind::Pass { RowKind::Pass } else { RowKind::Function };
        let (name, site) = (span.name(), span.site());
        let mut namesakes = self.places[parent].children.get(name).into_iter().flatten().copied();
        let known = namesakes.find(|&index| {
            let place = &self.places[index];
            place.series.kind == kind && (kind == RowKind::Pass || place.module == site.module())
        });
        if known.is_some() {
            return known;
        }
        let index = self.places.len();
        if index >= MAX_SERIES {
            self.overflowed = true;
            return None;
        }
        let series = Series {
            location: Some(location(span)),
            samples_ns: vec![None; self.batches],
            ..Series::new(kind, name, Some(parent))
        };
        self.places.push(Place::new(series, site.module()));
        self.places[parent].children.entry(name.to_owned()).or_default().push(index);
        Some(index)
    }

    /// Makes one sample of the iterations since the last call.
    pub fn close_batch(&mut self) {
        self.batches += 1;
        for place in &mut self.places {
            // A pass that another process interrupted reads many times too long, which rules out
            // the mean; the median moves in whole steps of the GPU's clock.
            let sample = interquartile_mean(&mut place.batch);
            place.series.samples_ns.push(sample.map(|time| (time * 10.0).round() / 10.0));
            place.batch.clear();
        }
    }

    pub fn finish(mut self) -> Vec<Series> {
        let namesakes = self.places.iter().flat_map(|place| place.children.values());
        let is_function = |index: &usize| self.places[*index].series.kind == RowKind::Function;
        let ambiguous: Vec<usize> = namesakes
            .map(|group| group.iter().copied().filter(is_function).collect::<Vec<_>>())
            .filter(|functions| functions.len() > 1)
            .flatten()
            .collect();
        for index in ambiguous {
            let place = &mut self.places[index];
            place.series.name = format!("{}::{}", place.module, place.series.name);
        }
        if self.overflowed {
            self.places[0].series.partial.get_or_insert(format!(
                "only the first {MAX_SERIES} functions and passes have a row; use fewer names"
            ));
        }
        let iterations = self.iterations.max(1) as f64;
        let finish = |mut place: Place| {
            place.series.calls = place.calls as f64 / iterations;
            // Leaving out the readings of zero leaves the rest too long on average.
            let biased = place.too_short * 10 > place.timed;
            if biased || place.timed == 0 {
                let reason = if biased { Some(Reason::BelowResolution) } else { place.missing };
                place.series.not_measured = reason.map(explain);
                place.series.samples_ns.fill(None);
            }
            place.series
        };
        self.places.into_iter().map(finish).collect()
    }
}

fn location(span: Span<'_>) -> Location {
    Location { file: span.site().file().to_owned(), line: span.site().line() }
}

impl From<&Timeline> for Baseline {
    /// Makes each top-level function a benchmark, and each of its calls an iteration.
    fn from(timeline: &Timeline) -> Self {
        let mut groups: Vec<Vec<Span<'_>>> = Vec::new();
        let mut known = HashMap::new();
        for root in timeline.roots() {
            let key = (root.path(), root.site().module(), &root.device().adapter);
            let index = *known.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            groups[index].push(root);
        }

        let mut modules: HashMap<_, Vec<_>> = HashMap::new();
        known.keys().for_each(|key| modules.entry(&key.0).or_default().push(key.1));
        let several_adapters = known.keys().any(|key| key.2 != &groups[0][0].device().adapter);
        let benchmarks = groups.iter().map(|calls| {
            let mut tally = Tally::default();
            for batch in calls.chunks(calls.len().div_ceil(MAX_SAMPLES)) {
                batch.iter().for_each(|&call| tally.add(call));
                tally.close_batch();
            }
            let first = calls[0];
            let mut series = tally.finish();
            series[0].location = Some(location(first));
            let (path, module) = (first.path(), first.site().module());
            let mut name = path.join("/");
            if modules[&path].iter().any(|&other| other != module) {
                name = format!("{module}::{name}");
            }
            Benchmark {
                target: if several_adapters { &first.device().adapter } else { "" }.to_owned(),
                name,
                conditions: Some(Conditions::new(first.device(), "capture")),
                series,
                ..Benchmark::default()
            }
        });
        Self { benchmarks: benchmarks.collect() }
    }
}
