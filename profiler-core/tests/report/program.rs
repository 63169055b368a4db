//! A device with two kernels, from which the tests build their programs.

use gpu_profile::{Profiler, Settings, Timeline, gpu_profile, wgpu};

/// Workgroups that take a software driver some milliseconds, and next to nothing.
pub const HEAVY: u32 = 2000;
pub const TINY: u32 = 1;

pub struct Kernel(wgpu::ComputePipeline, wgpu::BindGroup);

impl Kernel {
    fn new(device: &wgpu::Device, label: &str, data: &wgpu::Buffer) -> Self {
        let pipeline = pipeline(device, label, 0, 1);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: data.as_entire_binding() }],
        });
        Self(pipeline, bindings)
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, workgroups: u32) {
        pass.set_pipeline(&self.0);
        pass.set_bind_group(0, &self.1, &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }
}

pub struct Program {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub data: wgpu::Buffer,
    pub square: Kernel,
    pub other: Kernel,
    is_portable: bool,
}

/// A kernel of so many lines. Each variant has a source of its own.
pub fn pipeline(
    device: &wgpu::Device,
    label: &str,
    variant: usize,
    lines: usize,
) -> wgpu::ComputePipeline {
    let body = format!("x = x * x + {variant}u;").repeat(lines);
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
         @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {{
             var x = data[id.x];
             for (var round = 0; round < 1000; round++) {{ {body} }}
             data[id.x] = x;
         }}"
    );
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(label),
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

fn buffer(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let usage = usage | wgpu::BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

impl Program {
    pub fn watched() -> Self {
        Self::new(gpu_profile::instance)
    }

    /// Watched, with the timestamps of Apple GPUs and browsers.
    pub fn passes_only() -> Self {
        Self { is_portable: true, ..Self::watched() }
    }

    pub fn plain() -> Self {
        Self::new(wgpu::Instance::new)
    }

    fn new(instance: fn(wgpu::InstanceDescriptor) -> wgpu::Instance) -> Self {
        crate::test_turn::take_turn();
        let instance = instance(wgpu::InstanceDescriptor::new_without_display_handle());
        // The sizes of the work are for a software driver.
        let options =
            wgpu::RequestAdapterOptions { force_fallback_adapter: true, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).unwrap();
        let required_features = gpu_profile::features(&adapter);
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let data = buffer(&device, u64::from(HEAVY) * 32, usage);
        let [square, other] = ["square", "other"].map(|label| Kernel::new(&device, label, &data));
        let program = Self { device, queue, data, square, other, is_portable: false };
        // The driver compiles at the first dispatch.
        program.step(1, TINY);
        program.wait();
        program
    }

    pub fn attach(&self, settings: Settings) -> Profiler {
        Profiler::attach_with(&self.device, &self.queue, settings.portable(self.is_portable))
            .unwrap()
    }

    pub fn profile(&self, work: impl FnOnce()) -> Timeline {
        self.profile_with(Settings::new(), work)
    }

    pub fn profile_with(&self, settings: Settings, work: impl FnOnce()) -> Timeline {
        let profiler = self.attach(settings);
        work();
        profiler.collect().unwrap()
    }

    /// Encodes into a new encoder and submits it.
    pub fn run(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder, &Self)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encode(&mut encoder, self);
        self.queue.submit([encoder.finish()]);
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        buffer(&self.device, size, usage)
    }

    pub fn step(&self, passes: usize, workgroups: u32) {
        self.submit(self.encode(passes, workgroups));
    }

    pub fn wait(&self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }
}

#[gpu_profile]
impl Program {
    #[gpu_profile]
    pub fn encode(&self, passes: usize, workgroups: u32) -> wgpu::CommandEncoder {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for _ in 0..passes {
            self.square.dispatch(&mut encoder.begin_compute_pass(&Default::default()), workgroups);
        }
        encoder
    }

    #[gpu_profile]
    pub fn submit(&self, encoder: wgpu::CommandEncoder) {
        self.queue.submit([encoder.finish()]);
    }
}
