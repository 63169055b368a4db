//! Verdicts, the functions that are named, and the gate's outcome.

use gpu_profile::regression::{Gate, Outcome, Verdict};
use serde_json::{Value, json};

use crate::{benchmark, job, judge, judge_with, named, row};

fn unmeasured(mut benchmark: Value, series: usize) -> Value {
    benchmark["series"][series]["samples_ns"] = json!(vec![Value::Null; 40]);
    benchmark["series"][series]["not_measured"] = json!("the stamps were zero");
    benchmark
}

#[test]
fn a_slower_stage_fails_the_gate_though_the_whole_is_within_it() {
    let report = judge("1%", &[job(70.0)], &[job(71.4)]);
    assert_eq!(report.outcome().exit_code(), 1);
    assert_eq!(row(&report, "job").verdict, Verdict::Unchanged);
    assert_eq!(row(&report, "seed").verdict, Verdict::Unchanged);
    let change = row(&report, "mix").change.unwrap();
    assert!((change.percent - 2.0).abs() < 1e-6);
    assert!(1.9 < change.interval.0 && change.interval.0 < 2.0 && change.interval.1 < 2.1);
    assert_eq!(named(&report), ["mix"]);
    assert_eq!(
        report.causes()[0].to_string(),
        "regressed in job: pass p in mix (src/job.rs:30) accounts for +1.400 µs; the benchmark moved by +1.400 µs"
    );
}

#[test]
fn an_improvement_is_named_and_passes() {
    let report = judge("1%", &[job(70.0)], &[job(35.0)]);
    assert_eq!((report.outcome(), named(&report)), (Outcome::Clean, vec!["mix"]));
    assert_eq!(report.causes()[0].verdict, Verdict::Improved);
}

#[test]
fn the_deepest_function_that_holds_the_change_is_named() {
    let run = |inner: f64, own: f64, outside: f64| {
        let outer = inner + own;
        [benchmark(
            "b",
            outer + outside,
            &[("outer", outer), ("outer > inner", inner), ("outer > pass p", own)],
        )]
    };
    let was = run(50.0, 50.0, 10.0);
    assert_eq!(named(&judge("1", &was, &run(60.0, 50.0, 10.0))), ["inner"]);
    assert_eq!(named(&judge("1", &was, &run(50.0, 60.0, 10.0))), ["outer"]);
    assert_eq!(named(&judge("1", &was, &run(60.0, 60.0, 10.0))), ["outer", "inner"]);
    assert_eq!(named(&judge("1", &was, &run(50.0, 50.0, 20.0))), ["(whole)"]);
    assert_eq!(named(&judge("1, inner=50%", &was, &run(60.0, 50.0, 10.0))), ["inner"]);
}

#[test]
fn new_and_removed_rows_are_shown_and_can_account_for_a_change() {
    let was = [benchmark("b", 60.0, &[("kept", 50.0), ("gone", 10.0)]), benchmark("old", 5.0, &[])];
    let is =
        [benchmark("b", 90.0, &[("added", 40.0), ("kept", 50.0)]), benchmark("fresh", 5.0, &[])];
    let report = judge("1", &was, &is);
    let verdicts: Vec<_> =
        report.rows().iter().map(|r| format!("{} {}", r.name(), r.verdict)).collect();
    assert_eq!(
        verdicts,
        ["b regressed", "added new", "kept unchanged", "gone removed", "fresh new", "old removed"]
    );
    assert_eq!(named(&report), ["added"]);
}

#[test]
fn changed_call_counts_are_shown() {
    let mut is = job(140.0);
    is["series"][3]["calls"] = json!(2);
    let report = judge("1", &[job(70.0)], &[is]);
    assert_eq!(row(&report, "mix").changed_calls(), Some((1.0, 2.0)));
    assert_eq!(row(&report, "seed").changed_calls(), None);
    let text = report.to_string();
    assert!(text.contains("1 → 2") && text.contains("its calls went from 1 to 2"), "{text}");
}

