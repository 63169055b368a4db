//! Render pipelines and bundles.

use gpu_profile::timeline::Metric;
use gpu_profile::wgpu::{self, BufferUsages as Usage, RenderPass, ShaderStages};
use gpu_profile::{Timeline, gpu_profile};

use super::rig::*;
use crate::rig::{FORMAT, Gpu, attachment, buffer, target, unseen};

/// A triangle over the whole target. A vertex reads 8 bytes, and a fragment reads 16.
const SHADER: &str = "
@group(0) @binding(0) var<storage> corners: array<vec2f>;
@group(0) @binding(1) var<storage> colour: vec4f;
override DEPTH = 0.5;

@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(corners[index], DEPTH, 1);
}
@fragment fn shade() -> @location(0) vec4f { return colour; }";

const PIXELS: u64 = 64 * 64;

struct Triangle {
    pipeline: wgpu::RenderPipeline,
    group: wgpu::BindGroup,
}

impl Triangle {
    fn new(gpu: &Gpu, label: &str, text: &str, layout: Option<&wgpu::PipelineLayout>) -> Self {
        let (module, entry_point) = (&module(gpu, wgsl(text)), None);
        let constants = &[("DEPTH", 0.25)];
        let options = || wgpu::PipelineCompilationOptions { constants, ..Default::default() };
        let add = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..Default::default() };
        let blend = Some(wgpu::BlendState { color: add, alpha: add });
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(label),
            layout,
            vertex: wgpu::VertexState {
                module,
                entry_point,
                compilation_options: options(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: options(),
                targets: &[Some(wgpu::ColorTargetState { blend, ..FORMAT.into() })],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let corners = filled(gpu, &[-1_f32, -1.0, 3.0, -1.0, -1.0, 3.0]);
        let colour = filled(gpu, &[10_f32 / 255.0; 4]);
        let group = group(gpu, &pipeline.get_bind_group_layout(0), &[&corners, &colour]);
        Self { pipeline, group }
    }

    fn bind<'a>(&'a self, encoder: &mut impl wgpu::util::RenderEncoder<'a>) {
        encoder.set_pipeline(&self.pipeline);
        encoder.set_bind_group(0, Some(&self.group), &[]);
    }
}

fn explicit(gpu: &Gpu, immediate_size: u32) -> wgpu::PipelineLayout {
    let zero = group_layout(gpu, ShaderStages::VERTEX_FRAGMENT, &[true, true]);
    layout(gpu, &[Some(&zero)], immediate_size)
}

/// Runs one pass, and returns the value that all bytes of the picture have.
fn paint<'a>(gpu: &Gpu, draws: impl FnOnce(&mut RenderPass<'a>)) -> u8 {
    let texture = target(&gpu.device, 64);
    let view = &texture.create_view(&Default::default());
    let buffer = &buffer(&gpu.device, 4 * PIXELS, Usage::COPY_DST | Usage::COPY_SRC);
    gpu.run(|encoder| {
        let color_attachments = &[attachment(view)];
        let descriptor = wgpu::RenderPassDescriptor { color_attachments, ..Default::default() };
        draws(&mut encoder.begin_render_pass(&descriptor).forget_lifetime());
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        let to = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
    });
    let bytes = gpu.read(buffer);
    assert!(bytes.iter().all(|&byte| byte == bytes[0]));
    bytes[0]
}

#[track_caller]
fn assert_drawn(timeline: &Timeline, name: &str, triangles: u64) {
    let found = [Metric::Invocations, Metric::StorageRead].map(|it| count(timeline, name, it));
    // A GPU may shade a vertex only once for several draws or instances.
    let shaded = found[0].and_then(|all| all.checked_sub(PIXELS * triangles));
    let is_software = timeline.devices().all(|device| device.software);
    let vertices = shaded.filter(|count| !is_software && (3..3 * triangles).contains(count));
    let (vertices, fragments) = (vertices.unwrap_or(3 * triangles), PIXELS * triangles);
    let expected = [vertices + fragments, 8 * vertices + 16 * fragments].map(Some);
    assert_eq!(found, expected, "{name} in\n{}", timeline.summary());
}

#[test]
fn vertices_and_fragments_are_counted_with_any_layout_and_any_kind_of_draw() {
    counting(|| {
        let (value, timeline) = on_both(|gpu| {
            let automatic = Triangle::new(gpu, "automatic", SHADER, None);
            let explicit = Triangle::new(gpu, "explicit", SHADER, Some(&explicit(gpu, 0)));
            let arguments = filled(gpu, &[3_u32, 1, 0, 0, 3, 1, 0, 0]);
            paint(gpu, |pass| {
                for triangle in [&automatic, &explicit, &automatic] {
                    triangle.bind(pass);
                    pass.draw(0..3, 0..2);
                    pass.draw_indirect(&arguments, 0);
                    pass.multi_draw_indirect(&arguments, 0, 2);
                }
            })
        });
        assert_eq!(value, 150);
        assert_drawn(&timeline, "automatic", 10);
        assert_drawn(&timeline, "explicit", 5);
    });
}

#[test]
fn render_pipelines_of_one_layout_share_their_immediates() {
    counting(|| {
        let (value, timeline) = on_both(|gpu| {
            let text = SHADER.replace("return colour", "return colour * gain")
                + "var<immediate> gain: f32;";
            let layout = explicit(gpu, 4);
            let [a, b] = ["a", "b"].map(|name| Triangle::new(gpu, name, &text, Some(&layout)));
            paint(gpu, |pass| {
                a.bind(pass);
                pass.set_immediates(0, &2_f32.to_ne_bytes());
                pass.draw(0..3, 0..1);
                b.bind(pass);
                pass.draw(0..3, 0..1);
            })
        });
        assert_eq!(value, 40);
        assert_drawn(&timeline, "b", 1);
    });
}

#[gpu_profile]
fn once(pass: &mut RenderPass<'_>, bundle: &wgpu::RenderBundle) {
    pass.execute_bundles([bundle]);
}

#[gpu_profile]
fn twice(pass: &mut RenderPass<'_>, bundle: &wgpu::RenderBundle) {
    pass.execute_bundles([bundle, bundle]);
}

#[test]
fn each_execution_of_a_bundle_counts_for_its_own_caller() {
    counting(|| {
        let (value, timeline) = on_both(|gpu| {
            let automatic = Triangle::new(gpu, "automatic", SHADER, None);
            let explicit = Triangle::new(gpu, "explicit", SHADER, Some(&explicit(gpu, 0)));
            let mut encoder =
                gpu.device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                    color_formats: &[Some(FORMAT)],
                    sample_count: 1,
                    ..Default::default()
                });
            for (triangle, instances) in [(&automatic, 1), (&explicit, 2)] {
                triangle.bind(&mut encoder);
                encoder.draw(0..3, 0..instances);
            }
            let bundle = encoder.finish(&Default::default());
            paint(gpu, |pass| {
                once(pass, &bundle);
                unseen(|| pass.execute_bundles([&bundle]));
                twice(pass, &bundle);
                automatic.bind(pass);
                pass.draw(0..3, 0..1);
            })
        });
        assert_eq!(value, 130);
        if cfg!(wgpu_29) {
            assert_drawn(&timeline, "automatic", 1);
            return assert_not_counted(&timeline, "render bundle", "use wgpu 30 or later");
        }
        for (name, triangles) in [("once", 3), ("twice", 6), ("automatic", 4), ("explicit", 6)] {
            assert_drawn(&timeline, name, triangles);
        }
    });
}
