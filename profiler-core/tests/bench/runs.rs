//! One bench binary at a time, as `cargo bench` runs it.

use std::fs;

use crate::sandbox::{FAST, GATE, MAIN, Run, SLOW, Sandbox, row, time};

crate::tests! {
    a_slower_function_fails_the_gate_and_is_named,
    criterion_keeps_its_output_and_its_html,
    listing_and_testing_measure_and_write_nothing,
    mistakes_stop_the_run_before_any_benchmark,
    each_timing_loop_times_what_it_should,
    a_cost_in_every_tenth_call_counts,
    the_peaks_are_measured_only_for_declared_work,
    with_pass_timestamps_alone_unannotated_work_is_not_measured,
}

fn a_slower_function_fails_the_gate_and_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run(FAST, "--save-baseline main").exits(0);
    let benchmark = &sandbox.json(MAIN)["benchmarks"][0];
    sandbox.calm(MAIN);
    let saved = fs::read(sandbox.path(MAIN)).unwrap();
    sandbox.laxly_gated(FAST, "--baseline main").exits(0).says("Gate passed");

    let mut slow = sandbox.bench(SLOW, "--baseline main");
    slow.env("GPU_PROFILE_GATE", GATE).env("GITHUB_STEP_SUMMARY", "summary.md");
    Run::of(&mut slow).exits(1).says("regressed in job: varied (").says("subject.rs:");
    let causes = sandbox.report()["causes"].clone();
    assert!(
        causes.as_array().unwrap().iter().all(|cause| cause["function"] == "varied"),
        "{causes}"
    );
    assert!(fs::read_to_string(sandbox.path("summary.md")).unwrap().contains("**regressed"));

    sandbox.gated(FAST, "--baseline main --load-baseline new").exits(1);
    sandbox.run(SLOW, "--baseline main --quick").exits(0).says("varied");
    assert!(row(&sandbox.report(), "job")["now"]["interval"].is_array(), "too few samples");
    let report = sandbox.report();
    sandbox.gated(FAST, "--baseline main no-such-benchmark").exits(2).says("nothing was compared");
    assert_eq!(sandbox.report(), report);
    assert_eq!(fs::read(sandbox.path(MAIN)).unwrap(), saved);

    assert_eq!(benchmark["target"], "gpu-profile/bench");
    assert_ne!(benchmark["conditions"]["adapter"], "");
    assert!(
        benchmark["reference_ns"].as_array().unwrap().iter().flat_map(|time| time.as_f64()).count()
            >= 20
    );
}

fn criterion_keeps_its_output_and_its_html() {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command(sandbox.binary("bench", SLOW)).arg("--bench"))
        .exits(0)
        .says("time:   [");
    assert!(sandbox.path("home/job/report/index.html").exists());
    assert!(fs::read_to_string(sandbox.path("home/report/index.html")).unwrap().contains("job"));
    let theirs =
        sandbox.json("home/job/new/estimates.json")["median"]["point_estimate"].as_f64().unwrap();
    assert!((0.4..2.5).contains(&(theirs / time(&sandbox.report(), "job"))));
    sandbox.run(FAST, "").exits(0).says("Performance has improved");
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

fn listing_and_testing_measure_and_write_nothing() {
    let sandbox = Sandbox::new();
    let plan = "job 100 one\nsetup 100 two\ncold 100 three";
    assert!(sandbox.gated(plan, "--list t").exits(0).out.split_whitespace().eq([
        "two:",
        "benchmark",
        "three:",
        "benchmark"
    ]));
    let test = sandbox.gated(plan, "--test").exits(0);
    assert_eq!(test.out.matches("Success").count(), 3);
    assert!(!test.err.contains("bench_main"), "{}", test.err);
    assert!(!sandbox.path("home").exists());
    sandbox.run("host 1 host", "--test").exits(101).says("use `b.iter_gpu(");
}

