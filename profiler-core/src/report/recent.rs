//! A rolling view of the last frames.

use std::collections::VecDeque;
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use super::commands::{cell, count, in_words};
use super::frames::{Frame, each_frame, frame_at};
use super::grouping::{Grouped, group};
use super::recent_row::{RecentRow, Sums};
use super::warnings::coverage;
use crate::platform::collections::Map;
use crate::text::{Count, Nanos, Table, counted, percent, wrap};
use crate::timeline::framing::Framer;
use crate::timeline::names::{Identity, Names};
use crate::timeline::order::{largest_first, pair, sort_by, sort_by_number};
use crate::timeline::{Metric, Metrics};
use crate::{SpanKind, Timeline};

/// How many rows of each kind it displays.
const DISPLAYED: usize = 20;

/// GPU time by function, pass and kernel over the last frames or seconds. It displays as a table.
///
/// Give it every result of one profiler's `try_collect`. It does its sums when results arrive, so
/// reading it costs nothing. GPU work belongs to the frame in which it was encoded, and a frame
/// enters the window when its work has arrived.
///
/// ```
/// use gpu_profile::report::Recent;
///
/// let mut recent = Recent::frames(120);
/// # let results = gpu_profile::Timeline::default();
/// // In each frame, after `profiler.mark_frame()`, with `results = profiler.try_collect()`:
/// recent.add(&results);
/// for kernel in recent.kernels() {
///     println!("{}: {:?} a frame", kernel.name(), kernel.per_frame());
/// }
/// println!("GPU {:?} of {:?}", recent.gpu_time(), recent.frame_time());
/// ```
#[derive(Clone, Debug)]
pub struct Recent {
    window: Window,
    framer: Framer,
    /// Until the program marks a frame, each collection stands in for one, and the last ended here.
    unmarked_until: Option<u64>,
    marked: bool,
    frames: VecDeque<SummedFrame>,
    /// The commands of all frames in the window, inside annotated functions or not.
    all: Sums,
    sums: Map<Identity, Sums>,
    names: Names,
    /// What is read: the rows, sorted by kind, and the sums of the frames' GPU times and durations.
    rows: Vec<RecentRow>,
    busy: Option<u64>,
    duration: u64,
    sampled: bool,
    coverage: Option<&'static str>,
}

#[derive(Clone, Debug)]
struct SummedFrame {
    frame: Frame,
    rows: Vec<(Identity, Sums)>,
    all: Sums,
}

#[derive(Clone, Copy, Debug)]
enum Window {
    Frames(usize),
    Nanos(u64),
}

impl Recent {
    /// A view of the last `count` frames, and of at least one.
    #[must_use]
    pub fn frames(count: usize) -> Self {
        Self::new(Window::Frames(count))
    }

    /// A view of the frames that lie within so many seconds of the newest one's end, and of at least
    /// one. It also works in a program that marks no frames, without the figures for a frame.
    #[must_use]
    pub fn seconds(seconds: f64) -> Self {
        Self::new(Window::Nanos((seconds * 1e9) as u64))
    }

    fn new(window: Window) -> Self {
        Self {
            window,
            framer: Framer::with_calls(),
            unmarked_until: None,
            marked: false,
            frames: VecDeque::new(),
            all: Sums::default(),
            sums: Map::default(),
            names: Names::default(),
            rows: Vec::new(),
            busy: None,
            duration: 0,
            sampled: false,
            coverage: None,
        }
    }

    /// Takes in the next results.
    pub fn add(&mut self, results: &Timeline) {
        if !self.marked && !results.frames.is_empty() {
            *self = Self { marked: true, ..Self::new(self.window) };
        }
        let whole = match self.window {
            Window::Nanos(_) if !self.marked => self.as_one_frame(results),
            _ => self.framer.add(results, &results.frames, results.caught_up),
        };
        if let Some(whole) = whole {
            self.enter(&whole);
            self.leave();
            self.refresh();
        }
    }

    /// The functions, and the groups that stand in for them, the most time first.
    #[must_use]
    pub fn functions(&self) -> &[RecentRow] {
        self.of(SpanKind::Function)
    }

    /// The passes by label, and the copies, the most time first.
    #[must_use]
    pub fn passes(&self) -> &[RecentRow] {
        self.of(SpanKind::Pass)
    }

