//! What a frame encodes: tiny compute or render passes, with or without the attribute.

use gpu_profile::gpu_profile;
use gpu_profile::wgpu::{self, CommandEncoder};
use support::Gpu;
use support::measure::Spin;

const SHADER: &str = "
    @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(f32(i & 1u), f32(i >> 1u), 0, 1);
    }
    @fragment fn colour() -> @location(0) vec4f { return vec4f(1); }
    @group(0) @binding(0) var<uniform> tint: vec4f;
    @fragment fn tinted() -> @location(0) vec4f { return tint; }";

/// What each pass of a frame does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Dispatch,
    Draw,
    /// [`OBJECTS`] draws, each with a bind group of its own.
    Objects,
}

const OBJECTS: usize = 5000;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const LABEL: Option<&str> = Some("pass");

pub struct Scene {
    spin: Spin,
    pipeline: wgpu::RenderPipeline,
    tinted: wgpu::RenderPipeline,
    objects: Vec<wgpu::BindGroup>,
    target: wgpu::TextureView,
}

impl Scene {
    pub fn new(gpu: &Gpu) -> Self {
        let (label, source) = (None, wgpu::ShaderSource::Wgsl(SHADER.into()));
        let module =
            &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let options = Default::default;
        let [pipeline, tinted] = ["colour", "tinted"].map(|fragment| {
            gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: options(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment),
                    compilation_options: options(),
                    targets: &[Some(FORMAT.into())],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        });
        let (size, usage) = (16, wgpu::BufferUsages::UNIFORM);
        let tint = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
        let (tint, layout) = (gpu.device.create_buffer(&tint), &tinted.get_bind_group_layout(0));
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: tint.as_entire_binding() }];
        let object = wgpu::BindGroupDescriptor { label, layout, entries };
        let objects = (0..OBJECTS).map(|_| gpu.device.create_bind_group(&object)).collect();
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label,
            size: wgpu::Extent3d { width: 8, height: 8, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            #[cfg(not(feature = "wgpu-30"))]
            texture_binding_view_dimension: None,
        });
        let target = texture.create_view(&Default::default());
        Self { spin: Spin::new(gpu), pipeline, tinted, objects, target }
    }

    fn attachment(&self) -> [Option<wgpu::RenderPassColorAttachment<'_>>; 1] {
        [Some(wgpu::RenderPassColorAttachment {
            view: &self.target,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })]
    }

    fn draw(&self, content: Content, pass: &mut wgpu::RenderPass<'_>) {
        if content == Content::Objects {
            pass.set_pipeline(&self.tinted);
            for object in &self.objects {
                pass.set_bind_group(0, object, &[]);
                pass.draw(0..3, 0..1);
            }
        } else {
            pass.set_pipeline(&self.pipeline);
            pass.draw(0..3, 0..1);
        }
    }

    /// One pass, with these timestamps whatever its kind.
    #[inline]
    pub fn pass(
        &self,
        encoder: &mut CommandEncoder,
        content: Content,
        stamps: Option<wgpu::ComputePassTimestampWrites<'_>>,
    ) {
        if content != Content::Dispatch {
            self.draw(
                content,
                &mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                    label: LABEL,
                    color_attachments: &self.attachment(),
                    timestamp_writes: stamps.map(|stamps| wgpu::RenderPassTimestampWrites {
                        query_set: stamps.query_set,
                        beginning_of_pass_write_index: stamps.beginning_of_pass_write_index,
                        end_of_pass_write_index: stamps.end_of_pass_write_index,
                    }),
                    ..Default::default()
                }),
            );
        } else {
            let descriptor = wgpu::ComputePassDescriptor { label: LABEL, timestamp_writes: stamps };
            self.spin.kernel.dispatch(&mut encoder.begin_compute_pass(&descriptor), 1, 1);
        }
    }

    /// Opens `passes` passes, and then calls itself for each of `callees`.
    #[gpu_profile]
    #[inline(never)]
    pub fn annotated(
        &self,
        encoder: &mut CommandEncoder,
        content: Content,
        passes: u32,
        callees: &[u32],
    ) {
        for _ in 0..passes {
            if content != Content::Dispatch {
                self.draw(
                    content,
                    &mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                        label: LABEL,
                        color_attachments: &self.attachment(),
                        ..Default::default()
                    }),
                );
            } else {
                let descriptor =
                    wgpu::ComputePassDescriptor { label: LABEL, timestamp_writes: None };
                self.spin.kernel.dispatch(&mut encoder.begin_compute_pass(&descriptor), 1, 1);
            }
        }
        for &passes in callees {
            self.annotated(encoder, content, passes, &[]);
        }
    }
}
