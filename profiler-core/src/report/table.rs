//! A summary as text for a terminal.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::grouping::DeviceSummary;
use super::outline::{Line, outline};
use super::row::Row;
use super::summary::{Layout, Summary};
use super::warnings::{coverage, details};
use crate::text::{self, Cell, Count, Nanos, Table, counted, si, wrap};
use crate::timeline::stats::Size;
use crate::timeline::{Loss, Metric};
use crate::{Reason, SpanKind};

/// A brief kernel table has so many rows with a time, and so many with none.
const TIMED_KERNELS: usize = 30;
const UNTIMED_KERNELS: usize = 12;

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
        if self.layout != Layout::Kernels {
            self.host.fmt(f)?;
        }
        let open = self.shows_tree() && self.tree().any(|row| row.calls() == 0);
        if !self.losses.is_empty() || !self.warnings.is_empty() || open {
            writeln!(f)?;
        }
        for (index, loss) in self.losses.iter().enumerate() {
            self.footnote(f, &format!("[{}] ", index + 1), loss)?;
        }
        if open {
            wrap(f, "[*] ", "No call had completed: it was still running, or its work was.")?;
        }
        for warning in &self.warnings {
            wrap(f, "note: ", warning)?;
        }
        if self.list_never_ran {
            self.unused(f)?;
        }
        self.findings.iter().try_for_each(|finding| writeln!(f).and_then(|()| finding.fmt(f)))
    }
}

impl Summary {
    fn shows_tree(&self) -> bool {
        !matches!(self.layout, Layout::Flat | Layout::Kernels)
    }

    /// Whether the lightest kernels are left out, as they are unless more was asked for.
    fn is_brief(&self) -> bool {
        self.brief && !self.split_by_size && !matches!(self.layout, Layout::Tree | Layout::Kernels)
    }

    fn shows_flat(&self, device: &DeviceSummary) -> bool {
        let functions = |rows: &[Row]| {
            rows.iter().filter(|row| row.kind() == SpanKind::Function && row.calls() > 0).count()
        };
        match self.layout {
            Layout::Auto => functions(&device.tree) > functions(&device.flat),
            layout => matches!(layout, Layout::Flat | Layout::Both),
        }
    }

    fn device(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        wrap(f, "GPU time on ", &format!("{} ({})", device.name, details(&device.info)))?;
        coverage(&device.info).map_or(Ok(()), |sentence| wrap(f, "", sentence))?;
        if device.tree.is_empty() && device.busy == 0 {
            return writeln!(f, "No GPU work was recorded.");
        }
        if self.shows_tree() {
            let (rows, all) = outline(&device.tree, self.max_rows, self.is_brief());
            self.calls(f, "call tree", rows, all)?;
        }
        if self.shows_flat(device) {
            let rows = device.flat.iter().filter(|row| !row.kind().is_pipeline() && !row.redundant);
            let shown = rows.clone().take(self.max_rows).map(|row| (String::new(), Line::Row(row)));
            self.calls(f, "flat, by self time", shown.collect(), rows.count())?;
        }
        if self.layout != Layout::Tree {
            self.kernel_table(f, self.kernels_of(device))?;
        }
        if self.layout != Layout::Kernels {
            self.rates(f, device)?;
            device.write_roofline(f, self.max_rows, |row| self.name("", row))?;
        }
        writeln!(f)?;
        if device.busy == 0 {
            let timed = device.tree.iter().any(|row| row.stats.timed > 0);
            let why = if timed { "less than its clock could show" } else { "not measured" };
            return writeln!(f, "GPU busy: {why}");
        }
        write!(f, "GPU busy: {}, with overlap counted once", Nanos(device.busy))?;
        if device.doubt > 0 {
            write!(f, " (but for at most {} among evicted spans)", Nanos(device.doubt))?;
        }
        writeln!(f)
    }

