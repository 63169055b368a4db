//! A capture as a run that the gate can judge.

use std::collections::HashMap;

use super::baseline::{Baseline, Benchmark};
use super::conditions::Conditions;
use super::tally::{MAX_SAMPLES, Rows, Tally, location};
use crate::timeline::{Span, Timeline};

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
            let first = calls[0];
            let mut tally = Tally::at(location(first));
            for batch in calls.chunks(calls.len().div_ceil(MAX_SAMPLES)) {
                batch.iter().for_each(|&call| tally.add(call, Rows::All));
                tally.close_batch();
            }
            let series = tally.finish(&[]);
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
        Self::of(benchmarks.collect())
    }
}
