//! Prints the kernels of a library that has no attribute, the sort of the crate `lampshade`, and
//! compares their times with the library's own timestamps.
//!
//! `cargo run --release --example lampshade --features wgpu-30`. With `GPU_PROFILE_COUNTS=on` and
//! the feature `counts` it checks that each kernel is counted.

use std::collections::BTreeMap;
use std::error::Error;

use gpu_profile::timeline::Metric;
use gpu_profile::{Profiler, Settings, SpanKind, Timeline, gpu_profile, wgpu};
use lampshade::{GpuProfile, Sorter};
use support::Gpu;
use support::measure::median;

struct Job {
    sorter: Sorter,
    count: u32,
    keys: wgpu::Buffer,
    sorted: wgpu::Buffer,
}

#[gpu_profile(elements = job.count)]
fn sort(job: &mut Job) -> Result<(), lampshade::Error> {
    job.sorter.sort_gpu_to_gpu(&job.keys, &job.sorted, job.count)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (plain, gpu) = (Gpu::open_plain(), Gpu::open());
    let count = if gpu.is_software() { 1 << 14 } else { 1 << 26 };
    let keys: Vec<u32> = std::iter::repeat_with(|| fastrand::u32(..)).take(count).collect();

    let mut job = Job::new(&plain, &keys);
    sort(&mut job)?;
    let expected = plain.read::<u32>(&job.sorted);
    assert!(expected.is_sorted() && expected[0] < expected[count - 1]);

    let mut job = Job::new(&gpu, &keys);
    for kernels in [false, true] {
        let (timeline, theirs) = take_turns(&gpu, &mut job, Settings::new().kernels(kernels))?;
        if gpu.read::<u32>(&job.sorted) != expected {
            return Err("the keys are not sorted as on a plain device".into());
        }
        if timeline.devices().any(|device| device.counting) {
            return check_counts(&timeline, &theirs);
        }
        println!("kernels({kernels}): {count} keys, sorted as on a plain device.\n");
        println!("{}", timeline.summary());
        compare(&timeline, &theirs)?;
    }
    Ok(())
}

/// Sorts under lampshade's timestamps and under the profiler, in turn.
fn take_turns(
    gpu: &Gpu,
    job: &mut Job,
    settings: Settings,
) -> Result<(Timeline, Vec<GpuProfile>), Box<dyn Error>> {
    gpu.warm_up(|| sort(job).expect("the buffers fit the count"));
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)?;
    let mut theirs = Vec::new();
    for _ in 0..if gpu.is_software() { 3 } else { 20 } {
        profiler.pause();
        let timed = job.sorter.profile_sort_gpu_to_gpu(&job.keys, &job.sorted, job.count);
        theirs.push(pollster::block_on(timed)?);
        // So that the result that is checked is the profiled sort's.
        let mut encoder = gpu.encoder();
        encoder.clear_buffer(&job.sorted, 0, None);
        gpu.queue.submit([encoder.finish()]);
        gpu.wait();
        profiler.resume();
        sort(job)?;
        gpu.wait();
    }
    Ok((profiler.collect()?, theirs))
}

/// Checks that every dispatch which lampshade counts has its shader counts.
fn check_counts(timeline: &Timeline, theirs: &[GpuProfile]) -> Result<(), Box<dyn Error>> {
    let counts = timeline.counts();
    let counted =
        counts.kernels().iter().filter(|it| it.metrics().get(Metric::Invocations) > Some(0));
    let dispatches: u64 = theirs.iter().map(|round| round.spans.len() as u64).sum();
    if counted.map(|kernel| kernel.runs()).sum::<u64>() != dispatches {
        return Err(
            format!("some of the {dispatches} dispatches were not counted:\n{counts}").into()
        );
    }
    println!(
        "All {dispatches} dispatches are counted, and the keys are sorted as on a plain device."
    );
    Ok(())
}

/// Sets each dispatch's median over the rounds beside lampshade's, and prints them by kernel.
fn compare(timeline: &Timeline, theirs: &[GpuProfile]) -> Result<(), Box<dyn Error>> {
    let ours: Vec<_> = timeline.spans().filter(|span| span.kind() == SpanKind::Kernel).collect();
    let per_sort = theirs[0].spans.len();
    if ours.len() != per_sort * theirs.len() || ours.iter().any(|span| span.duration().is_none()) {
        return Err("the dispatches that were timed are not those that lampshade counts".into());
    }
    let micros = |time: std::time::Duration| time.as_secs_f64() * 1e6;
    let mut kernels = BTreeMap::<_, Vec<_>>::new();
    for at in 0..per_sort {
        let rounds = ours[at..].iter().step_by(per_sort);
        kernels.entry(ours[at].name()).or_default().push((
            median(rounds.filter_map(|span| span.duration()).map(micros)),
            median(theirs.iter().map(|round| micros(round.spans[at].duration))),
        ));
    }

    println!("{:44} {:>10} {:>10} {:>10} {:>10}", "µs", "ours", "lampshade", "apart", "at most");
    for (name, pairs) in kernels {
        let count = pairs.len() as f64;
        let ours = pairs.iter().map(|pair| pair.0).sum::<f64>() / count;
        let theirs = pairs.iter().map(|pair| pair.1).sum::<f64>() / count;
        let apart = 100.0 * (ours / theirs - 1.0);
        let most = pairs.iter().map(|(a, b)| 100.0 * (a / b - 1.0).abs()).fold(0.0, f64::max);
        println!("{name:44} {ours:10.1} {theirs:10.1} {apart:+9.2}% {most:9.2}%");
    }
    println!();
    Ok(())
}

impl Job {
    fn new(gpu: &Gpu, keys: &[u32]) -> Self {
        Self {
            sorter: Sorter::new(&gpu.device, &gpu.queue),
            count: keys.len() as u32,
            keys: gpu.buffer("keys", keys),
            sorted: gpu.buffer("sorted", keys),
        }
    }
}
