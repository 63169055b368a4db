//! Our own kernels: a fixed one that shows the GPU's clock speed, and one that sweeps its cache.

use crate::platform::errors::contained;
use crate::wgpu;

/// Twice the largest last-level cache of today's consumer GPUs.
const SWEEP_BYTES: u64 = 256 << 20;

const LABEL: Option<&str> = Some("gpu-profile reference");

struct Kernel {
    pipeline: wgpu::ComputePipeline,
    sink: wgpu::Buffer,
}

impl Kernel {
    fn new(device: &wgpu::Device, entry: &str) -> Self {
        let module = device.create_shader_module(wgpu::include_wgsl!("reference.wgsl"));
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: LABEL,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        Self { pipeline, sink: buffer(device, 256) }
    }

    fn bind(&self, device: &wgpu::Device, data: Option<&wgpu::Buffer>) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip([&self.sink].into_iter().chain(data))
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let layout = &self.pipeline.get_bind_group_layout(0);
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: LABEL,
            layout,
            entries: &entries,
        })
    }
}

fn buffer(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::STORAGE;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: LABEL,
        size,
        usage,
        mapped_at_creation: false,
    })
}

pub(super) struct ClockProbe {
    kernel: Kernel,
    bindings: wgpu::BindGroup,
}

impl ClockProbe {
    /// `None` on a device whose limits rule compute work out.
    pub fn new(device: &wgpu::Device) -> Option<Self> {
        contained(device, || {
            let kernel = Kernel::new(device, "clock");
            Self { bindings: kernel.bind(device, None), kernel }
        })
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, workgroups: u32) {
        pass.set_pipeline(&self.kernel.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }
}

pub(super) struct Sweep {
    kernel: Kernel,
    parts: Vec<wgpu::BindGroup>,
}

impl Sweep {
    /// `None` where there is no memory for it.
    pub fn new(device: &wgpu::Device) -> Option<Self> {
        let limits = device.limits();
        let largest = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        let size = 1 << largest.clamp(1 << 20, SWEEP_BYTES / 2).ilog2();
        contained(device, || {
            let kernel = Kernel::new(device, "sweep");
            let part = |_| kernel.bind(device, Some(&buffer(device, size)));
            Self { parts: (0..SWEEP_BYTES / size).map(part).collect(), kernel }
        })
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.kernel.pipeline);
        for part in &self.parts {
            pass.set_bind_group(0, part, &[]);
            pass.dispatch_workgroups(16384, 1, 1);
        }
    }

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let descriptor = wgpu::ComputePassDescriptor { label: LABEL, timestamp_writes: None };
        self.dispatch(&mut encoder.begin_compute_pass(&descriptor));
    }
}
