//! Benchmarks on a watched device, with all timestamps and with those of passes alone.

use crate::sandbox::{GATE, MAIN, Run, Sandbox, row, time};

crate::tests! {
    a_slower_kernel_of_a_library_is_named,
    passes_are_not_split_unasked,
    all_of_the_routine_is_timed_and_nothing_else,
    work_that_outlasts_the_routine_gives_no_time,
    a_plain_baseline_judges_only_rows_that_are_timed_alike,
}

const TIERS: [&str; 2] = ["watched\n", "watched\npass-timestamps\n"];

fn a_slower_kernel_of_a_library_is_named() {
    for tier in TIERS {
        let sandbox = Sandbox::new();
        let plan = |rounds| format!("{tier}library {rounds} library\nthread {rounds} thread");
        let bench = |rounds, args| {
            let mut bench = sandbox.bench(&plan(rounds), args);
            bench.env("GPU_PROFILE_JUDGE", "time");
            bench.envs((tier == TIERS[1]).then_some(("GPU_PROFILE_KERNELS", "on")));
            bench
        };
        Run::of(&mut bench(100, "--save-baseline main")).exits(0);
        sandbox.calm(MAIN);
        let run = Run::of(bench(60000, "--baseline main").env("GPU_PROFILE_GATE", GATE)).exits(1);
        run.says("regressed in library: kernel heavy accounts")
            .says("regressed in thread: kernel heavy accounts")
            .says("Gate failed: 2 regressions.");

        let report = sandbox.report();
        let light = row(&report, "library > compute pass > light");
        assert_eq!(light["now"]["calls"], 2.0);
        assert!(light["change"].is_object(), "another hash made it a new row: {light}");
        assert_eq!(row(&report, "library > compute pass")["now"]["calls"], 1.0);
    }
}

fn passes_are_not_split_unasked() {
    let sandbox = Sandbox::new();
    let plan = format!("{}library 100 library", TIERS[1]);
    sandbox.timed(&plan, "--sample-size 10").exits(0).says("GPU_PROFILE_KERNELS=on");
    let report = sandbox.report();
    assert!(time(&report, "library > compute pass") > 0.0);
    assert!(row(&report, "library > compute pass > heavy")["now"].is_null());
}

fn all_of_the_routine_is_timed_and_nothing_else() {
    for tier in TIERS {
        let sandbox = Sandbox::new();
        let kinds = ["unannotated", "thread", "owner", "passes-only", "setup", "thread-setup"];
        let plan = kinds.map(|kind| format!("{kind} 20000 {kind}\n")).concat();
        sandbox
            .timed(&format!("{tier}{plan}in-pass 20000 in-pass\ncold 1 cold"), "--sample-size 10")
            .exits(0);
        let report = sandbox.report();
        let heavy = time(&report, "unannotated > compute pass > heavy");
        for all in ["unannotated", "thread", "owner", "owner > owner > compute pass"] {
            assert!(time(&report, all) > heavy / 3.0, "{all} in {report:#}");
        }
        for light in
            ["passes-only", "passes-only > steady > compute pass > light", "setup", "thread-setup"]
        {
            assert!(time(&report, light) < heavy / 3.0, "{light} in {report:#}");
        }
        let note = row(&report, "thread > bystander")["notes"][0].as_str().unwrap();
        assert!(note.contains("all_threads"), "{note}");
        if tier == TIERS[0] {
            assert!(time(&report, "in-pass") < heavy / 3.0, "{report:#}");
        } else {
            assert_eq!(row(&report, "in-pass")["verdict"], "not-measured");
        }
    }
}

fn work_that_outlasts_the_routine_gives_no_time() {
    let sandbox = Sandbox::new();
    sandbox.run("watched\nlibrary 100 job", "--save-baseline main").exits(0);
    let late = sandbox.laxly_gated("watched\nlate 100 job", "--baseline main").exits(2);
    late.says("after the routine had returned");
    assert_eq!(row(&sandbox.report(), "job")["verdict"], "not-measured");
}

fn a_plain_baseline_judges_only_rows_that_are_timed_alike() {
    let sandbox = Sandbox::new();
    sandbox.run("job 100 job\nlibrary 100 library", "--save-baseline main").exits(0);
    sandbox.calm(MAIN);
    let run = sandbox.gated("watched\njob 60000 job\nlibrary 100 library", "--baseline main");
    run.exits(1).says("was timed on a plain device and is now timed on a watched device");
    let report = sandbox.report();
    assert_eq!(row(&report, "job > varied")["verdict"], "regressed");
    assert_eq!(row(&report, "library")["verdict"], "inconclusive");
}
