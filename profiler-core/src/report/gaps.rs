//! One device's measured work in order, and what is known of the gaps between.

use std::ops::Range;

use super::stretches::Stretches;
use crate::timeline::data::{PathRef, SpanData};
use crate::timeline::event::Pause;
use crate::timeline::order::sort_by_number;
use crate::timeline::{Reason, SpanKind, Timeline};

/// A measured pass, copy or bracket.
pub(super) struct PlacedWork<'a> {
    pub path: &'a PathRef,
    /// A host time shortly before it was encoded.
    pub encoded: u64,
    /// When it ran, on the device's clock.
    pub ticks: Range<u64>,
    /// When it ran, placed on the host's clock.
    pub time: Range<u64>,
}

/// What the device may have done in a gap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GapKind {
    /// Nothing that was recorded can have run in it.
    Idle,
    /// Recorded work that has no time may have run in it.
    Unmeasured,
    /// Work that was deliberately not recorded may have run in it.
    Paused,
}

/// A stretch between two pieces of work. Its length is from the device's clock, and so exact.
pub(super) struct WorkGap {
    pub time: Range<u64>,
    /// The indices of the work before and after it.
    pub before: usize,
    pub next: usize,
    pub kind: GapKind,
}

pub(super) fn is_work(span: &SpanData, device: usize) -> bool {
    usize::from(span.device) == device && matches!(span.path.kind, SpanKind::Pass | SpanKind::Copy)
}

/// The host's time in those of `pauses` that are `wanted`.
pub(super) fn paused(pauses: &[Pause], wanted: &dyn Fn(&Pause) -> bool) -> Stretches {
    pauses.iter().filter(|pause| wanted(pause)).map(|pause| pause.start..pause.end).collect()
}

/// The work of `device` that was encoded in `window` and ended after the tick `from`, in the order
/// in which it began, and the gaps between.
pub(super) fn work_and_gaps<'a>(
    timeline: &'a Timeline,
    device: usize,
    window: &Range<u64>,
    from: u64,
) -> (Vec<PlacedWork<'a>>, Vec<WorkGap>) {
    let axis = &timeline.axes()[device];
    let place = |path, encoded, ticks: Range<u64>| {
        let start = axis.place(ticks.start);
        PlacedWork {
            path,
            encoded,
            time: start..start.saturating_add(ticks.end - ticks.start),
            ticks,
        }
    };
    let (mut work, mut unmeasured) = (Vec::new(), Vec::new());
    for span in timeline.spans.iter().filter(|span| is_work(span, device)) {
        match span.gpu {
            Ok(times) => work.push(place(&span.path, span.host_start, times.start..times.end)),
            Err(Reason::Abandoned) => {}
            Err(_) => unmeasured.push(span.host_start..span.host_start.saturating_add(1)),
        }
    }
    for bracket in timeline.brackets.iter().filter(|bracket| usize::from(bracket.device) == device)
    {
        work.push(place(&bracket.path, bracket.host, bracket.start..bracket.end));
    }
    work.retain(|work| window.contains(&work.encoded) && work.ticks.end > from);
    sort_by_number(&mut work, &|work| work.ticks.start.into());

    let id = timeline.devices[device].id;
    let pauses = paused(&timeline.pauses, &|pause| pause.device == id);
    let gaps = gaps(&work, &Stretches::new(unmeasured), &pauses);
    (work, gaps)
}

/// A queue runs in order, so unseen work runs between the neighbours that it was encoded between.
fn gaps(work: &[PlacedWork<'_>], unmeasured: &Stretches, pauses: &Stretches) -> Vec<WorkGap> {
    let mut encodings: Vec<_> = work.iter().map(|work| work.encoded).collect();
    encodings.sort_unstable();
    let (mut gaps, mut before) = (Vec::new(), 0);
    for (next, after) in work.iter().enumerate() {
        let last = &work[before];
        if last.ticks.end < after.ticks.start {
            let (early, late) = (last.encoded.min(after.encoded), last.encoded.max(after.encoded));
            // The passes of one call share a time of encoding, and a pause may lie between them.
            let later = encodings.get(encodings.partition_point(|&time| time <= late));
            let until = if early == late { later.copied().unwrap_or(u64::MAX) } else { late };
            let kind = if pauses.overlap(&(early..until)) > 0 {
                GapKind::Paused
            } else if unmeasured.overlap(&(early..late.saturating_add(1))) > 0 {
                GapKind::Unmeasured
            } else {
                GapKind::Idle
            };
            let end = last.time.end.saturating_add(after.ticks.start - last.ticks.end);
            gaps.push(WorkGap { time: last.time.end..end, before, next, kind });
        }
        if last.ticks.end < after.ticks.end {
            before = next;
        }
    }
    gaps
}
