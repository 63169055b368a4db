//! What one device and its host did, in the form that the rules read.

use std::collections::BTreeSet;
use std::ops::Range;

use super::stretches::{Stretches, length};
use crate::text::Nanos;
use crate::timeline::data::SpanData;
use crate::timeline::quantile::median;
use crate::timeline::stats::LEAST_STEPS;
use crate::timeline::{DeviceInfo, HostKind, HostSpan, Reason, Span, SpanKind, Timeline};

/// What happened fewer times than this is no pattern.
pub(super) const OFTEN: usize = 8;

/// A measured pass or copy, placed on the host's clock.
pub(super) struct Work<'a> {
    pub span: &'a SpanData,
    pub time: Range<u64>,
}

/// A stretch between two pieces of work. Its length is from the device's clock, and so exact.
pub(super) struct Gap {
    pub time: Range<u64>,
    /// The index of the work after it.
    pub next: usize,
    /// False if work that has no time may have run in it.
    pub is_idle: bool,
}

pub(super) struct Run<'a> {
    pub timeline: &'a Timeline,
    pub device: usize,
    /// In the order in which it began.
    pub work: Vec<Work<'a>>,
    /// Empty unless all of the device's work was recorded and placed.
    pub gaps: Vec<Gap>,
    /// How far a placed time may lie from the truth. `None` if the clocks were never compared.
    pub error: Option<u64>,
    /// The host's calls, in the order in which they began.
    pub calls: Vec<&'a HostSpan>,
    pub submits: Vec<&'a HostSpan>,
    /// The threads that submit.
    pub threads: BTreeSet<u32>,
    /// From the first encoding to the end of the last work.
    pub time: Range<u64>,
    /// The same, without the waits for a surface, in which a program keeps pace with a display.
    pub length: u64,
    /// The frame marks. Empty where they are too few to go by.
    pub frames: &'a [u64],
}

pub(super) fn time_of(call: &HostSpan) -> Range<u64> {
    call.start..call.end
}

impl<'a> Run<'a> {
    pub fn new(timeline: &'a Timeline, device: usize) -> Self {
        let id = timeline.devices[device].id;
        let mut calls: Vec<_> = timeline.host.iter().filter(|call| call.device == id).collect();
        // Spans and calls are evicted apart, and only the time that has both tells the truth.
        let oldest_call = calls.first().filter(|_| timeline.totals.host_spans > 0);
        let from = timeline.totals.host_until.max(oldest_call.map_or(0, |call| call.end));
        calls.retain(|call| call.start >= from);
        calls.sort_by_key(|call| call.start);

        let axis = &timeline.axes()[device];
        let (mut work, mut unmeasured) = (Vec::new(), Vec::new());
        for span in timeline.spans.iter().filter(|span| is_work(span, device)) {
            match span.gpu {
                _ if span.host_start < from => {}
                Ok(times) => {
                    let start = axis.place(times.start);
                    let time = start..start.saturating_add(times.end - times.start);
                    work.push(Work { span, time });
                }
                Err(Reason::Abandoned) => {}
                Err(_) => unmeasured.push(span.host_start),
            }
        }
        work.sort_by_key(|work| work.span.gpu.map_or(0, |times| times.start));
        unmeasured.sort_unstable();

        let info = &timeline.devices[device].info;
        let sees_all = info.watched
            && info.sample_one_in <= 1
            && axis.error.is_some()
            && timeline.skipped.values().all(|&count| count == 0);
        let gaps = if sees_all { gaps(&work, &unmeasured) } else { Vec::new() };

        let of_kind = |kind| calls.iter().copied().filter(move |call| call.kind == kind);
        let submits: Vec<_> = of_kind(HostKind::Submit).collect();
        let times = work.iter().map(|work| work.span.host_start..work.time.end);
        let times = times.chain(submits.iter().copied().map(time_of));
        let time = times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        let paced: Stretches = of_kind(HostKind::Surface).map(time_of).collect();
        let frames = &timeline.frames[timeline.frames.partition_point(|&mark| mark < from)..];
        Self {
            length: length(&time) - paced.overlap(&time),
            threads: submits.iter().map(|submit| submit.thread).collect(),
            frames: if frames.len() >= OFTEN { frames } else { &[] },
            error: axis.error,
            timeline,
            device,
            work,
            gaps,
            calls,
            submits,
            time,
        }
    }

