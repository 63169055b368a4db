//! What the spans at one place in the call tree add up to.

use std::collections::BTreeMap;

use super::data::{Dispatches, SpanData, SpanKind};
use super::histogram::Histogram;
use super::metric::Metrics;
use super::quantile::{median_by_rank, percentile_rank};
use super::reason::Reason;

/// Two sums over the same calls, such as bytes and the nanoseconds that they took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ratio {
    pub above: u128,
    pub below: u128,
}

impl Ratio {
    /// A time of 0 counts: on a coarse clock it makes up for the times that read too long.
    fn add(&mut self, above: u64, below: u64) {
        if above > 0 {
            self.merge(Self { above: above.into(), below: below.into() });
        }
    }

    fn merge(&mut self, other: Self) {
        self.above = self.above.saturating_add(other.above);
        self.below = self.below.saturating_add(other.below);
    }

    pub fn value(self) -> Option<f64> {
        (self.below > 0).then(|| self.above as f64 / self.below as f64)
    }
}

/// The size that some dispatches, workgroups or render targets have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Size {
    /// The three sides, such as the workgroups in x, y and z.
    Direct([u32; 3]),
    Indirect,
    Various,
}

impl Size {
    pub fn of(dispatches: &Dispatches) -> Self {
        match dispatches.size() {
            _ if dispatches.indirect >= dispatches.count => Self::Indirect,
            Some(size) if dispatches.indirect == 0 => Self::Direct(size),
            _ => Self::Various,
        }
    }

    pub fn sides(self) -> Option<[u32; 3]> {
        if let Self::Direct(sides) = self { Some(sides) } else { None }
    }

    /// Makes `known` what it has in common with `next`.
    fn join(known: &mut Option<Self>, next: Option<Self>) {
        if next.is_some() && *known != next {
            *known = if known.is_none() { next } else { Some(Self::Various) };
        }
    }
}

/// A reading may be off by a step of the clock, so a percentile of fewer steps than this says more
/// about the clock than about the work.
pub(crate) const LEAST_STEPS: u64 = 4;

/// A kernel's span counts as one call for each of its dispatches. Sums saturate, since a capture may
/// hold any number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stats {
    pub calls: u64,
    /// The calls that have a time, whole or partial, and the sums of those times.
    pub timed: u64,
    pub total: u64,
    pub own: u64,
    /// The timed calls that lost no timestamp. Only they count towards means, percentiles and rates.
    pub samples: u64,
    pub sample_sum: u64,
    /// The samples that are dispatches timed together, so that only their mean is known.
    pub shared: u64,
    pub min: u64,
    pub max: u64,
    /// The start and the time of the sample that ran first.
    pub first: Option<(u64, u64)>,
    /// The step of the device's clock. Only a summary fills this.
    pub step: u64,
    /// The samples of evicted spans.
    pub histogram: Histogram,
    /// The samples of spans that are still held. Only a summary fills this.
    pub exact: Vec<u64>,
    pub not_measured: BTreeMap<Reason, u64>,
    pub partial: BTreeMap<Reason, u64>,
    /// Amounts over nanoseconds.
    pub bytes: Ratio,
    pub flops: Ratio,
    pub elements: Ratio,
    /// Flops over bytes, of the calls that declared both.
    pub intensity: Ratio,
    /// What was counted of all calls, timed or not, without their children.
    pub metrics: Metrics,
    /// The workgroups of one dispatch. `None` for all but kernels.
    pub size: Option<Size>,
    /// The [shape](SpanData::shape) of the spans that have one.
    pub shape: Option<Size>,
    pub indirect: u64,
    /// The dispatches, or runs of draws, that got a timestamp of their own.
    pub stamped: u64,
    /// The calls of a function whose time on the host is known, and the sum of those times.
    pub host_calls: u64,
    pub host_total: u64,
}

pub(crate) fn add(sum: &mut u64, amount: u64) {
    *sum = sum.saturating_add(amount);
}

pub(crate) fn add_counts(sums: &mut BTreeMap<Reason, u64>, counts: &BTreeMap<Reason, u64>) {
    for (&reason, &count) in counts {
        add(sums.entry(reason).or_default(), count);
    }
}

