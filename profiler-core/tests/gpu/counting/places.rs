//! Which function, collection and report a count goes to.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpu_profile::timeline::Metric;
use gpu_profile::wgpu::{self, ComputePass};
use gpu_profile::{Settings, gpu_profile};

use super::rig::*;
use crate::rig::Gpu;

#[gpu_profile]
fn small(pass: &mut ComputePass<'_>, scale: &Scale) {
    scale.dispatch(pass, 1);
}

#[gpu_profile]
fn large(pass: &mut ComputePass<'_>, scale: &Scale) {
    scale.dispatch(pass, 4);
}

#[gpu_profile]
fn frame(gpu: &Gpu, work: impl FnOnce(&mut ComputePass<'_>)) {
    gpu.run(|encoder| work(&mut encoder.begin_compute_pass(&Default::default())));
}

#[test]
fn functions_that_share_a_pass_and_a_kernel_get_their_own_counts() {
    counting(|| {
        let ((), timeline) = on_both(|gpu| {
            let scale = Scale::new(gpu);
            frame(gpu, |pass| {
                small(pass, &scale);
                scale.dispatch(pass, 1);
                large(pass, &scale);
                small(pass, &scale);
            });
        });
        for (name, workgroups) in [("small", 2), ("large", 4), ("frame", 7), ("scale", 7)] {
            assert_scaled(&timeline, name, workgroups);
        }
    });
}

#[test]
fn work_that_is_left_out_is_counted_nowhere() {
    counting(|| {
        let gpu = open(true);
        let scale = Scale::new(&gpu);
        scale.run(&gpu, 4);
        let profiler = gpu.attach_with(Settings::new().filter("-large"));
        scale.run(&gpu, 4);
        profiler.reset();
        profiler.pause();
        scale.run(&gpu, 4);
        profiler.resume();
        frame(&gpu, |pass| {
            scale.dispatch(pass, 1);
            large(pass, &scale);
            scale.dispatch(pass, 1);
            crate::rig::unseen(|| scale.dispatch(pass, 1));
            profiler.pause();
            scale.dispatch(pass, 1);
            profiler.resume();
            scale.dispatch(pass, 1);
        });
        crate::rig::unseen(|| scale.run(&gpu, 4));
        assert_scaled(&profiler.collect().unwrap(), "scale", 3);
    });
}

#[test]
fn counts_come_with_their_work_while_other_threads_encode_and_poll() {
    counting(|| {
        let (gpu, is_over) = (open(true), AtomicBool::new(false));
        let (scale, profiler) = (Scale::new(&gpu), gpu.attach());
        let rounds = || {
            let round = |_| {
                std::thread::scope(|threads| {
                    for call in [small, large, small] {
                        let (gpu, scale) = (&gpu, &scale);
                        threads.spawn(move || frame(gpu, |pass| call(pass, scale)));
                    }
                });
                profiler.collect()
            };
            let timelines = Vec::from_iter((0..20).map(round));
            is_over.store(true, Relaxed);
            timelines
        };
        let timelines = std::thread::scope(|threads| {
            threads.spawn(|| {
                while !is_over.load(Relaxed) {
                    gpu.device.poll(wgpu::PollType::Poll).unwrap();
                    std::thread::yield_now();
                }
            });
            rounds()
        });
        for timeline in timelines.into_iter().map(Result::unwrap) {
            assert_scaled(&timeline, "small", 2);
            assert_scaled(&timeline, "large", 4);
        }
    });
}

#[test]
fn work_that_never_ran_is_reported_and_not_given_zeros() {
    counting(|| {
        let gpu = open(true);
        let (scale, profiler) = (Scale::new(&gpu), gpu.attach());
        gpu.rejected(|encoder| scale.encode(encoder, 1));
        assert_not_counted(&profiler.collect().unwrap(), "scale", "wgpu rejected its submission");
        scale.encode(&mut gpu.encoder(), 1);
        assert_not_counted(&profiler.collect().unwrap(), "scale", "without being submitted");

        let mut late = gpu.encoder();
        scale.encode(&mut late, 2);
        assert_eq!(profiler.collect().unwrap().spans().count(), 0);
        gpu.submit(late);
        assert_scaled(&profiler.collect().unwrap(), "scale", 2);
    });
}

#[test]
fn a_destroyed_device_costs_only_the_counts() {
    counting(|| {
        let gpu = open(true);
        let (scale, profiler) = (Scale::new(&gpu), gpu.attach());
        scale.run(&gpu, 1);
        gpu.device.destroy();
        let timeline = profiler.collect().unwrap_or_else(|_| profiler.try_collect());
        let invocations = count(&timeline, "scale", Metric::Invocations);
        assert!(matches!(invocations, None | Some(WIDTH)), "{invocations:?}");
    });
}

#[test]
fn counts_outlast_their_spans_in_a_long_run() {
    counting(|| {
        let gpu = open(true);
        let (scale, profiler) = (Scale::new(&gpu), gpu.attach_with(Settings::new().max_spans(16)));
        // So many passes need several buffers of counters in each encoder.
        for _ in 0..3 {
            gpu.run(|encoder| (0..100).for_each(|_| scale.encode(encoder, 1)));
        }
        let timeline = profiler.collect().unwrap();
        assert!(timeline.spans().count() <= 16);
        assert_scaled(&timeline, "scale", 300);
    });
}
