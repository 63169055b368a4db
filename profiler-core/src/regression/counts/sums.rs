//! Adds stored counts up the call tree, and turns them into amounts for one iteration.

use std::collections::BTreeMap;

use super::stored::{Counts, ShaderTotals};
use crate::regression::lineup::LineupPlace;
use crate::regression::row::{Amount, Change};
use crate::shader::work;
use crate::timeline::{Metric, Metrics};

/// Two runs say little about how far a count can stray. So its interval reaches this many times
/// their difference to either side.
const MARGIN: f64 = 10.0;

/// Sums of the same numbers in another order differ by less than this share.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Default)]
pub(in crate::regression) struct ByMetric(pub BTreeMap<Metric, f64>);

impl ByMetric {
    pub fn get(&self, metric: Metric) -> f64 {
        self.0.get(&metric).copied().unwrap_or(0.0)
    }

    pub fn total(&self) -> f64 {
        self.0.values().fold(0.0, |sum, amount| sum + amount)
    }

    fn add(&mut self, amounts: impl IntoIterator<Item = (Metric, f64)>, factor: f64) {
        for (metric, amount) in amounts {
            *self.0.entry(metric).or_default() += amount * factor;
        }
    }
}

/// What one side of a row did in an iteration.
#[derive(Clone, Default)]
pub(in crate::regression) struct Sum {
    pub amounts: ByMetric,
    /// The work that each metric adds.
    pub terms: ByMetric,
    /// How far the two counting runs were apart in each amount.
    pub spreads: ByMetric,
    /// How far they were apart in work.
    pub work_spread: f64,
}

impl Sum {
    fn of(counts: &Counts, iterations: u64, is_left_out: impl Fn(&ShaderTotals) -> bool) -> Self {
        let share = 1.0 / iterations as f64;
        let amounts =
            |metrics: &Metrics| Vec::from_iter(metrics.iter().map(|(m, n)| (m, n as f64)));
        let mut sum = Self::default();
        let shaders = counts.shaders.iter().filter(|shader| !is_left_out(shader));
        for part in shaders.map(|shader| &shader.totals).chain([&counts.commands]) {
            let metrics = part.metrics();
            sum.amounts.add(amounts(&metrics), share);
            sum.terms.add(work::terms(&metrics), share);
        }
        if let Some(repeat) = &counts.repeat {
            let mut terms = ByMetric::default();
            for (metrics, factor) in [(counts.total(), share), (repeat.metrics(), -share)] {
                sum.spreads.add(amounts(&metrics), factor);
                terms.add(work::terms(&metrics), factor);
            }
            sum.spreads.0.values_mut().for_each(|spread| *spread = spread.abs());
            sum.work_spread = terms.0.values().map(|term| term.abs()).sum();
        }
        sum
    }

    fn merge(&mut self, other: &Self) {
        self.amounts.add(other.amounts.0.clone(), 1.0);
        self.terms.add(other.terms.0.clone(), 1.0);
        self.spreads.add(other.spreads.0.clone(), 1.0);
        self.work_spread += other.work_spread;
    }
}

/// The counts of one line, in the baseline and now. A side is `None` where the line did not run.
pub(in crate::regression) struct Tallied<'a> {
    pub stored: [Option<&'a Counts>; 2],
    /// The iterations that `stored` covers.
    pub iterations: [u64; 2],
    /// Without the lines beneath it.
    pub own: [Option<Sum>; 2],
    pub with_callees: [Option<Sum>; 2],
    /// Whether `with_callees` leaves out a shader whose counts are in doubt.
    pub has_gap: bool,
    /// Whether such a shader ran only in the baseline. What is there now may have taken its place,
    /// so a greater sum proves nothing.
    pub has_lost_gap: bool,
}

impl Tallied<'_> {
    /// Why one of its own shaders has no usable counts on this side.
    pub fn doubt(&self, side: usize) -> Option<&str> {
        self.stored[side]?.shaders.iter().find_map(|shader| shader.doubt.as_deref())
    }

    pub fn calls(&self) -> [Option<f64>; 2] {
        [0, 1].map(|side| Some(self.stored[side]?.calls as f64 / self.iterations[side] as f64))
    }

    pub fn work(&self) -> Amount {
        let sums = self.with_callees.each_ref().map(Option::as_ref);
        let spread = sums.iter().flatten().map(|sum| sum.work_spread).fold(0.0, f64::max);
        amount(sums.map(|sum| Some(sum?.terms.total())), spread, self.has_gap)
    }
}

/// The counts of each of `lines`. A side whose `iterations` are `None` has none.
///
/// A shader that is in doubt on one side is left out on both, so that the sums stay comparable.
pub(in crate::regression) fn add_up<'a>(
    lines: &[LineupPlace<'a>],
    iterations: [Option<u64>; 2],
) -> Vec<Tallied<'a>> {
    let tally = |line: &LineupPlace<'a>| {
        let stored =
            [0, 1].map(|side| iterations[side].and([line.was, line.is][side]?.counts.as_ref()));
        let iterations = iterations.map(|count| count.unwrap_or(1));
        let shaders = stored.iter().flatten().flat_map(|counts| &counts.shaders);
        let doubted: Vec<_> = shaders.filter(|s| s.doubt.is_some()).map(|s| &s.stage).collect();
        let is_left_out = |shader: &ShaderTotals| {
            doubted.iter().any(|stage| stage.is_empty() || **stage == shader.stage)
        };
        let own = [0, 1].map(|side| Some(Sum::of(stored[side]?, iterations[side], is_left_out)));
        let has_gap = !doubted.is_empty();
        let has_lost_gap = has_gap && stored[1].is_none();
        Tallied { stored, iterations, with_callees: own.clone(), own, has_gap, has_lost_gap }
    };
    let mut all: Vec<_> = lines.iter().map(tally).collect();
    for (index, line) in lines.iter().enumerate().rev() {
        let Some(parent) = line.parent else { continue };
        let Ok([parent, child]) = all.get_disjoint_mut([parent, index]) else { continue };
        parent.has_gap |= child.has_gap;
        parent.has_lost_gap |= child.has_lost_gap;
        for (sum, part) in parent.with_callees.iter_mut().zip(&child.with_callees) {
            part.iter().for_each(|part| sum.get_or_insert_default().merge(part));
        }
    }
    all
}

/// An amount in the baseline and now, with its change. `spread` is 0 for an exact count.
pub(super) fn amount([baseline, now]: [Option<f64>; 2], spread: f64, is_partial: bool) -> Amount {
    let change = baseline.zip(now).map(|(was, is)| {
        let percent = |is: f64| {
            let is_same = (is - was).abs() <= ROUNDING * was;
            if is_same { 0.0 } else { 100.0 * (is / was - 1.0) }
        };
        let (low, high) = ((is - MARGIN * spread).max(0.0), is + MARGIN * spread);
        Change { percent: percent(is), interval: (percent(low), percent(high)) }
    });
    Amount { baseline, now, change, is_partial, varies: spread > 0.0 }
}
