//! Times wgpu compute work on the GPU's own clock.

#[cfg(all(feature = "wgpu-31", not(feature = "wgpu-30")))]
pub extern crate wgpu31 as wgpu;

#[cfg(feature = "wgpu-30")]
pub extern crate wgpu30 as wgpu;

#[cfg(all(gpu, feature = "criterion"))]
pub mod bench;
#[cfg(all(gpu, any(feature = "tune", feature = "pipeline")))]
pub mod kernel;
#[cfg(all(gpu, feature = "pipeline"))]
pub mod pipeline;
mod registry;
#[cfg(feature = "regression")]
pub mod regression;
pub mod report;
pub mod timeline;
#[cfg(all(gpu, feature = "tune"))]
pub mod tune;

pub use registry::{Site, sites};
pub use timeline::{Reason, Span, SpanKind, Timeline};

/// The timestamp features that `adapter` offers. Add them to `required_features`.
#[cfg(any(feature = "wgpu-30", feature = "wgpu-31"))]
#[must_use]
pub fn features(adapter: &wgpu::Adapter) -> wgpu::Features {
    use wgpu::Features as F;
    adapter.features()
        & (F::TIMESTAMP_QUERY
            | F::TIMESTAMP_QUERY_INSIDE_ENCODERS
            | F::TIMESTAMP_QUERY_INSIDE_PASSES)
}
