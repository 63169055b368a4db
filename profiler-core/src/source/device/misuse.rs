//! Unwraps the buffers inside descriptors. Only mappable buffers are wrapped, and using one in a
//! descriptor is usually a mistake. wgpu must be able to report that mistake, but would panic on the
//! wrapper first.

use super::buffer::{Buffer, real_handle};
use crate::wgpu::{self, BindingResource as Resource, BlasGeometries as Geometries};

pub(super) fn buffer_bindings<'a, 'b>(
    entry: &'b wgpu::BindGroupEntry<'a>,
) -> &'b [wgpu::BufferBinding<'a>] {
    match &entry.resource {
        Resource::Buffer(binding) => std::slice::from_ref(binding),
        Resource::BufferArray(bindings) => bindings,
        _ => &[],
    }
}

/// Calls `create` with a descriptor in which each wrapped buffer is replaced by the real one.
pub(super) fn with_real_bindings<R>(
    descriptor: &wgpu::BindGroupDescriptor<'_>,
    create: impl FnOnce(&wgpu::BindGroupDescriptor<'_>) -> R,
) -> R {
    let mut all = descriptor.entries.iter().flat_map(buffer_bindings);
    if all.all(|binding| binding.buffer.as_custom::<Buffer>().is_none()) {
        return create(descriptor);
    }
    let unwrap = |entry| -> Vec<_> {
        buffer_bindings(entry)
            .iter()
            .map(|binding| wgpu::BufferBinding { buffer: real_handle(binding.buffer), ..*binding })
            .collect()
    };
    let lists: Vec<_> = descriptor.entries.iter().map(unwrap).collect();
    let entries = descriptor.entries.iter().zip(&lists).map(|(entry, list)| wgpu::BindGroupEntry {
        binding: entry.binding,
        resource: match &entry.resource {
            Resource::Buffer(_) => Resource::Buffer(list[0].clone()),
            Resource::BufferArray(_) => Resource::BufferArray(list),
            other => other.clone(),
        },
    });
    create(&wgpu::BindGroupDescriptor { entries: &entries.collect::<Vec<_>>(), ..*descriptor })
}

pub(super) fn real_geometry<'a>(entry: &'a wgpu::BlasBuildEntry<'a>) -> wgpu::BlasBuildEntry<'a> {
    let triangles = |part: &wgpu::BlasTriangleGeometry<'a>| wgpu::BlasTriangleGeometry {
        vertex_buffer: real_handle(part.vertex_buffer),
        index_buffer: part.index_buffer.map(real_handle),
        transform_buffer: part.transform_buffer.map(real_handle),
        ..*part
    };
    let geometry = match &entry.geometry {
        Geometries::TriangleGeometries(parts) => {
            Geometries::TriangleGeometries(parts.iter().map(triangles).collect())
        }
        #[cfg(not(wgpu_29))]
        Geometries::AabbGeometries(parts) => {
            let boxes = |part: &wgpu::BlasAabbGeometry<'a>| wgpu::BlasAabbGeometry {
                aabb_buffer: real_handle(part.aabb_buffer),
                ..*part
            };
            Geometries::AabbGeometries(parts.iter().map(boxes).collect())
        }
    };
    wgpu::BlasBuildEntry { blas: entry.blas, geometry }
}
