//! The kernels that measure a device. Each rate has two, since GPUs differ in which they run best.

use crate::{always_profiled, wgpu};

/// Each of four buffers. It is the largest binding that WebGPU's default limits allow, and together
/// they are ten times the last cache of an H100, and four times that of the largest desktop GPUs.
const PART_BYTES: u64 = 128 << 20;
/// A processor's caches are smaller, and it would take long over more.
const SOFTWARE_PART_BYTES: u64 = 32 << 20;
/// What one invocation takes of each buffer in `memory.wgsl`.
const INVOCATION_BYTES: u64 = 32;
/// What one invocation does in `arithmetic.wgsl`.
const INVOCATION_FLOPS: u32 = 32 * 256 * 2;
const MAX_GROUPS_IN_DISPATCH: u32 = 1 << 15;

const LABEL: Option<&str> = Some("gpu-profile peaks");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rate {
    Bandwidth,
    F32,
    F16,
}

pub(super) struct Probe {
    pub rate: Rate,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    /// The workgroups of the least work that it can do: one, or a whole sweep of the buffers.
    unit_groups: u32,
    /// The bytes or operations of that.
    pub unit_work: f64,
}

pub(super) struct Probes {
    /// To be run once, before the others.
    pub fill: Probe,
    pub timed: Vec<Probe>,
    buffers: Vec<wgpu::Buffer>,
}

impl Probe {
    /// Encodes so many units of work as one pass.
    #[always_profiled(category = "peaks", passes_only)]
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, units: u32) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        let most = if self.unit_groups > 1 { 1 } else { MAX_GROUPS_IN_DISPATCH };
        for done in (0..units).step_by(most as usize) {
            pass.dispatch_workgroups((units - done).min(most) * self.unit_groups, 1, 1);
        }
    }
}

fn buffer(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let (label, usage) = (LABEL, wgpu::BufferUsages::STORAGE);
    device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
}

impl Probes {
    /// Call it inside error scopes: it asks for what the device may not have.
    pub fn new(device: &wgpu::Device, software: bool) -> Self {
        let limits = device.limits();
        let widest =
            limits.max_compute_workgroup_size_x.min(limits.max_compute_invocations_per_workgroup);
        let width: u32 = if widest >= 256 { 256 } else { 128 };
        let module = |prelude: &str, body: &str| {
            let source = format!("{prelude} const WIDTH = {width}u;\n{body}");
            let source = wgpu::ShaderSource::Wgsl(source.into());
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: LABEL, source })
        };

        let part = if software { SOFTWARE_PART_BYTES } else { PART_BYTES };
        let buffers = Vec::from([part, part, part, part, 4].map(|size| buffer(device, size)));
        let (parts, zero) = buffers.split_at(4);
        let memory = module("", include_str!("memory.wgsl"));
        let sweep = |entry| {
            let (pipeline, bindings) = compile(device, &memory, entry, parts);
            let unit_groups = (part / INVOCATION_BYTES) as u32 / width;
            Probe {
                rate: Rate::Bandwidth,
                pipeline,
                bindings,
                unit_groups,
                unit_work: 4.0 * part as f64,
            }
        };
        let (fill, mut timed) = (sweep("fill"), vec![sweep("read"), sweep("copy")]);

        let halves = device.features().contains(wgpu::Features::SHADER_F16);
        let halves = halves.then_some((Rate::F16, "enable f16; alias Real = f16;"));
        for (rate, prelude) in [(Rate::F32, "alias Real = f32;")].into_iter().chain(halves) {
            let arithmetic = module(prelude, include_str!("arithmetic.wgsl"));
            timed.extend(["squares", "turns"].map(|entry| {
                let (pipeline, bindings) = compile(device, &arithmetic, entry, zero);
                let unit_work = f64::from(width * INVOCATION_FLOPS);
                Probe { rate, pipeline, bindings, unit_groups: 1, unit_work }
            }));
        }
        Self { fill, timed, buffers }
    }
}

impl Drop for Probes {
    /// A browser would keep their memory until it collects garbage.
    fn drop(&mut self) {
        self.buffers.iter().for_each(wgpu::Buffer::destroy);
    }
}

fn compile(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    entry: &str,
    buffers: &[wgpu::Buffer],
) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
    let descriptor = wgpu::ComputePipelineDescriptor {
        label: LABEL,
        layout: None,
        module,
        entry_point: Some(entry),
        compilation_options: Default::default(),
        cache: None,
    };
    let pipeline =
        crate::record::counts::unrewritten(|| device.create_compute_pipeline(&descriptor));
    let entries: Vec<_> = (0..)
        .zip(buffers)
        .map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        })
        .collect();
    let layout = &pipeline.get_bind_group_layout(0);
    let descriptor = wgpu::BindGroupDescriptor { label: LABEL, layout, entries: &entries };
    let bindings = device.create_bind_group(&descriptor);
    (pipeline, bindings)
}
