//! The buffers and images that all pairs share, and the encoding of their commands.

use gpu_profile::wgpu::{self, ShaderStages, TextureFormat, TextureUsages};
use support::Gpu;

use crate::pairs::{Command, Draw, SMALL};

const COLOUR: TextureFormat = TextureFormat::Rgba8Unorm;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

/// Encodes one command.
pub type Encode<'a> = Box<dyn Fn(&mut wgpu::CommandEncoder) + 'a>;

pub struct Scene<'a> {
    device: &'a wgpu::Device,
    n: u32,
    kernels: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
    buffers: [wgpu::Buffer; 4],
    bindings: wgpu::BindGroup,
    frames: wgpu::ShaderModule,
    images: [wgpu::TextureView; 4],
    depth: wgpu::TextureView,
}

impl<'a> Scene<'a> {
    /// A grid of `n` by `n` random floats, and images whose sides are half as long.
    pub fn new(gpu: &'a Gpu, n: u32) -> Self {
        let device = &gpu.device;
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<f32> = (0..n * n).map(|_| random.f32()).collect();
        let [a, out, scratch] = ["a", "out", "scratch"].map(|label| gpu.buffer(label, &noise));
        let buffers = [a, out, scratch, gpu.buffer("bins", &[0_u32; 256])];

        let entries = [0, 1, 2, 3, 4].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding < 2 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        let bindings =
            bind(device, &group, [0, 0, 1, 2, 3].map(|at| buffers[at].as_entire_binding()));
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&group)],
            ..Default::default()
        });

        let images =
            [0, 1, 2, SMALL].map(|at| image(device, COLOUR, n / if at == SMALL { 4 } else { 2 }));
        let source = images[0].texture();
        let rows = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(2 * n), ..Default::default() };
        gpu.queue.write_texture(
            source.as_image_copy(),
            bytemuck::cast_slice(&noise),
            rows,
            source.size(),
        );
        Self {
            device,
            n,
            kernels: device.create_shader_module(wgpu::include_wgsl!("kernels.wgsl")),
            layout,
            buffers,
            bindings,
            frames: device.create_shader_module(wgpu::include_wgsl!("frames.wgsl")),
            images,
            depth: image(device, DEPTH, n / 2),
        }
    }

    /// Compiles the pipeline of `command`.
    pub fn prepare(&self, command: Command) -> Encode<'_> {
        match command {
            Command::Dispatch { kernel, p, grid, times } => self.dispatch(kernel, p, grid, times),
            Command::Draw(draw) => self.draw(draw),
            Command::Copy => Box::new(|encoder| {
                encoder.copy_buffer_to_buffer(&self.buffers[0], 0, &self.buffers[1], 0, None);
            }),
        }
    }

    fn dispatch(&self, kernel: &str, p: u32, [x, y]: [u32; 2], times: u32) -> Encode<'_> {
        let constants = &[("N", self.n.into()), ("P", p.into())];
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(kernel),
            layout: Some(&self.layout),
            module: &self.kernels,
            entry_point: Some(kernel),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        Box::new(move |encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &self.bindings, &[]);
            (0..times).for_each(|_| pass.dispatch_workgroups(x, y, 1));
        })
    }

    fn draw(&self, draw: Draw) -> Encode<'_> {
        let pipeline = self.render_pipeline(draw);
        let sampler = self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        });
        let resources = [
            wgpu::BindingResource::TextureView(&self.images[draw.from]),
            wgpu::BindingResource::Sampler(&sampler),
        ];
        let bindings = bind(self.device, &pipeline.get_bind_group_layout(0), resources);
        Box::new(move |encoder| {
            let far =
                wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard };
            let depth = wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(far),
                stencil_ops: None,
            };
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &self.images[draw.to],
                    depth_slice: None,
                    resolve_target: None,
                    ops: Default::default(),
                })],
                depth_stencil_attachment: draw.tests_depth.then_some(depth),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            (0..draw.draws)
                .for_each(|at| pass.draw(0..3, at * draw.instances..(at + 1) * draw.instances));
        })
    }

    fn render_pipeline(&self, draw: Draw) -> wgpu::RenderPipeline {
        let constants = &[("P", draw.p.into())];
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(draw.fragment),
            layout: None,
            vertex: wgpu::VertexState {
                module: &self.frames,
                entry_point: Some(draw.vertex),
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: draw.tests_depth.then(|| wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module: &self.frames,
                entry_point: Some(draw.fragment),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    ..Default::default()
                },
                targets: &[Some(COLOUR.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}

fn bind<const N: usize>(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    resources: [wgpu::BindingResource<'_>; N],
) -> wgpu::BindGroup {
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries = &(0..).zip(resources).map(entry).collect::<Vec<_>>();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

fn image(device: &wgpu::Device, format: TextureFormat, side: u32) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT
            | TextureUsages::TEXTURE_BINDING
            | TextureUsages::COPY_DST,
        view_formats: &[],
        #[cfg(not(feature = "wgpu-30"))]
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}
