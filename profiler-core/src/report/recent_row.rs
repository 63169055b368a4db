//! One line of the rolling view.

use std::time::Duration;

use crate::timeline::data::PathRef;
use crate::{Site, SpanKind};

/// What some calls add up to. Frames are added and taken away again, so the sums wrap.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub calls: u64,
    pub timed: u64,
    /// The calls whose time is missing or leaves something out.
    pub lacking: u64,
    pub total: u64,
    pub own: u64,
}

impl Sums {
    pub fn combine(&mut self, other: &Self, with: fn(u64, u64) -> u64) {
        *self = Self {
            calls: with(self.calls, other.calls),
            timed: with(self.timed, other.timed),
            lacking: with(self.lacking, other.lacking),
            total: with(self.total, other.total),
            own: with(self.own, other.own),
        };
    }
}

/// A function, pass or kernel in the window of a [`Recent`](super::Recent), whoever called it.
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
