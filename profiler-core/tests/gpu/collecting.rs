//! Attaching, collecting, and what a timeline then holds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{AttachError, CollectError, Profiler, Settings, Timeline, gpu_profile};

use crate::rig::{self, Gpu, each_kind, each_source, labelled, leaf, shape, take_turn};

#[gpu_profile]
fn sized(encoder: &mut CommandEncoder, gpu: &Gpu, label: &str, groups: u32) {
    gpu.dispatch_groups(&mut encoder.begin_compute_pass(&labelled(label)), groups);
}

#[test]
fn the_profiler_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>(_: &T) {}
    take_turn();
    let profiler = Gpu::new(rig::best(true)).attach();
    shared(&profiler);
    shared(&profiler.collect().unwrap());
    fn sent(_: impl Send) {}
    sent(profiler.collect_async());
}

#[test]
fn a_device_without_timestamps_is_refused_with_the_remedy() {
    take_turn();
    let gpu = Gpu::with(rig::adapter(false), rig::best(false), wgpu::Features::empty());
    let error = Profiler::attach(&gpu.device, &gpu.queue).unwrap_err();
    assert_eq!(error, AttachError::NoTimestamps);
    // `main` prints an error with `Debug`.
    assert!(format!("{error:?}").contains("gpu_profile::features(&adapter)"));
    gpu.run(|encoder| leaf(encoder, &gpu));
    assert_eq!(gpu.dispatches(), 1);
}

#[test]
fn a_device_takes_one_profiler_at_a_time() {
    each_source(|gpu| {
        let first = gpu.attach();
        assert_eq!(
            Profiler::attach(&gpu.device, &gpu.queue).unwrap_err(),
            AttachError::AlreadyAttached
        );
        gpu.run(|encoder| leaf(encoder, gpu));
        assert_eq!(shape(&first.collect().unwrap()), "leaf([p])");
    });
}

#[test]
fn each_collection_has_what_is_new_and_an_unsubmitted_encoder_waits() {
    each_source(|gpu| {
        let profiler = gpu.attach();
        let (mut open, mut finished) = (gpu.encoder(), gpu.encoder());
        sized(&mut open, gpu, "open", 1);
        sized(&mut finished, gpu, "finished", 1);
        let finished = finished.finish();
        gpu.run(|encoder| leaf(encoder, gpu));
        assert_eq!(shape(&profiler.collect().unwrap()), "leaf([p])");
        let nothing = profiler.collect().unwrap();
        assert!(nothing.is_empty() && nothing.summary().to_string().contains("not been submitted"));
        gpu.queue.submit([finished, open.finish()]);
        assert_eq!(shape(&profiler.collect().unwrap()), "sized([open]) sized([finished])");
    });
}

#[test]
fn a_light_pass_after_a_heavy_one_stays_light() {
    each_kind(|gpu| {
        let profiler = gpu.attach();
        gpu.run(|encoder| {
            for _ in 0..9 {
                sized(encoder, gpu, "heavy", 20_000);
                sized(encoder, gpu, "light", 1);
            }
        });
        let timeline = profiler.collect().unwrap();
        let fastest =
            |label| timeline.passes(label).map(|pass| pass.duration().unwrap()).min().unwrap();
        assert!(fastest("heavy") > fastest("light") * 5, "{}", timeline.summary());
        let starts: Vec<_> = timeline.roots().map(|span| span.start().unwrap()).collect();
        assert!(starts.len() == 18 && starts.is_sorted());
    });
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
    each_source(|gpu| {
        let profiler = gpu.attach();
        with_a_gap(gpu);
        let timeline = profiler.collect().unwrap();
        assert_eq!(shape(&timeline), "with_a_gap([compute pass] leaf([p]))");
        let function = timeline.roots().next().unwrap();
        let [own, callee] =
            [0, 1].map(|index| function.children().nth(index).unwrap().busy().unwrap());
        assert_eq!((function.busy(), function.self_time()), (Some(own + callee), Some(own)));
        assert!(function.duration().unwrap() >= own + callee + Duration::from_millis(19));
        assert_eq!(function.device().watched, gpu.kind.watched);
    });
}

