//! What the attribute costs while nothing records.

use std::hint::black_box;
use std::time::Instant;

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Profiler, gpu_profile};
use support::Gpu;
use support::measure::{Spin, median};

use crate::methods::{annotated, passes, plain};

type Encode = fn(&mut CommandEncoder, &Spin, u32);

/// With no workgroups it opens no pass, whose own cost would drown the attribute's.
#[gpu_profile]
#[inline(never)]
fn annotated_call(encoder: &mut CommandEncoder, spin: &Spin, groups: u32) {
    if groups > 0 {
        spin.kernel.dispatch(&mut encoder.begin_compute_pass(&Default::default()), groups, 1);
    }
}

#[inline(never)]
fn plain_call(encoder: &mut CommandEncoder, spin: &Spin, groups: u32) {
    if groups > 0 {
        spin.kernel.dispatch(&mut encoder.begin_compute_pass(&Default::default()), groups, 1);
    }
}

fn added(
    gpu: &Gpu,
    spin: &Spin,
    [with, without]: [Encode; 2],
    groups: u32,
    calls: u32,
    rounds: usize,
) -> f64 {
    let time = |encode: Encode| {
        let mut encoder = gpu.encoder();
        let start = Instant::now();
        (0..calls).for_each(|_| black_box(encode)(&mut encoder, spin, groups));
        start.elapsed().as_nanos() as f64 / f64::from(calls)
    };
    median((0..rounds).map(|_| (time(with) - time(without) - time(without) + time(with)) / 2.0))
}

pub fn report(gpu: &Gpu, spin: &Spin, rounds: usize) {
    println!("\nHost time that the attribute adds while nothing records, in ns for each call\n");
    println!("{:<15}{:>16}{:>16}", "", "the call alone", "with its pass");
    let row = |name: &str| {
        let alone = added(gpu, spin, [annotated_call, plain_call], 0, 100 * passes(), rounds);
        let with_pass = added(gpu, spin, [annotated, plain], 1, passes() / 10, 20 * rounds);
        println!("{name:<15}{alone:>16.2}{with_pass:>16.2}");
    };
    row("no profiler");
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
    profiler.pause();
    row("paused");
}
