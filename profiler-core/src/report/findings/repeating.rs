//! Allocations and uploads that come back step after step.

use super::finding::Finding;
use super::instances::{Instances, alike, bytes_of, grouped, heaviest, quoted, steps_with};
use super::kinds::FindingKind;
use crate::platform::collections::Set;
use crate::report::device_run::{DeviceRun, OFTEN, times_of};
use crate::report::stretches::length;
use crate::text::{Count, Nanos, bytes};
use crate::timeline::order::sort_by_number;
use crate::timeline::{HostKind, HostSpan, MemoryChange, MemoryEvent};

/// Smaller uploads are a frame's ordinary parameters, and smaller resources take no time to zero.
const LARGE: u64 = 256 << 10;
/// Shorter gaps, in nanoseconds, lie between any two submissions.
const ORDINARY_GAP: u64 = 15_000;
/// A free may be noticed late, but not by so many nanoseconds.
const SURELY_NOTICED: u64 = 1_000_000_000;

/// The buffers or textures of one label that the run made, and what became of them.
pub(super) struct Made<'a> {
    calls: Vec<&'a HostSpan>,
    /// How many more were alive than before the first was made: at most, and in the end.
    peak: usize,
    last: usize,
}

impl<'a> Made<'a> {
    pub fn all(run: &DeviceRun<'a>) -> Vec<Self> {
        let id = Some(run.timeline.devices[run.device].id);
        let events = run.timeline.memory.iter().filter(|event| event.device == id);
        let events = grouped(events, |event| event.given_label());
        let made = alike(&run.calls_of(&[HostKind::Buffer, HostKind::Texture]), false);
        let made = made.into_iter().filter(|calls| steps_with(run, calls) >= OFTEN).map(|calls| {
            let same = events.iter().find(|events| events[0].given_label() == calls[0].label());
            let (peak, last) = alive(same.map_or(&[], |events| events), calls[0].start);
            Self { calls, peak, last }
        });
        made.collect()
    }

    fn is_most(&self, count: usize) -> bool {
        count >= self.calls.len() / 4 * 3
    }

    /// Whether most of them were alive together.
    fn piles_up(&self) -> bool {
        let time = self.calls[self.calls.len() - 1].start - self.calls[0].start;
        self.is_most(self.last) || (self.is_most(self.peak) && time >= SURELY_NOTICED)
    }

    /// Those that are the same size as an earlier one.
    fn like_earlier_ones(&self) -> Vec<&'a HostSpan> {
        let mut sizes = Set::default();
        self.calls.iter().copied().filter(|call| !sizes.insert(call.bytes)).collect()
    }
}

/// The most by which allocations outnumbered frees since `from`, and by how many they did in the end.
fn alive(events: &[&MemoryEvent], from: u64) -> (usize, usize) {
    let (mut peak, mut count) = (0_isize, 0);
    for event in events.iter().filter(|event| event.time >= from) {
        count += if event.change == MemoryChange::Free { -1 } else { 1 };
        peak = peak.max(count);
    }
    (peak.unsigned_abs(), count.max(0).unsigned_abs())
}

/// Resources of one label that keep coming until the run ends, and are not freed. A few assets of
/// different sizes are only being loaded.
pub(super) fn growth(run: &DeviceRun<'_>, made: &[Made<'_>]) -> Option<Finding> {
    let total =
        |made: &Made<'_>| made.calls.iter().map(|call| call.bytes).fold(0, u64::saturating_add);
    let grows = |made: &&Made<'_>| {
        let steps = made.calls.iter().map(|call| run.step_at(call.start) as u64);
        let quarters =
            steps.fold(0, |seen, step| seen | 1 << (step * 4 / (run.steps().0 + 1)).min(3));
        let is_endless = made.like_earlier_ones().len() >= made.calls.len() / 2
            || steps_with(run, &made.calls) >= 100;
        let is_much =
            made.calls.len() >= 2 * OFTEN && (total(made) >= 1 << 20 || made.calls.len() >= 256);
        made.piles_up() && quarters == 0b1111 && is_endless && is_much
    };
    let most = made.iter().filter(grows).max_by_key(|made| total(made))?;
    let (steps, step) = run.steps();
    let evidence = format!(
        "{} {} like {} were made all through the run, with {} in all or {} a {step}. {} of them were \
         alive at once.",
        Count(most.calls.len() as u64),
        if most.calls[0].kind == HostKind::Buffer { "buffers" } else { "textures" },
        quoted(most.calls[0].label()),
        bytes_of(&most.calls),
        bytes(total(most) / steps),
        Count(most.peak.min(most.calls.len()) as u64),
    );
    Instances::of_calls(&most.calls, None).finding(run, FindingKind::GrowingMemory, evidence)
}

