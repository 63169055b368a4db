//! The capture file: a header, then checksummed blocks that each hold a piece of a timeline.
//!
//! `docs/capture-format.md` gives the layout.

mod counts;
mod decode;
mod encode;
mod error;
mod file;
mod sums;
mod tables;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

pub use error::LoadError;
#[allow(unused_imports, reason = "a build without wgpu streams no capture")]
pub(crate) use file::CaptureWriter;
