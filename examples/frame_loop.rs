//! A headless frame loop that never waits for the profiler, with frame marks, a session, a counter
//! and resource samples. It prints the rolling view that an overlay would draw, and writes an HTML report.
//!
//! `cargo run --release --example frame_loop`, with `--features nvml` for an NVIDIA GPU's sensors.

use std::error::Error;
use std::time::Duration;

use gpu_profile::report::Recent;
use gpu_profile::{Profiler, Settings, Timeline, gpu_profile, wgpu};
use support::Gpu;
use support::image::{ImageJob, blur, enhance};

const PREVIEWS: u32 = 32;

/// The first call creates their kernels, a stutter that the findings will point out.
#[gpu_profile]
fn previews(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu, job: &mut Option<ImageJob>, side: u32) {
    gpu_profile::event("previews", &[("count", PREVIEWS.into())]);
    let job = job.get_or_insert_with(|| ImageJob::new(gpu, side));
    (0..PREVIEWS).for_each(|_| blur(encoder, job));
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open();
    let (side, frames) = if gpu.is_software() { (256, 30) } else { (4096, 600) };
    let job = ImageJob::new(&gpu, side);
    let settings = Settings::new().sample_resources(Duration::from_millis(10));
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)?;

    let (mut run, mut recent) = (Timeline::default(), Recent::frames(120));
    let (mut preview_job, mut in_flight) = (None, None);
    let session = profiler.session("frame loop", &[("side", side.into())]);
    profiler.mark_frame();
    for frame in 0..frames {
        let mut encoder = gpu.encoder();
        // Now and then a frame has more to do, which the list of the slowest will show.
        let has_previews = frame % 100 == 20;
        if has_previews {
            previews(&mut encoder, &gpu, &mut preview_job, side / 4);
        }
        enhance(&mut encoder, &job);
        gpu_profile::set_counter("blurs", f64::from(1 + PREVIEWS * u32::from(has_previews)));
        // This wait for the frame before stands for a swap chain's.
        if let Some(before) = in_flight.replace(gpu.queue.submit([encoder.finish()])) {
            gpu.wait_for(before);
        }
        profiler.mark_frame();
        let results = profiler.try_collect();
        recent.add(&results);
        run.merge(results);
    }
    println!("{recent}");
    gpu.wait();
    drop(session);
    run.merge(profiler.collect()?);

    job.check(&gpu)?;
    println!("{}\n{}\n{}", run.summary(), run.frames(), run.activity());
    match run.session("frame loop").and_then(|session| session.energy()) {
        Some(joules) => println!("Energy: {joules:.1} J"),
        None => println!(
            "Energy: not measured; it needs the feature `nvml`, and some tenths of a second"
        ),
    }
    run.write_html("report.html")?;
    println!("Wrote report.html");
    Ok(())
}
