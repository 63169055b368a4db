//! Runs rewritten shaders in place of the program's, and reads their counters.
//!
//! Each pipeline is made twice. The original is made so that the program gets its usual errors, and the
//! **twin** is the one that runs. The twin has one more bind group, which holds its counters.
//!
//! The dispatches or draws of one pipeline under one span count into a **region** of a buffer that
//! belongs to their encoder. The encoder's last commands copy its regions for reading, and its batch is
//! done once that copy has been decoded. Work that is not recorded counts into the **sink**, a buffer
//! that is never read.

mod bindings;
mod bundle;
mod counter;
mod derived;
mod pass;
mod pipelines;
mod plan;
mod reading;
mod regions;
mod request;

pub(super) use bindings::Bindings;
#[cfg(not(any(wgpu_29, target_family = "wasm")))]
pub(super) use bundle::ScriptEncoder;
pub(super) use counter::Counter;
pub(super) use pass::CountingPass;
#[cfg(wgpu_31)]
pub(super) use pass::report_ray_tracing;
pub(super) use reading::CounterReadback;
pub(super) use regions::Regions;
pub(super) use request::Headroom;
