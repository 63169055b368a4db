//! A profiled build does no harm to the user's own, and says so where it cannot be made.

use std::fs;
use std::process::Command;

use crate::workspace::{Finish, Finished, Workspace, copy};

#[test]
fn plain_and_profiled_builds_alternate_without_rebuilding() {
    let workspace = Workspace::take();
    let manifests =
        || ["Cargo.toml", "Cargo.lock"].map(|it| fs::read(workspace.root.join(it)).unwrap());
    let (before, line) = (manifests(), "run --locked --offline -p on-31 add watched");
    workspace.cargo("build -p on-31").finish().succeeded();
    for round in 0..2 {
        let (profiled, plain) = (workspace.profile(line).finish(), workspace.cargo(line).finish());
        assert_eq!(profiled.succeeded().out, "watched true\n");
        assert_eq!(plain.succeeded().out, "watched false\n");
        assert!(!plain.err.contains("Compiling"), "{plain:?}");
        assert!(round == 0 || !profiled.err.contains("Compiling"), "{profiled:?}");
    }
    assert!(manifests() == before);
}

#[test]
fn two_runs_at_once_keep_their_results_apart() {
    let workspace = Workspace::take();
    let start = |steps| workspace.profile(&format!("run -p on-31 {steps}")).spawn().unwrap();
    let children = [start("add sleep"), start("add add sleep")];
    let [one, two] = children.map(|child| Finished::from(child.wait_with_output().unwrap()));
    assert_ne!(one.timed("add", 1).path("capture: "), two.timed("add", 2).path("capture: "));
}

#[cfg(unix)]
#[test]
fn the_users_wrapper_and_browser_are_used() {
    use std::os::unix::fs::PermissionsExt;

    let workspace = Workspace::take();
    let (script, log) = (workspace.root.join("note.sh"), workspace.root.join("note.sh.log"));
    fs::write(&script, "#!/bin/sh\necho \"$@\" >>\"$0.log\"\nexec \"$@\"\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let noted = |command: &mut Command| {
        fs::write(&log, "").unwrap();
        let source = workspace.root.join("on-31/main.rs");
        fs::write(&source, fs::read(&source).unwrap()).unwrap();
        command.finish().succeeded().timed("add", 1);
        fs::read_to_string(&log).unwrap()
    };
    let mut by_variable = workspace.profile("run -p on-31 add");
    assert!(noted(by_variable.env("RUSTC_WRAPPER", &script)).contains("--crate-name on_31"));
    let mut by_config =
        workspace.profile("run --config build.rustc-wrapper='./note.sh' -p on-31 add");
    assert!(noted(by_config.env_remove("RUSTC_WRAPPER")).contains("--crate-name on_31"));

    let run = workspace.profile("run --open -p on-31 add").env("BROWSER", &script).finish();
    // The browser is not waited for.
    let is_open = || fs::read_to_string(&log).unwrap().contains(run.path("report: "));
    let wait = || std::thread::sleep(std::time::Duration::from_millis(100));
    assert!((0..600).any(|_| is_open() || (wait(), false).1));
}

#[test]
fn the_browser_is_refused_with_the_other_way() {
    let run = Workspace::take().profile("run -p on-31 --target wasm32-unknown-unknown").finish();
    run.exited(2).said("`gpu_profile::instance`");
}

/// Profiles `on-31` with wgpu from `source`, and puts the lock file back.
fn run_patched(workspace: &Workspace, source: &str) -> Finished {
    let lock = workspace.root.join("Cargo.lock");
    let before = fs::read(&lock).unwrap();
    let mut command = workspace.profile("run -p on-31 --config");
    let run = command.arg(format!("patch.crates-io.wgpu.{source}")).arg("add").finish();
    fs::write(lock, before).unwrap();
    run
}

#[test]
fn a_wgpu_that_does_not_fit_is_refused_with_the_other_way() {
    let workspace = Workspace::take();
    let fork = workspace.root.with_file_name("unfit-wgpu");
    copy(&workspace.wgpu_source(), &fork);
    let file = fork.join("src/api/command_encoder.rs");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("fn as_hal_mut", "fn raw"))
        .unwrap();
    let run = run_patched(&workspace, &format!("path='{}'", fork.display()));
    run.exited(101).said("has no method `as_hal_mut`").said("`gpu_profile::instance`");
}

#[test]
#[ignore = "it compiles the profiler three times"]
fn wgpu_may_come_from_a_path_or_from_git() {
    let workspace = Workspace::take();
    let fork = workspace.root.with_file_name("forked wgpu");
    copy(&workspace.wgpu_source(), &fork);
    let path = format!("path='{}'", fork.display());
    run_patched(&workspace, &path).succeeded().timed("add", 1);
    assert!(!run_patched(&workspace, &path).succeeded().err.contains("Compiling"));

    let file = fork.join("src/api/instance.rs");
    let start = "pub fn new(desc: InstanceDescriptor) -> Self {";
    let edited = fs::read_to_string(&file)
        .unwrap()
        .replace(start, &format!("{start} std::println!(\"forked\");"));
    fs::write(&file, edited).unwrap();
    assert_eq!(run_patched(&workspace, &path).succeeded().timed("add", 1).out, "forked\n");

    for line in [
        "init",
        "add -A",
        "-c user.name=test -c user.email=test@example.invalid commit --allow-empty -m fork",
    ] {
        Command::new("git").args(line.split(' ')).current_dir(&fork).finish().succeeded();
    }
    let git = format!("git='file://{}'", fork.display().to_string().replace(' ', "%20"));
    assert_eq!(run_patched(&workspace, &git).succeeded().timed("add", 1).out, "forked\n");
}

#[test]
#[ignore = "it compiles all of wgpu again"]
fn link_time_optimisation_and_the_users_flags_work() {
    let workspace = Workspace::take();
    let mut command = workspace.profile("run --profile lto -p with-library");
    let run = command.env("RUSTFLAGS", "-D warnings -C force-frame-pointers").finish();
    run.succeeded().timed("of_the_library", 1);
}
