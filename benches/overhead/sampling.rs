//! How much a loop of 30 µs passes slows when one in 64 is timed.

use std::time::{Duration, Instant};

use gpu_profile::{Profiler, Settings, wgpu};
use support::Gpu;
use support::measure::{Spin, median};

use crate::methods::{annotated, passes, plain};

const GROUPS: u32 = 256;
const FRAMES: u32 = 6;

/// The wall time of a pass in a frame loop that keeps so many frames on the GPU while it encodes the
/// next. A profiler is collected from in every frame.
fn frame_loop(gpu: &Gpu, spin: &Spin, profiler: Option<&Profiler>, in_flight: usize) -> f64 {
    let encode = if profiler.is_some() { annotated } else { plain };
    let (calls, start) = (passes().next_multiple_of(64), Instant::now());
    let mut submitted = Vec::new();
    for _ in 0..FRAMES {
        let mut encoder = gpu.encoder();
        (0..calls).for_each(|_| encode(&mut encoder, spin, GROUPS));
        submitted.push(gpu.queue.submit([encoder.finish()]));
        if submitted.len() > in_flight {
            #[allow(clippy::useless_conversion, reason = "wgpu 30 returns no `Option`")]
            let submission_index = submitted.remove(0).into();
            let wait =
                wgpu::PollType::Wait { submission_index, timeout: Some(Duration::from_secs(60)) };
            gpu.device.poll(wait).expect("the GPU finishes within a minute");
        }
        drop(profiler.map(Profiler::try_collect));
    }
    gpu.wait();
    start.elapsed().as_nanos() as f64 / f64::from(FRAMES * calls)
}

pub fn report(gpu: &Gpu, rounds: usize) {
    let spin = Spin::new(gpu);
    gpu.warm_up(|| spin.aim(gpu, GROUPS, 30e3));
    let settings = Settings::new().sample_one_in(64);
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)
        .expect("the device has timestamps");
    println!("\nSampling 1 in 64 in a frame loop, by the wall clock\n");
    println!("{:<34}{:>12}{:>10}", "the next frame is encoded", "µs a pass", "slower");
    for (name, in_flight) in [("while the GPU runs the last", 1), ("once the GPU is idle", 0)] {
        let run = |profiled: bool| frame_loop(gpu, &spin, profiled.then_some(&profiler), in_flight);
        let samples: Vec<_> = (0..rounds).map(|_| [true, false, false, true].map(run)).collect();
        println!(
            "{name:<34}{:>12.1}{:>+9.2}%",
            median(samples.iter().map(|times| times[1])) / 1e3,
            median(samples.iter().map(|[a, b, c, d]| ((a + d) / (b + c) - 1.0) * 100.0))
        );
    }
}
