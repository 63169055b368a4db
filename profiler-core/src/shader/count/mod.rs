//! Rewrites an entry point so that it counts what it does, and reads those counts.
//!
//! Each invocation counts in private variables which branches it took and how many rounds its loops
//! ran. When it ends, it adds them to a buffer. The host knows what each line costs, and multiplies.
//!
//! A few groups of 32 lanes of a compute shader also record their branches and addresses. The host
//! replays that sample in lockstep to find idle lanes, sectors and bank passes.

mod code;
mod cost;
mod decoder;
mod entry;
mod equal;
mod flow;
mod footprint;
mod layout;
mod lockstep;
mod plan;
mod pointers;
mod probes;
mod state;
mod survey;
#[cfg(test)]
mod tests;

use naga::valid::GlobalUse;
use naga::{AddressSpace, Binding, BuiltIn, ShaderStage, TypeInner};

pub(crate) use self::decoder::Decoder;
use self::layout::CounterLayout;
use self::state::CounterState;
use super::source::{Shader, validate};
use crate::timeline::counts::Stage;

/// Which entry point is to count, and where its counts go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub stage: Stage,
    /// `None` is the stage's only entry point, as in wgpu.
    pub entry_point: Option<&'a str>,
    /// The pipeline's overrides.
    pub constants: &'a [(&'a str, f64)],
    /// The group of the one writable storage buffer that takes the counts.
    pub group: u32,
    /// That buffer's binding.
    pub binding: u32,
    /// How many copies of the counters the invocations spread over, so that they seldom wait for
    /// each other. 256 suits a real GPU, and 8 a software driver.
    pub shards: u32,
    /// Whether the device has `SHADER_EARLY_DEPTH_TEST` and the pipeline has no alpha to coverage.
    /// Hidden fragments then go uncounted, unless the shader's own code needs a late depth test.
    pub may_test_depth_early: bool,
}

/// A shader that counts.
#[derive(Debug)]
pub(crate) struct Rewritten {
    /// For `ShaderSource::Naga`. Its only entry point keeps its name, and it keeps its overrides,
    /// so the pipeline needs the same constants.
    pub module: naga::Module,
    pub decoder: Decoder,
}

/// Rewrites one entry point of `shader`. The error is a reason for `Doubt::NotCounted`.
pub(crate) fn rewrite(shader: &Shader, request: &Request<'_>) -> Result<Rewritten, String> {
    let index = find_entry_point(&shader.module, request)?;
    let is_compute = request.stage == Stage::Compute;
    let size = is_compute.then(|| workgroup_size(shader, index, request.constants)).transpose()?;
    let mut plan = survey::survey(shader, index)?;
    let layout = CounterLayout::new(&mut plan, request.shards, size);

    let mut module = shader.module.clone();
    let mut entry = std::mem::take(&mut module.entry_points).swap_remove(index);
    let binding = naga::ResourceBinding { group: request.group, binding: request.binding };
    let state = CounterState::declare(&mut module, layout, binding);
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    for (function, planned) in functions.chain([&mut entry.function]).zip(&plan.functions) {
        if !planned.steps.is_empty() {
            probes::insert(function, planned, &plan, &state);
        }
    }
    entry::wrap(&mut module, &mut entry, &state, size, &plan);
    // A fragment shader that writes to a buffer runs for hidden fragments too, unless it opts out.
    if request.stage == Stage::Fragment
        && request.may_test_depth_early
        && !needs_late_depth_test(shader, index)
    {
        entry.early_depth_test = Some(naga::EarlyDepthTest::Force);
    }
    module.entry_points.push(entry);
    validate(&module).map_err(|why| format!("naga rejects it with counters in it: {why}"))?;

    let decoder = Decoder { plan, layout, entry_line: shader.entry_line(index), is_compute };
    Ok(Rewritten { module, decoder })
}

fn find_entry_point(module: &naga::Module, request: &Request<'_>) -> Result<usize, String> {
    let (stage, stage_name) = match request.stage {
        Stage::Compute => (ShaderStage::Compute, "compute"),
        Stage::Vertex => (ShaderStage::Vertex, "vertex"),
        Stage::Fragment => (ShaderStage::Fragment, "fragment"),
    };
    let mut found = module.entry_points.iter().enumerate().filter(|(_, entry)| {
        entry.stage == stage && request.entry_point.is_none_or(|name| name == entry.name)
    });
    match (found.next(), found.next(), request.entry_point) {
        (Some((index, _)), None, _) => Ok(index),
        (None, _, Some(name)) => Err(format!("it has no {stage_name} entry point named `{name}`")),
        (None, _, None) => Err(format!("it has no {stage_name} entry point")),
        _ => Err(format!("it has several {stage_name} entry points, and the pipeline names none")),
    }
}

/// The invocations in a workgroup of the entry point at `index`.
fn workgroup_size(shader: &Shader, index: usize, constants: &[(&str, f64)]) -> Result<u32, String> {
    let entry = &shader.module.entry_points[index];
    let mut size = entry.workgroup_size;
    if entry.workgroup_size_overrides.is_some() {
        let constants = constants.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
        let (module, _) = naga::back::pipeline_constants::process_overrides(
            &shader.module,
            &shader.info,
            Some((entry.stage, &entry.name)),
            &constants,
        )
        .map_err(|error| format!("its overrides cannot be set: {error}"))?;
        size = module.entry_points.first().map_or(size, |entry| entry.workgroup_size);
    }
    Ok(size.into_iter().fold(1, u32::saturating_mul))
}

/// Whether the image or the program's buffers could change if depth were tested before the shader.
fn needs_late_depth_test(shader: &Shader, index: usize) -> bool {
    let (module, info) = (&shader.module, shader.info.get_entry_point(index));
    let has_effects = module.global_variables.iter().any(|(handle, variable)| {
        variable.space != AddressSpace::Private
            && info[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC)
    });
    let affects_test = |binding: &Option<Binding>| {
        matches!(binding, Some(Binding::BuiltIn(BuiltIn::FragDepth | BuiltIn::SampleMask)))
    };
    let result = module.entry_points[index].function.result.as_ref();
    let sets_depth = result.is_some_and(|result| match &module.types[result.ty].inner {
        TypeInner::Struct { members, .. } => members.iter().any(|m| affects_test(&m.binding)),
        _ => affects_test(&result.binding),
    });
    info.may_kill || has_effects || sets_depth
}
