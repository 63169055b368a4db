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
//! of every benchmark, annotated function and pass against the baseline, and `GPU_PROFILE_GATE=2%`
//! makes a regression in it fail the run.

// Its timing loops wait for the GPU, which a browser cannot.
#![cfg(not(target_family = "wasm"))]

mod args;
mod batch;
mod bencher;
mod files;
mod harness;
mod measurement;
mod names;
mod reference;
mod sampler;
mod session;
mod worker;

pub use bencher::{GpuBencher, GpuLoop};
pub use harness::Harness;
pub use measurement::GpuTime;

/// Defines `main` for a bench target, in place of `criterion_group!` and `criterion_main!`.
///
/// Each argument is a function that takes `&mut Criterion<GpuTime>`. The longer form also takes a
/// configuration:
///
/// ```no_run
/// # use criterion::Criterion;
/// # fn blur(_: &mut Criterion<gpu_profile::bench::GpuTime>) {}
/// # fn sort(_: &mut Criterion<gpu_profile::bench::GpuTime>) {}
/// gpu_profile::bench_main! {
///     config = Criterion::default().sample_size(50);
///     targets = blur, sort
/// }
/// ```
#[macro_export]
macro_rules! bench_main {
    ($(config = $config:expr;)? targets = $($target:path),+ $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            let name = ::core::concat!(
                ::core::env!("CARGO_PKG_NAME"), "/", ::core::env!("CARGO_CRATE_NAME")
            );
            $crate::bench::Harness::new(name)
                $(.config($config))?
                .main(|criterion| { $($target(criterion);)+ })
        }
    };
    ($($target:path),+ $(,)?) => {
        $crate::bench_main!(targets = $($target),+);
    };
}
