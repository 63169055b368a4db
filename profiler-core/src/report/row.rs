//! One line of a summary.

use std::fmt;
use std::time::Duration;

use crate::timeline::data::PathRef;
use crate::timeline::stats::Stats;
use crate::timeline::{Metric, Metrics};
use crate::{Reason, Site, SpanKind};

/// The calls at one place in the call tree, all calls of one function or pass in the flat table, or
/// all dispatches of one kernel in the kernel table. For a kernel, a call is a dispatch. For a
/// render pipeline, it is the draws of one pass, or one run of them where each run is timed.
///
/// A time is `None` where no call has one. A call that lost timestamps counts in
/// [`total`](Self::total) with what was measured, but not in means, percentiles and rates.
#[derive(Clone)]
pub struct Row {
    pub(crate) path: PathRef,
    /// Its display name, where that is not its path's name.
    pub(crate) longer_name: Option<Box<str>>,
    /// In the flat table, the function that a pass, kernel, copy or group ran in.
    pub(crate) within: Option<Box<str>>,
    /// In the call tree, the index of the flat row that it is part of.
    pub(crate) flat_row: Option<u32>,
    /// In the call tree, whether a caller's time already includes it in that flat row.
    pub(crate) recursive: bool,
    /// Whether it only repeats the row above it in the call tree, so that text leaves it out.
    pub(crate) redundant: bool,
    pub(crate) watched: bool,
    pub(crate) depth: usize,
    pub(crate) overflow: bool,
    /// Unlike `stats.total`, it counts a recursive call once.
    pub(crate) total: u64,
    /// Unlike `stats.host_total`, it counts a recursive call once.
    pub(crate) host_total: u64,
    /// The commands of its calls and of all beneath them.
    pub(crate) commands: Metrics,
    /// In the call tree, whether a caller's commands already include its own in that flat row.
    pub(crate) reentrant: bool,
    /// The fragments that were shaded in it or beneath it, where they were counted.
    pub(crate) fragments: Option<u64>,
    /// The pixels of its target, once for each pass. For a render pipeline, those of its passes.
    pub(crate) pixels: u64,
    pub(crate) device_busy: u64,
    pub(crate) stats: Stats,
}

impl Row {
    /// A row with no caller.
    pub(crate) fn new(path: PathRef, stats: Stats, watched: bool, device_busy: u64) -> Self {
        let mut commands = Metrics::default();
        commands.merge_some(&stats.metrics, Metric::is_command);
        Self {
            path,
            longer_name: None,
            within: None,
            flat_row: None,
            recursive: false,
            redundant: false,
            watched,
            depth: 0,
            overflow: false,
            total: stats.total,
            host_total: stats.host_total,
            commands,
            reentrant: false,
            fragments: stats.metrics.get(Metric::Fragments),
            pixels: stats.metrics.amount(Metric::Pixels),
            device_busy,
            stats,
        }
    }

