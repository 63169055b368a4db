//! Render passes and bundles.

use gpu_profile::timeline::Metric;
use gpu_profile::wgpu::{self, CommandEncoder, Features, RenderPass};
use gpu_profile::{Settings, Span, SpanKind, gpu_profile, scope};

use crate::rig::{self, FORMAT, Gpu, best, each_watched, shape, shape_with_kernels, take_turn};

const SHADER: &str = "
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u) - f32(i / 3u), f32(i % 3u / 2u), 0, 1);
}
@fragment fn colour(@builtin(position) at: vec4f) -> @location(0) vec4f { return at / 64; }";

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
        let texture = rig::target(device, 64);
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
        pictures.push(gpu.pixels(&scene.texture));
        let copied =
            profiler.collect().unwrap().roots().next().and_then(|span| span.work().bytes());
        assert_eq!(copied, kind.watched.then_some(256 * 64));
    }
    assert!(
        pictures[0].iter().any(|&byte| byte > 0) && pictures.iter().all(|it| *it == pictures[0])
    );
}

/// Covers the target twice with `wide`, half of it with `half` in a debug group, and once more with `wide`.
fn draw_layers(gpu: &Gpu, settings: Settings) -> gpu_profile::Timeline {
    const LAYERS: &str = "
    @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
    }
    @fragment fn shade() -> @location(0) vec4f { return vec4f(0.5); }";
    let module = rig::module(&gpu.device, LAYERS);
    let [wide, half] = ["wide", "half"].map(|name| rig::painter(&gpu.device, name, &module, &[]));
    let view = rig::target(&gpu.device, 64).create_view(&Default::default());
    let profiler = gpu.attach_with(settings);
    gpu.run(|encoder| {
        let color_attachments = &[rig::attachment(&view)];
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments,
            ..Default::default()
        });
        for _ in 0..2 {
            pass.set_pipeline(&wide);
            pass.draw(0..3, 0..1);
        }
        pass.push_debug_group("ui");
        pass.set_pipeline(&half);
        pass.set_scissor_rect(0, 0, 64, 32);
        pass.draw(0..3, 0..1);
        pass.pop_debug_group();
        pass.set_scissor_rect(0, 0, 64, 64);
        pass.set_pipeline(&wide);
        pass.draw(0..3, 0..1);
    });
    profiler.collect().unwrap()
}

#[test]
fn pipelines_that_share_a_pass_get_times_only_with_kernels() {
    each_watched(|gpu| {
        let shape =
            |kernels| shape_with_kernels(&draw_layers(gpu, Settings::new().kernels(kernels)));
        assert_eq!(
            shape(false),
            "[render pass](<wide>!mixed-pass #ui!mixed-pass(<half>!mixed-pass))"
        );
        // OpenGL's render passes are never split.
        if gpu.kind.full || gpu.device.adapter_info().backend != wgpu::Backend::Gl {
            assert_eq!(shape(true), "[render pass](<wide> #ui(<half>) <wide>)");
        }
    });
}

#[test]
fn a_pass_has_its_target_and_each_pipeline_its_draws_and_fragments() {
    take_turn();
    let gpu = Gpu::new(best(true));
    let has_statistics = gpu.device.features().contains(Features::PIPELINE_STATISTICS_QUERY);
    let timeline = draw_layers(&gpu, Settings::new().shader_invocations(true));
    let pass = timeline.roots().next().unwrap().metrics();
    let target = [Metric::TargetWidth, Metric::TargetHeight, Metric::TargetSamples];
    assert_eq!(target.map(|metric| pass.get(metric)), [64, 64, 1].map(Some));

    let counts = |span: Span<'_>| {
        let metrics = [Metric::Draws, Metric::Vertices, Metric::Primitives, Metric::Fragments];
        metrics.map(|metric| span.metrics().get(metric))
    };
    let draws = timeline.spans().filter(|span| span.kind() == SpanKind::Draw);
    let counted = |count| has_statistics.then_some(count);
    let [wide, half] = <[_; 2]>::try_from(Vec::from_iter(draws.map(counts))).unwrap();
    assert_eq!(wide[..3], [Some(3), Some(9), counted(3)]);
    assert_eq!(half[..3], [Some(1), Some(3), counted(1)]);
    // A driver may count the helpers along a triangle's edge.
    for (fragments, pixels) in [(wide[3], 3 * 4096), (half[3], 2048)] {
        assert_eq!(
            fragments.map(|count| (pixels..2 * pixels).contains(&count)),
            counted(0).map(|_| true),
            "{fragments:?}"
        );
    }
}
