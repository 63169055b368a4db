//! Many passes, threads and labels. `TEST_STRESS=1` runs the long ones at full size.

use std::time::Duration;

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Settings, Timeline, gpu_profile};

use crate::allocations;
use crate::rig::{Gpu, each_source, labelled, leaf, shape};

fn size(quick: u64, full: u64) -> u64 {
    if std::env::var_os("TEST_STRESS").is_some() { full } else { quick }
}

#[test]
fn forty_thousand_passes_in_one_encoder_fit_metals_cap() {
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_query_sets(24));
        gpu.run(|encoder| (0..40_000).for_each(|_| leaf(encoder, gpu)));
        let timeline = profiler.collect().unwrap();
        assert_eq!(
            (timeline.len(), timeline.losses().len(), gpu.dispatches()),
            (40_000 * gpu.spans_of_leaf(), 0, 40_000)
        );
    });
}

#[test]
fn an_application_that_never_polls_or_collects_still_has_its_totals() {
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_spans(100).max_query_sets(4));
        let frames = size(200, 5000);
        for _ in 0..frames {
            let (sender, done) = std::sync::mpsc::channel();
            gpu.run(|encoder| {
                (0..100).for_each(|_| leaf(encoder, gpu));
                encoder.on_submitted_work_done(move || sender.send(()).unwrap());
            });
            // A swap chain would hold the application back like this.
            while done.recv_timeout(Duration::from_micros(200)).is_err() {
                gpu.queue.submit([]);
            }
        }
        let timeline = profiler.collect().unwrap();
        let summary = timeline.summary();
        let row = summary.function("leaf").unwrap();
        assert_eq!((row.calls(), timeline.losses().len()), (100 * frames, 0));
        assert!(
            timeline.len() <= 100
                && timeline.evicted() + timeline.len() as u64
                    == 100 * frames * gpu.spans_of_leaf() as u64
        );
        assert!(
            row.min() <= row.median() && row.median() <= row.p99() && row.total() == summary.busy()
        );
    });
}

#[test]
fn the_newest_calls_stay_with_their_passes() {
    #[gpu_profile(name = number)]
    fn numbered(encoder: &mut CommandEncoder, gpu: &Gpu, number: u32) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_spans(2 * gpu.spans_of_leaf()));
        gpu.run(|encoder| {
            (0..20).for_each(|number| numbered(encoder, gpu, number));
            leaf(encoder, gpu);
        });
        assert_eq!(shape(&profiler.collect().unwrap()), "19([p]) leaf([p])");
    });
}

#[test]
fn memory_is_flat_when_every_label_is_new() {
    #[gpu_profile(name = format_args!("call {number}"))]
    fn fresh(encoder: &mut CommandEncoder, gpu: &Gpu, number: u64) {
        if number.is_multiple_of(50) {
            gpu.dispatch(&mut encoder.begin_compute_pass(&labelled(&format!("pass {number}"))));
        }
    }
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_spans(1000));
        // The heap varies by up to 3 MB with the pace of the thread that builds spans. The run must be
        // long enough for 4 bytes a call to exceed that.
        let (calls, start) = (size(2_700_000, 10_000_000), allocations::live_bytes());
        let held: Vec<i64> = (0..calls / 2000)
            .map(|batch| {
                gpu.run(|encoder| {
                    (0..2000).for_each(|call| fresh(encoder, gpu, 2000 * batch + call))
                });
                gpu.wait();
                allocations::live_bytes() - start
            })
            .collect();
        let (early, late) = held.split_at(held.len() / 2);
        let [early, late] = [early, late].map(|half| *half.iter().max().unwrap());
        println!("{calls} calls: at most {early} bytes in the first half and {late} in the second");
        // Bounded lists are still filling, but any record kept for each call would show.
        assert!(late < early + 4 * (calls / 2) as i64, "{early} then {late}");
        let timeline = profiler.collect().unwrap();
        assert_eq!(
            timeline.evicted() + timeline.len() as u64,
            calls + calls / 50 * (gpu.spans_of_leaf() as u64 - 1)
        );
    });
}

