//! Runs a test in a process of its own that counts, and gives it a kernel with known counts.

use std::process::Command;

use gpu_profile::Timeline;
use gpu_profile::timeline::{Doubt, Metric};
use gpu_profile::wgpu::{self, BufferUsages as Usage, Features, util::DeviceExt};

use crate::rig::{Gpu, Kind, adapter, take_turn};

/// Runs `body` in a child process with `GPU_PROFILE_COUNTS=on`, and returns its standard error. In
/// that child it returns `None`. `body` must be a closure in a test function.
pub fn counting(body: impl FnOnce()) -> Option<String> {
    if std::env::var_os("GPU_PROFILE_COUNTS").is_some() {
        body();
        return None;
    }
    take_turn();
    let (_, test) = std::any::type_name_of_val(&body).split_once("::").unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", test.trim_end_matches("::{{closure}}"), "--nocapture"]);
    let output = child.env("GPU_PROFILE_COUNTS", "on").env("LP_NUM_THREADS", "2").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}\n{stderr}");
    Some(stderr)
}

/// A device with wgpu's default limits, and with immediates.
pub fn open(watched: bool) -> Gpu {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: Features::IMMEDIATES | gpu_profile::features(adapter(watched)),
        required_limits: wgpu::Limits { max_immediate_size: 16, ..Default::default() },
        ..Default::default()
    };
    Gpu::requested(adapter(watched), Kind { watched, full: true }, &descriptor)
}

/// Runs `work` on a plain device and on a counting one, where it must return the same.
#[track_caller]
pub fn on_both<R: PartialEq + std::fmt::Debug>(work: impl Fn(&Gpu) -> R) -> (R, Timeline) {
    let expected = work(&open(false));
    let gpu = open(true);
    let profiler = gpu.attach();
    assert_eq!(work(&gpu), expected);
    (expected, profiler.collect().unwrap())
}

/// The invocations in a workgroup of [`SCALE`].
pub const WIDTH: u64 = 64;
/// The elements in the buffers of a [`Scale`].
pub const ELEMENTS: u64 = 4 * WIDTH;

/// Each invocation reads 4 bytes, does 2 flops on line 7, and writes 4 bytes.
pub const SCALE: &str = "@group(0) @binding(0) var<storage> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> sink: array<f32>;
override FACTOR = 2.0;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    sink[id.x] = source[id.x] * FACTOR + 1.0;
}";

pub fn wgsl(text: &str) -> wgpu::ShaderSource<'_> {
    wgpu::ShaderSource::Wgsl(text.into())
}

pub fn module(gpu: &Gpu, source: wgpu::ShaderSource<'_>) -> wgpu::ShaderModule {
    gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

pub fn pipeline(
    gpu: &Gpu,
    label: &str,
    source: wgpu::ShaderSource<'_>,
    layout: Option<&wgpu::PipelineLayout>,
    constants: &[(&str, f64)],
) -> wgpu::ComputePipeline {
    gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(label),
        layout,
        module: &module(gpu, source),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    })
}

pub fn filled<T: bytemuck::Pod>(gpu: &Gpu, values: &[T]) -> wgpu::Buffer {
    let usage = Usage::STORAGE | Usage::UNIFORM | Usage::INDIRECT | Usage::COPY_SRC;
    let contents = bytemuck::cast_slice(values);
    gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents,
        usage,
    })
}

pub fn floats(gpu: &Gpu, buffer: &wgpu::Buffer) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&gpu.read(buffer))
}

/// Storage buffers from binding 0 on, each read-only or not.
pub fn group_layout(
    gpu: &Gpu,
    visibility: wgpu::ShaderStages,
    read_only: &[bool],
) -> wgpu::BindGroupLayout {
    let entries = (0..).zip(read_only).map(|(binding, &read_only)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    });
    let entries = &Vec::from_iter(entries);
    gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
}

pub fn layout(
    gpu: &Gpu,
    bind_group_layouts: &[Option<&wgpu::BindGroupLayout>],
    immediate_size: u32,
) -> wgpu::PipelineLayout {
    let descriptor =
        wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts, immediate_size };
    gpu.device.create_pipeline_layout(&descriptor)
}

pub fn group(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    buffers: &[&wgpu::Buffer],
) -> wgpu::BindGroup {
    let entries = &Vec::from_iter((0..).zip(buffers).map(|(binding, buffer)| {
        wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
    }));
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

/// A pipeline like [`SCALE`] with its buffers. The source holds 0, 1, 2 and so on.
pub struct Scale {
    pub pipeline: wgpu::ComputePipeline,
    pub group: wgpu::BindGroup,
    pub sink: wgpu::Buffer,
}

impl Scale {
    /// Its kernel is named `scale`.
    pub fn new(gpu: &Gpu) -> Self {
        Self::of(gpu, pipeline(gpu, "scale", wgsl(SCALE), None, &[]), 0)
    }

    /// The pipeline has its buffers in the group `index`.
    pub fn of(gpu: &Gpu, pipeline: wgpu::ComputePipeline, index: u32) -> Self {
        let source = Vec::from_iter((0..ELEMENTS).map(|index| index as f32));
        let (source, sink) = (filled(gpu, &source), filled(gpu, &[0_f32; ELEMENTS as usize]));
        let group = group(gpu, &pipeline.get_bind_group_layout(index), &[&source, &sink]);
        Self { pipeline, group, sink }
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, workgroups: u32) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }

    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder, workgroups: u32) {
        self.dispatch(&mut encoder.begin_compute_pass(&Default::default()), workgroups);
    }

    pub fn run(&self, gpu: &Gpu, workgroups: u32) {
        gpu.run(|encoder| self.encode(encoder, workgroups));
    }
}

/// A count of the function with this name, or else of all stages of the pipeline.
pub fn count(timeline: &Timeline, name: &str, metric: Metric) -> Option<u64> {
    let counts = timeline.counts();
    let stages = counts.kernels().iter().filter(|kernel| kernel.name() == name);
    match counts.function(name) {
        Some(function) => function.metrics().get(metric),
        None => stages.filter_map(|stage| stage.metrics().get(metric)).reduce(|a, b| a + b),
    }
}

/// Asserts that this kernel or function has the counts of `workgroups` of [`SCALE`].
#[track_caller]
pub fn assert_scaled(timeline: &Timeline, name: &str, workgroups: u64) {
    let metrics = [Metric::Invocations, Metric::Flops, Metric::StorageRead, Metric::StorageWritten];
    let expected = [1, 2, 4, 4].map(|each| Some(each * WIDTH * workgroups));
    let found = metrics.map(|metric| count(timeline, name, metric));
    assert_eq!(found, expected, "{name} in\n{}", timeline.summary());
}

/// Asserts that this pipeline has no counts, for a reason that contains `reason`.
#[track_caller]
pub fn assert_not_counted(timeline: &Timeline, name: &str, reason: &str) {
    let counts = timeline.counts();
    let kernel = counts.kernel(name).unwrap();
    let is_it = matches!(kernel.doubt(), Some(Doubt::NotCounted(why)) if why.contains(reason));
    assert!(is_it && kernel.metrics().is_empty(), "{kernel:?}");
}
