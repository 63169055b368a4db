//! Shaders and pipelines that are compiled too often, or too late.

use super::finding::Finding;
use super::hitches::FIRST_FRAMES;
use super::instances::{Instances, heaviest};
use super::kinds::FindingKind;
use crate::platform::collections::Map;
use crate::report::device_run::{DeviceRun, OFTEN, times_of};
use crate::report::stretches::length;
use crate::text::{Count, Nanos, counted};
use crate::timeline::quantile::median;
use crate::timeline::{HostKind, HostSpan};

/// The compilations of something new, and those of something known.
///
/// Variants that differ in what the key leaves out are made together, so a repeat counts only once
/// work was submitted since the first.
fn new_and_repeated<'a>(run: &DeviceRun<'a>) -> (Vec<&'a HostSpan>, Vec<&'a HostSpan>) {
    let mut first = Map::default();
    run.calls_of(&[HostKind::Shader, HostKind::Pipeline]).into_iter().partition(|call| {
        let submits = run.submits_before(call.start);
        call.key == 0
            || *first.entry((call.kind, call.key, call.label())).or_insert(submits) == submits
    })
}

pub(super) fn again(run: &DeviceRun<'_>) -> Option<Finding> {
    let (_, repeats) = new_and_repeated(run);
    let (label, count, call) = heaviest(&repeats).filter(|&(_, count, _)| count >= 2)?;
    let evidence = format!(
        "{} repeated an earlier one. The costliest {} is {label}, compiled {} more times.",
        counted(repeats.len() as u64, "compilation"),
        if call.kind == HostKind::Shader { "shader" } else { "pipeline" },
        Count(count),
    );
    Instances::of_calls(&repeats, None).finding(run, FindingKind::Recompilation, evidence)
}

/// With the finding comes whether some frame spent longer on compiling than a usual frame takes.
pub(super) fn late(run: &DeviceRun<'_>) -> Option<(Finding, bool)> {
    let (mut late, _) = new_and_repeated(run);
    let first_steps = if run.frames.is_empty() { OFTEN - 1 } else { FIRST_FRAMES };
    late.retain(|call| {
        let next = run.submits_before(call.start);
        let holds_up = run.holds_up(call) && run.submits_before(call.end) == next;
        holds_up && run.step_at(call.start) > first_steps && next < run.submits.len()
    });
    let (label, ..) = heaviest(&late)?;
    let mut evidence = format!(
        "{} held up a run that was under way. The costliest is {label}.",
        counted(late.len() as u64, "compilation"),
    );

    let by_frame = late.chunk_by(|a, b| run.step_at(a.start) == run.step_at(b.start));
    let worst = by_frame.map(|calls| times_of(calls).total()).max()?;
    let usual = median(run.whole_frames().iter().map(|(_, frame)| length(frame)));
    if let Some(usual) = usual {
        let (worst, usual) = (Nanos(worst), Nanos(usual));
        evidence += &format!(" One frame compiled for {worst}; the median frame takes {usual}.");
    }
    let finding =
        Instances::of_calls(&late, None).finding(run, FindingKind::LateCompilation, evidence)?;
    Some((finding, usual.is_some_and(|usual| worst > usual)))
}
