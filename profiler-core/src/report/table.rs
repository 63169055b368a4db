//! A summary as text for a terminal.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Display, Formatter};

use super::row::Row;
use super::summary::{DeviceSummary, Layout, Summary};
use super::warnings::details;
use crate::SpanKind;
use crate::text::{self, Cell, Count, Nanos, Table, counted, plain, si, wrap};

const HEADS: [&str; 7] = ["calls", "total", "self", "mean", "median", "p99", "share"];

/// Deeper rows are indented no further, and show their depth as a number.
const MAX_INDENT: usize = 8;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.devices.is_empty() {
            writeln!(f, "No GPU work was recorded.")?;
        }
        for (index, device) in self.devices.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            self.device(f, device)?;
        }
        let open = self.layout != Layout::Flat && self.tree().any(|row| row.calls() == 0);
        if !self.losses.is_empty() || !self.warnings.is_empty() || open {
            writeln!(f)?;
        }
        for (index, loss) in self.losses.iter().enumerate() {
            let lead = format!("[{}] ", index + 1);
            wrap(f, &lead, &format!("{}: {}.", loss.counts(), loss.reason))?;
            wrap(f, &" ".repeat(lead.len()), &format!("Remedy: {}.", loss.reason.remedy()))?;
        }
        if open {
            wrap(f, "[*] ", "No call had completed: it was still running, or its work was.")?;
        }
        for warning in &self.warnings {
            wrap(f, "note: ", warning)?;
        }
        if self.list_never_ran { self.unused(f) } else { Ok(()) }
    }
}

impl Summary {
    fn device(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        wrap(f, "GPU time on ", &format!("{} ({})", device.name, details(&device.info)))?;
        if device.tree.is_empty() && device.busy == 0 {
            return writeln!(f, "No GPU work was recorded.");
        }
        let repeats = device.tree.iter().filter(|row| row.calls() > 0).count() > device.flat.len();
        if self.layout != Layout::Flat {
            let rows = heaviest_branches(&device.tree, self.max_rows);
            let names = branches(&rows).into_iter().zip(rows);
            self.table(f, "call tree", names.collect(), device.tree.len())?;
        }
        if matches!(self.layout, Layout::Flat | Layout::Both)
            || (self.layout == Layout::Auto && repeats)
        {
            let rows = device.flat.iter().take(self.max_rows).map(|row| (String::new(), row));
            self.table(f, "flat, by self time", rows.collect(), device.flat.len())?;
        }
        self.rates(f, device)?;
        writeln!(f)?;
        if device.busy == 0 {
            return writeln!(f, "GPU busy: not measured");
        }
        write!(f, "GPU busy: {}, with overlap counted once", Nanos(device.busy))?;
        if device.doubt > 0 {
            write!(f, " (but for at most {} among evicted spans)", Nanos(device.doubt))?;
        }
        writeln!(f)
    }

    /// Writes `rows`, each after its piece of the tree's drawing, out of `all` that there are.
    fn table(
        &self,
        f: &mut Formatter<'_>,
        title: &str,
        rows: Vec<(String, &Row)>,
        all: usize,
    ) -> fmt::Result {
        let passes = rows.iter().any(|(_, row)| row.kind() == SpanKind::Pass);
        let title = format!("{title}{}", if passes { " (▸ pass)" } else { "" });
        let mut table = Table::new([&*title].into_iter().chain(HEADS));
        for (branch, row) in &rows {
            let name = Cell { before: branch.clone(), text: label(row), after: self.marks(row) };
            table.named_row(name, figures(row));
        }
        writeln!(f)?;
        table.fmt(f)?;
        if all > rows.len() {
            writeln!(f, "… and {}", counted((all - rows.len()) as u64, "more row"))?;
        }
        Ok(())
    }

    /// The footnotes that apply to a row.
    fn marks(&self, row: &Row) -> String {
        if row.calls() == 0 {
            return " [*]".into();
        }
        let reasons: BTreeSet<_> = row.not_measured().chain(row.partial()).map(|x| x.0).collect();
        let numbers =
            self.losses.iter().zip(1..).filter(|(loss, _)| reasons.contains(&loss.reason));
        let numbers: Vec<_> = numbers.map(|(_, number): (_, u32)| number.to_string()).collect();
        if numbers.is_empty() { String::new() } else { format!(" [{}]", numbers.join(",")) }
    }

