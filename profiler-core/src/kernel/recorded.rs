//! The bindings of a snapshot's dispatch, and the layout and bind groups that repeat them.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use super::error::{Error, fail};
use super::named::{Resources, lookup};
use crate::shader::reflect::interface::{Class, Reflection, Variable};
use crate::{snapshot, wgpu};

/// One resource of a binding.
#[derive(Clone, Debug)]
pub(super) enum Item {
    /// A range of a named buffer.
    Range {
        name: String,
        offset: u64,
        size: u64,
    },
    /// A view of a named texture, which the kernel writes.
    Target {
        name: String,
        view: wgpu::TextureViewDescriptor<'static>,
    },
    /// A view of a texture that nothing changes.
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

#[derive(Clone, Debug)]
pub(super) struct Items {
    pub items: Vec<Item>,
    pub is_array: bool,
}

/// All that a snapshot's dispatch had bound, on one device.
#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    /// `None` if wgpu derives the layout from the shader.
    pub(super) layout: Option<snapshot::Layout>,
    /// By group and binding.
    pub(super) bindings: BTreeMap<(u32, u32), Items>,
    pub(super) immediates: Vec<u8>,
    /// The slot of the buffer that [`with_buffer`](Self::with_buffer) added for a rewritten shader.
    pub(super) added: Option<(u32, u32)>,
    /// What a cached choice depends on.
    pub fingerprint: String,
}

/// The resources of one binding, as wgpu borrows them.
#[derive(Default)]
struct Handles<'a> {
    buffers: Vec<wgpu::BufferBinding<'a>>,
    views: Vec<wgpu::TextureView>,
    samplers: Vec<&'a wgpu::Sampler>,
}

impl Recorded {
    /// The named buffers and textures that `variable` reaches.
    pub(super) fn names(&self, variable: &Variable) -> Result<Vec<&str>, Error> {
        let Some(slot @ (group, binding)) = variable.slot else { return Ok(Vec::new()) };
        let Some(Items { items, .. }) = self.bindings.get(&slot) else {
            let name = &variable.whole.name;
            fail!(
                Binding,
                "the snapshot has nothing for `{name}` at @group({group}) @binding({binding})"
            );
        };
        let names = items.iter().filter_map(|item| match item {
            Item::Range { name, .. } | Item::Target { name, .. } => Some(name.as_str()),
            _ => None,
        });
        Ok(names.collect())
    }

    /// The size of the buffers at this group and binding.
    pub fn bytes_at(&self, slot: (u32, u32)) -> u64 {
        let items = self.bindings.get(&slot).into_iter().flat_map(|binding| &binding.items);
        items.map(|item| if let Item::Range { size, .. } = item { *size } else { 0 }).sum()
    }

    /// The first binding of group 0 that neither the snapshot nor `shader` has taken.
    pub fn free_binding(&self, shader: &Reflection) -> u32 {
        let is_taken =
            |slot| self.bindings.contains_key(&slot) || shader.unused_slots.contains(&slot);
        (0..).find(|&binding| !is_taken((0, binding))).unwrap_or(0)
    }

