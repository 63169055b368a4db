//! What the examples and benchmarks share: a device, and the kernels that they run.

mod gpu;
pub mod image;
pub mod measure;

pub use gpu::{Gpu, Kernel, adapter_with, describe};

/// Compiles the snippets of the manual, which are written for the default wgpu version. Those of
/// `example.md` are run by `.ci/install`.
#[cfg(all(doctest, not(feature = "wgpu-30")))]
mod manual {
    #[doc = include_str!("../docs/architecture.md")]
    mod architecture {}
    #[doc = include_str!("../docs/attribute.md")]
    mod attribute {}
    #[doc = include_str!("../docs/browser.md")]
    mod browser {}
    #[doc = include_str!("../docs/capture-format.md")]
    mod capture_format {}
    #[doc = include_str!("../docs/cli.md")]
    mod cli {}
    #[doc = include_str!("../docs/collecting.md")]
    mod collecting {}
    #[doc = include_str!("../docs/counts.md")]
    mod counts {}
    #[doc = include_str!("../docs/glossary.md")]
    mod glossary {}
    #[doc = include_str!("../docs/inspect.md")]
    mod inspect {}
    #[doc = include_str!("../docs/libraries.md")]
    mod libraries {}
    #[doc = include_str!("../docs/performance.md")]
    mod performance {}
    #[doc = include_str!("../docs/pipelines.md")]
    mod pipelines {}
    #[doc = include_str!("../docs/platforms.md")]
    mod platforms {}
    #[doc = include_str!("../docs/profiling.md")]
    mod profiling {}
    #[doc = include_str!("../docs/regression-testing.md")]
    mod regression_testing {}
    #[doc = include_str!("../docs/reports.md")]
    mod reports {}
    #[doc = include_str!("../docs/run.md")]
    mod run {}
    #[doc = include_str!("../docs/settings.md")]
    mod settings {}
    #[doc = include_str!("../docs/snapshots.md")]
    mod snapshots {}
    #[doc = include_str!("../docs/why-slow.md")]
    mod why_slow {}
    #[doc = include_str!("../docs/tuning.md")]
    mod tuning {}
    #[doc = include_str!("../docs/wgpu-profiler.md")]
    mod wgpu_profiler {}
    #[doc = include_str!("../docs/work.md")]
    mod work {}
}
