//! How much a series changed, allowing for the GPU's clock speed and its timer's resolution.
//!
//! Everything here is a natural logarithm of nanoseconds, so a difference is a ratio.

use super::baseline::Benchmark;
use super::rare::{self, Interruptions};
use super::row::{Change, Figure};
use super::series::Series;
use super::stats::{Centre, MIN_SAMPLES, mean};
use crate::timeline::quantile::median;

/// The chance that any interval of a report misses its true value.
pub(super) const RISK: f64 = 0.05;

/// A reference that moves by less than this is in one clock state.
const SAME_STATE: f64 = 0.02;

/// The memory reference is read only a few times, so only a clear move counts.
const SAME_MEMORY_STATE: f64 = 0.05;

/// Part of the reference's time is fixed overhead, so a long kernel follows the clock more closely
/// than the reference does.
const MAX_SENSITIVITY: f64 = 1.25;

/// A reference that moves by more than this shows a disturbed machine rather than a clock, so a
/// kernel may have moved as far the other way.
const DISTURBED: f64 = 0.2;

/// How two runs stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Design {
    /// They ran at different times.
    Separate,
    /// Their batches alternated, the baseline's first.
    Paired,
}

/// One side's benchmark, with the samples that were taken in its usual clock state.
pub(super) struct Sampled<'a> {
    pub benchmark: &'a Benchmark,
    /// Empty where all samples count.
    steady: Vec<bool>,
}

impl<'a> Sampled<'a> {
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

    fn level(&self, column: &[Option<f64>]) -> Option<Centre> {
        Centre::of(&self.kept(column).map(|(_, time)| time).collect::<Vec<_>>())
    }

    /// The level of the series in units of the reference's time.
    fn relative_level(&self, series: &Series) -> Option<Centre> {
        let reference = |index: usize| Some((*self.benchmark.reference_ns.get(index)?)?.ln());
        let ratios = self.kept(&series.samples_ns).filter_map(|(i, t)| Some(t - reference(i)?));
        Centre::of(&ratios.collect::<Vec<_>>())
    }

    /// Whether the code itself makes some iterations differ from the rest, so that only the mean
    /// gives its cost.
    pub fn is_uneven(&self, series: &Series) -> bool {
        self.benchmark.interruptions.is_some() && self.has_own_excess(series)
    }

    /// Whether the mean differs from the typical time by more than any interruptions that were seen.
    pub fn has_own_excess(&self, series: &Series) -> bool {
        rare::has_own_excess(series, self.interrupted(series))
    }

    /// The most that interruptions add to its mean. A time slice ends at the same point of every
    /// batch, so all of the benchmark's may fall on one row.
    pub fn interrupted(&self, series: &Series) -> f64 {
        let Some(Interruptions { share, bound, .. }) = self.benchmark.interruptions else {
            return 0.0;
        };
        let whole = series.parent.and(mean(&self.benchmark.series[0].means_ns));
        let part = mean(&series.medians_ns).map(|time| time * series.presence.unwrap_or(1.0));
        let times = whole.zip(part).map_or(1.0, |(whole, part)| whole / (1.0 + share) / part);
        (bound * times.clamp(1.0, 1e9)).ln_1p()
    }

    /// What they may add to the typical time, which escapes them only in short iterations.
    fn typically_interrupted(&self, series: &Series) -> f64 {
        let time = self.level(&series.samples_ns).map_or(0.0, |level| level.value.exp());
        let often = |seen: &Interruptions| seen.gap_ns.is_some_and(|gap| time > gap / 4.0);
        let seen = self.benchmark.interruptions.filter(often);
        seen.map_or(0.0, |seen| (rare::MARGIN * seen.share).ln_1p())
    }

    /// The series' time by itself.
    pub fn figure(&self, series: &Series) -> Option<Figure> {
        let typical = self.level(&series.samples_ns)?;
        let mean = self.is_uneven(series).then(|| mean_level(&series.means_ns)).flatten();
        Some(self.figure_at(mean.unwrap_or(typical), series))
    }

    fn figure_at(&self, level: Centre, series: &Series) -> Figure {
        Figure {
            nanoseconds: level.value.exp(),
            interval: level.interval(RISK).map(|(low, high)| (low.exp(), high.exp())),
            calls: series.calls,
            // Version 1 has only the calls.
            presence: series.presence.unwrap_or(series.calls.min(1.0)),
            samples: self.kept(&series.samples_ns).map(|(_, time)| time.exp()).collect(),
        }
    }

    /// The share of an iteration's time that one step of the timer makes up, over all its calls.
    pub fn coarseness(&self, series: &Series) -> Option<f64> {
        let step = self.benchmark.conditions.as_ref()?.resolution_ns?;
        Some(step * series.calls.max(1.0) / self.level(&series.samples_ns)?.value.exp())
    }
}

