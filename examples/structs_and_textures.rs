//! Tunes a particle step over structs and an image filter over textures. Each has one variant that
//! does less work and is wrong.
//!
//! ```sh
//! cargo run --release --example structs_and_textures
//! ```

use std::error::Error;

use gpu_profile::Profiler;
use gpu_profile::kernel::{Kernel, Texture};
use gpu_profile::tune::{Candidate, Rejection, Report, Sweep, Tuner};
use gpu_profile::wgpu::TextureFormat;
use support::Gpu;

const PARTICLES: &str = include_str!("shaders/particles.wgsl");
const BLUR: &str = include_str!("shaders/box_blur.wgsl");

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let gpu = Gpu::open();
    let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
    let (count, size) =
        if gpu.is_software() { (10_000, [200, 150]) } else { (250_000, [1280, 720]) };

    let report = tune_particles(&profiler, count)?;
    println!("A step of {count} particles\n{report}");
    check(&report, "loses the id", "].id")?;

    let report = tune_blur(&profiler, size)?;
    print!("A blur of {} × {} texels\n{report}", size[0], size[1]);
    check(&report, "one row short", &format!(", {}].r", size[1] - 1))
}

fn tune_particles(profiler: &Profiler, count: u32) -> Result<Report> {
    let step = |source: &str| Kernel::wgsl(source).arg("seconds", 0.01f32).work_size([count]);
    let mut candidates =
        Sweep::new("step").over("WIDTH", [32, 64, 128, 256]).candidates(|_| step(PARTICLES));
    candidates.push(Candidate::kernel("loses the id", step(&PARTICLES.replace("old.id", "0u"))));

    let layout = step(PARTICLES).layout("particles")?;
    Ok(Tuner::new(profiler)
        .input("before", layout.random(count).member_in("mass", 0.5..2.0))
        .output("particles", layout.unfilled(count))
        .reference(Candidate::kernel("default", step(PARTICLES)))
        .run(&candidates)?)
}

fn tune_blur(profiler: &Profiler, size: [u32; 2]) -> Result<Report> {
    let blur = |source: &str| Kernel::wgsl(source).work_size(size);
    let mut candidates =
        Sweep::new("blur").over("X", [8, 32]).over("Y", [1, 8]).candidates(|_| blur(BLUR));
    let short = BLUR.replace("any(at > last)", "at.x > last.x || at.y >= last.y");
    candidates.push(Candidate::kernel("one row short", blur(&short)));

    Ok(Tuner::new(profiler)
        .input("photo", Texture::random(TextureFormat::Rgba8Unorm, size))
        .output("blurred", Texture::unfilled(TextureFormat::Rgba8Unorm, size))
        .reference(Candidate::kernel("default", blur(BLUR)))
        .run(&candidates)?)
}

/// The planted variant must be wrong at a place that ends in this way, and all others must pass.
fn check(report: &Report, planted: &str, place: &str) -> Result<()> {
    for outcome in report.outcomes() {
        let as_planned = match outcome.rejection() {
            Some(Rejection::Wrong(how)) => {
                outcome.name() == planted && how.worst_place.ends_with(place)
            }
            other => other.is_none() && outcome.name() != planted,
        };
        if !as_planned {
            return Err(format!("`{}` was misjudged", outcome.name()).into());
        }
    }
    Ok(())
}
