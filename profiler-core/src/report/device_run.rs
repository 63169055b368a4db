//! What one device and its host did, in the form that the verdict and the findings read.

use std::ops::Range;

use super::gaps::{GapKind, PlacedWork, WorkGap, is_work, paused, work_and_gaps};
use super::stretches::{Stretches, length};
use crate::text::Nanos;
use crate::timeline::data::SpanData;
use crate::timeline::order::sort_by_number;
use crate::timeline::quantile::{median, percentile};
use crate::timeline::stats::LEAST_STEPS;
use crate::timeline::{DeviceInfo, HostKind, HostSpan, Reason, Span, SpanKind, Timeline};

/// What happened fewer times than this is no pattern.
pub(super) const OFTEN: usize = 8;

/// A thread that runs for less than this share of its time outside wgpu sleeps or blocks there.
pub(super) const ASLEEP: f64 = 0.1;

/// All times are on the host's clock.
pub(super) struct DeviceRun<'a> {
    pub timeline: &'a Timeline,
    pub device: usize,
    /// The stretch whose spans and calls are looked at: all that was not evicted, or a session.
    pub window: Range<u64>,
    /// In the order in which it began.
    pub work: Vec<PlacedWork<'a>>,
    /// Empty unless `sees_all`.
    pub gaps: Vec<WorkGap>,
    /// Whether all of the device's work was recorded and placed, outside pauses.
    pub sees_all: bool,
    /// How far a placed time may lie from the truth. `None` if the clocks were never compared.
    pub error: Option<u64>,
    /// The host's calls, in the order in which they began.
    pub calls: Vec<&'a HostSpan>,
    pub submits: Vec<&'a HostSpan>,
    /// The threads that submit, sorted.
    threads: Vec<u64>,
    /// The frame marks, or else the times of presenting. Empty where they are too few to go by.
    pub frames: Vec<u64>,
    /// From the first call or encoding to the last call or the end of the last work.
    pub whole: Range<u64>,
    /// From the first encoding to the end of the last work: the run without its setting up.
    pub time: Range<u64>,
    /// The pauses, less the time in which something was recorded all the same.
    pub paused: Stretches,
    /// The waits for a surface, in which a program keeps pace with a display.
    pub paced: Stretches,
    pub busy: Stretches,
    pub idle: Stretches,
    /// The time in which `submit` only waited for a software driver.
    pub blocked: Stretches,
    /// When the host was encoding or submitting, and in none of its other calls to the device.
    pub encoding: Stretches,
}

pub(super) fn time_of(call: &HostSpan) -> Range<u64> {
    call.start..call.end
}

pub(super) fn times_of(calls: &[&HostSpan]) -> Stretches {
    calls.iter().copied().map(time_of).collect()
}

