//! Benchmarks on the GPU's clock, through criterion.
//!
//! ```no_run
//! use criterion::Criterion;
//! use gpu_profile::bench::{GpuBencher, GpuTime};
//! # fn open() -> gpu_profile::Profiler { unimplemented!() }
//! # fn blur(_: &mut gpu_profile::wgpu::CommandEncoder) {}
//!
//! fn blur_benches(c: &mut Criterion<GpuTime>) {
//!     let profiler = open();
//!     c.bench_function("blur", |b| b.iter_gpu(&profiler, |encoder| blur(encoder)));
//! }
//! gpu_profile::bench_main!(blur_benches);
//! ```
//!
//! criterion prints its own results and writes its HTML reports as usual. After them comes one table
//! of every benchmark, annotated function, pass and kernel against the baseline, and
//! `GPU_PROFILE_GATE=2%` makes a regression in it fail the run. On a software driver the verdicts
//! are on counted work, and not on time.

// Its timing loops wait for the GPU, which a browser cannot.
#![cfg(not(target_family = "wasm"))]

mod args;
mod batch;
mod bencher;
mod counting;
mod files;
mod harness;
mod link;
mod macros;
mod measurement;
mod names;
mod reference;
mod sampler;
mod scratch;
mod session;
mod worker;

pub use bencher::{GpuBencher, GpuLoop};
pub use harness::Harness;
pub use measurement::GpuTime;
