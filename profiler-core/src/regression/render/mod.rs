//! A report as a document, and the wording that all its forms share.

mod html;
mod json;
mod markdown;
mod text;

use std::collections::BTreeMap;

use super::{Figure, Outcome, Report, Row, RowKind, Verdict};
use crate::report::text::fine_time as time;

/// A form of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A table for a terminal.
    Text,
    /// For a pull request or `GITHUB_STEP_SUMMARY`.
    Markdown,
    /// The whole report, versioned.
    Json,
    /// One page with plots, which loads nothing from elsewhere.
    Html,
    /// The current times in the Bencher Metric Format, for Bencher's adapter `json`.
    Bencher,
    /// The current times for github-action-benchmark's tool `customSmallerIsBetter`.
    GithubActionBenchmark,
}

pub(super) fn render(report: &Report, format: Format) -> String {
    match format {
        Format::Text => text::render(report),
        Format::Markdown => markdown::render(report),
        Format::Json => json::render(report),
        Format::Html => html::render(report),
        Format::Bencher => json::bencher(report),
        Format::GithubActionBenchmark => json::github_action_benchmark(report),
    }
}

pub(super) fn signed_time(nanoseconds: f64) -> String {
    format!("{}{}", if nanoseconds < 0.0 { "" } else { "+" }, time(nanoseconds))
}

pub(super) fn percent(value: f64) -> String {
    let decimals = if value.abs() < 100.0 { 2 } else { 0 };
    format!("{value:+.decimals$}%")
}

fn count(calls: f64) -> String {
    ((calls * 1e3).round() / 1e3).to_string()
}

const HEADINGS: [&str; 7] =
    ["GPU time", "calls", "baseline", "now", "change", "interval", "verdict"];

/// The report as cells of plain text, not yet escaped.
struct Table<'a> {
    lines: Vec<Line<'a>>,
    /// Numbered from 1, and each given once.
    notes: Vec<&'a str>,
}

struct Line<'a> {
    row: &'a Row,
    cells: [String; 7],
}

impl<'a> Table<'a> {
    fn new(report: &'a Report) -> Self {
        let several_targets = has_several_targets(report);
        let mut notes: Vec<&str> = Vec::new();
        let line = |row: &'a Row| {
            let name = match row.kind {
                RowKind::Pass if !row.name().ends_with(" pass") => format!("pass {}", row.name()),
                RowKind::Benchmark if several_targets => format!("{} ({})", row.name(), row.target),
                _ => row.name().to_owned(),
            };
            let calls = match (row.changed_calls(), row.now.as_ref().or(row.baseline.as_ref())) {
                (Some((was, is)), _) => format!("{} → {}", count(was), count(is)),
                (None, Some(figure)) if !row.path.is_empty() => count(figure.calls),
                _ => String::new(),
            };
            let figure = |figure: &Option<Figure>| figure.as_ref().map(|f| time(f.nanoseconds));
            let interval = row.change.map(|change| {
                format!("{} to {}", percent(change.interval.0), percent(change.interval.1))
            });
            let mut verdict = row.verdict.to_string();
            if row.threshold_percent.is_none() {
                verdict += " (not gated)";
            }
            for note in &row.notes {
                let index = notes.iter().position(|known| known == note).unwrap_or_else(|| {
                    notes.push(note);
                    notes.len() - 1
                });
                verdict += &format!(" [{}]", index + 1);
            }
            let cells = [
                name,
                calls,
                figure(&row.baseline).unwrap_or_default(),
                figure(&row.now).unwrap_or_default(),
                row.change.map(|change| percent(change.percent)).unwrap_or_default(),
                interval.unwrap_or_default(),
                verdict,
            ];
            Line { row, cells }
        };
        Self { lines: report.rows.iter().map(line).collect(), notes }
    }
}

fn has_several_targets(report: &Report) -> bool {
    report.rows.windows(2).any(|pair| pair[0].target != pair[1].target)
}

/// The outcome and the count of each verdict, in a line.
fn headline(report: &Report) -> String {
    let mut counts: BTreeMap<Verdict, usize> = BTreeMap::new();
    report.rows.iter().for_each(|row| *counts.entry(row.verdict).or_default() += 1);
    let counts: Vec<_> =
        counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let counts = if counts.is_empty() { "none".into() } else { counts.join(", ") };
    let outcome = match report.outcome {
        _ if !report.gated => "",
        Outcome::Clean => "Gate passed. ",
        Outcome::Regressed => "Gate failed: regression. ",
        Outcome::CouldNotJudge => "Gate failed: could not judge. ",
    };
    format!("{outcome}Rows: {counts}.")
}

/// The sentences that follow the table.
fn findings(report: &Report) -> impl Iterator<Item = String> {
    let causes = report.causes.iter().map(|cause| {
        let row = &report.rows[cause.row];
        match row.changed_calls() {
            Some((was, is)) => {
                format!("{cause}; its calls went from {} to {}", count(was), count(is))
            }
            None if row.verdict == Verdict::New => format!("{cause}; it is new"),
            None if row.verdict == Verdict::Removed => format!("{cause}; it was removed"),
            None => cause.to_string(),
        }
    });
    let label = if report.gated { "error" } else { "note" };
    causes
        .chain(report.warnings.iter().map(|warning| format!("warning: {warning}")))
        .chain(report.obstacles.iter().map(move |obstacle| format!("{label}: {obstacle}")))
}