fn hull(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// Spans, calls and pauses are evicted apart, and only the time that has all three tells the truth.
fn kept_from(timeline: &Timeline) -> u64 {
    let totals = &timeline.totals;
    let oldest_call = timeline.host.first().filter(|_| totals.host_spans > 0);
    let oldest_pause = timeline.pauses.first().filter(|_| totals.pauses > 0);
    let from = totals.host_until.max(oldest_call.map_or(0, |call| call.end));
    from.max(oldest_pause.map_or(0, |pause| pause.start))
}

impl<'a> DeviceRun<'a> {
    pub fn new(timeline: &'a Timeline, device: usize, window: Range<u64>) -> Self {
        let window = window.start.max(kept_from(timeline))..window.end;
        let (id, info) = (timeline.devices[device].id, &timeline.devices[device].info);
        let calls =
            timeline.host.iter().filter(|call| call.device == id && window.contains(&call.start));
        let mut calls: Vec<_> = calls.collect();
        sort_by_number(&mut calls, &|call| call.start.into());
        let of_kind =
            |kind| -> Vec<_> { calls.iter().copied().filter(|call| call.kind == kind).collect() };
        let (submits, surfaces) = (of_kind(HostKind::Submit), of_kind(HostKind::Surface));
        let mut threads: Vec<_> = submits.iter().map(|submit| u64::from(submit.thread)).collect();
        threads.sort_unstable();
        threads.dedup();

        let error = timeline.axes()[device].error;
        let is_harmless =
            |(&reason, &count): (&Reason, &u64)| count == 0 || reason == Reason::Paused;
        let sees_all = info.watched
            && info.sample_one_in <= 1
            && error.is_some()
            && timeline.skipped.iter().all(is_harmless);
        let (work, mut gaps) = work_and_gaps(timeline, device, &window, 0);
        gaps.retain(|_| sees_all);

        let times = work.iter().map(|work| work.encoded..work.time.end);
        let time = times.chain(submits.iter().copied().map(time_of)).reduce(hull);
        let blocking = calls.iter().copied().filter(|call| call.kind != HostKind::Map).map(time_of);
        let whole = blocking.clone().chain(time.clone()).reduce(hull).unwrap_or(0..0);
        let busy: Stretches = work.iter().map(|work| work.time.clone()).collect();
        let pauses = paused(&timeline.pauses, &|pause| pause.device == id);
        let paused = pauses.without(&busy).without(&blocking.collect());
        let idle = gaps.iter().filter(|gap| gap.kind == GapKind::Idle).map(|gap| gap.time.clone());

        let mut run = Self {
            blocked: if info.software { blocked(&submits, &busy) } else { Stretches::default() },
            frames: frames(timeline, &window, &surfaces),
            time: time.unwrap_or(0..0),
            paced: times_of(&surfaces),
            idle: idle.collect::<Stretches>().without(&paused),
            encoding: Stretches::default(),
            timeline,
            device,
            window,
            work,
            gaps,
            sees_all,
            error,
            calls,
            submits,
            threads,
            whole,
            paused,
            busy,
        };
        run.encoding = run.find_encoding();
        run
    }

    pub fn info(&self) -> &'a DeviceInfo {
        &self.timeline.devices[self.device].info
    }

    /// The length of `stretch` without pauses and waits for a surface. Findings are shares of this.
    pub fn length_of(&self, stretch: &Range<u64>) -> u64 {
        length(stretch)
            .saturating_sub(self.paused.overlap(stretch))
            .saturating_sub(self.paced.overlap(stretch))
    }

    /// The length of the run without its setting up, against which the rules weigh a fault.
    pub fn length(&self) -> u64 {
        self.length_of(&self.time)
    }

    /// The device's spans in the window.
    pub fn spans(&self) -> impl Iterator<Item = Span<'a>> {
        let timeline = self.timeline;
        let is_ours = |span: &Span<'_>| {
            usize::from(span.data().device) == self.device
                && self.window.contains(&span.data().host_start)
        };
        (0..timeline.spans.len()).map(move |index| Span { timeline, index }).filter(is_ours)
    }

    /// The median of some GPU times, or their mean where the clock is too coarse for a median.
    pub fn typical(&self, times: &[u64]) -> Option<u64> {
        let step = self.info().resolution.map_or(0, |step| Nanos::from(step).0);
        let mean =
            || times.iter().copied().fold(0, u64::saturating_add).checked_div(times.len() as u64);
        median(times.to_vec()).filter(|median| median / LEAST_STEPS >= step).or_else(mean)
    }

    pub fn calls_of(&self, kinds: &[HostKind]) -> Vec<&'a HostSpan> {
        self.calls.iter().copied().filter(|call| kinds.contains(&call.kind)).collect()
    }

    /// Whether `call` was made by a thread that submits, so that the GPU may have waited for it.
    pub fn holds_up(&self, call: &HostSpan) -> bool {
        self.threads.binary_search(&call.thread.into()).is_ok()
    }

    /// When a thread that submits was in a call of a `wanted` kind.
    pub fn time_in(&self, wanted: fn(HostKind) -> bool) -> Stretches {
        let calls = self.calls.iter().filter(|call| wanted(call.kind) && self.holds_up(call));
        calls.copied().map(time_of).collect()
    }

    /// How many submissions began before `time`, which is also the index of the next.
    pub fn submits_before(&self, time: u64) -> usize {
        self.submits.partition_point(|submit| submit.start < time)
    }

    /// The number of the frame that `time` lies in, or without frames of the next submission.
    pub fn step_at(&self, time: u64) -> usize {
        match &self.frames[..] {
            [] => self.submits_before(time),
            frames => frames.partition_point(|&mark| mark <= time),
        }
    }

    /// How many frames or else submissions there are, and what to call one.
    pub fn steps(&self) -> (u64, &'static str) {
        match self.frames.len() {
            0 => (self.submits.len().max(1) as u64, "submission"),
            frames => (frames as u64, "frame"),
        }
    }

    /// Each frame that no pause touches, with its number as [`step_at`](Self::step_at) gives it.
    pub fn whole_frames(&self) -> Vec<(usize, Range<u64>)> {
        let id = self.timeline.devices[self.device].id;
        let pauses = paused(&self.timeline.pauses, &|pause| pause.device == id && pause.is_total);
        let frames = (1..).zip(self.frames.windows(2).map(|marks| marks[0]..marks[1]));
        frames.filter(|(_, frame)| pauses.overlap(frame) == 0).collect()
    }

    /// The part of an idle gap in which the work after it had surely been submitted. There the GPU
    /// launched that work, or did what cannot be timed: wgpu's uploads and its zeroing of memory.
    pub fn queued(&self, gap: &WorkGap) -> Range<u64> {
        let submit = self.submits.get(self.submits_before(self.work[gap.next].encoded));
        let submit = submit.filter(|_| gap.kind == GapKind::Idle);
        let from =
            submit.map_or(u64::MAX, |submit| submit.end.saturating_add(self.error.unwrap_or(0)));
        from.clamp(gap.time.start, gap.time.end)..gap.time.end
    }

    /// When the threads that submit were neither encoding nor in a call to the device, nor paused.
    pub fn outside_wgpu(&self) -> Stretches {
        let inside = self.time_in(|kind| kind != HostKind::Map).with(&self.encoding);
        Stretches::from(self.time.clone()).without(&inside).without(&self.paused)
    }

    /// The share of `outside` for which the submitting thread ran on a processor, by the samples of
    /// its processor time that submissions carry. `None` without them.
    pub fn awake_share(&self, outside: &Stretches) -> Option<f64> {
        let sampled = || self.submits.iter().filter(|submit| submit.key > 0);
        let last = sampled().next_back()?;
        let first = sampled().find(|submit| submit.thread == last.thread)?;
        let time = first.start..last.start;
        if self.paused.overlap(&time) > 0 || length(&time) < length(&self.time) / 2 {
            return None;
        }
        // On a busy machine a thread gets only part of a processor, inside wgpu and outside it.
        let sleeps = |kind| matches!(kind, HostKind::Wait | HostKind::Surface);
        let (outside, asleep) =
            (outside.overlap(&time), self.time_in(sleeps).with(&self.blocked).overlap(&time));
        let inside = length(&time).saturating_sub(outside).saturating_sub(asleep);
        let awake = last.key.checked_sub(first.key)?.saturating_sub(inside);
        (outside > 0).then(|| (awake as f64 / outside as f64).min(1.0))
    }

    /// A submission's encoding begins with its first work, or with the outermost function around
    /// that work that was called since the submission before. A call with no work is no part of it.
    fn find_encoding(&self) -> Stretches {
        let mut starts: Vec<_> = self.submits.iter().map(|submit| submit.start).collect();
        let mut workless = Vec::new();
        for span in self.spans() {
            let data = span.data();
            if data.gpu == Err(Reason::NoGpuWork) && data.path.kind == SpanKind::Function {
                workless.push(data.host_start..data.host_end);
            }
            let next = self.submits_before(data.host_start);
            let is_earlier = starts.get(next).is_some_and(|&start| data.host_start < start);
            if is_work(data, self.device) && is_earlier {
                let since = next.checked_sub(1).map_or(self.time.start, |at| self.submits[at].end);
                let times = callers(span).map(|call| call.host_start);
                starts[next] =
                    times.take_while(|&time| time >= since).fold(data.host_start, u64::min);
            }
        }
        let whole = starts.into_iter().zip(&self.submits).map(|(start, submit)| start..submit.end);
        let handing_over = self.time_in(|kind| matches!(kind, HostKind::Submit | HostKind::Finish));
        let others = self
            .time_in(|kind| !matches!(kind, HostKind::Submit | HostKind::Finish | HostKind::Map));
        let encoding = whole.collect::<Stretches>().without(&Stretches::new(workless));
        encoding.with(&handing_over).without(&others).without(&self.blocked).without(&self.paused)
    }
}

