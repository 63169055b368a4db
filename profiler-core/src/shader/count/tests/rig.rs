//! Runs a kernel as it is and with counters, and checks that both write the same.

use std::borrow::Cow;

use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, ShaderSource};

use crate::platform::versions::{mapped, test_adapter};
use crate::shader::count::{Decoder, Request, rewrite};
use crate::shader::source::Shader;
use crate::timeline::counts::{ShaderCounts, Stage};
use crate::timeline::{Metric, Metrics};

/// The words of `input`, which holds 0, 1, 2 and so on, and of `output`.
const WORDS: u32 = 1 << 16;

/// One line, so that the text after it starts on line 1.
pub const BUFFERS: &str = "@group(0) @binding(0) var<storage> input: array<u32>; \
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;";

pub const REQUEST: Request<'static> = Request {
    stage: Stage::Compute,
    entry_point: None,
    constants: &[],
    group: 1,
    binding: 0,
    shards: 4,
    may_test_depth_early: false,
};

pub struct Rig {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

pub struct Outcome {
    pub counts: ShaderCounts,
    pub output: Vec<u32>,
    pub shader: Shader,
    pub decoder: Decoder,
    pub bytes: Vec<u8>,
}

impl Outcome {
    pub fn total(&self, metric: Metric) -> u64 {
        self.counts.totals.get(metric).unwrap()
    }

    /// The counts of the one line that contains `text`.
    pub fn line(&self, text: &str) -> &Metrics {
        let lines = (1..).zip(self.shader.text.text.lines());
        let found: Vec<u32> =
            lines.filter(|line| line.1.contains(text)).map(|line| line.0).collect();
        assert_eq!(found.len(), 1, "{text} in {}", self.shader.text.text);
        let line = self.counts.lines.iter().find(|line| line.0 == found[0]);
        &line.unwrap_or_else(|| panic!("{text} has no counts: {:?}", self.counts.lines)).1
    }
}

/// A kernel whose `body` has `i` as its global index and `lane` as its index in the workgroup.
pub fn kernel(items: &str, size: &str, body: &str) -> ShaderSource<'static> {
    let parameters =
        "@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32";
    let head = format!("@compute @workgroup_size({size}) fn main({parameters})");
    ShaderSource::Wgsl(format!("{BUFFERS}\n{items}\n{head} {{\nlet i = id.x;\n{body}\n}}").into())
}

impl Rig {
    pub fn new() -> Self {
        let adapter = test_adapter(wgpu::Instance::new);
        let required_features =
            wgpu::Features::VERTEX_WRITABLE_STORAGE | wgpu::Features::SHADER_EARLY_DEPTH_TEST;
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        Self { device, queue }
    }

    /// Runs `body` in workgroups of 64.
    pub fn body(&self, body: &str, workgroups: u32) -> Outcome {
        self.run(kernel("", "64", body), &[], &[[workgroups, 1, 1]])
    }

    pub fn run(
        &self,
        source: ShaderSource<'_>,
        constants: &[(&str, f64)],
        dispatches: &[[u32; 3]],
    ) -> Outcome {
        let outcome = self.count(&source, constants, dispatches, Decoder::size);
        let plain = self.dispatch(source, constants, dispatches, None);
        assert!(plain == outcome.output, "the outputs differ:\n{}", outcome.shader.text.text);
        outcome
    }

    /// Runs only the kernel that counts, with a binding of `size`.
    pub fn count(
        &self,
        source: &ShaderSource<'_>,
        constants: &[(&str, f64)],
        dispatches: &[[u32; 3]],
        size: fn(&Decoder) -> u64,
    ) -> Outcome {
        let shader = Shader::read(source, "test").unwrap();
        let rewritten = rewrite(&shader, &Request { constants, ..REQUEST }).unwrap();
        let counters = self.buffer(&vec![0; size(&rewritten.decoder) as usize]);
        let source = ShaderSource::Naga(Cow::Owned(rewritten.module));
        let output = self.dispatch(source, constants, dispatches, Some(&counters));
        let (decoder, bytes) = (rewritten.decoder, self.read(&counters));
        Outcome { counts: decoder.decode(&bytes), output, shader, decoder, bytes }
    }

    pub fn dispatch(
        &self,
        source: ShaderSource<'_>,
        constants: &[(&str, f64)],
        dispatches: &[[u32; 3]],
        counters: Option<&wgpu::Buffer>,
    ) -> Vec<u32> {
        let input = self.buffer(bytemuck::cast_slice(&(0..WORDS).collect::<Vec<_>>()));
        let output = self.buffer(&vec![0; 4 * WORDS as usize]);
        let layouts = [&[true, false][..], &[false]].map(|read_only| self.layout(read_only));
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layouts[0]), counters.and(Some(&layouts[1]))],
            ..Default::default()
        });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &self.module(source),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &self.bind(&layouts[0], &[&input, &output]), &[]);
        if let Some(counters) = counters {
            pass.set_bind_group(1, &self.bind(&layouts[1], &[counters]), &[]);
        }
        dispatches.iter().for_each(|&[x, y, z]| pass.dispatch_workgroups(x, y, z));
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.read(&output).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    fn layout(&self, read_only: &[bool]) -> wgpu::BindGroupLayout {
        let entry = |(binding, &read_only)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries = &(0..).zip(read_only).map(entry).collect::<Vec<_>>();
        self.device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
    }

    pub fn module(&self, source: ShaderSource<'_>) -> wgpu::ShaderModule {
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    pub fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        buffers: &[&wgpu::Buffer],
    ) -> wgpu::BindGroup {
        let entries = (0..).zip(buffers).map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let entries = &entries.collect::<Vec<_>>();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    pub fn buffer(&self, contents: &[u8]) -> wgpu::Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    pub fn read(&self, buffer: &wgpu::Buffer) -> Vec<u8> {
        let staging = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size());
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped(&staging, buffer.size()).unwrap().to_vec()
    }
}
