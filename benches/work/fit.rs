//! Finds the factors on the weights that bring ratios of work closest to ratios of time.

use gpu_profile::timeline::{Metric, Metrics};

use crate::results::{Factors, Measured};

/// A flop is the unit. The constants for commands are kept small on purpose, so that they do not
/// drown the small kernels that a software driver can run.
const FIXED: [Metric; 5] =
    [Metric::Flops, Metric::Passes, Metric::Dispatches, Metric::Draws, Metric::Copies];

/// How strongly each weight is held to its present value. There are about as many weights as pairs.
const STIFFNESS: f64 = 0.02;

/// Changes one factor at a time, in ever smaller steps, while that lowers the error.
pub fn fit(pairs: &[&Measured]) -> Factors {
    let terms = pairs.iter().flat_map(|pair| &pair.counts).flat_map(Metrics::work_terms);
    let free = terms.filter(|(metric, work)| *work > 0.0 && !FIXED.contains(metric));
    let mut factors: Factors = free.map(|(metric, _)| (metric, 1.0)).collect();
    let mut least = error(pairs, &factors);
    for step in [2.0, 1.4, 1.2, 1.1, 1.05] {
        loop {
            let start = least;
            for metric in factors.clone().into_keys() {
                for change in [step, 1.0 / step] {
                    let mut tried = factors.clone();
                    tried.entry(metric).and_modify(|factor| *factor *= change);
                    let error = error(pairs, &tried);
                    if error < least {
                        (least, factors) = (error, tried);
                    }
                }
            }
            if least >= start {
                break;
            }
        }
    }
    factors
}

fn error(pairs: &[&Measured], factors: &Factors) -> f64 {
    let misses =
        pairs.iter().map(|pair| (pair.work_ratio(factors) / pair.time_ratio()).ln().powi(2));
    let moves = factors.values().map(|factor| STIFFNESS * factor.ln().powi(2));
    misses.chain(moves).sum()
}
