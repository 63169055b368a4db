//! Turns kernels into dispatches on one device, and notes which buffers they use.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::ops::Range;

use super::bind::{Bound, lookup, match_all, resolve};
use super::description::Shader;
use super::device::{Checks, buffer_with};
use super::error::within;
use super::grid::{Grid, Share};
use super::reflect::{Class, Reflection, Variable, reflect};
use super::rewrite::{Edit, apply, place, shorten_length};
use super::{Array, Dispatch, ElementType, Error, ErrorKind, Kernel, fail};
use crate::wgpu;

/// A buffer that kernels reach by name. Whatever lies past `size` is its red zone.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub buffer: wgpu::Buffer,
    pub element: ElementType,
    pub len: u64,
    pub size: u64,
}

impl Named {
    pub fn new(device: &wgpu::Device, name: &str, array: &Array, red_zone: u64) -> Self {
        use wgpu::BufferUsages as U;
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(name),
            size: array.size() + red_zone,
            usage: U::STORAGE | U::UNIFORM | U::INDIRECT | U::COPY_SRC | U::COPY_DST,
            mapped_at_creation: false,
        });
        Self { buffer, element: array.element, len: array.len(), size: array.size() }
    }
}

pub(crate) type Buffers = BTreeMap<String, Named>;

/// Pipelines by their source, entry point and overrides.
pub(crate) type Compiled = BTreeMap<String, wgpu::ComputePipeline>;

/// What the prepared work does with the named buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uses {
    pub used: BTreeSet<String>,
    /// Those that it may write to.
    pub written: BTreeSet<String>,
    /// Those that went to code whose source we do not have.
    pub opaque: BTreeSet<String>,
    /// Those that it changes with atomics.
    pub atomic: BTreeSet<String>,
    /// Buffers bound without a red zone, and variables that were given the user's own resources.
    pub unguarded: BTreeSet<String>,
}

