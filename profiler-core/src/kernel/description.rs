//! A kernel as the user describes it. Nothing is checked until it is prepared for a device.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arg::{Arg, ArgSource};
use super::error::{Error, fail};
use super::grid::WorkSize;
use super::recorded::Recorded;
use crate::shader::reflect::interface::Reflection;
use crate::shader::reflect::layout::Layout;
use crate::shader::reflect::read::{buffer_layout, names, reflect};
use crate::wgpu;

#[derive(Clone, Debug)]
pub(crate) enum KernelCode {
    Wgsl(Arc<str>),
    Pipeline { pipeline: wgpu::ComputePipeline, workgroup: [u32; 3] },
}

/// One dispatch: a shader with its constants, arguments and work size. Cheap to clone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Kernel {
    pub(crate) shader: KernelCode,
    pub(crate) entry: Option<String>,
    pub(crate) constants: BTreeMap<String, f64>,
    pub(crate) args: BTreeMap<String, Arg>,
    pub(crate) slots: BTreeMap<(u32, u32), Arg>,
    pub(crate) size: Option<WorkSize>,
    pub(crate) offset: [u32; 3],
    pub(crate) options: Options,
    /// What a snapshot had bound. It takes the place of `args` and `slots`.
    pub(crate) recorded: Option<Arc<Recorded>>,
}

/// How a kernel's source is compiled.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// `None` leaves all of wgpu's runtime checks on.
    pub checks: Option<wgpu::ShaderRuntimeChecks>,
    pub skips_zeroing: bool,
    /// Whether invocations past the work size are kept from running.
    pub clips: bool,
    /// A rewritten form of the source, which is compiled in its place.
    #[cfg(feature = "inspect")]
    pub module: Option<Arc<crate::naga::Module>>,
}

impl Options {
    /// Empty for the defaults, since stored keys of the tuner's cache were made without it.
    pub fn fingerprint(&self) -> String {
        match self {
            Self { checks: None, skips_zeroing: false, .. } => String::new(),
            Self { checks, skips_zeroing, .. } => format!(" {checks:?} {skips_zeroing}"),
        }
    }
}

fn three<const N: usize>(given: [u32; N], rest: u32) -> [u32; 3] {
    const { assert!(N >= 1 && N <= 3, "a dispatch has one to three dimensions") };
    std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(rest))
}

impl Kernel {
    fn of(shader: KernelCode) -> Self {
        Self {
            shader,
            entry: None,
            constants: BTreeMap::new(),
            args: BTreeMap::new(),
            slots: BTreeMap::new(),
            size: None,
            offset: [0; 3],
            options: Options::default(),
            recorded: None,
        }
    }

    /// A kernel from WGSL source, from which its bindings and workgroup size are read.
    pub fn wgsl(source: impl AsRef<str>) -> Self {
        Self::of(KernelCode::Wgsl(source.as_ref().into()))
    }

    /// A kernel from a ready-made pipeline. wgpu does not tell what is in one, so it needs its
    /// workgroup size here and each argument through [`slot`](Self::slot).
    pub fn pipeline<const N: usize>(pipeline: &wgpu::ComputePipeline, workgroup: [u32; N]) -> Self {
        Self::of(KernelCode::Pipeline {
            pipeline: pipeline.clone(),
            workgroup: three(workgroup, 1),
        })
    }

    /// Replaces the shader with an edit of it, and keeps the arguments and the work size. The entry
    /// point and the overrides stay too, where the edit still declares them.
    pub fn source(mut self, source: impl AsRef<str>) -> Self {
        let (source, old) = (source.as_ref(), self.text().ok().and_then(names));
        if let Some((old, new)) = old.zip(names(source)) {
            self.entry = self.entry.filter(|entry| new.entries.contains(entry));
            self.constants
                .retain(|it, _| !old.overrides.contains(it) || new.overrides.contains(it));
        }
        Self { shader: KernelCode::Wgsl(source.into()), ..self }
    }

    /// Whether wgpu clears workgroup memory before each workgroup runs. On by default.
    pub fn zero_workgroup_memory(mut self, on: bool) -> Self {
        self.options.skips_zeroing = !on;
        self
    }

