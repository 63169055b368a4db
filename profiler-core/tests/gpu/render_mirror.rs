//! Random render passes must give the same picture, query results and errors on a watched device as
//! on a plain one without a profiler, also where the profiler splits them.

use gpu_profile::timeline::Metric;
use gpu_profile::wgpu::{self, BufferUsages as Usage, Features, LoadOp, Operations, StoreOp};
use gpu_profile::{Settings, Span, SpanKind, Timeline, scope};

use crate::rig::{self, FORMAT, Gpu, Kind, take_turn};

const SIDE: u32 = 64;
const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth24PlusStencil8;
const QUERIES: u32 = 32;

/// The picture depends on the order of the draws, and on all of the state that each one had.
const SHADER: &str = "
@group(0) @binding(0) var<uniform> tint: vec4f;
var<immediate> shift: f32;
override HOLES: u32;

@vertex fn place(@location(0) at: vec4f) -> @builtin(position) vec4f {
    return vec4f(at.xy * 3 - 1.5 + shift, at.z, 1);
}
@fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
    if u32(at.x + at.y) % 8 < HOLES { discard; }
    return tint;
}";

struct Program<'a> {
    gpu: &'a Gpu,
    random: fastrand::Rng,
    pipelines: [wgpu::RenderPipeline; 3],
    bindings: wgpu::BindGroup,
    /// Random numbers from 0 to 1, for vertices and tints.
    numbers: wgpu::Buffer,
    /// The words 3, 1, 0, 0, 5 and 4: the arguments of one triangle, and indices.
    words: wgpu::Buffer,
    bundles: Vec<wgpu::RenderBundle>,
    /// With one sample or four.
    color: wgpu::Texture,
    depth: wgpu::Texture,
    resolved: wgpu::Texture,
    queries: wgpu::QuerySet,
    /// How many draws were encoded outside bundles, and how many inside.
    draws: [u64; 2],
}

