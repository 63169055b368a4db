//! The command on real runs: two bench binaries, a git revision, and captures.

use std::fs;

use gpu_profile::wgpu;

use crate::sandbox::{FAST, GATE, Run, SLOW, Sandbox, row, time};
use crate::subject::{self, Kernel};

crate::tests! {
    two_binaries_are_paired_by_name_in_any_order,
    a_crash_or_a_hang_costs_only_its_own_benchmark,
    a_side_that_cannot_start_is_not_taken_for_an_empty_one,
    captures_are_shown_and_compared,
    #[cfg(unix)]
    a_revision_is_built_without_touching_the_checkout,
}

fn against(sandbox: &Sandbox, old: &str, new: &str, args: &str) -> Run {
    let binaries = [sandbox.binary("old", old), sandbox.binary("new", new)];
    Run::of(sandbox.cli(&format!("against --time 0.5 --gate {GATE} -f json {args}")).args(binaries))
}

fn two_binaries_are_paired_by_name_in_any_order() {
    let sandbox = Sandbox::new();
    let old = "job 100 gone\njob 100 same\njob 100 -slower";
    let new = "job 100 added\njob 10000 -slower\njob 100 same";
    let run = against(&sandbox, old, new, "").exits(1).says("Measuring gone (baseline only)");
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
    let profiler = subject::attach(wgpu::Features::all());
    for (name, rounds) in [("fast.capture", 100), ("slow.capture", 10000)] {
        let kernel = Kernel::new(profiler.device(), rounds);
        (0..40).for_each(|_| subject::submits(&profiler, &kernel));
        profiler.collect().unwrap().save(sandbox.path(name)).unwrap();
    }
    let run = |args: &str| Run::of(&mut sandbox.cli(args));
    run("report fast.capture").exits(0).says("varied").says("idle");
    run("report fast.capture --max-size 1e-7").exits(2).says("raise `--max-size`");
    assert!(
        run("report fast.capture -f trace").exits(0).json()["traceEvents"]
            .as_array()
            .unwrap()
            .len()
            >= 120
    );
    for file in ["out.html", "out.csv", "out.folded"] {
        run(&format!("report fast.capture -o {file}")).exits(0);
        assert!(fs::read_to_string(sandbox.path(file)).unwrap().contains("varied"), "{file}");
    }
    run("report fast.capture -o out.svg").exits(2).says("\"svg\" is no format");
    run("report fast.capture -o trace.json").exits(0);
    run("report trace.json").exits(2).says("is a Chrome trace");
    profiler.collect().unwrap().save(sandbox.path("empty.capture")).unwrap();
    run("diff empty.capture fast.capture").exits(2).says("empty.capture holds no calls");
    run("diff fast.capture fast.capture").exits(0).says("no reference kernel");
    run("diff fast.capture fast.capture -o fast.capture/out.md").exits(2).says("varied");
    let mut cut = fs::read(sandbox.path("fast.capture")).unwrap();
    cut.pop();
    fs::write(sandbox.path("cut.capture"), cut).unwrap();
    run("diff fast.capture cut.capture").says("in the new capture: The capture was cut short");
    run(&format!("diff fast.capture slow.capture -g {GATE}"))
        .exits(1)
        .says("regressed in submits: varied (");
}

/// The project's bench only hands over to one of ours, which saves building wgpu for it.
#[cfg(unix)]
fn a_revision_is_built_without_touching_the_checkout() {
    use std::process::Stdio;
    use std::time::Duration;

    let sandbox = Sandbox::new();
    let write = |path: &str, text: &str| {
        fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
        fs::write(sandbox.path(path), text).unwrap();
    };
    let hand_over_to = |name: &str, plan: &str| {
        let source = format!(
            "fn main() {{
                println!(\"{{}}\", std::hint::black_box(\"<gpu-profile paired protocol 1>\").len());
                let mut command = std::process::Command::new({:?});
                panic!(\"{{}}\", std::os::unix::process::CommandExt::exec(command.args(std::env::args().skip(1))));
            }}",
            sandbox.binary(name, plan)
        );
        write("project/benches/gpu.rs", &source);
    };
    let git = |args: &str| {
        let identity =
            ["-C", "project", "-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        Run::of(sandbox.command("git").args(identity).args(args.split(' '))).exits(0).out
    };
    let package =
        |name: &str| format!("[workspace]\n[package]\nname = '{name}'\nedition = '2021'\n");
    write("neighbour/Cargo.toml", &package("neighbour"));
    write("neighbour/src/lib.rs", "");
    let rest = "[dependencies]\nneighbour.path = '../neighbour'\n[[bench]]\nname = 'gpu'\nharness = false\n\
                [[bench]]\nname = 'plain'\nharness = false\n";
    write("project/Cargo.toml", &(package("demo") + rest));
    write("project/benches/plain.rs", "fn main() { panic!(\"not one of ours\") }");
    write("project/.gitignore", "target\nCargo.lock\n");
    hand_over_to("old", FAST);
    for args in ["init -q", "add .", "commit -q --no-gpg-sign -m first"] {
        git(args);
    }
    hand_over_to("new", SLOW);
    let state = || (git("status --porcelain"), git("worktree list"), git("reflog"), git("diff"));
    let before = state();
    let command = |args: &str| {
        let mut command =
            sandbox.cli(&format!("against {args} --time 0.5 --gate {GATE} --offline"));
        command.current_dir(sandbox.path("project"));
        command
    };

    Run::of(&mut command("HEAD"))
        .exits(1)
        .says("regressed in job: varied")
        .says(&git("rev-parse HEAD")[..10]);
    Run::of(&mut command("no-such-branch")).exits(2).says("does not know the revision");

    // Interrupted while one side hangs.
    sandbox.binary("new", "hang 1 job");
    let pid_files = ["old.pid", "new.pid"].map(|file| sandbox.path(file));
    pid_files.iter().for_each(|file| fs::remove_file(file).unwrap());
    let mut child = command("HEAD").stderr(Stdio::null()).spawn().unwrap();
    let pids = loop {
        let pids = pid_files.each_ref().map(|file| fs::read_to_string(file).unwrap_or_default());
        if pids.iter().all(|pid| !pid.is_empty()) {
            break pids;
        }
        assert!(child.try_wait().unwrap().is_none(), "the command ended by itself");
        std::thread::sleep(Duration::from_millis(50));
    };
    let kill =
        |args: String| Run::of(sandbox.command("sh").args(["-c", &format!("kill {args}")])).code;
    assert_eq!(kill(format!("-INT {}", child.id())), Some(0));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(pids.iter().all(|pid| kill(format!("-0 {pid}")) != Some(0)), "a side is still running");
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    assert!(sandbox.path("neighbour/Cargo.toml").exists());
    assert_eq!(state(), before);
}
