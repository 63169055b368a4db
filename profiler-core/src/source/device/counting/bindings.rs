//! The state that the program set in a pass or a bundle. It is kept so that it can be restored where a
//! twin or its counters would disturb it.

use std::sync::Arc;

use super::super::replay::Bindable;
use super::counter::{BoundSizes, Counter};
use super::plan::{CountingPlan, Twin};
use crate::wgpu::custom::*;

/// A pipeline of the program's, for which a twin can be looked up.
pub(crate) trait HasTwin: Sized {
    /// Calls `then` with the pipeline's twin, if it has one.
    fn with_twin(&self, counter: &Counter, then: impl FnOnce(Option<&Twin<Self>>));
}

impl HasTwin for DispatchComputePipeline {
    fn with_twin(&self, _: &Counter, then: impl FnOnce(Option<&Twin<Self>>)) {
        then(self.as_custom());
    }
}

impl HasTwin for DispatchRenderPipeline {
    fn with_twin(&self, counter: &Counter, then: impl FnOnce(Option<&Twin<Self>>)) {
        match self.as_custom() {
            Some(twin) => then(Some(twin)),
            None => then(counter.render_pipelines.get(self).as_deref()),
        }
    }
}

/// One of the program's bind groups, as it was set.
struct ProgramGroup {
    index: u32,
    group: DispatchBindGroup,
    offsets: Vec<u32>,
    sizes: Option<BoundSizes>,
}

/// The pipeline, bind groups and immediates that the program has set.
pub(crate) struct Bindings {
    pub(super) counter: Arc<Counter>,
    /// The plan of the current pipeline.
    pub(super) plan: Option<Arc<CountingPlan>>,
    groups: Vec<ProgramGroup>,
    /// The offset and data of each `set_immediates` since the program's pipeline layout last changed,
    /// without those that a later one overwrote.
    immediates: Vec<(u32, Vec<u8>)>,
}

impl Bindings {
    pub fn new(counter: &Arc<Counter>) -> Self {
        Self { counter: counter.clone(), plan: None, groups: Vec::new(), immediates: Vec::new() }
    }

    /// Sets the twin of `pipeline`.
    pub(super) fn set_pipeline<T: Bindable<Pipeline: HasTwin>>(
        &mut self,
        target: &mut T,
        pipeline: &T::Pipeline,
    ) {
        let old = self.plan.take();
        pipeline.with_twin(&self.counter, |twin| {
            target.pipeline(twin.map_or(pipeline, |twin| &twin.running));
            self.plan = twin.map(|twin| twin.plan.clone());
        });
        // The old pipeline's counters displaced the program's bind group at their index, and the new
        // pipeline may need that group.
        if let Some(index) = old.as_ref().and_then(|old| Some(old.group.as_ref()?.index)) {
            match self.groups.iter().find(|known| known.index == index) {
                Some(known) => target.bind_group(index, Some(&known.group), &known.offsets),
                None => target.bind_group(index, None, &[]),
            }
        }
        // Before wgpu 31 a change of layout zeroes the immediates. Twins never share a layout, so where
        // their originals do, the immediates must be set again.
        let layout = |plan: &Option<Arc<CountingPlan>>| plan.as_ref()?.layout;
        if layout(&old).is_none() || layout(&old) != layout(&self.plan) {
            self.immediates.clear();
        }
        self.immediates.iter().for_each(|(offset, data)| target.immediates(*offset, data));
    }

    pub fn note_bind_group(
        &mut self,
        index: u32,
        group: Option<&DispatchBindGroup>,
        offsets: &[u32],
    ) {
        self.groups.retain(|known| known.index != index);
        self.groups.extend(group.map(|group| ProgramGroup {
            index,
            group: group.clone(),
            offsets: offsets.to_vec(),
            sizes: self.counter.bound_sizes.get(group),
        }));
    }

    pub fn note_immediates(&mut self, offset: u32, data: &[u8]) {
        let end = offset as usize + data.len();
        self.immediates.retain(|(at, old)| *at < offset || *at as usize + old.len() > end);
        self.immediates.push((offset, data.to_vec()));
    }

    /// Binds the counters for the next dispatch or draw: `region`, or else the sink.
    pub(super) fn bind_counters(
        &self,
        target: &mut impl Bindable,
        region: Option<&DispatchBindGroup>,
    ) {
        if let Some(group) = self.plan.as_ref().and_then(|plan| plan.group.as_ref()) {
            target.bind_group(group.index, Some(region.unwrap_or(&group.sink)), &[]);
        }
    }

    /// `((group, binding), bytes)` for each buffer that is bound.
    pub(super) fn bound_buffers(&self) -> impl Iterator<Item = ((u32, u32), u64)> {
        self.groups.iter().flat_map(|known| {
            let sizes = known.sizes.as_deref().unwrap_or_default();
            sizes.iter().map(|&(binding, bytes)| ((known.index, binding), bytes))
        })
    }
}
