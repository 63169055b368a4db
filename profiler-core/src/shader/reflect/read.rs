//! Reads from WGSL, through naga, what an entry point binds and how it is dispatched.

use std::collections::{BTreeMap, BTreeSet};

use crate::naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use crate::naga::valid::{
    Capabilities, EntryPointError, GlobalUse, ValidationError, ValidationFlags, Validator,
};
use crate::naga::{self, AddressSpace, Expression, Handle, Module, Statement, TypeInner};

use super::error::{ShaderError, list, refuse};
use super::interface::{Class, Field, Input, Reflection, Variable};
use super::layout::Layout;
use super::rewrite::set_const;
use super::scalar::Scalar;
use super::types::{has_atomics, layout_of, type_of};

fn compile_error(message: String) -> ShaderError {
    ShaderError::Compile(message.trim_start_matches("error: ").trim_end().to_owned())
}

fn invalid(error: &naga::WithSpan<ValidationError>, source: &str) -> ShaderError {
    match error.as_inner() {
        ValidationError::EntryPoint {
            source: EntryPointError::OutOfRangeWorkgroupSize, ..
        } => {
            let message = "a side of the workgroup is 0, or far over what any device allows";
            ShaderError::Limit(message.to_owned())
        }
        _ => compile_error(error.emit_to_string(source)),
    }
}

/// Values for a shader's `const` and `override` declarations, by name.
pub(crate) type Constants = BTreeMap<String, f64>;

struct Parsed {
    source: String,
    module: Module,
    /// The constants that are no `const` of the source.
    overrides: Vec<(String, f64)>,
}

fn parse(source: &str, constants: &Constants) -> Result<Parsed, ShaderError> {
    let mut source = source.to_owned();
    let mut overrides = Vec::new();
    for (name, &value) in constants {
        if !value.is_finite() {
            refuse!(Compile, "constant `{name}` is {value}, but WGSL takes finite values only");
        }
        match set_const(&source, name, value)? {
            Some(changed) => source = changed,
            None => overrides.push((name.clone(), value)),
        }
    }
    let module = naga::front::wgsl::parse_str(&source)
        .map_err(|error| compile_error(error.emit_to_string(&source)))?;
    Ok(Parsed { source, module, overrides })
}

/// The type of the buffer that the shader calls `variable`.
pub(crate) fn buffer_layout(
    source: &str,
    constants: &Constants,
    variable: &str,
) -> Result<Layout, ShaderError> {
    let Parsed { module, .. } = parse(source, constants)?;
    let bound = module.global_variables.iter().filter(|(_, global)| global.binding.is_some());
    let mut buffers: BTreeMap<_, _> = bound
        .filter_map(|(_, global)| Some((global.name.clone()?, layout_of(&module, global.ty)?)))
        .collect();
    match buffers.remove(variable) {
        Some(layout) => Ok(layout),
        None => {
            let known = list(buffers.keys());
            refuse!(Binding, "the shader has no buffer `{variable}`; it has {known}")
        }
    }
}

/// Describes the compute entry point of this name, or the only one.
pub(crate) fn reflect(
    source: &str,
    entry: Option<&str>,
    constants: &Constants,
) -> Result<Reflection, ShaderError> {
    let Parsed { source, module, mut overrides } = parse(source, constants)?;
    // What the device supports is for wgpu to say, when it compiles the shader.
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| invalid(&error, &source))?;
    let index = find_entry(&module, entry)?;
    let entry = &module.entry_points[index];
    for (key, value) in &mut overrides {
        *key = override_key(&module, key, *value)?;
    }

    let (fixed, fixed_info) = process_overrides(
        &module,
        &info,
        Some((entry.stage, &entry.name)),
        &overrides.iter().cloned().collect(),
    )
    .map_err(|error| match error {
        PipelineConstantError::ValidationError(error) => invalid(&error, &source),
        error => compile_error(format!("the constants do not fit the shader: {error}")),
    })?;
    let workgroup_bytes = (fixed.global_variables.iter())
        .filter(|(_, global)| global.space == AddressSpace::WorkGroup)
        .filter(|(handle, _)| !fixed_info.get_entry_point(0)[*handle].is_empty())
        .map(|(_, global)| fixed.types[global.ty].inner.try_size(fixed.to_ctx()))
        .map(|size| u64::from(size.unwrap_or(u32::MAX)).next_multiple_of(16))
        .sum();

    let length_calls = length_calls(&module, &source);
    let mut variables = Vec::new();
    let (mut unused_names, mut unused_slots) = (BTreeSet::new(), BTreeSet::new());
    for (handle, global) in module.global_variables.iter() {
        if global.binding.is_none() && global.space != AddressSpace::Immediate {
            continue;
        }
        let usage = info.get_entry_point(index)[handle];
        let calls = match &length_calls {
            Some(calls) => Some(calls.iter().filter(|c| *c.1 == handle).map(|c| *c.0).collect()),
            None => (!usage.contains(GlobalUse::QUERY)).then(Vec::new),
        };
        let variable = variable(&module, global, usage, calls);
        if usage.is_empty() {
            let whole = &variable.whole.name;
            let members = variable.members.iter().map(|member| &member.name);
            unused_names.extend(members.flat_map(|m| [format!("{whole}.{m}"), m.clone()]));
            unused_names.insert(whole.clone());
            unused_slots.extend(variable.slot);
        } else {
            variables.push(variable);
        }
    }
    let arguments = entry.function.arguments.iter();
    Ok(Reflection {
        entry: entry.name.clone(),
        overrides,
        workgroup: fixed.entry_points[0].workgroup_size,
        workgroup_bytes,
        variables,
        unused_names,
        unused_slots,
        inputs: arguments.map(|arg| input(&module, arg.ty, arg.binding.as_ref())).collect(),
        cooperates: cooperates(&module, &entry.function.body, &mut BTreeSet::new()),
        uses_atomic_results: uses_atomic_results(&fixed, &fixed_info),
        module: fixed.into_owned(),
        shares_source: module.entry_points.len() > 1,
        source,
    })
}

