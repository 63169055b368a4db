//! A rolling view of the last frames.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use foldhash::fast::RandomState;

use super::frames::Frame;
use super::grouping::Grouped;
use super::recent_row::{RecentRow, Sums};
use super::warnings::coverage;
use crate::text::{Count, Nanos, Table, counted, percent, wrap};
use crate::timeline::framing::Framer;
use crate::timeline::names::{Identity, Names};
use crate::{Reason, SpanKind, Timeline};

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
    frames: VecDeque<(Frame, Vec<(Identity, Sums)>)>,
    sums: HashMap<Identity, Sums, RandomState>,
    names: Names,
    /// What is read: the rows, sorted by kind, and the sums of the frames' GPU times and durations.
    rows: Vec<RecentRow>,
    busy: Option<u64>,
    duration: u64,
    sampled: bool,
    coverage: Option<&'static str>,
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
            framer: Framer::default(),
            unmarked_until: None,
            marked: false,
            frames: VecDeque::new(),
            sums: HashMap::default(),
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

    /// The frames in the window, the oldest first.
    pub fn history(&self) -> impl ExactSizeIterator<Item = &Frame> + DoubleEndedIterator {
        self.frames.range(..self.frame_count()).map(|(frame, _)| frame)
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
        let frames = whole.each_frame();
        let Grouped { devices, rows, .. } = whole.group();
        let mut by_row = vec![HashMap::<_, Sums, RandomState>::default(); frames.len()];
        for (span, row) in whole.spans.iter().zip(rows) {
            let Some(frame) = whole.frame_at(span.host_start) else { continue };
            let place = (usize::from(span.device), row as usize);
            let (row, calls) = (&devices[place.0].tree[place.1], span.calls());
            let idle = |&reason: &Reason| row.watched && reason == Reason::NoGpuWork;
            let lacking = span.gpu.err().or(span.partial).is_some_and(|reason| !idle(&reason));
            let sums = Sums {
                calls,
                timed: span.gpu.map_or(0, |_| calls),
                lacking: if lacking { calls } else { 0 },
                total: span.gpu.map_or(0, |times| if row.recursive { 0 } else { times.busy }),
                own: span.gpu.map_or(0, |times| times.own),
            };
            by_row[frame].entry(place).or_default().combine(&sums, u64::wrapping_add);
        }
        // Nothing is known of a frame whose spans were evicted, so it must not count as empty.
        let known =
            frames.into_iter().zip(by_row).filter(|(frame, _)| !whole.totals.reaches(frame.start));
        for (frame, by_row) in known {
            let identity =
                |(device, row): (usize, usize)| Identity(devices[device].tree[row].path.clone());
            let rows: Vec<_> =
                by_row.into_iter().map(|(place, sums)| (identity(place), sums)).collect();
            for (identity, sums) in &rows {
                self.sums.entry(identity.clone()).or_default().combine(sums, u64::wrapping_add);
            }
            self.frames.push_back((frame, rows));
        }
    }

    fn leave(&mut self) {
        let newest = self.frames.back().map_or(0, |(frame, _)| frame.end);
        let outside = match self.window {
            Window::Frames(count) => self.frames.len().saturating_sub(count),
            Window::Nanos(length) => {
                self.frames.partition_point(|(frame, _)| newest - frame.start > length)
            }
        };
        let outside = outside.min(self.frames.len().saturating_sub(1));
        for (identity, sums) in self.frames.drain(..outside).flat_map(|(_, rows)| rows) {
            self.sums.entry(identity).or_default().combine(&sums, u64::wrapping_sub);
        }
        self.sums.retain(|_, sums| sums.calls > 0);
    }

    fn refresh(&mut self) {
        let frames = || self.frames.iter().map(|(frame, _)| frame);
        self.busy = frames().filter_map(|frame| frame.gpu).reduce(u64::saturating_add);
        self.duration = frames().map(|frame| frame.end - frame.start).fold(0, u64::saturating_add);
        let rows = self.sums.iter().map(|(Identity(path), &sums)| RecentRow {
            name: self.names.of(path).into(),
            path: path.clone(),
            sums,
            frames: self.frame_count() as u64,
            busy: self.busy.unwrap_or(0),
            sampled: self.sampled,
        });
        self.rows = rows.collect();
        let order = |row: &RecentRow| (list_of(row.kind()), Reverse((row.total(), row.calls())));
        self.rows
            .sort_unstable_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.name.cmp(&b.name)));
    }
}

fn list_of(kind: SpanKind) -> SpanKind {
    match kind {
        SpanKind::Function | SpanKind::Group => SpanKind::Function,
        SpanKind::Pass | SpanKind::Copy => SpanKind::Pass,
        SpanKind::Kernel | SpanKind::Draw => SpanKind::Kernel,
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
        let whole = !self.frames.iter().any(|(frame, _)| frame.is_partial());
        if self.marked {
            let frames = counted(self.frame_count() as u64, "frame");
            let (gpu, each) = (time(self.gpu_time(), whole), time(self.frame_time(), true));
            writeln!(f, "Last {frames}: GPU time {gpu} in a frame of {each}")?;
        } else {
            writeln!(f, "Last {}: GPU time {}", Nanos(self.duration), time(self.busy(), whole))?;
        }
        self.coverage.map_or(Ok(()), |sentence| wrap(f, "", sentence))?;
        for (title, rows) in
            [("function", self.functions()), ("pass", self.passes()), ("kernel", self.kernels())]
        {
            let mut table = Table::new([
                title,
                "calls",
                if self.marked { "a frame" } else { "total" },
                "share",
            ]);
            for row in rows.iter().take(DISPLAYED) {
                let time = match row.per_frame().or(row.total()) {
                    None if row.lacks_nothing() => "-".into(),
                    known => time(known, row.is_whole()),
                };
                table.row([
                    row.name(),
                    &Count(row.calls()).to_string(),
                    &time,
                    &row.share().map_or("-".into(), percent),
                ]);
            }
            table.write_after_gap(f, rows.len().saturating_sub(DISPLAYED))?;
        }
        Ok(())
    }
}
