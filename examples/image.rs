//! Blurs and equalises an image, checks it against the CPU, and shows where the GPU's time went.

use std::error::Error;

use gpu_profile::Profiler;
use support::Gpu;
use support::image::{ImageJob, enhance};

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open();
    let (side, runs) = if gpu.is_software() { (512, 10) } else { (4096, 100) };
    let job = ImageJob::new(&gpu, side);
    let run = || {
        let mut encoder = gpu.encoder();
        enhance(&mut encoder, &job);
        gpu.queue.submit([encoder.finish()]);
    };
    gpu.warm_up(run);

    let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
    (0..runs).for_each(|_| run());
    let timeline = profiler.collect()?;

    job.check(&gpu)?;
    println!("{runs} runs on {side} x {side} pixels; the image equals the CPU's.\n");
    println!("{}", timeline.summary());
    timeline.write_chrome_trace("trace.json")?;
    println!("Wrote trace.json: open it at https://ui.perfetto.dev");
    Ok(())
}