    pub fn info(&self) -> &'a DeviceInfo {
        &self.timeline.devices[self.device].info
    }

    /// The median of some GPU times, or their mean where the clock is too coarse for a median.
    pub fn typical(&self, times: impl Iterator<Item = u64> + Clone) -> Option<u64> {
        let step = self.info().resolution.map_or(0, |step| Nanos::from(step).0);
        let mean =
            || times.clone().fold(0, u64::saturating_add).checked_div(times.clone().count() as u64);
        median(times.clone()).filter(|median| median / LEAST_STEPS >= step).or_else(mean)
    }

    pub fn calls_of(&self, kinds: &[HostKind]) -> impl Iterator<Item = &'a HostSpan> {
        self.calls.iter().copied().filter(|call| kinds.contains(&call.kind))
    }

    /// How many submissions began before `time`, which is also the index of the next.
    pub fn submits_before(&self, time: u64) -> usize {
        self.submits.partition_point(|submit| submit.start < time)
    }

    /// The number of the frame that `time` lies in, or without frames of the next submission.
    pub fn step_at(&self, time: u64) -> usize {
        match self.frames {
            [] => self.submits_before(time),
            frames => frames.partition_point(|&mark| mark <= time),
        }
    }

    pub fn idle(&self) -> Stretches {
        self.gaps.iter().filter(|gap| gap.is_idle).map(|gap| gap.time.clone()).collect()
    }

    /// When the host was encoding or submitting, and in none of its other calls to the device.
    ///
    /// A submission's encoding begins with its first work, or with the outermost function around
    /// that work that was called since the submission before.
    pub fn encoding(&self) -> Stretches {
        let mut starts: Vec<_> = self.submits.iter().map(|submit| submit.start).collect();
        for (index, data) in self.timeline.spans.iter().enumerate() {
            let next = self.submits_before(data.host_start);
            let is_earlier = starts.get(next).is_some_and(|&start| data.host_start < start);
            if is_work(data, self.device) && is_earlier && data.host_start >= self.time.start {
                let since = next.checked_sub(1).map_or(self.time.start, |at| self.submits[at].end);
                let span = Span { timeline: self.timeline, index };
                let callers = std::iter::successors(span.parent(), |span| span.parent());
                let calls = callers.filter(|span| span.kind() == SpanKind::Function);
                let times = calls.map(|call| call.data().host_start);
                starts[next] =
                    times.take_while(|&time| time >= since).fold(data.host_start, u64::min);
            }
        }
        let others = self.calls.iter().filter(|call| {
            self.threads.contains(&call.thread)
                && !matches!(call.kind, HostKind::Submit | HostKind::Map)
        });
        let others: Stretches = others.copied().map(time_of).collect();
        let whole = starts.into_iter().zip(&self.submits).map(|(start, submit)| start..submit.end);
        whole.flat_map(|stretch| others.holes(stretch)).collect()
    }
}

fn is_work(span: &SpanData, device: usize) -> bool {
    usize::from(span.device) == device && matches!(span.path.kind, SpanKind::Pass | SpanKind::Copy)
}

/// `unmeasured` holds the sorted times at which work without a time was encoded.
fn gaps(work: &[Work<'_>], unmeasured: &[u64]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    // The end of all work so far on the device's clock, and the work that ends there.
    let mut last: Option<(u64, &Work<'_>)> = None;
    for (next, after) in work.iter().enumerate() {
        let Ok(times) = after.span.gpu else { continue };
        if let Some((end, before)) = last.filter(|&(end, _)| end < times.start) {
            let (a, b) = (before.span.host_start, after.span.host_start);
            let first = unmeasured.partition_point(|&time| time < a.min(b));
            let is_idle = unmeasured.get(first).is_none_or(|&time| time > a.max(b));
            let time = before.time.end..before.time.end.saturating_add(times.start - end);
            gaps.push(Gap { time, next, is_idle });
        }
        if last.is_none_or(|(end, _)| end < times.end) {
            last = Some((times.end, after));
        }
    }
    gaps
}
