//! Turns kernels into dispatches on one device, and notes which buffers they use.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::ops::Range;

use super::bind::{BoundResource, layouts, match_all, resolve};
use super::description::{Kernel, KernelCode, Options};
use super::device::Checks;
use super::dispatch::Dispatch;
use super::error::{Error, ErrorKind, fail, within};
use super::grid::{Grid, Share};
use super::groups::{GroupEntry, bind_groups, view_of};
use super::limits::check_limits;
use super::named::{Named, Resources, lookup};
use super::recorded::Recorded;
use crate::shader::reflect::interface::{Class, Reflection, Variable};
use crate::shader::reflect::layout::Layout;
use crate::shader::reflect::rewrite::{Edit, apply, place, shorten_length};
use crate::wgpu;

/// Pipelines by their source, entry point and overrides.
pub(crate) type Compiled = BTreeMap<String, wgpu::ComputePipeline>;

/// What the prepared work does with the named buffers and textures.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uses {
    pub used: BTreeSet<String>,
    /// Those that it may read.
    pub read: BTreeSet<String>,
    /// Those that it may write to.
    pub written: BTreeSet<String>,
    /// Those that went to code whose source we do not have.
    pub opaque: BTreeSet<String>,
    /// Those that it changes with atomics.
    pub atomic: BTreeSet<String>,
    /// Buffers bound without a red zone, and variables that were given the user's own resources.
    pub unguarded: BTreeSet<String>,
    /// Variables through which it writes to the user's own resources.
    pub foreign: BTreeSet<String>,
    /// What its shaders declare the named buffers to be.
    pub layouts: Vec<(String, Layout)>,
}

impl Uses {
    fn note(&mut self, name: &str, variable: &Variable, is_guarded: bool) {
        for (set, applies) in [
            (&mut self.used, true),
            (&mut self.read, variable.read),
            (&mut self.written, variable.written),
            (&mut self.atomic, variable.atomic),
            (&mut self.unguarded, !is_guarded && matches!(variable.class, Class::Storage { .. })),
        ] {
            if applies {
                set.insert(name.to_owned());
            }
        }
    }
}

