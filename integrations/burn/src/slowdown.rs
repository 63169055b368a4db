//! Measures how much longer a step takes by the host's clock than on a plain device.

use std::time::Instant;

use gpu_profile::{Profiler, Settings};
use with_burn::{Job, Result, descriptor};

/// Long enough to hold two of the profiler's readbacks.
const TURN_SECONDS: f64 = 0.1;

/// Runs steps for so long, and returns how many.
pub fn steps_for(job: &Job, seconds: f64) -> Result<usize> {
    let (start, mut steps) = (Instant::now(), 0);
    while start.elapsed().as_secs_f64() < seconds {
        job.step()?;
        steps += 1;
    }
    Ok(steps)
}

/// The seconds for a step, with its results taken as a running program would.
fn turn(job: &Job, settings: Option<Settings>, steps: usize) -> Result<f64> {
    let attach = |settings| Profiler::attach_with(&job.setup.device, &job.setup.queue, settings);
    let profiler = settings.map(attach).transpose()?;
    let step = || job.step().map(|_| drop(profiler.as_ref().map(Profiler::try_collect)));
    // The first readback also creates the profiler's buffers.
    (0..steps.div_ceil(2)).try_for_each(|_| step())?;
    let start = Instant::now();
    (0..steps).try_for_each(|_| step())?;
    Ok(start.elapsed().as_secs_f64() / steps as f64)
}

pub fn measure(rounds: usize, batch: usize) -> Result<()> {
    if rounds < 6 {
        return Err("a 95% interval needs 6 rounds or more".into());
    }
    let plain = Job::new(wgpu::Instance::new(descriptor()), batch)?;
    let control = Job::new(wgpu::Instance::new(descriptor()), batch)?;
    let watched = Job::new(gpu_profile::instance(descriptor()), batch)?;
    let ways = [
        ("plain", &plain, None),
        ("another plain device", &control, None),
        ("watched, not attached", &watched, None),
        ("attached", &watched, Some(Settings::new())),
        ("attached, with kernels", &watched, Some(Settings::new().kernels(true))),
    ];
    steps_for(&plain, 0.7)?;
    let steps = steps_for(&plain, TURN_SECONDS)?;

    let mut times = ways.each_ref().map(|_| Vec::new());
    for round in 0..rounds {
        // Five is prime, so each stride visits all ways, and each way follows every other in time.
        let stride = 1 + round % (ways.len() - 1);
        for at in (0..ways.len()).map(|place| (round + place * stride) % ways.len()) {
            times[at].push(turn(ways[at].1, ways[at].2.clone(), steps)?);
        }
    }

    let adapter = plain.setup.adapter.get_info().name;
    println!("{adapter}: {rounds} rounds of {steps} steps; medians with their 95% intervals");
    for ((name, ..), own) in ways.iter().zip(&times) {
        let [_, step, _] = median(own.iter().map(|seconds| seconds * 1e3));
        let [low, more, high] = median(own.iter().zip(&times[0]).map(|(a, b)| 1e2 * (a / b - 1.0)));
        println!("{name:24} {step:8.3} ms {more:+7.2}% [{low:+.2}%, {high:+.2}%]");
    }
    Ok(())
}

/// The median between the bounds of its 95% interval, from the ranks that the sign test gives.
fn median(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let count = values.len();
    let rank = ((count as f64 - 1.96 * (count as f64).sqrt() - 1.0) / 2.0) as usize;
    let middle = f64::midpoint(values[(count - 1) / 2], values[count / 2]);
    [values[rank], middle, values[count - 1 - rank]]
}
