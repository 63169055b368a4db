//! Matches a kernel's arguments to its shader's variables, and checks their types and sizes.

use std::collections::BTreeSet;

use super::arg::{Arg, ArgSource};
use super::data::ElementType;
use super::description::Kernel;
use super::error::{Error, fail, within};
use super::grid::Grid;
use super::named::{Named, Resources, lookup};
use super::text::list;
use crate::shader::reflect::interface::{Class, Field, Reflection, Variable};
use crate::shader::reflect::layout::Layout;
use crate::wgpu;

/// What one variable is given.
pub(super) enum BoundResource<'a> {
    Named(&'a str, &'a Named),
    Bytes(Vec<u8>),
    Buffer(&'a wgpu::Buffer),
    Texture(&'a wgpu::TextureView),
    Sampler(&'a wgpu::Sampler),
    Filter(wgpu::FilterMode),
}

/// The layout that the shader declares for each named buffer that it would be given.
pub(super) fn layouts(kernel: &Kernel, shader: &Reflection) -> Vec<(String, Layout)> {
    let declared = |variable: &Variable| {
        // The buffers of a snapshot have their layouts already.
        kernel.recorded.is_none().then_some(())?;
        let own_name = &variable.whole.name;
        let name = match kernel.slots.get(&variable.slot?).or(kernel.args.get(own_name)) {
            Some(Arg(ArgSource::Named { name, .. })) => name,
            Some(_) => return None,
            None => own_name,
        };
        Some((name.clone(), variable.layout.clone()?))
    };
    shader.variables.iter().filter_map(declared).collect()
}

/// An argument as it is, with no shader to hold it to.
pub(super) fn resolve<'a>(
    arg: &'a Arg,
    buffers: &'a Resources,
    grid: &Grid,
) -> Result<BoundResource<'a>, Error> {
    Ok(match &arg.0 {
        ArgSource::Named { name, .. } => {
            let (name, named) = lookup(buffers, name)?;
            BoundResource::Named(name, named)
        }
        ArgSource::Values(data) => BoundResource::Bytes(data.as_bytes().to_vec()),
        ArgSource::Bytes(bytes) => BoundResource::Bytes(bytes.clone()),
        ArgSource::WorkRange => {
            let padded = [grid.start, grid.end].map(|[x, y, z]| [x, y, z, 0]);
            BoundResource::Bytes(bytemuck::bytes_of(&padded).to_vec())
        }
        ArgSource::Filter(filter) => BoundResource::Filter(*filter),
        ArgSource::Buffer(buffer) => BoundResource::Buffer(buffer),
        ArgSource::Texture(view) => BoundResource::Texture(view),
        ArgSource::Sampler(sampler) => BoundResource::Sampler(sampler),
    })
}

/// What each of the shader's variables is given, in their order.
pub(super) fn match_all<'a>(
    kernel: &'a Kernel,
    shader: &Reflection,
    buffers: &'a Resources,
    grid: &Grid,
    limits: &wgpu::Limits,
) -> Result<Vec<BoundResource<'a>>, Error> {
    if let Some(variable) = shader.variables.iter().find(|it| it.class == Class::Other) {
        let name = &variable.whole.name;
        fail!(Binding, "`{name}` is of a kind that a `Kernel` cannot bind; use a closure");
    }
    refuse_unknown(kernel, shader)?;
    let mut matcher = Matcher { kernel, shader, buffers, grid, taken: BTreeSet::new() };
    let mut all = Vec::new();
    for variable in &shader.variables {
        let bound = matcher.variable(variable)?;
        check(variable, &bound, limits)?;
        all.push(bound);
    }
    // What is left names a member of a variable that was given whole, or one that was given twice.
    let idle =
        |name: &&String| !matcher.taken.contains(*name) && !shader.unused_names.contains(*name);
    if let Some(name) = kernel.args.keys().find(idle) {
        fail!(Binding, "argument `{name}` sets what another argument sets; remove one");
    }
    refuse_aliases(shader, &all)?;
    Ok(all)
}