/// What a closure gets, once, to prepare the work that it will encode again and again.
pub struct Setup<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    buffers: &'a Resources,
    pub(crate) compiled: Compiled,
    pub(crate) uses: Uses,
    pub(crate) checks: Checks,
    /// Whether invocations past the work size are kept from running.
    pub(crate) clip: bool,
    /// Set where each prepared kernel is to cover this device's share only.
    pub(crate) share: Option<Share<'a>>,
    pub(crate) range: Option<Range<u32>>,
    pub(crate) device_index: usize,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(
        device: &'a wgpu::Device,
        queue: &'a wgpu::Queue,
        buffers: &'a Resources,
    ) -> Self {
        Self {
            device,
            queue,
            buffers,
            compiled: Compiled::new(),
            uses: Uses::default(),
            checks: Checks::default(),
            clip: false,
            share: None,
            range: None,
            device_index: 0,
        }
    }

    /// The device that the work will run on.
    #[must_use]
    pub fn device(&self) -> &'a wgpu::Device {
        self.device
    }

    /// That device's place among a pipeline's devices. In the tuner it is 0.
    #[must_use]
    pub fn device_index(&self) -> usize {
        self.device_index
    }

    /// This device's part of the range of a closure stage that is split. Otherwise `None`.
    #[must_use]
    pub fn range(&self) -> Option<Range<u32>> {
        self.range.clone()
    }

    /// The buffer of this name, for copies and for bind groups of the closure's own. It is taken to
    /// be both read and written.
    ///
    /// # Errors
    /// When no buffer has the name.
    pub fn buffer(&mut self, name: &str) -> Result<wgpu::Buffer, Error> {
        let (name, named) = lookup(self.buffers, name)?;
        self.hand_out(name, named);
        match named.buffer() {
            Some(buffer) => Ok(buffer.clone()),
            None => fail!(Binding, "`{name}` is a texture; call `texture`"),
        }
    }

    /// The texture of this name. Like a [`buffer`](Self::buffer), it is taken to be both read and
    /// written.
    ///
    /// # Errors
    /// When no texture has the name.
    pub fn texture(&mut self, name: &str) -> Result<wgpu::Texture, Error> {
        let (name, named) = lookup(self.buffers, name)?;
        self.hand_out(name, named);
        match named.texture() {
            Some(texture) => Ok(texture.clone()),
            None => fail!(Binding, "`{name}` is a buffer; call `buffer`"),
        }
    }

    fn hand_out(&mut self, name: &str, named: &Named) {
        let Uses { used, read, written, opaque, .. } = &mut self.uses;
        for set in [used, read, written, opaque] {
            set.insert(name.to_owned());
        }
        if named.red_zone() == 0 && !named.array.is_texture() {
            self.uses.unguarded.insert(name.to_owned());
        }
    }

    /// Compiles a kernel and binds its arguments.
    ///
    /// # Errors
    /// When the shader is not valid, exceeds a limit of the device, or does not fit its arguments.
    pub fn prepare(&mut self, kernel: &Kernel) -> Result<Dispatch, Error> {
        let dispatch = match &kernel.shader {
            KernelCode::Wgsl(_) => self.prepare_source(kernel, &kernel.reflect()?)?,
            KernelCode::Pipeline { pipeline, workgroup } => {
                self.prepare_pipeline(kernel, pipeline, *workgroup)?
            }
        };
        // wgpu checks some things only at a dispatch, so encode one and throw it away.
        self.checks.catch(self.device, ErrorKind::Binding, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            dispatch.record(&mut encoder.begin_compute_pass(&Default::default()));
            encoder.finish();
        });
        Ok(dispatch)
    }

    fn grid(&self, kernel: &Kernel, workgroup: [u32; 3]) -> Result<Grid, Error> {
        let grid = Grid::new(kernel.size, kernel.offset, workgroup, self.share)?;
        within(
            "the number of workgroups in one dimension",
            grid.groups.into_iter().max().unwrap_or(0),
            "max_compute_workgroups_per_dimension",
            self.device.limits().max_compute_workgroups_per_dimension,
        )?;
        Ok(grid)
    }

    fn prepare_source(&mut self, kernel: &Kernel, shader: &Reflection) -> Result<Dispatch, Error> {
        let limits = self.device.limits();
        check_limits(shader, &limits)?;
        let grid = self.grid(kernel, shader.workgroup)?;
        let clips = self.clip || kernel.options.clips;
        let mut edits = match kernel.takes_work_range() {
            true => Vec::new(),
            false => place(shader, &grid.extent(), clips && grid.ragged && !shader.cooperates)?,
        };
        if let Some(recorded) = &kernel.recorded {
            return self.prepare_recorded(kernel, recorded, shader, edits, grid);
        }
        let (mut entries, mut immediates) = (Vec::new(), Vec::new());
        let all = match_all(kernel, shader, self.buffers, &grid, &limits)?;
        for (variable, bound) in shader.variables.iter().zip(all) {
            let size = match &bound {
                BoundResource::Named(name, named) => {
                    self.bind_named(variable, name, named, shader, &mut edits)
                }
                BoundResource::Buffer(_) | BoundResource::Texture(_) => {
                    self.uses.unguarded.insert(variable.whole.name.clone());
                    self.uses.foreign.extend(variable.written.then(|| variable.whole.name.clone()));
                    None
                }
                _ => None,
            };
            let view = match variable.class {
                Class::Texture { dimension, arrayed, .. } => Some(view_of(dimension, arrayed)),
                _ => None,
            };
            match (variable.slot, bound) {
                (Some(slot), bound) => entries.push(GroupEntry { slot, bound, size, view }),
                (None, _) if crate::platform::versions::WGPU_VERSION == 29 => fail!(
                    Binding,
                    "wgpu 29 derives no layout for immediate data; make `{}` a uniform",
                    variable.whole.name
                ),
                (None, BoundResource::Bytes(bytes)) => immediates = bytes,
                (None, _) => unreachable!("immediates were checked to be values"),
            }
        }
        self.uses.layouts.extend(layouts(kernel, shader));
        immediates.resize(immediates.len().next_multiple_of(4), 0);
        let pipeline = self.compile(apply(&shader.source, edits), shader, &kernel.options, None);
        let groups = self.bind_groups(&pipeline, &entries);
        Ok(Dispatch { name: shader.entry.clone(), pipeline, groups, immediates, grid })
    }

    /// Notes the use, and returns how much of the buffer to bind. That includes the red zone where
    /// the shader can both reach it and be kept from counting it.
    fn bind_named(
        &mut self,
        variable: &Variable,
        name: &str,
        named: &Named,
        shader: &Reflection,
        edits: &mut Vec<Edit>,
    ) -> Option<NonZeroU64> {
        let mut size = named.array.size();
        if let (Some((offset, stride)), Some(calls)) = (variable.tail(), &variable.length_calls) {
            let elements = |size: u64| (size - offset) / stride;
            let hidden = elements(size + named.red_zone()) - elements(size);
            if hidden > 0 {
                size += named.red_zone();
                edits.extend(
                    calls.iter().flat_map(|&at| shorten_length(&shader.source, at, hidden)),
                );
            }
        }
        self.uses.note(name, variable, size > named.array.size());
        NonZeroU64::new(size)
    }

    /// Binds by slot what a snapshot had bound. Its buffers keep their sizes, so none is guarded.
    fn prepare_recorded(
        &mut self,
        kernel: &Kernel,
        recorded: &Recorded,
        shader: &Reflection,
        edits: Vec<Edit>,
        grid: Grid,
    ) -> Result<Dispatch, Error> {
        if !kernel.args.is_empty() || !kernel.slots.is_empty() {
            fail!(Binding, "a snapshot's kernel takes no further arguments; use `Kernel::wgsl`");
        }
        for variable in &shader.variables {
            for name in recorded.names(variable)? {
                self.uses.note(lookup(self.buffers, name)?.0, variable, false);
            }
        }
        let (device, buffers) = (self.device, self.buffers);
        let layout = self.checks.catch(device, ErrorKind::Binding, || recorded.layout(device));
        let source = apply(&shader.source, edits);
        let pipeline = self.compile(source, shader, &kernel.options, layout.as_ref());
        let groups = || recorded.bind_groups(device, &pipeline, shader, buffers);
        let groups = self.checks.catch(device, ErrorKind::Binding, groups)?;
        let immediates = recorded.immediates(shader);
        Ok(Dispatch { name: shader.entry.clone(), pipeline, groups, immediates, grid })
    }

    fn prepare_pipeline(
        &mut self,
        kernel: &Kernel,
        pipeline: &wgpu::ComputePipeline,
        workgroup: [u32; 3],
    ) -> Result<Dispatch, Error> {
        if let Some(name) = kernel.constants.keys().next() {
            fail!(
                Compile,
                "constant `{name}` cannot be set in a ready-made pipeline; use `Kernel::wgsl`"
            );
        }
        if let Some(name) = kernel.args.keys().next() {
            fail!(Binding, "a ready-made pipeline has no names; give `{name}` through `slot`");
        }
        if kernel.offset != [0; 3] && !kernel.takes_work_range() {
            fail!(Binding, "a ready-made pipeline takes an offset only through `Arg::work_range`");
        }
        let grid = self.grid(kernel, workgroup)?;
        let mut entries = Vec::new();
        for (&(group, binding), arg) in &kernel.slots {
            let bound = resolve(arg, self.buffers, &grid)?;
            match bound {
                BoundResource::Named(name, named) => self.hand_out(name, named),
                BoundResource::Buffer(_) | BoundResource::Texture(_) => {
                    self.uses.unguarded.insert(format!("@group({group}) @binding({binding})"));
                }
                _ => {}
            }
            entries.push(GroupEntry { slot: (group, binding), bound, size: None, view: None });
        }
        Ok(Dispatch {
            name: kernel.entry.clone().unwrap_or_else(|| "kernel".to_owned()),
            groups: self.bind_groups(pipeline, &entries),
            pipeline: pipeline.clone(),
            immediates: Vec::new(),
            grid,
        })
    }

    fn compile(
        &mut self,
        source: String,
        shader: &Reflection,
        options: &Options,
        layout: Option<&wgpu::PipelineLayout>,
    ) -> wgpu::ComputePipeline {
        let how = (&shader.entry, &shader.overrides, options.fingerprint(), layout.is_some());
        let key = format!("{how:?} {source}");
        let (device, checks) = (self.device, &mut self.checks);
        let label = Some(shader.entry.as_str());
        let compile = || {
            let source = wgpu::ShaderSource::Wgsl(source.into());
            #[cfg(feature = "inspect")]
            let source = options.module.as_deref().map_or(source, |module| {
                wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module.clone()))
            });
            let descriptor = wgpu::ShaderModuleDescriptor { label, source };
            let module = checks.shader(device, descriptor, options.checks);
            let constants: Vec<_> =
                shader.overrides.iter().map(|(k, v)| (k.as_str(), *v)).collect();
            checks.catch(device, ErrorKind::Compile, || {
                device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout,
                    module: &module,
                    entry_point: label,
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &constants,
                        zero_initialize_workgroup_memory: !options.skips_zeroing,
                    },
                    cache: None,
                })
            })
        };
        self.compiled
            .entry(key)
            .or_insert_with(|| crate::record::counts::unrewritten(compile))
            .clone()
    }

    fn bind_groups(
        &mut self,
        pipeline: &wgpu::ComputePipeline,
        entries: &[GroupEntry<'_>],
    ) -> Vec<(u32, wgpu::BindGroup)> {
        let (device, queue) = (self.device, self.queue);
        self.checks
            .catch(device, ErrorKind::Binding, || bind_groups(device, queue, pipeline, entries))
    }
}

impl std::fmt::Debug for Setup<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").field("buffers", &self.buffers.keys()).finish_non_exhaustive()
    }
}