fn mistakes_stop_the_run_before_any_benchmark() {
    let sandbox = Sandbox::new();
    let plan = "crash 1 crash";
    Run::of(sandbox.bench(plan, "").env("GPU_PROFILE_GATE", "2 percent"))
        .exits(2)
        .says("GPU_PROFILE_GATE");
    sandbox.gated(plan, "--baseline main").exits(2).says("--save-baseline main");
    fs::create_dir_all(sandbox.path(MAIN).parent().unwrap()).unwrap();
    let newer = r#"{"format": "gpu-profile-baseline", "version": 9}"#;
    for (text, message) in [(&newer[..20], "truncated"), (newer, "format 9")] {
        fs::write(sandbox.path(MAIN), text).unwrap();
        sandbox.run(plan, "--save-baseline main").exits(2).says(message);
        assert_eq!(fs::read_to_string(sandbox.path(MAIN)).unwrap(), text);
    }
}

fn each_timing_loop_times_what_it_should() {
    let sandbox = Sandbox::new();
    let kinds = [
        "job",
        "thrice",
        "namesakes",
        "unannotated",
        "passes-only",
        "setup",
        "submits",
        "abandons",
    ];
    let plan = kinds
        .map(|kind| format!("{kind} {} {kind}\n", if kind == "submits" { 100 } else { 10000 }))
        .concat();
    sandbox.run(&(plan + "cold 1 cold"), "--sample-size 10").exits(0);
    let report = sandbox.report();
    let heavy = time(&report, "job > varied > compute pass");
    assert!(time(&report, "job") >= 0.9 * heavy && time(&report, "job > steady") < heavy / 5.0);
    assert!(time(&report, "unannotated") > heavy / 5.0);
    for light in ["passes-only", "setup", "cold"] {
        assert!(time(&report, light) < heavy / 3.0, "{light} in {report:#}");
    }
    assert_eq!(row(&report, "thrice > varied")["now"]["calls"], 3.0);
    assert_eq!(row(&report, "submits > submits > varied")["now"]["calls"], 2.0);
    assert!(time(&report, "submits") < 20e6, "the host's sleep is no GPU time");
    assert!(time(&report, "namesakes > bench::subject::other::steady") > 0.0);
    assert!(time(&report, "namesakes > bench::subject::steady") > 0.0);

    // What did run is only part of the iteration, so it makes no sample of the whole.
    assert_eq!(row(&report, "abandons")["verdict"], "not-measured");
    assert!(time(&report, "abandons > submits") > 0.0);
}

fn with_pass_timestamps_alone_unannotated_work_is_not_measured() {
    let sandbox = Sandbox::new();
    let plan = "pass-timestamps\nunannotated 100 first\nunannotated 100 second\njob 100 job";
    for args in ["", "--quick"] {
        sandbox.run(plan, args).exits(0).says("TIMESTAMP_QUERY_INSIDE_ENCODERS");
        let report = sandbox.report();
        assert_eq!(row(&report, "second")["verdict"], "not-measured");
        assert!(row(&report, "first")["now"].is_null() && time(&report, "job") > 0.0);
    }
}

fn a_cost_in_every_tenth_call_counts() {
    let sandbox = Sandbox::new();
    sandbox.run("rare 100 job", "--save-baseline main").exits(0);
    sandbox.calm(MAIN);
    let mut slow = sandbox.bench("rare 60000 job", "--baseline main --measurement-time 3");
    Run::of(slow.env("GPU_PROFILE_GATE", GATE)).says("the times are means");
    let report = sandbox.report();
    assert!(row(&report, "job")["change"]["percent"].as_f64().unwrap() > 500.0, "{report:#}");
    assert_ne!(row(&report, "job > varied")["verdict"], "unchanged", "{report:#}");
}

fn the_peaks_are_measured_only_for_declared_work() {
    let sandbox = Sandbox::new();
    sandbox.run(FAST, "").exits(0);
    sandbox.run("declared 100 job", "--test").exits(0);
    assert!(!sandbox.path("cache/gpu-profile").exists());
    sandbox.run("watched\ndeclared 100 job", "").exits(0).says("of the roof");
    let report = sandbox.report();
    let peaks = &sandbox.json("home/gpu-profile-baselines/base.json")["benchmarks"][0]["conditions"]
        ["peaks"];
    let expected = 8192e9 / time(&report, "job > declared") / peaks["bandwidth"].as_f64().unwrap();
    let share = row(&report, "job > declared")["roof"]["share"].as_f64().unwrap();
    assert!((share / expected - 1.0).abs() < 1e-6 && row(&report, "job")["roof"].is_null());
}
