//! Random interleavings against a simple model: each call ends as exactly one span, measured if its
//! work ran and otherwise with the reason, or is counted as left out.

use std::collections::BTreeMap;

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Reason, Settings, SpanKind, Timeline, gpu_profile};

use crate::rig::{self, Gpu, Kind, labelled, lost, shape, take_turn};

#[gpu_profile(name = id, elements = id)]
fn named(encoder: &mut CommandEncoder, gpu: &Gpu, id: u64, passes: u32) {
    for _ in 0..passes {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
}

#[gpu_profile(elements = id)]
fn unnamed(
    encoder: &mut CommandEncoder,
    gpu: &Gpu,
    id: u64,
    passes: u32,
    meanwhile: impl FnOnce(),
) {
    for _ in 0..passes {
        gpu.dispatch(&mut encoder.begin_compute_pass(&labelled("p")));
    }
    meanwhile();
}

struct Open {
    encoder: CommandEncoder,
    /// The ids of its recorded calls, with their numbers of passes.
    calls: Vec<(u64, u32)>,
    dispatches: u32,
}

fn run(seed: u64, kind: Kind, sets: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let gpu = Gpu::new(kind);
    let one_in = [1, 1, 3][random.usize(..3)];
    let settings =
        Settings::new().max_query_sets(sets).light_mode(random.bool()).sample_one_in(one_in);
    let profiler = gpu.attach_with(settings);

    let (mut open, mut timeline) = (Vec::<Open>::new(), Timeline::default());
    // What each call that has met its fate must come back as.
    let mut expected = BTreeMap::new();
    let (mut next_id, mut seen_by_sampling, mut left_out, mut dispatches) = (1, [0, 0], 0, 0);
    for step in 0..200 {
        let last = step == 199;
        match random.u32(..12) {
            0 | 1 if open.len() < 5 => {
                open.push(Open { encoder: gpu.encoder(), calls: Vec::new(), dispatches: 0 })
            }
            2..=6 if !open.is_empty() => {
                let index = random.usize(..open.len());
                let (target, is_named) = (&mut open[index], random.bool());
                let passes = if is_named { random.u32(1..40) } else { 1 + random.u32(..6) / 5 };
                if is_named {
                    named(&mut target.encoder, &gpu, next_id, passes);
                } else {
                    unnamed(&mut target.encoder, &gpu, next_id, passes, || match random.u32(..6) {
                        0 => timeline.merge(profiler.try_collect()),
                        1 => gpu.wait(),
                        _ => {}
                    });
                }
                target.dispatches += passes;
                if profiler.is_recording() {
                    let seen = &mut seen_by_sampling[usize::from(is_named)];
                    if *seen % one_in == 0 {
                        target.calls.push((next_id, passes))
                    } else {
                        left_out += 1 + u64::from(passes)
                    }
                    *seen += 1;
                }
                next_id += 1;
            }
            7 | 8 if !open.is_empty() => {
                let Open { mut encoder, calls, dispatches: count } =
                    open.swap_remove(random.usize(..open.len()));
                let fate = [None, None, None, Some(Reason::Abandoned), Some(Reason::NeverWritten)]
                    [random.usize(..5)];
                match fate {
                    None if random.bool() => gpu.submit(encoder),
                    None => {
                        std::thread::scope(|threads| drop(threads.spawn(|| gpu.submit(encoder))))
                    }
                    Some(Reason::Abandoned) => drop(encoder),
                    Some(_) => gpu.rejected(|doomed| std::mem::swap(doomed, &mut encoder)),
                }
                dispatches += if fate.is_none() { count } else { 0 };
                expected
                    .extend(calls.into_iter().map(|(id, passes)| (id, (fate, passes as usize))));
            }
            9 => timeline.merge(profiler.try_collect()),
            10 if random.u32(..4) == 0 => profiler.pause(),
            10 => profiler.resume(),
            _ => {}
        }
        if last || random.u32(..12) == 0 {
            timeline.merge(profiler.collect().unwrap());
            let calls: Vec<_> = timeline
                .roots()
                .map(|span| {
                    (span.work().elements().unwrap(), (span.not_measured(), span.children().len()))
                })
                .collect();
            assert!(
                calls.iter().copied().eq(expected.clone()),
                "seed {seed}, step {step}:\n{calls:?}\n{expected:?}"
            );
        }
    }
    shape(&timeline);
    let passes = timeline.spans().filter(|span| span.kind() == SpanKind::Pass);
    assert!(
        passes.into_iter().all(|pass| pass.not_measured() == pass.parent().unwrap().not_measured()),
        "seed {seed}"
    );
    assert_eq!(
        (lost(&timeline, Reason::NotSampled).1, gpu.dispatches()),
        (left_out, dispatches),
        "seed {seed}"
    );
}

#[test]
fn each_call_ends_as_one_span_or_one_counted_loss() {
    take_turn();
    let seeds = if std::env::var_os("TEST_STRESS").is_some() { 60 } else { 12 };
    // From 8 on, some of the sets are small ones.
    for sets in [2, 16] {
        (0..seeds).zip(rig::kinds().cycle()).for_each(|(seed, kind)| run(seed, kind, sets));
    }
}
