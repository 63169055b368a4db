//! The instances of one fault, added up into a finding.

use std::ops::Range;

use super::finding::Finding;
use super::kinds::FindingKind;
use crate::platform::collections::Map;
use crate::report::device_run::{DeviceRun, time_of};
use crate::report::function::Function;
use crate::report::stretches::{Stretches, length};
use crate::timeline::data::{PathKey, PathRef};
use crate::timeline::stats::add;
use crate::timeline::{HostSpan, Span, SpanKind};

/// Items in groups of equal keys. Groups and items stay in the order in which they came.
pub(super) fn grouped<T, K: Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut index = Map::default();
    for item in items {
        let at = *index.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups
}

/// What ran, and the function that it ran in. Many functions have a pass with no label.
pub(super) type PlaceKey<'a> = (PathKey<'a>, Option<PathKey<'a>>);

pub(super) fn place_of(path: &PathRef) -> PlaceKey<'_> {
    (path.identity(), path.function().map(|function| function.identity()))
}

/// One function's instances.
struct FunctionInstances<'a> {
    function: Option<&'a PathRef>,
    total: u64,
    worst: (u64, Range<u64>),
}

#[derive(Default)]
pub(super) struct Instances<'a> {
    pub count: usize,
    pub total: u64,
    parts: Vec<FunctionInstances<'a>>,
    index: Map<Option<PathKey<'a>>, usize>,
}

impl<'a> Instances<'a> {
    /// Adds an instance at `place` that puts `time` at stake, for the function around `path`.
    pub fn add(&mut self, path: Option<&'a PathRef>, time: u64, place: Range<u64>) {
        self.count += 1;
        add(&mut self.total, time);
        let function = path.and_then(PathRef::function);
        let at =
            *self.index.entry(function.map(|path| path.identity())).or_insert(self.parts.len());
        if at == self.parts.len() {
            self.parts.push(FunctionInstances { function, total: 0, worst: (0, 0..0) });
        }
        let part = &mut self.parts[at];
        add(&mut part.total, time);
        if time >= part.worst.0 {
            part.worst = (time, place);
        }
    }

    /// Calls whose whole time is at stake, or with `within` the part of it that lies there. They
    /// must be in the order in which they began. Where threads overlap, the time counts once.
    pub fn of_calls(calls: &[&'a HostSpan], within: Option<&Stretches>) -> Self {
        let (mut instances, mut reached) = (Self::default(), 0);
        for call in calls {
            let new = call.start.max(reached)..call.end;
            reached = call.end.max(reached);
            let time = within.map_or(length(&new), |within| within.overlap(&new));
            instances.add(call.path.as_ref(), time, time_of(call));
        }
        instances
    }

    /// Spans whose whole GPU time is at stake.
    pub fn of_spans(run: &DeviceRun<'a>, spans: &[Span<'a>]) -> Self {
        let mut instances = Self::default();
        for span in spans {
            let time = placed(run, *span);
            instances.add(Some(&span.data().path), length(&time), time);
        }
        instances
    }

    /// Each call of an annotated function, with its part of `time`. A callee's part is its own.
    pub fn of_functions(run: &DeviceRun<'a>, time: &Stretches) -> Self {
        let mut instances = Self::default();
        for (call, own) in own_parts(run, time) {
            let call = call.data();
            instances.add(Some(&call.path), own, call.host_start..call.host_end);
        }
        instances
    }

    /// The functions with the most time, at most `count`, each with its time.
    pub fn heaviest_functions(&self, count: usize) -> Vec<(&'a PathRef, u64)> {
        let mut rest: Vec<_> =
            self.parts.iter().filter_map(|part| Some((part.function?, part.total))).collect();
        let take = |_| {
            let most = (0..rest.len()).max_by_key(|&at| rest[at].1)?;
            Some(rest.swap_remove(most)).filter(|&(_, time)| time > 0)
        };
        (0..count).map_while(take).collect()
    }

    /// `None` if there was no instance.
    pub fn finding(
        &self,
        run: &DeviceRun<'_>,
        kind: FindingKind,
        evidence: String,
    ) -> Option<Finding> {
        let most = self.parts.iter().max_by_key(|part| part.total)?;
        Some(Finding {
            kind,
            evidence,
            at_stake: self.total,
            run: run.length_of(&run.whole),
            session: None,
            device: run.device,
            function: (most.function.map(|path| Function::new(run.timeline, path)), most.total),
            place: most.worst.1.clone(),
        })
    }
}

/// When `span` ran, on the host's clock. Empty if it has no time.
pub(super) fn placed(run: &DeviceRun<'_>, span: Span<'_>) -> Range<u64> {
    span.data().gpu.map_or(0..0, |times| {
        let start = run.timeline.axes()[run.device].place(times.start);
        start..start.saturating_add(times.busy)
    })
}

/// Each call of an annotated function, with how much of `time` lies in it and in none of its callees.
pub(super) fn own_parts<'a>(run: &DeviceRun<'a>, time: &Stretches) -> Vec<(Span<'a>, u64)> {
    let part = |call: Span<'_>| time.overlap(&(call.data().host_start..call.data().host_end));
    let is_call = |span: &Span<'_>| span.kind() == SpanKind::Function;
    let mut in_callees = vec![0; run.timeline.spans.len()];
    for call in run.spans().filter(is_call) {
        if let Some(caller) =
            std::iter::successors(call.parent(), |span| span.parent()).find(is_call)
        {
            add(&mut in_callees[caller.index], part(call));
        }
    }
    let calls = run.spans().filter(is_call);
    calls.map(|call| (call, part(call).saturating_sub(in_callees[call.index]))).collect()
}

/// A label in quotes, or words for none.
pub(super) fn quoted(label: Option<&str>) -> String {
    label.map_or("one with no label".into(), |label| format!("\"{label}\""))
}

/// The label and size with the most time among `calls`: the label in quotes, its number of calls,
/// and one of them.
pub(super) fn heaviest<'a>(calls: &[&'a HostSpan]) -> Option<(String, u64, &'a HostSpan)> {
    let groups = alike(calls, true);
    let time = |group: &&Vec<&HostSpan>| {
        group.iter().map(|call| call.duration()).sum::<std::time::Duration>()
    };
    let group = groups.iter().max_by_key(time)?;
    Some((quoted(group[0].label()), group.len() as u64, group[0]))
}

/// `calls` in groups of one kind and label, and if `by_size` of one size.
pub(super) fn alike<'a>(calls: &[&'a HostSpan], by_size: bool) -> Vec<Vec<&'a HostSpan>> {
    grouped(calls.iter().copied(), |&call| {
        (call.kind, call.label(), if by_size { call.bytes } else { 0 })
    })
}

/// In how many steps `calls` were made. They must be in the order in which they began.
pub(super) fn steps_with(run: &DeviceRun<'_>, calls: &[&HostSpan]) -> usize {
    calls.chunk_by(|a, b| run.step_at(a.start) == run.step_at(b.start)).count()
}

/// The bytes of `calls`, with `≥` if some sizes are unknown.
pub(super) fn bytes_of(calls: &[&HostSpan]) -> String {
    let all = crate::text::bytes(calls.iter().map(|call| call.bytes).fold(0, u64::saturating_add));
    if calls.iter().all(|call| call.bytes > 0) { all } else { format!("≥ {all}") }
}
