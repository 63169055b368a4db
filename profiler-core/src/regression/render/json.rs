//! The report as JSON: our own, and the inputs of tools that keep long histories.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Map, json};

use crate::regression::report::Report;
use crate::regression::row::Row;
use crate::regression::series::RowKind;

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string") + "\n"
}

pub(super) fn render(report: &Report) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        format: &'static str,
        version: u32,
        exit_code: u8,
        #[serde(flatten)]
        report: &'a Report,
    }
    let exit_code = report.outcome.exit_code();
    pretty(&Document { format: "gpu-profile-report", version: 1, exit_code, report })
}

/// Each row under a name of its own that stays the same from run to run.
fn named_rows(report: &Report) -> impl Iterator<Item = (String, &Row)> {
    let mut taken = HashSet::new();
    let has_figure = |row: &&Row| row.now.is_some() || amounts(row).next().is_some();
    report.rows.iter().filter(has_figure).map(move |row| {
        let parts = [&row.target, &row.benchmark].into_iter().filter(|part| !part.is_empty());
        let mut name = parts.chain(&row.path).map(String::as_str).collect::<Vec<_>>().join(" / ");
        name += match row.kind {
            RowKind::Pass => " (pass)",
            RowKind::Kernel => " (kernel)",
            RowKind::Draw => " (pipeline)",
            RowKind::Copy => " (copy)",
            RowKind::Group => " (group)",
            RowKind::Benchmark | RowKind::Function | RowKind::Count => "",
        };
        while !taken.insert(name.clone()) {
            name.push('\'');
        }
        (name, row)
    })
}

/// The row's current work or count, with the name of that measure. A partial amount is left out,
/// since a history could not show that it is one.
fn amounts(row: &Row) -> impl Iterator<Item = (&'static str, f64)> {
    let both = [("work", row.work), ("count", row.count)].into_iter();
    both.filter_map(|(name, amount)| Some((name, amount.filter(|all| !all.is_partial)?.now?)))
}

pub(super) fn bencher(report: &Report) -> String {
    let entry = |(name, row): (String, &Row)| {
        let mut measures = json!({});
        if let Some(figure) = &row.now {
            measures["latency"] = json!({ "value": figure.nanoseconds });
            if let Some((low, high)) = figure.interval {
                measures["latency"]["lower_value"] = low.into();
                measures["latency"]["upper_value"] = high.into();
            }
        }
        amounts(row).for_each(|(measure, value)| measures[measure] = json!({ "value": value }));
        (name, measures)
    };
    pretty(&named_rows(report).map(entry).collect::<Map<_, _>>())
}

pub(super) fn github_action_benchmark(report: &Report) -> String {
    let extra = report.context.join("\n");
    let entry = |name: &str, unit: &str, value: f64| json!({ "name": name, "unit": unit, "value": value, "extra": extra });
    let mut entries = Vec::new();
    for (name, row) in named_rows(report) {
        if let Some(figure) = &row.now {
            let mut time = entry(&name, "ns", figure.nanoseconds);
            if let Some((low, high)) = figure.interval {
                time["range"] = format!("± {:.1}", (high - low) / 2.0).into();
            }
            entries.push(time);
        }
        entries.extend(
            amounts(row).map(|(unit, value)| entry(&format!("{name} ({unit})"), unit, value)),
        );
    }
    pretty(&entries)
}
