//! The watched device, whose creations and waits are recorded.

use std::pin::Pin;
use std::sync::Arc;

use super::buffer::{self, Buffer};
use super::encoder::Encoder;
use super::forward::forward;
use super::misuse;
use super::objects::{Device, Role};
use super::pipeline::{ComputePipeline, hash};
use super::sizes::texture_bytes;
use super::watch::{Shader, Subject, label, remember};
use crate::platform::sync::lock;
use crate::platform::versions::reused_identity;
use crate::readback::collect::calling_back;
use crate::record::slots::PAGE_SLOTS;
use crate::timeline::HostKind;
use crate::wgpu::{self, custom::*};

impl Device {
    fn shader(
        &self,
        shader: Shader,
        create: impl FnOnce() -> DispatchShaderModule,
    ) -> DispatchShaderModule {
        let subject = || Subject { label: shader.label.clone(), bytes: 0, key: shader.key };
        let module = self.watch.host_call(HostKind::Shader, subject, create);
        remember(&self.watch.shaders, reused_identity(&module), shader);
        module
    }

    fn pipeline<R>(
        &self,
        name: Option<&str>,
        key: impl FnOnce() -> u64,
        create: impl FnOnce() -> R,
    ) -> R {
        self.watch.host_call(
            HostKind::Pipeline,
            || Subject { label: label(name), bytes: 0, key: key() },
            create,
        )
    }

    fn render_key(&self, pipeline: &wgpu::RenderPipelineDescriptor<'_>) -> u64 {
        let vertex = &pipeline.vertex;
        let of_vertex = self
            .watch
            .shader(vertex.module)
            .stage_key(vertex.entry_point, &vertex.compilation_options);
        let of_fragment = pipeline.fragment.as_ref().map(|stage| {
            (
                self.watch
                    .shader(stage.module)
                    .stage_key(stage.entry_point, &stage.compilation_options),
                stage.targets,
            )
        });
        let state =
            (vertex.buffers, pipeline.primitive, &pipeline.depth_stencil, pipeline.multisample);
        let unknown = of_vertex == 0 || matches!(of_fragment, Some((0, _)));
        if unknown { 0 } else { hash((of_vertex, of_fragment, state)) }
    }
}

impl DeviceInterface for Device {
    fn create_command_encoder(
        &self,
        descriptor: &wgpu::CommandEncoderDescriptor<'_>,
    ) -> DispatchCommandEncoder {
        let inner = self.inner.create_command_encoder(descriptor);
        DispatchCommandEncoder::custom(Encoder::new(inner, self.watch.clone(), descriptor.label))
    }

    fn create_shader_module(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        self.shader(Shader::new(&descriptor), || {
            self.inner.create_shader_module(descriptor, checks)
        })
    }

    unsafe fn create_shader_module_passthrough(
        &self,
        descriptor: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        let shader = Shader { label: label(descriptor.label), ..Shader::default() };
        self.shader(shader, || unsafe { self.inner.create_shader_module_passthrough(descriptor) })
    }

    fn create_compute_pipeline(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) -> DispatchComputePipeline {
        let shader = self.watch.shader(descriptor.module);
        let name = self.watch.kernel_name(descriptor, &shader);
        let key = || shader.stage_key(descriptor.entry_point, &descriptor.compilation_options);
        let inner =
            self.pipeline(Some(&name), key, || self.inner.create_compute_pipeline(descriptor));
        DispatchComputePipeline::custom(ComputePipeline { inner, name })
    }

    fn create_render_pipeline(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        self.pipeline(
            descriptor.label,
            || self.render_key(descriptor),
            || self.inner.create_render_pipeline(descriptor),
        )
    }

    fn create_mesh_pipeline(
        &self,
        descriptor: &wgpu::MeshPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        self.pipeline(descriptor.label, || 0, || self.inner.create_mesh_pipeline(descriptor))
    }

    #[cfg(wgpu_31)]
    fn create_ray_tracing_pipeline(
        &self,
        descriptor: &wgpu::RayTracingPipelineDescriptor<'_>,
    ) -> DispatchRayTracingPipeline {
        self.pipeline(descriptor.label, || 0, || self.inner.create_ray_tracing_pipeline(descriptor))
    }

    fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        if let Role::Lender(buffer) = &self.role {
            return buffer.clone();
        }
        let label = label(descriptor.label);
        let subject = || Subject { label: label.clone(), bytes: descriptor.size, key: 0 };
        let inner = self
            .watch
            .host_call(HostKind::Buffer, subject, || self.inner.create_buffer(descriptor));
        self.watch.note_buffer(&inner, label.clone(), descriptor.size);
        // The profiler's own are wrapped so that a watched encoder can get at the real ones.
        if !buffer::is_staging(descriptor.usage) && !matches!(self.role, Role::Own(_)) {
            return inner;
        }
        let lender = Self {
            inner: self.inner.clone(),
            watch: self.watch.clone(),
            role: Role::Lender(inner.clone()),
        };
        let unmapped = wgpu::BufferDescriptor { mapped_at_creation: false, ..descriptor.clone() };
        let real = wgpu::Device::from_custom(lender).create_buffer(&unmapped);
        DispatchBuffer::custom(Buffer { inner, real, label, watch: Arc::downgrade(&self.watch) })
    }

    fn create_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        let subject = || Subject {
            label: label(descriptor.label),
            bytes: texture_bytes(descriptor).unwrap_or(0),
            key: 0,
        };
        self.watch.host_call(HostKind::Texture, subject, || self.inner.create_texture(descriptor))
    }

    fn create_bind_group(&self, descriptor: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        misuse::with_real_bindings(descriptor, |descriptor| {
            self.inner.create_bind_group(descriptor)
        })
    }

    fn create_render_bundle_encoder(
        &self,
        descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
    ) -> DispatchRenderBundleEncoder {
        let encoder = self.inner.create_render_bundle_encoder(descriptor);
        #[cfg(all(wgpu_31, not(target_family = "wasm")))]
        let encoder = DispatchRenderBundleEncoder::custom(misuse::bundle::BundleEncoder(encoder));
        encoder
    }

    fn create_query_set(&self, descriptor: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet {
        let set = self.inner.create_query_set(descriptor);
        if let (Role::Own(sets), PAGE_SLOTS..) = (&self.role, descriptor.count) {
            lock(&sets.0).push(set.clone());
        }
        set
    }

    fn poll(&self, how: wgpu::wgt::PollType<u64>) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let waits = how.is_wait();
        let poll = || calling_back(|| self.inner.poll(how));
        if waits { self.watch.host_call(HostKind::Wait, Subject::default, poll) } else { poll() }
    }

    #[cfg(wgpu_31)]
    fn queue(&self) -> DispatchQueue {
        match &self.role {
            Role::User(Some(queue)) => queue.clone(),
            _ => self.inner.queue(),
        }
    }

    unsafe fn create_pipeline_cache(
        &self,
        descriptor: &wgpu::PipelineCacheDescriptor<'_>,
    ) -> DispatchPipelineCache {
        unsafe { self.inner.create_pipeline_cache(descriptor) }
    }

    unsafe fn start_graphics_debugger_capture(&self) {
        unsafe { self.inner.start_graphics_debugger_capture() }
    }

    unsafe fn stop_graphics_debugger_capture(&self) {
        unsafe { self.inner.stop_graphics_debugger_capture() }
    }

    forward! {
        fn features() -> wgpu::Features;
        fn limits() -> wgpu::Limits;
        fn adapter_info() -> wgpu::AdapterInfo;
        #[cfg(wgpu_31)]
        fn is_surface_supported(surface: &DispatchSurface => super::objects::real_surface) -> bool;
        fn create_bind_group_layout(descriptor: &wgpu::BindGroupLayoutDescriptor<'_>) -> DispatchBindGroupLayout;
        fn create_pipeline_layout(descriptor: &wgpu::PipelineLayoutDescriptor<'_>) -> DispatchPipelineLayout;
        fn create_external_texture(descriptor: &wgpu::ExternalTextureDescriptor<'_>, planes: &[&wgpu::TextureView])
            -> DispatchExternalTexture;
        fn create_blas(descriptor: &wgpu::CreateBlasDescriptor<'_>, sizes: wgpu::BlasGeometrySizeDescriptors)
            -> (Option<u64>, DispatchBlas);
        fn create_tlas(descriptor: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas;
        fn create_sampler(descriptor: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler;
        fn set_device_lost_callback(callback: BoxDeviceLostCallback);
        fn on_uncaptured_error(handler: Arc<dyn wgpu::UncapturedErrorHandler>);
        fn push_error_scope(filter: wgpu::ErrorFilter) -> u32;
        fn pop_error_scope(index: u32) -> Pin<Box<dyn PopErrorScopeFuture>>;
        fn get_internal_counters() -> wgpu::InternalCounters;
        fn generate_allocator_report() -> Option<wgpu::AllocatorReport>;
        fn destroy();
    }
}
