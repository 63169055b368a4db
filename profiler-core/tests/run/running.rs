//! What a profiled run records, and what it leaves to the program.

use std::io::Write;
use std::process::Stdio;

use crate::workspace::{Finish, Finished, Workspace};

#[test]
fn every_supported_wgpu_is_profiled_with_hal_intact() {
    let workspace = Workspace::take();
    for version in [31, 30, 29] {
        let run = workspace.profile(&format!("run -p on-{version} hal add add sum")).finish();
        run.succeeded().timed("add", 2).said("`as_hal_mut` are not timed");
        run.said("create view");
        assert_eq!(run.out, "sum 2\n");
    }
}

#[test]
fn each_texture_has_its_own_life() {
    let workspace = Workspace::take();
    for version in [31, 30, 29] {
        let mut command = workspace.profile(&format!("run -p on-{version} textures sleep add"));
        let run = command.env("GPU_PROFILE_FULL_SUMMARY", "on").finish();
        let words = run.succeeded().err.split_whitespace().collect::<Vec<_>>().join(" ");
        for row in
            ["first 1 1 0 B 1.00 KiB", "second 1 1 0 B 1.00 KiB", "depth 1 0 ≥ 768 B ≥ 768 B"]
        {
            assert!(words.contains(row), "{row}: {run:?}");
        }
    }
}

#[test]
fn the_users_own_capture_is_written_too() {
    let workspace = Workspace::take();
    let own = workspace.root.join("own.gpuprof");
    let run = workspace.profile("run -p on-31 churn").env("GPU_PROFILE_CAPTURE", &own).finish();
    run.succeeded().timed("churn", 1);
    assert_eq!(gpu_profile::Timeline::load(own).unwrap().summary().kernels().count(), 1);
}

#[test]
fn threads_may_make_resources_at_once_in_a_wgpu_without_std() {
    let run = Workspace::take().profile("run -p on-29 threads add").finish();
    run.succeeded().timed("add", 1).said("8,001 new buffers");
}

#[test]
fn every_supported_wgpu_is_counted() {
    let workspace = Workspace::take();
    for version in [31, 30, 29] {
        let counted =
            workspace.profile(&format!("run -p on-{version} --counts hal add sum")).finish();
        assert_eq!((&*counted.succeeded().out, counted.timed_calls("add")), ("sum 1\n", None));
        counted.said("values[id.x] += 1u;");
        assert_eq!(counted.err.matches("Counts on").count(), 1, "{counted:?}");
    }
}

#[test]
fn the_program_keeps_its_streams_arguments_and_exit_code() {
    let workspace = Workspace::take();
    let mut command = workspace.profile("run --kernels -p on-31 -- add --open -- echo exit");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed").unwrap();
    let run = Finished::from(child.wait_with_output().unwrap());
    assert_eq!(run.exited(7).timed("add", 1).out, "--open\n--\ntyped");

    let page = std::fs::read_to_string(workspace.root.join(run.path("report: "))).unwrap();
    assert!(page.starts_with("<!doctype html>"));
    let again = workspace.profile(&format!("report {}", run.path("capture: "))).finish();
    assert!(again.succeeded().out.lines().any(|line| line.starts_with("add ")), "{again:?}");
}

#[test]
fn a_run_that_ends_badly_has_a_profile_too() {
    let workspace = Workspace::take();
    workspace.profile("run -p on-31 add panic").finish().exited(101).timed("add", 1);
    let crashed = workspace.profile("run -p on-31 add sleep add sleep add sleep crash").finish();
    assert!(crashed.code != Some(0) && crashed.timed_calls("add") >= Some(1), "{crashed:?}");
    crashed.said("cut short");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_program_and_not_the_report() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;

    // A background job ignores Ctrl-C, and so would the program. A handler is not inherited.
    let always = std::sync::Arc::new(true.into());
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, always).unwrap();
    let workspace = Workspace::take();
    // A terminal signals the whole group, and `kill` only the command.
    for (signal, group, code) in [("-INT", "-", 130), ("-TERM", "", 143)] {
        let mut child = workspace.profile("run -p on-31 forever").process_group(0).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "running");
        let kill = format!("kill {signal} {group}{}", child.id());
        std::process::Command::new("sh").args(["-c", &kill]).finish().succeeded();
        let run = Finished::from(child.wait_with_output().unwrap());
        assert!(run.exited(code).timed_calls("add") >= Some(1), "{run:?}");
    }
}

#[test]
fn duration_ends_a_loop_and_delay_skips_the_start() {
    let workspace = Workspace::take();
    let run = workspace.profile("run -p on-31 --duration 5 forever").finish();
    assert!(run.succeeded().timed_calls("add") >= Some(1), "{run:?}");
    assert!(!run.err.contains("cut short"), "{run:?}");
    workspace.profile("run -p on-31 --delay 1 sleep add").finish().succeeded().timed("add", 1);
    let skipped = workspace.profile("run -p on-31 --delay 1000 add").finish();
    assert_eq!(skipped.succeeded().timed_calls("add"), None);
    workspace.profile("test --duration 1").finish().exited(2).said("only `run`");
}

#[test]
fn a_run_without_gpu_work_says_so() {
    Workspace::take().profile("run -p on-31").finish().succeeded().said("there is no profile");
}

#[test]
fn tests_are_profiled_together() {
    let run = Workspace::take().profile("test -p on-31 -- --test-threads=1").finish();
    run.succeeded().timed("add", 1).timed("churn", 1);
    assert!(run.out.contains("2 passed") && !run.err.contains("is taken"), "{run:?}");
}

#[test]
fn benchmarks_are_profiled() {
    let run = Workspace::take().profile("bench --profile dev -p on-31 --bench add").finish();
    run.succeeded().timed("add", 1);
}

#[test]
fn filters_snapshots_and_inspections_need_no_edit() {
    let workspace = Workspace::take();
    let filtered = workspace.profile("run -p on-31 --filter=-churn add churn").finish();
    assert_eq!(filtered.succeeded().timed("add", 1).timed_calls("churn"), None);

    let snapshot = workspace.root.join("gpu-profile-snapshots/add.gpusnap");
    let _ = std::fs::remove_file(&snapshot);
    workspace.profile("run -p on-31 --snapshot add add churn").finish().succeeded();
    assert!(snapshot.exists() && !snapshot.with_file_name("churn.gpusnap").exists());

    let run = workspace.profile("run -p on-31 --inspect=1 add add churn").finish();
    let inspected = workspace.root.join(run.succeeded().path("$ cargo gpu-profile inspect "));
    assert!(inspected.ends_with("churn.gpusnap") && run.out.is_empty(), "{run:?}");
    assert!(inspected.exists() && !inspected.with_file_name("add.gpusnap").exists());
    run.said("* 3u + round");
}

#[test]
fn the_attribute_shows_although_no_crate_names_a_wgpu_version() {
    let workspace = Workspace::take();
    for line in ["run -p with-library", "test -p library --doc"] {
        workspace.profile(line).finish().succeeded().timed("of_the_library", 1);
    }
}

#[test]
fn a_program_with_a_profiler_of_its_own_collects_as_before() {
    let run = Workspace::take().profile("run -p with-profiler").finish();
    run.succeeded().timed("of_the_program", 1).timed("of_the_library", 1);
    assert_eq!(run.out, "collected 1\ncollected 1\n");
}