/// Comes first, because a misspelt name is better reported than the gap that it leaves.
fn refuse_unknown(kernel: &Kernel, shader: &Reflection) -> Result<(), Error> {
    let variables = &shader.variables;
    let is_known = |name: &str| {
        let in_variable = |variable: &Variable| {
            let whole = &variable.whole.name;
            let member = name.strip_prefix(&format!("{whole}.")).unwrap_or(name);
            whole == name || variable.members.iter().any(|field| field.name == member)
        };
        shader.unused_names.contains(name) || variables.iter().any(in_variable)
    };
    if let Some(name) = kernel.args.keys().find(|name| !is_known(name)) {
        let names = list(variables.iter().map(|variable| &variable.whole.name));
        fail!(Binding, "the shader has no variable or member `{name}`; it binds {names}");
    }
    for slot @ (group, binding) in kernel.slots.keys() {
        if !shader.unused_slots.contains(slot) && variables.iter().all(|v| v.slot != Some(*slot)) {
            fail!(Binding, "the shader has nothing at @group({group}) @binding({binding})");
        }
    }
    Ok(())
}

fn refuse_aliases(shader: &Reflection, all: &[BoundResource<'_>]) -> Result<(), Error> {
    let named = shader.variables.iter().zip(all).filter_map(|(variable, bound)| match bound {
        BoundResource::Named(name, _) => Some((variable, *name)),
        _ => None,
    });
    for (writer, buffer) in named.clone().filter(|(variable, _)| variable.is_writable()) {
        if let Some((reader, _)) =
            named.clone().find(|(v, name)| *name == buffer && !v.is_writable())
        {
            let (writer, reader) = (&writer.whole.name, &reader.whole.name);
            fail!(
                Binding,
                "`{buffer}` is bound for writing as `{writer}` and for reading as \
                 `{reader}`, which wgpu forbids; use two"
            );
        }
    }
    Ok(())
}

struct Matcher<'a, 'b> {
    kernel: &'a Kernel,
    shader: &'b Reflection,
    buffers: &'a Resources,
    grid: &'b Grid,
    taken: BTreeSet<String>,
}

impl<'a> Matcher<'a, '_> {
    fn take(&mut self, name: &str) -> Option<&'a Arg> {
        let arg = self.kernel.args.get(name)?;
        self.taken.insert(name.to_owned());
        Some(arg)
    }

    fn variable(&mut self, variable: &Variable) -> Result<BoundResource<'a>, Error> {
        let name = &variable.whole.name;
        let by_slot = variable.slot.and_then(|slot| self.kernel.slots.get(&slot));
        if let Some(arg) = by_slot.or_else(|| self.take(name)) {
            return self.typed(&variable.whole, arg);
        }
        if let Some(bytes) = self.members(variable)? {
            return Ok(BoundResource::Bytes(bytes));
        }
        let Some((name, named)) = self.buffers.get_key_value(name) else {
            fail!(
                Binding,
                "`{name}` has no argument and no buffer or texture has its name; call `arg(\"{name}\", ..)`"
            );
        };
        check_buffer_type(&variable.whole, name, named)?;
        Ok(BoundResource::Named(name, named))
    }

    fn typed(&self, field: &Field, arg: &'a Arg) -> Result<BoundResource<'a>, Error> {
        let bound = resolve(arg, self.buffers, self.grid)?;
        match (&arg.0, &bound, field.scalar.and_then(ElementType::of)) {
            (ArgSource::Named { any_type: false, .. }, BoundResource::Named(name, named), _) => {
                check_buffer_type(field, name, named)?;
            }
            (ArgSource::Values(data), _, Some(wanted)) if data.element_type() != wanted => {
                let (name, given) = (&field.name, data.element_type());
                fail!(Binding, "`{name}` takes {wanted}, but was given {given}");
            }
            _ => {}
        }
        Ok(bound)
    }

    /// Packs a struct whose members were given one by one.
    fn members(&mut self, variable: &Variable) -> Result<Option<Vec<u8>>, Error> {
        let whole = &variable.whole.name;
        let mut given = Vec::new();
        for member in &variable.members {
            let is_variable = self.shader.variables.iter().any(|v| v.whole.name == member.name);
            let arg = self.take(&format!("{whole}.{}", member.name));
            given.push(arg.or_else(|| (!is_variable).then(|| self.take(&member.name)).flatten()));
        }
        if given.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        for (member, arg) in variable.members.iter().zip(given) {
            let name = format!("{whole}.{}", member.name);
            let Some(arg) = arg else {
                fail!(Binding, "`{name}` has no argument; call `arg(\"{name}\", ..)`");
            };
            let BoundResource::Bytes(value) = self.typed(member, arg)? else {
                fail!(Binding, "`{name}` is a member of a struct, so it takes a value");
            };
            if value.len() != member.size {
                fail!(Size, "`{name}` takes {} bytes, but was given {}", member.size, value.len());
            }
            bytes.resize(member.offset, 0);
            bytes.extend(value);
        }
        bytes.resize(variable.whole.size, 0);
        Ok(Some(bytes))
    }
}

