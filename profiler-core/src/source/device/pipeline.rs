//! Compute pipelines, which are wrapped so that each carries its identity.
//!
//! The identities of render pipelines are kept in a table instead. A render pipeline may go into a
//! bundle's encoder, and on wgpu 29 and in the browser that encoder cannot be wrapped, so nothing could
//! unwrap the pipeline.

use std::sync::Arc;

use super::forward::{debug_as_name, forward};
use crate::record::pipeline::PipelineId;
use crate::wgpu::custom::*;

pub(super) struct ComputePipeline {
    pub inner: DispatchComputePipeline,
    pub id: Arc<PipelineId>,
}

debug_as_name!(ComputePipeline);

impl ComputePipelineInterface for ComputePipeline {
    forward! {
        fn get_bind_group_layout(index: u32) -> DispatchBindGroupLayout;
        #[cfg(wgpu_31)]
        fn get_subgroup_size() -> Option<u32>;
    }
}
