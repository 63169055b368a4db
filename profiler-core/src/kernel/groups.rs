//! Makes a pipeline's bind groups, and the values, views and samplers that they need.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use super::bind::BoundResource;
use super::device::buffer_with;
use super::named::Resource;
use crate::naga::ImageDimension;
use crate::wgpu;

pub(super) struct GroupEntry<'a> {
    /// Group and binding.
    pub slot: (u32, u32),
    pub bound: BoundResource<'a>,
    /// How much of a named buffer to bind, if not all.
    pub size: Option<NonZeroU64>,
    /// How the shader sees a named texture, if that is known.
    pub view: Option<wgpu::TextureViewDimension>,
}

/// The view that a shader's type of texture needs.
pub(super) fn view_of(dimension: ImageDimension, arrayed: bool) -> wgpu::TextureViewDimension {
    use wgpu::TextureViewDimension as View;
    match (dimension, arrayed) {
        (ImageDimension::D1, _) => View::D1,
        (ImageDimension::D2, false) => View::D2,
        (ImageDimension::D2, true) => View::D2Array,
        (ImageDimension::D3, _) => View::D3,
        (ImageDimension::Cube, false) => View::Cube,
        (ImageDimension::Cube, true) => View::CubeArray,
    }
}

enum Handle {
    Buffer(wgpu::Buffer),
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

fn handle(device: &wgpu::Device, queue: &wgpu::Queue, entry: &GroupEntry<'_>) -> Handle {
    match entry.bound {
        BoundResource::Named(_, named) => match &named.resource {
            Resource::Buffer(buffer) => Handle::Buffer(buffer.clone()),
            Resource::Texture(texture, _) => {
                let view =
                    wgpu::TextureViewDescriptor { dimension: entry.view, ..Default::default() };
                Handle::View(texture.create_view(&view))
            }
        },
        BoundResource::Bytes(ref bytes) => {
            let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::STORAGE;
            Handle::Buffer(buffer_with(device, queue, bytes, usage))
        }
        BoundResource::Filter(filter) => {
            Handle::Sampler(device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: filter,
                min_filter: filter,
                ..Default::default()
            }))
        }
        BoundResource::Buffer(buffer) => Handle::Buffer(buffer.clone()),
        BoundResource::Texture(view) => Handle::View(view.clone()),
        BoundResource::Sampler(sampler) => Handle::Sampler(sampler.clone()),
    }
}

pub(super) fn bind_groups(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    pipeline: &wgpu::ComputePipeline,
    entries: &[GroupEntry<'_>],
) -> Vec<(u32, wgpu::BindGroup)> {
    let handles: Vec<_> = entries.iter().map(|entry| handle(device, queue, entry)).collect();
    let mut groups = BTreeMap::<u32, Vec<_>>::new();
    for (&GroupEntry { slot: (group, binding), size, .. }, handle) in entries.iter().zip(&handles) {
        let resource = match handle {
            Handle::Buffer(buffer) => {
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size })
            }
            Handle::View(view) => wgpu::BindingResource::TextureView(view),
            Handle::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        };
        groups.entry(group).or_default().push(wgpu::BindGroupEntry { binding, resource });
    }
    let create = |(group, entries): (u32, Vec<_>)| {
        let layout = &pipeline.get_bind_group_layout(group);
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        (group, device.create_bind_group(&descriptor))
    };
    groups.into_iter().map(create).collect()
}