    fn rates(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        let cells = |row: &Row| {
            [
                row.bytes_per_second().map(|rate| si(rate, "B/s")),
                row.flops_per_second().map(|rate| si(rate, "FLOP/s")),
                row.elements_per_second().map(|rate| si(rate, "elem/s")),
                row.arithmetic_intensity().map(text::figures),
                row.invocations().map(|count| Count(count).to_string()),
            ]
        };
        let rows = device.flat.iter().map(|row| (row, cells(row)));
        let rows = rows.filter(|(_, cells)| cells.iter().any(Option::is_some));
        let rows: Vec<_> = rows.take(self.max_rows).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let heads = ["bandwidth", "compute", "elements", "FLOP/B", "invocations"];
        let used = (0..heads.len()).filter(|&at| rows.iter().any(|row| row.1[at].is_some()));
        let used: Vec<_> = used.collect();
        let mut table =
            Table::new(["throughput"].into_iter().chain(used.iter().map(|&at| heads[at])));
        for (row, mut cells) in rows {
            let name = Cell { after: self.marks(row), ..label(row).into() };
            table.named_row(
                name,
                used.iter().map(|&at| cells[at].take().unwrap_or_else(|| "-".into())),
            );
        }
        writeln!(f)?;
        table.fmt(f)
    }

    fn unused(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sites = self.never_ran();
        if sites.is_empty() {
            return writeln!(f, "\nEvery annotated function ran.");
        }
        let skipped = self.losses.iter().any(|loss| loss.skipped > 0);
        let unless = match (skipped, self.tree().next()) {
            (true, _) => ", or always skipped",
            (false, None) => ", or nothing was recording",
            _ => "",
        };
        writeln!(f, "\nnever ran{unless}")?;
        let mut table = Table::new([""; 0]).words(1);
        for site in sites {
            table.row([format!("  {}", site.name()), format!("{}:{}", site.file(), site.line())]);
        }
        table.fmt(f)
    }
}

fn label(row: &Row) -> String {
    let name = plain(row.name());
    match (row.kind(), &row.path.parent) {
        // Many functions have a pass of the same label, if only the default one.
        (SpanKind::Pass, Some(_)) if row.flat && !row.overflow => {
            format!("▸ {name} in {}", plain(row.path.site.name()))
        }
        (SpanKind::Pass, _) => format!("▸ {name}"),
        _ => name.into_owned(),
    }
}

fn figures(row: &Row) -> [String; 7] {
    let stats = &row.stats;
    let time = |nanos: Option<u64>| nanos.map_or("-".into(), |nanos| Nanos(nanos).to_string());
    let whole = stats.not_measured.is_empty() && stats.partial.is_empty();
    let total = match (stats.calls, stats.timed) {
        (0, _) => "-".into(),
        (_, 0) => "not measured".into(),
        _ => format!("{}{}", if whole { "" } else { "≥ " }, Nanos(row.total)),
    };
    [
        if stats.calls == 0 { "-".into() } else { Count(stats.calls).to_string() },
        total,
        time(Some(stats.own).filter(|&own| own > 0)),
        time(stats.mean()),
        time(stats.median()),
        time(stats.percentile(99.0)),
        row.share().map_or("-".into(), text::percent),
    ]
}

/// At most `limit` rows of a call tree: those with the most time, and so also their callers.
fn heaviest_branches(tree: &[Row], limit: usize) -> Vec<&Row> {
    if tree.len() <= limit {
        return tree.iter().collect();
    }
    // A row weighs no less than any beneath it. `below[d]` is the heaviest pending row of depth d.
    let mut below = Vec::new();
    let mut weights = Vec::with_capacity(tree.len());
    for (index, row) in tree.iter().enumerate().rev() {
        below.resize(row.depth + 2, 0);
        let weight = row.total.max(below.pop().unwrap_or(0));
        below[row.depth] = weight.max(below[row.depth]);
        weights.push((Reverse(weight), index));
    }
    weights.sort_unstable();
    let kept: HashSet<_> = weights[..limit].iter().map(|weight| weight.1).collect();
    tree.iter().enumerate().filter(|(index, _)| kept.contains(index)).map(|(_, row)| row).collect()
}

/// The drawing that goes before each row's name.
fn branches(rows: &[&Row]) -> Vec<String> {
    // Going backwards, `more[d]` says whether a later row of depth d has the same parent.
    let mut more = Vec::new();
    let mut branches = Vec::with_capacity(rows.len());
    for row in rows.iter().rev() {
        more.resize(row.depth + 1, false);
        let above = more[..row.depth.min(MAX_INDENT)].iter().skip(1);
        let mut branch: String = above.map(|&more| if more { "│ " } else { "  " }).collect();
        if row.depth > MAX_INDENT {
            branch += &format!("{}: ", row.depth);
        } else if row.depth > 0 {
            branch += if more[row.depth] { "├ " } else { "└ " };
        }
        more[row.depth] = true;
        branches.push(branch);
    }
    branches.reverse();
    branches
}
