//! A device, a kernel whose runs can be counted, and a way to write down a timeline's shape.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use gpu_profile::wgpu::{self, BufferUsages as Usage, Features};
use gpu_profile::{Profiler, Settings, Span, SpanKind, Timeline};

pub(crate) use crate::test_turn::take_turn;

/// A kind of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub watched: bool,
    /// It uses timestamps between and inside passes, which Apple GPUs and browsers have not.
    pub full: bool,
}

/// The watched kinds and the plain ones, in each tier that the adapter has.
///
/// `TEST_TIER=passes` leaves out the full tier.
pub fn kinds() -> impl Iterator<Item = Kind> + Clone {
    let inside =
        Features::TIMESTAMP_QUERY_INSIDE_PASSES | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
    let has_full = adapter(false).features().contains(inside)
        && std::env::var_os("TEST_TIER").is_none_or(|tier| tier != "passes");
    let all = [true, false].map(|watched| [true, false].map(|full| Kind { watched, full }));
    all.into_iter().flatten().filter(move |kind| has_full || !kind.full)
}

fn on_each(kinds: impl Iterator<Item = Kind>, mut test: impl FnMut(&Gpu)) {
    take_turn();
    for kind in kinds {
        println!("on {kind:?}");
        test(&Gpu::new(kind));
    }
}

/// Runs `test` on a new device of each kind.
pub fn each_kind(test: impl FnMut(&Gpu)) {
    on_each(kinds(), test);
}

/// The same on a watched and on a plain device, in the best tier.
pub fn each_source(test: impl FnMut(&Gpu)) {
    on_each([true, false].into_iter().map(best), test);
}

pub fn each_watched(test: impl FnMut(&Gpu)) {
    on_each(kinds().filter(|kind| kind.watched), test);
}

pub fn best(watched: bool) -> Kind {
    kinds().find(|kind| kind.watched == watched).unwrap()
}

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> cells: array<atomic<u32>>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var x = id.x;
    for (var round = 0u; round < 64u; round++) { x = x * 1664525u + (x >> 7u); }
    atomicStore(&cells[1u + id.x % 63u], x);
    if id.x == 0u { atomicAdd(&cells[0], 1u); }
}";

pub fn new_adapter(watched: bool) -> wgpu::Adapter {
    // Mesa 22 crashes, with wgpu alone, on a second debug group after one around a pass.
    adapter_with(watched, wgpu::InstanceFlags::DISCARD_HAL_LABELS)
}

pub fn adapter_with(watched: bool, flags: wgpu::InstanceFlags) -> wgpu::Adapter {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.flags |= flags;
    let backends = wgpu::Backends::PRIMARY.with_env();
    let instance =
        if watched { gpu_profile::instance(descriptor) } else { wgpu::Instance::new(descriptor) };
    pollster::block_on(instance.enumerate_adapters(backends))
        .into_iter()
        .find(|adapter| adapter.features().contains(Features::TIMESTAMP_QUERY))
        .expect("no adapter with timestamp queries; `./run test` installs a software driver")
}

pub fn adapter(watched: bool) -> &'static wgpu::Adapter {
    static ADAPTERS: LazyLock<[wgpu::Adapter; 2]> =
        LazyLock::new(|| [false, true].map(new_adapter));
    &ADAPTERS[usize::from(watched)]
}

