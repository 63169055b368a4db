//! Says whether a device can run a snapshot, before anything is made on it.

use super::data::Snapshot;
use super::error::Unsupported;
use super::resources::{Binding, Resource};
use crate::wgpu::{self, BindingType, Features, Limits};

/// One limit that a device falls short of.
struct Shortfall {
    name: &'static str,
    needed: u64,
    allowed: u64,
}

macro_rules! at_most {
    ($limits:ident.$name:ident, $needed:expr) => {{
        let (needed, allowed) = (u64::from($needed), u64::from($limits.$name));
        let shortfall = Shortfall { name: stringify!($name), needed, allowed };
        if needed <= allowed { Ok(()) } else { Err(shortfall) }
    }};
}

macro_rules! aligned {
    ($limits:ident.$name:ident, $offset:expr) => {{
        let allowed = u64::from($limits.$name);
        let needed = 1 << $offset.trailing_zeros().min(32);
        let shortfall = Shortfall { name: stringify!($name), needed, allowed };
        if $offset.is_multiple_of(allowed) { Ok(()) } else { Err(shortfall) }
    }};
}

impl Snapshot {
    /// Checks that `device` has the features that the shader and its resources need, and room for
    /// their sizes. wgpu checks the rest, such as the workgroup's size, as it makes the pipeline.
    ///
    /// # Errors
    /// With the features or the first limit that the device lacks.
    pub fn check(&self, device: &wgpu::Device) -> Result<(), Unsupported> {
        self.check_against(device.features(), &device.limits())
    }

    pub(super) fn check_against(&self, has: Features, limits: &Limits) -> Result<(), Unsupported> {
        let origin = self.origin.adapter.clone();
        let features = (self.resource_features() - has) | self.shader_features_beyond(has);
        if !features.is_empty() {
            return Err(Unsupported::Features { features, origin });
        }
        self.check_limits(limits).map_err(|Shortfall { name, needed, allowed }| {
            Unsupported::Limit { name, needed, allowed, origin }
        })
    }

    fn resource_features(&self) -> Features {
        let mut features = Features::empty();
        self.textures.iter().for_each(|texture| features |= texture.format.required_features());
        for resource in self.bindings.iter().flat_map(|binding| &binding.resources) {
            let Resource::Sampler(sampler) = resource else { continue };
            let modes = [sampler.address_mode_u, sampler.address_mode_v, sampler.address_mode_w];
            if modes.contains(&wgpu::AddressMode::ClampToBorder) {
                features |= Features::ADDRESS_MODE_CLAMP_TO_BORDER;
            }
            if sampler.border_color == Some(wgpu::SamplerBorderColor::Zero) {
                features |= Features::ADDRESS_MODE_CLAMP_TO_ZERO;
            }
        }
        if !self.immediates.is_empty() {
            features |= Features::IMMEDIATES;
        }
        features
    }

    /// The features of the first device without which the shader is invalid, apart from `has`.
    #[cfg(not(target_family = "wasm"))]
    fn shader_features_beyond(&self, has: Features) -> Features {
        let had = self.origin.features.iter().filter_map(|name| Features::from_name(name));
        let lacking = had.fold(Features::empty(), Features::union) - has;
        // A shader that is wrong in itself is for wgpu to explain.
        let Ok(module) = naga::front::wgsl::parse_str(&self.shader.wgsl) else {
            return Features::empty();
        };
        let is_valid_with = |more: Features| {
            let (downlevel, flags) = (wgpu::DownlevelFlags::all(), Default::default());
            let capabilities =
                wgpu::wgc::device::features_to_naga_capabilities(has | more, downlevel);
            naga::valid::Validator::new(flags, capabilities).validate(&module).is_ok()
        };
        if lacking.is_empty() || is_valid_with(Features::empty()) || !is_valid_with(lacking) {
            return Features::empty();
        }
        // Later features are mostly extensions of earlier ones, so they are dropped first.
        let each: Vec<_> = lacking.iter().collect();
        each.into_iter().rev().fold(lacking, |needed, feature| {
            if is_valid_with(needed - feature) { needed - feature } else { needed }
        })
    }

    /// The browser's wgpu has no table of what shaders need, and its compiler gives the error.
    #[cfg(target_family = "wasm")]
    fn shader_features_beyond(&self, _: Features) -> Features {
        Features::empty()
    }

    fn check_limits(&self, limits: &Limits) -> Result<(), Shortfall> {
        for count in self.workgroups {
            at_most!(limits.max_compute_workgroups_per_dimension, count)?;
        }
        at_most!(limits.max_immediate_size, self.immediates.len() as u64)?;
        for buffer in &self.buffers {
            at_most!(limits.max_buffer_size, buffer.contents.before.len() as u64)?;
        }
        for texture in &self.textures {
            let wgpu::Extent3d { width, height, depth_or_array_layers: depth } = texture.size;
            match texture.dimension {
                wgpu::TextureDimension::D1 => at_most!(limits.max_texture_dimension_1d, width),
                wgpu::TextureDimension::D2 => at_most!(limits.max_texture_array_layers, depth)
                    .and(at_most!(limits.max_texture_dimension_2d, width.max(height))),
                wgpu::TextureDimension::D3 => {
                    at_most!(limits.max_texture_dimension_3d, width.max(height).max(depth))
                }
            }?;
        }
        self.bindings.iter().try_for_each(|binding| self.check_binding(binding, limits))
    }

    fn check_binding(&self, binding: &Binding, limits: &Limits) -> Result<(), Shortfall> {
        at_most!(limits.max_bind_groups, u64::from(binding.group) + 1)?;
        let group = self.layout.as_ref().and_then(|it| it.groups.get(binding.group as usize));
        let declared =
            group.and_then(|group| group.iter().find(|it| it.binding == binding.binding));
        for resource in &binding.resources {
            let Resource::Buffer { offset, size, .. } = *resource else { continue };
            let as_storage = at_most!(limits.max_storage_buffer_binding_size, size)
                .and(aligned!(limits.min_storage_buffer_offset_alignment, offset));
            let as_uniform = at_most!(limits.max_uniform_buffer_binding_size, size)
                .and(aligned!(limits.min_uniform_buffer_offset_alignment, offset));
            match declared.map(|entry| entry.ty) {
                Some(BindingType::Buffer { ty: wgpu::BufferBindingType::Uniform, .. }) => {
                    as_uniform
                }
                Some(_) => as_storage,
                None => as_uniform.or(as_storage),
            }?;
        }
        Ok(())
    }
}