    /// These bindings, and a named storage buffer at `binding` of group 0.
    pub fn with_buffer(&self, binding: u32, name: &str, size: u64) -> Self {
        let mut more = Self { added: Some((0, binding)), ..self.clone() };
        let items = vec![Item::Range { name: name.to_owned(), offset: 0, size }];
        more.bindings.insert((0, binding), Items { items, is_array: false });
        if let Some(layout) = &mut more.layout {
            layout.groups.resize(layout.groups.len().max(1), Vec::new());
            layout.groups[0].push(wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty: wgpu::BufferBindingType::Storage { read_only: false },
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            });
        }
        more
    }

    pub(super) fn layout(&self, device: &wgpu::Device) -> Option<wgpu::PipelineLayout> {
        let layout = self.layout.as_ref()?;
        let group = |entries: &Vec<_>| {
            device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
        };
        let groups: Vec<_> = layout.groups.iter().map(group).collect();
        Some(device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &Vec::from_iter(groups.iter().map(Some)),
            immediate_size: layout.immediate_size,
        }))
    }

    /// As many immediates as the pipeline's layout takes.
    pub(super) fn immediates(&self, shader: &Reflection) -> Vec<u8> {
        let declared = shader.variables.iter().find(|it| it.class == Class::Immediate);
        let size = match &self.layout {
            Some(layout) => layout.immediate_size as usize,
            None => declared.map_or(0, |variable| variable.whole.size.next_multiple_of(4)),
        };
        let mut immediates = self.immediates.clone();
        immediates.resize(size, 0);
        immediates
    }

    pub(super) fn bind_groups(
        &self,
        device: &wgpu::Device,
        pipeline: &wgpu::ComputePipeline,
        shader: &Reflection,
        named: &Resources,
    ) -> Result<Vec<(u32, wgpu::BindGroup)>, Error> {
        // A derived layout has only what the shader uses.
        let is_in_layout = |slot: (u32, u32)| match &self.layout {
            Some(layout) => (layout.groups.get(slot.0 as usize).into_iter().flatten())
                .any(|entry| entry.binding == slot.1),
            None => shader.variable_at(slot).is_some() || self.added == Some(slot),
        };
        let mut groups = BTreeMap::<u32, Vec<_>>::new();
        for (&slot, binding) in self.bindings.iter().filter(|(slot, _)| is_in_layout(**slot)) {
            let entry = (slot.1, binding.is_array, handles(&binding.items, named)?);
            groups.entry(slot.0).or_default().push(entry);
        }
        let create = |(&group, bindings): (&u32, &Vec<(u32, bool, Handles<'_>)>)| {
            let views: Vec<Vec<_>> =
                bindings.iter().map(|it| it.2.views.iter().collect()).collect();
            let entries: Vec<_> = (bindings.iter().zip(&views))
                .map(|((binding, is_array, handles), views)| wgpu::BindGroupEntry {
                    binding: *binding,
                    resource: resource(handles, views, *is_array),
                })
                .collect();
            let layout = &pipeline.get_bind_group_layout(group);
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
            (group, device.create_bind_group(&descriptor))
        };
        Ok(groups.iter().map(create).collect())
    }
}

fn handles<'a>(items: &'a [Item], named: &'a Resources) -> Result<Handles<'a>, Error> {
    let mut handles = Handles::default();
    for item in items {
        match item {
            Item::Range { name, offset, size } => {
                let (offset, size) = (*offset, NonZeroU64::new(*size));
                let buffer = lookup(named, name)?.1.buffer();
                handles.buffers.extend(buffer.map(|buffer| wgpu::BufferBinding {
                    buffer,
                    offset,
                    size,
                }));
            }
            Item::Target { name, view } => {
                let texture = lookup(named, name)?.1.texture();
                handles.views.extend(texture.map(|texture| texture.create_view(view)));
            }
            Item::View(view) => handles.views.push(view.clone()),
            Item::Sampler(sampler) => handles.samplers.push(sampler),
        }
    }
    Ok(handles)
}

fn resource<'a>(
    handles: &'a Handles<'a>,
    views: &'a [&'a wgpu::TextureView],
    is_array: bool,
) -> wgpu::BindingResource<'a> {
    use wgpu::BindingResource as Resource;
    match (&handles.buffers[..], views, &handles.samplers[..]) {
        ([buffer], [], []) if !is_array => Resource::Buffer(buffer.clone()),
        ([], [view], []) if !is_array => Resource::TextureView(view),
        ([], [], [sampler]) if !is_array => Resource::Sampler(sampler),
        (buffers, [], []) => Resource::BufferArray(buffers),
        (_, views, []) => Resource::TextureViewArray(views),
        (_, _, samplers) => Resource::SamplerArray(samplers),
    }
}
