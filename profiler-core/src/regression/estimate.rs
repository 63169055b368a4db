//! How much a series changed, allowing for the GPU's clock speed and its timer's resolution.
//!
//! Everything here is a natural logarithm of nanoseconds, so a difference is a ratio.

use super::baseline::{Benchmark, Series};
use super::stats::{Level, MIN_SAMPLES, median};
use super::{Change, Figure};

/// The chance that any interval of a report misses its true value.
pub(super) const RISK: f64 = 0.05;

/// A reference that moves by less than this is in one clock state.
const SAME_STATE: f64 = 0.02;

/// The memory reference is read only a few times, so only a clear move counts.
const SAME_MEMORY_STATE: f64 = 0.05;

/// Part of the reference's time is fixed overhead, so a long kernel follows the clock more closely
/// than the reference does.
const MAX_SENSITIVITY: f64 = 1.25;

/// How two runs stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Design {
    /// They ran at different times.
    Separate,
    /// Their batches alternated, the baseline's first.
    Paired,
}

/// One side's benchmark, with the samples that were taken in its usual clock state.
pub(super) struct Run<'a> {
    pub benchmark: &'a Benchmark,
    /// Empty where all samples count.
    steady: Vec<bool>,
}

impl<'a> Run<'a> {
    pub fn new(benchmark: &'a Benchmark) -> Self {
        Self { benchmark, steady: steady_samples(&benchmark.reference_ns).unwrap_or_default() }
    }

    /// How many samples were taken in another clock state.
    pub fn unsteady(&self) -> usize {
        self.steady.iter().filter(|&&steady| !steady).count()
    }

    fn kept<'b>(&'b self, column: &'b [Option<f64>]) -> impl Iterator<Item = (usize, f64)> + 'b {
        let steady = |index: &usize| self.steady.get(*index) != Some(&false);
        (0..column.len()).filter(steady).filter_map(|index| Some((index, column[index]?.ln())))
    }

    fn level(&self, column: &[Option<f64>]) -> Option<Level> {
        Level::of(&self.kept(column).map(|(_, time)| time).collect::<Vec<_>>())
    }

    /// The level of the series in units of the reference's time.
    fn relative_level(&self, series: &Series) -> Option<Level> {
        let reference = |index: usize| Some((*self.benchmark.reference_ns.get(index)?)?.ln());
        let ratios = self.kept(&series.samples_ns).filter_map(|(i, t)| Some(t - reference(i)?));
        Level::of(&ratios.collect::<Vec<_>>())
    }

    pub fn figure(&self, series: &Series) -> Option<Figure> {
        let level = self.level(&series.samples_ns)?;
        Some(Figure {
            nanoseconds: level.value.exp(),
            interval: level.interval(RISK).map(|(low, high)| (low.exp(), high.exp())),
            calls: series.calls,
            samples: self.kept(&series.samples_ns).map(|(_, time)| time.exp()).collect(),
        })
    }

    /// The share of an iteration's time that one step of the timer makes up, over all its calls.
    pub fn coarseness(&self, series: &Series) -> Option<f64> {
        let step = self.benchmark.conditions.as_ref()?.resolution_ns?;
        Some(step * series.calls.max(1.0) / self.level(&series.samples_ns)?.value.exp())
    }
}

/// Marks the samples before and after which the reference read its usual time.
fn steady_samples(reference: &[Option<f64>]) -> Option<Vec<bool>> {
    let mut times: Vec<f64> = reference.iter().flatten().map(|time| time.ln()).collect();
    let steps: Vec<f64> = times.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
    let tolerance = SAME_STATE.max(4.0 * median(&steps)?);
    // A value that was really read: midway between two states there is none.
    times.sort_by(f64::total_cmp);
    let usual = times[times.len() / 2];
    let is_usual = |i: usize| reference[i].is_some_and(|t| (t.ln() - usual).abs() <= tolerance);
    let steady: Vec<bool> =
        (0..reference.len()).map(|i| is_usual(i) && is_usual(i.saturating_sub(1))).collect();
    let count = steady.iter().filter(|&&steady| steady).count();
    (count >= MIN_SAMPLES.max(reference.len() / 4)).then_some(steady)
}

/// Two runs of one benchmark.
pub(super) struct Pair<'a> {
    pub before: &'a Run<'a>,
    pub after: &'a Run<'a>,
    pub design: Design,
}

impl Pair<'_> {
    /// Whether the references say something about the clock, which on another adapter they do not.
    fn references_apply(&self) -> bool {
        let adapter = |run: &Run<'_>| run.benchmark.conditions.as_ref().map(|c| c.adapter.clone());
        self.design == Design::Separate && adapter(self.before) == adapter(self.after)
    }

    /// How much longer the reference kernel took.
    pub fn clock_shift(&self) -> Option<f64> {
        let level = |run: &Run<'_>| Some(run.level(&run.benchmark.reference_ns)?.value);
        Some(level(self.after)? - level(self.before)?).filter(|_| self.references_apply())
    }

    /// How much longer the memory reference took, where that is beyond its noise.
    pub fn memory_shift(&self) -> Option<f64> {
        let time = |run: &Run<'_>| run.benchmark.memory_reference_ns;
        let shift = (time(self.after)? / time(self.before)?).ln();
        (self.references_apply() && shift.abs() > SAME_MEMORY_STATE).then_some(shift)
    }

    /// `None` where there are too few samples.
    pub fn change(&self, before: &Series, after: &Series, risk: f64) -> Option<Change> {
        let difference = match self.design {
            Design::Separate => {
                self.after.level(&after.samples_ns)?.minus(self.before.level(&before.samples_ns)?)
            }
            Design::Paired => Level::of(&paired_differences(before, after))?,
        };
        let raw = difference.interval(risk)?;

        // A kernel may follow the clock fully, as arithmetic does, or not at all, as a wait for
        // memory does. Its own change lies somewhere between the two readings.
        let (mut low, mut high) = raw;
        let mut cover = |(from, to): (f64, f64), less: f64| {
            low = low.min(from - less);
            high = high.max(to - less);
        };
        if let Some(shift) = self.clock_shift() {
            let relative =
                self.after.relative_level(after)?.minus(self.before.relative_level(before)?);
            cover(relative.interval(risk)?, (MAX_SENSITIVITY - 1.0) * shift);
        }
        if let Some(shift) = self.memory_shift() {
            cover(raw, MAX_SENSITIVITY * shift);
        }

        // Rounding to the timer's step averages out over a batch, except for up to a quarter step.
        let coarseness = [self.before.coarseness(before), self.after.coarseness(after)];
        let rounding = coarseness.into_iter().flatten().sum::<f64>() / 4.0;
        let percent = |logarithm: f64| 100.0 * logarithm.min(100.0).exp_m1();
        Some(Change {
            percent: percent(difference.value),
            interval: (percent(low - rounding), percent(high + rounding)),
        })
    }
}

/// Each sample of `after` against the two of `before` on either side of it, which cancels a drift.
fn paired_differences(before: &Series, after: &Series) -> Vec<f64> {
    let around = before.samples_ns.windows(2).map(|pair| Some((pair[0]? * pair[1]?).sqrt()));
    around.zip(&after.samples_ns).filter_map(|(was, &is)| Some((is? / was?).ln())).collect()
}
