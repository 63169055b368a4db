//! What the spans at one place in the call tree add up to.

use std::collections::BTreeMap;

use super::data::SpanData;
use super::histogram::Histogram;
use super::quantile::{median_by_rank, percentile_rank};
use super::reason::Reason;

/// Two sums over the same calls, such as bytes and the nanoseconds that they took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ratio {
    pub above: u128,
    pub below: u128,
}

impl Ratio {
    fn add(&mut self, above: u64, below: u64) {
        if above > 0 && below > 0 {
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

/// Sums saturate, since a capture may hold any number.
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
    pub min: u64,
    pub max: u64,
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
    pub invocations: Option<u64>,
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
        add(&mut self.calls, 1);
        if let Some(invocations) = span.invocations {
            add(self.invocations.get_or_insert(0), invocations);
        }
        self.intensity.add(span.work.flops, span.work.bytes);
        let times = match span.gpu {
            Ok(times) => times,
            Err(reason) => return add(self.not_measured.entry(reason).or_default(), 1),
        };
        add(&mut self.timed, 1);
        add(&mut self.total, times.busy);
        add(&mut self.own, times.own);
        if let Some(reason) = span.partial {
            add(self.partial.entry(reason).or_default(), 1);
            if reason.is_fault() {
                return;
            }
        }
        self.add_samples(1, times.busy, times.busy, times.busy);
        if exact {
            self.exact.push(times.busy);
        } else {
            self.histogram.add(times.busy);
        }
        self.bytes.add(span.work.bytes, times.busy);
        self.flops.add(span.work.flops, times.busy);
        self.elements.add(span.work.elements, times.busy);
    }

    pub fn merge(&mut self, other: &Self) {
        add(&mut self.calls, other.calls);
        add(&mut self.timed, other.timed);
        add(&mut self.total, other.total);
        add(&mut self.own, other.own);
        if other.samples > 0 {
            self.add_samples(other.samples, other.sample_sum, other.min, other.max);
        }
        self.histogram.merge(&other.histogram);
        self.exact.extend_from_slice(&other.exact);
        add_counts(&mut self.not_measured, &other.not_measured);
        add_counts(&mut self.partial, &other.partial);
        self.bytes.merge(other.bytes);
        self.flops.merge(other.flops);
        self.elements.merge(other.elements);
        self.intensity.merge(other.intensity);
        if let Some(invocations) = other.invocations {
            add(self.invocations.get_or_insert(0), invocations);
        }
    }

    /// Readies the samples for [`percentile`](Self::percentile).
    pub fn finish(&mut self) {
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
        median_by_rank(self.samples, |rank| self.at_rank(rank))
    }

    /// The least sample that `percent` of all samples do not exceed.
    pub fn percentile(&self, percent: f64) -> Option<u64> {
        self.at_rank(percentile_rank(self.samples, percent)?)
    }

    fn at_rank(&self, rank: u64) -> Option<u64> {
        if self.histogram.buckets.is_empty() {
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
