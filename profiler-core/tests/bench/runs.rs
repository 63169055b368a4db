//! One bench binary at a time, as `cargo bench` runs it.

use std::fs;

use crate::sandbox::{FAST, GATE, Run, SLOW, Sandbox, row, time};

crate::tests! {
    a_slower_function_fails_the_gate_and_is_named,
    criterion_keeps_its_output_and_its_html,
    listing_and_testing_measure_and_write_nothing,
    mistakes_stop_the_run_before_any_benchmark,
    a_filtered_run_keeps_the_other_benchmarks,
    new_removed_and_oddly_named_benchmarks_are_told_apart,
    an_exported_baseline_serves_another_folder,
    each_timing_loop_times_what_it_should,
    with_pass_timestamps_alone_unannotated_work_is_not_measured,
}

const MAIN: &str = "home/gpu-profile-baselines/main.json";

fn a_slower_function_fails_the_gate_and_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run(FAST, "--save-baseline main").exits(0);
    let saved = fs::read(sandbox.path(MAIN)).unwrap();
    sandbox.gated(FAST, "--baseline main").exits(0).says("Gate passed");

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
    sandbox.gated(FAST, "--baseline main no-such-benchmark").exits(2).says("nothing was compared");
    assert_eq!(fs::read(sandbox.path(MAIN)).unwrap(), saved);

    let benchmark = &sandbox.json(MAIN)["benchmarks"][0];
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
    assert!(sandbox.path("home/report/index.html").exists());
    let theirs =
        sandbox.json("home/job/new/estimates.json")["median"]["point_estimate"].as_f64().unwrap();
    assert!((0.4..2.5).contains(&(theirs / time(&sandbox.report(), "job"))));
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
    assert_eq!(sandbox.gated(plan, "--test").exits(0).out.matches("Success").count(), 3);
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

fn a_filtered_run_keeps_the_other_benchmarks() {
    let sandbox = Sandbox::new();
    let plan = "job 100 one\njob 100 two";
    sandbox.run(plan, "--save-baseline main").exits(0);
    let before = sandbox.json(MAIN)["benchmarks"].clone();
    assert!(!sandbox.run(plan, "--save-baseline main two").exits(0).out.contains("removed"));
    let after = sandbox.json(MAIN)["benchmarks"].clone();
    assert!(after[0] == before[0] && after[1] != before[1] && after[1]["name"] == "two");

    sandbox.run(plan, "--discard-baseline one").exits(0);
    assert!(time(&sandbox.report(), "one > varied") > 0.0);
    assert!(!sandbox.path("home/gpu-profile-baselines/base.json").exists());

    sandbox.run("job 100 two", "--save-baseline main").exits(0).says("removed");
    assert_eq!(sandbox.json(MAIN)["benchmarks"].as_array().unwrap().len(), 1);
}

fn new_removed_and_oddly_named_benchmarks_are_told_apart() {
    let sandbox = Sandbox::new();
    // criterion cuts both the folder and the title of these two down to the same text.
    let [first, second] = [1, 2].map(|end| format!("a/b <é> {}{end}", "x".repeat(120)));
    sandbox.run(&format!("job 100 {first}\njob 10000 {second}"), "--save-baseline a/B").exits(0);
    sandbox.gated(&format!("job 10000 {second}\njob 100 added"), "--baseline a/B").exits(0);
    let report = sandbox.report();
    assert_eq!(row(&report, &first)["verdict"], "removed");
    assert_eq!(row(&report, "added")["verdict"], "new");
    assert!(row(&report, &second)["change"].is_object());
}

fn an_exported_baseline_serves_another_folder() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    let file = here.path("ci/baseline.json");
    Run::of(here.bench(FAST, "").env("GPU_PROFILE_EXPORT", &file)).exits(0);
    let mut gated = there.bench(SLOW, "");
    gated.env("GPU_PROFILE_BASELINE", &file).env("GPU_PROFILE_GATE", GATE);
    Run::of(&mut gated).exits(1);

    let mut other = here.json("ci/baseline.json");
    other["benchmarks"][0]["conditions"]["adapter"] = "Card B".into();
    fs::write(&file, other.to_string()).unwrap();
    Run::of(&mut gated).exits(2).says("the adapter was `Card B`");
    Run::of(gated.env("GPU_PROFILE_ALLOW_MISMATCH", "1")).exits(1);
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
