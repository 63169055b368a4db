//! The host waits for the GPU, and the GPU then waits for the host.

use std::collections::BTreeMap;

use super::finding::Finding;
use super::instances::Instances;
use super::kinds::FindingKind;
use crate::platform::collections::Set;
use crate::report::device_run::{DeviceRun, OFTEN, times_of};
use crate::report::gaps::{GapKind, WorkGap};
use crate::report::stretches::length;
use crate::text::{Count, Nanos};
use crate::timeline::stats::add;
use crate::timeline::{HostKind, HostSpan};

/// Shorter gaps lie between passes that were queued in good time.
const SHORTEST_TRIP: u64 = 15_000;
/// A mapping that was ready this soon after the GPU's work was being waited for. One that a frame
/// loop happens to find ready was not.
const PROMPT: u64 = 1_000_000;
/// So many gaps to either side of a wait's end are looked at, however loosely the clocks are aligned.
const NEARBY: usize = 4;

/// What is at stake in a round trip is the shorter of the host's wait and the GPU's gap, since the
/// two could have overlapped by no more.
pub(super) fn round_trips(run: &DeviceRun<'_>) -> Option<Finding> {
    let error = run.error?;
    let is_long =
        |gap: &&WorkGap| length(&gap.time) >= SHORTEST_TRIP && gap.kind != GapKind::Paused;
    let gaps: Vec<_> = run.gaps.iter().filter(is_long).collect();
    let callbacks = run.time_in(|kind| kind == HostKind::Callback);
    let mut taken = Set::default();
    let (mut instances, mut waited, mut idled, mut readbacks) = (Instances::default(), 0, 0, 0);
    for (next, calls) in stalls(run) {
        let (waits, maps): (Vec<_>, Vec<_>) =
            calls.into_iter().partition(|call| call.kind != HostKind::Map);
        let stalls = if waits.is_empty() { &maps } else { &waits };
        let end = stalls.iter().map(|call| call.end).max()?;
        let Some(submit) = run.submits.get(next) else { continue };

        // If the queue ran empty, there is a gap from before the wait's end until after the submit.
        let fits = |gap: &&WorkGap| {
            // Where a submission was still queued, the GPU was slow to begin it, and not out of work.
            let [before, after] =
                [gap.before, gap.next].map(|at| run.submits_before(run.work[at].encoded));
            let was_queued = before < after && after < next;
            length(&gap.time) >= submit.start - end
                && !was_queued
                && distance(gap, end) <= error
                && (!waits.is_empty() || end.saturating_sub(gap.time.start) <= PROMPT.max(error))
                && !taken.contains(&gap.next)
        };
        let at = gaps.partition_point(|gap| gap.time.end < end);
        let nearby = &gaps[at.saturating_sub(NEARBY)..gaps.len().min(at + NEARBY)];
        let nearest = nearby.iter().copied().filter(fits).min_by_key(|gap| distance(gap, end));
        let Some(gap) = nearest else { continue };
        taken.insert(gap.next);

        let idle = if gap.kind == GapKind::Idle { length(&gap.time) } else { submit.start - end };
        let blocked = times_of(stalls).without(&callbacks).total();
        let longest = stalls.iter().max_by_key(|call| call.duration())?;
        instances.add(longest.path.as_ref(), idle.min(blocked), longest.start..submit.end);
        add(&mut waited, blocked);
        add(&mut idled, idle);
        readbacks += u64::from(!maps.is_empty());
    }
    let reading = match readbacks {
        0 => String::new(),
        all if all == instances.count as u64 => ", each time to read a buffer".into(),
        some => format!(", {} of them to read a buffer", Count(some)),
    };
    let spins = run.time_in(|kind| kind == HostKind::Spin).total() > 0;
    let how = if spins { "waited or spun on `poll`" } else { "waited" };
    let evidence = format!(
        "The host {how} {} times until the GPU had run out of work{reading}. It waited for {}, \
         and the GPU stood idle for {} before the next steps.",
        Count(instances.count as u64),
        Nanos(waited),
        Nanos(idled),
    );
    instances.finding(run, FindingKind::RoundTrips, evidence).filter(|_| instances.count >= OFTEN)
}

/// The waits and mappings that may have held a submission up, by its index.
fn stalls<'a>(run: &DeviceRun<'a>) -> BTreeMap<usize, Vec<&'a HostSpan>> {
    let mut stalls = BTreeMap::<_, Vec<_>>::new();
    for call in run.calls_of(&[HostKind::Wait, HostKind::Spin, HostKind::Map]) {
        let next = run.submits_before(call.end);
        // A thread that only polls holds nobody up, nor does a call during which the run goes on.
        let blocks = call.kind == HostKind::Map || run.holds_up(call);
        if blocks && next > 0 && run.submits_before(call.start) == next {
            stalls.entry(next).or_default().push(call);
        }
    }
    stalls
}

fn distance(gap: &WorkGap, time: u64) -> u64 {
    gap.time.start.saturating_sub(time).max(time.saturating_sub(gap.time.end))
}
