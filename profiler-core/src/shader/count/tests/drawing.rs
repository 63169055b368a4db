//! Vertex and fragment shaders.

use std::borrow::Cow;

use wgpu::{ShaderSource, TextureFormat, TextureUsages};

use super::rig::{REQUEST, Rig};
use crate::shader::count::{Request, rewrite};
use crate::shader::source::Shader;
use crate::timeline::Metric::*;
use crate::timeline::Metrics;
use crate::timeline::counts::Stage;

const SIDE: u32 = 64;
const PIXELS: u64 = 64 * 64;

/// Each instance is a triangle over the whole image, behind the one before.
const VERTEX: &str = "
    @group(0) @binding(0) var image: texture_2d<f32>;
    @group(0) @binding(1) var nearest: sampler;
    struct Corner { @builtin(position) place: vec4f, @location(0) uv: vec2f }
    @vertex fn cover(@builtin(vertex_index) v: u32, @builtin(instance_index) layer: u32) -> Corner {
        let uv = vec2f(vec2u(v & 1u, v >> 1u) * 2u);
        return Corner(vec4f(uv * 2.0 - 1.0, f32(layer) * 0.125, 1.0), uv);
    }";

/// Draws `layers` with and without counters, checks that the images are equal, and returns the
/// totals of the vertex and the fragment shader.
fn draw(rig: &Rig, fragment: &str, layers: u32, may_test_depth_early: bool) -> [Metrics; 2] {
    let source = ShaderSource::Wgsl(format!("{VERTEX}{fragment}").into());
    let shader = Shader::read(&source, "test").unwrap();
    let stages = [(Stage::Vertex, 0), (Stage::Fragment, 1)].map(|(stage, binding)| {
        rewrite(&shader, &Request { stage, binding, may_test_depth_early, ..REQUEST }).unwrap()
    });
    let buffers =
        stages.each_ref().map(|stage| rig.buffer(&vec![0; stage.decoder.size() as usize]));
    let counting = stages.each_ref().map(|s| ShaderSource::Naga(Cow::Owned(s.module.clone())));
    let image = render(rig, counting, layers, Some(buffers.each_ref()));
    assert!(image.iter().any(|&byte| byte > 0));
    assert!(image == render(rig, [source.clone(), source], layers, None));
    [0, 1].map(|stage| stages[stage].decoder.decode(&rig.read(&buffers[stage])).totals)
}

fn render(
    rig: &Rig,
    sources: [ShaderSource<'_>; 2],
    layers: u32,
    counters: Option<[&wgpu::Buffer; 2]>,
) -> Vec<u8> {
    let (device, [vertex, fragment]) = (&rig.device, sources.map(|source| rig.module(source)));
    let size = wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 };
    let (colour, depth) = (TextureFormat::Rgba8Unorm, TextureFormat::Depth32Float);
    let textures = [colour, depth, colour].map(|format| {
        device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::COPY_SRC
                | TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
            #[cfg(wgpu_31)]
            texture_binding_view_dimension: None,
        })
    });
    let views = textures.each_ref().map(|texture| texture.create_view(&Default::default()));
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &vertex,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: depth,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module: &fragment,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(colour.into())],
        }),
        multiview_mask: None,
        cache: None,
    });
    let sampler = device.create_sampler(&Default::default());
    let inputs = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[
            wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::TextureView(&views[2]),
            },
            wgpu::BindGroupEntry { binding: 1, resource: wgpu::BindingResource::Sampler(&sampler) },
        ],
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &views[0],
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &views[1],
            depth_ops: Some(wgpu::Operations {
                load: wgpu::LoadOp::Clear(1.0),
                store: wgpu::StoreOp::Store,
            }),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &inputs, &[]);
    if let Some(counters) = counters {
        pass.set_bind_group(1, &rig.bind(&pipeline.get_bind_group_layout(1), &counters), &[]);
    }
    pass.draw(0..3, 0..layers);
    drop(pass);
    let buffer = &rig.buffer(&[0; 4 * PIXELS as usize]);
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
    let target = wgpu::TexelCopyBufferInfo { buffer, layout };
    encoder.copy_texture_to_buffer(textures[0].as_image_copy(), target, size);
    rig.queue.submit([encoder.finish()]);
    rig.read(buffer)
}

#[test]
fn vertices_and_fragments_are_counted_round_by_round() {
    let rig = Rig::new();
    for rounds in [200, 201] {
        let fragment = format!(
            "@fragment fn shade(@location(0) uv: vec2f) -> @location(0) vec4f {{
                var colour = textureSample(image, nearest, uv);
                for (var k = 0; k < {rounds}; k++) {{ colour.r = colour.r * 0.5 + 0.25; }}
                return colour;
            }}"
        );
        let [vertex, fragment] = draw(&rig, &fragment, 1, false);
        assert_eq!([Invocations, Flops].map(|metric| vertex.get(metric)), [Some(3), Some(15)]);
        let counts = [Invocations, Texels, Flops].map(|metric| fragment.get(metric).unwrap());
        assert_eq!(counts, [PIXELS, PIXELS, 2 * rounds * PIXELS]);
        assert_eq!(fragment.get(Issued), None);
    }
}

#[test]
fn hidden_fragments_go_uncounted_where_depth_may_be_tested_early() {
    let rig = Rig::new();
    let fragment = "@fragment fn shade(corner: Corner) -> @location(0) vec4f {
        return textureSample(image, nearest, corner.uv) + corner.place.z + 0.25;
    }";
    let fragments = |early| draw(&rig, fragment, 4, early)[1].get(Invocations).unwrap();
    assert_eq!([fragments(true), fragments(false)], [PIXELS, 4 * PIXELS]);
}

#[test]
fn a_discarded_fragment_counts_what_it_did_and_hides_nothing() {
    let fragment = "
        fn clip(place: vec4f) {
            for (var k = 0; k < 3; k++) { if k == 1 && place.x < 16.0 && place.z == 0.0 { discard; } }
        }
        @fragment fn shade(corner: Corner) -> @location(0) vec4f {
            let colour = textureSample(image, nearest, corner.uv);
            clip(corner.place);
            return colour + corner.place.z;
        }";
    let [_, fragment] = draw(&Rig::new(), fragment, 2, true);
    let counts = [Invocations, Texels, Flops].map(|metric| fragment.get(metric).unwrap());
    assert_eq!(counts, [2 * PIXELS, 2 * PIXELS, 4 * (2 * PIXELS - PIXELS / 4)]);
}
