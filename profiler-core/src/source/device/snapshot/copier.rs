//! Our own objects on a device: the shaders that read buffers, and the queries that time a dispatch.

use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::platform::collections::Map;
use crate::platform::errors::contained;
use crate::platform::quirks::Quirks;
use crate::platform::sync::lock;
use crate::record::recorder::Gpu;
use crate::source::device::buffer::{Buffer, real_handle};
use crate::source::device::pipeline::ComputePipeline;
use crate::wgpu::{self, custom::*};

pub(super) const LABEL: Option<&str> = Some("gpu-profile snapshot");

/// Each row of a reader's grid has this many invocations.
const ROW: u32 = 1 << 16;
const WORKGROUP: u32 = 64;

/// The size of the query set. Each timed snapshot takes two queries, which are never reused.
const QUERIES: u32 = wgpu::QUERY_SET_MAX_QUERIES;

/// A kernel of ours that copies one binding of the program's buffer into a buffer of ours.
#[derive(Clone, Copy)]
pub(super) enum Reader {
    Storage,
    /// Copies this many elements of 16 bytes from a uniform buffer.
    Vectors(u32),
    /// Copies this many words from a uniform buffer. The words are members of a struct, since a uniform
    /// array cannot have elements of 4 bytes.
    Words(u32),
    /// Reads no buffer, and writes the number of its own workgroups.
    Workgroups,
}

impl Reader {
    fn wgsl(self) -> String {
        let index = format!("let i = id.x + id.y * {ROW}u;");
        let (source, element, body) = match self {
            Self::Storage => (
                "var<storage> source: array<u32>;".into(),
                "u32",
                format!("{index} if i < arrayLength(&source) {{ copy[i] = source[i]; }}"),
            ),
            Self::Vectors(count) => (
                format!("var<uniform> source: array<vec4u, {count}>;"),
                "vec4u",
                format!("{index} if i < {count}u {{ copy[i] = source[i]; }}"),
            ),
            Self::Words(count) => {
                let (mut members, mut copies) = (String::new(), String::new());
                for word in 0..count {
                    let _ = write!(members, "w{word}_: u32, ");
                    let _ = write!(copies, "copy[{word}] = source.w{word}_; ");
                }
                let source = format!("var<uniform> source: Words; struct Words {{ {members} }}");
                (source, "u32", format!("if id.x == 0 {{ {copies} }}"))
            }
            Self::Workgroups => {
                return "@group(0) @binding(0) var<storage, read_write> copy: vec3u;
                    @compute @workgroup_size(1)
                    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) size: vec3u) {
                        if all(id == vec3u()) { copy = size; }
                    }"
                .into();
            }
        };
        format!(
            "@group(0) @binding(0) var<storage, read_write> copy: array<{element}>;
             @group(0) @binding(1) {source}
             @compute @workgroup_size({WORKGROUP})
             fn main(@builtin(global_invocation_id) id: vec3u) {{ {body} }}"
        )
    }
}

/// One dispatch of a [`Reader`].
pub(super) struct Read {
    pipeline: DispatchComputePipeline,
    group: DispatchBindGroup,
    workgroups: [u32; 2],
}

impl Read {
    pub fn bind(&self, pass: &mut DispatchComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, Some(&self.group), &[]);
    }

    pub fn encode(&self, pass: &mut DispatchComputePass) {
        self.bind(pass);
        pass.dispatch_workgroups(self.workgroups[0], self.workgroups[1], 1);
    }
}

/// Two adjacent timestamp queries.
pub(super) struct QueryPair {
    pub set: wgpu::QuerySet,
    pub real: DispatchQuerySet,
    pub first: u32,
}

/// A function that returns the real form of the query set that `Copier::device` made last.
pub(super) trait LastSet: Fn() -> Option<DispatchQuerySet> + wgpu::WasmNotSendSync {}
impl<F: Fn() -> Option<DispatchQuerySet> + wgpu::WasmNotSendSync> LastSet for F {}

/// Makes and caches the objects that a device's snapshots need.
pub(super) struct Copier {
    /// The profiler's own handle, whose use is not recorded.
    pub device: wgpu::Device,
    /// The real device, without a wrapper.
    pub real: DispatchDevice,
    /// Nanoseconds per timestamp tick.
    pub period: f64,
    /// Whether the driver takes timestamps late once it has drawn anything, as llvmpipe does.
    pub has_late_stamps: bool,
    last_set: Box<dyn LastSet>,
    /// The readers' pipelines, keyed by their WGSL.
    pipelines: Mutex<Map<String, wgpu::ComputePipeline>>,
    queries: Mutex<Option<(wgpu::QuerySet, DispatchQuerySet)>>,
    used_queries: AtomicU32,
}