impl<'a> Program<'a> {
    fn new(gpu: &'a Gpu, seed: u64) -> Self {
        let (device, label) = (&gpu.device, None);
        let (mut random, count) = (fastrand::Rng::with_seed(seed), [1, 4][seed as usize % 2]);
        let numbers = rig::buffer(device, 2048, Usage::UNIFORM | Usage::VERTEX | Usage::COPY_DST);
        let words = rig::buffer(device, 24, Usage::INDIRECT | Usage::INDEX | Usage::COPY_DST);
        let values: Vec<f32> = (0..512).map(|_| random.f32()).collect();
        gpu.queue.write_buffer(&numbers, 0, bytemuck::cast_slice(&values));
        gpu.queue.write_buffer(&words, 0, bytemuck::bytes_of(&[3_u32, 1, 0, 0, 5, 4]));

        let ty = wgpu::BufferBindingType::Uniform;
        let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None };
        let visibility = wgpu::ShaderStages::FRAGMENT;
        let entries = &[wgpu::BindGroupLayoutEntry { binding: 0, visibility, ty, count: None }];
        let layout =
            &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
        let tint =
            wgpu::BufferBinding { buffer: &numbers, offset: 0, size: wgpu::BufferSize::new(16) };
        let entries =
            &[wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::Buffer(tint) }];
        let bindings =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label, layout, entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(layout)],
            immediate_size: 4,
        });
        let module = &rig::module(device, SHADER);
        let pipelines = [0, 1, 2].map(|index| pipeline(device, &layout, module, count, index));

        let texture = |format, sample_count| {
            let copied = if sample_count == 1 {
                wgpu::TextureUsages::COPY_SRC
            } else {
                wgpu::TextureUsages::empty()
            };
            let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | copied;
            device.create_texture(&wgpu::TextureDescriptor {
                format,
                sample_count,
                usage,
                ..rig::target_descriptor(SIDE)
            })
        };
        let (color, depth, resolved) =
            (texture(FORMAT, count), texture(DEPTH, count), texture(FORMAT, 1));
        let ty = wgpu::QueryType::Occlusion;
        let queries =
            device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: QUERIES });
        let bundles = Vec::new();
        let mut program = Self {
            gpu,
            random,
            pipelines,
            bindings,
            numbers,
            words,
            bundles,
            color,
            depth,
            resolved,
            queries,
            draws: [0; 2],
        };
        program.bundles = vec![program.bundle(&[1]), program.bundle(&[0, 2])];
        program
    }

    /// One triangle with each of these pipelines.
    fn bundle(&self, pipelines: &[usize]) -> wgpu::RenderBundle {
        let mut bundle =
            self.gpu.device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                color_formats: &[Some(FORMAT)],
                depth_stencil: Some(wgpu::RenderBundleDepthStencil {
                    format: DEPTH,
                    depth_read_only: false,
                    stencil_read_only: false,
                }),
                sample_count: self.color.sample_count(),
                ..Default::default()
            });
        for &index in pipelines {
            bundle.set_pipeline(&self.pipelines[index]);
            bundle.set_immediates(0, &0.1_f32.to_le_bytes());
            bundle.set_bind_group(0, &self.bindings, &[256 * index as u32]);
            bundle.set_vertex_buffer(0, self.numbers.slice(48 * index as u64..));
            bundle.draw(0..3, 0..1);
        }
        bundle.finish(&Default::default())
    }

    fn ops<V>(&mut self, clear: V) -> Operations<V> {
        let load = if self.random.u32(..3) == 0 { LoadOp::Clear(clear) } else { LoadOp::Load };
        Operations {
            load,
            store: if self.random.u32(..5) == 0 { StoreOp::Discard } else { StoreOp::Store },
        }
    }

    fn set(&mut self, pass: &mut wgpu::RenderPass<'_>, what: u32) {
        let random = &mut self.random;
        match what {
            0 => pass.set_pipeline(&self.pipelines[random.usize(..3)]),
            1 => pass.set_bind_group(0, &self.bindings, &[256 * random.u32(..7)]),
            2 => pass.set_immediates(0, &(random.f32() / 2.0).to_le_bytes()),
            3 => pass.set_vertex_buffer(0, self.numbers.slice(16 * random.u64(..100)..)),
            4 => pass.set_index_buffer(
                self.words.slice(4 * random.u64(..3)..),
                wgpu::IndexFormat::Uint32,
            ),
            5 => pass.set_blend_constant(wgpu::Color { r: random.f64(), ..wgpu::Color::WHITE }),
            6 => pass.set_scissor_rect(random.u32(..16), random.u32(..16), 48, 48),
            7 => pass.set_viewport(random.f32() * 8.0, 0.0, 56.0, 64.0, 0.0, 1.0),
            _ => pass.set_stencil_reference(random.u32(..3)),
        }
    }

    /// Returns how many occlusion queries it wrote.
    fn fill(&mut self, pass: &mut wgpu::RenderPass<'_>) -> u32 {
        let (mut depth, mut queries, mut is_querying) = (0, 0, false);
        (0..5).for_each(|what| self.set(pass, what));
        for _ in 0..self.random.u32(..40) {
            let _call = (self.random.u32(..8) == 0).then(|| scope!("inside"));
            match self.random.u32(..24) {
                what @ 0..9 => self.set(pass, what),
                9..12 => self.set(pass, 0),
                12 if is_querying => {
                    pass.end_occlusion_query();
                    is_querying = false;
                }
                12 => {
                    pass.begin_occlusion_query(queries);
                    (queries, is_querying) = (queries + 1, true);
                }
                13 => {
                    pass.push_debug_group("group");
                    depth += 1;
                }
                14 if depth > 0 || self.random.u32(..30) == 0 => {
                    pass.pop_debug_group();
                    depth -= 1;
                }
                15 => {
                    let count = self.random.usize(1..3);
                    pass.execute_bundles(&self.bundles[..count]);
                    self.draws[1] += 2 * count as u64 - 1;
                    (0..5).for_each(|what| self.set(pass, what));
                }
                19 => pass.execute_bundles([]),
                what => {
                    match what {
                        16 => pass.draw_indirect(&self.words, 0),
                        17 | 18 => pass.draw_indexed(0..3, 0, 0..1),
                        _ => pass.draw(0..6, 0..2),
                    }
                    self.draws[0] += 1;
                }
            }
        }
        if is_querying {
            pass.end_occlusion_query();
        }
        (0..depth).for_each(|_| pass.pop_debug_group());
        queries
    }

    /// One pass. Returns its picture, and whether each occlusion query saw anything.
    fn frame(&mut self) -> (Vec<u8>, Vec<bool>) {
        let gpu = self.gpu;
        let [color, depth, resolved] = [&self.color, &self.depth, &self.resolved]
            .map(|it| it.create_view(&Default::default()));
        let is_multisampled = self.color.sample_count() > 1;
        let color = wgpu::RenderPassColorAttachment {
            view: &color,
            depth_slice: None,
            resolve_target: is_multisampled.then_some(&resolved),
            ops: self.ops(wgpu::Color::BLUE),
        };
        let (depth_ops, stencil_ops) = (Some(self.ops(1.0)), Some(self.ops(0)));
        let (mut encoder, set) = (gpu.encoder(), self.queries.clone());
        let queries = self.fill(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops,
                stencil_ops,
            }),
            occlusion_query_set: Some(&set),
            ..Default::default()
        }));
        let results = rig::buffer(
            &gpu.device,
            8 * u64::from(QUERIES),
            Usage::QUERY_RESOLVE | Usage::COPY_SRC,
        );
        encoder.resolve_query_set(&set, 0..queries, &results, 0);
        gpu.submit(encoder);
        let seen = bytemuck::pod_collect_to_vec::<u8, u64>(&gpu.read(&results));
        let picture =
            rig::unseen(|| gpu.pixels(if is_multisampled { &self.resolved } else { &self.color }));
        (picture, seen.iter().map(|&samples| samples > 0).collect())
    }
}

