//! A call of one pass takes a short way through the recorder. Whatever happens while it runs, it must
//! come out as any other call would.

use std::time::{Duration, Instant};

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Profiler, Timeline, gpu_profile};

use crate::rig::{Gpu, Tier, labelled, leaf, shape, turn};

/// Hands its encoder on once its pass is encoded.
#[gpu_profile(passes_only)]
fn call(gpu: &Gpu, then: impl FnOnce(CommandEncoder)) {
    let mut encoder = gpu.encoder();
    gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    then(encoder);
}

#[gpu_profile]
fn caller(body: impl Fn()) {
    (0..3).for_each(|_| body());
}

/// Runs `call` until the recorder knows it, alone and beneath a caller, and checks each call's shape.
/// `then` may return what it collected.
#[track_caller]
fn check(expected: &str, then: impl Fn(&Gpu, &Profiler, CommandEncoder) -> Option<Timeline>) {
    let gpu = Gpu::new(Tier::Full);
    let (profiler, timeline) = (gpu.attach(), std::cell::RefCell::new(Timeline::default()));
    let once =
        || call(&gpu, |encoder| timeline.borrow_mut().extend(then(&gpu, &profiler, encoder)));
    (0..3).for_each(|_| once());
    caller(once);
    let mut timeline = timeline.into_inner();
    timeline.merge(profiler.collect().unwrap());
    let three = [expected; 3].join(" ");
    let inherited = &expected["call".len()..expected.find('(').unwrap()];
    assert_eq!(shape(&timeline), format!("{three} caller{inherited}({three})"));
}

#[test]
fn it_may_submit_drop_or_collect_its_own_work() {
    let _turn = turn();
    check("call([p])", |gpu, _, encoder| {
        gpu.submit(encoder);
        None
    });
    check("call!abandoned([p]!abandoned)", |_, _, _| None);
    check("call([p])", |gpu, profiler, encoder| {
        gpu.submit(encoder);
        let timeline = profiler.collect().unwrap();
        assert_eq!(timeline.passes("p").map(|pass| pass.parent().is_some()).last(), Some(false));
        Some(timeline)
    });
    check("call([p])", |gpu, profiler, encoder| {
        gpu.submit(encoder);
        std::thread::scope(|threads| threads.spawn(|| profiler.collect().ok()).join().unwrap())
    });
}

#[test]
fn it_may_go_on_to_call_or_to_pause() {
    let _turn = turn();
    for collects in [false, true] {
        check("call([p] leaf([p]))", |gpu, profiler, mut encoder| {
            let timeline = collects.then(|| profiler.try_collect());
            leaf(&mut encoder, gpu);
            gpu.submit(encoder);
            timeline
        });
    }
    check("call~paused([p])", |gpu, profiler, encoder| {
        gpu.submit(encoder);
        profiler.pause();
        profiler.resume();
        None
    });
}

#[test]
fn it_may_outlive_its_profiler() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    for calls_on in [false, true] {
        let mut profiler = Some(gpu.attach());
        for last in [false, false, true] {
            call(&gpu, |mut encoder| {
                if last {
                    drop(profiler.take());
                    profiler = Some(gpu.attach());
                }
                if last && calls_on {
                    leaf(&mut encoder, &gpu);
                }
                gpu.submit(encoder);
            });
        }
        let timeline = profiler.unwrap().collect().unwrap();
        assert_eq!(shape(&timeline), if calls_on { "call(leaf([p]))" } else { "" });
    }
    assert_eq!(gpu.dispatches(), 7);
}

#[test]
fn its_host_time_runs_from_its_entry_to_its_return() {
    let _turn = turn();
    let gpu = Gpu::new(Tier::Full);
    let (profiler, mut timeline) = (gpu.attach(), Timeline::default());
    let (nap, slack) = (Duration::from_millis(2), Duration::from_micros(10));
    let seen_outside = [false, false, false, true, false].map(|collects| {
        let start = Instant::now();
        call(&gpu, |encoder| {
            gpu.submit(encoder);
            timeline.extend(collects.then(|| profiler.try_collect()));
            std::thread::sleep(nap);
        });
        let took = start.elapsed();
        std::thread::sleep(nap);
        took
    });
    timeline.merge(profiler.collect().unwrap());
    let times: Vec<_> = timeline.roots().map(|call| call.host_duration().unwrap()).collect();
    assert_eq!(times.len(), seen_outside.len());
    for (time, outside) in times.into_iter().zip(seen_outside) {
        assert!((nap - slack..outside + slack).contains(&time), "{time:?} {outside:?}");
    }
}
