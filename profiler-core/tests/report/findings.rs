//! Each rule on a program that has the fault, and on its mended twin, which gets no finding.
//!
//! The faults are large and the twins keep the device full, and the host's delays grow with the
//! device's times, so that both hold on a loaded machine.

use std::time::{Duration, Instant};

use gpu_profile::report::{Finding, FindingKind};
use gpu_profile::{Timeline, gpu_profile, wgpu};

use crate::program::{self, HEAVY, Program, TINY};

const STEPS: usize = 16;
const ATTEMPTS: usize = 3;

/// Runs `work` with its fault and without, and expects the blame to fall on `function`.
#[track_caller]
fn check(kind: FindingKind, function: &str, work: impl Fn(&Program, bool)) {
    let program = Program::watched();
    let is_found = |finding: &Finding| {
        let is_here = finding.site().is_some_and(|site| site.module().starts_with("report::"));
        let is_placed = is_here && !finding.place().is_empty();
        (finding.kind(), finding.function()) == (kind, Some(function)) && is_placed
    };
    expect(|| program.profile(|| work(&program, true)), |run| run.findings().iter().any(is_found));
    expect(
        || program.profile(|| work(&program, false)),
        |run| run.findings().is_empty() && run.summary().busy().is_some(),
    );
}

/// A run that the system holds up for long really is slow for another reason, so it is made again.
#[track_caller]
fn expect(run: impl Fn() -> Timeline, holds: impl Fn(&Timeline) -> bool) {
    let failed: Vec<_> = (0..ATTEMPTS).map(|_| run()).take_while(|run| !holds(run)).collect();
    assert!(failed.len() < ATTEMPTS, "{}", failed[0].summary());
}

/// How long it takes to submit and run this work, which is not recorded.
fn duration_of(program: &Program, submit: impl FnOnce()) -> Duration {
    let (_unseen, start) = (gpu_profile::unprofiled(), Instant::now());
    submit();
    program.wait();
    start.elapsed()
}

fn wait_for_each_step(program: &Program, is_slow: bool) {
    #[gpu_profile]
    fn wait_for_step(program: &Program) {
        program.wait();
    }
    for _ in 0..STEPS {
        let start = Instant::now();
        program.step(1, HEAVY);
        if is_slow {
            wait_for_step(program);
            std::thread::sleep(start.elapsed() / 2);
        }
    }
}

#[test]
fn waiting_for_each_step() {
    check(FindingKind::RoundTrips, "wait_for_step", wait_for_each_step);
}

#[test]
fn a_plain_device_claims_no_idle_time() {
    let program = Program::plain();
    let run = program.profile(|| wait_for_each_step(&program, true));
    assert_eq!(run.functions("Program::encode").count(), STEPS);
    assert!(run.findings().is_empty(), "{}", run.summary());
}

#[test]
fn reading_each_step_back_without_blocking() {
    #[gpu_profile]
    fn read_back(program: &Program, staging: &wgpu::Buffer) {
        let mut encoder = program.encode(1, HEAVY);
        encoder.copy_buffer_to_buffer(&program.data, 0, staging, 0, 4);
        program.submit(encoder);
        let (sender, mapped) = std::sync::mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
        while mapped.try_recv().is_err() {
            std::thread::sleep(Duration::from_micros(100));
            program.device.poll(wgpu::PollType::Poll).unwrap();
        }
        staging.unmap();
    }
    check(FindingKind::RoundTrips, "read_back", |program, is_slow| {
        let staging = program.buffer(4, wgpu::BufferUsages::MAP_READ);
        for step in 1..=2 * STEPS {
            if is_slow || step == 2 * STEPS {
                let start = Instant::now();
                read_back(program, &staging);
                std::thread::sleep(start.elapsed());
            } else {
                program.step(1, HEAVY);
            }
        }
    });
}

#[gpu_profile]
fn compile(program: &Program, variant: usize) {
    program::pipeline(&program.device, "long", variant, 100);
}

#[test]
fn compiling_in_each_step() {
    check(FindingKind::Recompilation, "compile", |program, is_slow| {
        for step in 0..STEPS {
            if is_slow || step == 0 {
                compile(program, 1);
            }
            program.step(1, HEAVY);
        }
    });
}

#[test]
fn compiling_in_the_middle() {
    check(FindingKind::LateCompilation, "compile", |program, is_slow| {
        for step in 0..STEPS {
            if step == if is_slow { 12 } else { 0 } {
                (1..=8).for_each(|variant| compile(program, variant));
            }
            program.step(1, HEAVY);
        }
    });
}

#[test]
fn making_buffers_in_each_step() {
    #[gpu_profile]
    fn allocate(program: &Program) -> Vec<wgpu::Buffer> {
        (0..400).map(|_| program.buffer(256, wgpu::BufferUsages::STORAGE)).collect()
    }
    check(FindingKind::Reallocation, "allocate", |program, is_slow| {
        for step in 0..STEPS {
            let _scratch = (is_slow || step == 0).then(|| allocate(program));
            program.step(1, HEAVY);
        }
    });
}

#[test]
fn uploading_in_each_step() {
    #[gpu_profile]
    fn upload(program: &Program, table: &wgpu::Buffer, values: &[u8]) {
        program.queue.write_buffer(table, 0, values);
    }
    let values = vec![1; 16 << 20];
    check(FindingKind::RepeatedUpload, "upload", |program, is_slow| {
        let table = program.buffer(values.len() as u64, wgpu::BufferUsages::STORAGE);
        for step in 0..STEPS {
            if is_slow || step == 0 {
                upload(program, &table, &values);
            }
            program.step(1, HEAVY);
        }
    });
}

#[test]
fn a_pass_for_each_tiny_dispatch() {
    check(FindingKind::SmallPasses, "Program::encode", |program, is_slow| {
        let (passes, size) = if is_slow { (100, TINY) } else { (1, 100 * TINY) };
        // A software driver runs a pass about as fast as wgpu encodes it, and a GPU far faster. The
        // delay follows recorded steps, since timestamps can slow that driver several times over.
        let mut delay = Duration::ZERO;
        for _ in 0..6 {
            let encoder = program.encode(passes, size);
            std::thread::sleep(delay);
            let start = Instant::now();
            program.submit(encoder);
            if is_slow {
                program.wait();
                delay = 3 * start.elapsed();
            }
        }
    });
}

#[test]
fn a_submission_for_each_tiny_pass() {
    check(FindingKind::SmallSubmissions, "Program::submit", |program, is_slow| {
        let (steps, size) = if is_slow { (200, TINY) } else { (4, 50 * TINY) };
        for _ in 0..steps {
            // A later submission runs it, which makes that costly beside the work, as on a GPU.
            let delay = Duration::from_millis(is_slow.into());
            program.queue.on_submitted_work_done(move || std::thread::sleep(delay));
            program.step(1, size);
        }
    });
}

#[test]
fn slow_encoding() {
    #[gpu_profile]
    fn prepare_and_draw(program: &Program, preparation: Duration) {
        std::thread::sleep(preparation);
        program.step(1, HEAVY);
    }
    check(FindingKind::HostBound, "prepare_and_draw", |program, is_slow| {
        let four_steps = duration_of(program, || (0..4).for_each(|_| program.step(1, HEAVY)));
        let preparation = if is_slow { four_steps } else { Duration::ZERO };
        (0..STEPS).for_each(|_| prepare_and_draw(program, preparation));
    });
}
