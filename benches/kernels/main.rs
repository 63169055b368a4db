//! Classic compute kernels at several sizes, each checked against the CPU before it is timed.
//!
//! A software driver gets smaller sizes. Throughput is in floating-point operations for the matrix
//! products, which criterion calls elements, and in bytes read and written for the others.

mod matmul;
mod reduce;
mod scan;

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use gpu_profile::bench::{GpuBencher, GpuTime};
use gpu_profile::{Profiler, wgpu};
use support::Gpu;

struct Bench {
    gpu: Gpu,
    profiler: Profiler,
}

impl Bench {
    fn new() -> Self {
        let gpu = Gpu::open();
        let profiler =
            Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
        Self { gpu, profiler }
    }

    /// Runs `encode` once, and returns what `output` then holds.
    fn result<T: bytemuck::Pod>(
        &self,
        output: &wgpu::Buffer,
        encode: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Vec<T> {
        let mut encoder = self.gpu.encoder();
        encoder.clear_buffer(output, 0, None);
        encode(&mut encoder);
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.read(output)
    }
}

/// The same small numbers on every run.
fn numbers(count: usize, seed: u32) -> Vec<u32> {
    (0..count as u32)
        .map(|i| (i ^ seed).wrapping_mul(2_654_435_761).rotate_left(13).wrapping_mul(40_503) >> 28)
        .collect()
}

fn kernels(c: &mut Criterion<GpuTime>) {
    let bench = Bench::new();
    let software = bench.gpu.is_software();
    let (sides, lengths) = if software {
        ([32, 64, 128], [1 << 12, 1 << 14, 1 << 16])
    } else {
        ([256, 512, 2048], [1 << 16, 1 << 20, 1 << 24])
    };

    let mut group = c.benchmark_group("matmul");
    for side in sides {
        // Set up on first use, so that a benchmark which the filter leaves out costs nothing.
        let product = LazyCell::new(|| matmul::Matmul::checked(&bench, side));
        group.throughput(Throughput::Elements(2 * u64::from(side).pow(3)));
        group.bench_function(BenchmarkId::new("naive", side), |b| {
            let product = &*product;
            b.iter_gpu(&bench.profiler, |encoder| product.naive(encoder));
        });
        group.bench_function(BenchmarkId::new("tiled", side), |b| {
            let product = &*product;
            b.iter_gpu(&bench.profiler, |encoder| product.tiled(encoder));
        });
    }
    group.finish();

    let mut group = c.benchmark_group("reduction");
    for length in lengths {
        let reduction = LazyCell::new(|| reduce::Reduction::checked(&bench, length));
        group.throughput(Throughput::BytesDecimal(4 * u64::from(length)));
        group.bench_function(BenchmarkId::from_parameter(length), |b| {
            let reduction = &*reduction;
            b.iter_gpu(&bench.profiler, |encoder| reduction.sum(encoder));
        });
    }
    group.finish();

    let mut group = c.benchmark_group("prefix_sum");
    for length in lengths {
        let scan = LazyCell::new(|| scan::Scan::checked(&bench, length));
        group.throughput(Throughput::BytesDecimal(8 * u64::from(length)));
        group.bench_function(BenchmarkId::from_parameter(length), |b| {
            let scan = &*scan;
            b.iter_gpu(&bench.profiler, |encoder| scan.prefix_sum(encoder));
        });
    }
    group.finish();
}

gpu_profile::bench_main! {
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .sample_size(50);
    targets = kernels
}
