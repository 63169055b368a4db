//! Says where a wgpu program's GPU time goes, why, and whether a change made it worse.
//!
//! `cargo gpu-profile run` profiles a program with no edit. To read the results in your own code,
//! create the instance with [`instance`], attach a [`Profiler`] to the device, and collect a
//! [`Timeline`]. It has every pass, kernel and copy, those of libraries too.
//! [`#[gpu_profile]`](macro@gpu_profile) puts that work under your own functions.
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
//! # async fn run(pipeline: wgpu::ComputePipeline) -> Result<(), Box<dyn std::error::Error>> {
//! let instance = gpu_profile::instance(wgpu::InstanceDescriptor::new_without_display_handle());
//! let adapter = instance.request_adapter(&Default::default()).await?;
//! let (device, queue) = adapter.request_device(&Default::default()).await?;
//! let profiler = Profiler::attach(&device, &queue)?;
//!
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
//! | `wgpu-31` (default), `wgpu-30`, `wgpu-29` | The recorder, for the oldest version that is named. Libraries name none. |
//! | `criterion` | The module `bench`: GPU time in `cargo bench`, with a gate on regressions |
//! | `regression`, `cli` | Baselines without wgpu, and the command `cargo gpu-profile` |
//! | `counts`, `inspect` | Counting what shaders do, and the module `inspect` for one saved dispatch |
//! | `tune`, `pipeline` | The modules of those names, and `kernel` |
//! | `nvml`, `tracing` | NVIDIA's sensors, and the live log as `tracing` events |
//! | `tracy`, `puffin` | GPU spans for those viewers |
//! | `off` | Compiles the attribute away, in every crate of the build |
//!
//! With `GPU_PROFILE=on` in the environment, [`instance`] alone prints a summary at the end.
//! The manual is in the repository's folder `docs`.

// So that the attribute works inside this crate too.
extern crate self as gpu_profile;

/// The version of wgpu that this build profiles.
#[cfg(wgpu_29)]
pub extern crate wgpu29 as wgpu;
/// The version of wgpu that this build profiles.
#[cfg(wgpu_30)]
pub extern crate wgpu30 as wgpu;
/// The version of wgpu that this build profiles.
#[cfg(wgpu_31)]
pub extern crate wgpu31 as wgpu;

// A shader is read and rewritten by the naga that will compile it.
#[cfg(wgpu_29)]
extern crate naga29 as naga;
#[cfg(wgpu_30)]
extern crate naga30 as naga;
#[cfg(wgpu_31)]
extern crate naga31 as naga;

#[cfg(gpu)]
mod live;
#[cfg(gpu)]
mod measure;
#[cfg(any(gpu, feature = "regression"))]
mod platform;
#[cfg(gpu)]
mod profiler;
#[cfg(gpu)]
mod readback;
#[cfg(gpu)]
mod record;
#[cfg(any(gpu, feature = "regression"))]
mod shader;
mod sites;
mod source;
#[cfg(any(gpu, feature = "regression"))]
mod text;

#[cfg(all(gpu, feature = "criterion"))]
pub mod bench;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(all(gpu, feature = "inspect", not(target_family = "wasm")))]
pub mod inspect;
#[cfg(all(gpu, any(feature = "tune", feature = "pipeline")))]
pub mod kernel;
#[cfg(all(gpu, feature = "pipeline"))]
pub mod pipeline;
#[cfg(feature = "regression")]
pub mod regression;
#[cfg(any(gpu, feature = "regression"))]
pub mod report;
#[cfg(gpu)]
pub mod snapshot;
#[cfg(any(gpu, feature = "regression"))]
pub mod timeline;
/// The types that a library's calls name. Timelines themselves need a wgpu version, or the feature `regression`.
#[cfg(not(any(gpu, feature = "regression")))]
pub mod timeline {
    #[allow(dead_code, reason = "nothing records")]
    mod site;
    mod value;

    pub use site::Site;
    pub use value::Value;
}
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
/// | `all_threads` | Work that any thread encodes during the call is its own, as burn needs |
/// | `passes_only` | No timestamps beneath it but those of passes |
/// | `bracket = encoder` | On a plain device, times all that goes into that parameter |
/// | `no_hooks` | Leaves the body as it is. It compiles faster, and is not in [`sites`]. A watched device times it all the same. |
/// | `crate = path` | Where this crate is, if it is renamed |
/// | `skip` | Leaves a function of an annotated block out |
///
/// Expressions can use the parameters, and are evaluated only while a profiler records.
#[cfg(all(gpu, not(feature = "off")))]
pub use gpu_profile_macros::gpu_profile;
#[cfg(any(not(gpu), feature = "off"))]
pub use gpu_profile_macros::gpu_profile_off as gpu_profile;
#[cfg(all(gpu, not(target_family = "wasm")))]
pub use measure::peaks::peaks;
#[cfg(gpu)]
pub use measure::peaks::{PeaksError, peaks_async};
pub use sites::sites;
#[cfg(not(gpu))]
pub use source::inert::{Scope, add_to_counter, event, set_counter};
pub use timeline::Site;
#[cfg(any(gpu, feature = "regression"))]
pub use timeline::{Reason, Span, SpanKind, Timeline};
#[cfg(gpu)]
pub use {
    live::{Level, LogOutput, Topic},
    platform::versions::{InstanceDescriptor, SameWgpu},
    profiler::error::AttachError,
    profiler::handle::Profiler,
    profiler::instance::{features, instance},
    profiler::marks::{OpenSession, add_to_counter, event, set_counter},
    profiler::settings::Settings,
    readback::collect::CollectError,
    record::thread::{Binding, unprofiled},
    source::attribute::bracket::{Bracket, Target},
    source::attribute::scope::Scope,
};

// Our own tools have to measure even where the feature `off` compiles the user's attributes away.
#[allow(unused_imports, reason = "only some features use it")]
use gpu_profile_macros::gpu_profile as always_profiled;

#[doc(hidden)]
#[cfg(gpu)]
pub mod __private {
    pub use crate::record::site::{Callsite, Registration};
    pub use crate::source::attribute::bracket::bracket;
    pub use crate::source::attribute::call::{Call, Details, hands_encoder_to};
    pub use crate::source::attribute::hooks::{Shadow, is_shadowed};
    pub use crate::source::attribute::scope::{open_scope, scope_details};
    pub use crate::source::attribute::task::{returns, typed};
    pub use inventory::submit;

    pub mod prelude {
        pub use crate::source::attribute::hooks::Receiver as _;
    }
}
