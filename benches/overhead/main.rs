//! What the profiler costs, beside hand-written timestamps and, on wgpu 30, wgpu-profiler.
//!
//! `cargo bench --bench overhead --no-default-features --features wgpu-30`. To run a part, add its
//! name, such as `-- overhead/frames`.
//!
//! The methods take turns in every round, and each figure is the median of the rounds' differences.

mod contender;
mod frames;
mod gpu_time;
mod idle;
mod methods;
mod sampling;
mod scaling;
mod scene;
mod threads;

use support::Gpu;
use support::measure::{Effort, Spin};

type Part = fn(&Gpu, &Spin, Effort);

const PARTS: [(&str, Part); 5] = [
    ("overhead/threads", |gpu, _, effort| {
        [&Gpu::open(), gpu]
            .into_iter()
            .for_each(|gpu| threads::report(gpu, effort.rounds(gpu, 10)));
    }),
    ("overhead/idle", |gpu, spin, effort| idle::report(gpu, spin, effort.rounds(gpu, 100))),
    ("overhead/gpu", |gpu, spin, effort| gpu_time::per_pass(gpu, spin, effort.rounds(gpu, 15))),
    ("overhead/sampling", |gpu, _, effort| sampling::report(&Gpu::open(), effort.rounds(gpu, 8))),
    ("overhead/scaling", scaling::report),
];

fn main() {
    let chosen: Vec<_> = PARTS
        .into_iter()
        .filter_map(|(name, part)| Some((part, Effort::from_arguments(name)?)))
        .collect();
    let frames: Vec<_> = frames::SHAPES
        .iter()
        .filter_map(|shape| Some((shape, Effort::from_arguments(shape.key)?)))
        // Unoptimised, the long frames would take minutes to check.
        .filter(|(shape, effort)| *effort == Effort::Measure || shape.frames > 12)
        .collect();
    let efforts = frames.iter().map(|frame| frame.1).chain(chosen.iter().map(|part| part.1));
    let Some(effort) = efforts.last() else { return };
    let gpu = Gpu::open_plain();
    methods::SHORT_ROUNDS.store(effort == Effort::Check, std::sync::atomic::Ordering::Relaxed);
    let spin = Spin::new(&gpu);
    println!("\nOverhead on {}", gpu.describe());
    frames.into_iter().for_each(|(shape, effort)| frames::report(&gpu, shape, effort));
    chosen.into_iter().for_each(|(part, effort)| part(&gpu, &spin, effort));
}
