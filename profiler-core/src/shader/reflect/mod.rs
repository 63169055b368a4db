//! Reads from WGSL what an entry point binds and how it is dispatched, and edits its text.
// The tuner, pipelines and `inspect` each use a part of what is here.
#![cfg_attr(not(all(feature = "inspect", feature = "pipeline")), allow(dead_code))]
#![cfg_attr(target_family = "wasm", allow(dead_code))]

pub(crate) mod error;
pub(crate) mod interface;
pub(crate) mod layout;
#[cfg(feature = "inspect")]
pub(crate) mod loops;
pub(crate) mod read;
pub(crate) mod rewrite;
pub(crate) mod scalar;
mod types;
