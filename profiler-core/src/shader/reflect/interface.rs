//! What an entry point binds and how it is dispatched, as read from its source.

use std::collections::BTreeSet;

use super::layout::Layout;
use super::scalar::Scalar;
use crate::naga::{ImageDimension, Module};

/// A variable, or a member of one, that values can be given to.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub offset: usize,
    /// With one element of a runtime-sized array.
    pub size: usize,
    /// The type of all its scalars, where they are of one type.
    pub scalar: Option<Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Uniform,
    Storage {
        writable: bool,
    },
    Immediate,
    Texture {
        dimension: ImageDimension,
        arrayed: bool,
        storage: bool,
        writable: bool,
    },
    Sampler,
    /// A binding array or an acceleration structure.
    Other,
}

/// A variable that the entry point uses.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub whole: Field,
    pub members: Vec<Field>,
    /// Group and binding. Immediates have none.
    pub slot: Option<(u32, u32)>,
    pub class: Class,
    /// `None` for textures and samplers.
    pub layout: Option<Layout>,
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    /// Where the `arrayLength` calls on it start. `None` where some cannot be traced to a variable.
    pub length_calls: Option<Vec<usize>>,
}

impl Reflection {
    /// The variable that the entry point uses at this group and binding.
    pub fn variable_at(&self, slot: (u32, u32)) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.slot == Some(slot))
    }

    /// The line of `source` that this byte is on, counted from 1.
    pub fn line(&self, offset: usize) -> u32 {
        let before = self.source.bytes().take(offset);
        1 + before.filter(|&byte| byte == b'\n').count() as u32
    }
}

impl Variable {
    /// The offset and stride of the runtime-sized array at its end.
    pub fn tail(&self) -> Option<(u64, u64)> {
        let layout = self.layout.as_ref()?;
        Some((layout.fixed as u64, layout.stride? as u64))
    }

    pub fn is_writable(&self) -> bool {
        matches!(
            self.class,
            Class::Storage { writable: true } | Class::Texture { writable: true, .. }
        )
    }
}

/// A parameter of the entry point.
#[derive(Clone, Debug)]
pub(crate) enum Input {
    GlobalId,
    WorkgroupId,
    WorkgroupCount,
    Struct { name: String, members: Vec<(String, Input)> },
    Other,
}

#[derive(Debug)]
pub(crate) struct Reflection {
    /// With the kernel's values for `const` declarations in place.
    pub source: String,
    pub entry: String,
    /// Keyed as wgpu wants them: by `@id` where there is one.
    pub overrides: Vec<(String, f64)>,
    pub workgroup: [u32; 3],
    pub workgroup_bytes: u64,
    pub variables: Vec<Variable>,
    /// The names and slots of variables that only other entry points use.
    pub unused_names: BTreeSet<String>,
    pub unused_slots: BTreeSet<(u32, u32)>,
    pub inputs: Vec<Input>,
    /// Whether invocations wait for each other or share values, so that none may return early.
    pub cooperates: bool,
    /// Whether it uses what an atomic returns, which depends on the order in which invocations run.
    pub uses_atomic_results: bool,
    /// The shader with this entry point alone, and with values in place of its overrides.
    pub module: Module,
    /// Whether the source has other entry points too.
    pub shares_source: bool,
}
