//! The names, figures and footnotes of a summary's rows, as text.

use std::fmt::{self, Display, Formatter};

use super::row::Row;
use super::summary::{Layout, Summary};
use crate::text::{self, Cell, Count, Nanos, Table, counted, wrap};
use crate::timeline::Loss;
use crate::{Reason, SpanKind};

impl Summary {
    pub(super) fn shows_tree(&self) -> bool {
        !matches!(self.layout, Layout::Flat | Layout::Kernels)
    }

    pub(super) fn name(&self, branch: &str, row: &Row) -> Cell {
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
    pub(super) fn marks(&self, row: &Row) -> String {
        if row.calls() == 0 {
            return " [*]".into();
        }
        let reasons: Vec<_> = row.not_measured().chain(row.partial()).map(|x| x.0).collect();
        let numbers =
            self.losses.iter().zip(1..).filter(|(loss, _)| reasons.contains(&loss.reason));
        let numbers: Vec<_> = numbers.map(|(_, number): (_, u32)| number.to_string()).collect();
        if numbers.is_empty() { String::new() } else { format!(" [{}]", numbers.join(",")) }
    }

    pub(super) fn footnote(&self, f: &mut Formatter<'_>, lead: &str, loss: &Loss) -> fmt::Result {
        match loss.reason {
            // Neither is a fault, and nearly every program has them.
            Reason::MixedPass => wrap(
                f,
                lead,
                "In a pass with other pipelines. GPU_PROFILE_KERNELS=on or `Settings::kernels(true)` times each.",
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

    pub(super) fn unused(&self, f: &mut Formatter<'_>) -> fmt::Result {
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

pub(super) fn symbol(kind: SpanKind) -> &'static str {
    match kind {
        SpanKind::Function | SpanKind::Group => "",
        SpanKind::Pass => "▸ ",
        SpanKind::Kernel => "• ",
        SpanKind::Draw => "◦ ",
        SpanKind::Copy => "» ",
    }
}

pub(super) fn time(nanos: Option<u64>) -> String {
    nanos.map_or("-".into(), |nanos| Nanos(nanos).to_string())
}

/// Calls, total, mean, median, p99 and share.
pub(super) fn figures(row: &Row) -> [String; 6] {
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
