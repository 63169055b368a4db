//! What the gate makes of all the rows together.

use super::blame;
use super::by_time::has_half_a_comparison;
use super::gate::applies;
use super::judge::Judge;
use super::notices::Notices;
use super::report::{Outcome, Report};
use super::row::{Row, Verdict};
use super::series::RowKind;
use super::wording::signed_percent;

/// `missing` are the messages about benchmarks that did not run. `why_nothing` is what to say if no row was compared.
pub(super) fn conclude(judge: Judge<'_>, missing: Vec<String>, why_nothing: &str) -> Report {
    let Judge { gate, rows, notices: Notices { obstacles, warnings }, .. } = judge;
    let gated = || rows.iter().filter(|row| row.threshold_percent.is_some());
    let regressed = gated().any(|row| row.verdict == Verdict::Regressed);
    // Command counts can fail the gate, but they say too little of the GPU's work to pass it.
    let of_gpu = || gated().filter(|row| row.kind != RowKind::Count);
    let compared = of_gpu().any(|row| row.judged_change().is_some());
    let decided = of_gpu().any(is_decided);
    let too_wide = gated()
        .any(|row| row.verdict == Verdict::Inconclusive && row.is_timed() && row.change.is_some());
    let open = gated()
        .filter(|row| row.verdict == Verdict::Inconclusive || has_half_a_comparison(row))
        .filter(|row| !row.folded)
        .count();
    let unused: Vec<_> = (gate.overrides.iter().map(|entry| &entry.0))
        .filter(|pattern| {
            !rows.iter().any(|row| applies(pattern, &row.benchmark, &[&row.path, &row.bare_path]))
        })
        .collect();
    let suspects = if regressed { Vec::new() } else { suspects(&rows) };

    let mut report = Report {
        outcome: if regressed { Outcome::Regressed } else { Outcome::Clean },
        context: Vec::new(),
        obstacles: Vec::new(),
        warnings: warnings.into_lines(),
        causes: blame::causes(&rows),
        rows,
        gated: true,
    };
    if !compared && obstacles.is_empty() {
        report.obstruct(format!("nothing was compared: {why_nothing}"));
    }
    obstacles.into_lines().into_iter().chain(missing).for_each(|line| report.obstruct(line));
    for pattern in unused {
        report.warn(format!("the gate's pattern `{pattern}` matches no row"));
    }
    let open = open.saturating_sub(suspects.len());
    suspects.into_iter().for_each(|line| report.obstruct(line));
    if compared && open > 0 {
        let remedy = if too_wide {
            "inconclusive; measure for longer, or raise the threshold"
        } else {
            "inconclusive; the notes say why"
        };
        let rows = if open == 1 { "1 row is".into() } else { format!("{open} rows are") };
        if !decided && !regressed {
            report.obstruct(format!("every row is {remedy}"));
        } else if gate.strict {
            report.obstruct(format!("the gate is strict and {rows} {remedy}"));
        } else {
            report.warn(format!("{rows} {remedy}"));
        }
    }
    report
}

/// Whether the row is known to have stayed within the threshold, or to have improved.
fn is_decided(row: &Row) -> bool {
    // Work that varies is never called unchanged, but it may vary by far less than the threshold.
    let varying = row.judged_amount().filter(|amount| amount.varies && !amount.is_partial);
    let verdict = varying.and_then(|amount| Some(amount.change?.verdict(row.threshold_percent?)));
    matches!(verdict.unwrap_or(row.verdict), Verdict::Unchanged | Verdict::Improved)
}

/// A message for each row that has probably regressed. To pass such a row would hide a regression,
/// and to fail it would claim more than its interval shows.
fn suspects(rows: &[Row]) -> Vec<String> {
    let message = |row: &Row| {
        let (change, threshold) = row.judged_change().zip(row.threshold_percent)?;
        let place = if row.path.is_empty() { "it".into() } else { row.title() };
        let [estimate, low, high] =
            [change.percent, change.interval.0, change.interval.1].map(signed_percent);
        let (grew, remedy) = match row.is_timed() {
            true => ("is slower", "measure for longer"),
            false => ("grew", "its note says why that is not certain"),
        };
        Some(format!(
            "{}: {place} {grew} by {estimate} ({low} to {high}), which is probably past the \
             threshold of {threshold}%; {remedy}",
            row.benchmark
        ))
    };
    rows.iter().filter(|row| row.is_suspect() && !row.folded).filter_map(message).collect()
}
