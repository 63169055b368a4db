//! The GPU runs out of work because handing work to it takes longer than doing it.

use super::finding::Finding;
use super::instances::Instances;
use super::kinds::FindingKind;
use crate::report::device_run::{DeviceRun, OFTEN, time_of};
use crate::report::gaps::{GapKind, PlacedWork};
use crate::report::stretches::length;
use crate::text::{Count, Nanos};
use crate::timeline::quantile::median;
use crate::timeline::{HostKind, SpanKind};

const MANY_PASSES: usize = 128;
const MANY_SUBMISSIONS: usize = 32;
/// With so many submissions in each frame, their number is a fault whatever each costs.
const MANY_IN_A_FRAME: usize = 16;

pub(super) fn small_passes(run: &DeviceRun<'_>) -> Option<Finding> {
    let launch = run.info().launch_bound();
    let is_small =
        |work: &PlacedWork<'_>| work.path.kind == SpanKind::Pass && length(&work.time) < launch;
    let small = run.work.iter().filter(|work| is_small(work));
    let times: Vec<_> = small.map(|work| length(&work.time)).collect();
    let (count, own) = (times.len(), times.iter().sum::<u64>());
    let to_a_submission = count / run.submits.len().max(1);
    if count < MANY_PASSES || to_a_submission < OFTEN {
        return None;
    }
    let mut instances = Instances::default();
    for gap in run.gaps.iter().filter(|gap| gap.kind == GapKind::Idle) {
        let time = match length(&gap.time) {
            between_passes if between_passes < launch => between_passes,
            _ => run.encoding.overlap(&gap.time).min(launch * to_a_submission as u64),
        };
        let next = &run.work[gap.next];
        if is_small(next) {
            instances.add(Some(next.path), time, gap.time.start..next.time.end);
        }
    }
    let evidence = format!(
        "{} passes, typically of {}, ran for {}. The GPU stood idle for {} while they were \
         encoded and launched, part of which is the cost of their timestamps.",
        Count(count as u64),
        Nanos(run.typical(&times)?),
        Nanos(own),
        Nanos(instances.total),
    );
    instances.finding(run, FindingKind::SmallPasses, evidence).filter(|_| instances.total >= own)
}

pub(super) fn small_submissions(run: &DeviceRun<'_>) -> Option<Finding> {
    let count = run.submits.len();
    // A frame cannot do without a submission or two.
    let many = count >= MANY_SUBMISSIONS.max(4 * run.frames.len());
    // One that holds many passes is not small, and takes long because of them.
    if !many || run.work.len() / count >= OFTEN {
        return None;
    }
    let callbacks = run.time_in(|kind| kind == HostKind::Callback);
    let own = |time| length(&time).saturating_sub(callbacks.overlap(&time));
    let cost = median(run.submits.iter().map(|submit| own(time_of(submit))))?;
    let times: Vec<_> = run.work.iter().map(|work| length(&work.time)).collect();
    let piece = run.typical(&times)?;
    let outweighs = cost > piece.saturating_mul(run.work.len() as u64) / count as u64;
    let is_crowded = !run.frames.is_empty() && count >= MANY_IN_A_FRAME * run.frames.len();
    // Unless the GPU starves, a slow `submit` may be waiting for a GPU that is full.
    let starves = run.idle.total() >= run.length() / 3;
    let within = if piece >= run.info().launch_bound() && !is_crowded {
        return None;
    } else if is_crowded && (outweighs || piece < run.info().launch_bound()) {
        run.encoding.with(&run.blocked.within(&run.idle))
    } else if outweighs && starves {
        run.encoding.within(&run.idle)
    } else {
        return None;
    };
    let evidence = format!(
        "{} submissions took the host a median of {} each. They held {} passes and copies, \
         typically of {}.",
        Count(count as u64),
        Nanos(cost),
        Count(run.work.len() as u64),
        Nanos(piece),
    );
    let calls = run.calls_of(&[HostKind::Submit, HostKind::Finish]);
    Instances::of_calls(&calls, Some(&within)).finding(run, FindingKind::SmallSubmissions, evidence)
}
