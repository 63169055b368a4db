//! A summary as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::cells::{figures, symbol, time};
use super::commands::{cell, in_words};
use super::drawing::{pass_table, pipeline_table};
use super::grouping::DeviceSummary;
use super::hints::next_step;
use super::memory;
use super::outline::{OutlineLine, outline};
use super::row::Row;
use super::summary::{FULL_ROWS, Layout, Summary};
use super::warnings::{coverage, details};
use crate::SpanKind;
use crate::text::{self, Cell, Count, Nanos, Table, counted, plain, si, wrap};
use crate::timeline::Metric;
use crate::timeline::order::largest_first;

/// A summary of more lines is shortened, unless more was asked for.
const SCREEN: usize = 56;
/// The lengths that a short summary tries in turn: the rows of its call tree, the rows of any other
/// table, and its whole findings.
const SHORT: [(usize, usize, usize); 4] = [(12, 5, 2), (9, 4, 2), (8, 3, 1), (5, 2, 1)];

/// A summary's text at one length.
struct SummaryText<'a> {
    summary: &'a Summary,
    is_short: bool,
    tree_rows: usize,
    max_rows: usize,
    whole_findings: usize,
}

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let at_length = |is_short, (tree_rows, max_rows, whole_findings)| SummaryText {
            summary: self,
            is_short,
            tree_rows,
            max_rows,
            whole_findings,
        };
        let rows = self.max_rows.unwrap_or(FULL_ROWS);
        let full = at_length(false, (rows, rows, usize::MAX));
        let asks_for_more =
            self.max_rows.is_some() || self.split_by_size || self.layout != Layout::Auto;
        if asks_for_more || f.alternate() || text::wants_full_summary() {
            return full.fmt(f);
        }
        let mut text = String::new();
        for next in std::iter::once(full).chain(SHORT.map(|length| at_length(true, length))) {
            text = f.width().map_or_else(|| next.to_string(), |width| format!("{next:width$}"));
            if text.lines().count() <= SCREEN {
                break;
            }
        }
        f.write_str(&text)
    }
}

impl Display for SummaryText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = self.summary;
        if summary.devices.is_empty() {
            writeln!(f, "No GPU work was recorded.")?;
        }
        for (index, device) in summary.devices.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            self.device(f, device)?;
        }
        let has_times = summary.devices.iter().any(|device| !device.info.counting);
        if !summary.counts.kernels.is_empty() {
            summary
                .counts
                .write(f, if self.is_short { 2 * self.max_rows } else { self.max_rows })?;
        }
        if summary.layout != Layout::Kernels && has_times {
            summary.host.write(f, self.is_short.then_some(self.max_rows))?;
            let shown = summary.memory.len().min(if self.is_short { 0 } else { self.max_rows });
            let left_out = if self.is_short { 0 } else { summary.memory.len() - shown };
            memory::table(&summary.memory[..shown]).write_after_gap(f, left_out)?;
        }
        self.notes(f, has_times)?;
        if summary.list_never_ran {
            summary.unused(f)?;
        }
        for (sentence, commands) in
            summary.devices.iter().filter_map(|device| next_step(device, summary.rerun.as_deref()))
        {
            writeln!(f)?;
            wrap(f, "next: ", &sentence)?;
            commands.iter().try_for_each(|command| writeln!(f, "        {command}"))?;
        }
        let whole = self.whole_findings;
        for (index, finding) in summary.findings.iter().enumerate() {
            if index <= whole {
                writeln!(f)?;
            }
            if index < whole { finding.fmt(f)? } else { finding.write_briefly(f)? }
        }
        Ok(())
    }
}