/// The pipelines differ in their holes, depth test, stencil test and blending.
fn pipeline(
    device: &wgpu::Device,
    layout: &wgpu::PipelineLayout,
    module: &wgpu::ShaderModule,
    count: u32,
    index: usize,
) -> wgpu::RenderPipeline {
    use wgpu::CompareFunction::{Always, LessEqual, NotEqual};
    let (compare, pass_op) =
        ([Always, NotEqual, Always][index], wgpu::StencilOperation::IncrementClamp);
    let face = wgpu::StencilFaceState { compare, pass_op, ..Default::default() };
    let by_constant = wgpu::BlendComponent {
        src_factor: wgpu::BlendFactor::Constant,
        ..wgpu::BlendComponent::OVER
    };
    let color = if index == 1 { by_constant } else { wgpu::BlendComponent::OVER };
    let blend = Some(wgpu::BlendState { color, alpha: wgpu::BlendComponent::OVER });
    let vertices = wgpu::VertexBufferLayout {
        array_stride: 16,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x4],
    };
    let (entry_point, constants) = (None, &[("HOLES", index as f64)]);
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(&format!("pipeline {index}")),
        layout: Some(layout),
        #[allow(clippy::useless_conversion, reason = "from wgpu 30 on, each layout is optional")]
        vertex: wgpu::VertexState {
            module,
            entry_point,
            compilation_options: Default::default(),
            buffers: &[vertices.into()],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            targets: &[Some(wgpu::ColorTargetState { blend, ..FORMAT.into() })],
        }),
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some([Always, Always, LessEqual][index]),
            stencil: wgpu::StencilState { front: face, back: face, read_mask: 3, write_mask: 3 },
            bias: Default::default(),
        }),
        multisample: wgpu::MultisampleState { count, ..Default::default() },
        multiview_mask: None,
        cache: None,
    })
}

type Outcome = (Vec<(Vec<u8>, Vec<bool>)>, Vec<String>);

fn outcome(kind: Kind, settings: Option<Settings>, seed: u64) -> Outcome {
    let extra = Features::IMMEDIATES | Features::PIPELINE_STATISTICS_QUERY;
    let gpu = Gpu::on(rig::adapter(kind.watched), kind, extra);
    let (errors, mut program) = (gpu.keep_errors(), Program::new(&gpu, seed));
    let profiler = settings.map(|settings| gpu.attach_with(settings));
    let frames = (0..8).map(|_| program.frame()).collect();
    if let Some(profiler) = profiler {
        let timeline: Timeline = profiler.collect().unwrap();
        rig::shape(&timeline);
        let draws = timeline.spans().filter(|span| span.kind() == SpanKind::Draw);
        let count = |span: Span<'_>| span.metrics().get(Metric::Draws).unwrap();
        // On wgpu 29 the draws in a bundle are unknown.
        let [direct, bundled] = program.draws;
        assert_eq!(draws.map(count).sum::<u64>(), direct + if cfg!(wgpu_29) { 0 } else { bundled });
    }
    (frames, errors.lock().unwrap().clone())
}

#[test]
fn random_render_passes_do_the_same_when_they_are_watched() {
    take_turn();
    let (mut colors, mut seen, mut errors) = (std::collections::HashSet::new(), 0, 0);
    for seed in 0..if std::env::var_os("TEST_STRESS").is_some() { 100 } else { 4 } {
        let expected = outcome(rig::best(false), None, seed);
        for (picture, queries) in &expected.0 {
            colors.extend(picture.as_chunks::<4>().0.iter().copied());
            seen += queries.iter().filter(|&&saw| saw).count();
        }
        errors += expected.1.len();
        for kind in rig::kinds().filter(|kind| kind.watched) {
            for (kernels, statistics) in [(false, true), (true, seed < 2)] {
                let settings = Settings::new().kernels(kernels).shader_invocations(statistics);
                let found = outcome(kind, Some(settings), seed);
                assert_eq!(found.1, expected.1, "seed {seed}, {kind:?}, kernels {kernels}");
                for (frame, (found, expected)) in found.0.iter().zip(&expected.0).enumerate() {
                    let case = format!("seed {seed}, frame {frame}, {kind:?}, kernels {kernels}");
                    assert_eq!(found.1, expected.1, "{case}");
                    assert!(found.0 == expected.0, "the picture differs at {case}");
                }
            }
        }
    }
    assert!(
        colors.len() > 100 && seen > 0 && errors > 0,
        "{} colours, {seen} seen, {errors} errors",
        colors.len()
    );
}
