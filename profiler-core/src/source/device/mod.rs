//! The watched device: wrappers that forward each call to wgpu's own objects, and record it.
//!
//! Objects from which we learn nothing pass through unwrapped. wgpu's own objects, called real here,
//! panic when they are given a wrapper. So each wrapped argument is unwrapped before it is forwarded.

// wgpu declares some of the forwarded methods as unsafe. Each relies on its own caller's guarantees.
#![allow(unsafe_code)]

#[cfg(all(any(beneath, feature = "cli"), not(target_family = "wasm")))]
pub(crate) mod beneath;
mod buffer;
mod bundle;
mod callback;
mod compiling;
mod compute_pass;
#[cfg(feature = "counts")]
pub(crate) mod counting;
#[allow(clippy::module_inception, reason = "each file is named for the object that it wraps")]
mod device;
mod encoder;
mod encoding;
mod entries;
mod facts;
mod forward;
mod groups;
mod indirect;
mod instance;
mod memory;
mod misuse;
mod objects;
mod pass;
mod pipeline;
mod queue;
mod ray_tracing_pass;
mod render_parts;
mod render_pass;
mod rendering;
mod replay;
mod reused;
mod segments;
mod shaders;
mod sizes;
pub(crate) mod snapshot;
mod spy;
mod surface;
mod table;
mod texture;
mod waiting;
mod watch;

pub(crate) use compute_pass::ComputePass;
pub(crate) use encoder::Encoder;
pub(crate) use instance::watched_instance;
pub(crate) use objects::{Device, Queue};
pub(crate) use render_pass::RenderPass;
pub(crate) use watch::Watcher;
