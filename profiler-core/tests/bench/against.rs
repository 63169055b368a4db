//! The command on real runs: two bench binaries, and captures.

use std::fs;

use crate::sandbox::{FAST, GATE, LAX, Run, Sandbox, row, time};

crate::tests! {
    two_binaries_are_paired_by_name_in_any_order,
    a_crash_or_a_hang_costs_only_its_own_benchmark,
    a_side_that_cannot_start_is_not_taken_for_an_empty_one,
    captures_are_shown_and_compared,
}

fn against(sandbox: &Sandbox, old: &str, new: &str, args: &str) -> Run {
    let binaries = [sandbox.binary("old", old), sandbox.binary("new", new)];
    Run::of(sandbox.cli(&format!("against --time 0.5 --gate {LAX} -f json {args}")).args(binaries))
}

fn two_binaries_are_paired_by_name_in_any_order() {
    let sandbox = Sandbox::new();
    let old = "job 100 gone\njob 100 same\njob 100 -slower";
    let new = "job 100 added\njob 30000 -slower\njob 100 same";
    let run = against(&sandbox, old, new, &format!("--time 2 --gate {GATE}"));
    let run = run.exits(1).says("Measuring gone (baseline only)");
    let report = run.json();
    for (way, verdict) in [("gone", "removed"), ("added", "new"), ("-slower > varied", "regressed")]
    {
        assert_eq!(row(&report, way)["verdict"], verdict, "{way}");
    }
    assert!(row(&report, "same")["change"].is_object());
    assert_eq!(report["causes"].as_array().unwrap().len(), 1);
    assert_eq!(report["causes"][0]["function"], "varied");
    assert!(!sandbox.path("home").exists() && !sandbox.path("target").exists());

    against(&sandbox, old, new, "--filter ^same").exits(0);
}

fn a_crash_or_a_hang_costs_only_its_own_benchmark() {
    let sandbox = Sandbox::new();
    let (old, new) = ("job 100 a\nhang 1 b\njob 100 c", "crash 1 a\njob 100 b\njob 100 c");
    let run = against(&sandbox, old, new, "--timeout 8").exits(2);
    let report = run
        .says("a: the candidate crashed")
        .says("out of cheese")
        .says("b: the baseline hung")
        .json();
    assert_eq!(row(&report, "a")["verdict"], "not-measured");
    assert!(time(&report, "b") > 0.0 && row(&report, "c")["change"].is_object());

    let (old, new) = ("job 100 a\njob 100 (b)+", "crash-early 1 a\njob 100 (b)+");
    let report = against(&sandbox, old, new, "").exits(2).says("no cheese to begin with").json();
    assert!(row(&report, "(b)+")["change"].is_object());
}

fn a_side_that_cannot_start_is_not_taken_for_an_empty_one() {
    let run = against(&Sandbox::new(), FAST, "broken", "").exits(2).says("the set-up failed");
    assert_eq!(row(&run.json(), "job")["verdict"], "not-measured");
}

fn captures_are_shown_and_compared() {
    let sandbox = Sandbox::new();
    Run::of(&mut sandbox.command(sandbox.binary("subject", "captures"))).exits(0);
    let run = |args: &str| Run::of(&mut sandbox.cli(args));
    run("report fast.capture").exits(0).says("varied").says("next to run");
    #[cfg(target_os = "linux")]
    {
        // The file is sparse, so it takes no room.
        std::fs::File::create(sandbox.path("huge.capture")).unwrap().set_len(900 << 20).unwrap();
        let mut limited = sandbox.command("sh");
        limited.args(["-c", "ulimit -v 2000000 && exec \"$0\" report huge.capture"]);
        Run::of(limited.arg(env!("CARGO_BIN_EXE_cargo-gpu-profile"))).exits(2).says("of memory");
    }
    run("report fast.capture --max-size 1e-7").exits(2).says("raise `--max-size`");
    assert!(
        run("report fast.capture -f trace").exits(0).json()["traceEvents"]
            .as_array()
            .unwrap()
            .len()
            >= 120
    );
    assert!(run("report fast.capture -f json").exits(0).json()["findings"].is_array());
    for file in ["out.html", "out.csv", "out.folded"] {
        run(&format!("report fast.capture -o {file}")).exits(0);
        assert!(fs::read_to_string(sandbox.path(file)).unwrap().contains("varied"), "{file}");
    }
    let slices = |stretch: &str| {
        let trace = run(&format!("report fast.capture -f trace {stretch}")).exits(0).json();
        trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["cat"] == "gpu.pass").count()
    };
    assert_eq!(slices("--to 2ms") + slices("--from 0.002"), slices("--from 0"));
    assert!(slices("--to 0.000001ms") < slices("--to 1000"));
    run("report fast.capture --from 2ms").exits(0).says("This is the part from 2.00 ms to");
    run("report fast.capture --from 1000").exits(2).says("past the end of the run");
    run("report fast.capture --from 2 --to 1").exits(2).says("later than --from");
    run("report fast.capture -o out.svg").exits(2).says("\"svg\" is no format");
    run("report fast.capture -o trace.json").exits(0);
    run("report trace.json").exits(2).says("is a Chrome trace");
    run("diff empty.capture fast.capture").exits(2).says("empty.capture holds no calls");
    run(&format!("diff fast.capture fast.capture -g {LAX}")).exits(0).says("no reference kernel");
    run("diff fast.capture fast.capture -o fast.capture/out.md").exits(2).says("varied");
    let mut cut = fs::read(sandbox.path("fast.capture")).unwrap();
    cut.pop();
    fs::write(sandbox.path("cut.capture"), cut).unwrap();
    run("diff fast.capture cut.capture").says("in the new capture: The capture was cut short");
    run(&format!("diff fast.capture slow.capture -g {GATE}"))
        .exits(1)
        .says("regressed in submits: varied (");
}
