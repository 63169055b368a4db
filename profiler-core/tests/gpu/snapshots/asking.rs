//! The variable, the setting and the call, and what is complete and said at the end of a run.

use std::path::Path;
use std::process::Command;

use gpu_profile::Settings;
use gpu_profile::snapshot::{Snapshot, TakeError};

use super::scene::Scene;
use super::{Studio, open, words};
use crate::processes;
use crate::rig::take_turn;

#[test]
fn each_matching_kernel_is_saved_once_in_a_file_of_its_own() {
    let studio = Studio::new("blur*, -blur y, sort@3");
    let kernels =
        ["blur x", "blur y", "blur/x", "sort", "scan"].map(|name| studio.gpu.kernel(name));
    for _ in 0..4 {
        studio.gpu.run(|encoder| kernels.iter().for_each(|kernel| kernel.library(encoder)));
    }
    // Each dispatch adds one to the first word.
    let describe = |it: &Snapshot| {
        format!("{} {} {}", it.kernel, it.dispatch, words(&it.buffers[0].contents.before)[0])
    };
    assert_eq!(
        Vec::from_iter(studio.all().iter().map(describe)),
        ["blur x 1 0", "blur/x 1 2", "sort 3 13"]
    );
    assert_eq!(files(studio.folder.path()), ["blur_x-2.gpusnap", "blur_x.gpusnap", "sort.gpusnap"]);
}

#[test]
fn the_call_saves_the_next_dispatch_even_of_a_paused_profiler() {
    let studio = Studio::with(open(true), Settings::new().allow_snapshots(true));
    let gpu = studio.gpu.kernel("k");
    let run = || gpu.run(|encoder| gpu.library(encoder));
    run();
    assert_eq!(studio.all().len(), 0);
    studio.profiler.pause();
    for done in 1..3 {
        studio.profiler.snapshot("k").unwrap();
        run();
        pollster::block_on(studio.profiler.collect_async()).unwrap();
        let [file] = studio.profiler.saved_snapshots().try_into().unwrap();
        assert_eq!(
            words(&Snapshot::load(file.unwrap()).unwrap().buffers[0].contents.before)[0],
            done
        );
    }
    assert_eq!(files(studio.folder.path()), ["k-2.gpusnap", "k.gpusnap"]);
}

#[test]
fn a_late_call_names_the_remedy_and_saves_what_is_made_after_it() {
    let studio = Studio::with(open(true), Settings::new());
    let gpu = &studio.gpu;
    studio.profiler.snapshot("count").unwrap();
    (0..3).for_each(|_| gpu.run(|encoder| gpu.library(encoder)));
    let refusal = studio.refusal();
    assert!(refusal.starts_with("dispatch 1 of `count` was not saved"), "{refusal}");
    assert!(refusal.contains("`Settings::allow_snapshots(true)`"), "{refusal}");
    // Its buffer is older than the call, which does not matter.
    let again = gpu.kernel("count");
    gpu.run(|encoder| again.library(encoder));
    assert_eq!(studio.only().dispatch, 4);
}

#[test]
fn the_call_refuses_a_plain_device_and_a_wrong_pattern() {
    assert_eq!(open(false).attach().snapshot("*"), Err(TakeError::PlainDevice));
    let error = open(true).attach().snapshot("blur@0").unwrap_err();
    assert!(error.to_string().contains("counted from 1"), "{error}");
}

#[test]
fn threads_that_race_for_a_kernel_save_it_once() {
    let studio = Studio::new("k");
    let gpu = studio.gpu.kernel("k");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| gpu.run(|encoder| gpu.library(encoder))));
        }
    });
    let contents = &studio.only().buffers[0].contents;
    assert_eq!(words(contents.after())[0], words(&contents.before)[0] + 1);
    assert_eq!(gpu.dispatches(), 20);
}

fn files(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Runs a program in an empty folder. Returns its standard error, and the snapshots that load.
fn run(mut program: Command) -> (String, Vec<String>) {
    take_turn();
    let folder = tempfile::tempdir().unwrap();
    let output = program.current_dir(&folder).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code().is_some(), "{stderr}");
    let saved = folder.path().join("gpu-profile-snapshots");
    let names = files(&saved);
    names.iter().for_each(|name| drop(Snapshot::load(saved.join(name)).unwrap()));
    (stderr, names)
}

fn run_steps(steps: &str, patterns: &str) -> (String, Vec<String>) {
    run(processes::command(1, steps, &[("GPU_PROFILE_SNAPSHOT", patterns)]))
}

#[test]
fn the_variable_alone_saves_a_file_however_the_program_ends() {
    let endings = [
        "",
        "leak",
        "exit",
        "panic",
        "destroy",
        "fatal-callbacks exit",
        "attach drop",
        "second-device",
    ];
    for ending in endings {
        let (stderr, files) = run_steps(&format!("look library {ending}"), "co?nt*");
        assert_eq!(files, ["count.gpusnap"], "{ending}: {stderr}");
        let ours = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("[gpu-profile]")));
        let file = Path::new("gpu-profile-snapshots").join("count.gpusnap");
        let start = format!(
            "[gpu-profile] saved dispatch 1 of `count` as {}; it holds 256 B of the program's data",
            file.display()
        );
        assert!(
            ours.iter().filter(|line| line.contains("snapshot")).count() == 1
                && stderr.contains(&start),
            "{ending}: {stderr}"
        );
    }
}

#[test]
fn wishes_that_were_not_met_are_reported_at_the_end() {
    for (steps, patterns, message) in [
        (
            "library",
            "blur*, sort",
            "no snapshot matches `blur*` or `sort`: the kernels that ran are count\n",
        ),
        ("exit", "on", "no snapshot matches `*`: no kernel ran on a watched device\n"),
        (
            "library library",
            "count@5",
            "dispatch 5 of `count` was not saved: the kernel ran 2 times\n",
        ),
        (
            "library",
            "count@0",
            "GPU_PROFILE_SNAPSHOT=count@0 is ignored: dispatches are counted from 1",
        ),
        ("plain attach leaf", "*", "snapshots need a watched device"),
    ] {
        let (stderr, files) = run_steps(steps, patterns);
        assert!(files.is_empty() && stderr.matches(message).count() == 1, "{steps}: {stderr}");
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_reported() {
    let file = std::env::current_exe().unwrap();
    let variables =
        [("GPU_PROFILE_SNAPSHOT", "*"), ("GPU_PROFILE_SNAPSHOT_DIR", file.to_str().unwrap())];
    let (stderr, _) = run(processes::command(1, "library", &variables));
    assert!(stderr.contains("was not saved: cannot create"), "{stderr}");
}

#[test]
#[ignore = "it only makes the file for a new version's fixture: run it with GPU_PROFILE_SNAPSHOT=mix@2"]
fn scene() {
    let gpu = open(true);
    Scene::new(&gpu).run(&gpu);
}
