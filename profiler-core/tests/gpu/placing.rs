//! Time is given to the work that took it, also where kernels and draws follow one another.

use std::time::Duration;

use gpu_profile::wgpu::{self, CommandEncoder, Features};
use gpu_profile::{Profiler, Reason, Timeline, gpu_profile, scope};

use crate::rig::{self, Gpu, best, each_kind, leaf, take_turn};

const SHADER: &str = "override ROUNDS = 1u;
@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
}
@fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var x = at.x;
    for (var i = 0u; i < ROUNDS; i++) { x = sin(x) + at.y; }
    return vec4f(x, 0, 0, 0.5);
}";

/// Three blended layers, of which the middle one does nearly all the work.
struct Layers {
    pipelines: [(&'static str, wgpu::RenderPipeline); 3],
    view: wgpu::TextureView,
}

impl Layers {
    fn new(device: &wgpu::Device) -> Self {
        let module = rig::module(device, SHADER);
        let pipelines = [("first", 1.0), ("heavy", 2000.0), ("last", 1.0)];
        let pipelines = pipelines.map(|(name, rounds)| {
            (name, rig::painter(device, name, &module, &[("ROUNDS", rounds)]))
        });
        Self { pipelines, view: rig::target(device, 128).create_view(&Default::default()) }
    }

    #[gpu_profile]
    fn draw(&self, encoder: &mut CommandEncoder) {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[rig::attachment(&self.view)],
            ..Default::default()
        });
        for (name, pipeline) in &self.pipelines {
            let scope = scope!("{name}");
            let mut pass = scope.bracket(&mut pass);
            pass.set_pipeline(pipeline);
            pass.draw(0..3, 0..1);
        }
    }
}

#[gpu_profile]
fn long_kernel(encoder: &mut CommandEncoder, gpu: &Gpu) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.dispatch_groups(&mut pass, 8192);
}

/// The least time of the function's calls. A busy machine can only add to a time.
fn least(timeline: &Timeline, name: &str) -> Duration {
    // Under OpenGL, llvmpipe often gives a short kernel after a render pass timestamps in reverse.
    let is_gl = timeline.devices().any(|device| device.backend == "gl");
    timeline
        .functions(name)
        .filter(|call| !(is_gl && call.not_measured() == Some(Reason::ReversedTimestamps)))
        .map(|call| call.busy().unwrap_or_else(|| panic!("{call:?}")))
        .min()
        .unwrap()
}

#[test]
fn kernels_and_draws_keep_their_own_times() {
    each_kind(|gpu| {
        let (layers, profiler) = (Layers::new(&gpu.device), gpu.attach());
        for _ in 0..8 {
            gpu.run(|encoder| layers.draw(encoder));
            (0..2).for_each(|_| gpu.run(|encoder| leaf(encoder, gpu)));
            gpu.run(|encoder| long_kernel(encoder, gpu));
            gpu.wait();
        }
        let run = profiler.collect().unwrap();
        let [long, short, drawing] =
            ["long_kernel", "leaf", "Layers::draw"].map(|it| least(&run, it));
        assert!(long > 3 * short && drawing > 3 * short, "{long:?} {short:?} {drawing:?}");
        // Before wgpu 30 a plain pass takes no timestamps.
        if gpu.kind.full && (gpu.kind.watched || !cfg!(wgpu_29)) {
            let [first, heavy, last] = ["first", "heavy", "last"].map(|it| least(&run, it));
            assert!(heavy > 3 * first.max(last), "{first:?} {heavy:?} {last:?}");
        }
    });
}

#[test]
fn a_device_that_allows_no_true_time_gets_none() {
    take_turn();
    let gpu = Gpu::with(rig::adapter(false), best(false), Features::TIMESTAMP_QUERY);
    let (layers, profiler) = (Layers::new(&gpu.device), gpu.attach());
    gpu.run(|encoder| layers.draw(encoder));
    gpu.run(|encoder| long_kernel(encoder, &gpu));
    let run = profiler.collect().unwrap();
    let is_llvmpipe = profiler.device_info().adapter.starts_with("llvmpipe");
    let reason = run.functions("long_kernel").next().unwrap().not_measured();
    assert_eq!(reason, is_llvmpipe.then_some(Reason::Misplaced));
}

#[test]
fn a_program_that_names_one_timestamp_feature_and_stamps_its_own_passes_gets_times() {
    take_turn();
    let gpu = Gpu::with(rig::adapter(true), best(true), Features::TIMESTAMP_QUERY);
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).unwrap();
    let (label, ty) = (None, wgpu::QueryType::Timestamp);
    let query_set = &gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: 2 });
    let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: Some(1),
    });
    gpu.run(|encoder| {
        gpu.dispatch(
            &mut encoder
                .begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes }),
        );
    });
    let can_time = gpu_profile::features(rig::adapter(true))
        .contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
    let expected = if can_time { "[compute pass]" } else { "[compute pass]!own-timestamps" };
    assert_eq!(rig::shape(&profiler.collect().unwrap()), expected);
}
