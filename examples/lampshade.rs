//! Times code that has no attribute: the sort and the scan of the crate `lampshade`.
//!
//! `cargo run --release --example lampshade --features wgpu-30`

use std::error::Error;

use gpu_profile::{Profiler, gpu_profile, wgpu};
use lampshade::{Scanner, Sorter};
use support::Gpu;

struct Job {
    sorter: Sorter,
    scanner: Scanner,
    count: u32,
    keys: wgpu::Buffer,
    sorted: wgpu::Buffer,
    sums: wgpu::Buffer,
}

#[gpu_profile(elements = job.count)]
fn sort_and_scan(
    encoder: &mut wgpu::CommandEncoder,
    job: &mut Job,
) -> Result<(), lampshade::Error> {
    job.sorter.record_sort(encoder, &job.keys, &job.sorted, job.count)?;
    job.scanner.record_scan(encoder, &job.sorted, &job.sums, job.count)
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open();
    let count: u32 = if gpu.is_software() { 1 << 14 } else { 1 << 24 };
    let mut keys: Vec<u32> = (0..count).map(|index| index.wrapping_mul(0x9E37_79B9)).collect();
    let mut job = Job {
        sorter: Sorter::new(&gpu.device, &gpu.queue),
        scanner: Scanner::new(&gpu.device, &gpu.queue),
        count,
        keys: gpu.buffer("keys", &keys),
        sorted: gpu.buffer("sorted", &keys),
        sums: gpu.buffer("sums", &keys),
    };
    let mut run = || {
        let mut encoder = gpu.encoder();
        sort_and_scan(&mut encoder, &mut job).expect("the buffers fit the count");
        gpu.queue.submit([encoder.finish()]);
    };
    gpu.warm_up(&mut run);

    let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
    (0..10).for_each(|_| run());
    let timeline = profiler.collect()?;

    keys.sort_unstable();
    let mut sum = 0u32;
    let sums = keys.iter().map(|&key| {
        sum = sum.wrapping_add(key);
        sum
    });
    if gpu.read::<u32>(&job.sorted) != keys || !sums.eq(gpu.read::<u32>(&job.sums)) {
        return Err("the GPU's result differs from the CPU's".into());
    }
    println!("{count} keys; the sort and the sums equal the CPU's.\n\n{}", timeline.summary());
    Ok(())
}