    /// Writes `rows`, each after its piece of the tree's drawing, out of `all` that there are.
    fn calls(
        &self,
        f: &mut Formatter<'_>,
        title: &str,
        rows: Vec<(String, Line<'_>)>,
        all: usize,
    ) -> fmt::Result {
        let shown = |kind: &SpanKind| {
            rows.iter().any(|(_, line)| matches!(line, Line::Row(row) if row.kind() == *kind))
        };
        let kinds = [SpanKind::Pass, SpanKind::Kernel, SpanKind::Copy].into_iter().filter(shown);
        let legend: Vec<_> = kinds.map(|kind| format!("{}{}", symbol(kind), kind.key())).collect();
        let title = if legend.is_empty() {
            title.into()
        } else {
            format!("{title} ({})", legend.join(", "))
        };
        let mut table =
            Table::new([&title, "calls", "total", "self", "mean", "median", "p99", "share"]);
        for (branch, line) in &rows {
            let row = match *line {
                Line::Row(row) => row,
                Line::MoreKernels(count) => {
                    table.row([format!("{branch}… and {}", counted(count as u64, "more kernel"))]);
                    continue;
                }
            };
            let [calls, total, mean, median, p99, share] = figures(row);
            let own = time(Some(row.stats.own).filter(|&own| own > 0));
            table.named_row(self.name(branch, row), [calls, total, own, mean, median, p99, share]);
        }
        table.write_after_gap(f, all - rows.len())
    }

    fn kernel_table(&self, f: &mut Formatter<'_>, rows: &[Row]) -> fmt::Result {
        let mut table = Table::new([
            "kernel",
            "calls",
            "total",
            "mean",
            "median",
            "p99",
            "share",
            "workgroups",
        ]);
        let (timed, untimed) = rows.split_at(rows.partition_point(|row| row.total().is_some()));
        let most = |brief| if self.is_brief() { brief } else { usize::MAX };
        let shown = timed.iter().take(most(TIMED_KERNELS));
        let shown = shown.chain(untimed.iter().take(most(UNTIMED_KERNELS))).take(self.max_rows);
        let count = shown.clone().count();
        for row in shown {
            let name = Cell { after: self.marks(row), ..row.display_name().into() };
            table.named_row(name, figures(row).into_iter().chain([workgroups(row)]));
        }
        table.write_after_gap(f, 0)?;
        if count == rows.len() {
            return Ok(());
        }
        let rest = timed.iter().skip(most(TIMED_KERNELS).min(self.max_rows));
        let share = rest.filter_map(Row::share).reduce(|a, b| a + b);
        let share = share.map(|share| format!(", with {} of the time", text::percent(share)));
        let more = counted((rows.len() - count) as u64, "more kernel");
        writeln!(f, "… and {more}{}", share.unwrap_or_default())
    }

    fn rates(&self, f: &mut Formatter<'_>, device: &DeviceSummary) -> fmt::Result {
        let cells = |row: &Row| {
            [
                row.bytes().filter(|_| row.kind() == SpanKind::Copy).map(text::bytes),
                row.bytes_per_second().map(|rate| si(rate, "B/s")),
                row.flops_per_second().map(|rate| si(rate, "FLOP/s")),
                row.elements_per_second().map(|rate| si(rate, "elem/s")),
                row.arithmetic_intensity().map(text::figures),
                row.invocations().map(|count| Count(count).to_string()),
            ]
        };
        let rows = device.flat.iter().map(|row| (row, cells(row)));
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
            table.named_row(self.name("", row), cells);
        }
        table.write_after_gap(f, rows.len() - shown.len())
    }

    fn name(&self, branch: &str, row: &Row) -> Cell {
        // Many functions have a pass of the same label, if only the default one.
        let within =
            row.within.as_ref().map_or(String::new(), |function| format!(" in {function}"));
        Cell {
            before: format!("{branch}{}", symbol(row.kind())),
            text: format!("{}{within}", row.display_name()),
            after: self.marks(row),
        }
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

    fn footnote(&self, f: &mut Formatter<'_>, lead: &str, loss: &Loss) -> fmt::Result {
        match loss.reason {
            // Neither is a fault, and nearly every program has them.
            Reason::MixedPass => wrap(
                f,
                lead,
                "In a pass with other kernels. GPU_PROFILE_KERNELS=on or `Settings::kernels(true)` times each.",
            ),
            Reason::NoGpuWork if loss.watched => wrap(
                f,
                lead,
                &format!("{} encoded no GPU work.", counted(loss.not_measured, "call")),
            ),
            reason => {
                wrap(f, lead, &format!("{}: {reason}.", loss.counts()))?;
                wrap(f, &" ".repeat(lead.len()), &format!("Remedy: {}.", loss.remedy()))
            }
        }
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

fn symbol(kind: SpanKind) -> &'static str {
    match kind {
        SpanKind::Function | SpanKind::Group => "",
        SpanKind::Pass => "▸ ",
        SpanKind::Kernel | SpanKind::Draw => "• ",
        SpanKind::Copy => "» ",
    }
}

fn time(nanos: Option<u64>) -> String {
    nanos.map_or("-".into(), |nanos| Nanos(nanos).to_string())
}

/// Calls, total, mean, median, p99 and share.
fn figures(row: &Row) -> [String; 6] {
    let stats = &row.stats;
    let least = if row.is_whole() { "" } else { "≥ " };
    let expected =
        |reason| reason == Reason::MixedPass || (reason == Reason::NoGpuWork && row.watched);
    let total = match stats.timed {
        0 if row.not_measured().all(|(reason, _)| expected(reason)) => "-".into(),
        0 => "not measured".into(),
        _ => format!("{least}{}", Nanos(row.total)),
    };
    [
        if stats.calls == 0 { "-".into() } else { Count(stats.calls).to_string() },
        total,
        time(stats.mean()),
        time(stats.median()),
        time(stats.percentile(99.0)),
        row.share().map_or("-".into(), |share| format!("{least}{}", text::percent(share))),
    ]
}

/// The workgroups of one dispatch: its size where all have the same, and otherwise their mean.
fn workgroups(row: &Row) -> String {
    let direct = row.calls().saturating_sub(row.indirect());
    let known = if row.workgroups().is_some() { row.calls() } else { direct };
    let all = row.metrics().amount(Metric::Workgroups);
    match (row.stats.size, all.saturating_add(known / 2).checked_div(known)) {
        (Some(Size::Direct([x, 1, 1])), _) => Count(x.into()).to_string(),
        (Some(Size::Direct([x, y, 1])), _) => format!("{x}×{y}"),
        (Some(Size::Direct([x, y, z])), _) => format!("{x}×{y}×{z}"),
        (_, None) => "indirect".into(),
        (_, Some(mean)) if known < row.calls() => format!("mean {} or indirect", Count(mean)),
        (_, Some(mean)) => format!("mean {}", Count(mean)),
    }
}