fn check_buffer_type(field: &Field, buffer: &str, named: &Named) -> Result<(), Error> {
    let holds = named.array.element;
    match field.scalar.and_then(ElementType::of) {
        // Bytes have no type to disagree with, and a texture is refused for being one.
        _ if holds == ElementType::U8 || named.array.is_texture() => Ok(()),
        Some(wanted) if wanted != holds => fail!(
            Binding,
            "`{}` takes {wanted}, but buffer `{buffer}` holds {holds}; \
             if that is meant, pass `Arg::reinterpret(\"{buffer}\")`",
            field.name
        ),
        _ => Ok(()),
    }
}

fn check(
    variable: &Variable,
    bound: &BoundResource<'_>,
    limits: &wgpu::Limits,
) -> Result<(), Error> {
    let name = &variable.whole.name;
    let needed = variable.whole.size as u64;
    // `data` leaves out the padding to a whole word that `size` has.
    let (size, data) = match (variable.class, bound) {
        (Class::Texture { .. }, BoundResource::Named(_, named)) if named.array.is_texture() => {
            return Ok(());
        }
        (Class::Texture { .. }, BoundResource::Texture(_))
        | (Class::Sampler, BoundResource::Sampler(_) | BoundResource::Filter(_)) => return Ok(()),
        (Class::Texture { .. }, _) => {
            fail!(Binding, "`{name}` takes a `&wgpu::TextureView` or the name of a `Texture`")
        }
        (Class::Sampler, _) => {
            fail!(Binding, "`{name}` takes `Arg::sampler` or a `&wgpu::Sampler`")
        }
        (_, BoundResource::Bytes(bytes)) => {
            if variable.written {
                fail!(
                    Binding,
                    "the shader writes to `{name}`, so it takes a buffer and not a value"
                );
            }
            if variable.tail().is_none() && bytes.len() as u64 != needed {
                fail!(Size, "`{name}` takes {needed} bytes, but was given {}", bytes.len());
            }
            (bytes.len() as u64, bytes.len() as u64)
        }
        (Class::Immediate, _) => fail!(Binding, "`{name}` is immediate data, so it takes a value"),
        (_, BoundResource::Named(_, Named { array, .. })) if !array.is_texture() => {
            (array.size(), array.data_size())
        }
        (_, BoundResource::Buffer(buffer)) => (buffer.size(), buffer.size()),
        _ => fail!(Binding, "`{name}` takes a buffer or a value, not a texture or sampler"),
    };
    if data < needed {
        fail!(Size, "`{name}` needs at least {needed} bytes, but was given {data}");
    }
    if let (Some((offset, stride)), BoundResource::Named(buffer, _)) = (variable.tail(), bound)
        && !(data - offset).is_multiple_of(stride)
    {
        fail!(
            Size,
            "`{name}` has elements of {stride} bytes with their padding, which do not divide \
             buffer `{buffer}`; `Kernel::layout` makes a buffer that fits"
        );
    }
    let (limit, allowed) = match variable.class {
        Class::Uniform => {
            ("max_uniform_buffer_binding_size", limits.max_uniform_buffer_binding_size)
        }
        Class::Immediate => ("max_immediate_size", limits.max_immediate_size.into()),
        _ => ("max_storage_buffer_binding_size", limits.max_storage_buffer_binding_size),
    };
    within(&format!("the size of `{name}` in bytes"), size, limit, allowed)
}
