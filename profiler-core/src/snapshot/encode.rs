//! Writes a snapshot's description, which is all of it but the contents of buffers and textures.

use super::data::{Origin, Shader, Snapshot};
use super::names::Named;
use super::resources::{Binding, Contents, Resource, Texture};
use crate::timeline::capture::wire::Writer;
use crate::wgpu::{self, BindingType};

pub(super) fn description(snapshot: &Snapshot) -> Vec<u8> {
    let mut writer = Writer::default();
    let out = &mut writer;
    out.text(&snapshot.kernel);
    out.uint(snapshot.dispatch);
    origin(out, &snapshot.origin);
    shader(out, &snapshot.shader);
    out.option(snapshot.layout.as_ref(), |out, layout| {
        out.list(&layout.groups, |out, entries| out.list(entries, layout_entry));
        out.uint(layout.immediate_size);
    });
    out.list(&snapshot.bindings, binding);
    out.list(&snapshot.buffers, |out, buffer| {
        out.text(&buffer.label);
        contents(out, &buffer.contents);
    });
    out.list(&snapshot.textures, texture);
    out.list(&snapshot.immediates, |out, &byte| out.uint(byte));
    snapshot.workgroups.iter().for_each(|&count| out.uint(count));
    out.uint(snapshot.is_indirect);
    out.option(snapshot.time, Writer::duration);
    out.uint(snapshot.pipeline);
    writer.bytes
}

fn name(out: &mut Writer, value: impl Named) {
    out.text(&value.name());
}

fn origin(out: &mut Writer, origin: &Origin) {
    [&origin.adapter, &origin.driver, &origin.backend].iter().for_each(|text| out.text(text));
    out.uint(origin.wgpu_version);
    out.uint(origin.software);
    out.list(&origin.features, |out, feature| out.text(feature));
}

fn shader(out: &mut Writer, shader: &Shader) {
    out.text(&shader.wgsl);
    out.uint(shader.is_translated);
    out.option(shader.entry.as_deref(), Writer::text);
    out.list(&shader.constants, |out, (name, value)| {
        out.text(name);
        out.float(*value);
    });
    out.uint(shader.zeroes_workgroup_memory);
    out.list(&shader.disabled_checks, |out, check| out.text(check));
}

fn layout_entry(out: &mut Writer, entry: &wgpu::BindGroupLayoutEntry) {
    out.uint(entry.binding);
    out.uint(entry.count.map_or(0, u32::from));
    match entry.ty {
        BindingType::Buffer { ty, min_binding_size, .. } => {
            out.text("Buffer");
            name(out, ty);
            out.uint(min_binding_size.map_or(0, u64::from));
        }
        BindingType::Sampler(ty) => {
            out.text("Sampler");
            name(out, ty);
        }
        BindingType::Texture { sample_type, view_dimension, multisampled } => {
            out.text("Texture");
            name(out, sample_type);
            name(out, view_dimension);
            out.uint(multisampled);
        }
        BindingType::StorageTexture { access, format, view_dimension } => {
            out.text("StorageTexture");
            name(out, access);
            name(out, format);
            name(out, view_dimension);
        }
        BindingType::AccelerationStructure { .. } => out.text("AccelerationStructure"),
        BindingType::ExternalTexture => out.text("ExternalTexture"),
    }
}

fn binding(out: &mut Writer, binding: &Binding) {
    out.uint(binding.group);
    out.uint(binding.binding);
    out.uint(binding.is_array);
    out.list(&binding.resources, |out, resource| match resource {
        Resource::Buffer { buffer, offset, size } => {
            out.text("Buffer");
            [*buffer as u64, *offset, *size].into_iter().for_each(|number| out.uint(number));
        }
        Resource::View { texture, descriptor } => {
            out.text("View");
            out.uint(*texture as u64);
            view(out, descriptor);
        }
        Resource::Sampler(descriptor) => {
            out.text("Sampler");
            sampler(out, descriptor);
        }
    });
}

fn view(out: &mut Writer, view: &wgpu::TextureViewDescriptor<'_>) {
    out.option(view.format, name);
    out.option(view.dimension, name);
    out.uint(view.base_mip_level);
    out.option(view.mip_level_count, Writer::uint);
    out.uint(view.base_array_layer);
    out.option(view.array_layer_count, Writer::uint);
    #[cfg(wgpu_31)]
    let swizzle = [view.swizzle.r, view.swizzle.g, view.swizzle.b, view.swizzle.a].map(Named::name);
    #[cfg(not(wgpu_31))]
    let swizzle = super::names::NO_SWIZZLE;
    swizzle.iter().for_each(|component| out.text(component));
}

fn sampler(out: &mut Writer, sampler: &wgpu::SamplerDescriptor<'_>) {
    name(out, sampler.address_mode_u);
    name(out, sampler.address_mode_v);
    name(out, sampler.address_mode_w);
    name(out, sampler.mag_filter);
    name(out, sampler.min_filter);
    name(out, sampler.mipmap_filter);
    out.float(sampler.lod_min_clamp.into());
    out.float(sampler.lod_max_clamp.into());
    out.option(sampler.compare, name);
    out.uint(sampler.anisotropy_clamp);
    out.option(sampler.border_color, name);
}

fn texture(out: &mut Writer, texture: &Texture) {
    out.text(&texture.label);
    name(out, texture.format);
    name(out, texture.dimension);
    let wgpu::Extent3d { width, height, depth_or_array_layers } = texture.size;
    for number in [width, height, depth_or_array_layers, texture.mip_level_count] {
        out.uint(number);
    }
    contents(out, &texture.contents);
}

fn contents(out: &mut Writer, contents: &Contents) {
    out.uint(contents.before.len() as u64);
    out.uint(contents.changed.is_some());
}
