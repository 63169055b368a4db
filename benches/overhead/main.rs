//! What the profiler costs, beside hand-written timestamps and, on wgpu 30, wgpu-profiler.
//!
//! `cargo bench --bench overhead --features wgpu-30`
//!
//! The methods take turns in every round, and each figure is the median of the rounds' differences.

#[path = "../../profiler-core/tests/gpu/allocations.rs"]
mod allocations;
mod gpu_time;
mod host_time;
mod idle;
mod methods;
mod scaling;

use support::Gpu;
use support::measure::{Effort, Spin};

fn main() {
    let Some(effort) = Effort::from_arguments("overhead") else { return };
    let gpu = Gpu::open();
    let spin = Spin::new(&gpu);
    println!("\nOverhead on {}", gpu.describe());
    host_time::bookkeeping(&gpu, &spin, effort.rounds(&gpu, 200));
    host_time::threads(&gpu, &spin, effort.rounds(&gpu, 60));
    idle::report(&gpu, &spin, effort.rounds(&gpu, 100));
    gpu_time::per_pass(&gpu, &spin, effort.rounds(&gpu, 40));
    gpu_time::sampled(&gpu, effort.rounds(&gpu, 100));
    scaling::report(&gpu, &spin, effort);
}
