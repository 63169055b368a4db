//! Gives rows their work, and judges work and command counts.

use super::sums::{Tallied, amount};
use crate::regression::baseline::Benchmark;
use crate::regression::gate::Gate;
use crate::regression::lineup::LineupPlace;
use crate::regression::row::{Amount, Explanation, Row, Verdict};
use crate::regression::series::RowKind;
use crate::regression::wording;
use crate::timeline::Metric;

/// What GPU time and work leave out. These counts are judged on every device.
const COMMANDS: [Metric; 7] = [
    Metric::UploadedBytes,
    Metric::BufferBytes,
    Metric::TextureBytes,
    Metric::Shaders,
    Metric::Pipelines,
    Metric::Submissions,
    Metric::Waits,
];

const VARIES: &str =
    "a second run gave other counts, as random data, a spin wait or a timer can cause";

/// Gives each row its work and counts. Unless the sides are `comparable`, they have no change.
pub(in crate::regression) fn fill_in(rows: &mut [Row], all: &[Tallied<'_>], comparable: bool) {
    for (row, tallied) in rows.iter_mut().zip(all) {
        let work = tallied.work();
        row.work = (work.baseline.or(work.now).is_some())
            .then_some(Amount { change: work.change.filter(|_| comparable), ..work });
        row.counted_calls = tallied.calls();
        let sums = &tallied.with_callees;
        for &metric in sums.iter().flatten().flat_map(|sum| sum.amounts.0.keys()) {
            let amounts = sums.each_ref().map(|sum| Some(sum.as_ref()?.amounts.get(metric)));
            row.counts.insert(metric.key(), amounts.into());
        }
    }
}

/// Replaces the verdicts on time by those on work.
pub(in crate::regression) fn judge_work(
    gate: &Gate,
    sides: [Option<&Benchmark>; 2],
    rows: &mut [Row],
    all: &[Tallied<'_>],
) {
    let [old_lack, new_lack] = sides.map(|side| side?.why_no_counts());
    for (row, tallied) in rows.iter_mut().zip(all) {
        let old_doubt = tallied.doubt(0).map(|doubt| format!("in the baseline, {doubt}"));
        row.notes = Vec::from_iter(tallied.doubt(1).map(String::from).or(old_doubt));
        if tallied.has_gap && row.notes.is_empty() {
            row.notes.push("its work leaves out a shader that has no exact counts".into());
        }
        row.notes.extend(row.work.filter(|work| work.varies).map(|_| VARIES.into()));
        let (verdict, why) = match (row.work, &old_lack, &new_lack) {
            _ if sides[1].is_none() => (Verdict::Removed, None),
            (_, _, Some(why)) => (Verdict::NotMeasured, Some(why.clone())),
            (_, Some(why), _) => (Verdict::NotMeasured, Some(format!("in the baseline, {why}"))),
            (Some(work), ..) => {
                (verdict(work, row.threshold_percent.unwrap_or(gate.threshold)), None)
            }
            (None, ..) if row.now.is_none() && row.baseline.is_some() => (Verdict::Removed, None),
            (None, ..) => {
                (Verdict::Inconclusive, Some("it did not run in the counted iterations".into()))
            }
        };
        let is_unproven = verdict == Verdict::Regressed && tallied.has_lost_gap;
        row.verdict = if is_unproven { Verdict::Inconclusive } else { verdict };
        row.notes.splice(0..0, why);
    }
}

/// An amount that varies or is partial can regress, but it is never called unchanged.
fn verdict(amount: Amount, threshold: f64) -> Verdict {
    match amount.change.map(|change| change.verdict(threshold)) {
        None if amount.baseline.is_none() => Verdict::New,
        None if amount.now.is_none() => Verdict::Removed,
        Some(Verdict::Unchanged) if amount.varies || amount.is_partial => Verdict::Inconclusive,
        Some(Verdict::Improved) if amount.is_partial => Verdict::Inconclusive,
        verdict => verdict.unwrap_or(Verdict::Inconclusive),
    }
}

/// A row for each of [`COMMANDS`] that the benchmark has on either side.
///
/// They are sums over the whole benchmark, so that to move an upload to another function is no change.
pub(in crate::regression) fn command_rows(
    gate: &Gate,
    rows: &[Row],
    lines: &[LineupPlace<'_>],
    all: &[Tallied<'_>],
    comparable: bool,
) -> Vec<Row> {
    let whole = &rows[0];
    // A function that the gate leaves out must not fail it through the benchmark's sum.
    let is_summed =
        |at: &usize| rows[*at].threshold_percent.is_some() || whole.threshold_percent.is_none();
    let summed: Vec<_> = (0..rows.len()).filter(is_summed).collect();
    let row_for = |metric: Metric| {
        let own = |at: usize, side: usize| all[at].own[side].as_ref();
        let count = |at, side| own(at, side).map_or(0.0, |sum| sum.amounts.get(metric));
        let spread = |at, side| own(at, side).map_or(0.0, |sum| sum.spreads.get(metric));
        let total =
            |each: &dyn Fn(usize) -> f64| summed.iter().fold(0.0, |sum, &at| sum + each(at));
        let totals = [0, 1].map(|side| own(0, side).map(|_| total(&|at| count(at, side))));
        let spread = total(&|at| spread(at, 0)).max(total(&|at| spread(at, 1)));
        let mut stored = summed.iter().flat_map(|&at| all[at].stored.iter().flatten());
        let is_partial = stored.any(|counts| counts.partial.iter().any(|key| key == metric.key()));
        if totals.iter().flatten().all(|&total| total == 0.0) && spread == 0.0 && !is_partial {
            return None;
        }
        let mut amount = amount(totals, spread, is_partial);
        amount.change = amount.change.filter(|_| comparable);

        let sign = amount.growth().signum();
        let moved = |at: &&usize| sign * (count(**at, 1) - count(**at, 0));
        let source =
            summed.iter().max_by(|a, b| moved(a).total_cmp(&moved(b))).map(|&at| &rows[at]);
        let source = source.filter(|row| row.location.is_some());
        let [was, is] = totals.map(|total| wording::count(metric, total.unwrap_or(0.0)));
        let path = vec![metric.label().to_owned()];
        let threshold_percent = gate.threshold_for(&whole.benchmark, &[&path]);
        let notes = [(amount.varies, VARIES), (is_partial, "some of the sizes are not known")];
        Some(Row {
            verdict: match (lines[0].was, lines[0].is, totals) {
                (Some(_), Some(_), [None, _] | [_, None]) => Verdict::Measured,
                _ => verdict(amount, threshold_percent.unwrap_or(gate.threshold)),
            },
            threshold_percent,
            count: Some(amount),
            location: source.and_then(|row| row.location.clone()),
            notes: notes.iter().filter(|note| note.0).map(|note| note.1.into()).collect(),
            explanation: Some(Explanation {
                metric,
                text: format!("{} went from {was} to {is} for each iteration", metric.label()),
                line: None,
                within: source.map(|row| (row.kind, row.name().to_owned())),
            }),
            judged_by: whole.judged_by,
            ..Row::new(&whole.target, &whole.benchmark, RowKind::Count, path)
        })
    };
    COMMANDS.into_iter().filter_map(row_for).collect()
}