impl SummaryText<'_> {
    fn notes(&self, f: &mut Formatter<'_>, has_times: bool) -> fmt::Result {
        let summary = self.summary;
        let open = has_times && summary.shows_tree() && summary.tree().any(|row| row.calls() == 0);
        let losses = summary.losses.iter().zip(1..);
        let mut losses = losses.filter(|(loss, _)| has_times || loss.skipped > 0).peekable();
        if losses.peek().is_some() || !summary.warnings.is_empty() || open || self.is_short {
            writeln!(f)?;
        }
        for (loss, number) in losses {
            summary.footnote(f, &format!("[{number}] "), loss)?;
        }
        if open {
            wrap(f, "[*] ", "No call had completed: it was still running, or its work was.")?;
        }
        for warning in &summary.warnings {
            wrap(f, "note: ", warning)?;
        }
        if self.is_short {
            wrap(
                f,
                "note: ",
                "These are the heaviest rows. For all, set GPU_PROFILE_FULL_SUMMARY=on.",
            )?;
        }
        Ok(())
    }

    fn device(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        let (summary, title) =
            (self.summary, format!("{} ({})", device.name, details(&device.info)));
        if device.info.counting {
            wrap(f, "Counts on ", &title)?;
            writeln!(f, "A counting run rewrites its shaders, so it has no times.")?;
            return self.commands(f, device);
        }
        match device.verdict.as_ref().filter(|_| summary.layout != Layout::Kernels) {
            Some(verdict) if f.width().is_some() => wrap(f, "verdict: ", &verdict.to_string())?,
            Some(verdict) => writeln!(f, "verdict: {verdict}")?,
            None => {}
        }
        wrap(f, "GPU time on ", &title)?;
        coverage(&device.info).map_or(Ok(()), |sentence| wrap(f, "", sentence))?;
        if device.tree.is_empty() && device.busy == 0 {
            return writeln!(f, "No GPU work was recorded.");
        }
        self.tree_and_flat(f, device)?;
        if summary.layout != Layout::Tree {
            self.kernel_table(f, summary.kernels_of(device))?;
            self.drawing(f, device)?;
        }
        if summary.layout != Layout::Kernels {
            self.rates(f, device)?;
            device.write_roofline(f, self.max_rows, |row| summary.name("", row))?;
        }
        writeln!(f)?;
        if device.busy == 0 {
            let timed = device.tree.iter().any(|row| row.stats.timed > 0);
            let why = if timed { "less than its clock could show" } else { "not measured" };
            writeln!(f, "GPU busy: {why}")?;
        } else {
            write!(f, "GPU busy: {}, with overlap counted once", Nanos(device.busy))?;
            if device.doubt > 0 {
                write!(f, " (but for at most {} among evicted spans)", Nanos(device.doubt))?;
            }
            writeln!(f)?;
        }
        if summary.layout == Layout::Kernels { Ok(()) } else { self.commands(f, device) }
    }

    /// The commands of the whole run, and in a full text those of each function.
    fn commands(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        if !device.info.watched || device.commands.is_empty() {
            return Ok(());
        }
        wrap(f, "Commands: ", &in_words(&device.commands))?;
        let is_shown = |row: &&Row| row.kind() == SpanKind::Function && !row.commands.is_empty();
        let rows =
            device.flat.iter().filter(is_shown).take(if self.is_short { 0 } else { self.max_rows });
        for row in rows {
            wrap(
                f,
                "  in ",
                &format!("{}: {}", plain(row.display_name()), in_words(&row.commands)),
            )?;
        }
        Ok(())
    }

    fn tree_and_flat(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        let mut is_cut = false;
        if self.summary.shows_tree() {
            let (rows, all) = outline(&device.tree, self.tree_rows, self.is_short);
            is_cut = rows.len() < all;
            self.calls(f, "call tree", rows, all)?;
        }
        let is_listed = |row: &&Row| !row.kind().is_pipeline() && !row.redundant && row.calls() > 0;
        let mut rows: Vec<_> = device.flat.iter().filter(is_listed).collect();
        let functions = |rows: &[Row]| {
            rows.iter().filter(is_listed).filter(|row| row.kind() == SpanKind::Function).count()
        };
        let adds_up = functions(&device.tree) > functions(&device.flat)
            || (is_cut && device.tree.iter().filter(is_listed).count() > rows.len());
        match self.summary.layout {
            Layout::Flat | Layout::Both => {}
            Layout::Auto if adds_up => {}
            _ => return Ok(()),
        }
        let all = rows.len();
        if all > self.max_rows {
            largest_first(&mut rows, &|row| row.stats.own.into());
        }
        let shown =
            rows.into_iter().take(self.max_rows).map(|row| (String::new(), OutlineLine::Row(row)));
        self.calls(f, "flat, by self time", shown.collect(), all)
    }

    /// Writes `rows`, each after its piece of the tree's drawing, out of `all` that there are.
    fn calls(
        &self,
        f: &mut Formatter<'_>,
        title: &str,
        rows: Vec<(String, OutlineLine<'_>)>,
        all: usize,
    ) -> fmt::Result {
        let shown = |kind: &SpanKind| {
            rows.iter()
                .any(|(_, line)| matches!(line, OutlineLine::Row(row) if row.kind() == *kind))
        };
        let kinds = [SpanKind::Pass, SpanKind::Kernel, SpanKind::Draw, SpanKind::Copy];
        let legend =
            kinds.into_iter().filter(shown).map(|kind| format!("{}{}", symbol(kind), kind.key()));
        let legend = legend.collect::<Vec<_>>().join(", ");
        let title = if legend.is_empty() { title.into() } else { format!("{title} ({legend})") };
        let mut table = Table::new([
            &title, "calls", "total", "self", "mean", "median", "p99", "share", "host",
        ]);
        for (branch, line) in &rows {
            let row = match *line {
                OutlineLine::Row(row) => row,
                OutlineLine::More(count, kind) => {
                    let noun =
                        if kind == SpanKind::Kernel { "more kernel" } else { "more pipeline" };
                    table.row([format!("{branch}… and {}", counted(count as u64, noun))]);
                    continue;
                }
            };
            let [calls, total, mean, median, p99, share] = figures(row);
            let own = time(Some(row.stats.own).filter(|&own| own > 0));
            let host = row
                .host_time()
                .filter(|time| !time.is_zero())
                .map(|time| Nanos::from(time).to_string());
            let cells = [calls, total, own, mean, median, p99, share, host.unwrap_or_default()];
            table.named_row(self.summary.name(branch, row), cells);
        }
        table.write_after_gap(f, all - rows.len())
    }

    fn kernel_table(&self, f: &mut Formatter<'_>, rows: &[Row]) -> fmt::Result {
        let heads =
            ["kernel", "calls", "total", "mean", "median", "p99", "share", "workgroups", "of size"];
        let mut table = Table::new(heads);
        let (shown, rest) = rows.split_at(rows.len().min(self.max_rows));
        for row in shown {
            let name = Cell { after: self.summary.marks(row), ..row.display_name().into() };
            table.named_row(
                name,
                figures(row).into_iter().chain([row.dispatch_text(), row.shape_text()]),
            );
        }
        table.write_after_gap(f, 0)?;
        the_rest(f, rest, "more kernel")
    }

    fn drawing(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        let name_and_times = |row: &Row| {
            let [_, total, .., share] = figures(row);
            (Cell { before: String::new(), ..self.summary.name("", row) }, total, share)
        };
        let is_render_pass = |row: &&Row| row.kind() == SpanKind::Pass && row.stats.shape.is_some();
        let passes: Vec<_> = device.flat.iter().filter(is_render_pass).collect();
        let shown =
            passes.len().min(if self.is_short { self.max_rows.div_ceil(2) } else { self.max_rows });
        pass_table(&passes[..shown], &name_and_times).write_after_gap(f, passes.len() - shown)?;
        let (shown, rest) = device.pipelines.split_at(device.pipelines.len().min(self.max_rows));
        pipeline_table(shown, &name_and_times).write_after_gap(f, 0)?;
        the_rest(f, rest, "more pipeline")
    }

    fn rates(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        let cells = |row: &Row| {
            [
                row.bytes()
                    .filter(|_| row.kind() == SpanKind::Copy)
                    .map(|_| cell(row.metrics(), Metric::CopiedBytes, text::bytes)),
                row.bytes_per_second().map(|rate| si(rate, "B/s")),
                row.flops_per_second().map(|rate| si(rate, "FLOP/s")),
                row.elements_per_second().map(|rate| si(rate, "elem/s")),
                row.arithmetic_intensity().map(text::figures),
                row.invocations().map(|count| Count(count).to_string()),
            ]
        };
        // A short text has the rates that the program asked for, and not those of copies.
        let rows = device.flat.iter().filter(|row| !self.is_short || row.kind() != SpanKind::Copy);
        let rows = rows.map(|row| (row, cells(row)));
        let rows: Vec<_> = rows.filter(|(_, cells)| cells.iter().any(Option::is_some)).collect();
        let shown = &rows[..rows.len().min(self.max_rows)];
        let used: [bool; 6] = std::array::from_fn(|at| shown.iter().any(|row| row.1[at].is_some()));
        let heads =
            ["throughput", "written", "bandwidth", "compute", "elements", "FLOP/B", "invocations"];
        let mut table = Table::new(heads);
        for (row, cells) in shown {
            let cells = cells.iter().zip(used);
            let cells =
                cells.map(|(cell, used)| cell.as_deref().unwrap_or(if used { "-" } else { "" }));
            table.named_row(self.summary.name("", row), cells);
        }
        table.write_after_gap(f, rows.len() - shown.len())
    }
}

/// A line on the rows that a table left out, if there are any.
fn the_rest(f: &mut Formatter<'_>, rest: &[Row], noun: &str) -> fmt::Result {
    if rest.is_empty() {
        return Ok(());
    }
    let share = rest.iter().filter_map(Row::share).reduce(|a, b| a + b);
    let share = share.map(|share| format!(", with {} of the time", text::percent(share)));
    writeln!(f, "… and {}{}", counted(rest.len() as u64, noun), share.unwrap_or_default())
}
