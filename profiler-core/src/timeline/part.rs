//! Cuts the part of a timeline that lies in a stretch of the host's time.

use std::ops::Range;

use super::event::{Pause, Resource};
use super::memory::MemorySum;
use super::store::Timeline;
use super::totals::{Purpose, Totals};
use crate::text::Count;

/// The calls and passes that began from `start` until `end`, and all else that happened then.
/// `what` is the word for this stretch in notes.
pub(crate) fn part_of(run: &Timeline, Range { start, end }: Range<u64>, what: &str) -> Timeline {
    let within = |time: u64| (start..end).contains(&time);
    let resources = run.resources.iter().map(|resource| Resource {
        samples: those(&resource.samples, |sample| within(sample.0)),
        ..resource.without_samples()
    });
    let pauses = run.pauses.iter().map(|pause| Pause {
        start: pause.start.max(start),
        end: pause.end.min(end),
        ..*pause
    });
    let mut part = Timeline {
        devices: run.devices.clone(),
        spans: those(&run.spans, |span| within(span.host_start)),
        brackets: those(&run.brackets, |bracket| within(bracket.host)),
        threads: run.threads.clone(),
        host_epoch: run.host_epoch,
        events: those(&run.events, |event| within(event.time)),
        counters: those(&run.counters, |sample| within(sample.time)),
        frames: those(&run.frames, |&time| within(time)),
        resources: resources.collect(),
        memory: those(&run.memory, |event| within(event.time)),
        host: those(&run.host, |span| within(span.start)),
        pauses: pauses.filter(|pause| pause.start < pause.end).collect(),
        notes: run.notes.clone(),
        cut_short: run.cut_short && end == u64::MAX,
        ..Timeline::default()
    };
    carry_live_memory(run, start, &mut part);
    // Neither evicted spans nor skipped calls have a time by which to share them out.
    let kept_from = run.host.first().map_or(u64::MAX, |span| span.end);
    if run.totals.reaches(start) || (run.totals.host_spans > 0 && start <= kept_from) {
        let note =
            format!("Spans were evicted during this {what} or after it, and are missing here.");
        part.notes.insert(note);
    }
    if !run.counted.is_empty() {
        part.notes.insert(format!("Shader counts are kept for the whole run, not by {what}."));
    }
    for (reason, &count) in &run.skipped {
        part.notes.insert(format!(
            "{} skipped in the whole run, perhaps in this {what}: {reason}; {}.",
            Count(count),
            reason.remedy(),
        ));
    }
    part
}

/// Starts each device of `part` with the bytes that were live in `run` at `start`.
fn carry_live_memory(run: &Timeline, start: u64, part: &mut Timeline) {
    let has_evicted = run.totals.records > 0 && !run.totals.memory.sums.is_empty();
    if has_evicted && run.memory.first().is_none_or(|oldest| start < oldest.time) {
        let note =
            "Changes of memory were evicted, so live and peak bytes may be those of a later time.";
        part.notes.insert(note.into());
    }
    let mut before = Totals::default();
    before.memory.clone_from(&run.totals.memory);
    let earlier = those(&run.memory, |event| event.time < start);
    before.add_memory(&earlier, &run.devices, Purpose::Eviction);
    // The sum of a whole device has no label.
    for (key, sum) in before.memory.sums.into_iter().filter(|(key, _)| key.label.is_none()) {
        let sum = MemorySum { allocated: sum.live(), peak: sum.live(), ..MemorySum::default() };
        part.totals.memory.merge(key, &sum, usize::MAX);
    }
}

fn those<T: Clone>(items: &[T], keep: impl Fn(&T) -> bool) -> Vec<T> {
    items.iter().filter(|item| keep(item)).cloned().collect()
}