/// The names by which a pipeline refers to a shader's parts.
pub(crate) struct Names {
    pub entries: Vec<String>,
    /// The name of each `override`.
    pub overrides: Vec<String>,
    /// The name of each `override` that has an `@id`, by that id.
    pub ids: BTreeMap<String, String>,
}

/// The names that `source` declares. `None` if it does not parse.
pub(crate) fn names(source: &str) -> Option<Names> {
    let module = naga::front::wgsl::parse_str(source).ok()?;
    let overrides = || module.overrides.iter().map(|(_, constant)| constant);
    let ids: BTreeMap<_, _> =
        overrides().filter_map(|it| Some((it.id?.to_string(), it.name.clone()?))).collect();
    let named = overrides().filter_map(|constant| constant.name.clone());
    Some(Names {
        entries: module.entry_points.iter().map(|entry| entry.name.clone()).collect(),
        overrides: named.collect(),
        ids,
    })
}

fn find_entry(module: &Module, wanted: Option<&str>) -> Result<usize, ShaderError> {
    let entries = module.entry_points.iter().enumerate();
    let compute = entries.filter(|(_, entry)| entry.stage == naga::ShaderStage::Compute);
    let mut found = compute.clone().filter(|(_, entry)| wanted.is_none_or(|w| w == entry.name));
    let names = list(compute.map(|(_, entry)| &entry.name));
    match (found.next(), found.next(), wanted) {
        (Some((index, _)), None, _) => Ok(index),
        (Some(_), ..) => {
            refuse!(Compile, "the shader has the entry points {names}; name one with `entry`")
        }
        (.., Some(name)) => {
            refuse!(Compile, "`{name}` is no compute entry point; the shader has {names}")
        }
        _ => refuse!(Compile, "the shader has no `@compute` entry point"),
    }
}

fn override_key(module: &Module, name: &str, value: f64) -> Result<String, ShaderError> {
    let all = || module.overrides.iter().map(|(_, constant)| constant);
    let id = name.parse().ok();
    let named = |o: &&naga::Override| o.name.as_deref() == Some(name) || id.is_some() && o.id == id;
    let Some(found) = all().find(named) else {
        let names = list(all().filter_map(|constant| constant.name.as_ref()));
        refuse!(
            Compile,
            "the shader has no `override` or `const` named `{name}`; it overrides {names}"
        );
    };
    // wgpu would cut the fraction off without a word.
    if value.fract() != 0.0 && scalar(module, found.ty).is_some_and(Scalar::is_integer) {
        refuse!(Compile, "constant `{name}` is an integer and cannot be {value}");
    }
    Ok(found.id.map_or_else(|| name.to_owned(), |id| id.to_string()))
}

