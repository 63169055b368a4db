//! Adds the timelines of a counting run up, with one series for each place in the call tree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::stored::{Counts, LineTotals, ShaderTotals};
use crate::regression::labels::without_hash;
use crate::regression::places::{Places, WHOLE};
use crate::regression::series::Series;
use crate::regression::store::stable_hash;
use crate::timeline::counts::{Counted, Doubt, SourceText, Stage};
use crate::timeline::data::PathRef;
use crate::timeline::{HostKind, HostSpan, Metric, Metrics, SpanKind, Timeline};

/// Which part of a timeline is counted.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// What lies beneath the top-level calls that are iterations.
    Iterations {
        is_iteration: &'a dyn Fn(&PathRef) -> bool,
        /// Whether work outside annotated functions is left out.
        functions_only: bool,
    },
    /// The top-level spans whose names are accepted, and the host's calls outside any span.
    Run(&'a dyn Fn(&str) -> bool),
}

impl Scope<'_> {
    /// The steps from the benchmark down to `path`. `None` where `path` is not counted.
    fn steps(self, path: Option<&PathRef>) -> Option<Vec<&PathRef>> {
        let mut steps: Vec<_> = std::iter::successors(path, |path| path.parent.as_ref()).collect();
        steps.reverse();
        let start = match self {
            Self::Run(accepts) => steps.first().is_none_or(|top| accepts(&top.name)).then_some(0),
            Self::Iterations { is_iteration, .. } if !is_iteration(steps.first()?) => None,
            Self::Iterations { functions_only: false, .. } => Some(1),
            Self::Iterations { .. } => {
                (1..steps.len()).find(|&step| steps[step].kind == SpanKind::Function)
            }
        };
        Some(steps.split_off(start?))
    }
}

pub(crate) struct Census {
    places: Places,
    /// One for each of `places`.
    sums: Vec<PlaceSum>,
}

#[derive(Default)]
struct PlaceSum {
    calls: u64,
    commands: Metrics,
    shaders: BTreeMap<Stage, ShaderSum>,
}

#[derive(Default)]
struct ShaderSum {
    source: Arc<SourceText>,
    totals: Metrics,
    lines: BTreeMap<u32, Metrics>,
    memory_bytes: u64,
    doubt: Option<Doubt>,
}

impl Census {
    pub fn new() -> Self {
        Self { places: Places::new(None), sums: vec![PlaceSum::default()] }
    }

    pub fn add(&mut self, timeline: &Timeline, scope: Scope<'_>) {
        // Addresses identify paths only while `timeline` keeps them alive.
        let mut known = HashMap::new();
        let mut place_of = |census: &mut Self, path: Option<&PathRef>| {
            let find = || Some(census.place(&scope.steps(path)?));
            *known.entry(path.map(PathRef::address)).or_insert_with(find)
        };
        for span in timeline.spans().map(|span| span.data()) {
            if let Some(place) = place_of(self, Some(&span.path)) {
                let sum = &mut self.sums[place];
                sum.calls = sum.calls.saturating_add(span.calls());
                sum.commands.merge(&span.commands());
            }
        }
        // A thread that only polls, as burn has one, holds nobody up. Its waits depend on timing alone.
        let submits = timeline.host.iter().filter(|call| call.kind == HostKind::Submit);
        let calls = timeline.spans.iter().filter(|span| span.path.kind == SpanKind::Function);
        let working: HashSet<_> =
            submits.map(|call| call.thread).chain(calls.map(|span| span.thread)).collect();
        let counts = |call: &&HostSpan| match call.kind {
            HostKind::Wait => working.contains(&call.thread),
            // Whether a loop of polls is long enough to be recorded depends on the machine's speed.
            HostKind::Spin => false,
            _ => true,
        };
        for call in timeline.host.iter().filter(counts) {
            if let Some(place) = place_of(self, call.path.as_ref()) {
                self.sums[place].commands.merge(&call.commands());
            }
        }
        for counted in &timeline.counted {
            if let Some(place) = place_of(self, Some(&counted.path)) {
                self.sums[place].shaders.entry(counted.stage).or_default().add(counted);
            }
        }
    }