#[test]
fn an_interval_across_the_threshold_warns_and_fails_only_a_strict_gate() {
    let report = judge("2.01%", &[job(70.0)], &[job(71.4)]);
    assert_eq!(
        (row(&report, "mix").verdict, report.outcome()),
        (Verdict::Inconclusive, Outcome::Clean)
    );
    assert!(report.warnings()[0].contains("2 rows are inconclusive"));
    assert_eq!(judge("2.01%, strict", &[job(70.0)], &[job(71.4)]).outcome().exit_code(), 2);
}

#[test]
fn patterns_override_the_threshold_and_the_last_wins() {
    let outcome = |gate| judge(gate, &[job(70.0)], &[job(71.4)]).outcome().exit_code();
    for gate in [
        "3",
        "3%",
        " 3 % ",
        "1%,mix=5%",
        "1, j*=5",
        "1, job/m?x = 5 %",
        "1, mix=off",
        "on, mix=No",
        "mix=5",
    ] {
        assert_eq!(outcome(gate), 0, "{gate}");
    }
    for gate in ["1", "1.5 %", "5, mix=1", "1, mix=5, *=1", "1, mi=5", "5, job/mix/p=1"] {
        assert_eq!(outcome(gate), 1, "{gate}");
    }
    let typo = judge("1, mxi=5", &[job(70.0)], &[job(70.0)]);
    assert_eq!(typo.warnings(), ["the gate's pattern `mxi` matches no row"]);
}

#[test]
fn a_bad_setting_is_an_error_that_shows_the_syntax() {
    for gate in
        ["", "two", "-1%", "NaN", "inf", "2%%", "2,5%", "mix=2,5%", "=5", "mix=", "2, strcit"]
    {
        let error = gate.parse::<Gate>().expect_err(gate).to_string();
        assert!(error.contains("such as `2%`"), "{error}");
    }
}

#[test]
fn other_conditions_are_refused_by_name_unless_allowed() {
    let changes = [
        ("adapter", json!("Card B"), "the adapter was `Card A` and is now `Card B`"),
        ("backend", json!("dx12"), "the backend was `vulkan` and is now `dx12`"),
        ("wgpu_version", json!(30), "the wgpu version was `31` and is now `30`"),
        ("method", json!("cold"), "the timing method was `whole iteration` and is now `cold`"),
    ];
    for (key, value, message) in changes {
        let mut is = [job(140.0)];
        is[0]["conditions"][key] = value;
        let report = judge("1", &[job(70.0)], &is);
        assert_eq!(report.outcome(), Outcome::CouldNotJudge);
        assert!(report.obstacles()[0].contains(message), "{report}");
        assert!(report.rows().iter().all(|row| row.change.is_none()));
        let allowed = judge_with(&Gate::default().allow_mismatch(true), &[job(70.0)], &is);
        assert_eq!(allowed.outcome(), Outcome::Regressed);
    }
}

#[test]
fn another_driver_only_warns() {
    let mut is = job(70.0);
    is["conditions"]["driver"] = json!("2.0");
    let report = judge("1", &[job(70.0)], &[is]);
    assert_eq!(report.outcome(), Outcome::Clean);
    assert_eq!(report.warnings(), ["job: the driver was `1.0` and is now `2.0`"]);
}

#[test]
fn a_slower_memory_clock_is_no_regression() {
    let with = |mut benchmark: Value, sweep: f64| {
        benchmark["memory_reference_ns"] = json!(sweep);
        [benchmark]
    };
    let was = with(job(70.0), 100e3);
    assert_eq!(judge("1", &was, &with(job(84.0), 120e3)).outcome(), Outcome::CouldNotJudge);
    assert_eq!(judge("1", &was, &with(job(84.0), 101e3)).outcome(), Outcome::Regressed);
}

