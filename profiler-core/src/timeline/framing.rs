//! Regrouping successive collections into whole frames.
//!
//! A frame's mark is collected at once, and its spans some frames later, perhaps in two parts.

use std::mem::take;

use super::data::{Bracket, SpanData, SpanKind};
use super::device::Device;
use super::host::HostSpan;
use super::stats::add;
use super::store::Timeline;
use crate::platform::collections::push_in_place;

/// A frame counts as whole after so many nanoseconds and then so many frames, even if no later work
/// has arrived. Results travel with later frames, so after one long stall time alone says nothing.
const PATIENCE: (u64, usize) = (1_000_000_000, 8);

/// With more spans than this waiting for a mark, the program is taken to have stopped marking frames.
const MOST_WAITING: usize = 1 << 18;

/// Holds a copy of the frames whose work has not all arrived.
#[derive(Clone, Debug, Default)]
pub(crate) struct Framer {
    /// Their marks, spans and brackets. `totals.frames` is the number of the first.
    waiting: Timeline,
    /// The first mark of the unbroken series. What was encoded before it is in no frame.
    began: u64,
    /// When the newest work that has arrived was encoded. A queue runs in order, so the work of
    /// earlier frames has arrived too.
    reached: u64,
    /// Whether the frames get their host calls too.
    keeps_calls: bool,
}

impl Framer {
    /// A framer whose frames also hold the host's calls.
    pub fn with_calls() -> Self {
        Self { keeps_calls: true, ..Self::default() }
    }

    /// Takes in the next collection, and lets its `frames()` be those that it makes whole.
    #[allow(dead_code, reason = "a build without wgpu has no recorder")]
    pub fn attach(&mut self, next: &mut Timeline) {
        let whole = self.add(next, &next.frames, next.caught_up);
        // Its own marks must not pass for frames without work.
        next.whole_frames = whole.or((next.frames.len() > 1).then(Timeline::default)).map(Box::new);
    }

    /// Takes in the next collection with its frame `marks`, and returns the frames that are now whole.
    pub fn add(&mut self, next: &Timeline, marks: &[u64], caught_up: bool) -> Option<Timeline> {
        let waiting =
            self.waiting.spans.len() + self.waiting.host.len() + self.waiting.pauses.len();
        if next.totals.frames > 0 || waiting > MOST_WAITING {
            let skipped = self.waiting.frames.len() as u64;
            let mut number = self.waiting.totals.frames;
            add(&mut number, skipped.saturating_add(next.totals.frames));
            *self = Self { keeps_calls: self.keeps_calls, ..Self::default() };
            self.waiting.totals.frames = number;
        }
        if self.waiting.frames.is_empty() {
            self.began = *marks.first()?;
        }
        self.hold(next, marks);

        let marks = &self.waiting.frames;
        let newest = marks[marks.len() - 1];
        let overdue =
            marks.iter().nth_back(PATIENCE.1).map_or(0, |mark| mark.saturating_sub(PATIENCE.0));
        let until = if caught_up { newest } else { self.reached.max(overdue) };
        let count = marks.partition_point(|&mark| mark <= until).saturating_sub(1);
        (count > 0).then(|| self.release(count))
    }

    fn hold(&mut self, next: &Timeline, marks: &[u64]) {
        let first = self.waiting.frames.first().copied().unwrap_or(self.began);
        self.waiting.frames.extend(marks.iter().filter(|&&mark| mark >= first));
        self.waiting.frames.sort_unstable();
        self.waiting.pauses.extend_from_slice(&next.pauses);
        let calls = if self.keeps_calls { &next.host[..] } else { &[] };
        // Like late work, a call that arrives late counts in the first frame that is still open.
        for call in calls.iter().filter(|call| call.start >= self.began) {
            let (start, end) = (call.start.max(first), call.end.max(first));
            self.waiting.host.push(HostSpan { start, end, ..call.clone() });
        }
        if next.is_empty() && next.evicted() == 0 && calls.is_empty() {
            return;
        }
        let mut copy = Timeline { devices: next.devices.clone(), ..Timeline::default() };
        copy.devices.iter_mut().for_each(|device| device.clock.clear());
        (copy.totals.spans, copy.totals.host_until) = (next.totals.spans, next.totals.host_until);
        let waiting = &mut self.waiting;
        waiting.merge(copy);
        let index = |device: &Device| u16::try_from(waiting.device_index(device.id)?).ok();
        let devices: Vec<_> = next.devices.iter().map(index).collect();
        // Work that was submitted after a later frame's counts in the first frame that is still
        // open. A call that outlasted its frame's release would only swell that one.
        waiting.spans.reserve(next.spans.len());
        for span in next.spans.iter().filter(|span| span.host_start >= self.began) {
            let is_call = span.path.kind == SpanKind::Function;
            let outlasted = is_call && span.host_start < first && first < span.host_end;
            let Some(device) = devices[usize::from(span.device)].filter(|_| !outlasted) else {
                continue;
            };
            let host_start = span.host_start.max(first);
            self.reached = if is_call { self.reached } else { self.reached.max(host_start) };
            push_in_place(&mut waiting.spans, || SpanData {
                device,
                host_start,
                path: span.path.clone(),
                metrics: span.metrics.clone(),
                ..*span
            });
        }
        for bracket in next.brackets.iter().filter(|bracket| bracket.host >= self.began) {
            let Some(device) = devices[usize::from(bracket.device)] else { continue };
            let host = bracket.host.max(first);
            self.reached = self.reached.max(host);
            waiting.brackets.push(Bracket { device, host, ..bracket.clone() });
        }
    }

    fn release(&mut self, count: usize) -> Timeline {
        let waiting = &mut self.waiting;
        let end = waiting.frames[count];
        let mut whole = Timeline {
            devices: waiting.devices.clone(),
            totals: waiting.totals.clone(),
            ..Timeline::default()
        };
        whole.frames = waiting.frames.drain(..count).chain([end]).collect();
        whole.spans = take(&mut waiting.spans);
        waiting.spans.extend(whole.spans.extract_if(.., |span| span.host_start >= end));
        whole.brackets = waiting.brackets.extract_if(.., |bracket| bracket.host < end).collect();
        whole.host = waiting.host.extract_if(.., |call| call.start < end).collect();
        whole.pauses.clone_from(&waiting.pauses);
        waiting.pauses.retain(|pause| pause.end > end);
        add(&mut waiting.totals.frames, count as u64);
        if !waiting.totals.reaches(end) {
            waiting.totals.spans = 0;
        }
        whole
    }
}
