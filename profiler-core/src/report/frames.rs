//! Statistics by frame.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::gaps::paused;
use super::spread::Spread;
use super::stretches::Stretches;
use super::warnings::caveats;
use crate::platform::collections::Map;
use crate::text::{self, Nanos, Table, counted, plain};
use crate::timeline::order::{largest_first, pair, sort_by_number};
use crate::timeline::stats::add;
use crate::{Site, SpanKind, Timeline};

/// The frames of a run, and their statistics. It displays as text, with the slowest frames.
#[derive(Clone, Debug)]
pub struct Frames {
    frames: Vec<Frame>,
    caveats: Vec<String>,
}

/// The stretch from one frame mark to the next, with the GPU work that was encoded in it,
/// whenever that work ran.
#[derive(Clone, Debug)]
pub struct Frame {
    index: u64,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) gpu: Option<u64>,
    /// How long the profiler was paused in it.
    paused: u64,
    partial: bool,
    heaviest: Option<(Box<str>, u64)>,
}

impl Frame {
    /// Its number, counted from the first mark that this timeline has or had.
    #[must_use]
    pub fn index(&self) -> u64 {
        self.index
    }

    /// When it began, on the host's clock.
    #[must_use]
    pub fn start(&self) -> Duration {
        Duration::from_nanos(self.start)
    }

    /// From its mark to the next, on the host's clock, less any time for which the profiler was paused.
    #[must_use]
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start).saturating_sub(self.paused))
    }

    /// Whether it is rather a pause, during which the marks of the real frames went unrecorded.
    pub(crate) fn is_pause(&self) -> bool {
        self.paused > 0 && (self.gpu.is_none() || self.paused / 4 > Nanos::from(self.duration()).0)
    }

    /// The GPU time of its work, with overlap counted once. `None` if the timeline holds no
    /// measured work of it, or if some may have been evicted.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        self.gpu.map(Duration::from_nanos)
    }

    /// Whether some of its work was not measured, or may have been left out by sampling or a pause.
    #[must_use]
    pub fn is_partial(&self) -> bool {
        self.partial
    }

    /// The function with the most self time in it, and that time. Where no function encoded the
    /// work, passes and copies stand in for functions.
    #[must_use]
    pub fn heaviest(&self) -> Option<(&str, Duration)> {
        self.heaviest.as_ref().map(|(name, own)| (&**name, Duration::from_nanos(*own)))
    }

    /// Its number, duration, GPU time and heaviest function.
    pub(crate) fn cells(&self) -> [String; 4] {
        let least = if self.partial { "≥ " } else { "" };
        let heaviest =
            |(name, own): (&str, Duration)| format!("{} ({})", plain(name), Nanos::from(own));
        [
            format!("frame {}", self.index),
            Nanos::from(self.duration()).to_string(),
            self.gpu.map_or("not measured".into(), |gpu| format!("{least}{}", Nanos(gpu))),
            self.heaviest().map_or("-".into(), heaviest),
        ]
    }
}

impl Frames {
    /// For display after a summary, which has the same notes.
    #[cfg(feature = "cli")]
    pub(crate) fn without_notes(self) -> Self {
        Self { caveats: Vec::new(), ..self }
    }

    /// Every frame that has both its marks, in order. A long pause is no frame.
    #[must_use]
    pub fn all(&self) -> &[Frame] {
        &self.frames
    }

    /// The frames' [durations](Frame::duration). `None` if there is no frame.
    #[must_use]
    pub fn durations(&self) -> Option<Spread> {
        Spread::of(self.frames.iter().map(Frame::duration))
    }

    /// The [GPU times](Frame::busy) of the frames that have one.
    #[must_use]
    pub fn busy_times(&self) -> Option<Spread> {
        Spread::of(self.frames.iter().filter_map(Frame::busy))
    }

    /// The `count` frames of the longest duration, the slowest first.
    #[must_use]
    pub fn slowest(&self, count: usize) -> Vec<&Frame> {
        self.top(count, |frame| Some(frame.duration()))
    }

    /// The `count` frames with the most GPU time, the slowest first.
    #[must_use]
    pub fn slowest_on_gpu(&self, count: usize) -> Vec<&Frame> {
        self.top(count, Frame::busy)
    }