    /// The kernels, the most time first.
    #[must_use]
    pub fn kernels(&self) -> &[RecentRow] {
        self.of(SpanKind::Kernel)
    }

    /// The render pipelines, the most time first.
    #[must_use]
    pub fn pipelines(&self) -> &[RecentRow] {
        self.of(SpanKind::Draw)
    }

    /// The commands of the whole window, inside annotated functions or not.
    #[must_use]
    pub fn commands(&self) -> Metrics {
        self.all.commands()
    }

    /// The frames in the window, the oldest first.
    pub fn history(&self) -> impl ExactSizeIterator<Item = &Frame> + DoubleEndedIterator {
        self.frames.range(..self.frame_count()).map(|summed| &summed.frame)
    }

    /// How many frames the window holds.
    #[must_use]
    pub fn frame_count(&self) -> usize {
        if self.marked { self.frames.len() } else { 0 }
    }

    /// The time for which the GPU was busy in the whole window. `None` if nothing was measured.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        self.busy.map(Duration::from_nanos)
    }

    /// The mean GPU time of a frame. It is a lower bound if a frame [is partial](Frame::is_partial).
    #[must_use]
    pub fn gpu_time(&self) -> Option<Duration> {
        self.busy?.checked_div(self.frame_count() as u64).map(Duration::from_nanos)
    }

    /// The mean time from one frame mark to the next.
    #[must_use]
    pub fn frame_time(&self) -> Option<Duration> {
        self.duration.checked_div(self.frame_count() as u64).map(Duration::from_nanos)
    }

    fn of(&self, list: SpanKind) -> &[RecentRow] {
        let from = self.rows.partition_point(|row| list_of(row.kind()) < list);
        &self.rows[from..self.rows.partition_point(|row| list_of(row.kind()) <= list)]
    }

    fn as_one_frame(&mut self, results: &Timeline) -> Option<Timeline> {
        let starts = results.spans.iter().map(|span| span.host_start);
        let end = starts
            .clone()
            .chain(self.unmarked_until.filter(|_| !results.is_empty()))
            .max()?
            .saturating_add(1);
        let start = starts.min().filter(|_| self.unmarked_until.is_none());
        self.unmarked_until = Some(end);
        self.framer.add(results, &start.into_iter().chain([end]).collect::<Vec<_>>(), true)
    }

    fn enter(&mut self, whole: &Timeline) {
        self.sampled = whole.devices().any(|device| device.sample_one_in > 1);
        self.coverage = whole.devices().find_map(coverage);
        self.names.learn(whole.paths());
        let frames = each_frame(whole);
        let Grouped { devices, rows, .. } = group(whole);
        let summed = frames.into_iter().map(|frame| SummedFrame {
            frame,
            rows: Vec::new(),
            all: Sums::default(),
        });
        let mut frames: Vec<_> = summed.collect();
        let mut places = Map::default();
        for ((span, row), commands) in whole.spans.iter().zip(rows).zip(whole.commands()) {
            let Some(at) = frame_at(whole, span.host_start) else { continue };
            let (frame, row) =
                (&mut frames[at], &devices[usize::from(span.device)].tree[row as usize]);
            let place = *places.entry((at, row.path.identity())).or_insert(frame.rows.len());
            if place == frame.rows.len() {
                frame.rows.push((Identity(row.path.clone()), Sums::default()));
            }
            frame.rows[place].1.combine(&Sums::of(span, row, commands), u64::wrapping_add);
            frame.all.count(&span.commands());
        }
        for call in &whole.host {
            if let Some(at) = frame_at(whole, call.start) {
                frames[at].all.count(&call.commands());
            }
        }
        // Nothing is known of a frame whose spans were evicted, so it must not count as empty.
        frames
            .retain(|summed| !whole.totals.reaches(summed.frame.start) && !summed.frame.is_pause());
        for summed in frames {
            for (identity, sums) in &summed.rows {
                self.sums.entry(identity.clone()).or_default().combine(sums, u64::wrapping_add);
            }
            self.all.combine(&summed.all, u64::wrapping_add);
            self.frames.push_back(summed);
        }
    }

    fn leave(&mut self) {
        let newest = self.frames.back().map_or(0, |summed| summed.frame.end);
        let outside = match self.window {
            Window::Frames(count) => self.frames.len().saturating_sub(count),
            Window::Nanos(length) => {
                self.frames.partition_point(|summed| newest - summed.frame.start > length)
            }
        };
        let outside = outside.min(self.frames.len().saturating_sub(1));
        for summed in self.frames.drain(..outside) {
            for (identity, sums) in summed.rows {
                self.sums.entry(identity).or_default().combine(&sums, u64::wrapping_sub);
            }
            self.all.combine(&summed.all, u64::wrapping_sub);
        }
        self.sums.retain(|_, sums| sums.calls > 0);
    }

    fn refresh(&mut self) {
        let frames = || self.frames.iter().map(|summed| &summed.frame);
        self.busy = frames().filter_map(|frame| frame.gpu).reduce(u64::saturating_add);
        self.duration =
            frames().map(|frame| Nanos::from(frame.duration()).0).fold(0, u64::saturating_add);
        let rows = self.sums.iter().map(|(Identity(path), sums)| RecentRow {
            name: self.names.of(path).into(),
            path: path.clone(),
            sums: sums.clone(),
            frames: self.frame_count() as u64,
            busy: self.busy.unwrap_or(0),
            sampled: self.sampled,
        });
        self.rows = rows.collect();
        sort_by(&mut self.rows, &|a, b| a.name.cmp(&b.name));
        largest_first(&mut self.rows, &|row| pair(row.sums.total, row.calls()));
        sort_by_number(&mut self.rows, &|row| list_of(row.kind()) as u128);
    }
}

