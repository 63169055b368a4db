//! Attaching, collecting, and what a timeline then holds.

use std::time::Duration;

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{AttachError, CollectError, Profiler, Settings, gpu_profile};

use crate::rig::{self, Gpu, Tier, labelled, leaf, shape, turn};

#[gpu_profile]
fn sized(encoder: &mut CommandEncoder, gpu: &Gpu, label: &str, groups: u32) {
    gpu.dispatch_groups(&mut encoder.begin_compute_pass(&labelled(label)), groups);
}

#[test]
fn the_profiler_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>(_: &T) {}
    let _turn = turn();
    let profiler = Gpu::new(Tier::Full).attach();
    shared(&profiler);
    shared(&profiler.collect().unwrap());
    fn sent(_: impl Send) {}
    sent(profiler.collect_async());
}

#[test]
fn a_device_without_timestamps_is_refused_with_the_remedy() {
    let _turn = turn();
    let gpu = Gpu::with(rig::adapter(), wgpu::Features::empty());
    let error = Profiler::attach(&gpu.device, &gpu.queue).unwrap_err();
    assert_eq!(error, AttachError::NoTimestamps);
    assert!(error.to_string().contains("gpu_profile::features(&adapter)"));
    gpu.run(|encoder| leaf(encoder, &gpu));
    assert_eq!(gpu.dispatches(), 1);
}

#[test]
fn a_device_takes_one_profiler_at_a_time() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let first = gpu.attach();
    assert_eq!(
        Profiler::attach(&gpu.device, &gpu.queue).unwrap_err(),
        AttachError::AlreadyAttached
    );
    gpu.run(|encoder| leaf(encoder, &gpu));
    assert_eq!(shape(&first.collect().unwrap()), "leaf([p])");
}

#[test]
fn each_collection_has_what_is_new_and_an_unsubmitted_encoder_waits() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let profiler = gpu.attach();
    let (mut open, mut finished) = (gpu.encoder(), gpu.encoder());
    sized(&mut open, &gpu, "open", 1);
    sized(&mut finished, &gpu, "finished", 1);
    let finished = finished.finish();
    gpu.run(|encoder| leaf(encoder, &gpu));
    assert_eq!(shape(&profiler.collect().unwrap()), "leaf([p])");
    assert_eq!(shape(&profiler.collect().unwrap()), "");
    gpu.queue.submit([finished, open.finish()]);
    assert_eq!(shape(&profiler.collect().unwrap()), "sized([open]) sized([finished])");
}

#[test]
fn a_light_pass_after_a_heavy_one_stays_light() {
    let _turn = turn();
    for tier in [Tier::Full, Tier::PassesOnly] {
        let gpu = Gpu::new(tier);
        let profiler = gpu.attach();
        gpu.run(|encoder| {
            for _ in 0..9 {
                sized(encoder, &gpu, "heavy", 20_000);
                sized(encoder, &gpu, "light", 1);
            }
        });
        let timeline = profiler.collect().unwrap();
        let fastest =
            |label| timeline.passes(label).map(|pass| pass.duration().unwrap()).min().unwrap();
        assert!(fastest("heavy") > fastest("light") * 5, "{}", timeline.summary());
        let starts: Vec<_> = timeline.roots().map(|span| span.start().unwrap()).collect();
        assert!(starts.len() == 18 && starts.is_sorted());
    }
}

#[test]
fn a_function_is_busy_only_while_its_work_runs() {
    #[gpu_profile]
    fn with_a_gap(gpu: &Gpu) {
        gpu.run(|encoder| gpu.dispatch(&mut encoder.begin_compute_pass(&Default::default())));
        gpu.wait();
        std::thread::sleep(Duration::from_millis(20));
        gpu.run(|encoder| leaf(encoder, gpu));
    }
    let _turn = turn();
    let gpu = Gpu::new(Tier::PassesOnly);
    let profiler = gpu.attach();
    with_a_gap(&gpu);
    let timeline = profiler.collect().unwrap();
    assert_eq!(shape(&timeline), "with_a_gap([compute pass] leaf([p]))");
    let function = timeline.roots().next().unwrap();
    let [own, callee] = [0, 1].map(|index| function.children().nth(index).unwrap().busy().unwrap());
    assert_eq!((function.busy(), function.self_time()), (Some(own + callee), Some(own)));
    assert!(function.duration().unwrap() >= own + callee + Duration::from_millis(19));
    assert_eq!(function.device().wgpu_version, if cfg!(feature = "wgpu-30") { 30 } else { 31 });
}

#[test]
fn a_frame_loop_gets_every_span_without_waiting() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let profiler = gpu.attach();
    let mut seen = 0;
    for _ in 0..50 {
        gpu.run(|encoder| leaf(encoder, &gpu));
        gpu.wait();
        seen += profiler.try_collect().functions("leaf").count();
    }
    assert_eq!(seen, 49, "each frame's readback is done by the next");
    assert_eq!(shape(&pollster::block_on(profiler.collect_async()).unwrap()), "leaf([p])");
}

#[test]
fn a_collection_is_whole_while_another_thread_polls() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::PassesOnly);
    let profiler = gpu.attach();
    let stop = std::sync::atomic::AtomicBool::new(false);
    let shapes: Vec<_> = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !stop.load(std::sync::atomic::Ordering::Relaxed) {
                gpu.wait();
                std::thread::yield_now();
            }
        });
        let round = |_| {
            gpu.run(|encoder| leaf(encoder, &gpu));
            profiler.collect()
        };
        let timelines: Vec<_> = (0..100).map(round).collect();
        stop.store(true, std::sync::atomic::Ordering::Relaxed);
        timelines
    });
    assert!(shapes.into_iter().all(|timeline| shape(&timeline.unwrap()) == "leaf([p])"));
}

#[test]
fn a_timeout_loses_nothing() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let profiler = gpu.attach_with(Settings::new().timeout(Duration::ZERO));
    gpu.run(|encoder| sized(encoder, &gpu, "slow", 20_000));
    assert_eq!(profiler.collect().unwrap_err(), CollectError::Timeout(Duration::ZERO));
    gpu.wait();
    let mut timeline = profiler.try_collect();
    gpu.wait();
    timeline.merge(profiler.try_collect());
    assert_eq!(shape(&timeline), "sized([slow])");
}

#[test]
fn sites_are_listed_in_order_whether_or_not_they_ran() {
    #[gpu_profile(name = "never called", category = "spare")]
    #[expect(dead_code)]
    fn unused(_: &mut CommandEncoder) {}
    let line = line!() - 1;

    let sites = gpu_profile::sites();
    assert!(sites.is_sorted_by_key(|site| (site.module(), site.file(), site.line())));
    let site = sites.iter().find(|site| site.name() == "never called").unwrap();
    assert_eq!(
        (site.module(), site.file(), site.line(), site.category()),
        (module_path!(), file!(), line, Some("spare"))
    );
}