    /// Compiles the source with these runtime checks, where by default all are on.
    ///
    /// # Safety
    /// As for `wgpu::Device::create_shader_module_trusted`: the shader must not do what a check
    /// that is off would have prevented, with any constants, source or data that it is given.
    #[allow(unsafe_code, reason = "it passes wgpu's own contract on")]
    pub unsafe fn runtime_checks(mut self, checks: wgpu::ShaderRuntimeChecks) -> Self {
        self.options.checks = Some(checks);
        self
    }

    /// Names the entry point. A shader with one compute entry point needs none.
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.entry = Some(name.into());
        self
    }

    /// Sets an `override`, or replaces the value of a module-scope `const`. Only the latter can
    /// size an array inside a function.
    pub fn constant(mut self, name: impl Into<String>, value: impl Into<f64>) -> Self {
        self.constants.insert(name.into(), value.into());
        self
    }

    /// Gives an argument to the shader's variable of this name, or to one member of a struct, as
    /// `params.width` or just `width`. A variable with no argument takes the buffer of its own name.
    pub fn arg(mut self, name: impl Into<String>, arg: impl Into<Arg>) -> Self {
        self.args.insert(name.into(), arg.into());
        self
    }

    /// Gives an argument to `@group(group) @binding(binding)`.
    pub fn slot(mut self, group: u32, binding: u32, arg: impl Into<Arg>) -> Self {
        self.slots.insert((group, binding), arg.into());
        self
    }

    /// Sets the work size in invocations, in one to three dimensions. As many workgroups are
    /// dispatched as cover it.
    pub fn work_size<const N: usize>(mut self, invocations: [u32; N]) -> Self {
        self.size = Some(WorkSize::Invocations(three(invocations, 1)));
        self
    }

    /// Sets the work size in workgroups.
    pub fn workgroups<const N: usize>(mut self, workgroups: [u32; N]) -> Self {
        self.size = Some(WorkSize::Workgroups(three(workgroups, 1)));
        self
    }

    /// Makes `global_invocation_id` start here. `workgroup_id` still starts at 0.
    pub fn offset<const N: usize>(mut self, invocations: [u32; N]) -> Self {
        self.offset = three(invocations, 0);
        self
    }

    /// The type of one of the shader's buffers, by the name of its variable.
    ///
    /// # Errors
    /// When the shader does not parse or has no such buffer, and for a ready-made pipeline.
    pub fn layout(&self, variable: &str) -> Result<Layout, Error> {
        Ok(buffer_layout(self.text()?, &self.constants, variable)?)
    }

    pub(crate) fn reflect(&self) -> Result<Reflection, Error> {
        Ok(reflect(self.text()?, self.entry.as_deref(), &self.constants)?)
    }

    fn text(&self) -> Result<&str, Error> {
        let KernelCode::Wgsl(source) = &self.shader else {
            fail!(Binding, "a ready-made pipeline has no layouts; use `Kernel::wgsl`");
        };
        Ok(source)
    }

    fn all_args(&self) -> impl Iterator<Item = &Arg> {
        self.args.values().chain(self.slots.values())
    }

    pub(crate) fn takes_work_range(&self) -> bool {
        self.all_args().any(|arg| matches!(arg.0, ArgSource::WorkRange))
    }

    pub(crate) fn is_on_a_device(&self) -> bool {
        self.recorded.is_some()
            || matches!(self.shader, KernelCode::Pipeline { .. })
            || self.all_args().any(Arg::is_on_a_device)
    }

    pub(crate) fn has_source(&self) -> bool {
        matches!(self.shader, KernelCode::Wgsl(_))
    }

    /// All that is known to decide what it does and how fast.
    pub(crate) fn fingerprint(&self) -> String {
        let shader = match &self.shader {
            KernelCode::Wgsl(source) => format!("{source:?}"),
            KernelCode::Pipeline { workgroup, .. } => format!("{workgroup:?}"),
        };
        let args: Vec<_> = self.all_args().map(Arg::fingerprint).collect();
        let names = (self.args.keys(), self.slots.keys());
        let recorded = self.recorded.as_ref().map_or("", |recorded| &recorded.fingerprint);
        format!(
            "{shader} {:?}{}{recorded}",
            (&self.entry, &self.constants, names, args, self.size, self.offset),
            self.options.fingerprint(),
        )
    }
}