fn list_of(kind: SpanKind) -> SpanKind {
    match kind {
        SpanKind::Function | SpanKind::Group => SpanKind::Function,
        SpanKind::Pass | SpanKind::Copy => SpanKind::Pass,
        SpanKind::Kernel | SpanKind::Draw => kind,
    }
}

impl Display for Recent {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.frames.is_empty() {
            let hint = matches!(self.window, Window::Frames(_)) && !self.marked;
            return writeln!(
                f,
                "{}",
                if hint {
                    "No frames: call `Profiler::mark_frame` in each."
                } else {
                    "No results yet."
                }
            );
        }
        let time = |time: Option<Duration>, whole: bool| {
            time.map_or("not measured".into(), |time| {
                format!("{}{}", if whole { "" } else { "≥ " }, Nanos::from(time))
            })
        };
        let whole = !self.frames.iter().any(|summed| summed.frame.is_partial());
        if self.marked {
            let frames = counted(self.frame_count() as u64, "frame");
            let (gpu, each) = (time(self.gpu_time(), whole), time(self.frame_time(), true));
            writeln!(f, "Last {frames}: GPU time {gpu} in a frame of {each}")?;
        } else {
            writeln!(f, "Last {}: GPU time {}", Nanos(self.duration), time(self.busy(), whole))?;
        }
        self.coverage.map_or(Ok(()), |sentence| wrap(f, "", sentence))?;
        for (title, rows) in [
            ("function", self.functions()),
            ("pass", self.passes()),
            ("kernel", self.kernels()),
            ("render pipeline", self.pipelines()),
        ] {
            let mut table = Table::new([
                title,
                "calls",
                if self.marked { "a frame" } else { "total" },
                "share",
                "host",
                "draws",
            ]);
            for row in rows.iter().take(DISPLAYED) {
                let time = match row.per_frame().or(row.total()) {
                    None if row.lacks_nothing() => "-".into(),
                    known => time(known, row.is_whole()),
                };
                let host = row.host_time().filter(|time| !time.is_zero());
                let host =
                    host.map(|time| Nanos(Nanos::from(time).0 / row.frames.max(1)).to_string());
                table.row([
                    row.name(),
                    &Count(row.calls()).to_string(),
                    &time,
                    &row.share().map_or("-".into(), percent),
                    &host.unwrap_or_default(),
                    &cell(&row.commands(), Metric::Draws, count),
                ]);
            }
            table.write_after_gap(f, rows.len().saturating_sub(DISPLAYED))?;
        }
        let commands = in_words(&self.commands());
        if self.coverage.is_none() && !commands.is_empty() {
            writeln!(f)?;
            wrap(f, "Commands: ", &commands)?;
        }
        Ok(())
    }
}
