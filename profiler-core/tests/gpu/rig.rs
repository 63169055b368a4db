//! A device, a kernel whose runs can be counted, and a way to write down a timeline's shape.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gpu_profile::wgpu::{self, Features};
use gpu_profile::{Profiler, Settings, Span, SpanKind, Timeline};

/// Which timestamps a device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    Full,
    /// As on Apple GPUs and in browsers.
    PassesOnly,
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

/// Profilers are attached to the whole process, so tests take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn new_adapter() -> wgpu::Adapter {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let complete = |adapter: &wgpu::Adapter| {
        adapter
            .features()
            .contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES | Features::PIPELINE_STATISTICS_QUERY)
    };
    adapters
        .into_iter()
        .find(complete)
        .expect("no adapter with all query features; `./run test` installs a software driver")
}

pub fn adapter() -> &'static wgpu::Adapter {
    static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(new_adapter);
    &ADAPTER
}

/// wgpu's default handler stays in place, so any error of its own panics and fails the test.
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub cells: wgpu::Buffer,
    pub scratch: wgpu::Buffer,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl Gpu {
    pub fn new(tier: Tier) -> Self {
        let features = match tier {
            Tier::Full => gpu_profile::features(adapter()) | Features::PIPELINE_STATISTICS_QUERY,
            Tier::PassesOnly => Features::TIMESTAMP_QUERY,
        };
        Self::with(adapter(), features)
    }

    pub fn with(adapter: &wgpu::Adapter, required_features: Features) -> Self {
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let usage = wgpu::BufferUsages::STORAGE
            | wgpu::BufferUsages::COPY_SRC
            | wgpu::BufferUsages::COPY_DST;
        let buffer = |size| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        let (cells, scratch) = (buffer(256), buffer(4096));
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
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
        Self { device, queue, cells, scratch, pipeline, bindings }
    }

    pub fn attach(&self) -> Profiler {
        self.attach_with(Settings::new())
    }

    pub fn attach_with(&self, settings: Settings) -> Profiler {
        Profiler::attach_with(&self.device, &self.queue, settings).unwrap()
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
        let usage = wgpu::BufferUsages::COPY_DST;
        let doomed = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = self.encoder();
        encode(&mut encoder);
        encoder.clear_buffer(&doomed, 0, None);
        let commands = encoder.finish();
        doomed.destroy();
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        self.queue.submit([commands]);
        assert!(pollster::block_on(scope.pop()).is_some());
    }

    pub fn kernel(&self) -> (&wgpu::ComputePipeline, &wgpu::BindGroup) {
        (&self.pipeline, &self.bindings)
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
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4,
            usage,
            mapped_at_creation: false,
        });
        self.run(|encoder| {
            encoder.copy_buffer_to_buffer(&self.cells, 0, &staging, 0, 4);
            encoder.clear_buffer(&self.cells, 0, None);
            encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., Result::unwrap);
        });
        self.wait();
        bytemuck::pod_read_unaligned(&staging.get_mapped_range(..).unwrap())
    }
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

/// The tree as text: `function(child child)`, `[pass]`, `!reason` for no time and `~reason` for a
/// partial one. It also checks what must hold of every timeline.
pub fn shape(timeline: &Timeline) -> String {
    timeline.roots().map(describe).collect::<Vec<_>>().join(" ")
}

fn describe(span: Span<'_>) -> String {
    assert_eq!(span.busy().is_some(), span.not_measured().is_none(), "{span:?}");
    if let Some(busy) = span.busy() {
        assert!(
            busy > Duration::ZERO
                && Some(busy) <= span.duration()
                && span.self_time() <= Some(busy),
            "{span:?}"
        );
        if let Some(parent) = span.parent() {
            assert!(
                parent.start().is_some()
                    && parent.start() <= span.start()
                    && span.end() <= parent.end(),
                "{span:?} in {parent:?}"
            );
            assert!(span.busy() <= parent.busy(), "{span:?} in {parent:?}");
        }
    }
    let mut text = match span.kind() {
        SpanKind::Pass => format!("[{}]", span.name()),
        _ => span.name().to_owned(),
    };
    text.extend(span.not_measured().map(|reason| format!("!{}", reason.key())));
    text.extend(span.partial().map(|reason| format!("~{}", reason.key())));
    if span.children().len() > 0 {
        text += &format!("({})", span.children().map(describe).collect::<Vec<_>>().join(" "));
    }
    text
}

/// Runs `work` without a profiler and with one, on each tier. It must run `dispatches` kernels each
/// time, and give the shape that is expected of the tier.
#[track_caller]
pub fn check_tiers(dispatches: u32, full: &str, passes_only: &str, work: impl Fn(&Gpu)) {
    let _turn = turn();
    for (tier, expected) in [(Tier::Full, full), (Tier::PassesOnly, passes_only)] {
        let gpu = Gpu::new(tier);
        work(&gpu);
        assert_eq!(gpu.dispatches(), dispatches, "{tier:?}, without a profiler");
        let profiler = gpu.attach();
        // The recorder takes shortcuts where it has been before.
        for run in ["first", "again"] {
            work(&gpu);
            assert_eq!(shape(&profiler.collect().unwrap()), expected, "{tier:?}, {run}");
            assert_eq!(gpu.dispatches(), dispatches, "{tier:?}, with a profiler, {run}");
        }
    }
}

/// The same, where the tier makes no difference.
#[track_caller]
pub fn check(dispatches: u32, expected: &str, work: impl Fn(&Gpu)) {
    check_tiers(dispatches, expected, expected, work);
}

/// The same for one function that only brackets can time.
#[track_caller]
pub fn check_bracketed(dispatches: u32, name: &str, work: impl Fn(&Gpu)) {
    check_tiers(dispatches, name, &format!("{name}!needs-encoder-timestamps"), work);
}

/// How many spans were not measured, and how many calls and passes left none, for this reason.
pub fn lost(timeline: &Timeline, reason: gpu_profile::Reason) -> (u64, u64) {
    let loss = timeline.losses().into_iter().find(|loss| loss.reason == reason);
    loss.map_or((0, 0), |loss| (loss.not_measured, loss.skipped))
}