    /// The function's name, or the label of the pass or kernel.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.path.name
    }

    /// The name that reports show. Where functions share a [`name`](Self::name), it has their module
    /// or generic arguments too, as in `bloom::encode` or `tile::<64>`. Pipelines that share one get
    /// the constants that differ or a number, as in `blur (N=8)` or `blur #2`.
    #[must_use]
    pub fn display_name(&self) -> &str {
        self.longer_name.as_ref().unwrap_or(&self.path.name)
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

    /// What it stands for.
    #[must_use]
    pub fn kind(&self) -> SpanKind {
        self.path.kind
    }

    /// Where the function stands in the source. For other kinds it is the nearest function above,
    /// and in the kernel table the one where the kernel took longest. `None` if there is none.
    #[must_use]
    pub fn site(&self) -> Option<&Site> {
        (self.path.site != Site::NONE).then_some(&self.path.site)
    }

    /// The number of calls, measured or not. 0 for a caller that had not completed.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.stats.calls
    }

    /// Whether [`total`](Self::total) covers all the work of every call.
    #[must_use]
    pub fn is_whole(&self) -> bool {
        // A watched device sees all work, so a call in which it saw none had none.
        let idle = |reason| self.watched && reason == Reason::NoGpuWork;
        self.not_measured().chain(self.partial()).all(|(reason, _)| idle(reason))
    }

    /// The sum of the calls' [busy times](crate::Span::busy). A recursive call counts once. It is
    /// only a lower bound unless the row [is whole](Self::is_whole).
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
    ///
    /// Like every percentile, it is `None` below four steps of the device's clock, and for a kernel
    /// of which several dispatches were timed together.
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
        self.stats.range().map(|(min, _)| Duration::from_nanos(min))
    }

    /// The time of the slowest call.
    #[must_use]
    pub fn max(&self) -> Option<Duration> {
        self.stats.range().map(|(_, max)| Duration::from_nanos(max))
    }

    /// The time of the first call, if it alone was so slow that it spoils the mean. The usual cause
    /// is a driver that compiles a shader on first use.
    #[must_use]
    pub fn slow_first_call(&self) -> Option<Duration> {
        self.stats.slow_first().map(|(first, _)| Duration::from_nanos(first))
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

    /// The bytes that all calls declared, or that all copies wrote.
    #[must_use]
    pub fn bytes(&self) -> Option<u64> {
        let metrics = &self.stats.metrics;
        metrics
            .get(Metric::DeclaredBytes)
            .or(metrics.get(Metric::CopiedBytes))
            .filter(|&sum| sum > 0)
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
        self.stats.metrics.get(Metric::Invocations)
    }

    /// The workgroups of all of a kernel's dispatches. `None` if any was indirect, since only the
    /// GPU knows its size.
    #[must_use]
    pub fn workgroups(&self) -> Option<u64> {
        let metrics = &self.stats.metrics;
        metrics.get(Metric::Workgroups).filter(|_| !metrics.is_partial(Metric::Workgroups))
    }

    /// A kernel's workgroups in x, y and z, if they were the same in each dispatch.
    #[must_use]
    pub fn dispatch_size(&self) -> Option<[u32; 3]> {
        self.stats.size?.sides()
    }

    /// How many of a kernel's dispatches were indirect.
    #[must_use]
    pub fn indirect(&self) -> u64 {
        self.stats.indirect
    }

    /// A kernel's `@workgroup_size`, if it is known.
    #[must_use]
    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.shape().filter(|_| self.kind() == SpanKind::Kernel)
    }

    /// The width, height and samples of a render pass's target, if they were always the same.
    #[must_use]
    pub fn target(&self) -> Option<[u32; 3]> {
        self.shape().filter(|_| self.kind() == SpanKind::Pass)
    }

    /// The fragments that a render pass or pipeline shaded for each pixel of the target. It needs
    /// `Settings::shader_invocations`.
    #[must_use]
    pub fn overdraw(&self) -> Option<f64> {
        Some(self.fragments.filter(|_| self.pixels > 0)? as f64 / self.pixels as f64)
    }

    /// `time` as a key for sorting, by which a row that has no time comes below any that has one.
    pub(crate) fn timed(&self, time: u64) -> u64 {
        time.saturating_add((self.stats.timed > 0).into())
    }

    fn shape(&self) -> Option<[u32; 3]> {
        self.stats.shape?.sides()
    }

    /// Adds the fragments and pixels of another row.
    pub(crate) fn add_shading(&mut self, other: &Self) {
        self.fragments =
            self.fragments.into_iter().chain(other.fragments).reduce(u64::saturating_add);
        self.pixels = self.pixels.saturating_add(other.pixels);
    }

    /// The commands of its calls, with those of their callees: passes, dispatches, draws, copies,
    /// uploads, submissions, waits and things made. A plain device shows only the passes.
    #[must_use]
    pub fn commands(&self) -> &Metrics {
        &self.commands
    }

    /// What was counted of its own spans, without those beneath them.
    #[must_use]
    pub fn metrics(&self) -> &Metrics {
        &self.stats.metrics
    }

    /// How long a function's calls took on the host, waits included. A recursive call counts once.
    #[must_use]
    pub fn host_time(&self) -> Option<Duration> {
        let is_known = self.stats.host_calls == self.stats.calls && self.stats.calls > 0;
        is_known.then(|| Duration::from_nanos(self.host_total))
    }

    pub(crate) fn is_named(&self, kind: SpanKind, name: &str) -> bool {
        self.kind() == kind && (self.name() == name || self.display_name() == name)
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