#[test]
fn with_nothing_compared_the_gate_cannot_judge() {
    let (job, other) = ([job(70.0)], [benchmark("other", 5.0, &[])]);
    for report in [
        judge("1", &[], &job),
        judge("1", &job, &[]),
        judge("1", &job, &other),
        judge("*=off", &job, &job),
    ] {
        assert_eq!(report.outcome(), Outcome::CouldNotJudge);
        assert!(report.obstacles()[0].starts_with("nothing was compared"), "{report}");
    }
}

#[test]
fn what_was_not_measured_has_a_reason_and_no_time() {
    let report = judge("1", &[job(70.0)], &[unmeasured(job(70.0), 3)]);
    let mix = row(&report, "mix");
    assert_eq!((mix.verdict, report.outcome()), (Verdict::NotMeasured, Outcome::Clean));
    assert!(mix.now.is_none() && mix.change.is_none());
    assert_eq!(mix.notes, ["the stamps were zero"]);
    assert_eq!(
        judge("1, strict", &[job(70.0)], &[unmeasured(job(70.0), 3)]).outcome().exit_code(),
        2
    );
    assert_eq!(judge("1", &[job(70.0)], &[unmeasured(job(70.0), 0)]).outcome().exit_code(), 2);
}

#[test]
fn a_short_pass_must_change_by_more_than_its_launch_can() {
    let run = |time: f64| [benchmark("b", 2.0 * time, &[("pass a", time), ("pass c", time)])];
    let report = judge("1", &run(7.3), &run(7.6));
    assert!(report.rows().iter().all(|row| row.verdict == Verdict::Inconclusive), "{report}");
    assert!(row(&report, "a").notes[0].contains("two processes"));
    assert_eq!(judge("1", &run(7.3), &run(7.9)).outcome(), Outcome::Regressed);
    assert_eq!(judge("0.2", &run(70.0), &run(70.3)).outcome(), Outcome::Regressed);
}

#[test]
fn added_calls_are_a_regression_however_many_short_passes_surround_them() {
    let run = |calls: f64, each: f64, more: &[(&str, f64)]| {
        let rows = [&[("step", calls * each), ("step > pass p", calls * each)], more].concat();
        let mut job = benchmark("b", calls * each + more.first().map_or(0.0, |row| row.1), &rows);
        (1..=2).for_each(|series| job["series"][series]["calls"] = calls.into());
        [job]
    };
    let outcome = |now: &[_]| judge("2", &run(200.0, 10.0, &[]), now).outcome();
    assert_eq!(
        outcome(&run(200.0, 10.0, &[("new", 80.0), ("new > pass q", 80.0)])),
        Outcome::Regressed
    );
    assert_eq!(outcome(&run(206.0, 10.0, &[])), Outcome::Regressed);
    // Here the launches make nearly all of the change.
    assert_eq!(outcome(&run(200.0, 10.3, &[("new", 1.0)])), Outcome::CouldNotJudge);
}

#[test]
fn one_step_of_the_timer_is_no_regression() {
    let report = judge("1", &[benchmark("tiny", 0.32, &[])], &[benchmark("tiny", 0.336, &[])]);
    assert_eq!(row(&report, "tiny").verdict, Verdict::Inconclusive);
    assert!(row(&report, "tiny").notes[0].contains("resolution"));
}

#[test]
fn a_benchmark_that_is_gone_stops_the_gate_until_that_is_accepted() {
    let was = [job(70.0), benchmark("sort", 100.0, &[])];
    let renamed = [job(70.0), benchmark("sort_v2", 1600.0, &[])];
    for is in [&renamed[..1], &renamed] {
        let report = judge("300%", &was, is);
        assert_eq!(report.outcome(), Outcome::CouldNotJudge);
        assert!(report.obstacles()[0].starts_with("sort: it is in the baseline and did not run"));
        for gate in ["2%, sort=off", "2%, allow-removed, strict"] {
            assert_eq!(judge(gate, &was, is).outcome(), Outcome::Clean, "{gate}");
        }
    }
    assert_eq!(judge("2%, scan=off", &was, &renamed).outcome(), Outcome::CouldNotJudge);
}

