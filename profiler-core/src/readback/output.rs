//! Where finished results wait to be collected.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::Timeline;
use crate::live::LiveOutputs;
use crate::platform::clock;
use crate::platform::collections::{Map, Set};
use crate::platform::sync::lock;
use crate::record::log::StreamId;

/// The user's stream.
pub(crate) const USER: StreamId = 0;

pub(crate) struct Output {
    pub live: LiveOutputs,
    /// The uncollected results of each open stream. Results for a stream that is not in the map are
    /// dropped.
    streams: Mutex<Map<StreamId, Option<Timeline>>>,
    last_stream: AtomicU32,
    /// Whether the user's stream holds anything.
    has_news: AtomicBool,
    /// The host time of the last reset. Spans that ended before it are dropped.
    pub(super) reset_at: AtomicU64,
    /// The most spans that the user's stream keeps. `None` if nobody will collect, so that only the
    /// live outputs get them.
    max_spans: Option<usize>,
    frame_source: Mutex<FrameSource>,
}

/// Whether frames are marked by presents or by the program.
#[derive(Clone, Copy)]
enum FrameSource {
    Unknown,
    /// There has been one present, at this time. Its mark is held back, since the program may be about
    /// to mark that frame itself.
    FirstPresent(u64),
    Presents,
    Program,
}

impl Output {
    pub fn new(live: LiveOutputs, max_spans: Option<usize>) -> Self {
        Self {
            live,
            streams: Mutex::new(Map::from_iter([(USER, None)])),
            last_stream: USER.into(),
            has_news: false.into(),
            reset_at: 0.into(),
            max_spans,
            frame_source: Mutex::new(FrameSource::Unknown),
        }
    }

    pub fn open_stream(&self) -> StreamId {
        let stream = self.last_stream.fetch_add(1, Relaxed) + 1;
        lock(&self.streams).insert(stream, None);
        stream
    }

    pub fn close_stream(&self, stream: StreamId) {
        lock(&self.streams).remove(&stream);
    }

    /// Hands results to the live outputs, and keeps them for the next collection.
    pub fn deliver(&self, stream: StreamId, mut results: Timeline) {
        results.host_epoch = clock::epoch();
        let mut streams = lock(&self.streams);
        let Some(kept) = streams.get_mut(&stream) else { return };
        if stream != USER {
            keep(kept, results);
            return;
        }
        forget_before(&mut results, self.reset_at.load(Relaxed));
        self.live.offer(&results);
        if let Some(limit) = self.max_spans {
            keep(kept, results).retain_newest(limit);
            self.has_news.store(true, Relaxed);
        }
    }

    /// Marks a frame at the program's request. From then on, presents do not mark frames.
    pub fn mark_frame(&self, now: u64) {
        *lock(&self.frame_source) = FrameSource::Program;
        self.deliver(USER, Timeline { frames: vec![now], ..Timeline::default() });
    }

    /// Marks a frame at a present. If the program marks its own frames, this does nothing and does not
    /// call `now`.
    pub fn mark_present(&self, now: impl FnOnce() -> u64) {
        let before = *lock(&self.frame_source);
        let (source, frames) = match before {
            FrameSource::Program => return,
            FrameSource::Unknown => (FrameSource::FirstPresent(now()), Vec::new()),
            FrameSource::FirstPresent(first) => (FrameSource::Presents, vec![first, now()]),
            FrameSource::Presents => (FrameSource::Presents, vec![now()]),
        };
        let mut present = lock(&self.frame_source);
        if !matches!(*present, FrameSource::Program) {
            *present = source;
            drop(present);
            self.deliver(USER, Timeline { frames, ..Timeline::default() });
        }
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        self.has_news.load(Relaxed)
    }

    /// Makes `has_news` true, so that the next collection checks whether the last frames are whole.
    pub fn look_again(&self) {
        self.has_news.store(true, Relaxed);
    }

    pub fn take(&self, stream: StreamId) -> Timeline {
        let mut streams = lock(&self.streams);
        self.has_news.fetch_and(stream != USER, Relaxed);
        streams.get_mut(&stream).and_then(Option::take).unwrap_or_default()
    }

    pub fn reset(&self, now: u64) {
        self.reset_at.store(now, Relaxed);
        self.take(USER);
        self.live.reset();
    }
}

fn keep(kept: &mut Option<Timeline>, results: Timeline) -> &mut Timeline {
    match kept {
        Some(timeline) => {
            timeline.merge(results);
            timeline
        }
        None => kept.insert(results),
    }
}

/// Drops the spans, brackets, pauses and host calls that ended on the host before `reset_at`.
fn forget_before(results: &mut Timeline, reset_at: u64) {
    if reset_at > 0 {
        let old = results.spans.extract_if(.., |span| span.host_end < reset_at);
        let old: Set<u64> = old.map(|span| span.id).collect();
        results.brackets.retain(|bracket| !old.contains(&bracket.span));
        results.pauses.retain_mut(|pause| {
            pause.start = pause.start.max(reset_at);
            pause.end >= reset_at
        });
        results.host.retain(|call| call.end >= reset_at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frame marks after these steps, one a nanosecond: `p` presents, and `m` marks a frame.
    fn marks_after(steps: &str) -> Vec<u64> {
        let output = Output::new(LiveOutputs::default(), Some(100));
        for (time, step) in (1..).zip(steps.chars()) {
            if step == 'p' { output.mark_present(|| time) } else { output.mark_frame(time) }
        }
        output.take(USER).frames
    }

    #[test]
    fn presents_mark_frames_unless_the_program_does() {
        assert_eq!(marks_after("ppp"), [1, 2, 3]);
        assert_eq!(marks_after("mpmp"), [1, 3]);
        assert_eq!(marks_after("pmpm"), [2, 4]);
        assert_eq!(marks_after("ppmpm"), [1, 2, 3, 5]);
    }
}