/// Marks the samples before and after which the reference read its usual time.
pub(crate) fn steady_samples(reference: &[Option<f64>]) -> Option<Vec<bool>> {
    let mut times: Vec<f64> = reference.iter().flatten().map(|time| time.ln()).collect();
    let steps: Vec<f64> = times.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
    let tolerance = SAME_STATE.max(4.0 * median(steps)?);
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
    pub before: &'a Sampled<'a>,
    pub after: &'a Sampled<'a>,
    pub design: Design,
}

impl Pair<'_> {
    /// Whether the references say something about the clock, which on another adapter they do not.
    fn references_apply(&self) -> bool {
        let adapter =
            |run: &Sampled<'_>| run.benchmark.conditions.as_ref().map(|c| c.adapter.clone());
        self.design == Design::Separate && adapter(self.before) == adapter(self.after)
    }

    /// How much longer the reference kernel took.
    pub fn clock_shift(&self) -> Option<f64> {
        let level = |run: &Sampled<'_>| Some(run.level(&run.benchmark.reference_ns)?.value);
        Some(level(self.after)? - level(self.before)?).filter(|_| self.references_apply())
    }

    /// How much longer the memory reference took, where that is beyond its noise.
    pub fn memory_shift(&self) -> Option<f64> {
        let time = |run: &Sampled<'_>| run.benchmark.memory_reference_ns;
        let shift = (time(self.after)? / time(self.before)?).ln();
        (self.references_apply() && shift.abs() > SAME_MEMORY_STATE).then_some(shift)
    }

    /// `None` where there are too few samples.
    pub fn compare(&self, before: &Series, after: &Series, risk: f64) -> Option<Comparison> {
        let sides = [(self.before, before), (self.after, after)];
        let watched = |(run, series): &(&Sampled<'_>, &Series)| {
            run.benchmark.interruptions.is_some() && series.means_ns.len() >= MIN_SAMPLES
        };
        let by_means =
            sides.iter().all(watched) && sides.iter().any(|(run, series)| run.is_uneven(series));
        let [was, is] = sides.map(|(run, series)| {
            if by_means { mean_level(&series.means_ns) } else { run.level(&series.samples_ns) }
        });
        let (was, is) = (was?, is?);
        let difference = match self.design {
            Design::Paired if !by_means => Centre::of(&paired_differences(before, after))?,
            Design::Paired if before.means_ns.len() == after.means_ns.len() => {
                let pairs = before.means_ns.iter().zip(&after.means_ns);
                let residuals = pairs.map(|(a, b)| b / is.value.exp() - a / was.value.exp());
                Centre::of_all(&residuals.collect::<Vec<_>>())?.moved_to(is.value - was.value)
            }
            _ => is.minus(was),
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
            if by_means {
                cover(raw, MAX_SENSITIVITY * shift);
            } else {
                let relative =
                    self.after.relative_level(after)?.minus(self.before.relative_level(before)?);
                cover(relative.interval(risk)?, (MAX_SENSITIVITY - 1.0) * shift);
            }
            let software = self.after.benchmark.conditions.as_ref().is_some_and(|c| c.software);
            if software || shift.abs() > DISTURBED {
                cover(raw, -shift);
            }
        }
        if let Some(shift) = self.memory_shift() {
            cover(raw, MAX_SENSITIVITY * shift);
        }

        // Rounding to the timer's step averages out over a batch, except for up to a quarter step.
        let rounding = sides.iter().filter_map(|(run, s)| run.coarseness(s)).sum::<f64>() / 4.0;
        let [added_before, added_after] = sides.map(|(run, series)| match self.design {
            _ if by_means => run.interrupted(series),
            Design::Separate => run.typically_interrupted(series),
            Design::Paired => 0.0,
        });
        let percent = |logarithm: f64| 100.0 * logarithm.min(100.0).exp_m1();
        let interval = (low - rounding - added_after, high + rounding + added_before);

        // Paired batches give the ratio far better than either time, so both times follow from it.
        let middle = was.value.midpoint(is.value);
        let half = difference.value / 2.0;
        Some(Comparison {
            baseline: self.before.figure_at(was.moved_to(middle - half), before),
            now: self.after.figure_at(is.moved_to(middle + half), after),
            change: Change {
                percent: percent(difference.value),
                interval: (percent(interval.0), percent(interval.1)),
            },
            by_means,
        })
    }
}

/// Two times, and the change from one to the other.
pub(super) struct Comparison {
    pub baseline: Figure,
    pub now: Figure,
    pub change: Change,
    pub by_means: bool,
}

/// The logarithm of the mean. The mean of the logarithms would all but drop a rare cost.
fn mean_level(means: &[f64]) -> Option<Centre> {
    let all = mean(means)?;
    let relative: Vec<f64> = means.iter().map(|mean| mean / all).collect();
    Some(Centre::of_all(&relative)?.moved_to(all.ln()))
}

/// Each sample of `after` against the two of `before` on either side of it, which cancels a drift.
fn paired_differences(before: &Series, after: &Series) -> Vec<f64> {
    let around = before.samples_ns.windows(2).map(|pair| Some((pair[0]? * pair[1]?).sqrt()));
    around.zip(&after.samples_ns).filter_map(|(was, &is)| Some((is? / was?).ln())).collect()
}
