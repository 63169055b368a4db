//! Reads from WGSL, through naga, what an entry point binds and how it is dispatched.

use std::collections::{BTreeMap, BTreeSet};

use crate::naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use crate::naga::valid::{
    Capabilities, EntryPointError, GlobalUse, ValidationError, ValidationFlags, Validator,
};
use crate::naga::{self, AddressSpace, Expression, Handle, Module, Statement, TypeInner};

use super::data::ElementType;
use super::description::{Kernel, Shader};
use super::error::{Error, ErrorKind, fail};
use super::layout::Layout;
use super::rewrite::set_const;
use super::shader::{Class, Field, Input, Reflection, Variable};
use super::text::list;
use super::types::{has_atomics, layout_of, type_of};
use crate::wgpu;

fn compile_error(message: String) -> Error {
    Error::new(ErrorKind::Compile, message.trim_start_matches("error: ").trim_end())
}

fn invalid(error: &naga::WithSpan<ValidationError>, source: &str) -> Error {
    match error.as_inner() {
        ValidationError::EntryPoint {
            source: EntryPointError::OutOfRangeWorkgroupSize, ..
        } => {
            let message = "a side of the workgroup is 0, or far over what any device allows";
            Error::new(ErrorKind::Limit, message)
        }
        _ => compile_error(error.emit_to_string(source)),
    }
}

struct Parsed {
    source: String,
    module: Module,
    /// The constants that are no `const` of the source.
    overrides: Vec<(String, f64)>,
}

