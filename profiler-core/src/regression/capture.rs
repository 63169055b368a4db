//! A capture as a run that the gate can judge.

use std::collections::{HashMap, HashSet};

use super::baseline::{Baseline, Benchmark};
use super::conditions::Conditions;
use super::counts::census::{Census, Scope};
use super::counts::stored::CountingRun;
use super::coverage::Filter;
use super::places::location;
use super::tally::{MAX_SAMPLES, Rows, Tally};
use crate::timeline::{DeviceInfo, Span, Timeline};

impl From<&Timeline> for Baseline {
    /// Makes each top-level function a benchmark, and each of its calls an iteration. A counting run
    /// becomes one benchmark, `run`, whose iterations are its frames.
    fn from(timeline: &Timeline) -> Self {
        Self::of_capture(timeline, None)
    }
}

impl Baseline {
    /// `filter` selects among the names of the top-level spans.
    pub(crate) fn of_capture(timeline: &Timeline, filter: Option<&Filter>) -> Self {
        let accepts = |name: &str| filter.is_none_or(|filter| filter.matches(name));
        if let Some(device) = timeline.devices().find(|device| device.counting) {
            return Self::of(vec![counted(timeline, device, &accepts)]);
        }
        let mut run = Self::of_times(timeline);
        run.benchmarks.retain(|benchmark| accepts(&benchmark.name));
        run
    }

    fn of_times(timeline: &Timeline) -> Self {
        // A function that has only one instance keeps its plain name.
        let mut instances: HashMap<_, HashSet<_>> = HashMap::new();
        for root in timeline.roots() {
            let of_function = instances.entry((root.name(), root.site().module())).or_default();
            of_function.insert(&root.data().path.generics);
        }
        let names = |root: Span<'_>| {
            let (name, generics) = (root.path().join("/"), &root.data().path.generics);
            let is_alone = instances[&(root.name(), root.site().module())].len() == 1;
            if is_alone || generics.is_empty() { name } else { format!("{name}::{generics}") }
        };

        let mut groups: Vec<Vec<Span<'_>>> = Vec::new();
        let mut known = HashMap::new();
        for root in timeline.roots() {
            let key = (names(root), root.site().module(), &root.device().adapter);
            let index = *known.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(index + 1), Vec::new);
            groups[index].push(root);
        }

        let mut modules: HashMap<_, Vec<_>> = HashMap::new();
        known.keys().for_each(|key| modules.entry(&key.0).or_default().push(key.1));
        let several_adapters = known.keys().any(|key| key.2 != &groups[0][0].device().adapter);
        let benchmarks = groups.iter().map(|calls| {
            let first = calls[0];
            let mut tally = Tally::at(location(&first.data().path));
            for batch in calls.chunks(calls.len().div_ceil(MAX_SAMPLES)) {
                batch.iter().for_each(|&call| tally.add(call, Rows::All));
                tally.close_batch();
            }
            let series = tally.finish(&[]);
            let (path, module) = (names(first), first.site().module());
            let mut name = path.clone();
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
        Self::of(benchmarks.collect())
    }
}

/// The whole run is one benchmark, so that a new top-level pass or an upload counts toward it.
fn counted(timeline: &Timeline, device: &DeviceInfo, accepts: &dyn Fn(&str) -> bool) -> Benchmark {
    const NAME: &str = "run";
    if timeline.evicted() > 0 || timeline.is_cut_short() {
        let why = "the capture lacks a part of the run; record it whole with GPU_PROFILE_CAPTURE";
        return Benchmark::not_counted(NAME, why.into());
    }
    let mut census = Census::new();
    census.add(timeline, Scope::Run(accepts));
    let iterations = timeline.frame_marks().len().max(1) as u64;
    Benchmark {
        name: NAME.into(),
        conditions: Some(Conditions::new(device, "capture")),
        counting: Some(CountingRun { iterations, is_untimed: true, ..CountingRun::default() }),
        series: census.finish(),
        ..Benchmark::default()
    }
}
