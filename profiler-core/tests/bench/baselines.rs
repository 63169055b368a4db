//! What runs leave in baseline files, and what the gate then makes of those.

use std::fs;
use std::process::Stdio;

use gpu_profile::regression::Baseline;

use crate::sandbox::{FAST, GATE, LAX, MAIN, Run, SLOW, Sandbox, time};

crate::tests! {
    a_filtered_run_keeps_the_other_benchmarks,
    an_exported_baseline_serves_another_folder,
    only_a_filter_excuses_a_benchmark_that_did_not_run,
    a_run_of_nothing_does_not_pass_on_old_results,
    a_gated_run_does_not_make_its_regression_the_standard,
    a_saved_run_is_judged_without_criterions_samples,
    benches_that_save_at_once_all_get_in,
    relative_folders_are_one_for_the_workspace,
}

fn diff(sandbox: &Sandbox) -> Run {
    Run::of(&mut sandbox.cli(&format!("diff main pr --gate {LAX}")))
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

fn an_exported_baseline_serves_another_folder() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    let file = here.path("ci/baseline.json");
    Run::of(here.bench(FAST, "").env("GPU_PROFILE_EXPORT", &file)).exits(0);
    here.calm("ci/baseline.json");
    let mut gated = there.bench(SLOW, "");
    gated.env("GPU_PROFILE_BASELINE", &file).env("GPU_PROFILE_GATE", GATE);
    let saved = Baseline::load(&file).unwrap();
    Run::of(gated.env("GPU_PROFILE_EXPORT", &file)).exits(1);
    assert_eq!(Baseline::load(&file).unwrap(), saved);
    Run::of(gated.env("GPU_PROFILE_EXPORT", "1")).exits(2).says("name a file");
    gated.env("GPU_PROFILE_EXPORT", "off");

    let mut other = here.json("ci/baseline.json");
    other["benchmarks"][0]["conditions"]["adapter"] = "Card B".into();
    fs::write(&file, other.to_string()).unwrap();
    Run::of(&mut gated).exits(2).says("the adapter was `Card B`");
    Run::of(gated.env("GPU_PROFILE_ALLOW_MISMATCH", "1")).exits(1);
    assert!(!there.path("off").exists());
}

fn only_a_filter_excuses_a_benchmark_that_did_not_run() {
    let sandbox = Sandbox::new();
    sandbox.run("job 100 keep\njob 100 sort", "--save-baseline main").exits(0);
    let gone = "sort: it is in the baseline and did not run";
    sandbox.laxly_gated("job 100 keep", "--baseline main").exits(2).says(gone);
    sandbox.laxly_gated("job 100 keep", "--baseline main keep|sort").exits(2).says(gone);
    sandbox.run("job 100 keep", "--save-baseline pr keep").exits(0);
    diff(&sandbox).exits(0).says("1 benchmark filtered out");
    sandbox.run("job 100 keep", "--save-baseline pr").exits(0);
    diff(&sandbox).exits(2).says(gone);
}

fn a_run_of_nothing_does_not_pass_on_old_results() {
    let sandbox = Sandbox::new();
    sandbox.run(FAST, "--save-baseline main").exits(0);
    for (plan, filter) in [("", ""), (SLOW, "typo")] {
        fs::copy(sandbox.path(MAIN), sandbox.path(MAIN).with_file_name("pr.json")).unwrap();
        diff(&sandbox).exits(0);
        sandbox.run(plan, &format!("--save-baseline pr {filter}")).exits(0);
        diff(&sandbox).exits(2).says("no benchmark ran");
    }
}

fn a_gated_run_does_not_make_its_regression_the_standard() {
    const BASE: &str = "home/gpu-profile-baselines/base.json";
    let sandbox = Sandbox::new();
    sandbox.gated(FAST, "").exits(2).says("there is no baseline");
    sandbox.calm(BASE);
    sandbox.gated(SLOW, "").exits(1);
    sandbox.gated(SLOW, "").exits(1);
    Run::of(sandbox.bench(SLOW, "").env("GPU_PROFILE_GATE", "false")).exits(0);
    assert_eq!(sandbox.json(BASE), sandbox.json(&BASE.replace("base.json", "new.json")));
}

fn a_saved_run_is_judged_without_criterions_samples() {
    let sandbox = Sandbox::new();
    sandbox.run(FAST, "--save-baseline main").exits(0);
    fs::remove_dir_all(sandbox.path("home/job")).unwrap();
    sandbox.laxly_gated(FAST, "--baseline main --load-baseline main").exits(0);
}

fn benches_that_save_at_once_all_get_in() {
    let sandbox = Sandbox::new();
    let children = ["a", "b", "c"].map(|name| {
        let mut bench = sandbox.command(sandbox.binary(name, &format!("job 100 {name}")));
        bench.args(["--bench", "-n", "--save-baseline", "main", name]).env_remove("CARGO");
        bench.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    assert_eq!(children.map(|mut child| child.wait().unwrap().success()), [true; 3]);
    let mut saved = sandbox.saved(MAIN);
    saved.sort();
    assert_eq!(saved, ["a", "b", "c"]);
}

fn relative_folders_are_one_for_the_workspace() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("crates/member/src")).unwrap();
    fs::create_dir_all(sandbox.path("out/release/deps")).unwrap();
    fs::write(sandbox.path("Cargo.toml"), "[workspace]\nmembers = ['crates/member']").unwrap();
    fs::write(sandbox.path("crates/member/Cargo.toml"), "[package]\nname = 'member'").unwrap();
    fs::write(sandbox.path("crates/member/src/lib.rs"), "").unwrap();
    for (variable, value) in [("CRITERION_HOME", "crit"), ("CARGO_TARGET_DIR", "out")] {
        let mut bench = sandbox.command(sandbox.binary("out/release/deps/bench", FAST));
        bench.args(["--bench", "-n", "-s", "main"]).current_dir(sandbox.path("crates/member"));
        let mut report = sandbox.cli("report main");
        for command in [&mut bench, &mut report] {
            command.env_remove("CRITERION_HOME").env(variable, value).env("CARGO", env!("CARGO"));
            Run::of(command).exits(0).says("varied");
        }
        assert!(
            sandbox.path(value).exists() && !sandbox.path("crates/member").join(value).exists()
        );
    }
}
