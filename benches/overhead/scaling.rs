//! How the cost grows with the number of spans that are held.

use std::time::Instant;

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Profiler, gpu_profile};
use support::Gpu;
use support::measure::{Effort, Spin, median};

use crate::methods::{annotated, passes};

/// Milliseconds to record and collect so many encoders, to summarise them, and to write their trace.
fn run(gpu: &Gpu, spin: &Spin, profiler: &Profiler, encoders: u32) -> [f64; 3] {
    let start = Instant::now();
    for _ in 0..encoders {
        let mut encoder = gpu.encoder();
        (0..passes()).for_each(|_| annotated(&mut encoder, spin, 1));
        gpu.queue.submit([encoder.finish()]);
        gpu.wait();
    }
    let timeline = profiler.collect().expect("the work is done");
    assert_eq!(timeline.len(), (2 * encoders * passes()) as usize);
    let collected = Instant::now();
    std::hint::black_box(timeline.summary().to_string());
    let summarised = Instant::now();
    timeline.write_chrome_trace_to(std::io::sink()).expect("a sink takes anything");
    [collected - start, summarised - collected, summarised.elapsed()]
        .map(|time| time.as_secs_f64() * 1e3)
}

#[gpu_profile]
fn nest(encoder: &mut CommandEncoder, spin: &Spin, levels: u32) {
    spin.kernel.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 1, 1);
    if levels > 1 {
        nest(encoder, spin, levels - 1);
    }
}

/// Milliseconds to record and collect calls that nest so deep.
fn run_deep(gpu: &Gpu, spin: &Spin, profiler: &Profiler, levels: u32) -> f64 {
    let run = || {
        let (start, mut encoder) = (Instant::now(), gpu.encoder());
        nest(&mut encoder, spin, levels);
        gpu.queue.submit([encoder.finish()]);
        assert_eq!(profiler.collect().expect("the work is done").len(), 2 * levels as usize);
        start.elapsed().as_secs_f64() * 1e3
    };
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(threads, run);
        thread.expect("a thread starts").join().expect("it does not panic")
    })
}

pub fn report(gpu: &Gpu, spin: &Spin, effort: Effort) {
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
    let encoders = effort.rounds(gpu, 5) as u32;
    let samples: Vec<_> = (0..effort.rounds(gpu, 3))
        .map(|_| [encoders, 10 * encoders].map(|count| run(gpu, spin, &profiler, count)))
        .collect();
    println!("\nTime in ms for {} spans and for ten times as many\n", 2 * encoders * passes());
    for (step, name) in ["run and collect", "summary", "trace"].into_iter().enumerate() {
        let [few, many] =
            [0, 1].map(|size| median(samples.iter().map(|sample| sample[size][step])));
        println!("{name:<18}{few:>10.1}{many:>10.1}{:>8.1} times", many / few);
    }
    let [few, many] = [passes(), 10 * passes()]
        .map(|levels| median((0..3).map(|_| run_deep(gpu, spin, &profiler, levels))));
    println!(
        "{:<18}{few:>10.1}{many:>10.1}{:>8.1} times",
        format!("{} calls deep", passes()),
        many / few
    );
}
