//! Interrupts a compute pass, to copy what one of its dispatches reads and writes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::copier::{QueryPair, Read, Reader, real_buffer};
use super::copies::{Copies, gl_can_copy};
use super::flight::{Cargo, Take, Takes, facts};
use super::known::Recipe;
use super::plan::{BoundGroup, SnapshotPlan, made_too_early};
use super::request::{Obstacle, WantedDispatch};
use super::taker::Taker;
use crate::platform::errors::contained;
use crate::record::pipeline::PipelineId;
use crate::record::thread;
use crate::source::device::replay::{Replay, ReplayStep};
use crate::source::device::watch::Watch;
use crate::timeline::order::sort_by_number;
use crate::wgpu::{self, BufferUsages as Usage, custom::*};

/// The size of a dispatch, as the program gave it.
#[derive(Clone, Copy)]
pub(in crate::source::device) enum Workgroups<'a> {
    Direct([u32; 3]),
    /// A real buffer, and the offset in it.
    Indirect(&'a DispatchBuffer, u64),
}

impl Workgroups<'_> {
    #[inline]
    pub fn dispatch(self, pass: &mut dyn ComputePassInterface) {
        match self {
            Self::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Self::Indirect(buffer, offset) => pass.dispatch_workgroups_indirect(buffer, offset),
        }
    }
}

/// The extra state of a compute pass on a device that may take snapshots.
pub(in crate::source::device) struct SnapshotPass {
    taker: Arc<Taker>,
    watch: Arc<Watch>,
    /// The program's own query for the end of the pass. Each resumed part writes it again, so that the
    /// last part's time stays.
    end_query: Option<(wgpu::QuerySet, u32)>,
}

/// A snapshot whose commands wgpu has accepted in a rehearsal.
pub(in crate::source::device) struct Interruption {
    take: Take,
    commands: Commands,
}

/// The commands that go around the dispatch for one snapshot.
struct Commands {
    before: Copies,
    after: Copies,
    /// The facts are gathered here, and then copied to `mappable_facts`.
    facts: wgpu::Buffer,
    mappable_facts: wgpu::Buffer,
    /// Writes `facts::WITNESS`.
    witness: Read,
    /// Writes the size of an indirect dispatch to `facts::WORKGROUPS`.
    workgroups: Read,
    queries: Option<QueryPair>,
}

impl SnapshotPass {
    #[inline]
    pub fn begin(
        watch: &Arc<Watch>,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> Option<Box<Self>> {
        let taker = watch.snapshots.taker()?.clone();
        let writes = descriptor.timestamp_writes.as_ref();
        let end_query =
            writes.and_then(|it| Some((it.query_set.clone(), it.end_of_pass_write_index?)));
        Some(Box::new(Self { taker, watch: watch.clone(), end_query }))
    }

    /// Counts a dispatch, and prepares its snapshot if one is wanted and possible. `has_query` says
    /// whether the program has a query of pipeline statistics open.
    pub fn prepare(
        &self,
        kernel: &PipelineId,
        state: &Replay,
        size: Workgroups<'_>,
        has_query: bool,
    ) -> Option<Interruption> {
        if thread::with(|thread| matches!(thread.routing, thread::Routing::Nowhere)) == Some(true) {
            return None;
        }
        let claim = self.taker.count(kernel)?;
        if has_query {
            let problem = "a query of pipeline statistics is open, so its pass cannot be split";
            claim.refuse(Obstacle::Passing(problem.into()));
            return None;
        }
        let prepared = self.plan(&claim, state, size).and_then(|plan| {
            let may_change = plan.buffers.iter().map(|it| it.may_change);
            let may_change: Vec<_> =
                may_change.chain(plan.textures.iter().map(|it| it.may_change)).collect();
            let sizes: Vec<_> = plan.sizes().collect();
            let copied =
                sizes.iter().zip(&may_change).map(|(size, &twice)| size << u8::from(twice));
            let seat = self.taker.flights.reserve(copied.sum())?;
            let commands = self.commands(&plan, state, size)?;
            let cargo = Cargo {
                snapshot: plan.snapshot,
                sizes,
                may_change,
                before: Vec::new(),
                after: Vec::new(),
                facts: commands.mappable_facts.clone(),
                period: self.taker.copier.period,
            };
            Ok((cargo, seat, commands))
        });
        match prepared {
            Ok((cargo, seat, commands)) => {
                Some(Interruption { take: Take { claim, cargo, seat }, commands })
            }
            Err(obstacle) => {
                claim.refuse(obstacle);
                None
            }
        }
    }

    /// Ends `pass`, encodes the dispatch between its copies, and opens `pass` again with the same
    /// state.
    pub fn interrupt(
        &self,
        Interruption { mut take, commands }: Interruption,
        pass: &mut Option<DispatchComputePass>,
        state: &Replay,
        size: Workgroups<'_>,
        (encoder, takes): (&DispatchCommandEncoder, &mut Takes),
    ) {
        pass.take().into_iter().for_each(|pass| end(pass, state));
        commands.encode(encoder, state, size);
        (take.cargo.before, take.cargo.after) = (commands.before.stagings, commands.after.stagings);
        takes.push(take);
        let timestamp_writes =
            self.end_query.as_ref().map(|(query_set, index)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: None,
                end_of_pass_write_index: Some(*index),
            });
        *pass = Some(resume(encoder, state, timestamp_writes));
    }

