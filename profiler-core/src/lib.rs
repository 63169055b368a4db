//! Times wgpu compute work on the GPU's own clock.

#[cfg(all(feature = "wgpu-31", not(feature = "wgpu-30")))]
pub extern crate wgpu31 as wgpu;

#[cfg(feature = "wgpu-30")]
pub extern crate wgpu30 as wgpu;

#[cfg(all(gpu, feature = "criterion"))]
pub mod bench;
#[cfg(gpu)]
mod compat;
#[cfg(gpu)]
mod environment;
#[cfg(gpu)]
mod error;
#[cfg(gpu)]
mod glob;
#[cfg(gpu)]
mod hooks;
#[cfg(gpu)]
mod host;
#[cfg(all(gpu, any(feature = "criterion", feature = "tune", feature = "pipeline")))]
mod isolation;
#[cfg(all(gpu, any(feature = "tune", feature = "pipeline")))]
pub mod kernel;
#[cfg(gpu)]
mod live;
#[cfg(gpu)]
mod marks;
#[cfg(all(gpu, feature = "pipeline"))]
pub mod pipeline;
#[cfg(gpu)]
mod profiler;
#[cfg(gpu)]
mod record;
mod registry;
#[cfg(feature = "regression")]
pub mod regression;
pub mod report;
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
pub mod timeline;
#[cfg(all(gpu, feature = "tune"))]
pub mod tune;

pub use registry::{Site, sites};
pub use timeline::{Reason, Span, SpanKind, Timeline};

#[cfg(all(gpu, not(feature = "off")))]
pub use gpu_profile_macros::gpu_profile;
#[cfg(any(not(gpu), feature = "off"))]
pub use gpu_profile_macros::gpu_profile_off as gpu_profile;
#[cfg(gpu)]
pub use {
    error::{AttachError, CollectError},
    live::{Level, Output, Topic},
    marks::{OpenSession, add_to_counter, event, set_counter},
    profiler::{Profiler, features},
    record::routing::{Binding, unprofiled},
    record::target::Target,
    scope::{Bracket, Scope},
    settings::Settings,
};

// So that the attribute works inside this crate too.
extern crate self as gpu_profile;

#[doc(hidden)]
#[cfg(gpu)]
pub mod __private {
    pub use crate::hooks::*;
}
