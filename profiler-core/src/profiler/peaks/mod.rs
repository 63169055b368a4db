//! Measures the highest memory bandwidth and arithmetic rates that a device reaches.

mod api;
mod cache;
mod error;
mod measure;
mod probe;

#[cfg(not(target_family = "wasm"))]
pub use api::peaks;
pub use api::peaks_async;
pub use error::PeaksError;
