//! Learns the size of an indirect dispatch.
//!
//! The program's buffer of arguments may lack `COPY_SRC`. So a kernel of ours is dispatched with the
//! same arguments, in a pass of its own, and writes down its number of workgroups.

use super::buffer::{Buffer, real_handle};
use super::objects::Device;
use super::pipeline::ComputePipeline;
use super::watch::SizeProbe;
use crate::platform::errors::contained;
use crate::record::slots::Stamp;
use crate::wgpu::{self, custom::*};

/// The probe's kernel. `Statistics::read` decodes what it writes.
const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> size: vec2u;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
    if all(id == vec3u()) { size = vec2u(count.x * count.y, count.z + 1); }
}";
const LABEL: Option<&str> = Some("gpu-profile");

impl SizeProbe {
    /// `device` is the profiler's own handle.
    pub fn new(device: &wgpu::Device) -> Option<Self> {
        contained(device, || {
            let source = wgpu::ShaderSource::Wgsl(SHADER.into());
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: LABEL,
                layout: None,
                module: &device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label: LABEL, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            use wgpu::BufferUsages as Usage;
            let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
            let size = device.create_buffer(&wgpu::BufferDescriptor {
                label: LABEL,
                size: 8,
                usage,
                mapped_at_creation: false,
            });
            let resource = real_handle(&size).as_entire_binding();
            let group =
                device.as_custom::<Device>()?.inner.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: LABEL,
                    layout: &pipeline.get_bind_group_layout(0),
                    entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
                });
            let pipeline = pipeline.as_custom::<ComputePipeline>()?.inner.clone();
            Some(Self { pipeline, group, size: size.as_custom::<Buffer>()?.inner.clone() })
        })?
    }

    /// Encodes the probe, and a copy of its result to `slot`. Call it after the program's dispatch,
    /// while no pass is open. That dispatch cannot have changed its own arguments.
    pub fn encode(
        &self,
        encoder: &DispatchCommandEncoder,
        arguments: &DispatchBuffer,
        offset: u64,
        slot: &Stamp,
    ) -> Option<()> {
        let (values, place) = slot.value_in_buffer()?;
        let values = &values.as_custom::<Buffer>()?.inner;
        // A dispatch of no workgroups writes nothing.
        encoder.clear_buffer(&self.size, 0, None);
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: LABEL,
            timestamp_writes: None,
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, Some(&self.group), &[]);
        pass.dispatch_workgroups_indirect(arguments, offset);
        drop(pass);
        encoder.copy_buffer_to_buffer(&self.size, 0, values, place, Some(8));
        Some(())
    }
}
