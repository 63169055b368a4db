//! Goes from a slow kernel to a fast one: snapshot, inspect, edit, and sweep a constant.
//!
//! `cargo run --release --example inspect`. Each step prints the command that does the same.

use gpu_profile::inspect::{self, Inspection, Inspector};
use gpu_profile::{Profiler, Settings};
use support::Gpu;

type Failure = Box<dyn std::error::Error>;

const NAIVE: &str = include_str!("shaders/transpose_naive.wgsl");
const TILED: &str = include_str!("shaders/transpose_tiled.wgsl");
const FOLDER: &str = "target/inspect";

/// The program: it transposes an image. `GPU_PROFILE_SNAPSHOT=transpose` would do as its setting does.
fn program(source: &str, folder: &str) -> Result<std::path::PathBuf, Failure> {
    let gpu = Gpu::open();
    let settings = Settings::new().snapshot("transpose").snapshot_folder(folder);
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)?;
    let side: u32 = if gpu.is_software() { 256 } else { 4096 };
    let image = gpu.buffer("image", &Vec::from_iter((0..side * side).map(|at| at as f32)));
    let turned = gpu.buffer("turned", &vec![0f32; (side * side) as usize]);
    let kernel = gpu.kernel(source, "transpose", &[("SIDE", side.into())], &[&image, &turned]);
    let mut encoder = gpu.encoder();
    kernel.dispatch(&mut encoder.begin_compute_pass(&Default::default()), side / 16, side / 16);
    gpu.queue.submit([encoder.finish()]);
    profiler.collect()?;
    Ok(profiler.saved_snapshots().pop().ok_or("no snapshot was saved")??)
}

fn step(title: &str, arguments: &str, inspector: Inspector) -> Result<Inspection, Failure> {
    println!("\n== {title}\n$ cargo gpu-profile inspect {arguments}\n");
    let inspection = inspector.run()?;
    print!("{inspection}");
    let are_right = inspection.experiments.iter().all(|it| it.output.agreement.is_right());
    if !are_right || !inspection.replay.agreement.is_right() {
        return Err("an output is wrong".into());
    }
    Ok(inspection)
}

fn main() -> Result<(), Failure> {
    inspect::serve();
    let naive = program(NAIVE, &format!("{FOLDER}/naive"))?;
    let file = naive.display();
    let first = step("Why is it slow?", &file.to_string(), Inspector::new(&naive))?;
    std::fs::write(format!("{FOLDER}/transpose.html"), first.to_html())?;

    let edit = format!("{file} --shader examples/shaders/transpose_tiled.wgsl --sweep PAD=1,2");
    let edited = Inspector::new(&naive).shader(TILED).sweep("PAD", [1, 2]);
    step("Is a tile right and faster, and does padding its rows help?", &edit, edited)?;

    let tiled = program(&TILED.replace("PAD = 0u", "PAD = 2u"), &format!("{FOLDER}/tiled"))?;
    step(
        "What is left with the padded tile in the program?",
        &tiled.display().to_string(),
        Inspector::new(&tiled),
    )?;
    println!("\nThe first step is also in {FOLDER}/transpose.html, with the source as a heat map.");
    Ok(())
}
