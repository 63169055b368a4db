//! One line of a summary.

use std::fmt;
use std::time::Duration;

use crate::timeline::data::PathRef;
use crate::timeline::stats::Stats;
use crate::{Reason, Site, SpanKind};

/// The calls at one place in the call tree or, in the flat table, all calls of one function or pass.
///
/// A time is `None` where no call has one. A call that lost timestamps counts in
/// [`total`](Self::total) with what was measured, but not in means, percentiles and rates.
#[derive(Clone)]
pub struct Row {
    pub(crate) path: PathRef,
    pub(crate) flat: bool,
    pub(crate) depth: usize,
    pub(crate) overflow: bool,
    /// Unlike `stats.total`, it counts a recursive call once.
    pub(crate) total: u64,
    pub(crate) device_busy: u64,
    pub(crate) stats: Stats,
}

impl Row {
    /// The function's name or the pass's label.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.path.name
    }

    /// The names from the top-level call down to this row. In the flat table, only its own.
    #[must_use]
    pub fn path(&self) -> Vec<&str> {
        let paths = std::iter::successors(Some(&self.path), |path| path.parent.as_ref());
        let mut names: Vec<_> = paths.take(self.depth + 1).map(|path| &*path.name).collect();
        names.reverse();
        names
    }

    /// How many callers lie above it. Always 0 in the flat table.
    #[must_use]
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether it is a function or a pass.
    #[must_use]
    pub fn kind(&self) -> SpanKind {
        self.path.kind
    }

    /// Where the function stands in the source; for a pass, the function that opened it. `None` for
    /// a row that pools the names for which a long run had no room.
    #[must_use]
    pub fn site(&self) -> Option<&Site> {
        (!self.overflow).then_some(&self.path.site)
    }

    /// The number of calls, measured or not. 0 for a caller that had not completed.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.stats.calls
    }

    /// The sum of the calls' [busy times](crate::Span::busy). A recursive call counts once.
    #[must_use]
    pub fn total(&self) -> Option<Duration> {
        (self.stats.timed > 0).then(|| Duration::from_nanos(self.total))
    }

    /// The part of the total that lies in no annotated callee.
    #[must_use]
    pub fn self_time(&self) -> Option<Duration> {
        (self.stats.timed > 0).then(|| Duration::from_nanos(self.stats.own))
    }

    /// The total as a fraction of the time for which the device was busy.
    #[must_use]
    pub fn share(&self) -> Option<f64> {
        (self.stats.timed > 0 && self.device_busy > 0)
            .then(|| self.total as f64 / self.device_busy as f64)
    }

    /// The mean time of a call.
    #[must_use]
    pub fn mean(&self) -> Option<Duration> {
        self.stats.mean().map(Duration::from_nanos)
    }

    /// The time of the middle call, or the mean of the middle two.
    #[must_use]
    pub fn median(&self) -> Option<Duration> {
        self.stats.median().map(Duration::from_nanos)
    }

    /// The least time that 99% of the calls did not exceed.
    #[must_use]
    pub fn p99(&self) -> Option<Duration> {
        self.percentile(99.0)
    }

    /// The least time that `percent` of the calls, from 0 to 100, did not exceed.
    #[must_use]
    pub fn percentile(&self, percent: f64) -> Option<Duration> {
        self.stats.percentile(percent).map(Duration::from_nanos)
    }

    /// The time of the fastest call.
    #[must_use]
    pub fn min(&self) -> Option<Duration> {
        (self.stats.samples > 0).then(|| Duration::from_nanos(self.stats.min))
    }

    /// The time of the slowest call.
    #[must_use]
    pub fn max(&self) -> Option<Duration> {
        (self.stats.samples > 0).then(|| Duration::from_nanos(self.stats.max))
    }

    /// Whether the median and percentiles are exact. Once some of the row's spans were evicted they
    /// come from a histogram, and are right to within 0.8%.
    #[must_use]
    pub fn is_exact(&self) -> bool {
        self.stats.histogram.buckets.is_empty()
    }

    /// How many calls have no time, by reason.
    pub fn not_measured(&self) -> impl Iterator<Item = (Reason, u64)> {
        self.stats.not_measured.iter().map(|(&reason, &count)| (reason, count))
    }

    /// How many calls have a time that leaves something out, by reason.
    pub fn partial(&self) -> impl Iterator<Item = (Reason, u64)> {
        self.stats.partial.iter().map(|(&reason, &count)| (reason, count))
    }

    /// Declared bytes over the time of the calls that declared them.
    #[must_use]
    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.stats.bytes.value()? * 1e9)
    }

    /// Declared floating-point operations over the time of the calls that declared them.
    #[must_use]
    pub fn flops_per_second(&self) -> Option<f64> {
        Some(self.stats.flops.value()? * 1e9)
    }

    /// Declared elements over the time of the calls that declared them.
    #[must_use]
    pub fn elements_per_second(&self) -> Option<f64> {
        Some(self.stats.elements.value()? * 1e9)
    }

    /// Floating-point operations for each byte, over the calls that declared both.
    #[must_use]
    pub fn arithmetic_intensity(&self) -> Option<f64> {
        self.stats.intensity.value()
    }

    /// The compute shader invocations of all its passes, where they were counted.
    #[must_use]
    pub fn invocations(&self) -> Option<u64> {
        self.stats.invocations
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Row")
            .field("path", &self.path())
            .field("calls", &self.calls())
            .field("total", &self.total())
            .field("median", &self.median())
            .finish_non_exhaustive()
    }
}
