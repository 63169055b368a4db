//! The macro that gives a bench target its `main`.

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
