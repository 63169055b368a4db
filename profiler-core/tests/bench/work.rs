//! Verdicts on counted work, from counting runs that the harness starts.

use std::fs;
use std::process::Command;

use crate::sandbox::{LAX, MAIN, Run, Sandbox, row, time};
use crate::scene::PLANTED;

crate::tests! {
    each_planted_regression_is_named,
    a_software_driver_is_judged_by_work_and_shows_its_times,
    counts_depend_neither_on_the_machine_nor_on_the_filter,
    each_loop_counts_its_routine_and_nothing_else,
    counts_that_vary_are_not_unchanged,
    a_failed_counting_run_stops_only_a_verdict_on_work,
    namesakes_and_long_names_get_their_own_counts,
    against_judges_by_work,
    captures_of_counting_runs_are_compared,
}

fn by_work(sandbox: &Sandbox, plan: &str, args: &str) -> Command {
    let mut bench = sandbox.bench(plan, args);
    bench.env("GPU_PROFILE_JUDGE", "work");
    bench.envs(args.starts_with("--baseline").then_some(("GPU_PROFILE_GATE", "0.1%")));
    bench
}

fn run(sandbox: &Sandbox, plan: &str, args: &str) -> Run {
    Run::of(&mut by_work(sandbox, &format!("watched\n{plan}"), args))
}

fn each_planted_regression_is_named() {
    let sandbox = Sandbox::new();
    run(&sandbox, "scene 16 frame", "--save-baseline main").exits(0);
    let mut unchanged = by_work(&sandbox, "watched\nscene 16 frame", "--baseline main");
    Run::of(unchanged.env("GPU_PROFILE_GATE", "0%, strict")).exits(0);
    assert!(!sandbox.path("home/frame").exists(), "criterion timed it");
    for (change, words) in PLANTED {
        let out =
            run(&sandbox, &format!("scene:{change} 16 frame"), "--baseline main").exits(1).out;
        let causes: Vec<_> = out.lines().filter(|line| line.starts_with("regressed")).collect();
        let is_named = causes.len() == 1 && words.iter().all(|word| causes[0].contains(word));
        assert!(is_named, "{change} needs {words:?} in {out}");
    }
}

fn a_software_driver_is_judged_by_work_and_shows_its_times() {
    let sandbox = Sandbox::new();
    let bench = |rounds: u32, args: &str| {
        let mut bench = sandbox.bench(&format!("watched\njob {rounds} job"), args);
        bench.env("GPU_PROFILE_GATE", "0.1%").env("GPU_PROFILE_TRACE", "trace.json");
        Run::of(bench.args(["--sample-size", "10"]))
    };
    bench(1000, "--save-baseline main");
    bench(1000, "--baseline main").exits(0);
    bench(1005, "--baseline main").exits(1).says("regressed in job: kernel heavy: work +0.");
    let report = sandbox.report();
    assert!(time(&report, "job > varied") > 0.0);
    assert_eq!(row(&report, "job > steady")["verdict"], "unchanged");
    assert_eq!(report["causes"][0]["function"], "varied");
    assert!(!sandbox.path("trace-2.json").exists(), "a counting run wrote the user's outputs");
    Run::of(&mut sandbox.cli("diff main new --gate 0.1%")).exits(1).says("integer operations");
}

fn counts_depend_neither_on_the_machine_nor_on_the_filter() {
    let sandbox = Sandbox::new();
    // Both benchmarks advance one counter of calls.
    let plan = "watched\nrare 200 first\nrare 300 second";
    Run::of(&mut by_work(&sandbox, plan, "--save-baseline main")).exits(0);
    let mut other = by_work(&sandbox, plan, "--save-baseline other second");
    Run::of(other.envs([("LP_NUM_THREADS", "7"), ("LP_NATIVE_VECTOR_WIDTH", "128")])).exits(0);
    let other = sandbox.json(&MAIN.replace("main", "other"));
    assert_eq!(sandbox.json(MAIN)["benchmarks"][1], other["benchmarks"][0]);
}