#[test]
#[cfg(target_os = "linux")]
fn only_large_frames_start_a_thread_which_loses_no_span_and_ends_with_the_profiler() {
    use std::time::{Duration, Instant};

    let builders = || {
        let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let names = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("comm")));
        names.filter(|name| name.starts_with("gpu-profile spa")).count()
    };
    let until = |done: &mut dyn FnMut() -> bool| {
        let start = Instant::now();
        while !done() {
            assert!(start.elapsed() < Duration::from_secs(120));
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    let has_cores = std::thread::available_parallelism().unwrap().get() > 1;
    each_source(|gpu| {
        until(&mut || builders() == 0);
        let profiler = gpu.attach();
        for (calls, threads) in [(12, 0), (600, usize::from(has_cores))] {
            let mut run = gpu_profile::Timeline::default();
            for _ in 0..4 {
                gpu.run(|encoder| (0..calls).for_each(|_| leaf(encoder, gpu)));
                gpu.wait();
            }
            until(&mut || {
                gpu.wait();
                run.merge(profiler.try_collect());
                run.len() >= 4 * calls * gpu.spans_of_leaf()
            });
            assert_eq!((run.roots().len(), run.losses()), (4 * calls, vec![]));
            // A thread takes its name only once it runs.
            until(&mut || builders() == threads);
        }
        drop(profiler);
        until(&mut || builders() == 0);
    });
}

#[test]
fn a_long_call_counts_the_callees_inside_its_passes_once() {
    #[gpu_profile]
    fn inside(pass: &mut gpu_profile::wgpu::ComputePass<'_>, gpu: &Gpu) {
        gpu.dispatch(pass);
    }
    #[gpu_profile]
    fn long(gpu: &Gpu) {
        for _ in 0..90 {
            gpu.run(|encoder| {
                (0..100).for_each(|_| inside(&mut encoder.begin_compute_pass(&labelled("p")), gpu));
            });
            gpu.wait();
        }
    }
    crate::rig::take_turn();
    let gpu = Gpu::new(crate::rig::best(true));
    let profiler = gpu.attach();
    long(&gpu);
    let timeline = profiler.collect().unwrap();
    let call = timeline.functions("long").next().unwrap();
    assert_eq!(timeline.functions("inside").count(), 9000);
    assert_eq!(call.busy(), timeline.summary().busy());
}

#[test]
fn a_call_allocates_nothing_in_steady_state() {
    #[gpu_profile(name = format_args!("kernel {}", number % 4), bytes = number)]
    fn annotated(encoder: &mut CommandEncoder, gpu: &Gpu, number: u64) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    #[gpu_profile(bytes = number)]
    fn unnamed(encoder: &mut CommandEncoder, gpu: &Gpu, number: u64) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    each_source(|gpu| {
        for call in
            [annotated, unnamed, |encoder: &mut CommandEncoder, gpu: &Gpu, _| leaf(encoder, gpu)]
        {
            let recording = || {
                let mut encoder = gpu.encoder();
                call(&mut encoder, gpu, 0);
                let before = allocations::count();
                (0..1000).for_each(|number| call(&mut encoder, gpu, number));
                let made = allocations::count() - before;
                gpu.submit(encoder);
                made
            };
            let of_wgpu = recording();
            let profiler = gpu.attach();
            let rounds = [(); 4].map(|()| (recording(), profiler.collect().unwrap().len()));
            // On llvmpipe a plain pass gets further timestamps, which make wgpu's list of commands grow.
            let is_llvmpipe = profiler.device_info().adapter.starts_with("llvmpipe");
            let of_wgpu = of_wgpu + if is_llvmpipe && !gpu.kind.watched { 1000 } else { 0 };
            for (made, spans) in &rounds[2..] {
                // A list may still double in size now and then.
                assert!(
                    *made < of_wgpu + 50,
                    "{made} for 1,000 calls, of which wgpu makes {of_wgpu}"
                );
                assert_eq!(*spans, 1001 * gpu.spans_of_leaf());
            }
        }
    });
}

#[test]
fn threads_may_come_go_and_panic_while_others_collect() {
    #[gpu_profile]
    fn worker(gpu: &Gpu, panics: bool) {
        for _ in 0..3 {
            gpu.run(|encoder| (0..5).for_each(|_| leaf(encoder, gpu)));
        }
        if panics {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    each_source(|gpu| {
        let profiler = gpu.attach_with(Settings::new().max_query_sets(2));
        let (waves, mut timeline) = (size(20, 500), Timeline::default());
        for _ in 0..waves {
            std::thread::scope(|threads| {
                let workers: Vec<_> =
                    (0..8).map(|index| threads.spawn(move || worker(gpu, index == 0))).collect();
                timeline.merge(profiler.try_collect());
                timeline.merge(profiler.collect().unwrap());
                assert_eq!(workers.into_iter().filter_map(|worker| worker.join().err()).count(), 1);
            });
            timeline.merge(profiler.collect().unwrap());
        }
        assert_eq!((timeline.roots().len() as u64, timeline.losses()), (8 * waves, vec![]));
        assert!(timeline.roots().all(|root| root.children().len() == 15));
        assert_eq!(u64::from(gpu.dispatches()), 120 * waves);
    });
}

#[test]
fn calls_may_nest_ten_thousand_deep() {
    #[gpu_profile]
    fn down(encoder: &mut CommandEncoder, gpu: &Gpu, levels: u32) {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
        if levels > 1 {
            down(encoder, gpu, levels - 1);
        }
    }
    let test = |gpu: &Gpu| {
        let profiler = gpu.attach();
        gpu.run(|encoder| down(encoder, gpu, 10_000));
        let timeline = profiler.collect().unwrap();
        let passes = timeline.passes("p").map(|pass| pass.busy().unwrap());
        assert!(timeline.roots().next().unwrap().busy().unwrap() <= passes.sum());
        assert_eq!(timeline.passes("p").last().unwrap().path().len(), 10_001);
    };
    let thread = std::thread::Builder::new().stack_size(256 << 20);
    thread.spawn(move || each_source(test)).unwrap().join().unwrap();
}
