//! Work: one figure made from the counts. Its unit is one arithmetic operation of one invocation.
//!
//! Work is a weighted sum, so the work of a whole is the sum of the work of its parts. The exact
//! counts carry most of it. The sampled counts add only what was wasted: idle lanes, and sectors
//! and bank passes beyond the ideal. So a shader without a sample is taken to waste nothing.

use crate::timeline::{Metric, Metrics};

/// The lanes that run an instruction together in the model, whatever the driver does.
pub(crate) const LANES: u32 = 32;

/// The work for each unit of a metric. For a metric of [`waste`], it is for each wasted unit.
///
/// `benches/work` fitted the weights to an H100, and they are rounded. The constants for commands
/// are not fitted. They are far below a large GPU's, so that they do not drown a small kernel.
const WEIGHTS: &[(Metric, f64)] = &[
    (Metric::Passes, 200_000.0),
    (Metric::Dispatches, 100_000.0),
    (Metric::Draws, 10_000.0),
    (Metric::Copies, 100_000.0),
    (Metric::CopiedBytes, 12.0),
    (Metric::Invocations, 4.5),
    (Metric::Flops, 1.0),
    (Metric::IntegerOps, 1.0),
    (Metric::SlowOps, 1.0),
    (Metric::StorageRead, 0.8),
    (Metric::StorageWritten, 2.3),
    (Metric::UniformRead, 0.25),
    (Metric::WorkgroupRead, 0.85),
    (Metric::WorkgroupWritten, 0.25),
    (Metric::Atomics, 3.5),
    // The fit asks for 4,500, but its only evidence is a histogram with heavy contention.
    (Metric::StorageAtomics, 1000.0),
    (Metric::Barriers, 1.0),
    (Metric::Texels, 30.0),
    // An idle lane costs less than an active one, so that more operations are always more work.
    (Metric::Issued, 0.9),
    (Metric::Sectors, 135.0),
    (Metric::BankPasses, 32.0),
    (Metric::AtomicCollisions, 13.0),
];

impl Metrics {
    /// The work that these counts stand for. One arithmetic operation of one invocation is 1.
    ///
    /// It is for comparing two versions of the same job, and is no estimate of time.
    #[must_use]
    pub fn work(&self) -> f64 {
        of(self)
    }

    /// The part of [`work`](Self::work) that each metric adds. `Issued`, `Sectors` and `BankPasses`
    /// add only for what exceeds the ideal.
    pub fn work_terms(&self) -> impl Iterator<Item = (Metric, f64)> {
        terms(self)
    }
}

/// The work of `metrics`, which may hold command counts, shader counts or both.
pub(crate) fn of(metrics: &Metrics) -> f64 {
    terms(metrics).fold(0.0, |sum, (_, work)| sum + work)
}

/// The work that each metric of `metrics` adds. No term is negative.
///
/// The term of `Issued` is for idle lanes. Those of `Sectors` and `BankPasses` are for the excess
/// over the ideal.
pub(crate) fn terms(metrics: &Metrics) -> impl Iterator<Item = (Metric, f64)> {
    WEIGHTS.iter().filter_map(|&(metric, weight)| {
        let amount = waste(metrics, metric).or(metrics.get(metric))?;
        Some((metric, amount as f64 * weight))
    })
}

/// What a line of blame calls the term of `metric`.
pub(crate) fn cause(metric: Metric) -> &'static str {
    match metric {
        Metric::Issued => "idle lanes (divergence)",
        Metric::Sectors => "memory sectors (scattered accesses)",
        Metric::BankPasses => "bank conflicts",
        _ => metric.label(),
    }
}

/// The idle lanes for `Issued`, and the excess over the ideal for `Sectors` and `BankPasses`.
pub(crate) fn waste(metrics: &Metrics, metric: Metric) -> Option<u64> {
    let (factor, needed) = match metric {
        Metric::Issued => (LANES, Metric::ActiveLanes),
        Metric::Sectors => (1, Metric::IdealSectors),
        Metric::BankPasses => (1, Metric::IdealBankPasses),
        _ => return None,
    };
    let spent = metrics.get(metric)?.saturating_mul(factor.into());
    Some(spent.saturating_sub(metrics.get(needed).unwrap_or(spent)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampled_metrics_add_only_their_waste() {
        use Metric::*;
        let work = |counts: &[(Metric, u64)]| of(&counts.iter().copied().collect());
        assert_eq!(work(&[(Flops, 64), (UploadedBytes, 9)]), 64.0);
        assert_eq!(work(&[(Flops, 64), (Issued, 2), (ActiveLanes, 64)]), 64.0);
        assert_eq!(
            work(&[(Sectors, 4), (IdealSectors, 4), (BankPasses, 1), (IdealBankPasses, 1)]),
            0.0
        );
        assert!(work(&[(Sectors, 32), (IdealSectors, 4)]) > 0.0);

        let idle = work(&[(Flops, 63), (Issued, 2), (ActiveLanes, 63)]);
        assert!(63.0 < idle && idle < 64.0);
    }
}