    fn top(&self, count: usize, key: impl Fn(&Frame) -> Option<Duration>) -> Vec<&Frame> {
        let mut frames: Vec<_> = self.frames.iter().filter(|frame| key(frame).is_some()).collect();
        largest_first(&mut frames, &|frame| key(frame).map_or(0, |time| time.as_nanos()));
        frames.truncate(count);
        frames
    }
}

pub(super) fn frames_of(run: &Timeline) -> Frames {
    let mut frames = each_frame(run.whole_frames.as_deref().unwrap_or(run));
    frames.retain(|frame| !frame.is_pause());
    Frames { frames, caveats: caveats(run) }
}

/// The place among its frames of the one that holds a host time, unless some of its spans may
/// have been evicted.
pub(super) fn frame_at(run: &Timeline, time: u64) -> Option<usize> {
    let index = run.frames.partition_point(|&mark| mark <= time).checked_sub(1)?;
    (index + 1 < run.frames.len() && !run.totals.reaches(run.frames[index])).then_some(index)
}

pub(super) fn each_frame(run: &Timeline) -> Vec<Frame> {
    let sampled = run.devices().any(|device| device.sample_one_in > 1);
    let (any, total) =
        (paused(&run.pauses, &|_| true), paused(&run.pauses, &|pause| pause.is_total));
    let frames = run.frames.windows(2).zip(0..).map(|(marks, index)| Frame {
        index: run.totals.frames.saturating_add(index),
        start: marks[0],
        end: marks[1],
        gpu: None,
        paused: total.overlap(&(marks[0]..marks[1])),
        partial: sampled || any.overlap(&(marks[0]..marks[1])) > 0,
        heaviest: None,
    });
    let mut frames: Vec<_> = frames.collect();

    let mut work = Vec::new();
    let mut own = Map::default();
    let mut heaviest = vec![("", 0); frames.len()];
    for span in &run.spans {
        let Some(index) = frame_at(run, span.host_start) else { continue };
        frames[index].partial |= run.leaves_a_gap(span);
        work.extend(span.stretch().map(|(start, end)| (index, span.device, start, end)));
        let unowned = span.stretch().is_some() && span.path.site == Site::NONE;
        let Ok(times) = span.gpu else { continue };
        if span.path.kind == SpanKind::Function || unowned {
            let name = run.names().of(&span.path);
            let sum = own.entry((index, name)).or_insert(0);
            add(sum, times.own);
            if *sum > heaviest[index].1 {
                heaviest[index] = (name, *sum);
            }
        }
    }
    for (frame, (name, own)) in frames.iter_mut().zip(heaviest) {
        frame.heaviest = (own > 0).then(|| (name.into(), own));
    }
    work.extend(run.brackets.iter().filter_map(|bracket| {
        Some((frame_at(run, bracket.host)?, bracket.device, bracket.start, bracket.end))
    }));
    sort_by_number(&mut work, &|&(frame, device, ..)| pair(frame as u64, device.into()));
    for work in work.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let busy: Stretches = work.iter().map(|&(.., start, end)| start..end).collect();
        add(frames[work[0].0].gpu.get_or_insert(0), busy.total());
    }
    frames
}

impl Display for Frames {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(durations) = self.durations() else {
            return writeln!(f, "No frames: a frame runs from one frame mark to the next.");
        };
        let frames = counted(durations.count as u64, "frame");
        let mut table = Table::new([&*frames].into_iter().chain(Spread::HEADS));
        table.named_row("duration", durations.cells());
        match self.busy_times() {
            Some(gpu) => table.named_row("GPU time", gpu.cells()),
            None => table.row(["GPU time", "not measured"]),
        }
        table.fmt(f)?;
        for (title, frames) in [("slowest", self.slowest(5)), ("most GPU", self.slowest_on_gpu(5))]
        {
            if !frames.is_empty() {
                let heads = [title, "duration", "GPU time", "most self time"];
                let mut table = Table::new(heads).words(3);
                frames.iter().for_each(|frame| table.row(frame.cells()));
                writeln!(f)?;
                table.fmt(f)?;
            }
        }
        text::notes(f, &self.caveats)
    }
}