impl Stats {
    pub fn add(&mut self, span: &SpanData, exact: bool) {
        let calls = span.calls();
        add(&mut self.calls, calls);
        span.count_into(&mut self.metrics, |metric| !metric.is_side());
        add(&mut self.stamped, span.stamped());
        Size::join(&mut self.shape, span.shape().map(Size::Direct));
        if span.dispatches.count > 0 {
            Size::join(&mut self.size, Some(Size::of(&span.dispatches)));
            add(&mut self.indirect, span.dispatches.indirect.into());
        }
        if span.path.kind == SpanKind::Function {
            add(&mut self.host_calls, 1);
            add(&mut self.host_total, span.host_end.saturating_sub(span.host_start));
        }
        let work = span.work();
        if work.bytes > 0 {
            self.intensity.add(work.flops, work.bytes);
        }
        let times = match span.gpu {
            Ok(times) => times,
            Err(reason) => return add(self.not_measured.entry(reason).or_default(), calls),
        };
        add(&mut self.timed, calls);
        add(&mut self.total, times.busy);
        add(&mut self.own, times.own);
        if let Some(reason) = span.partial {
            add(self.partial.entry(reason).or_default(), calls);
            if reason.is_fault() {
                return;
            }
        }
        self.add_samples(calls, times.busy, times.busy / calls, times.busy / calls);
        if calls > 1 {
            add(&mut self.shared, calls);
        } else if exact {
            self.exact.push(times.busy);
        } else {
            self.histogram.add(times.busy);
        }
        self.add_first((times.start, times.busy));
        self.bytes.add(work.bytes, times.busy);
        self.flops.add(work.flops, times.busy);
        self.elements.add(work.elements, times.busy);
    }

    pub fn merge(&mut self, other: &Self) {
        add(&mut self.calls, other.calls);
        add(&mut self.timed, other.timed);
        add(&mut self.total, other.total);
        add(&mut self.own, other.own);
        if other.samples > 0 {
            self.add_samples(other.samples, other.sample_sum, other.min, other.max);
        }
        add(&mut self.shared, other.shared);
        self.metrics.merge(&other.metrics);
        add(&mut self.indirect, other.indirect);
        add(&mut self.host_calls, other.host_calls);
        add(&mut self.host_total, other.host_total);
        add(&mut self.stamped, other.stamped);
        other.first.into_iter().for_each(|first| self.add_first(first));
        Size::join(&mut self.size, other.size);
        Size::join(&mut self.shape, other.shape);
        self.histogram.merge(&other.histogram);
        self.exact.extend_from_slice(&other.exact);
        add_counts(&mut self.not_measured, &other.not_measured);
        add_counts(&mut self.partial, &other.partial);
        self.bytes.merge(other.bytes);
        self.flops.merge(other.flops);
        self.elements.merge(other.elements);
        self.intensity.merge(other.intensity);
    }

    /// Readies the samples for [`percentile`](Self::percentile).
    pub fn finish(&mut self, step: u64) {
        self.step = step;
        self.exact.sort_unstable();
        if !self.histogram.buckets.is_empty() {
            for value in std::mem::take(&mut self.exact) {
                self.histogram.add(value);
            }
        }
    }

    pub fn mean(&self) -> Option<u64> {
        self.sample_sum.saturating_add(self.samples / 2).checked_div(self.samples)
    }

    /// The middle sample, or the mean of the middle two.
    pub fn median(&self) -> Option<u64> {
        median_by_rank(self.samples, |rank| self.at_rank(rank)).filter(|&time| self.resolves(time))
    }

    /// The least sample that `percent` of all samples do not exceed.
    pub fn percentile(&self, percent: f64) -> Option<u64> {
        self.at_rank(percentile_rank(self.samples, percent)?).filter(|&time| self.resolves(time))
    }

    /// The least and the greatest sample.
    pub fn range(&self) -> Option<(u64, u64)> {
        (self.samples > 0 && self.shared == 0).then_some((self.min, self.max))
    }

    /// The first sample and the mean of the others, if the first alone spoils the mean: it raises
    /// it by a tenth, and is twice the next slowest and five times the usual.
    pub fn slow_first(&self) -> Option<(u64, u64)> {
        /// Less than this is no compilation, but the ordinary scatter of a small pass.
        const LEAST: u64 = 100_000;
        let (_, first) = self.first.filter(|_| self.samples >= 3)?;
        let others = self.sample_sum.checked_sub(first)? / (self.samples - 1);
        let next = self.at_rank(self.samples - 2)?;
        let alone = first / 2 >= next && first / 5 >= others;
        let spoils = self.mean()? > others.saturating_add(others / 10);
        (alone && spoils && first >= LEAST && self.resolves(first)).then_some((first, others))
    }

    fn resolves(&self, time: u64) -> bool {
        time / LEAST_STEPS >= self.step
    }

    fn add_first(&mut self, first: (u64, u64)) {
        self.first = Some(self.first.map_or(first, |known| known.min(first)));
    }

    fn at_rank(&self, rank: u64) -> Option<u64> {
        if self.shared > 0 {
            None
        } else if self.histogram.buckets.is_empty() {
            self.exact.get(usize::try_from(rank).ok()?).copied()
        } else {
            Some(self.histogram.at_rank(rank)?.max(self.min).min(self.max))
        }
    }

    fn add_samples(&mut self, count: u64, sum: u64, min: u64, max: u64) {
        self.min = if self.samples == 0 { min } else { self.min.min(min) };
        self.max = self.max.max(max);
        add(&mut self.samples, count);
        add(&mut self.sample_sum, sum);
    }
}
