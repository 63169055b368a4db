//! Compares the attribute's times with hand-written pass timestamps, interleaved in one run.
//!
//! `cargo bench --bench accuracy`

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Profiler, gpu_profile};
use support::Gpu;
use support::measure::{Effort, Spin, Stamps, median};

const GROUPS: u32 = 256;
/// Of each kind, in each encoder.
const PASSES: u32 = 10;

#[gpu_profile(name = name)]
fn annotated(encoder: &mut CommandEncoder, name: &str, spin: &Spin) {
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("pass"),
        timestamp_writes: None,
    });
    spin.kernel.dispatch(&mut pass, GROUPS, 1);
}

/// The medians, ours and by hand, of `timed` when it runs right after `before`.
fn compare(
    gpu: &Gpu,
    profiler: &Profiler,
    before: &Spin,
    timed: &Spin,
    rounds: usize,
) -> (f64, f64) {
    let stamps = Stamps::new(gpu, 2 * PASSES);
    let mut by_hand = Vec::new();
    for round in 0..rounds {
        let mut encoder = gpu.encoder();
        for turn in 0..2 * PASSES {
            if (turn as usize + round).is_multiple_of(2) {
                annotated(&mut encoder, "before", before);
                annotated(&mut encoder, "timed", timed);
            } else {
                let _by_hand_alone = gpu_profile::unprofiled();
                for (spin, pair) in [(before, PASSES + turn / 2), (timed, turn / 2)] {
                    spin.kernel.dispatch(
                        &mut encoder.begin_compute_pass(&stamps.descriptor(pair)),
                        GROUPS,
                        1,
                    );
                }
            }
        }
        stamps.resolve(&mut encoder, PASSES);
        gpu.queue.submit([encoder.finish()]);
        gpu.wait();
        by_hand.extend(stamps.read(gpu, PASSES));
    }
    let timeline = profiler.collect().expect("the work is done");
    let ours = timeline
        .functions("timed")
        .map(|span| span.busy().expect("it was measured").as_nanos() as f64);
    (median(ours), median(by_hand))
}

fn main() {
    let Some(effort) = Effort::from_arguments("accuracy") else { return };
    let gpu = Gpu::open();
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
    let (light, heavy) = (Spin::new(&gpu), Spin::new(&gpu));
    gpu.warm_up(|| heavy.aim(&gpu, GROUPS, 2e6));
    light.aim(&gpu, GROUPS, 30e3);

    println!("\nAccuracy on {}\n", gpu.describe());
    println!("{:<28}{:>14}{:>14}{:>12}", "median of", "gpu_profile", "by hand", "difference");
    for (name, before, timed, rounds) in [
        ("a light kernel", &light, &light, 200),
        ("a heavy kernel", &heavy, &heavy, 20),
        ("a light after a heavy one", &heavy, &light, 40),
    ] {
        let (ours, by_hand) = compare(&gpu, &profiler, before, timed, effort.rounds(&gpu, rounds));
        println!(
            "{name:<28}{:>11.2} µs{:>11.2} µs{:>+11.2}%",
            ours / 1e3,
            by_hand / 1e3,
            (ours / by_hand - 1.0) * 100.0
        );
    }
}