    /// Whether wgpu accepts the dispatch with `state`, in a rehearsal.
    fn is_accepted(&self, state: &Replay, size: Workgroups<'_>) -> bool {
        self.taker.copier.rehearse(|encoder| {
            let mut pass = resume(encoder, state, None);
            size.dispatch(&mut *pass);
            end(pass, state);
        })
    }

    fn plan(
        &self,
        claim: &WantedDispatch,
        state: &Replay,
        size: Workgroups<'_>,
    ) -> Result<SnapshotPlan, Obstacle> {
        let recipe = state.steps.iter().rev().find_map(|step| self.recipe(step)).flatten();
        let recipe = recipe
            .ok_or_else(|| Obstacle::Passing(made_too_early("its shader, layout or pipeline")))?;
        // An invalid dispatch is left in an unsplit pass, so that the program gets its usual error.
        if !self.is_accepted(state, size) {
            return Err(Obstacle::Passing("wgpu finds an error in the dispatch".into()));
        }
        // A pass may still have the bind groups of an earlier pipeline set.
        let is_needed = |index: u32| match &recipe.layout {
            Some(layout) => layout.groups.get(index as usize).is_some_and(|it| !it.is_empty()),
            None => {
                let mut without = state.clone();
                without.bindings.retain(|binding| binding.0 != index);
                !self.is_accepted(&without, size)
            }
        };
        let groups = state.bindings.iter().filter_map(|(index, group, dynamic_offsets)| {
            Some(BoundGroup { index: *index, group: group.as_ref()?, dynamic_offsets })
        });
        let mut groups: Vec<_> = groups.filter(|bound| is_needed(bound.index)).collect();
        sort_by_number(&mut groups, &|bound| bound.index.into());
        let label_of = |buffer: &wgpu::Buffer| {
            let label = self.watch.buffers.get(buffer).and_then(|(label, _)| label);
            label.as_deref().unwrap_or_default().to_owned()
        };
        let mut plan = SnapshotPlan::new(&self.taker.known, &recipe, &groups, label_of)?;
        let snapshot = &mut plan.snapshot;
        (snapshot.kernel, snapshot.dispatch) = (claim.kernel.to_string(), claim.dispatch);
        snapshot.pipeline = claim.pipeline;
        snapshot.origin = self.taker.origin.clone();
        match size {
            Workgroups::Direct(workgroups) => snapshot.workgroups = workgroups,
            Workgroups::Indirect(..) => snapshot.is_indirect = true,
        }
        snapshot.immediates = self.immediates(state);
        match &recipe.layout {
            Some(layout) => snapshot.immediates.resize(layout.immediate_size as usize, 0),
            // The shader uses no immediates, so these are left over from an earlier pipeline.
            None if !String::from_iter(snapshot.shader.wgsl.split_whitespace())
                .contains("var<immediate>") =>
            {
                snapshot.immediates.clear()
            }
            None => {}
        }
        Ok(plan)
    }

    /// The recipe of the pipeline that `step` sets. `None` if it sets none, and `Some(None)` if the
    /// pipeline is unknown.
    fn recipe(&self, step: &ReplayStep) -> Option<Option<Arc<Recipe>>> {
        let ReplayStep::Pipeline(pipeline) = step else { return None };
        Some(self.taker.known.recipes.get(pipeline).flatten())
    }

