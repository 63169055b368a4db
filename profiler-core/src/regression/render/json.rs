//! The report as JSON: our own, and the inputs of tools that keep long histories.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Map, json};

use crate::regression::report::{Figure, Report};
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

/// Each current time under a name of its own that stays the same from run to run.
fn named_figures(report: &Report) -> impl Iterator<Item = (String, &Figure)> {
    let mut taken = HashSet::new();
    report.rows.iter().filter_map(move |row| {
        let parts = [&row.target, &row.benchmark].into_iter().filter(|part| !part.is_empty());
        let mut name = parts.chain(&row.path).map(String::as_str).collect::<Vec<_>>().join(" / ");
        name += match row.kind {
            RowKind::Pass => " (pass)",
            RowKind::Kernel => " (kernel)",
            RowKind::Draw => " (pipeline)",
            RowKind::Copy => " (copy)",
            RowKind::Group => " (group)",
            RowKind::Benchmark | RowKind::Function => "",
        };
        let figure = row.now.as_ref()?;
        while !taken.insert(name.clone()) {
            name.push('\'');
        }
        Some((name, figure))
    })
}

pub(super) fn bencher(report: &Report) -> String {
    let entry = |(name, figure): (String, &Figure)| {
        let mut latency = json!({ "value": figure.nanoseconds });
        if let Some((low, high)) = figure.interval {
            latency["lower_value"] = low.into();
            latency["upper_value"] = high.into();
        }
        (name, json!({ "latency": latency }))
    };
    pretty(&named_figures(report).map(entry).collect::<Map<_, _>>())
}

pub(super) fn github_action_benchmark(report: &Report) -> String {
    let extra = report.context.join("\n");
    let entry = |(name, figure): (String, &Figure)| {
        let mut entry =
            json!({ "name": name, "unit": "ns", "value": figure.nanoseconds, "extra": extra });
        if let Some((low, high)) = figure.interval {
            entry["range"] = format!("± {:.1}", (high - low) / 2.0).into();
        }
        entry
    };
    pretty(&named_figures(report).map(entry).collect::<Vec<_>>())
}