fn parse(source: &str, kernel: &Kernel) -> Result<Parsed, Error> {
    let mut source = source.to_owned();
    let mut overrides = Vec::new();
    for (name, &value) in &kernel.constants {
        if !value.is_finite() {
            fail!(Compile, "constant `{name}` is {value}, but WGSL takes finite values only");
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

impl Kernel {
    /// The type of one of the shader's buffers, by the name of its variable.
    ///
    /// # Errors
    /// When the shader does not parse or has no such buffer, and for a ready-made pipeline.
    pub fn layout(&self, variable: &str) -> Result<Layout, Error> {
        let Shader::Wgsl(source) = &self.shader else {
            fail!(Binding, "a ready-made pipeline has no layouts; use `Kernel::wgsl`");
        };
        let Parsed { module, .. } = parse(source, self)?;
        let bound = module.global_variables.iter().filter(|(_, global)| global.binding.is_some());
        let mut buffers: BTreeMap<_, _> = bound
            .filter_map(|(_, global)| Some((global.name.clone()?, layout_of(&module, global.ty)?)))
            .collect();
        match buffers.remove(variable) {
            Some(layout) => Ok(layout),
            None => {
                let known = list(buffers.keys());
                fail!(Binding, "the shader has no buffer `{variable}`; it has {known}")
            }
        }
    }
}

pub(super) fn reflect(source: &str, kernel: &Kernel) -> Result<Reflection, Error> {
    let Parsed { source, module, mut overrides } = parse(source, kernel)?;
    // What the device supports is for wgpu to say, when it compiles the shader.
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| invalid(&error, &source))?;
    let index = find_entry(&module, kernel.entry.as_deref())?;
    let entry = &module.entry_points[index];
    for (key, value) in &mut overrides {
        *key = override_key(&module, key, *value)?;
    }

    let (fixed, _) = process_overrides(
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
        let variable = variable(&module, global, usage, calls)?;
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
        source,
    })
}

fn find_entry(module: &Module, wanted: Option<&str>) -> Result<usize, Error> {
    let entries = module.entry_points.iter().enumerate();
    let compute = entries.filter(|(_, entry)| entry.stage == naga::ShaderStage::Compute);
    let mut found = compute.clone().filter(|(_, entry)| wanted.is_none_or(|w| w == entry.name));
    let names = list(compute.map(|(_, entry)| &entry.name));
    match (found.next(), found.next(), wanted) {
        (Some((index, _)), None, _) => Ok(index),
        (Some(_), ..) => {
            fail!(Compile, "the shader has the entry points {names}; name one with `entry`")
        }
        (.., Some(name)) => {
            fail!(Compile, "`{name}` is no compute entry point; the shader has {names}")
        }
        _ => fail!(Compile, "the shader has no `@compute` entry point"),
    }
}

fn override_key(module: &Module, name: &str, value: f64) -> Result<String, Error> {
    let all = || module.overrides.iter().map(|(_, constant)| constant);
    let id = name.parse().ok();
    let named = |o: &&naga::Override| o.name.as_deref() == Some(name) || id.is_some() && o.id == id;
    let Some(found) = all().find(named) else {
        let names = list(all().filter_map(|constant| constant.name.as_ref()));
        fail!(
            Compile,
            "the shader has no `override` or `const` named `{name}`; it overrides {names}"
        );
    };
    // wgpu would cut the fraction off without a word.
    if value.fract() != 0.0 && element(module, found.ty).is_some_and(|ty| ty.scalar().is_integer())
    {
        fail!(Compile, "constant `{name}` is an integer and cannot be {value}");
    }
    Ok(found.id.map_or_else(|| name.to_owned(), |id| id.to_string()))
}

fn variable(
    module: &Module,
    global: &naga::GlobalVariable,
    usage: GlobalUse,
    length_calls: Option<Vec<usize>>,
) -> Result<Variable, Error> {
    let field = |name: &Option<String>, offset: u32, ty: Handle<naga::Type>| Field {
        name: name.clone().unwrap_or_default(),
        offset: offset as usize,
        size: module.types[ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX) as usize,
        element: element(module, ty),
    };
    let whole = field(&global.name, 0, global.ty);
    let inner = &module.types[global.ty].inner;
    let class = match (global.space, inner) {
        (_, TypeInner::BindingArray { .. } | TypeInner::AccelerationStructure { .. })
            if !usage.is_empty() =>
        {
            fail!(
                Binding,
                "`{}` is of a kind that a `Kernel` cannot bind; use a closure",
                whole.name
            )
        }
        (AddressSpace::Uniform, _) => Class::Uniform,
        (AddressSpace::Immediate, _) => Class::Immediate,
        (AddressSpace::Storage { access }, _) => {
            Class::Storage { writable: access.contains(naga::StorageAccess::STORE) }
        }
        (_, TypeInner::Sampler { .. }) => Class::Sampler,
        _ => Class::Texture {
            view: view_dimension(inner),
            writable: matches!(inner, TypeInner::Image { class: naga::ImageClass::Storage { access, .. }, .. } if access.contains(naga::StorageAccess::STORE)),
        },
    };
    let members = match inner {
        TypeInner::Struct { members, .. } => &members[..],
        _ => &[],
    };
    Ok(Variable {
        whole,
        members: members
            .iter()
            .map(|member| field(&member.name, member.offset, member.ty))
            .collect(),
        slot: global.binding.as_ref().map(|at| (at.group, at.binding)),
        class,
        layout: layout_of(module, global.ty),
        written: usage.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
        atomic: usage.contains(GlobalUse::ATOMIC)
            || usage.contains(GlobalUse::WRITE) && has_atomics(module, global.ty),
        length_calls,
    })
}

fn view_dimension(image: &TypeInner) -> wgpu::TextureViewDimension {
    use {crate::naga::ImageDimension as Image, wgpu::TextureViewDimension as View};
    match image {
        TypeInner::Image { dim: Image::D1, .. } => View::D1,
        TypeInner::Image { dim: Image::D2, arrayed: true, .. } => View::D2Array,
        TypeInner::Image { dim: Image::D3, .. } => View::D3,
        TypeInner::Image { dim: Image::Cube, arrayed: false, .. } => View::Cube,
        TypeInner::Image { dim: Image::Cube, arrayed: true, .. } => View::CubeArray,
        _ => View::D2,
    }
}

fn element(module: &Module, ty: Handle<naga::Type>) -> Option<ElementType> {
    ElementType::of(type_of(module, ty)?.scalar()?)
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
