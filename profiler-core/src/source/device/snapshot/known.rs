//! How a device's objects were made, noted from the time that snapshots are first asked for.

use std::sync::{Arc, Mutex};

use super::source::ShaderText;
use crate::platform::collections::Map;
use crate::platform::sync::lock;
use crate::platform::versions::identity;
use crate::snapshot::Shader;
use crate::source::device::table::Table;
use crate::timeline::order::sort_by_number;
use crate::wgpu::{self, BindingResource, WasmNotSendSync, custom::*};

/// A bind group layout's entries, sorted by binding.
pub(super) type Entries = Arc<[wgpu::BindGroupLayoutEntry]>;

pub(super) struct PipelineLayout {
    pub groups: Vec<Entries>,
    pub immediate_size: u32,
}

/// All that a compute pipeline was made from.
pub(super) struct Recipe {
    pub source: Arc<ShaderText>,
    /// The entry point and the compilation options.
    pub options: Shader,
    /// `None` for an automatic layout.
    pub layout: Option<Arc<PipelineLayout>>,
}

/// One resource in a bind group.
pub(super) enum GroupMember {
    Buffer {
        buffer: wgpu::Buffer,
        offset: u64,
        size: Option<wgpu::BufferSize>,
    },
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
    /// Something that no snapshot can hold, such as `an external texture`.
    Other(&'static str),
}

pub(super) struct GroupEntry {
    pub binding: u32,
    pub members: Vec<GroupMember>,
    pub is_array: bool,
}

/// Says whether a bind group still exists, without keeping it alive.
pub(super) trait IsAlive: Fn() -> bool + WasmNotSendSync {}
impl<F: Fn() -> bool + WasmNotSendSync> IsAlive for F {}

struct KnownGroup {
    entries: Arc<[GroupEntry]>,
    is_alive: Box<dyn IsAlive>,
}

/// The noted bind groups. An entry keeps its group's resources alive, so it must be removed once the
/// group is gone.
#[derive(Default)]
struct KnownGroups {
    by_identity: Map<u64, KnownGroup>,
    /// How many entries were left after the last sweep.
    swept: usize,
}

/// The descriptors of a device's objects, as far as a snapshot needs them.
#[derive(Default)]
pub(in crate::source::device) struct Known {
    pub(super) sources: Table<Arc<ShaderText>>,
    /// Each entry has the layout's full identity. We do not see the layouts that
    /// `get_bind_group_layout` makes, and one of those could otherwise match the stale entry of a
    /// dropped layout.
    group_layouts: Table<(u64, Entries)>,
    /// An entry is `None` if one of the pipeline layout's bind group layouts is unknown.
    layouts: Table<Option<Arc<PipelineLayout>>>,
    /// Keyed by the real pipeline. An entry is `None` if the pipeline's shader or layout is unknown.
    pub(super) recipes: Table<Option<Arc<Recipe>>>,
    pub(super) samplers: Table<wgpu::SamplerDescriptor<'static>>,
    groups: Mutex<KnownGroups>,
}

impl Known {
    pub fn passthrough(&self, module: &DispatchShaderModule) {
        self.sources.insert(module, Arc::new(ShaderText::passthrough()));
    }

    pub fn group_layout(
        &self,
        layout: &DispatchBindGroupLayout,
        descriptor: &wgpu::BindGroupLayoutDescriptor<'_>,
    ) {
        let mut entries = descriptor.entries.to_vec();
        sort_by_number(&mut entries, &|entry| entry.binding.into());
        self.group_layouts.insert(layout, (identity(layout), entries.into()));
    }

    pub fn layout(
        &self,
        layout: &DispatchPipelineLayout,
        descriptor: &wgpu::PipelineLayoutDescriptor<'_>,
    ) {
        let entries = |group: &Option<&wgpu::BindGroupLayout>| {
            let Some(group) = group else { return Some(Entries::default()) };
            let (noted, entries) = self.group_layouts.get(group)?;
            (noted == identity(group)).then_some(entries)
        };
        let groups: Option<_> = descriptor.bind_group_layouts.iter().map(entries).collect();
        let immediate_size = descriptor.immediate_size;
        let known = groups.map(|groups| Arc::new(PipelineLayout { groups, immediate_size }));
        self.layouts.insert(layout, known);
    }

