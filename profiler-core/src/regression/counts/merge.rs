//! Puts the results of a benchmark's processes together: one that timed it, and two that counted it.

use super::stored::{ByKey, CountingRun, Counts};
use crate::regression::baseline::Benchmark;
use crate::regression::lineup::{LineupPlace, line_up};
use crate::regression::series::Series;

/// `first`, with a record of each place at which `second` counted something else.
pub(in crate::regression) fn with_repeat(first: &Benchmark, second: &Benchmark) -> Benchmark {
    if let Some(failed) = [first, second].into_iter().find(|run| run.counted_iterations().is_none())
    {
        return failed.clone();
    }
    let compare = |line: &LineupPlace<'_>| {
        let [first, second] = [line.is, line.was].map(|side| side?.counts.as_ref());
        let totals = [first, second].map(|counts| counts.map(Counts::total).unwrap_or_default());
        let repeat = (totals[0] != totals[1]).then(|| ByKey::from(&totals[1]));
        let counts = Some(Counts { repeat, ..first.cloned().unwrap_or_default() });
        Series { counts, parent: line.parent, ..line.series.clone() }
    };
    let series = line_up(Some(second), Some(first)).iter().map(compare).collect();
    Benchmark { series, ..first.clone() }
}

/// Gives the series of `timed` the counts of `counted`.
pub(in crate::regression) fn add_counts(timed: &mut Benchmark, counted: &Benchmark) {
    let samples = timed.series[0].samples_ns.len();
    let join = |line: &LineupPlace<'_>| {
        let counts = line.was.and_then(|counted| counted.counts.clone());
        let mut series = Series { counts, parent: line.parent, ..line.series.clone() };
        if line.is.is_none() {
            series.samples_ns = vec![None; samples];
            series.not_measured = Some("it ran only in the counting run".into());
        }
        series
    };
    timed.series = line_up(Some(counted), Some(timed)).iter().map(join).collect();
    timed.counting = counted.counting.clone().map(|run| CountingRun { is_untimed: false, ..run });
}
