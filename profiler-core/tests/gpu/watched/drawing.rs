//! Render passes and bundles.

use gpu_profile::wgpu::{self, BufferUsages as Usage, CommandEncoder, Features, RenderPass};
use gpu_profile::{gpu_profile, scope};

use crate::rig::{self, FORMAT, Gpu, shape, take_turn};

const SHADER: &str = "
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u) - f32(i / 3u), f32(i % 3u / 2u), 0, 1);
}
@fragment fn colour(@builtin(position) at: vec4f) -> @location(0) vec4f { return at / 64; }";

const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 };

struct Scene {
    pipeline: wgpu::RenderPipeline,
    bundle: wgpu::RenderBundle,
    texture: wgpu::Texture,
}

#[gpu_profile]
fn triangle(pass: &mut RenderPass<'_>, pipeline: &wgpu::RenderPipeline) {
    pass.set_pipeline(pipeline);
    pass.draw(0..3, 0..1);
}

impl Scene {
    fn new(device: &wgpu::Device) -> Self {
        let pipeline = rig::painter(device, "corner", &rig::module(device, SHADER), &[]);
        let mut bundle =
            device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                color_formats: &[Some(FORMAT)],
                sample_count: 1,
                ..Default::default()
            });
        bundle.set_pipeline(&pipeline);
        bundle.draw(3..6, 0..1);
        let bundle = bundle.finish(&Default::default());
        let texture = rig::target(device, SIZE.width);
        Self { pipeline, bundle, texture }
    }

    #[gpu_profile]
    fn draw(&self, encoder: &mut CommandEncoder) {
        let view = &self.texture.create_view(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[rig::attachment(view)],
            ..Default::default()
        });
        triangle(&mut pass, &self.pipeline);
        let _scope = scope!("bundle");
        pass.execute_bundles([&self.bundle]);
    }

    fn pixels(&self, gpu: &Gpu) -> Vec<u8> {
        let buffer = &rig::buffer(&gpu.device, 256 * 64, Usage::COPY_DST | Usage::COPY_SRC);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        let to = wgpu::TexelCopyBufferInfo { buffer, layout };
        gpu.run(|encoder| encoder.copy_texture_to_buffer(self.texture.as_image_copy(), to, SIZE));
        gpu.read(buffer)
    }
}

#[test]
fn calls_in_a_render_pass_get_their_draws_even_if_the_device_has_multiview() {
    take_turn();
    let mut pictures = Vec::new();
    for kind in rig::kinds() {
        let gpu = Gpu::on(rig::adapter(kind.watched), kind, Features::MULTIVIEW);
        let (scene, profiler) = (Scene::new(&gpu.device), gpu.attach());
        gpu.run(|encoder| scene.draw(encoder));
        let expected = match (kind.watched, kind.full) {
            (true, true) => "[render pass](triangle bundle)",
            (true, false) => {
                "[render pass](triangle!needs-in-pass-timestamps bundle!needs-in-pass-timestamps)"
            }
            (false, _) => "[render pass] triangle!no-gpu-work bundle!no-gpu-work",
        };
        assert_eq!(
            shape(&profiler.collect().unwrap()),
            format!("Scene::draw({expected})"),
            "{kind:?}"
        );
        pictures.push(scene.pixels(&gpu));
        let copied =
            profiler.collect().unwrap().roots().next().and_then(|span| span.work().bytes());
        assert_eq!(copied, kind.watched.then_some(256 * 64));
    }
    assert!(
        pictures[0].iter().any(|&byte| byte > 0) && pictures.iter().all(|it| *it == pictures[0])
    );
}