fn each_loop_counts_its_routine_and_nothing_else() {
    let sandbox = Sandbox::new();
    // The dispatches and submissions of each, where a dispatch has 1,024 invocations.
    let kinds = [
        ("job", 2.0, 0.0),
        ("setup", 1.0, 0.0),
        ("thread-setup", 1.0, 0.0),
        ("cold", 1.0, 0.0),
        ("passes-only", 1.0, 0.0),
        ("in-pass", 1.0, 0.0),
        ("submits", 2.0, 2.0),
        ("thread", 3.0, 1.0),
    ];
    let plan = kinds.map(|(kind, ..)| format!("{kind} 10 {kind}\n")).concat();
    run(&sandbox, &plan, "").exits(0);
    let report = sandbox.report();
    for (kind, dispatches, submissions) in kinds {
        let now = |key: &str| row(&report, kind)["counts"][key][1].as_f64().unwrap_or(0.0);
        let counts = ["dispatches", "invocations", "submissions", "waits", "buffers"].map(now);
        let expected = [dispatches, 1024.0 * dispatches, submissions, 0.0, 0.0];
        assert_eq!(counts, expected, "{kind}");
    }
}

fn counts_that_vary_are_not_unchanged() {
    let sandbox = Sandbox::new();
    run(&sandbox, "random 10 job", "--save-baseline main").exits(0);
    run(&sandbox, "random 10 job", "--baseline main").says("a second run gave other counts");
    let report = sandbox.report();
    assert_eq!(row(&report, "job > steady")["verdict"], "unchanged");
    assert_eq!(row(&report, "job > uploaded bytes")["count"]["varies"], true);
    assert_ne!(row(&report, "job > uploaded bytes")["verdict"], "unchanged");
}

fn a_failed_counting_run_stops_only_a_verdict_on_work() {
    let sandbox = Sandbox::new();
    let bench = |kind: &str, judge: &str, args: &str| {
        let mut bench = sandbox.bench(&format!("watched\n{kind} 100 job"), args);
        bench.args(["--sample-size", "10"]).env("GPU_PROFILE_JUDGE", judge);
        Run::of(bench.env("GPU_PROFILE_GATE", LAX))
    };
    bench("job", "", "--save-baseline main");
    bench("shy", "", "--baseline main")
        .exits(2)
        .says("its work cannot be judged")
        .says("not in public");
    bench("shy", "time", "--baseline main").exits(0).says("only its time is judged");
    bench("late", "work", "--baseline main").exits(2).says("after the routine had returned");
    bench("job", "speed", "--baseline main").exits(2).says("write `time` or `work`");

    let plain = Run::of(&mut by_work(&sandbox, "job 100 job", "--baseline main"));
    plain.exits(2).says("a plain device has only times");
    Run::of(&mut by_work(&sandbox, "broken", "")).exits(2).says("the set-up failed");
}

fn namesakes_and_long_names_get_their_own_counts() {
    let sandbox = Sandbox::new();
    let [a, b] = ["A", "B"].map(|end| format!("{}{end}", "x".repeat(110)));
    let plan = format!("setup 1 (a)+\nthrice 1 (a)+\nsetup 1 {a}\nthrice 1 {b}\nconstant 1 host");
    run(&sandbox, &plan, "").exits(0).says("does not use `iter_gpu`");
    let report = sandbox.report();
    for (name, dispatches) in [("(a)+", 1.0), ("(a)+ #2", 3.0), (&a, 1.0), (&b, 3.0)] {
        assert_eq!(row(&report, name)["counts"]["dispatches"][1], dispatches, "{name}");
    }
}

fn against_judges_by_work() {
    let sandbox = Sandbox::new();
    let old = sandbox.binary("old", "watched\njob 1000 job");
    let new = sandbox.binary("new", "watched\njob 1005 job");
    for judge in ["", "work"] {
        let mut against = sandbox.cli("against --time 0.1 --gate 0.1% -f json");
        let run = Run::of(against.args([&old, &new]).env("GPU_PROFILE_JUDGE", judge)).exits(1);
        let report = run.json();
        assert_eq!(report["causes"][0]["kernel"], "heavy");
        assert_eq!(row(&report, "job")["now"].is_null(), judge == "work");
    }
}

fn captures_of_counting_runs_are_compared() {
    let sandbox = Sandbox::new();
    for change in ["none", "again", "transposed", "upload"] {
        let mut program = sandbox.command(sandbox.binary("program", &format!("capture {change}")));
        Run::of(program.env("GPU_PROFILE_COUNTS", "on")).exits(0);
    }
    let diff =
        |new: &str| Run::of(&mut sandbox.cli(&format!("diff none.capture {new}.capture -g 0.1%")));
    diff("again").exits(0);
    diff("transposed").exits(1).says("regressed in run: kernel fill: work +");
    diff("upload").exits(1).says("regressed in run: uploaded bytes went from 0 B to 4.00 KiB");

    fs::remove_file(sandbox.path("again.capture")).unwrap();
    Run::of(&mut sandbox.command(sandbox.binary("program", "capture again"))).exits(0);
    diff("again").exits(2).says("one capture has counts and the other times");
}
