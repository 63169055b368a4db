//! Compute pipelines, which are wrapped so that each carries its identity.
//!
//! Render pipelines have theirs in a table. They may go into a render bundle, and wgpu 29 and the
//! browser allow no wrapper of a bundle's encoder that could unwrap them.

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
