//! Runs that go on for some time: eviction, pauses, threads and frames.

use std::time::Duration;

use gpu_profile::report::Recent;
use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Settings, Timeline, gpu_profile};

use crate::program::{Program, TINY};

const STEPS: u64 = 20;
const PAUSE: Duration = Duration::from_millis(50);

#[gpu_profile]
fn leaf(encoder: &mut CommandEncoder, program: &Program) {
    program.square.dispatch(&mut encoder.begin_compute_pass(&Default::default()), TINY);
}

#[gpu_profile(bytes = 4096)]
fn step(encoder: &mut CommandEncoder, program: &Program) {
    leaf(encoder, program);
    leaf(encoder, program);
}

#[gpu_profile]
fn wipe(encoder: &mut CommandEncoder, program: &Program) {
    encoder.clear_buffer(&program.data, 0, None);
}

#[gpu_profile]
#[allow(dead_code)]
fn unused(encoder: &mut CommandEncoder, program: &Program) {
    leaf(encoder, program);
}

/// Two threads, one after the other, with a pause between them.
fn record(program: &Program, settings: Settings) -> Timeline {
    let profiler = program.attach(settings);
    let half = || {
        for _ in 0..STEPS / 2 {
            program.run(step);
            program.wait();
        }
    };
    half();
    let mut timeline = profiler.collect().unwrap();
    std::thread::sleep(PAUSE);
    std::thread::scope(|scope| {
        std::thread::Builder::new().name("worker".into()).spawn_scoped(scope, half).unwrap();
    });
    program.run(wipe);
    timeline.merge(profiler.collect().unwrap());
    timeline
}

#[test]
fn the_summary_counts_every_call_whatever_is_evicted() {
    let program = Program::passes_only();
    for max_spans in [0, 8, 1000] {
        let timeline = record(&program, Settings::new().max_spans(max_spans));
        assert_eq!(timeline.evicted() == 0, max_spans == 1000);
        let summary = timeline.summary();
        let calls = ["step", "leaf", "wipe"].map(|name| summary.function(name).unwrap().calls());
        assert_eq!(calls, [STEPS, 2 * STEPS, 1]);
        assert_eq!(summary.kernel("square").unwrap().calls(), 2 * STEPS);
        assert_eq!(summary.busy(), summary.function("step").unwrap().total());
        assert!(summary.function("step").unwrap().bytes_per_second().is_some());
        assert_eq!(summary.function("wipe").unwrap().total(), None);

        let never_ran = summary.never_ran().into_iter().filter(|site| site.file() == file!());
        assert_eq!(never_ran.map(|site| site.name()).collect::<Vec<_>>(), ["unused"]);
        assert!(!summary.to_string().contains("unused"));
        let text = summary.list_never_ran(true).to_string();
        assert!(text.contains("not measured") && text.contains("unused"), "{text}");
    }
}

#[test]
fn gpu_work_lies_between_its_encoding_and_the_wait_for_it_and_a_pause_is_a_gap() {
    let timeline = record(&Program::watched(), Settings::new());
    let activity = timeline.activity();
    let device = &activity.devices()[0];
    let error = device.clock_error().unwrap();

    let mut steps: Vec<_> = timeline.functions("step").collect();
    steps.sort_by_key(|step| step.host_start());
    let waits = timeline.host_spans().iter().filter(|call| call.kind().key() == "wait");
    let waits: Vec<_> = waits.map(|wait| wait.start() + wait.duration()).collect();
    assert_eq!([steps.len(), waits.len()], [STEPS as usize; 2]);
    for (step, waited_until) in steps.iter().zip(waits) {
        let (start, length) = (step.aligned_start().unwrap(), step.duration().unwrap());
        let encoded = step.host_start() + step.host_duration().unwrap();
        assert!(encoded <= start + error && start + length <= waited_until + error, "{activity}");
    }
    assert_eq!(steps.iter().filter(|step| step.thread() == Some("worker")).count(), 10);

    assert_eq!(device.busy(), timeline.summary().busy());
    assert!(device.longest_gaps()[0].duration() >= PAUSE / 2, "{activity}");
    assert!(activity.to_string().contains("idle for"), "{activity}");
}

#[test]
fn a_frame_loop_that_never_waits_for_results_sees_its_last_frames_whole() {
    for new in [Program::watched, Program::plain] {
        let program = new();
        let profiler = program.attach(Settings::new());
        let (mut recent, mut numbers) = (Recent::frames(5), Vec::new());
        profiler.mark_frame();
        for _ in 0..10_000 {
            program.run(step);
            program.run(leaf);
            program.wait();
            profiler.mark_frame();
            let results = profiler.try_collect();
            recent.add(&results);
            let frames = results.frames();
            assert!(frames.all().iter().all(|frame| frame.busy().is_some()), "{frames}");
            numbers.extend(frames.all().iter().map(|frame| frame.index()));

            let count = recent.frame_count() as u64;
            let calls = |name| {
                recent
                    .functions()
                    .iter()
                    .find(|row| row.name() == name)
                    .map_or(0, |row| row.calls())
            };
            assert_eq!([calls("step"), calls("leaf")], [count, 3 * count], "{recent}");
            if numbers.len() >= 40 {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(numbers.len() >= 40 && numbers.iter().copied().eq(0..numbers.len() as u64));
        let leaf = recent.functions().iter().find(|row| row.name() == "leaf").unwrap();
        assert_eq!((recent.frame_count(), leaf.per_frame()), (5, recent.gpu_time()));
        let kernels: Vec<_> =
            recent.kernels().iter().map(|row| (row.name(), row.calls())).collect();
        let is_watched = profiler.device_info().watched;
        assert_eq!(kernels, Vec::from_iter(is_watched.then_some(("square", 15))));
    }
}
