//! Holds a shader to a device's limits.

use super::error::{Error, within};
use crate::shader::reflect::interface::{Class, Reflection};
use crate::wgpu;

/// wgpu would report these as errors of compilation, and it misses workgroup memory that an
/// override sizes.
pub(super) fn check_limits(shader: &Reflection, limits: &wgpu::Limits) -> Result<(), Error> {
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
