//! GPU work for the programs, written for every supported wgpu.
#![allow(dead_code)]

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] += 1u;
}

@compute @workgroup_size(64)
fn churn(@builtin(global_invocation_id) id: vec3u) {
    for (var round = 0u; round < 20000u; round++) {
        values[id.x + 64u] = values[id.x + 64u] * 3u + round;
    }
}";

pub fn instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle())
}

pub fn adapter(instance: &wgpu::Instance) -> wgpu::Adapter {
    pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
}

pub struct Job {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    values: wgpu::Buffer,
}

impl Job {
    pub fn new(instance: &wgpu::Instance) -> Self {
        Self::on(pollster::block_on(adapter(instance).request_device(&Default::default())).unwrap())
    }

    pub fn on((device, queue): (wgpu::Device, wgpu::Queue)) -> Self {
        let values = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 1 << 16,
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        Self { device, queue, values }
    }

    /// Runs a kernel of [`SHADER`], and waits for it.
    pub fn run(&self, kernel: &str) {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = wgpu::ShaderModuleDescriptor { label: None, source };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(kernel),
            layout: None,
            module: &self.device.create_shader_module(module),
            entry_point: Some(kernel),
            compilation_options: Default::default(),
            cache: None,
        });
        let resource = self.values.as_entire_binding();
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let descriptor = wgpu::ComputePassDescriptor { label: Some(kernel), ..Default::default() };
        let mut pass = encoder.begin_compute_pass(&descriptor);
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(if kernel == "churn" { 200 } else { 1 }, 1, 1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    /// How often `add` has run, as the GPU tells.
    pub fn sum(&self) -> u8 {
        let (sender, receiver) = std::sync::mpsc::channel();
        let slice = self.values.slice(..4);
        wgpu::util::DownloadBuffer::read_buffer(&self.device, &self.queue, &slice, move |bytes| {
            sender.send(bytes.unwrap()[0]).unwrap();
        });
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        receiver.recv().unwrap()
    }
}
