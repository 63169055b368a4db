//! What a counting device keeps: the program's shaders, layouts and bind groups, and the sink.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::super::table::Table;
use super::plan::{StageRegion, Twin};
use super::request::Headroom;
use crate::platform::clock;
use crate::platform::errors::ErrorScopes;
use crate::shader::source::Shader;
use crate::wgpu::{self, custom::*};

/// The label of every object that a counting run makes.
pub(super) const LABEL: Option<&str> = Some("gpu-profile counters");

/// Whether render pipelines are wrapped. A render bundle's real encoder would panic on a wrapped
/// pipeline, and on wgpu 29 and in the browser we cannot wrap that encoder to unwrap the pipeline.
pub(super) const WRAPS_RENDER_PIPELINES: bool = cfg!(not(any(wgpu_29, target_family = "wasm")));

/// One of the program's shader modules.
pub(crate) struct Module {
    pub(super) shader: Result<Shader, String>,
    pub(super) checks: wgpu::ShaderRuntimeChecks,
}

/// One of the program's pipeline layouts, with the parts from which a twin's layout is made.
pub(super) struct KnownLayout {
    pub serial: u64,
    pub groups: Vec<Option<wgpu::BindGroupLayout>>,
    pub immediate_size: u32,
}

/// The binding and the bytes of each buffer in a bind group.
pub(super) type BoundSizes = Arc<[(u32, u64)]>;

/// The state of a device in a counting run.
pub(crate) struct Counter {
    /// The profiler's own handle. Its use is not recorded, and it wraps each buffer so that the real
    /// buffer can be reached.
    pub(super) device: wgpu::Device,
    pub(super) real: DispatchDevice,
    pub headroom: Headroom,
    pub(super) is_software: bool,
    /// Whether the driver runs one workgroup after another, so that even a spin wait repeats exactly.
    pub(super) is_serial: bool,
    pub(super) modules: Table<Option<Arc<Module>>>,
    pub(super) layouts: Table<Arc<KnownLayout>>,
    pub(super) bound_sizes: Table<BoundSizes>,
    /// The twin of each of the program's render pipelines. Empty if [`WRAPS_RENDER_PIPELINES`].
    pub(super) render_pipelines: Table<Arc<Twin<DispatchRenderPipeline>>>,
    /// The largest sink so far. Bind groups keep the earlier ones alive.
    pub(super) sink: Mutex<Option<wgpu::Buffer>>,
}

impl Counter {
    pub fn new(device: wgpu::Device, real: DispatchDevice, headroom: Headroom) -> Arc<Self> {
        let info = real.adapter_info();
        let threads = std::env::var("LP_NUM_THREADS").unwrap_or_default();
        Arc::new(Self {
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            is_serial: info.name.contains("llvmpipe") && matches!(threads.trim(), "0" | "1"),
            device,
            real,
            headroom,
            modules: Table::default(),
            layouts: Table::default(),
            bound_sizes: Table::default(),
            render_pipelines: Table::default(),
            sink: Mutex::default(),
        })
    }

    /// Parses a shader. Call it before wgpu consumes the descriptor, and pass the result to
    /// [`note_module`](Self::note_module).
    pub fn read_module(
        &self,
        descriptor: &wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> Module {
        let read = || Shader::read(&descriptor.source, descriptor.label.unwrap_or_default());
        Module { shader: self.attempt(read).flatten(), checks }
    }

    /// Stores what `read_module` gave. `None` is for a passthrough module, which wgpu hands to the
    /// driver unread.
    pub fn note_module(&self, handle: &DispatchShaderModule, module: Option<Module>) {
        self.modules.insert(handle, module.map(Arc::new));
    }

    pub fn note_layout(
        &self,
        handle: &DispatchPipelineLayout,
        descriptor: &wgpu::PipelineLayoutDescriptor<'_>,
    ) {
        let groups = descriptor.bind_group_layouts.iter().map(|group| group.cloned()).collect();
        let (serial, immediate_size) = (clock::unique_id(), descriptor.immediate_size);
        self.layouts.insert(handle, Arc::new(KnownLayout { serial, groups, immediate_size }));
    }

    pub fn note_bind_group(
        &self,
        handle: &DispatchBindGroup,
        descriptor: &wgpu::BindGroupDescriptor<'_>,
    ) {
        let bytes = |binding: &wgpu::BufferBinding<'_>| {
            let rest = || binding.buffer.size().saturating_sub(binding.offset);
            binding.size.map_or_else(rest, u64::from)
        };
        let sizes = descriptor.entries.iter().filter_map(|entry| match &entry.resource {
            wgpu::BindingResource::Buffer(binding) => Some((entry.binding, bytes(binding))),
            wgpu::BindingResource::BufferArray(bindings) => {
                Some((entry.binding, bindings.iter().map(bytes).fold(0, u64::saturating_add)))
            }
            _ => None,
        });
        self.bound_sizes.insert(handle, sizes.collect());
    }

    /// Runs our own calls to wgpu so that neither their errors nor their panics reach the program. The
    /// `Err` is the reason to give in `Doubt::NotCounted`.
    pub(super) fn attempt<T>(&self, calls: impl FnOnce() -> T) -> Result<T, String> {
        let scopes = ErrorScopes::open(&self.device);
        let value = catch_unwind(AssertUnwindSafe(calls));
        let closed = std::pin::pin!(scopes.close());
        if let Poll::Ready(Some(error)) = closed.poll(&mut Context::from_waker(Waker::noop())) {
            let text = error.to_string();
            let cause = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
            return Err(format!("wgpu refused it with counters: {}", cause.trim()));
        }
        value.map_err(|_| "counting it caused a panic; please report this".into())
    }

    /// A bind group of the region that starts at `offset` in a real buffer.
    pub(super) fn bind_region<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        parts: impl Iterator<Item = StageRegion<'a>>,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> DispatchBindGroup {
        let entries = Vec::from_iter(parts.map(|part| wgpu::BindGroupEntry {
            binding: part.index as u32,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset: offset + part.offset,
                size: wgpu::BufferSize::new(part.size),
            }),
        }));
        let descriptor = wgpu::BindGroupDescriptor { label: LABEL, layout, entries: &entries };
        self.real.create_bind_group(&descriptor)
    }

    pub(super) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: LABEL,
            size,
            usage,
            mapped_at_creation,
        })
    }
}
