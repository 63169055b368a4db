//! The counters of one encoder: where each region lies, and what counted into it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::super::buffer::real_handle;
use super::bindings::Bindings;
use super::counter::Counter;
use super::plan::{CountingPlan, Room, StagePlan, parts, region_bytes};
use crate::platform::collections::Map;
use crate::record::counts::{PendingCounts, PendingStage};
use crate::record::log::Id;
use crate::wgpu::{self, BufferUsages as Usage, custom::*};

/// The size of an encoder's first block. Each further block is twice as large, up to `LARGEST_BLOCK`.
const FIRST_BLOCK: u64 = 1 << 16;
const LARGEST_BLOCK: u64 = 1 << 24;
/// Once an encoder's regions take this many bytes, its further regions get no room for a sample.
const SAMPLED_BYTES: u64 = 1 << 28;

/// The key that tells an encoder's regions apart. A kernel's sample is taken from the first dispatch
/// into a region, so dispatches of different sizes do not share a region.
#[derive(PartialEq, Eq, Hash)]
struct RegionKey {
    /// The address of the plan's stages, which the region keeps alive.
    stages: usize,
    parent: Id,
    workgroups: Option<[u32; 3]>,
}

/// The counters that the dispatches or draws with one `RegionKey` count into.
pub(super) struct Region {
    pub stages: Arc<[StagePlan]>,
    pub pending: Arc<PendingCounts>,
    pub room: Room,
    /// For each `(group, binding)`, the bytes that were bound, summed over the dispatches or draws.
    pub bound: Map<(u32, u32), u64>,
    /// The index of the region's block, and its offset in that block. `None` if it has no counters.
    pub place: Option<(usize, u64)>,
    group: Option<DispatchBindGroup>,
}

/// A buffer that holds regions.
pub(super) struct Block {
    pub buffer: wgpu::Buffer,
    pub used: u64,
}

pub(crate) struct Regions {
    pub(super) counter: Arc<Counter>,
    pub(super) blocks: Vec<Block>,
    pub(super) list: Vec<Region>,
    /// The index in `list` for each key.
    places: Map<RegionKey, usize>,
}

/// Some dispatches or draws that are about to be encoded.
#[derive(Clone, Copy)]
pub(super) struct Runs {
    /// The parent of their pipeline's span.
    pub parent: Id,
    pub count: u64,
    pub workgroups: Option<[u32; 3]>,
}

impl Regions {
    pub(super) fn new(counter: &Arc<Counter>) -> Box<Self> {
        let counter = counter.clone();
        Box::new(Self { counter, blocks: Vec::new(), list: Vec::new(), places: Map::default() })
    }

    /// Adds `runs` to their region, and returns the bind group of its counters. If the region is new,
    /// `announce` is called with its pending counts.
    pub(super) fn count(
        &mut self,
        bindings: &Bindings,
        runs: Runs,
        announce: impl FnOnce(Arc<PendingCounts>),
    ) -> Option<DispatchBindGroup> {
        let plan = bindings.plan.as_ref()?;
        let stages = Arc::as_ptr(&plan.stages).addr();
        let key = RegionKey { stages, parent: runs.parent, workgroups: runs.workgroups };
        let place = *self.places.entry(key).or_insert(self.list.len());
        if place == self.list.len() {
            let region = self.new_region(&bindings.counter, plan);
            announce(region.pending.clone());
            self.list.push(region);
        }
        let region = &mut self.list[place];
        region.pending.runs.fetch_add(runs.count, Relaxed);
        for (binding, bytes) in bindings.bound_buffers() {
            let sum = region.bound.entry(binding).or_default();
            *sum = sum.saturating_add(bytes.saturating_mul(runs.count));
        }
        region.group.clone()
    }

    fn new_region(&mut self, counter: &Counter, plan: &CountingPlan) -> Region {
        let used: u64 = self.blocks.iter().map(|block| block.used).sum();
        let room = if used < SAMPLED_BYTES { Room::WithSample } else { Room::CountsOnly };
        let counters = plan.group.as_ref().map(|group| {
            let (block, offset) = self.allocate(counter, region_bytes(&plan.stages, room))?;
            let buffer = real_handle(&self.blocks[block].buffer);
            let bind =
                || counter.bind_region(&group.layout, parts(&plan.stages, room), buffer, offset);
            Ok::<_, String>(((block, offset), counter.attempt(bind)?))
        });
        let shortage = counters.as_ref().and_then(|counters| counters.as_ref().err());
        let stages = plan.stages.iter().map(|stage| {
            let reason = stage.decoder.as_ref().err().or(shortage);
            PendingStage::new(stage.stage, stage.source.clone(), reason.cloned())
        });
        let pending = PendingCounts::new(plan.id.clone(), stages.collect());
        let (place, group) = counters.and_then(Result::ok).unzip();
        Region { stages: plan.stages.clone(), pending, room, bound: Map::default(), place, group }
    }

    /// Reserves `bytes` of zeroed memory. Returns the index of the block, and the offset in it.
    fn allocate(&mut self, counter: &Counter, bytes: u64) -> Result<(usize, u64), String> {
        if self.blocks.last().is_none_or(|block| block.used + bytes > block.buffer.size()) {
            let next = self.blocks.last().map_or(FIRST_BLOCK, |block| 2 * block.buffer.size());
            let size = next.min(LARGEST_BLOCK).max(bytes);
            let buffer =
                counter.attempt(|| counter.buffer(size, Usage::STORAGE | Usage::COPY_SRC))?;
            self.blocks.push(Block { buffer, used: 0 });
        }
        let index = self.blocks.len() - 1;
        let offset = self.blocks[index].used;
        self.blocks[index].used += bytes;
        Ok((index, offset))
    }
}
