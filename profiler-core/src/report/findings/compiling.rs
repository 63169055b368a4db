//! Shaders and pipelines that are compiled too often, or too late.

use std::collections::{BTreeMap, HashMap};

use super::finding::{Finding, FindingKind};
use super::run::{OFTEN, Run};
use super::tally::{Tally, heaviest};
use crate::text::{Count, Nanos, counted};
use crate::timeline::quantile::median;
use crate::timeline::stats::add;
use crate::timeline::{HostKind, HostSpan};

/// A program may take so many frames to set itself up.
const FIRST_FRAMES: usize = 3;

/// The compilations of something new, and those of something known.
///
/// Variants that differ in what the key leaves out are made together, so a repeat counts only once
/// work was submitted since the first.
fn new_and_repeated<'a>(run: &Run<'a>) -> (Vec<&'a HostSpan>, Vec<&'a HostSpan>) {
    let mut first = HashMap::new();
    run.calls_of(&[HostKind::Shader, HostKind::Pipeline]).partition(|call| {
        let submits = run.submits_before(call.start);
        call.key == 0
            || *first.entry((call.kind, call.key, call.label())).or_insert(submits) == submits
    })
}

pub(super) fn again(run: &Run<'_>) -> Option<Finding> {
    let (_, repeats) = new_and_repeated(run);
    let (label, count, call) = heaviest(&repeats).filter(|&(_, count, _)| count >= 2)?;
    let evidence = format!(
        "{} repeated an earlier one. The costliest {} is {label}, compiled {} more times.",
        counted(repeats.len() as u64, "compilation"),
        if call.kind == HostKind::Shader { "shader" } else { "pipeline" },
        Count(count),
    );
    Tally::of_calls(&repeats).finding(run, FindingKind::Recompilation, evidence)
}

/// With the finding comes whether some frame spent longer on compiling than a usual frame takes.
pub(super) fn late(run: &Run<'_>) -> Option<(Finding, bool)> {
    let (mut late, _) = new_and_repeated(run);
    let first_steps = if run.frames.is_empty() { OFTEN - 1 } else { FIRST_FRAMES };
    late.retain(|call| {
        let next = run.submits_before(call.start);
        let holds_up = run.threads.contains(&call.thread) && run.submits_before(call.end) == next;
        holds_up && run.step_at(call.start) > first_steps && next < run.submits.len()
    });
    let (label, ..) = heaviest(&late)?;
    let mut evidence = format!(
        "{} held up a run that was under way. The costliest is {label}.",
        counted(late.len() as u64, "compilation"),
    );

    let mut by_frame = BTreeMap::new();
    for call in &late {
        add(
            by_frame.entry(run.step_at(call.start)).or_insert(0),
            call.end.saturating_sub(call.start),
        );
    }
    let worst = by_frame.into_values().max()?;
    let usual = median(run.frames.windows(2).map(|marks| marks[1].saturating_sub(marks[0])));
    if let Some(usual) = usual {
        let (worst, usual) = (Nanos(worst), Nanos(usual));
        evidence += &format!(" One frame compiled for {worst}; the median frame takes {usual}.");
    }
    let finding = Tally::of_calls(&late).finding(run, FindingKind::LateCompilation, evidence)?;
    Some((finding, usual.is_some_and(|usual| worst > usual)))
}
