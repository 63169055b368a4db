//! A headless frame loop that never waits for the profiler, with frame marks, a session, a counter
//! and resource samples. It writes an HTML report.
//!
//! `cargo run --release --example frame_loop`, with `--features nvml` for an NVIDIA GPU's sensors.

use std::error::Error;
use std::time::Duration;

use gpu_profile::{Profiler, Settings, Timeline};
use support::Gpu;
use support::image::{ImageJob, blur, enhance};

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open();
    let (side, frames) = if gpu.is_software() { (256, 30) } else { (4096, 600) };
    let job = ImageJob::new(&gpu, side);
    let settings = Settings::new().sample_resources(Duration::from_millis(10));
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)?;

    let mut run = Timeline::default();
    let session = profiler.session("frame loop", &[("side", side.into())]);
    profiler.mark_frame();
    for frame in 0..frames {
        let mut encoder = gpu.encoder();
        // Now and then a frame has more to do, which the list of the slowest will show.
        let extra = if frame % 100 == 20 { 8 } else { 0 };
        if extra > 0 {
            gpu_profile::event("previews", &[("count", extra.into())]);
        }
        (0..extra).for_each(|_| blur(&mut encoder, &job));
        enhance(&mut encoder, &job);
        gpu_profile::set_counter("blurs", f64::from(extra + 1));
        // This wait stands for a swap chain's.
        gpu.wait();
        gpu.queue.submit([encoder.finish()]);
        profiler.mark_frame();
        run.merge(profiler.try_collect());
    }
    gpu.wait();
    drop(session);
    run.merge(profiler.collect()?);

    job.check(&gpu)?;
    println!("{}\n{}\n{}", run.summary(), run.frames(), run.activity());
    match run.session("frame loop").and_then(|session| session.energy()) {
        Some(joules) => println!("Energy: {joules:.1} J"),
        None => println!("Energy: not measured, since the GPU's power was not sampled"),
    }
    run.write_html("report.html")?;
    println!("Wrote report.html");
    Ok(())
}