fn variable(
    module: &Module,
    global: &naga::GlobalVariable,
    usage: GlobalUse,
    length_calls: Option<Vec<usize>>,
) -> Variable {
    let field = |name: &Option<String>, offset: u32, ty: Handle<naga::Type>| Field {
        name: name.clone().unwrap_or_default(),
        offset: offset as usize,
        size: module.types[ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX) as usize,
        scalar: scalar(module, ty),
    };
    let whole = field(&global.name, 0, global.ty);
    let inner = &module.types[global.ty].inner;
    let class = match (global.space, inner) {
        (_, TypeInner::BindingArray { .. } | TypeInner::AccelerationStructure { .. }) => {
            Class::Other
        }
        (AddressSpace::Uniform, _) => Class::Uniform,
        (AddressSpace::Immediate, _) => Class::Immediate,
        (AddressSpace::Storage { access }, _) => {
            Class::Storage { writable: access.contains(naga::StorageAccess::STORE) }
        }
        (_, &TypeInner::Image { dim: dimension, arrayed, class }) => {
            let writable = matches!(class, naga::ImageClass::Storage { access, .. }
                if access.contains(naga::StorageAccess::STORE));
            let storage = matches!(class, naga::ImageClass::Storage { .. });
            Class::Texture { dimension, arrayed, storage, writable }
        }
        _ => Class::Sampler,
    };
    let members = match inner {
        TypeInner::Struct { members, .. } => &members[..],
        _ => &[],
    };
    Variable {
        whole,
        members: members
            .iter()
            .map(|member| field(&member.name, member.offset, member.ty))
            .collect(),
        slot: global.binding.as_ref().map(|at| (at.group, at.binding)),
        class,
        layout: layout_of(module, global.ty),
        read: usage.intersects(GlobalUse::READ | GlobalUse::ATOMIC)
            || has_atomics(module, global.ty),
        written: usage.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
        atomic: usage.contains(GlobalUse::ATOMIC)
            || usage.contains(GlobalUse::WRITE) && has_atomics(module, global.ty),
        length_calls,
    }
}

fn scalar(module: &Module, ty: Handle<naga::Type>) -> Option<Scalar> {
    type_of(module, ty)?.scalar()
}

/// The variable of each `arrayLength` call, by where the call starts. `None` where a call takes a
/// pointer that came in as a parameter.
fn length_calls(
    module: &Module,
    source: &str,
) -> Option<BTreeMap<usize, Handle<naga::GlobalVariable>>> {
    let helpers = module.functions.iter().map(|(_, function)| function);
    let mut calls = BTreeMap::new();
    for function in helpers.chain(module.entry_points.iter().map(|entry| &entry.function)) {
        for (handle, expression) in function.expressions.iter() {
            let &Expression::ArrayLength(mut pointer) = expression else { continue };
            let global = loop {
                match function.expressions[pointer] {
                    Expression::GlobalVariable(global) => break global,
                    Expression::AccessIndex { base, .. } => pointer = base,
                    _ => return None,
                }
            };
            let start = function.expressions.get_span(handle).to_range()?.start;
            source.get(start..).filter(|call| call.starts_with("arrayLength"))?;
            calls.insert(start, global);
        }
    }
    Some(calls)
}

fn input(module: &Module, ty: Handle<naga::Type>, binding: Option<&naga::Binding>) -> Input {
    use naga::{Binding::BuiltIn, BuiltIn as B};
    match (binding, &module.types[ty].inner) {
        (Some(BuiltIn(B::GlobalInvocationId)), _) => Input::GlobalId,
        (Some(BuiltIn(B::WorkGroupId)), _) => Input::WorkgroupId,
        (Some(BuiltIn(B::NumWorkGroups)), _) => Input::WorkgroupCount,
        (None, TypeInner::Struct { members, .. }) => Input::Struct {
            name: module.types[ty].name.clone().unwrap_or_default(),
            members: (members.iter())
                .map(|m| {
                    (m.name.clone().unwrap_or_default(), input(module, m.ty, m.binding.as_ref()))
                })
                .collect(),
        },
        _ => Input::Other,
    }
}

fn uses_atomic_results(module: &Module, info: &naga::valid::ModuleInfo) -> bool {
    let helpers = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entry = (&module.entry_points[0].function, info.get_entry_point(0));
    helpers.chain([entry]).any(|(function, info)| {
        function.expressions.iter().any(|(handle, expression)| {
            matches!(expression, Expression::AtomicResult { .. }) && info[handle].ref_count > 0
        })
    })
}

fn cooperates(module: &Module, block: &naga::Block, seen: &mut BTreeSet<usize>) -> bool {
    block.iter().any(|statement| match statement {
        Statement::ControlBarrier(_)
        | Statement::MemoryBarrier(_)
        | Statement::WorkGroupUniformLoad { .. }
        | Statement::SubgroupBallot { .. }
        | Statement::SubgroupGather { .. }
        | Statement::SubgroupCollectiveOperation { .. }
        | Statement::CooperativeStore { .. } => true,
        Statement::Block(inner) => cooperates(module, inner, seen),
        Statement::If { accept: first, reject: second, .. }
        | Statement::Loop { body: first, continuing: second, .. } => {
            cooperates(module, first, seen) || cooperates(module, second, seen)
        }
        Statement::Switch { cases, .. } => cases.iter().any(|c| cooperates(module, &c.body, seen)),
        Statement::Call { function, .. } => {
            seen.insert(function.index())
                && cooperates(module, &module.functions[*function].body, seen)
        }
        _ => false,
    })
}