/// What a closure gets, once, to prepare the work that it will encode again and again.
pub struct Setup<'a> {
    device: &'a wgpu::Device,
    buffers: &'a Buffers,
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
    pub(crate) fn new(device: &'a wgpu::Device, buffers: &'a Buffers) -> Self {
        Self {
            device,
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
        Ok(named.buffer.clone())
    }

    fn hand_out(&mut self, name: &str, named: &Named) {
        for set in [&mut self.uses.used, &mut self.uses.written, &mut self.uses.opaque] {
            set.insert(name.to_owned());
        }
        if named.buffer.size() == named.size {
            self.uses.unguarded.insert(name.to_owned());
        }
    }

    /// Compiles a kernel and binds its arguments.
    ///
    /// # Errors
    /// When the shader is not valid, exceeds a limit of the device, or does not fit its arguments.
    pub fn prepare(&mut self, kernel: &Kernel) -> Result<Dispatch, Error> {
        let dispatch = match &kernel.shader {
            Shader::Wgsl(source) => self.prepare_source(kernel, &reflect(source, kernel)?)?,
            Shader::Pipeline { pipeline, workgroup } => {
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
        let mut edits = match kernel.takes_work_range() {
            true => Vec::new(),
            false => place(shader, &grid, self.clip && grid.ragged && !shader.cooperates)?,
        };
        let (mut entries, mut immediates) = (Vec::new(), Vec::new());
        let all = match_all(kernel, shader, self.buffers, &grid, &limits)?;
        for (variable, bound) in shader.variables.iter().zip(all) {
            let size = match &bound {
                Bound::Named(name, named) => {
                    self.bind_named(variable, name, named, shader, &mut edits)
                }
                Bound::Buffer(_) | Bound::Texture(_) => {
                    self.uses.unguarded.insert(variable.whole.name.clone());
                    None
                }
                _ => None,
            };
            match (variable.slot, bound) {
                (Some(slot), bound) => entries.push((slot, bound, size)),
                (None, Bound::Bytes(bytes)) => immediates = bytes,
                (None, _) => unreachable!("immediates were checked to be values"),
            }
        }
        immediates.resize(immediates.len().next_multiple_of(4), 0);
        let pipeline = self.compile(apply(&shader.source, edits), shader);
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
        let mut size = named.size;
        if let (Some(tail), Some(calls)) = (variable.tail, &variable.length_calls) {
            let elements = |size: u64| (size - tail.offset) / tail.stride;
            let hidden = elements(named.buffer.size()) - elements(named.size);
            if hidden > 0 {
                size = named.buffer.size();
                edits.extend(
                    calls.iter().flat_map(|&at| shorten_length(&shader.source, at, hidden)),
                );
            }
        }
        let uses = &mut self.uses;
        for (set, applies) in [
            (&mut uses.used, true),
            (&mut uses.written, variable.written),
            (&mut uses.atomic, variable.atomic),
            (&mut uses.unguarded, size == named.size && variable.class != Class::Uniform),
        ] {
            if applies {
                set.insert(name.to_owned());
            }
        }
        NonZeroU64::new(size)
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
                Bound::Named(name, named) => self.hand_out(name, named),
                Bound::Buffer(_) | Bound::Texture(_) => {
                    self.uses.unguarded.insert(format!("@group({group}) @binding({binding})"));
                }
                _ => {}
            }
            entries.push(((group, binding), bound, None));
        }
        Ok(Dispatch {
            name: kernel.entry.clone().unwrap_or_else(|| "kernel".to_owned()),
            groups: self.bind_groups(pipeline, &entries),
            pipeline: pipeline.clone(),
            immediates: Vec::new(),
            grid,
        })
    }

    fn compile(&mut self, source: String, shader: &Reflection) -> wgpu::ComputePipeline {
        let key = format!("{} {:?} {source}", shader.entry, shader.overrides);
        let (device, checks) = (self.device, &mut self.checks);
        let label = Some(shader.entry.as_str());
        let compile = || {
            let source = wgpu::ShaderSource::Wgsl(source.into());
            let module = checks.shader(device, wgpu::ShaderModuleDescriptor { label, source });
            let constants: Vec<_> =
                shader.overrides.iter().map(|(k, v)| (k.as_str(), *v)).collect();
            checks.catch(device, ErrorKind::Compile, || {
                device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout: None,
                    module: &module,
                    entry_point: label,
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &constants,
                        ..Default::default()
                    },
                    cache: None,
                })
            })
        };
        self.compiled.entry(key).or_insert_with(compile).clone()
    }

    fn bind_groups(
        &mut self,
        pipeline: &wgpu::ComputePipeline,
        entries: &[((u32, u32), Bound<'_>, Option<NonZeroU64>)],
    ) -> Vec<(u32, wgpu::BindGroup)> {
        use wgpu::BindingResource as Resource;
        let device = self.device;
        self.checks.catch(device, ErrorKind::Binding, || {
            let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::STORAGE;
            let values: Vec<_> = (entries.iter())
                .map(|(_, bound, _)| match bound {
                    Bound::Bytes(bytes) => Some(buffer_with(device, bytes, usage)),
                    _ => None,
                })
                .collect();
            let mut groups = BTreeMap::<u32, Vec<_>>::new();
            for (&((group, binding), ref bound, size), value) in entries.iter().zip(&values) {
                let resource = match bound {
                    Bound::Named(_, Named { buffer, .. }) => {
                        Resource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size })
                    }
                    Bound::Bytes(_) => value.as_ref().expect("made above").as_entire_binding(),
                    Bound::Buffer(buffer) => buffer.as_entire_binding(),
                    Bound::Texture(view) => Resource::TextureView(view),
                    Bound::Sampler(sampler) => Resource::Sampler(sampler),
                };
                groups.entry(group).or_default().push(wgpu::BindGroupEntry { binding, resource });
            }
            let create = |(group, entries): (u32, Vec<_>)| {
                let layout = &pipeline.get_bind_group_layout(group);
                let descriptor =
                    wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
                (group, device.create_bind_group(&descriptor))
            };
            groups.into_iter().map(create).collect()
        })
    }
}

impl std::fmt::Debug for Setup<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").field("buffers", &self.buffers.keys()).finish_non_exhaustive()
    }
}

/// wgpu would report these as errors of compilation, and it misses workgroup memory that an
/// override sizes.
fn check_limits(shader: &Reflection, limits: &wgpu::Limits) -> Result<(), Error> {
    macro_rules! hold {
        ($($what:literal: $needed:expr, $limit:ident;)*) => {
            $(within($what, $needed, stringify!($limit), limits.$limit)?;)*
        };
    }
    let [x, y, z] = shader.workgroup.map(u64::from);
    let count =
        |of: fn(Class) -> bool| shader.variables.iter().filter(|v| of(v.class)).count() as u64;
    let slots = shader.variables.iter().filter_map(|variable| variable.slot);
    hold! {
        "the workgroup's width": x, max_compute_workgroup_size_x;
        "the workgroup's height": y, max_compute_workgroup_size_y;
        "the workgroup's depth": z, max_compute_workgroup_size_z;
        "the workgroup's size": (x * y).saturating_mul(z), max_compute_invocations_per_workgroup;
        "the workgroup memory in bytes": shader.workgroup_bytes, max_compute_workgroup_storage_size;
        "the number of storage buffers": count(|class| matches!(class, Class::Storage { .. })),
            max_storage_buffers_per_shader_stage;
        "the number of uniform buffers": count(|class| class == Class::Uniform),
            max_uniform_buffers_per_shader_stage;
        "the number of bind groups": slots.map(|slot| u64::from(slot.0) + 1).max().unwrap_or(0),
            max_bind_groups;
    }
    Ok(())
}
