//! The cells and sentences that every form of a report shares, as plain text that is not yet escaped.

use std::collections::{BTreeMap, HashMap};

use crate::regression::report::{Outcome, Report};
use crate::regression::row::{Basis, Row, Verdict};
use crate::regression::series::RowKind;
use crate::regression::wording::{self, number, signed_percent};
use crate::text::{counted, fine_time, percent};

/// Each column's heading, and whether it holds words rather than numbers.
///
/// `baseline` to `interval` hold what judges a row. The next two hold what does not.
const COLUMNS: [(&str, bool); 10] = [
    ("GPU time", true),
    ("calls", false),
    ("baseline", false),
    ("now", false),
    ("change", false),
    ("interval", false),
    ("work change", false),
    ("time", false),
    ("of the roof", false),
    ("verdict", true),
];

pub(super) struct Table<'a> {
    /// Those of [`COLUMNS`] that have something in them.
    pub columns: Vec<(&'static str, bool)>,
    pub lines: Vec<TableLine<'a>>,
    /// Numbered from 1, and each given once.
    pub notes: Vec<&'a str>,
}

pub(super) struct TableLine<'a> {
    pub row: &'a Row,
    pub depth: usize,
    pub cells: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn new(report: &'a Report) -> Self {
        let several_targets = report.rows.windows(2).any(|pair| pair[0].target != pair[1].target);
        let (mut notes, mut numbers) = (Vec::new(), HashMap::new());
        // Whether each row on the way down is shown.
        let mut way: Vec<bool> = Vec::new();
        let mut lines = Vec::new();
        for row in &report.rows {
            way.truncate(row.path.len());
            let depth = way.iter().filter(|&&shown| shown).count();
            way.push(!row.folded);
            if row.folded {
                continue;
            }
            let mut verdict = match (row.verdict, row.threshold_percent) {
                (Verdict::Measured, _) => String::new(),
                (verdict, None) => format!("{verdict} (not gated)"),
                (verdict, Some(_)) => verdict.to_string(),
            };
            for note in &row.notes {
                let number = numbers.entry(note).or_insert_with(|| {
                    notes.push(note.as_str());
                    notes.len()
                });
                verdict += &format!(" [{number}]");
            }
            let mut cells = figures(row);
            cells.insert(0, name(row, several_targets));
            cells.push(verdict.trim_start().to_owned());
            lines.push(TableLine { row, depth, cells });
        }

        let used: Vec<bool> = (0..COLUMNS.len())
            .map(|column| column == 0 || lines.iter().any(|line| !line.cells[column].is_empty()))
            .collect();
        for line in &mut lines {
            let mut used = used.iter();
            line.cells.retain(|_| used.next() == Some(&true));
        }
        let columns = COLUMNS.into_iter().zip(used).filter(|pair| pair.1).map(|pair| pair.0);
        let mut columns: Vec<_> = columns.collect();
        let judges = |basis| report.rows.iter().any(|row| row.judged_by == basis);
        if judges(Basis::Work) {
            columns[0].0 = if judges(Basis::Time) { "GPU time or work" } else { "work" };
        }
        Self { columns, lines, notes }
    }
}

fn name(row: &Row, with_target: bool) -> String {
    match row.kind {
        RowKind::Benchmark if with_target => format!("{} ({})", row.name(), row.target),
        _ => row.title(),
    }
}

/// The cells between the name and the verdict.
fn figures(row: &Row) -> Vec<String> {
    let calls = match (row.changed_calls(), row.calls()) {
        (Some((was, is)), _) => Some(format!("{} → {}", number(was), number(is))),
        (None, [was, is]) => is.or(was).filter(|_| !row.path.is_empty()).map(number),
    };
    let times = [&row.baseline, &row.now].map(|side| Some(fine_time(side.as_ref()?.nanoseconds)));
    let ([baseline, now], work, time) = if row.is_timed() {
        (times, row.work.and_then(|work| work.change), None)
    } else {
        (amounts(row), None, Some(Vec::from_iter(times.into_iter().flatten()).join(" → ")))
    };
    let change = row.judged_change();
    let interval =
        change.map(|change| change.interval).filter(|(low, high)| row.is_timed() || low != high);
    let cells = [
        calls,
        baseline,
        now,
        change.map(|change| signed_percent(change.percent)),
        interval.map(|(low, high)| format!("{} to {}", signed_percent(low), signed_percent(high))),
        work.map(|change| signed_percent(change.percent)),
        time,
        row.roof.map(|roof| format!("{} {}", percent(roof.share()), roof.bound())),
    ];
    cells.map(Option::unwrap_or_default).into()
}

/// The work or the count that judges a row, in the baseline and now.
fn amounts(row: &Row) -> [Option<String>; 2] {
    let Some(amount) = row.judged_amount() else { return [None, None] };
    let metric = row.count.and(row.explanation.as_ref()).map(|explanation| explanation.metric);
    let text = |value: f64| {
        let at_least = if amount.is_partial { "≥" } else { "" };
        let value =
            metric.map_or_else(|| wording::work(value), |metric| wording::count(metric, value));
        format!("{at_least}{value}")
    };
    [amount.baseline.map(text), amount.now.map(text)]
}

/// The outcome and the counts, in a line. A change counts once, however many rows it moves.
pub(super) fn headline(report: &Report) -> String {
    let mut counts: BTreeMap<Verdict, u64> = BTreeMap::new();
    let rows = report.rows.iter().filter(|row| !row.folded).map(|row| row.verdict);
    let others = rows.filter(|verdict| !matches!(verdict, Verdict::Regressed | Verdict::Improved));
    for verdict in others.chain(report.causes.iter().map(|cause| cause.verdict)) {
        *counts.entry(verdict).or_default() += 1;
    }
    let changes = [(Verdict::Regressed, "regression"), (Verdict::Improved, "improvement")];
    let changes = changes.map(|(verdict, noun)| Some(counted(counts.remove(&verdict)?, noun)));
    let changes = changes.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let others: Vec<_> = counts.iter().map(|(verdict, n)| format!("{n} {verdict}")).collect();

    let outcome = match report.outcome {
        _ if !report.gated => "",
        Outcome::Clean => "Gate passed. ",
        Outcome::Regressed => "Gate failed: ",
        Outcome::CouldNotJudge => "Gate failed: could not judge. ",
    };
    match (changes.is_empty(), others.join(", ")) {
        (true, others) if others.is_empty() => format!("{outcome}Rows: none."),
        (true, others) => format!("{outcome}Rows: {others}."),
        (false, others) if others.is_empty() => format!("{outcome}{changes}."),
        (false, others) => format!("{outcome}{changes}. Other rows: {others}."),
    }
}

/// The sentences that follow the table.
pub(super) fn sentences(report: &Report) -> impl Iterator<Item = String> {
    let causes = report.causes.iter().map(ToString::to_string);
    let label = if report.gated { "error" } else { "note" };
    causes
        .chain(report.warnings.iter().map(|warning| format!("warning: {warning}")))
        .chain(report.obstacles.iter().map(move |obstacle| format!("{label}: {obstacle}")))
}
