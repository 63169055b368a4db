//! Reports on what a real wgpu device recorded.

#![cfg(all(any(feature = "wgpu-30", feature = "wgpu-31"), not(feature = "off")))]

#[allow(dead_code)]
#[path = "../gpu/rig.rs"]
mod rig;

use std::time::Duration;

use gpu_profile::{Settings, SpanKind, Timeline, gpu_profile, wgpu};
use rig::{Gpu, Tier, leaf};

#[gpu_profile(bytes = 4096)]
fn step(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    leaf(encoder, gpu);
    leaf(encoder, gpu);
}

#[gpu_profile]
fn wipe(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    encoder.clear_buffer(&gpu.scratch, 0, None);
}

#[gpu_profile]
#[allow(dead_code)]
fn unused(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    leaf(encoder, gpu);
}

const STEPS: u64 = 20;

/// Two threads, one after the other, with a pause between them.
fn record(tier: Tier, settings: Settings) -> Timeline {
    let _turn = rig::turn();
    let gpu = Gpu::new(tier);
    let profiler = gpu.attach_with(settings);
    let half = || {
        for _ in 0..STEPS / 2 {
            gpu.run(|encoder| step(encoder, &gpu));
            gpu.wait();
        }
    };
    half();
    let mut timeline = profiler.collect().unwrap();
    std::thread::sleep(Duration::from_millis(50));
    std::thread::scope(|scope| {
        std::thread::Builder::new().name("worker".into()).spawn_scoped(scope, half).unwrap();
    });
    gpu.run(|encoder| wipe(encoder, &gpu));
    timeline.merge(profiler.collect().unwrap());
    timeline
}

#[test]
fn the_summary_counts_every_call_whatever_is_evicted() {
    for max_spans in [0, 8, 1000] {
        let timeline = record(Tier::PassesOnly, Settings::new().max_spans(max_spans));
        assert_eq!(timeline.len() as u64 + timeline.evicted(), STEPS * 5 + 1);
        let summary = timeline.summary();
        let rows: Vec<_> = summary.tree().map(|row| (row.path().join("/"), row.calls())).collect();
        let expected =
            [("step", STEPS), ("step/leaf", 2 * STEPS), ("step/leaf/p", 2 * STEPS), ("wipe", 1)];
        assert_eq!(rows, expected.map(|(path, calls)| (path.to_owned(), calls)));
        assert_eq!(summary.busy(), summary.function("step").unwrap().total());
        assert!(summary.function("step").unwrap().bytes_per_second().is_some());
        assert_eq!(summary.function("wipe").unwrap().total(), None);

        let never_ran: Vec<_> = summary.never_ran().iter().map(|site| site.name()).collect();
        assert_eq!(never_ran, ["unused"]);
        assert!(!summary.to_string().contains("unused"));
        let text = summary.list_never_ran(true).to_string();
        assert!(text.contains("not measured") && text.contains("unused"), "{text}");
    }
}

#[test]
fn gpu_work_follows_its_encoding_and_a_pause_is_a_gap() {
    let timeline = record(Tier::Full, Settings::new());
    for span in timeline.spans().filter(|span| span.busy().is_some()) {
        assert!(span.aligned_start().unwrap() >= span.host_start());
    }
    assert_eq!(
        timeline.functions("step").filter(|span| span.thread() == Some("worker")).count(),
        10
    );
    let activity = timeline.activity();
    let device = &activity.devices()[0];
    assert_eq!(device.busy(), timeline.summary().busy());
    assert!(device.longest_gaps()[0].duration() > Duration::from_millis(25), "{activity}");
    assert_eq!(device.longest_gaps()[0].before()[0], "step");
}

#[test]
fn a_saved_run_makes_the_same_trace() {
    let timeline = record(Tier::Full, Settings::new());
    let folder = tempfile::tempdir().unwrap();
    let [capture, first, second] = ["run", "first", "second"].map(|name| folder.path().join(name));
    timeline.save(&capture).unwrap();
    timeline.write_chrome_trace(&first).unwrap();
    Timeline::load(&capture).unwrap().write_chrome_trace(&second).unwrap();
    let trace = std::fs::read_to_string(first).unwrap();
    assert_eq!(trace, std::fs::read_to_string(second).unwrap());

    let trace: serde_json::Value = serde_json::from_str(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    for (kind, category) in [(SpanKind::Function, "gpu.function"), (SpanKind::Pass, "gpu.pass")] {
        let measured = timeline.spans().filter(|span| span.kind() == kind && span.busy().is_some());
        let slices = events.iter().filter(|event| event["ph"] == "X" && event["cat"] == category);
        assert_eq!(slices.count(), measured.count());
    }
}
