//! Allocations and uploads that come back step after step.

use std::collections::BTreeMap;

use super::finding::{Finding, FindingKind};
use super::run::{OFTEN, Run};
use super::tally::{Tally, heaviest};
use crate::text::{Count, bytes};
use crate::timeline::{HostKind, HostSpan};

/// Smaller uploads are a frame's ordinary parameters.
const LARGE: u64 = 256 << 10;

pub(super) fn creations(run: &Run<'_>) -> Option<Finding> {
    let calls = run.calls_of(&[HostKind::Buffer, HostKind::Texture]);
    // One label in many sizes is one buffer that follows its data. Without a label, the size tells.
    let repeats = repeats(run, calls, |call| (call.kind, call.label().ok_or(call.bytes)));
    let (label, count, call) = heaviest(&repeats)?;
    let evidence = format!(
        "{} of them, with {} in all, were like one made before. The costliest is {label} of {}, \
         made {} more times.",
        Count(repeats.len() as u64),
        bytes(total_bytes(&repeats)),
        bytes(call.bytes),
        Count(count),
    );
    Tally::of_calls(&repeats).finding(run, FindingKind::Reallocation, evidence)
}

pub(super) fn uploads(run: &Run<'_>) -> Option<Finding> {
    let calls = run.calls_of(&[HostKind::WriteBuffer, HostKind::WriteTexture]);
    let calls = calls.filter(|call| call.bytes >= LARGE && call.key != 0);
    let repeats = repeats(run, calls, |call| (call.kind, call.key));
    let (label, count, call) = heaviest(&repeats)?;
    let evidence = format!(
        "{} uploads, with {} in all, went to a place that was written before. The costliest target \
         is {label}, which got {} {} more times. The contents were not compared.",
        Count(repeats.len() as u64),
        bytes(total_bytes(&repeats)),
        bytes(call.bytes),
        Count(count),
    );
    Tally::of_calls(&repeats).finding(run, FindingKind::RepeatedUpload, evidence)
}

/// Of the calls that are alike and come in many steps, those after the first such step.
fn repeats<'a, K: Ord>(
    run: &Run<'a>,
    calls: impl Iterator<Item = &'a HostSpan>,
    likeness: impl Fn(&'a HostSpan) -> K,
) -> Vec<&'a HostSpan> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for call in calls {
        groups.entry(likeness(call)).or_default().push((run.step_at(call.start), call));
    }
    let mut repeats = Vec::new();
    for group in groups.values() {
        let steps = || group.chunk_by(|a, b| a.0 == b.0);
        if steps().count() >= OFTEN {
            repeats.extend(steps().skip(1).flatten().map(|&(_, call)| call));
        }
    }
    repeats
}

fn total_bytes(calls: &[&HostSpan]) -> u64 {
    calls.iter().map(|call| call.bytes).fold(0, u64::saturating_add)
}
