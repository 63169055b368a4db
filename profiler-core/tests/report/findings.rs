//! Findings on a real device. The rules that weigh times are tested on simulated and recorded
//! timelines, so these assert only what holds however busy the machine is.

use gpu_profile::report::{FindingKind, Limit};
use gpu_profile::{Settings, wgpu};

use crate::program::{HEAVY, Program, TINY};

const STEPS: usize = 16;

#[test]
fn a_plain_device_claims_no_idle_time() {
    let program = Program::plain();
    let run = program.profile(|| {
        for _ in 0..STEPS {
            program.step(1, TINY);
            program.wait();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    });
    assert_eq!(run.functions("Program::encode").count(), STEPS);
    assert!(run.findings().is_empty(), "{}", run.summary());
    assert!(matches!(run.summary().verdict().unwrap().limit(), None | Some(Limit::Gpu)));
}

#[test]
fn different_meshes_of_one_label_are_neither_made_anew_nor_a_leak() {
    let program = Program::watched();
    let mut meshes = Vec::new();
    let run = program.profile(|| {
        for index in 0..24 {
            meshes.push(program.buffer((1 << 20) + 4096 * index, wgpu::BufferUsages::VERTEX));
            program.step(1, TINY);
        }
    });
    let kinds: Vec<_> = run.findings().iter().map(|finding| finding.kind()).collect();
    let is_about_memory =
        |kind| matches!(kind, &(FindingKind::Reallocation | FindingKind::GrowingMemory));
    assert!(!kinds.iter().any(is_about_memory), "{}", run.summary());
}

#[test]
fn work_under_a_pause_is_not_called_idle_time() {
    let program = Program::watched();
    let profiler = program.attach(Settings::new());
    for _ in 0..4 {
        program.step(1, TINY);
        profiler.pause();
        program.step(1, HEAVY);
        profiler.resume();
        program.step(1, TINY);
        program.wait();
    }
    let run = profiler.collect().unwrap();
    let activity = run.activity();
    // Of the seven gaps between the recorded passes, four hold the heavy ones.
    assert!(activity.devices()[0].longest_gaps().len() <= 3, "{activity}");
    assert!(!activity.devices()[0].paused().is_zero(), "{activity}");
    assert!(run.summary().to_string().contains("Paused or unprofiled for "));
}
