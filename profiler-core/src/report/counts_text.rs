//! Shader counts as text and as JSON.

use std::fmt::{self, Display, Formatter};

use super::counts::{Counts, KernelCounts, LineCounts};
use super::json::{Amounts, Float, Nullable, Str, array, object};
use crate::shader::work;
use crate::text::{self, Cell, Count, Table, amount, percent, wrap};
use crate::timeline::order::largest_first;
use crate::timeline::{Doubt, Metric, Metrics, Stage};

/// A line's text is cut to so many characters.
const LINE_LENGTH: usize = 48;

impl KernelCounts {
    /// Its display name, with its stage unless it is a kernel.
    pub(super) fn title(&self) -> String {
        match self.stage() {
            Stage::Compute => self.display_name().into(),
            stage => format!("{} ({})", self.display_name(), stage.key()),
        }
    }

    /// Such as `stir.wgsl:14`. A star marks a text that naga wrote.
    fn place(&self, line: &LineCounts) -> String {
        let star = if self.source.is_generated { "*" } else { "" };
        match line.line() {
            0 => format!("{} (no line)", self.source_name()),
            line => format!("{}{star}:{line}", self.source_name()),
        }
    }

    fn json(&self) -> String {
        let lines = array(self.lines(), |line| {
            let (work, counts) = (Float(line.work()), Amounts(line.metrics()));
            object(&[
                ("line", &line.line()),
                ("text", &Str(line.text())),
                ("work", &work),
                ("counts", &counts),
            ])
        });
        let bindings = array(self.bindings(), |bytes| {
            object(&[
                ("group", &bytes.group),
                ("binding", &bytes.binding),
                ("name", &Str(&bytes.name)),
                ("read", &bytes.read),
                ("written", &bytes.written),
                ("bound", &Nullable(Some(bytes.bound).filter(|&size| size > 0))),
            ])
        });
        object(&[
            ("name", &Str(self.display_name())),
            ("stage", &Str(self.stage().key())),
            ("source", &Str(self.source_name())),
            ("source_is_generated", &self.source.is_generated),
            ("runs", &self.runs()),
            ("work", &Nullable((!self.metrics().is_empty()).then(|| Float(self.work())))),
            ("doubt", &Nullable(self.doubt().map(Doubt::to_string).as_deref().map(Str))),
            ("counts", &Amounts(self.metrics())),
            ("bindings", &bindings),
            ("lines", &lines),
        ])
    }
}

/// What adds the most to the work of `metrics`.
fn chiefly(metrics: &Metrics) -> &'static str {
    let most = work::terms(metrics).filter(|term| term.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    most.map_or("", |(metric, _)| work::cause(metric))
}

/// A table's headings and rows, for text and for the HTML report.
pub(super) struct CountsTable {
    pub heads: &'static [&'static str],
    /// The columns after the first that hold words.
    pub words: &'static [usize],
    pub rows: Vec<Vec<String>>,
}