/// wgpu's default handler stays in place, so any error of its own panics and fails the test.
#[derive(Clone)]
pub struct Gpu {
    pub kind: Kind,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub cells: wgpu::Buffer,
    pub scratch: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl Gpu {
    pub fn new(kind: Kind) -> Self {
        Self::on(adapter(kind.watched), kind, Features::empty())
    }

    /// With those of the `extra` features that the adapter has.
    pub fn on(adapter: &wgpu::Adapter, kind: Kind, extra: Features) -> Self {
        let statistics =
            if kind.full { Features::PIPELINE_STATISTICS_QUERY } else { Features::empty() };
        Self::with(
            adapter,
            kind,
            (gpu_profile::features(adapter) | statistics | extra) & adapter.features(),
        )
    }

    pub fn with(adapter: &wgpu::Adapter, kind: Kind, required_features: Features) -> Self {
        let required_limits = adapter.limits();
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        Self::requested(adapter, kind, &descriptor)
    }

    pub fn requested(
        adapter: &wgpu::Adapter,
        kind: Kind,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Self {
        let (device, queue) = pollster::block_on(adapter.request_device(descriptor)).unwrap();
        let buffer =
            |size| buffer(&device, size, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST);
        let (cells, scratch) = (buffer(256), buffer(4096));
        let (pipeline, bindings) = kernel(&device, &cells, "count");
        Self { kind, device, queue, cells, scratch, pipeline, bindings }
    }

    pub fn attach(&self) -> Profiler {
        self.attach_with(Settings::new())
    }

    pub fn attach_with(&self, settings: Settings) -> Profiler {
        Profiler::attach_with(&self.device, &self.queue, settings.portable(!self.kind.full))
            .unwrap()
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder) {
        self.queue.submit([encoder.finish()]);
    }

    /// Encodes into a new encoder and submits it.
    pub fn run<R>(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder) -> R) -> R {
        let mut encoder = self.encoder();
        let result = encode(&mut encoder);
        self.submit(encoder);
        result
    }

    /// The same, in a submission that wgpu rejects, since it uses a destroyed buffer.
    pub fn rejected(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let doomed = buffer(&self.device, 4, Usage::COPY_DST);
        let mut encoder = self.encoder();
        encode(&mut encoder);
        unseen(|| encoder.clear_buffer(&doomed, 0, None));
        let commands = encoder.finish();
        doomed.destroy();
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        self.queue.submit([commands]);
        assert!(pollster::block_on(scope.pop()).is_some());
    }

    /// Replaces the handler that panics with one that keeps the errors' texts.
    pub fn keep_errors(&self) -> Arc<Mutex<Vec<String>>> {
        let errors = Arc::<Mutex<Vec<String>>>::default();
        let kept = errors.clone();
        self.device.on_uncaptured_error(Arc::new(move |error| {
            kept.lock().unwrap().push(error.to_string())
        }));
        errors
    }

    /// The same kernel under another label.
    pub fn kernel(&self, label: &str) -> Self {
        let (pipeline, bindings) = kernel(&self.device, &self.cells, label);
        Self { pipeline, bindings, ..self.clone() }
    }

    /// How many spans a call of [`leaf`] gives: a watched device adds its kernel.
    pub fn spans_of_leaf(&self) -> usize {
        2 + usize::from(self.kind.watched)
    }

    pub fn bind(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.dispatch_groups(pass, 1);
    }

    pub fn dispatch_groups(&self, pass: &mut wgpu::ComputePass<'_>, groups: u32) {
        self.bind(pass);
        pass.dispatch_workgroups(groups, 1, 1);
    }

    /// Stands for a library without the attribute.
    pub fn library(&self, encoder: &mut wgpu::CommandEncoder) {
        self.dispatch(&mut encoder.begin_compute_pass(&Default::default()));
    }

    pub fn wait(&self) {
        let wait = wgpu::PollType::Wait {
            submission_index: None,
            timeout: Some(Duration::from_secs(120)),
        };
        self.device.poll(wait).unwrap();
    }

    /// How many dispatches have run since this was last asked.
    pub fn dispatches(&self) -> u32 {
        let count = bytemuck::pod_read_unaligned(&self.read(&self.cells)[..4]);
        unseen(|| self.run(|encoder| encoder.clear_buffer(&self.cells, 0, None)));
        count
    }

    /// The texels of a [`target`] whose side is 64.
    pub fn pixels(&self, texture: &wgpu::Texture) -> Vec<u8> {
        let buffer = &buffer(&self.device, 256 * 64, Usage::COPY_DST | Usage::COPY_SRC);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        let (from, to) = (texture.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout });
        self.run(|encoder| encoder.copy_texture_to_buffer(from, to, texture.size()));
        self.read(buffer)
    }

    pub fn read(&self, source: &wgpu::Buffer) -> Vec<u8> {
        let _unseen = gpu_profile::unprofiled();
        let staging = buffer(&self.device, source.size(), Usage::MAP_READ | Usage::COPY_DST);
        self.run(|encoder| {
            encoder.copy_buffer_to_buffer(source, 0, &staging, 0, None);
            encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., Result::unwrap);
        });
        self.wait();
        let view = staging.get_mapped_range(..);
        #[cfg(not(wgpu_29))]
        let view = view.unwrap();
        view.to_vec()
    }
}

pub fn kernel(
    device: &wgpu::Device,
    cells: &wgpu::Buffer,
    label: &str,
) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(label),
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: cells.as_entire_binding() }],
    });
    (pipeline, bindings)
}

pub fn module(device: &wgpu::Device, source: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

/// The format of a [`target`].
pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

/// A pipeline that blends into a [`target`]. The constants are those of its fragment stage.
pub fn painter(
    device: &wgpu::Device,
    label: &str,
    module: &wgpu::ShaderModule,
    constants: &[(&str, f64)],
) -> wgpu::RenderPipeline {
    let blend = Some(wgpu::BlendState::ALPHA_BLENDING);
    let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
    let (entry_point, targets) = (None, &[Some(wgpu::ColorTargetState { blend, ..FORMAT.into() })]);
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(label),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options, targets }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

/// A square texture to draw to.
pub fn target(device: &wgpu::Device, side: u32) -> wgpu::Texture {
    device.create_texture(&target_descriptor(side))
}

pub fn target_descriptor(side: u32) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        #[cfg(wgpu_31)]
        texture_binding_view_dimension: None,
    }
}

