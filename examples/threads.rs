//! Encodes on several threads. Their work is still the one call's, and each has a track in the trace.
//!
//! `cargo run --release --example threads`

use std::error::Error;

use gpu_profile::{Profiler, gpu_profile};
use support::Gpu;
use support::image::{ImageJob, enhance};

#[gpu_profile(elements = jobs.len())]
fn enhance_all(gpu: &Gpu, jobs: &[ImageJob]) {
    let commands: Vec<_> = std::thread::scope(|threads| {
        let encode = |job| {
            threads.spawn(move || {
                let mut encoder = gpu.encoder();
                enhance(&mut encoder, job);
                encoder.finish()
            })
        };
        let workers: Vec<_> = jobs.iter().map(encode).collect();
        workers.into_iter().map(|worker| worker.join().expect("no worker panics")).collect()
    });
    gpu.queue.submit(commands);
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open();
    let unit = if gpu.is_software() { 64 } else { 512 };
    let jobs: Vec<_> = (1..=4).map(|size| ImageJob::new(&gpu, size * unit)).collect();
    gpu.warm_up(|| enhance_all(&gpu, &jobs));

    let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
    (0..10).for_each(|_| enhance_all(&gpu, &jobs));
    let timeline = profiler.collect()?;

    jobs.iter().try_for_each(|job| job.check(&gpu))?;
    println!("{}", timeline.summary());
    timeline.write_chrome_trace("trace.json")?;
    println!("Wrote trace.json: open it at https://ui.perfetto.dev");
    Ok(())
}
