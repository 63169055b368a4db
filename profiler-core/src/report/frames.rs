//! Statistics by frame.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::spread::Spread;
use crate::text::{self, Nanos, Table, counted, plain};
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

    /// From its mark to the next, on the host's clock.
    #[must_use]
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start))
    }

    /// The GPU time of its work, with overlap counted once. `None` if the timeline holds no
    /// measured work of it, or if some may have been evicted.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        self.gpu.map(Duration::from_nanos)
    }

    /// Whether some of its work was not measured, or may have been left out by sampling.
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
    /// Every frame that has both its marks, in order.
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
        frames.sort_by_key(|frame| Reverse(key(frame)));
        frames.truncate(count);
        frames
    }
}

impl Timeline {
    /// The frames between its frame marks, with their statistics.
    ///
    /// For a result of `try_collect`, they are the frames whose work has all arrived since the last
    /// collection, so a frame loop sees each frame once.
    #[must_use]
    pub fn frames(&self) -> Frames {
        let frames = self.whole_frames.as_deref().unwrap_or(self).each_frame();
        Frames { frames, caveats: self.caveats() }
    }

    /// The place among its frames of the one that holds a host time, unless some of its spans may
    /// have been evicted.
    pub(crate) fn frame_at(&self, time: u64) -> Option<usize> {
        let index = self.frames.partition_point(|&mark| mark <= time).checked_sub(1)?;
        (index + 1 < self.frames.len() && !self.totals.reaches(self.frames[index])).then_some(index)
    }

    pub(crate) fn each_frame(&self) -> Vec<Frame> {
        let sampled = self.devices().any(|device| device.sample_one_in > 1);
        let frames = self.frames.windows(2).zip(0..).map(|(marks, index)| Frame {
            index: self.totals.frames.saturating_add(index),
            start: marks[0],
            end: marks[1],
            gpu: None,
            partial: sampled,
            heaviest: None,
        });
        let mut frames: Vec<_> = frames.collect();

        let mut work = Vec::new();
        let mut own = HashMap::with_hasher(foldhash::fast::RandomState::default());
        let mut heaviest = vec![("", 0); frames.len()];
        for span in &self.spans {
            let Some(index) = self.frame_at(span.host_start) else { continue };
            frames[index].partial |= self.leaves_a_gap(span);
            work.extend(span.stretch().map(|(start, end)| (index, span.device, start, end)));
            let unowned = span.stretch().is_some() && span.path.site == Site::NONE;
            let Ok(times) = span.gpu else { continue };
            if span.path.kind == SpanKind::Function || unowned {
                let name = self.names().of(&span.path);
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
        work.extend(self.brackets.iter().filter_map(|bracket| {
            Some((self.frame_at(bracket.host)?, bracket.device, bracket.start, bracket.end))
        }));
        work.sort_unstable();
        for work in work.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let mut reached = 0;
            for &(index, _, start, end) in work {
                add(frames[index].gpu.get_or_insert(0), end.saturating_sub(start.max(reached)));
                reached = end.max(reached);
            }
        }
        frames
    }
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