#[test]
fn with_every_row_inconclusive_the_gate_cannot_judge() {
    let run = |time| [benchmark("b", time, &[("only", time)])];
    let report = judge("2.01%", &run(100.0), &run(102.0));
    assert_eq!(report.outcome(), Outcome::CouldNotJudge);
    assert!(report.obstacles()[0].starts_with("every row is inconclusive"), "{report}");
}

#[test]
fn a_reference_that_moved_far_judges_nothing() {
    let with = |mut benchmark: Value, reference: f64, software: bool| {
        benchmark["reference_ns"] = json!(vec![reference; 40]);
        benchmark["conditions"]["software"] = software.into();
        [benchmark]
    };
    let report = judge("2", &with(job(70.0), 100e3, false), &with(job(91.0), 27e3, false));
    assert_eq!(report.outcome(), Outcome::CouldNotJudge);
    assert!(report.obstacles()[0].contains("reference kernel -73.00%"), "{report}");
    assert!(report.rows().iter().all(|row| row.verdict == Verdict::Inconclusive));

    // A faster clock makes nothing slower, but on a software driver it is no clock that moved.
    for (software, verdict) in [(false, Verdict::Regressed), (true, Verdict::Inconclusive)] {
        let report =
            judge("2", &with(job(70.0), 100e3, software), &with(job(77.0), 90e3, software));
        assert_eq!(row(&report, "mix").verdict, verdict);
    }
}

#[test]
fn a_function_that_runs_in_more_of_the_iterations_is_named() {
    let run = |share: f64| {
        let mut run =
            benchmark("b", 100.0 + 1000.0 * share, &[("step", 100.0), ("rebuild", 1000.0)]);
        (run["series"][2]["calls"], run["series"][2]["presence"]) = (share.into(), share.into());
        [run]
    };
    let report = judge("2", &run(0.1), &run(0.2));
    assert_eq!(named(&report), ["rebuild"]);
    assert_eq!(report.causes()[0].added_nanoseconds.round(), 100e3);
}

#[test]
fn interruptions_that_all_fall_on_one_function_are_not_its_cost() {
    // Slow iterations add `added` µs to the mean of `mix`, and a neighbour `share` to the control.
    let run = |added: f64, share: f64| {
        let mut run = job(70.0);
        run["interruptions"] = json!({ "share": share, "bound": 1.5 * share, "gap_ns": 3e6 });
        for (index, series) in run["series"].as_array_mut().unwrap().iter_mut().enumerate() {
            let typical = series["samples_ns"][0].as_f64().unwrap();
            let mean = typical + if [0, 3, 4].contains(&index) { added * 1e3 } else { 0.0 };
            (series["medians_ns"], series["means_ns"]) =
                (json!(vec![typical; 10]), json!(vec![mean; 10]));
        }
        [run]
    };
    let neighbour = judge("1%, strict", &run(0.0, 0.0), &run(63.0, 0.3));
    assert_eq!(neighbour.outcome(), Outcome::Clean, "{neighbour}");
    assert_eq!(named(&judge("1%", &run(0.0, 0.0), &run(63.0, 0.0))), ["mix"]);

    // Of the 330 µs, 200 are the code's.
    let both = judge("1%", &run(0.0, 0.0), &run(330.0, 0.3));
    assert_eq!(named(&both), ["mix"]);
    assert!(row(&both, "mix").change.unwrap().interval.0 < 100.0 * 200.0 / 70.0, "{both}");
}

/// Multiplies the samples of one series by `factor` and its inverse, in turns of four.
fn noisy(mut benchmark: Value, series: usize, factor: f64) -> [Value; 1] {
    let samples = benchmark["series"][series]["samples_ns"].as_array_mut().unwrap();
    for (index, sample) in samples.iter_mut().enumerate() {
        let factor = if index / 4 % 2 == 0 { factor } else { 1.0 / factor };
        *sample = (sample.as_f64().unwrap() * factor).into();
    }
    [benchmark]
}