pub fn attachment(view: &wgpu::TextureView) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    let ops = Default::default();
    Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
}

pub fn buffer(device: &wgpu::Device, size: u64, usage: Usage) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

/// Keeps the rig's own work out of a watched device's timeline.
pub fn unseen<R>(work: impl FnOnce() -> R) -> R {
    let _unseen = gpu_profile::unprofiled();
    work()
}

pub fn labelled(label: &str) -> wgpu::ComputePassDescriptor<'_> {
    wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None }
}

/// An annotated function with one pass, `p`.
#[gpu_profile::gpu_profile]
pub fn leaf(encoder: &mut wgpu::CommandEncoder, gpu: &Gpu) {
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some("p"),
        timestamp_writes: None,
    });
    gpu.dispatch(&mut pass);
}

/// The tree as text: `function(child child)`, `[pass]`, `{copy}` and `#group`, with `!reason` for no
/// time and `~reason` for a partial one. It also checks what must hold of every timeline.
pub fn shape(timeline: &Timeline) -> String {
    describe_all(timeline.roots(), false)
}

/// The same with `<kernel*dispatches>`.
pub fn shape_with_kernels(timeline: &Timeline) -> String {
    describe_all(timeline.roots(), true)
}

fn describe_all<'a>(spans: impl Iterator<Item = Span<'a>>, kernels: bool) -> String {
    let texts = spans.map(|span| (span.kind(), describe(span, kernels)));
    let texts =
        texts.filter(|(kind, _)| kernels || !matches!(kind, SpanKind::Kernel | SpanKind::Draw));
    texts.map(|(_, text)| text).collect::<Vec<_>>().join(" ")
}

fn describe(span: Span<'_>, kernels: bool) -> String {
    assert_eq!(span.busy().is_some(), span.not_measured().is_none(), "{span:?}");
    if span.busy().is_some() {
        assert!(span.self_time() <= span.busy() && span.busy() <= span.duration(), "{span:?}");
        if let Some(parent) = span.parent() {
            assert!(
                parent.start().is_some()
                    && parent.start() <= span.start()
                    && span.end() <= parent.end()
                    && span.busy() <= parent.busy(),
                "{span:?} in {parent:?}"
            );
        }
    }
    let name = span.name();
    let mut text = match span.kind() {
        SpanKind::Pass => format!("[{name}]"),
        SpanKind::Copy => format!("{{{name}}}"),
        SpanKind::Group => format!("#{name}"),
        SpanKind::Kernel => format!("<{name}*{}>", span.dispatches().unwrap().count()),
        SpanKind::Draw => format!("<{name}>"),
        _ => name.to_owned(),
    };
    text.extend(span.not_measured().map(|reason| format!("!{}", reason.key())));
    text.extend(span.partial().map(|reason| format!("~{}", reason.key())));
    let children = describe_all(span.children(), kernels);
    if children.is_empty() { text } else { format!("{text}({children})") }
}

/// Runs `work` without a profiler and with one, on each kind of device. It must run `dispatches`
/// kernels each time, and give the shape that is expected of the kind: watched in the full tier and
/// in the other, and then plain likewise.
#[track_caller]
pub fn check_kinds(dispatches: u32, expected: [&str; 4], work: impl Fn(&Gpu)) {
    take_turn();
    for kind in kinds() {
        let gpu = Gpu::new(kind);
        let expected = expected[2 * usize::from(!kind.watched) + usize::from(!kind.full)];
        work(&gpu);
        assert_eq!(gpu.dispatches(), dispatches, "{kind:?}, without a profiler");
        let profiler = gpu.attach();
        for run in ["first", "again"] {
            work(&gpu);
            assert_eq!(shape(&profiler.collect().unwrap()), expected, "{kind:?}, {run}");
            assert_eq!(gpu.dispatches(), dispatches, "{kind:?}, with a profiler, {run}");
        }
    }
}

/// The same, where the tier makes no difference.
#[track_caller]
pub fn check_sources(dispatches: u32, watched: &str, plain: &str, work: impl Fn(&Gpu)) {
    check_kinds(dispatches, [watched, watched, plain, plain], work);
}

/// The same, where nothing does.
#[track_caller]
pub fn check(dispatches: u32, expected: &str, work: impl Fn(&Gpu)) {
    check_kinds(dispatches, [expected; 4], work);
}

/// How many spans were not measured, and how many calls and passes left none, for this reason.
pub fn lost(timeline: &Timeline, reason: gpu_profile::Reason) -> (u64, u64) {
    let loss = timeline.losses().into_iter().find(|loss| loss.reason == reason);
    loss.map_or((0, 0), |loss| (loss.not_measured, loss.skipped))
}