impl Counts {
    /// The tables of kernels, functions and lines, each with the most work first.
    pub(super) fn tables(&self) -> [CountsTable; 3] {
        let all = self.work();
        let share = |work: f64| if all > 0.0 { percent(work / all) } else { "-".into() };
        let least = |is_whole: bool, work: f64| {
            format!("{}{}", if is_whole { "" } else { "≥ " }, amount(work))
        };
        let counted = self.kernels.iter().filter(|kernel| !kernel.metrics().is_empty());
        let kernels = counted.map(|kernel| {
            let (metrics, work) = (kernel.metrics(), kernel.work());
            let of = |metric| amount(metrics.amount(metric) as f64);
            let moved = metrics
                .amount(Metric::StorageRead)
                .saturating_add(metrics.amount(Metric::StorageWritten));
            vec![
                kernel.title(),
                Count(kernel.runs()).to_string(),
                least(!matches!(kernel.doubt(), Some(Doubt::NotCounted(_))), work),
                share(work),
                of(Metric::Invocations),
                of(Metric::Flops),
                of(Metric::IntegerOps),
                text::bytes(moved),
                chiefly(metrics).into(),
            ]
        });
        let functions = self.functions.iter().map(|row| {
            vec![
                row.name().into(),
                least(row.is_whole(), row.work()),
                share(row.work()),
                chiefly(row.metrics()).into(),
            ]
        });
        let mut lines: Vec<_> = self
            .kernels
            .iter()
            .flat_map(|kernel| kernel.lines().iter().map(move |line| (kernel, line)))
            .collect();
        lines.retain(|(_, line)| line.work() > 0.0);
        largest_first(&mut lines, &|(_, line)| line.work() as u128);
        let lines = lines.iter().map(|(kernel, line)| {
            let mut text: String = line.text().chars().take(LINE_LENGTH).collect();
            text += if text.len() < line.text().len() { "…" } else { "" };
            vec![
                kernel.place(line),
                kernel.title(),
                amount(line.work()),
                share(line.work()),
                chiefly(line.metrics()).into(),
                text,
            ]
        });
        let heads = &[
            "kernel",
            "runs",
            "work",
            "share",
            "invocations",
            "flops",
            "integer ops",
            "storage",
            "chiefly",
        ];
        [
            CountsTable { heads, words: &[8], rows: kernels.collect() },
            CountsTable {
                heads: &["function", "work", "share", "chiefly"],
                words: &[3],
                rows: functions.collect(),
            },
            CountsTable {
                heads: &["line", "in", "work", "share", "chiefly", "source"],
                words: &[1, 4, 5],
                rows: lines.collect(),
            },
        ]
    }

    /// Sentences on what was not counted or is not exact, and on what work is.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut doubts: Vec<(&Doubt, Vec<String>)> = Vec::new();
        for (kernel, doubt) in
            self.kernels.iter().filter_map(|kernel| Some((kernel, kernel.doubt()?)))
        {
            let name = format!("`{}`", kernel.title());
            match doubts.iter_mut().find(|known| known.0 == doubt) {
                Some((_, names)) => names.push(name),
                None => doubts.push((doubt, vec![name])),
            }
        }
        let mut notes: Vec<_> =
            doubts.iter().map(|(doubt, names)| format!("{}: {doubt}.", names.join(", "))).collect();
        if self
            .kernels
            .iter()
            .any(|kernel| kernel.source.is_generated && !kernel.lines().is_empty())
        {
            notes.push(
                "* The program gave no source text, so the lines are those of naga's WGSL.".into(),
            );
        }
        notes.push(
            "Work is a weighted sum of the counts, not a time. Shares are of all counted work."
                .into(),
        );
        notes
    }

    /// Writes at most `max_rows` rows of each table.
    pub(super) fn write(&self, f: &mut Formatter<'_>, max_rows: usize) -> fmt::Result {
        for CountsTable { heads, words, rows } in self.tables() {
            let mut table =
                words.iter().fold(Table::new(heads), |table, &column| table.words(column));
            rows.iter().take(max_rows).for_each(|row| table.row(row.iter().map(Cell::from)));
            table.write_after_gap(f, rows.len().saturating_sub(max_rows))?;
        }
        writeln!(f)?;
        self.notes().iter().try_for_each(|note| wrap(f, "", note))
    }

    /// An object with every kernel and function, or `null` if nothing was counted.
    pub(super) fn json(&self) -> String {
        if self.kernels.is_empty() {
            return "null".into();
        }
        let functions = array(&self.functions, |row| {
            object(&[
                ("name", &Str(row.name())),
                ("work", &Float(row.work())),
                ("whole", &row.is_whole()),
                ("counts", &Amounts(row.metrics())),
            ])
        });
        let kernels = array(&self.kernels, KernelCounts::json);
        object(&[("work", &Float(self.work())), ("kernels", &kernels), ("functions", &functions)])
    }
}

impl Display for Counts {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.kernels.is_empty() {
            return writeln!(
                f,
                "No shader was counted: that takes a run with GPU_PROFILE_COUNTS=on."
            );
        }
        writeln!(f, "Shader work: {}", amount(self.work()))?;
        self.write(f, if f.alternate() { usize::MAX } else { 20 })
    }
}
