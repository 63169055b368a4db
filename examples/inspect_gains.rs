//! Measures `inspect` itself: its replayed time beside the program's, its gains, and how long it takes.
//!
//! `cargo run --release --example inspect_gains`

use std::time::{Duration, Instant};

use gpu_profile::inspect::{self, Inspector};
use gpu_profile::{Profiler, Settings};
use support::Gpu;

type Failure = Box<dyn std::error::Error>;

/// Runs one kernel on squares of this side, and inspects a dispatch of it.
fn measure(entry: &str, side: u32, workgroups: [u32; 2]) -> Result<(), Failure> {
    let gpu = Gpu::open();
    let settings = Settings::new().allow_snapshots(true).snapshot_folder("target/inspect/gains");
    let profiler = Profiler::attach_with(&gpu.device, &gpu.queue, settings)?;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut square = |name| gpu.buffer(name, &Vec::from_iter((0..side * side).map(|_| rng.f32())));
    let names = if entry.ends_with("product") { &["a", "c", "b"][..] } else { &["a", "c"] };
    let buffers: Vec<_> = names.iter().map(|name| square(name)).collect();
    let source = include_str!("shaders/gains.wgsl");
    let kernel = gpu.kernel(source, entry, &[("N", side.into())], &Vec::from_iter(&buffers));
    let submit = || {
        let mut encoder = gpu.encoder();
        kernel.dispatch(
            &mut encoder.begin_compute_pass(&Default::default()),
            workgroups[0],
            workgroups[1],
        );
        gpu.queue.submit([encoder.finish()]);
    };
    gpu.warm_up(submit);
    profiler.collect()?;
    (0..11).for_each(|_| submit());
    let mut times: Vec<Duration> =
        profiler.collect()?.roots().filter_map(|span| span.busy()).collect();
    times.sort();
    let in_program = times.get(times.len() / 2).ok_or("the program's passes have no times")?;

    profiler.snapshot("*")?;
    submit();
    profiler.collect()?;
    let file = profiler.saved_snapshots().pop().ok_or("no snapshot was saved")??;
    let began = Instant::now();
    let inspection = Inspector::new(file).run()?;
    println!(
        "\n== {entry}: a median of {in_program:.3?} in the program; inspected in {:.1?}\n",
        began.elapsed()
    );
    print!("{inspection}");
    Ok(())
}

fn main() -> Result<(), Failure> {
    inspect::serve();
    // Two squares of the larger side are 288 MiB.
    let (side, large) = if Gpu::open().is_software() { (64, 1024) } else { (2048, 6144) };
    for product in ["naive_product", "tiled_product", "blocked_product"] {
        measure(product, side, [side / 16; 2])?;
    }
    ["no_loops", "long_loop"]
        .into_iter()
        .try_for_each(|entry| measure(entry, large, [large / 1024, large]))
}
