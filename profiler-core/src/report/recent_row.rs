//! One line of the rolling view.

use std::time::Duration;

use super::row::Row;
use crate::timeline::data::{PathRef, SpanData};
use crate::timeline::{Metric, Metrics};
use crate::{Reason, Site, SpanKind};

/// What some calls add up to. Frames are added and taken away again, so the sums wrap.
#[derive(Clone, Debug, Default)]
pub(super) struct Sums {
    pub calls: u64,
    pub timed: u64,
    /// The calls whose time is missing or leaves something out.
    pub lacking: u64,
    pub total: u64,
    pub own: u64,
    pub host: u64,
    commands: Vec<CommandSum>,
}

#[derive(Clone, Copy, Debug)]
struct CommandSum {
    metric: Metric,
    amount: u64,
    /// How many of the amounts that were added are lower bounds.
    partial: u64,
}

impl Sums {
    /// One span, which has this `row` in the call tree and these `commands` in and beneath it.
    pub fn of(span: &SpanData, row: &Row, commands: &Metrics) -> Self {
        let calls = span.calls();
        let is_idle = |reason| row.watched && reason == Reason::NoGpuWork;
        let lacks = span.gpu.err().or(span.partial).is_some_and(|reason| !is_idle(reason));
        let mut sums = Self {
            calls,
            timed: span.gpu.map_or(0, |_| calls),
            lacking: if lacks { calls } else { 0 },
            total: span.gpu.map_or(0, |times| if row.recursive { 0 } else { times.busy }),
            own: span.gpu.map_or(0, |times| times.own),
            ..Self::default()
        };
        if !row.reentrant {
            sums.host = span.host_end.saturating_sub(span.host_start);
            sums.count(commands);
        }
        sums
    }

    pub fn count(&mut self, commands: &Metrics) {
        for (metric, amount) in commands.iter() {
            let partial = commands.is_partial(metric).into();
            self.combine_command(CommandSum { metric, amount, partial }, u64::wrapping_add);
        }
    }

    pub fn combine(&mut self, other: &Self, with: fn(u64, u64) -> u64) {
        self.calls = with(self.calls, other.calls);
        self.timed = with(self.timed, other.timed);
        self.lacking = with(self.lacking, other.lacking);
        self.total = with(self.total, other.total);
        self.own = with(self.own, other.own);
        self.host = with(self.host, other.host);
        other.commands.iter().for_each(|&sum| self.combine_command(sum, with));
    }

    fn combine_command(&mut self, new: CommandSum, with: fn(u64, u64) -> u64) {
        match self.commands.iter_mut().find(|known| known.metric == new.metric) {
            Some(sum) => {
                (sum.amount, sum.partial) =
                    (with(sum.amount, new.amount), with(sum.partial, new.partial))
            }
            None => self.commands.push(new),
        }
    }

    pub fn commands(&self) -> Metrics {
        let mut commands = Metrics::default();
        for sum in self.commands.iter().filter(|sum| sum.amount > 0 || sum.partial > 0) {
            commands.add_at_least(sum.metric, sum.amount, sum.partial == 0);
        }
        commands
    }
}

/// A function, pass or pipeline in the window of a [`Recent`](super::Recent), whoever called it.
///
/// A time is `None` where no call has one.
#[derive(Clone, Debug)]
pub struct RecentRow {
    pub(super) name: String,
    pub(super) path: PathRef,
    pub(super) sums: Sums,
    /// Of the window.
    pub(super) frames: u64,
    pub(super) busy: u64,
    pub(super) sampled: bool,
}

impl RecentRow {
    /// Its name as reports show it.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it stands for.
    #[must_use]
    pub fn kind(&self) -> SpanKind {
        self.path.kind
    }

    /// Where a function stands in the source. `None` for other kinds.
    #[must_use]
    pub fn site(&self) -> Option<&Site> {
        (self.kind() == SpanKind::Function).then_some(&self.path.site)
    }

    /// The calls or dispatches in the window, measured or not.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.sums.calls
    }

    /// The GPU time of those calls. A recursive call counts once.
    #[must_use]
    pub fn total(&self) -> Option<Duration> {
        (self.sums.timed > 0).then(|| Duration::from_nanos(self.sums.total))
    }

    /// The part of the total that lies in no annotated callee.
    #[must_use]
    pub fn self_time(&self) -> Option<Duration> {
        (self.sums.timed > 0).then(|| Duration::from_nanos(self.sums.own))
    }

    /// The total over the number of frames. `None` also if the program marks no frames.
    #[must_use]
    pub fn per_frame(&self) -> Option<Duration> {
        self.total().and(self.sums.total.checked_div(self.frames).map(Duration::from_nanos))
    }

    /// The total as a fraction of the time for which the GPU was busy.
    #[must_use]
    pub fn share(&self) -> Option<f64> {
        self.total().filter(|_| self.busy > 0).map(|_| self.sums.total as f64 / self.busy as f64)
    }

    /// How long a function's calls in the window took on the host. `None` for other kinds.
    #[must_use]
    pub fn host_time(&self) -> Option<Duration> {
        (self.kind() == SpanKind::Function).then(|| Duration::from_nanos(self.sums.host))
    }

    /// The commands of its calls in the window, with those of their callees.
    #[must_use]
    pub fn commands(&self) -> Metrics {
        self.sums.commands()
    }

    /// Whether its times cover all of its work. If not, they are lower bounds.
    #[must_use]
    pub fn is_whole(&self) -> bool {
        self.lacks_nothing() && !self.sampled
    }

    /// Whether all the work of its recorded calls has a time, as it has if there was none.
    pub(super) fn lacks_nothing(&self) -> bool {
        self.sums.lacking == 0
    }
}
