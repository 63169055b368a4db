//! Measures the highest memory bandwidth and arithmetic rates that a device reaches.

mod api;
mod cache;
mod error;
mod probe;
mod rounds;

#[cfg(not(target_family = "wasm"))]
pub use api::peaks;
pub use api::peaks_async;
pub use error::PeaksError;