#[test]
fn a_row_that_is_surely_slower_and_probably_past_the_threshold_does_not_pass() {
    let run = |time: f64| benchmark("b", 10_000.0, &[("steady", 5000.0), ("shade", time)]);
    let report = judge("60%", &[run(100.0)], &noisy(run(311.0), 2, 2.0));
    let (low, _) = row(&report, "shade").change.unwrap().interval;
    assert!((0.0..60.0).contains(&low), "{report}");
    assert_eq!(report.outcome(), Outcome::CouldNotJudge);
    assert!(report.obstacles()[0].starts_with("b: shade is slower by +211%"), "{report}");

    // It may be no slower at all, its estimate is within the threshold, or it is not gated.
    for (gate, time) in [("60%", 170.0), ("250%", 311.0), ("60%, shade=off", 311.0)] {
        let report = judge(gate, &[run(100.0)], &noisy(run(time), 2, 2.0));
        assert_eq!(row(&report, "shade").verdict, Verdict::Inconclusive);
        assert_eq!(report.outcome(), Outcome::Clean, "{report}");
    }
}

#[test]
fn a_short_pass_that_differs_between_processes_still_passes() {
    let run = |time: f64| benchmark("b", 1000.0, &[("pass long", 990.0), ("pass short", time)]);
    for factor in [1.0, 1.03] {
        let report = judge("3%", &[run(7.3)], &noisy(run(7.6), 2, factor));
        assert!(row(&report, "short").change.unwrap().interval.0 > 0.0, "{report}");
        assert_eq!(report.outcome(), Outcome::Clean, "{report}");
    }
}

#[test]
fn whatever_holds_the_change_is_named() {
    let cases = [
        (&["pass shadows"][..], "pass shadows accounts"),
        (&["pass render pass"], "render pass accounts"),
        (&["copy clear"], "clear accounts"),
        (&["frame", "frame > pass main"], "pass main in frame (src/job.rs:20) accounts"),
        (&["frame", "frame > pass render pass"], "frame (src/job.rs:20) accounts"),
        (&["pass main", "pass main > draw sky"], "pipeline sky in pass main accounts"),
        (&["pass blur", "pass blur > kernel blur"], "kernel blur accounts"),
    ];
    for (paths, expected) in cases {
        let run = |time: f64| {
            let rows = paths.iter().map(|&path| (path, time));
            let rows: Vec<_> = [("pass other", 1.0)].into_iter().chain(rows).collect();
            [benchmark("b", time + 1.0, &rows)]
        };
        let report = judge("1", &run(100.0), &run(201.0));
        let [cause] = report.causes() else { panic!("{report}") };
        assert!(cause.to_string().starts_with(&format!("regressed in b: {expected}")), "{cause}");
    }

    let run = |time: f64| {
        [benchmark(
            "b",
            2.0 * time,
            &[("f", 2.0 * time), ("f > pass a", time), ("f > pass c", time)],
        )]
    };
    assert_eq!(judge("1", &run(100.0), &run(200.0)).causes().len(), 2);
}

#[test]
fn a_doubt_about_the_timestamps_is_a_warning() {
    let mut is = job(70.0);
    is["notes"] = json!(["The GPU's times may be too low."]);
    assert_eq!(
        judge("1", &[job(70.0)], &[is]).warnings(),
        ["job: The GPU's times may be too low."]
    );
}

#[test]
fn the_draws_of_a_pass_from_an_old_baseline_are_not_new() {
    let was = benchmark("b", 100.0, &[("pass main", 100.0)]);
    let is = benchmark("b", 110.0, &[("pass main", 110.0), ("pass main > draw sky", 110.0)]);
    let report = judge("1", &[was], &[is]);
    assert!(
        report.causes()[0].to_string().contains("pass main accounts for +10.00 µs"),
        "{report}"
    );
}
