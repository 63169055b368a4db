//! What the examples and benchmarks share: a device, and the kernels that they run.

mod gpu;
pub mod image;
pub mod measure;

pub use gpu::{Gpu, Kernel, adapter_with, describe};
