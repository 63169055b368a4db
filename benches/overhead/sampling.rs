//! How much a loop of 30 µs passes slows when one in 64 is timed.

use gpu_profile::{Profiler, Settings};
use support::Gpu;
use support::measure::{Spin, Stamps, median};

use crate::gpu_time::stamp_at_end;
use crate::methods::{annotated, passes, plain};

const GROUPS: u32 = 256;
const FRAMES: u32 = 6;

/// The time for each pass in a frame loop that keeps so many frames on the GPU while it encodes the
/// next. A profiler is collected from in every frame.
///
/// It runs from the end of the second frame, when the loop is in its stride, to the end of the last.
/// The GPU's clock says when those were, so its idle time counts and the host's lateness does not.
fn frame_loop(gpu: &Gpu, spin: &Spin, profiler: Option<&Profiler>, in_flight: usize) -> f64 {
    let encode = if profiler.is_some() { annotated } else { plain };
    let (calls, ends) = (passes().next_multiple_of(64), Stamps::new(gpu, 1));
    let mut submitted = Vec::new();
    for frame in 1..=FRAMES + 2 {
        let mut encoder = gpu.encoder();
        (0..calls).for_each(|_| encode(&mut encoder, spin, GROUPS));
        if frame == 2 || frame == FRAMES + 2 {
            let _by_hand_alone = gpu_profile::unprofiled();
            stamp_at_end(&mut encoder, spin, &ends, u32::from(frame > 2));
        }
        submitted.push(gpu.queue.submit([encoder.finish()]));
        if submitted.len() > in_flight {
            gpu.wait_for(submitted.remove(0));
        }
        drop(profiler.map(Profiler::try_collect));
    }
    let mut encoder = gpu.encoder();
    ends.resolve(&mut encoder, 1);
    gpu.queue.submit([encoder.finish()]);
    gpu.wait();
    ends.read(gpu, 1)[0] / f64::from(FRAMES * calls)
}

pub fn report(gpu: &Gpu, rounds: usize) {
    let spin = Spin::new(gpu);
    gpu.warm_up(|| spin.aim(gpu, GROUPS, 30e3));
    let settings = Settings::new().sample_one_in(64);
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)
        .expect("the device has timestamps");
    println!("\nSampling 1 in 64 in a frame loop, on a watched device\n");
    println!("{:<34}{:>12}{:>10}", "the next frame is encoded", "µs a pass", "slower");
    for (name, in_flight) in [("while the GPU runs the last", 1), ("once the GPU is idle", 0)] {
        let run = |profiled: bool| {
            if profiled {
                profiler.resume()
            } else {
                profiler.pause()
            }
            frame_loop(gpu, &spin, profiled.then_some(&profiler), in_flight)
        };
        let samples: Vec<_> = (0..rounds).map(|_| [true, false, false, true].map(run)).collect();
        println!(
            "{name:<34}{:>12.1}{:>+9.2}%",
            median(samples.iter().map(|times| times[1])) / 1e3,
            median(samples.iter().map(|[a, b, c, d]| ((a + d) / (b + c) - 1.0) * 100.0))
        );
    }
}