    /// Once the tree is full, a new place counts toward the nearest one above it.
    fn place(&mut self, steps: &[&PathRef]) -> usize {
        let descend = |parent, step: &&PathRef| self.places.child(parent, step).ok_or(parent);
        let (Ok(place) | Err(place)) = steps.iter().try_fold(WHOLE, descend);
        self.sums.resize_with(self.places.series.len(), PlaceSum::default);
        place
    }

    pub fn finish(self) -> Vec<Series> {
        let with_counts =
            |(series, sum): (Series, PlaceSum)| Series { counts: Some(sum.finish()), ..series };
        self.places.finish().into_iter().zip(self.sums).map(with_counts).collect()
    }
}

impl PlaceSum {
    fn finish(self) -> Counts {
        let commands = &self.commands;
        let mut shaders: Vec<_> =
            self.shaders.into_iter().map(|(stage, sum)| sum.finish(stage)).collect();
        let may_have_run = |size| commands.get(size) > Some(0) || commands.is_partial(size);
        if shaders.is_empty()
            && [Metric::Workgroups, Metric::Vertices].into_iter().any(may_have_run)
        {
            let doubt = Some("not counted: no counts came back from its shaders".into());
            shaders.push(ShaderTotals { doubt, ..ShaderTotals::default() });
        }
        let partial = commands.iter().filter(|&(metric, _)| commands.is_partial(metric));
        Counts {
            calls: self.calls,
            commands: commands.into(),
            partial: partial.map(|(metric, _)| metric.key().to_owned()).collect(),
            shaders,
            repeat: None,
        }
    }
}

impl ShaderSum {
    fn add(&mut self, Counted { source, counts, .. }: &Counted) {
        self.source = source.clone();
        self.totals.merge(&counts.totals);
        for (line, metrics) in &counts.lines {
            self.lines.entry(*line).or_default().merge(metrics);
        }
        for binding in &counts.bindings {
            let limit = if binding.bound == 0 { u64::MAX } else { binding.bound };
            let bytes = binding.read.min(limit).saturating_add(binding.written.min(limit));
            self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        }
        self.doubt = self.doubt.take().or_else(|| counts.doubt.clone());
    }

    fn finish(self, stage: Stage) -> ShaderTotals {
        let SourceText { name, text, is_generated } = &*self.source;
        let name = without_hash(name);
        let texts: Vec<_> = text.lines().collect();
        let line = |(&line, metrics): (&u32, &Metrics)| {
            let text = texts.get(line.checked_sub(1)? as usize).map_or("", |text| text.trim());
            let text = format!("{:08x}", stable_hash(text) >> 32);
            Some(LineTotals { line, text, totals: metrics.into() })
        };
        let stage = match stage {
            Stage::Compute => "compute",
            Stage::Vertex => "vertex",
            Stage::Fragment => "fragment",
        };
        ShaderTotals {
            stage: stage.into(),
            source: if *is_generated { format!("{name} (as naga writes it)") } else { name.into() },
            doubt: self.doubt.map(|doubt| match doubt {
                Doubt::NotCounted(why) => format!("not counted: {why}"),
                Doubt::Varies => "its counts vary from run to run".into(),
                Doubt::LoopCap => "it reached llvmpipe's cap of 65,535 rounds of loops".into(),
            }),
            totals: (&self.totals).into(),
            memory_bytes: self.memory_bytes,
            lines: self.lines.iter().filter_map(line).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::fixture::{self, host};

    #[test]
    fn the_waits_of_a_thread_that_only_polls_are_not_counted() {
        let on = |thread, kind| HostSpan { thread, ..host(kind, 0, 1) };
        let host = vec![on(1, HostKind::Submit), on(1, HostKind::Wait), on(2, HostKind::Wait)];
        let mut census = Census::new();
        census.add(&Timeline { host, ..fixture::watched(1) }, Scope::Run(&|_| true));
        assert_eq!(census.sums[WHOLE].commands.get(Metric::Waits), Some(1));
    }
}