/// The real form of a buffer that [`Copier::buffer`] made.
pub(super) fn real_buffer(buffer: &wgpu::Buffer) -> &DispatchBuffer {
    &buffer.as_custom::<Buffer>().expect("the profiler's own buffers are wrapped").inner
}

impl Copier {
    pub fn new(gpu: Gpu, real: DispatchDevice, last_set: Box<dyn LastSet>) -> Self {
        Self {
            period: gpu.queue.get_timestamp_period().into(),
            has_late_stamps: Quirks::of(&gpu.device.adapter_info(), gpu.device.features())
                .has_late_stamps,
            device: gpu.device,
            real,
            last_set,
            pipelines: Mutex::default(),
            queries: Mutex::default(),
            used_queries: AtomicU32::new(0),
        }
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let descriptor =
            wgpu::BufferDescriptor { label: LABEL, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    fn pipeline(&self, reader: Reader) -> wgpu::ComputePipeline {
        let wgsl = reader.wgsl();
        if let Some(pipeline) = lock(&self.pipelines).get(&wgsl) {
            return pipeline.clone();
        }
        let source = wgpu::ShaderSource::Wgsl(wgsl.as_str().into());
        let module =
            self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: LABEL, source });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: LABEL,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let _replaced = lock(&self.pipelines).insert(wgsl, pipeline.clone());
        pipeline
    }

    /// Prepares `reader` to copy `bytes` from an offset of one buffer to an offset of another.
    pub fn read(
        &self,
        reader: Reader,
        from: Option<(&wgpu::Buffer, u64)>,
        to: (&wgpu::Buffer, u64),
        bytes: u64,
    ) -> Read {
        let entries = [to].into_iter().chain(from).zip(0..).map(|((buffer, offset), binding)| {
            let (buffer, size) = (real_handle(buffer), wgpu::BufferSize::new(bytes));
            let resource =
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size });
            wgpu::BindGroupEntry { binding, resource }
        });
        let pipeline = self.pipeline(reader);
        let group = self.real.create_bind_group(&wgpu::BindGroupDescriptor {
            label: LABEL,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries.collect::<Vec<_>>(),
        });
        let invocations = match reader {
            Reader::Storage => (bytes / 4) as u32,
            Reader::Vectors(count) => count,
            Reader::Words(_) | Reader::Workgroups => 1,
        };
        let wrapped =
            pipeline.as_custom::<ComputePipeline>().expect("compute pipelines are wrapped");
        let workgroups = [invocations.min(ROW).div_ceil(WORKGROUP), invocations.div_ceil(ROW)];
        Read { pipeline: wrapped.inner.clone(), group, workgroups }
    }

    /// Two unused queries to time a dispatch with. `None` if the device cannot time it, or no query is
    /// left.
    pub fn queries(&self) -> Option<QueryPair> {
        // Metal resolves a query to zero in the submission that writes it, and has few query sets.
        let can_time = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
            && self.device.adapter_info().backend != wgpu::Backend::Metal;
        let next = |used| (can_time && used < QUERIES).then_some(used + 2);
        let first = self.used_queries.fetch_update(Relaxed, Relaxed, next).ok()?;
        // The lock is held across a call to wgpu, so that `last_set` returns this thread's set. That is
        // safe, since making a query set runs no callback.
        let mut queries = lock(&self.queries);
        if queries.is_none() {
            let ty = wgpu::QueryType::Timestamp;
            let descriptor = wgpu::QuerySetDescriptor { label: LABEL, ty, count: QUERIES };
            let set = contained(&self.device, || self.device.create_query_set(&descriptor))?;
            *queries = Some((set, (self.last_set)()?));
        }
        let (set, real) = queries.clone()?;
        Some(QueryPair { set, real, first })
    }

    /// Whether wgpu accepts what `encode` puts into an encoder. None of it runs.
    pub fn rehearse(&self, encode: impl FnOnce(&DispatchCommandEncoder)) -> bool {
        let rehearsal = || {
            let descriptor = wgpu::CommandEncoderDescriptor { label: LABEL };
            let mut encoder = self.real.create_command_encoder(&descriptor);
            encode(&encoder);
            drop(encoder.finish());
        };
        contained(&self.device, rehearsal).is_some()
    }
}
