//! The instances of one fault, added up into a finding.

use std::collections::BTreeMap;
use std::ops::Range;

use super::finding::{Finding, FindingKind};
use super::run::{Run, time_of};
use super::stretches::length;
use crate::report::host::Function;
use crate::timeline::data::PathRef;
use crate::timeline::stats::add;
use crate::timeline::{HostSpan, Site};

/// One function's instances.
struct Part<'a> {
    function: Option<&'a PathRef>,
    total: u64,
    worst: (u64, Range<u64>),
}

#[derive(Default)]
pub(super) struct Tally<'a> {
    pub count: usize,
    pub total: u64,
    parts: BTreeMap<Option<(&'a Site, &'a str)>, Part<'a>>,
}

impl<'a> Tally<'a> {
    /// Adds an instance at `place` that puts `time` at stake, for the function around `path`.
    pub fn add(&mut self, path: Option<&'a PathRef>, time: u64, place: Range<u64>) {
        self.count += 1;
        add(&mut self.total, time);
        let function = path.and_then(PathRef::function);
        let part = self.parts.entry(function.map(|path| (&path.site, &*path.generics)));
        let part = part.or_insert(Part { function, total: 0, worst: (0, 0..0) });
        add(&mut part.total, time);
        if time >= part.worst.0 {
            part.worst = (time, place);
        }
    }

    /// Calls whose whole time is at stake.
    pub fn of_calls(calls: &[&'a HostSpan]) -> Self {
        let mut tally = Self::default();
        for call in calls {
            tally.add(call.path.as_ref(), length(&time_of(call)), time_of(call));
        }
        tally
    }

    /// `None` if there was no instance.
    pub fn finding(&self, run: &Run<'_>, kind: FindingKind, evidence: String) -> Option<Finding> {
        let most = self.parts.values().max_by_key(|part| part.total)?;
        Some(Finding {
            kind,
            evidence,
            at_stake: self.total,
            run: run.length,
            device: run.device,
            function: (most.function.map(|path| Function::new(run.timeline, path)), most.total),
            place: most.worst.1.clone(),
        })
    }
}

/// The label with the most time among `calls`, in quotes, with its number of calls and one of them.
pub(super) fn heaviest<'a>(calls: &[&'a HostSpan]) -> Option<(String, u64, &'a HostSpan)> {
    let mut labels = BTreeMap::new();
    for &call in calls {
        let entry = labels.entry((call.kind, call.label(), call.bytes)).or_insert((0, 0, call));
        add(&mut entry.0, length(&time_of(call)));
        entry.1 += 1;
    }
    let (_, count, call) = labels.into_values().max_by_key(|entry| entry.0)?;
    let label = call.label().map_or("one with no label".into(), |label| format!("\"{label}\""));
    Some((label, count, call))
}
