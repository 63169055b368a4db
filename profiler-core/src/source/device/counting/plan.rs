//! How one pipeline is counted, and the wrapper in which the program holds it.

use std::sync::Arc;

use crate::record::pipeline::PipelineId;
use crate::shader::count::Decoder;
use crate::timeline::counts::{SourceText, Stage};
use crate::wgpu::{self, custom::*};

/// A multiple of any device's alignment for the offset of a storage binding.
const ALIGNMENT: u64 = 256;

/// How one stage of a pipeline is counted.
pub(super) struct StagePlan {
    pub stage: Stage,
    pub source: Arc<SourceText>,
    /// The error says why the stage was not rewritten.
    pub decoder: Result<Decoder, String>,
}

/// Whether a region has room for the sample from which lanes, sectors and bank passes are found.
#[derive(Clone, Copy)]
pub(super) enum Room {
    WithSample,
    CountsOnly,
}

/// The part of a region that one stage counts into.
pub(super) struct StageRegion<'a> {
    /// The stage's index among its pipeline's stages, which is also the binding of its counters.
    pub index: usize,
    pub decoder: &'a Decoder,
    /// The offset in bytes from the start of the region.
    pub offset: u64,
    pub size: u64,
}

/// The parts of a region for these stages, in order.
pub(super) fn parts(stages: &[StagePlan], room: Room) -> impl Iterator<Item = StageRegion<'_>> {
    let mut end = 0;
    stages.iter().enumerate().filter_map(move |(index, stage)| {
        let (decoder, offset) = (stage.decoder.as_ref().ok()?, end);
        let size = match room {
            Room::WithSample => decoder.size(),
            Room::CountsOnly => decoder.size_without_sample(),
        };
        end += size.next_multiple_of(ALIGNMENT);
        Some(StageRegion { index, decoder, offset, size })
    })
}

/// The size of a region for these stages. It is 0 if none of them is counted.
pub(super) fn region_bytes(stages: &[StagePlan], room: Room) -> u64 {
    parts(stages, room).map(|part| part.size.next_multiple_of(ALIGNMENT)).sum()
}

/// The bind group that a twin has beyond those of its original.
pub(super) struct CounterGroup {
    pub index: u32,
    pub layout: wgpu::BindGroupLayout,
    /// The bind group to use for work that is not recorded. It binds the device's sink.
    pub sink: DispatchBindGroup,
}

/// All that a pass needs to know of a pipeline in a counting run.
pub(crate) struct CountingPlan {
    pub(super) id: Arc<PipelineId>,
    pub(super) stages: Arc<[StagePlan]>,
    /// `None` if the original runs, uncounted.
    pub(super) group: Option<CounterGroup>,
    /// The serial number of the program's pipeline layout. `None` for an automatic one.
    pub(super) layout: Option<u64>,
}

/// A pipeline of a counting device: the program's original, and the version that runs in its place.
pub(crate) struct Twin<P> {
    /// The pipeline that runs. It is the original if no stage could be rewritten.
    pub(super) running: P,
    pub(super) original: P,
    pub(super) plan: Arc<CountingPlan>,
}

impl<P> std::fmt::Debug for Twin<P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CountedPipeline").finish_non_exhaustive()
    }
}

impl<P> Twin<P> {
    /// The pipeline from which the program gets the layout of group `index`. A bind group with an
    /// automatic layout fits only the pipeline that the layout came from, so this is `running`, except
    /// at the index of the counters.
    fn owner_of_layout(&self, index: u32) -> &P {
        let is_ours = self.plan.group.as_ref().is_some_and(|group| group.index == index);
        if is_ours { &self.original } else { &self.running }
    }
}

impl ComputePipelineInterface for Twin<DispatchComputePipeline> {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.owner_of_layout(index).get_bind_group_layout(index)
    }

    #[cfg(wgpu_31)]
    fn get_subgroup_size(&self) -> Option<u32> {
        self.running.get_subgroup_size()
    }
}

impl RenderPipelineInterface for Twin<DispatchRenderPipeline> {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.owner_of_layout(index).get_bind_group_layout(index)
    }
}