    /// The bytes of the immediates after all of `state`'s steps.
    fn immediates(&self, state: &Replay) -> Vec<u8> {
        let (mut bytes, mut layout) = (Vec::new(), None);
        for step in &state.steps {
            if let ReplayStep::Immediates(offset, data) = step {
                let range = *offset as usize..*offset as usize + data.len();
                bytes.resize(bytes.len().max(range.end), 0);
                bytes[range].copy_from_slice(data);
            } else if cfg!(not(wgpu_31)) {
                // Before version 31, wgpu zeroes the immediates when the layout changes.
                let recipe = self.recipe(step).flatten();
                let next = recipe.and_then(|recipe| recipe.layout.as_ref().map(Arc::as_ptr));
                if next.is_none() || next != layout {
                    bytes.clear();
                }
                layout = next;
            }
        }
        bytes
    }

    fn commands(
        &self,
        plan: &SnapshotPlan,
        state: &Replay,
        size: Workgroups<'_>,
    ) -> Result<Commands, Obstacle> {
        let copier = &self.taker.copier;
        let cannot_copy = || {
            let problem = "this backend cannot copy what it binds; try another, such as Vulkan";
            Obstacle::Lasting(problem.into())
        };
        let is_gl = copier.device.adapter_info().backend == wgpu::Backend::Gl;
        if is_gl
            && !plan.snapshot.textures.iter().all(|it| gl_can_copy(it, copier.device.features()))
        {
            return Err(cannot_copy());
        }
        // Once llvmpipe has drawn anything, its timestamps miss the dispatch between them.
        let are_late = copier.has_late_stamps && self.watch.may_render.load(Relaxed);
        let queries = if are_late { None } else { copier.queries() };
        let make = || {
            let facts = copier
                .buffer(facts::BYTES, Usage::STORAGE | Usage::QUERY_RESOLVE | Usage::COPY_SRC);
            let count_at = |offset| copier.read(Reader::Workgroups, None, (&facts, offset), 16);
            Commands {
                before: Copies::new(copier, plan, false),
                after: Copies::new(copier, plan, true),
                witness: count_at(facts::WITNESS),
                workgroups: count_at(facts::WORKGROUPS),
                mappable_facts: copier.buffer(facts::BYTES, Usage::MAP_READ | Usage::COPY_DST),
                facts,
                queries,
            }
        };
        let problem = "the device has too little memory for the copies, or too low limits; run it on a smaller input";
        let commands = contained(&copier.device, make).ok_or(Obstacle::Lasting(problem.into()))?;
        if !copier.rehearse(|encoder| commands.encode(encoder, state, size)) {
            return Err(cannot_copy());
        }
        Ok(commands)
    }
}

impl Commands {
    fn encode(&self, encoder: &DispatchCommandEncoder, state: &Replay, size: Workgroups<'_>) {
        let label = state.label.as_deref();
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes: None });
        self.witness.encode(&mut pass);
        if let Workgroups::Indirect(..) = size {
            // The size is learned by a dispatch and not by a copy: the buffer may lack `COPY_SRC`, and
            // wgpu replaces a size that is over the limits.
            self.workgroups.bind(&mut pass);
            size.dispatch(&mut *pass);
        }
        drop(pass);
        self.before.encode(encoder, label);

        let timestamp_writes =
            self.queries.as_ref().map(|queries| wgpu::ComputePassTimestampWrites {
                query_set: &queries.set,
                beginning_of_pass_write_index: Some(queries.first),
                end_of_pass_write_index: Some(queries.first + 1),
            });
        let mut pass = resume(encoder, state, timestamp_writes);
        size.dispatch(&mut *pass);
        end(pass, state);

        self.after.encode(encoder, label);
        let facts = real_buffer(&self.facts);
        if let Some(queries) = &self.queries {
            encoder.resolve_query_set(&queries.real, queries.first, 2, facts, facts::TIMESTAMPS);
        }
        encoder.copy_buffer_to_buffer(
            facts,
            0,
            real_buffer(&self.mappable_facts),
            0,
            Some(facts::BYTES),
        );
    }
}

/// Opens a pass that has the program's label, debug groups, pipeline and bindings.
fn resume(
    encoder: &DispatchCommandEncoder,
    state: &Replay,
    timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>,
) -> DispatchComputePass {
    let label = state.label.as_deref();
    let mut pass =
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes });
    state.restore(&mut pass);
    pass
}

fn end(mut pass: DispatchComputePass, state: &Replay) {
    state.groups.iter().for_each(|_| pass.pop_debug_group());
}
