//! Particles that attract each other, simulated and drawn in egui's callbacks.

use eframe::egui::PaintCallbackInfo;
use eframe::egui_wgpu::{CallbackResources, CallbackTrait, ScreenDescriptor};
use gpu_profile::gpu_profile;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

const COUNT: u32 = 2048;
const WORKGROUP_SIZE: u32 = 64;

#[derive(Clone)]
pub struct Particles {
    /// A position and a velocity for each.
    buffer: wgpu::Buffer,
    kernels: [(wgpu::ComputePipeline, wgpu::BindGroup); 2],
    dots: wgpu::RenderPipeline,
}

#[gpu_profile]
fn simulate(encoder: &mut wgpu::CommandEncoder, particles: &Particles) {
    let descriptor = wgpu::ComputePassDescriptor { label: Some("gravity"), ..Default::default() };
    let mut pass = encoder.begin_compute_pass(&descriptor);
    for (pipeline, bindings) in &particles.kernels {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(COUNT / WORKGROUP_SIZE, 1, 1);
    }
}

/// It runs inside egui's render pass, and gets the time of its own draw.
#[gpu_profile]
fn draw(pass: &mut wgpu::RenderPass<'_>, particles: &Particles) {
    pass.set_pipeline(&particles.dots);
    pass.set_vertex_buffer(0, particles.buffer.slice(..));
    pass.draw(0..4, 0..COUNT);
}

impl CallbackTrait for Particles {
    fn prepare(
        &self,
        _: &wgpu::Device,
        _: &wgpu::Queue,
        _: &ScreenDescriptor,
        encoder: &mut wgpu::CommandEncoder,
        _: &mut CallbackResources,
    ) -> Vec<wgpu::CommandBuffer> {
        simulate(encoder, self);
        Vec::new()
    }

    fn paint(
        &self,
        _: PaintCallbackInfo,
        pass: &mut wgpu::RenderPass<'static>,
        _: &CallbackResources,
    ) {
        draw(pass, self);
    }
}

impl Particles {
    /// A turning disc.
    pub fn new(device: &wgpu::Device, format: wgpu::TextureFormat) -> Self {
        let disc = (0..COUNT).flat_map(|index| {
            let radius = 0.85 * (index as f32 / COUNT as f32).sqrt();
            let (sin, cos) = (index as f32 * 2.4).sin_cos();
            [cos, sin, -1.2 * sin, 1.2 * cos].map(|unit| (unit * radius).to_ne_bytes())
        });
        let buffer = device.create_buffer_init(&BufferInitDescriptor {
            label: Some("particles"),
            contents: &disc.flatten().collect::<Vec<_>>(),
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::VERTEX,
        });
        let module = device.create_shader_module(wgpu::include_wgsl!("particles.wgsl"));
        let kernels = ["attract", "advance"].map(|name| {
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: None,
                module: &module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            });
            let resource = buffer.as_entire_binding();
            let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some(name),
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
            });
            (pipeline, bindings)
        });
        let dots = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("dots"),
            layout: None,
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(wgpu::VertexBufferLayout {
                    array_stride: 16,
                    step_mode: wgpu::VertexStepMode::Instance,
                    attributes: &wgpu::vertex_attr_array![0 => Float32x2],
                })],
            },
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(format.into())],
            }),
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        Self { buffer, kernels, dots }
    }
}
