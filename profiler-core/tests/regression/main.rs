//! Baselines, verdicts, the gate and the report's forms, on made-up samples.
#![cfg(feature = "regression")]

#[cfg(feature = "cli")]
mod command;
mod counts;
mod files;
mod formats;
mod kernels;
mod namesakes;
mod verdicts;

use gpu_profile::regression::{Baseline, Gate, Report, Row};
use serde_json::{Value, json};

/// A benchmark as a baseline file holds it. Each row is a path with `>` between its names, and a
/// time in microseconds; a name that starts with `pass `, `kernel `, `draw ` or `copy ` is of that kind.
fn benchmark(name: &str, whole: f64, rows: &[(&str, f64)]) -> Value {
    let samples = |time: f64| -> Vec<_> {
        (0..40).map(|index| time * 1e3 * (1.0 + 1e-4 * f64::from(index * 7 % 5 - 2))).collect()
    };
    let mut series = vec![json!({
        "kind": "benchmark", "name": "", "calls": 1, "lost": 0, "samples_ns": samples(whole),
    })];
    for (index, &(path, time)) in rows.iter().enumerate() {
        let (parent, name) = path.rsplit_once(" > ").unwrap_or(("", path));
        let marked = name
            .split_once(' ')
            .filter(|(kind, _)| ["pass", "kernel", "draw", "copy"].contains(kind));
        let (kind, name) = marked.unwrap_or(("function", name));
        series.push(json!({
            "kind": kind, "name": name,
            "parent": rows.iter().position(|row| row.0 == parent).map_or(0, |at| at + 1),
            "location": { "file": "src/job.rs", "line": 10 * (index + 1) },
            "calls": 1, "lost": 0, "samples_ns": samples(time),
        }));
    }
    json!({
        "target": "demo/bench", "name": name, "series": series, "reference_ns": samples(30.0),
        "conditions": {
            "adapter": "Card A", "driver": "1.0", "backend": "vulkan", "wgpu_version": 31,
            "method": "whole iteration", "software": false, "resolution_ns": 32,
        },
    })
}

/// Three stages of one pass each, of which `mix` takes this long and the others 70 µs.
fn job(mix: f64) -> Value {
    let rows = [
        ("seed", 70.0),
        ("seed > pass p", 70.0),
        ("mix", mix),
        ("mix > pass p", mix),
        ("fold", 70.0),
        ("fold > pass p", 70.0),
    ];
    benchmark("job", 140.0 + mix, &rows)
}

fn document(benchmarks: &[Value]) -> String {
    json!({ "format": "gpu-profile-baseline", "version": 1, "benchmarks": benchmarks }).to_string()
}

fn load(bytes: impl AsRef<[u8]>) -> Result<Baseline, gpu_profile::regression::Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Baseline::load(&file)
}

fn judge_with(gate: &Gate, was: &[Value], is: &[Value]) -> Report {
    gate.judge(&load(document(was)).unwrap(), &load(document(is)).unwrap())
}

fn judge(gate: &str, was: &[Value], is: &[Value]) -> Report {
    judge_with(&gate.parse().unwrap(), was, is)
}

/// The names that the report blames.
fn named(report: &Report) -> Vec<&str> {
    let names =
        report.causes().iter().map(|cause| cause.kernel.as_ref().or(cause.function.as_ref()));
    names.map(|name| name.map_or("(whole)", String::as_str)).collect()
}

fn row<'a>(report: &'a Report, name: &str) -> &'a Row {
    report
        .rows()
        .iter()
        .find(|row| row.name() == name)
        .unwrap_or_else(|| panic!("no {name}: {report}"))
}