#[test]
fn in_slow_frames_try_collect_leaves_the_polling_to_the_program() {
    each_source(|gpu| {
        let (profiler, mut spans) = (gpu.attach(), 0);
        let (mut judged, deadline) = (0, Instant::now() + Duration::from_secs(60));
        while judged < 12 {
            assert!(Instant::now() < deadline, "only {judged} frames were short enough to judge");
            let (began, (sender, called)) = (Instant::now(), std::sync::mpsc::channel());
            gpu.run(|encoder| leaf(encoder, gpu));
            gpu.queue.on_submitted_work_done(move || _ = sender.send(()));
            std::thread::sleep(Duration::from_millis(35));
            spans += profiler.try_collect().len();
            // After 100 ms the program seems to have stopped, so such a frame is tried again.
            if began.elapsed() < Duration::from_millis(100) {
                assert!(called.try_recv().is_err());
                judged += 1;
            }
            gpu.wait();
        }
        assert!(spans > 0);
    });
}

#[test]
fn a_frame_loop_gets_every_span_without_waiting() {
    each_kind(|gpu| {
        let profiler = gpu.attach();
        let (mut frames, mut timeline) = (0, Timeline::default());
        while timeline.functions("leaf").count() < 50 {
            gpu.run(|encoder| leaf(encoder, gpu));
            gpu.wait();
            timeline.merge(profiler.try_collect());
            frames += 1;
            assert!(frames < 20_000, "results do not come");
            std::thread::sleep(Duration::from_millis(1));
        }
        timeline.merge(pollster::block_on(profiler.collect_async()).unwrap());
        assert_eq!(shape(&timeline), vec!["leaf([p])"; frames].join(" "));
    });
}

#[test]
fn collecting_in_a_callback_gives_the_finished_work_or_an_error() {
    each_source(|gpu| {
        let profiler = Arc::new(gpu.attach());
        let buffer = rig::buffer(
            &gpu.device,
            4,
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        );
        gpu.run(|encoder| {
            leaf(encoder, gpu);
            rig::unseen(|| encoder.clear_buffer(&buffer, 0, None));
        });
        let ((sender, receiver), inner) = (std::sync::mpsc::channel(), profiler.clone());
        buffer.map_async(wgpu::MapMode::Read, .., move |_| sender.send(inner.collect()).unwrap());
        gpu.wait();
        let inside = receiver.recv().unwrap().map(|timeline| shape(&timeline));
        let later = shape(&profiler.collect().unwrap());
        if gpu.kind.watched {
            assert_eq!((inside, &*later), (Err(CollectError::InCallback), "leaf([p])"));
        } else {
            assert_eq!((inside.as_deref(), &*later), (Ok("leaf([p])"), ""));
        }
    });
}

#[test]
fn a_collection_is_whole_while_another_thread_polls() {
    each_source(|gpu| {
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
                gpu.run(|encoder| leaf(encoder, gpu));
                profiler.collect()
            };
            let timelines: Vec<_> = (0..100).map(round).collect();
            stop.store(true, std::sync::atomic::Ordering::Relaxed);
            timelines
        });
        assert!(shapes.into_iter().all(|timeline| shape(&timeline.unwrap()) == "leaf([p])"));
    });
}

#[test]
fn a_timeout_loses_nothing() {
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().timeout(Duration::ZERO));
        gpu.run(|encoder| sized(encoder, gpu, "slow", 20_000));
        assert_eq!(profiler.collect().unwrap_err(), CollectError::Timeout(Duration::ZERO));
        // With no more submissions to ride on, `try_collect` fetches the results itself.
        let mut timeline = Timeline::default();
        for _ in 0..20_000 {
            timeline.merge(profiler.try_collect());
            if !timeline.is_empty() {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        assert_eq!(shape(&timeline), "sized([slow])");
    });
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