    pub fn pipeline(
        &self,
        pipeline: &DispatchComputePipeline,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) {
        let recipe = || {
            let given = &descriptor.compilation_options;
            let options = Shader {
                entry: descriptor.entry_point.map(String::from),
                constants: given
                    .constants
                    .iter()
                    .map(|&(key, value)| (key.into(), value))
                    .collect(),
                zeroes_workgroup_memory: given.zero_initialize_workgroup_memory,
                ..Shader::default()
            };
            let layout = match descriptor.layout {
                Some(layout) => Some(self.layouts.get(layout)??),
                None => None,
            };
            Some(Arc::new(Recipe { source: self.sources.get(descriptor.module)?, options, layout }))
        };
        self.recipes.insert(pipeline, recipe());
    }

    pub fn sampler(&self, sampler: &DispatchSampler, descriptor: &wgpu::SamplerDescriptor<'_>) {
        let unlabelled = wgpu::SamplerDescriptor {
            label: None,
            address_mode_u: descriptor.address_mode_u,
            address_mode_v: descriptor.address_mode_v,
            address_mode_w: descriptor.address_mode_w,
            mag_filter: descriptor.mag_filter,
            min_filter: descriptor.min_filter,
            mipmap_filter: descriptor.mipmap_filter,
            lod_min_clamp: descriptor.lod_min_clamp,
            lod_max_clamp: descriptor.lod_max_clamp,
            compare: descriptor.compare,
            anisotropy_clamp: descriptor.anisotropy_clamp,
            border_color: descriptor.border_color,
        };
        self.samplers.insert(sampler, unlabelled);
    }

    /// Notes a bind group's entries. The descriptor's buffers must be real ones.
    pub(super) fn group(
        &self,
        group: &DispatchBindGroup,
        descriptor: &wgpu::BindGroupDescriptor<'_>,
        is_alive: Box<dyn IsAlive>,
    ) {
        let mut entries: Vec<_> = descriptor.entries.iter().map(group_entry).collect();
        sort_by_number(&mut entries, &|entry| entry.binding.into());
        let known = KnownGroup { entries: entries.into(), is_alive };
        let mut groups = lock(&self.groups);
        let replaced = groups.by_identity.insert(identity(group), known);
        let has_doubled = groups.by_identity.len() > 2 * groups.swept;
        drop(groups);
        drop(replaced);
        if has_doubled {
            self.sweep();
        }
    }

    pub(super) fn entries_of(&self, group: &DispatchBindGroup) -> Option<Arc<[GroupEntry]>> {
        Some(lock(&self.groups).by_identity.get(&identity(group))?.entries.clone())
    }

    /// Lets go of the resources of the bind groups that no longer exist.
    pub fn sweep(&self) {
        let mut groups = lock(&self.groups);
        let gone: Vec<_> = groups.by_identity.extract_if(|_, group| !(group.is_alive)()).collect();
        groups.swept = groups.by_identity.len();
        // Dropping a resource calls wgpu, which must not happen under our lock.
        drop(groups);
        drop(gone);
    }
}

fn group_entry(entry: &wgpu::BindGroupEntry<'_>) -> GroupEntry {
    let buffer = |binding: &wgpu::BufferBinding<'_>| GroupMember::Buffer {
        buffer: binding.buffer.clone(),
        offset: binding.offset,
        size: binding.size,
    };
    let view = |view: &&wgpu::TextureView| GroupMember::View((*view).clone());
    let sampler = |sampler: &&wgpu::Sampler| GroupMember::Sampler((*sampler).clone());
    let (members, is_array) = match &entry.resource {
        BindingResource::Buffer(one) => (vec![buffer(one)], false),
        BindingResource::BufferArray(all) => (all.iter().map(buffer).collect(), true),
        BindingResource::TextureView(one) => (vec![view(one)], false),
        BindingResource::TextureViewArray(all) => (all.iter().map(view).collect(), true),
        BindingResource::Sampler(one) => (vec![sampler(one)], false),
        BindingResource::SamplerArray(all) => (all.iter().map(sampler).collect(), true),
        BindingResource::ExternalTexture(_) => {
            (vec![GroupMember::Other("an external texture")], false)
        }
        _ => (vec![GroupMember::Other("an acceleration structure")], false),
    };
    GroupEntry { binding: entry.binding, members, is_array }
}