pub(super) fn creations<'a>(run: &DeviceRun<'a>, made: &[Made<'a>]) -> Option<Finding> {
    let mut repeats = Vec::new();
    for made in made.iter().filter(|made| !made.piles_up()) {
        // One that is freed follows its data in size. Where frees are unknown, the size must tell.
        let is_freed = run.info().exact_memory && made.peak <= made.calls.len() / 2;
        let mut own = if is_freed { made.calls.clone() } else { made.like_earlier_ones() };
        own.retain(|call| run.step_at(call.start) > run.step_at(made.calls[0].start));
        if steps_with(run, &own) >= OFTEN - 1 {
            repeats.append(&mut own);
        }
    }
    let (label, count, call) = heaviest(&repeats)?;
    let mut evidence = format!(
        "{} of them, with {} in all, were like one made before. The costliest is {label} of {}, \
         made {} more times.",
        Count(repeats.len() as u64),
        bytes_of(&repeats),
        bytes_of(&[call]),
        Count(count),
    );
    // A new resource needs a new bind group, which is then no fault of its own.
    let groups = run.calls_of(&[HostKind::BindGroup]);
    let needs_groups = (repeats.len() / 2..=2 * repeats.len()).contains(&groups.len());
    if needs_groups {
        evidence += " About as many bind groups were made, and their time counts here too.";
    }
    // Filling a buffer that is mapped at its creation is part of making it.
    let filled: Set<_> = repeats.iter().map(|call| (call.label(), call.bytes)).collect();
    let fillings = run.calls_of(&[HostKind::WriteMapped]).into_iter();
    repeats.extend(fillings.filter(|call| filled.contains(&(call.label(), call.bytes))));
    repeats.extend(groups.into_iter().filter(|_| needs_groups));
    let instances = with_untimed_part(run, repeats, "wgpu zeroes new memory", &mut evidence);
    instances.finding(run, FindingKind::Reallocation, evidence)
}

/// To drop a resource is no call that can be timed. Where the function that is `busy` outside wgpu
/// makes hundreds of them in each step, `remade` is the cause and takes the place of that finding.
pub(super) fn explain_by_dropping(
    run: &DeviceRun<'_>,
    remade: &mut Option<Finding>,
    busy: &mut Option<Finding>,
) -> bool {
    let Some(remade) = remade else { return false };
    let count = run.calls.iter().filter(|call| call.kind.is_allocation()).count() as u64;
    let is_explained = |busy: &mut Finding| {
        busy.site() == remade.site()
            && count / run.steps().0 >= 100
            && remade.at_stake >= busy.at_stake / 50
    };
    let Some(busy) = busy.take_if(is_explained) else { return false };
    remade.evidence += &format!(
        " The host spent another {} outside wgpu's calls, which includes dropping them.",
        Nanos(busy.at_stake)
    );
    true
}

pub(super) fn uploads(run: &DeviceRun<'_>) -> Option<Finding> {
    let calls = run.calls.iter().copied().filter(|call| call.kind.is_upload());
    let calls = calls.filter(|call| call.bytes >= LARGE && call.key != 0);
    let mut repeats = Vec::new();
    for group in
        grouped(calls, |call| call.key).iter().filter(|group| steps_with(run, group) >= OFTEN)
    {
        let first = run.step_at(group[0].start);
        repeats.extend(group.iter().filter(|call| run.step_at(call.start) > first));
    }
    let (label, count, call) = heaviest(&repeats)?;
    let mut evidence = format!(
        "{} uploads, with {} in all, went to a place that was written before. The costliest target \
         is {label}, which got {} {} more times. The contents were not compared.",
        Count(repeats.len() as u64),
        bytes_of(&repeats),
        bytes(call.bytes),
        Count(count),
    );
    let instances = with_untimed_part(run, repeats, "wgpu copies the data", &mut evidence);
    instances.finding(run, FindingKind::RepeatedUpload, evidence)
}

/// The time of `calls`, and the time for which the GPU then held back each submission that followed
/// a large one. That is where it does `what` no timestamp can cover.
fn with_untimed_part<'a>(
    run: &DeviceRun<'a>,
    mut calls: Vec<&'a HostSpan>,
    what: &str,
    evidence: &mut String,
) -> Instances<'a> {
    sort_by_number(&mut calls, &|call| call.start.into());
    let mut instances = Instances::of_calls(&calls, None);
    calls.retain(|call| call.bytes >= LARGE);
    let on_host = instances.total;
    let times = times_of(&calls);
    for gap in run.gaps.iter().filter(|gap| length(&gap.time) >= ORDINARY_GAP) {
        let submit = run.submits_before(run.work[gap.next].encoded);
        let is_first = run.submits_before(run.work[gap.before].encoded) < submit;
        let cause =
            calls.get(calls.partition_point(|call| run.submits_before(call.start) < submit));
        if let Some(call) =
            cause.filter(|call| is_first && run.submits_before(call.start) == submit)
        {
            let queued = run.queued(gap);
            instances.add(call.path.as_ref(), length(&queued) - times.overlap(&queued), queued);
        }
    }
    let on_gpu = instances.total - on_host;
    if on_gpu > on_host / 10 {
        *evidence += &format!(
            " The GPU spent {} before it began the next submissions, where {what}.",
            Nanos(on_gpu)
        );
    }
    instances
}
