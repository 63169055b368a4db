//! The GPU runs out of work because handing work to it takes longer than doing it.

use std::collections::HashMap;

use super::finding::{Finding, FindingKind};
use super::run::{OFTEN, Run, Work, time_of};
use super::stretches::{Stretches, length};
use super::tally::Tally;
use crate::text::{Count, Nanos, percent};
use crate::timeline::data::SpanData;
use crate::timeline::quantile::median;
use crate::timeline::stats::add;
use crate::timeline::{Span, SpanKind};

/// Launching a pass costs the host and the GPU together well under this many nanoseconds. A pass
/// that is longer is not small, and a longer wait for one has another cause.
const LAUNCH: u64 = 50_000;
/// A software driver takes about so many times as long.
const SOFTWARE: u64 = 20;
const MANY_PASSES: usize = 128;
const MANY_SUBMISSIONS: usize = 32;

/// Small passes and small submissions, or slow encoding where those explain less than half of it.
pub(super) fn findings(run: &Run<'_>) -> [Option<Finding>; 3] {
    if run.gaps.is_empty() {
        return [None, None, None];
    }
    let (idle, encoding) = (run.idle(), run.encoding());
    let passes = small_passes(run, &encoding);
    // Otherwise a slow `submit` may be waiting for a GPU that is full.
    let is_starved = idle.total() >= run.length / 3;
    let submissions = is_starved.then(|| small_submissions(run, &idle)).flatten();
    let explained = passes.iter().chain(&submissions).map(|finding| finding.at_stake);
    let explained = explained.fold(0, u64::saturating_add);
    let host = is_starved.then(|| slow_encoding(run, &encoding)).flatten();
    match host.filter(|host| explained < host.at_stake / 2) {
        None => [passes, submissions, None],
        host => [None, None, host],
    }
}

fn small_passes(run: &Run<'_>, encoding: &Stretches) -> Option<Finding> {
    let launch = if run.info().software { LAUNCH * SOFTWARE } else { LAUNCH };
    let is_small =
        |work: &Work<'_>| work.span.path.kind == SpanKind::Pass && length(&work.time) < launch;
    let times = || run.work.iter().filter(|work| is_small(work)).map(|work| length(&work.time));
    let (count, own) = (times().count(), times().sum::<u64>());
    let to_a_submission = count / run.submits.len().max(1);
    if count < MANY_PASSES || to_a_submission < OFTEN {
        return None;
    }
    let mut tally = Tally::default();
    for gap in run.gaps.iter().filter(|gap| gap.is_idle && is_small(&run.work[gap.next])) {
        let time = match length(&gap.time) {
            between_passes if between_passes < launch => between_passes,
            _ => encoding.overlap(&gap.time).min(launch * to_a_submission as u64),
        };
        let next = &run.work[gap.next];
        tally.add(Some(&next.span.path), time, gap.time.start..next.time.end);
    }
    let evidence = format!(
        "{} passes, typically of {}, ran for {}. The GPU stood idle for {} while they were \
         encoded and launched, part of which is the cost of their timestamps.",
        Count(count as u64),
        Nanos(run.typical(times())?),
        Nanos(own),
        Nanos(tally.total),
    );
    tally.finding(run, FindingKind::SmallPasses, evidence).filter(|_| tally.total >= own)
}

fn small_submissions(run: &Run<'_>, idle: &Stretches) -> Option<Finding> {
    let count = run.submits.len();
    // A frame cannot do without a submission or two.
    let many = count >= MANY_SUBMISSIONS.max(4 * run.frames.len());
    // One that holds many passes is not small, and takes long because of them.
    if !many || run.work.len() / count >= OFTEN {
        return None;
    }
    let cost = median(run.submits.iter().map(|submit| length(&time_of(submit))))?;
    let piece = run.typical(run.work.iter().map(|work| length(&work.time)))?;
    if cost <= piece.saturating_mul(run.work.len() as u64) / count as u64 {
        return None;
    }
    let mut tally = Tally::default();
    for submit in &run.submits {
        tally.add(submit.path.as_ref(), idle.overlap(&time_of(submit)), time_of(submit));
    }
    let evidence = format!(
        "{} submissions took the host a median of {} each. They held {} passes and copies, \
         typically of {}.",
        Count(count as u64),
        Nanos(cost),
        Count(run.work.len() as u64),
        Nanos(piece),
    );
    tally.finding(run, FindingKind::SmallSubmissions, evidence)
}

fn slow_encoding(run: &Run<'_>, encoding: &Stretches) -> Option<Finding> {
    // A host that has time to sleep, or to wait for a display, is not what sets the rate.
    let whole = length(&run.time);
    if run.submits.len() < OFTEN || encoding.total() < whole / 3 * 2 {
        return None;
    }
    let mut gaps = Tally::default();
    for gap in run.gaps.iter().filter(|gap| gap.is_idle) {
        gaps.add(None, encoding.overlap(&gap.time), gap.time.clone());
    }
    let busy: Stretches = run.work.iter().map(|work| work.time.clone()).collect();
    let evidence = format!(
        "The host was encoding and submitting for {} of the time, and the GPU was busy for {}.",
        percent(encoding.total() as f64 / whole as f64),
        percent(busy.total() as f64 / whole as f64),
    );
    let finding = gaps.finding(run, FindingKind::HostBound, evidence)?;
    let blamed = functions(run, encoding).finding(run, finding.kind, String::new());
    Some(match blamed.filter(|blamed| blamed.function.1 >= finding.at_stake / 10) {
        Some(Finding { function, place, .. }) => Finding { function, place, ..finding },
        None => finding,
    })
}

/// The time in which each call was encoding, its callees left out, and the GPU stood idle.
fn functions<'a>(run: &Run<'a>, encoding: &Stretches) -> Tally<'a> {
    let idle = run.gaps.iter().filter(|gap| gap.is_idle);
    let not_encoding: Stretches = encoding.holes(run.time.clone()).collect();
    let starving: Stretches = idle.flat_map(|gap| not_encoding.holes(gap.time.clone())).collect();
    let time = |call: &SpanData| starving.overlap(&(call.host_start..call.host_end));

    let is_call = |span: &Span<'_>| span.kind() == SpanKind::Function;
    let spans = run.timeline.spans().filter(|span| usize::from(span.data().device) == run.device);
    let calls: Vec<_> = spans.filter(is_call).collect();
    let mut in_callees = HashMap::new();
    for call in &calls {
        let mut callers = std::iter::successors(call.parent(), |span| span.parent());
        if let Some(caller) = callers.find(is_call) {
            add(in_callees.entry(caller.index).or_insert(0), time(call.data()));
        }
    }
    let mut tally = Tally::default();
    for call in calls {
        let data = call.data();
        let own = time(data).saturating_sub(in_callees.get(&call.index).copied().unwrap_or(0));
        tally.add(Some(&data.path), own, data.host_start..data.host_end);
    }
    tally
}
