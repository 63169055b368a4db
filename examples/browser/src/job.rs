//! The work that the page profiles.

use gpu_profile::{gpu_profile, wgpu};

const VALUES: u32 = 256 * 64;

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
    steps: u32,
    stir: Kernel,
    damp: Kernel,
    draw: wgpu::RenderPipeline,
    drawn: wgpu::BindGroup,
}

impl Job {
    pub fn new(device: &wgpu::Device, format: wgpu::TextureFormat, steps: u32) -> Self {
        let module = device.create_shader_module(wgpu::include_wgsl!("kernels.wgsl"));
        let values = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("values"),
            size: u64::from(VALUES) * 4,
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let bind = |layout| {
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &layout,
                entries: &[wgpu::BindGroupEntry {
                    binding: 0,
                    resource: values.as_entire_binding(),
                }],
            })
        };
        let [stir, damp] = ["stir", "damp"].map(|name| {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: None,
                module: &module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            });
            Kernel { bindings: bind(pipeline.get_bind_group_layout(0)), pipeline }
        });
        let module = &device.create_shader_module(wgpu::include_wgsl!("draw.wgsl"));
        let draw = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("draw"),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(format.into())],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        Self { steps, stir, damp, drawn: bind(draw.get_bind_group_layout(0)), draw }
    }
}

fn labelled(label: &str) -> wgpu::ComputePassDescriptor<'_> {
    wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None }
}

#[gpu_profile]
pub fn frame(encoder: &mut wgpu::CommandEncoder, job: &Job, view: &wgpu::TextureView) {
    simulate(encoder, job);
    job.damp.dispatch(&mut encoder.begin_compute_pass(&labelled("settle")));
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("draw"),
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        ..Default::default()
    });
    pass.set_pipeline(&job.draw);
    pass.set_bind_group(0, &job.drawn, &[]);
    pass.draw(0..3, 0..1);
}

#[gpu_profile]
fn simulate(encoder: &mut wgpu::CommandEncoder, job: &Job) {
    let mut pass = encoder.begin_compute_pass(&labelled("steps"));
    for _ in 0..job.steps {
        job.stir.dispatch(&mut pass);
        job.damp.dispatch(&mut pass);
    }
}