/// The calls of annotated functions above `span`, the innermost first.
pub(super) fn callers(span: Span<'_>) -> impl Iterator<Item = &SpanData> {
    let above = std::iter::successors(span.parent(), |span| span.parent());
    above.filter(|span| span.kind() == SpanKind::Function).map(Span::data)
}

/// llvmpipe lets a submission wait until the one before is done. So the time in `submit` is a wait
/// while the driver is busy, and beyond twice what the cheaper submissions take.
fn blocked(submits: &[&HostSpan], busy: &Stretches) -> Stretches {
    let cheap = percentile(submits.iter().map(|submit| length(&time_of(submit))), 10.0);
    let most = cheap.unwrap_or(0).saturating_mul(2);
    let tails: Stretches =
        submits.iter().map(|call| call.start.saturating_add(most)..call.end).collect();
    times_of(submits).within(busy).with(&tails)
}

fn frames(timeline: &Timeline, window: &Range<u64>, surfaces: &[&HostSpan]) -> Vec<u64> {
    let mut frames: Vec<_> =
        timeline.frames.iter().copied().filter(|mark| window.contains(mark)).collect();
    if frames.len() < OFTEN {
        let presents = surfaces.iter().filter(|call| call.label() == Some("present"));
        frames = presents.map(|call| call.start).collect();
    }
    if frames.len() < OFTEN { Vec::new() } else { frames }
}
