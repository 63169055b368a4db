//! Tells a cost that the code pays now and then from a neighbour's interruptions.
//!
//! Both make some iterations slow. But a neighbour also interrupts the control, a chain of equal
//! passes that takes turns with the benchmark, and the code's own cost does not.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::series::Series;
use super::stats::{Centre, MIN_SAMPLES, interquartile_mean, mean};
use crate::timeline::quantile::median;

/// A mean this close to the typical time is the same figure, measured less well.
const NEGLIGIBLE: f64 = 0.005;

/// Other work may be interrupted more than the control is.
pub(super) const MARGIN: f64 = 1.5;

/// What the control saw of other processes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interruptions {
    /// What they added to it, as a share of its time.
    pub share: f64,
    /// The most that they may have added to other work, likewise.
    pub bound: f64,
    /// The mean time of work between two of them. `None` where there was none.
    pub gap_ns: Option<f64>,
}

/// The readings of a benchmark's control, and when it is due.
#[derive(Default)]
pub(crate) struct Control {
    /// For each chain, by what share it outlasted its typical pace.
    excesses: Vec<f64>,
    undisturbed_ns: f64,
    interruptions: u64,
    batches: u64,
    /// The typical times of the benchmark's last batches.
    recent: VecDeque<f64>,
    total_ns: f64,
    excess_ns: f64,
}

impl Control {
    /// Whether a chain should follow the batch whose iterations took these times. While there is an
    /// excess to explain it always should, so that a neighbour is as likely to hit either.
    pub fn is_due(&mut self, times: &[f64]) -> bool {
        self.recent.extend(interquartile_mean(&mut times.to_vec()));
        if self.recent.len() > 15 {
            self.recent.pop_front();
        }
        let typical = median(self.recent.iter().copied()).unwrap_or(0.0);
        self.total_ns += times.iter().sum::<f64>();
        self.excess_ns += times.iter().map(|time| time - typical).sum::<f64>();
        self.batches += 1;
        self.batches % 8 == 1 || self.excess_ns.abs() > NEGLIGIBLE * self.total_ns
    }

    /// Takes the times from the end of each pass of a chain to the end of the next.
    pub fn add(&mut self, steps: &[f64]) {
        let Some((typical, mean)) =
            median(steps.iter().copied()).filter(|&step| step > 0.0).zip(mean(steps))
        else {
            return;
        };
        self.excesses.push(mean / typical - 1.0);
        self.undisturbed_ns += typical * steps.len() as f64;
        self.interruptions += steps.iter().filter(|&&step| step > 2.0 * typical).count() as u64;
    }

    pub fn finish(&self) -> Option<Interruptions> {
        let highest = self.excesses.iter().copied().reduce(f64::max)?;
        let level = Centre::of_all(&self.excesses)?;
        Some(Interruptions {
            share: level.value.max(0.0),
            bound: MARGIN * level.interval(0.05).map_or(highest, |ends| ends.1).max(0.0),
            gap_ns: (self.interruptions > 0)
                .then(|| self.undisturbed_ns / self.interruptions as f64),
        })
    }
}

/// The logarithm of the mean over the typical time.
pub(super) fn excess(series: &Series) -> Option<f64> {
    Some((mean(&series.means_ns)? / mean(&series.medians_ns)?).ln())
}

/// Whether the mean differs from the typical time by more than noise and `interrupted` allow. That
/// takes slow iterations in four tenths of the run, and not one stray delay that the control missed.
pub(super) fn has_own_excess(series: &Series, interrupted: f64) -> bool {
    let tenths = series.means_ns.iter().zip(&series.medians_ns);
    let ratios: Vec<f64> = tenths.map(|(mean, median)| mean / median).collect();
    let Some(ratio) = mean(&ratios).filter(|_| ratios.len() >= MIN_SAMPLES) else { return false };
    let squares: f64 = ratios.iter().map(|other| (other - ratio).powi(2)).sum();
    let noise = 2.0 * (squares / (ratios.len() * (ratios.len() - 1)) as f64).sqrt();
    ratio - noise > interrupted.exp() + NEGLIGIBLE || ratio + noise < 1.0 - NEGLIGIBLE
}
