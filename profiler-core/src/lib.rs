//! Times wgpu compute work on the GPU's own clock.
//!
//! Put [`#[gpu_profile]`](macro@gpu_profile) on a function that encodes passes, attach a [`Profiler`]
//! to the device, and collect a [`Timeline`]:
//!
//! ```no_run
//! use gpu_profile::{Profiler, gpu_profile, wgpu};
//!
//! #[gpu_profile]
//! fn blur(encoder: &mut wgpu::CommandEncoder, pipeline: &wgpu::ComputePipeline) {
//!     let mut pass = encoder.begin_compute_pass(&Default::default());
//!     pass.set_pipeline(pipeline);
//!     pass.dispatch_workgroups(64, 64, 1);
//! }
//!
//! # fn run(device: wgpu::Device, queue: wgpu::Queue, pipeline: wgpu::ComputePipeline) -> Result<(), Box<dyn std::error::Error>> {
//! // The device was requested with `required_features: gpu_profile::features(&adapter)`.
//! let profiler = Profiler::attach(&device, &queue)?;
//! let mut encoder = device.create_command_encoder(&Default::default());
//! blur(&mut encoder, &pipeline);
//! queue.submit([encoder.finish()]);
//!
//! let timeline = profiler.collect()?;
//! println!("{}", timeline.summary());
//! timeline.write_chrome_trace("trace.json")?;
//! # Ok(()) }
//! ```
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `wgpu-31` (default), `wgpu-30` | The recorder. Naming `wgpu-30` selects it even beside the default. |
//! | `criterion` | The module `bench`: GPU time in `cargo bench`, with a gate on regressions |
//! | `regression`, `cli` | Baselines without wgpu, and the command `cargo gpu-profile` |
//! | `tune`, `pipeline` | The modules of those names, and `kernel` |
//! | `nvml`, `tracing` | NVIDIA's sensors, and the live log as `tracing` events |
//! | `off` | Compiles the attribute away, in every crate of the build |
//!
//! The manual is in the repository's folder `docs`.

// So that the attribute works inside this crate too.
extern crate self as gpu_profile;

/// The version of wgpu that this build profiles.
#[cfg(feature = "wgpu-30")]
pub extern crate wgpu30 as wgpu;
/// The version of wgpu that this build profiles.
#[cfg(wgpu_31)]
pub extern crate wgpu31 as wgpu;

#[cfg(gpu)]
mod compat;
#[cfg(gpu)]
mod environment;
#[cfg(gpu)]
mod error;
#[cfg(gpu)]
mod hooks;
#[cfg(gpu)]
mod host;
#[cfg(gpu)]
mod isolation;
#[cfg(gpu)]
mod live;
#[cfg(gpu)]
mod marks;
#[cfg(gpu)]
mod peaks;
mod platform;
#[cfg(gpu)]
mod profiler;
#[cfg(gpu)]
mod record;
mod registry;
#[cfg(gpu)]
mod resolve;
#[cfg(gpu)]
mod resources;
#[cfg(gpu)]
mod scope;
#[cfg(gpu)]
mod settings;
#[cfg(gpu)]
mod shared;
mod text;

#[cfg(all(gpu, feature = "criterion"))]
pub mod bench;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(all(gpu, any(feature = "tune", feature = "pipeline")))]
pub mod kernel;
#[cfg(all(gpu, feature = "pipeline"))]
pub mod pipeline;
#[cfg(feature = "regression")]
pub mod regression;
pub mod report;
pub mod timeline;
#[cfg(all(gpu, feature = "tune"))]
pub mod tune;

/// It goes on a function, or on an `impl` block, trait or inline module, where it covers the
/// functions that touch an encoder or pass. With no profiler attached they behave as they did.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = EXPR` | The span's name, as anything that implements `Display` |
/// | `category = "post"` | A group, for filters |
/// | `bytes`, `flops`, `elements` `= EXPR` | The work done, from which reports derive rates |
/// | `passes_only` | No timestamps but those of passes |
/// | `crate = path` | Where this crate is, if it is renamed |
/// | `skip` | Leaves a function of an annotated block out |
///
/// Expressions can use the parameters, and are evaluated only while a profiler records.
#[cfg(all(gpu, not(feature = "off")))]
pub use gpu_profile_macros::gpu_profile;
#[cfg(any(not(gpu), feature = "off"))]
pub use gpu_profile_macros::gpu_profile_off as gpu_profile;
#[cfg(all(gpu, not(target_family = "wasm")))]
pub use peaks::peaks;
#[cfg(gpu)]
pub use peaks::{PeaksError, peaks_async};
pub use registry::sites;
pub use timeline::{Reason, Site, Span, SpanKind, Timeline};
#[cfg(gpu)]
pub use {
    error::{AttachError, CollectError},
    live::{Level, LogOutput, Topic},
    marks::{OpenSession, add_to_counter, event, set_counter},
    profiler::{Profiler, features},
    record::routing::{Binding, unprofiled},
    record::target::Target,
    scope::{Bracket, Scope},
    settings::Settings,
};

// Our own tools have to measure even where the feature `off` compiles the user's attributes away.
#[allow(unused_imports, reason = "only some features use it")]
use gpu_profile_macros::gpu_profile as always_profiled;

#[doc(hidden)]
#[cfg(gpu)]
pub mod __private {
    pub use crate::hooks::*;
}
