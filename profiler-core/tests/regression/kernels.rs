//! Kernels as rows, and baselines that were timed in another way.

use gpu_profile::regression::{Gate, Outcome, Report, Verdict};
use serde_json::Value;

use crate::{benchmark, job, judge, judge_with, named, row};

fn timed(timing: &str, mut benchmark: Value) -> [Value; 1] {
    benchmark["conditions"]["timing"] = timing.into();
    [benchmark]
}

/// A function with one pass of three kernels, which take these times.
fn sort(times: [f64; 3]) -> [Value; 1] {
    let all = times.iter().sum();
    let rows = [
        ("sort", all),
        ("sort > pass compute pass", all),
        ("sort > pass compute pass > kernel count", times[0]),
        ("sort > pass compute pass > kernel scan", times[1]),
        ("sort > pass compute pass > kernel scatter", times[2]),
    ];
    timed("watched", benchmark("b", all, &rows))
}

fn verdicts(report: &Report) -> Vec<String> {
    report.rows().iter().map(|row| format!("{} {}", row.name(), row.verdict)).collect()
}

#[test]
fn the_kernel_is_named_and_counted_once() {
    let expected = "\
Card A (vulkan, wgpu 31)

GPU time            calls  baseline       now   change            interval  verdict
b                          300.0 µs  330.0 µs  +10.00%   +9.99% to +10.01%  regressed
  sort                  1  300.0 µs  330.0 µs  +10.00%   +9.99% to +10.01%  regressed
    kernel count        1  100.0 µs  100.0 µs   +0.00%    -0.02% to +0.02%  unchanged
    kernel scan         1  100.0 µs  130.0 µs  +30.00%  +29.97% to +30.03%  regressed
    kernel scatter      1  100.0 µs  100.0 µs   +0.00%    -0.02% to +0.02%  unchanged

regressed in b: kernel scan in sort (src/job.rs:10) accounts for +30.00 µs; the benchmark moved by +30.00 µs
Gate failed: 1 regression. Other rows: 2 unchanged.
";
    let was = sort([100.0; 3]);
    assert_eq!(judge("1", &was, &sort([100.0, 130.0, 100.0])).to_string(), expected);
    assert_eq!(named(&judge("1", &was, &sort([100.0, 102.0, 100.0]))), ["scan"]);
    assert_eq!(named(&judge("1", &was, &sort([110.0, 100.0, 120.0]))), ["count", "scatter"]);
    assert_eq!(judge("1, scan=5", &was, &sort([100.0, 102.0, 100.0])).outcome(), Outcome::Clean);
}

#[test]
fn a_kernel_that_is_timed_in_another_way_is_inconclusive() {
    let mut is = sort([100.0, 105.0, 100.0]);
    is[0]["series"][4]["each_dispatch"] = true.into();
    let report = judge("2", &sort([100.0; 3]), &is);
    let scan = row(&report, "scan");
    assert_eq!((scan.verdict, report.outcome()), (Verdict::Inconclusive, Outcome::Clean));
    assert!(scan.notes[0].contains("by its pass and is now timed dispatch by dispatch"));
    assert_eq!(report.warnings(), ["1 row is inconclusive; the notes say why"]);
}

/// `own` is a function of one pass. `sort` hands its encoder to a library.
fn version_1() -> [Value; 1] {
    [benchmark("b", 300.0, &[("own", 70.0), ("own > pass p", 70.0), ("sort", 210.0)])]
}

#[test]
fn a_version_1_baseline_judges_the_rows_that_a_watched_device_times_alike() {
    let now = |own: f64| {
        let rows = [
            ("own", own),
            ("own > pass p", own),
            ("own > pass p > kernel k", own),
            ("sort", 190.0),
            ("sort > pass q", 190.0),
        ];
        timed("watched", benchmark("b", own + 190.0, &rows))
    };
    let report = judge("1", &version_1(), &now(70.0));
    let expected = [
        "b inconclusive",
        "own unchanged",
        "p unchanged",
        "k inconclusive",
        "sort inconclusive",
        "q inconclusive",
    ];
    assert_eq!(verdicts(&report), expected);
    assert_eq!(report.outcome(), Outcome::Clean);
    let reason = "it was timed with automatic brackets and is now timed on a watched device";
    assert!(
        row(&report, "sort").notes[0].starts_with(reason) && row(&report, "sort").change.is_none()
    );
    assert_eq!(named(&judge("1", &version_1(), &now(77.0))), ["own"]);

    let allowed = judge_with(&Gate::default().allow_mismatch(true), &version_1(), &now(70.0));
    assert_eq!(row(&allowed, "sort").verdict, Verdict::Improved);
}

#[test]
fn on_a_plain_device_only_what_had_a_bracket_has_changed() {
    let report = judge("1, strict", &[job(70.0)], &timed("plain", job(70.0)));
    assert_eq!(report.outcome(), Outcome::Clean, "{report}");

    let rows = [("own", 70.0), ("own > pass p", 70.0), ("sort", 5.0), ("sort > pass q", 5.0)];
    let report = judge("1", &version_1(), &timed("plain", benchmark("b", 290.0, &rows)));
    let expected = ["b inconclusive", "own unchanged", "p unchanged", "sort inconclusive", "q new"];
    assert_eq!(verdicts(&report), expected);
}

#[test]
fn a_benchmark_with_no_row_timed_alike_stops_the_gate() {
    let was = [job(70.0), benchmark("sort", 210.0, &[])];
    let sort = benchmark("sort", 400.0, &[("pass q", 400.0)]);
    let report = judge("1", &was, &[timed("watched", job(70.0)), timed("watched", sort)].concat());
    assert_eq!(report.outcome(), Outcome::CouldNotJudge);
    assert!(report.obstacles()[0].starts_with("sort: it was timed"), "{report}");
}
