//! The work that the page profiles.

use gpu_profile::gpu_profile;

const VALUES: u32 = 1 << 16;

struct Kernel {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl Kernel {
    fn dispatch(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(VALUES / 64, 1, 1);
    }
}

pub struct Job {
    stir: Kernel,
    damp: Kernel,
}

impl Job {
    pub fn new(device: &wgpu::Device) -> Self {
        let module = device.create_shader_module(wgpu::include_wgsl!("kernels.wgsl"));
        let values = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("values"),
            size: u64::from(VALUES) * 4,
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let [stir, damp] = ["stir", "damp"].map(|name| {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: None,
                module: &module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            });
            let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[wgpu::BindGroupEntry {
                    binding: 0,
                    resource: values.as_entire_binding(),
                }],
            });
            Kernel { pipeline, bindings }
        });
        Self { stir, damp }
    }
}

fn labelled(label: &str) -> wgpu::ComputePassDescriptor<'_> {
    wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None }
}

#[gpu_profile]
pub fn frame(encoder: &mut wgpu::CommandEncoder, job: &Job) {
    simulate(encoder, job);
    job.damp.dispatch(&mut encoder.begin_compute_pass(&labelled("settle")));
}

#[gpu_profile]
fn simulate(encoder: &mut wgpu::CommandEncoder, job: &Job) {
    let mut pass = encoder.begin_compute_pass(&labelled("steps"));
    for _ in 0..2 {
        job.stir.dispatch(&mut pass);
        job.damp.dispatch(&mut pass);
    }
}
