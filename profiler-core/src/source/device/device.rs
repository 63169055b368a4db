//! The watched device, whose creations and waits are recorded.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::buffer::{self, Buffer};
use super::encoder::Encoder;
use super::forward::forward;
use super::misuse;
use super::objects::{Device, Lent, Role};
use super::shaders::KnownShader;
use super::sizes::texture_bytes;
use super::snapshot;
use super::table::label;
use super::watch::Subject;
use crate::platform::clock;
use crate::platform::errors::has_error;
use crate::platform::sync::lock;
use crate::record::slots::PAGE_SLOTS;
use crate::timeline::HostKind;
use crate::wgpu::{self, custom::*};

impl Device {
    /// Runs and records the creation of an object whose size is not tracked.
    fn small_object<R>(&self, kind: HostKind, name: Option<&str>, create: impl FnOnce() -> R) -> R {
        self.watch.host_call(kind, || Subject { label: label(name), ..Subject::default() }, create)
    }

    /// Makes a buffer or a texture, and records the call unless wgpu refuses it. The flag is true if
    /// wgpu accepted the resource and it is the program's, not the profiler's.
    ///
    /// Only an error scope shows a refusal, but the scope hides the error from the program. So a
    /// refused resource is created a second time outside the scope, where the program gets its error.
    fn resource<R>(&self, kind: HostKind, subject: Subject, create: impl Fn() -> R) -> (R, bool) {
        if self.watch.is_own {
            return (create(), false);
        }
        let start = clock::now();
        let resource = if cfg!(target_family = "wasm") {
            // The browser reports errors only later, so only a buffer's size is checked, against the
            // limit.
            let fits = kind != HostKind::Buffer || subject.bytes <= self.limits().max_buffer_size;
            fits.then(&create)
        } else {
            let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory];
            let [outer, inner] = filters.map(|filter| self.inner.push_error_scope(filter));
            let resource = create();
            let failed = [inner, outer].map(|scope| has_error(self.inner.pop_error_scope(scope)));
            Some(resource).filter(|_| failed == [false; 2])
        };
        let Some(resource) = resource else { return (create(), false) };
        if let Some(link) = self.watch.link() {
            link.record_host_call(kind, subject, start);
        }
        (resource, true)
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
        self.compile_shader(descriptor, checks)
    }

    unsafe fn create_shader_module_passthrough(
        &self,
        descriptor: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        let shader = KnownShader::passthrough(descriptor);
        let create = || unsafe { self.inner.create_shader_module_passthrough(descriptor) };
        self.watch.snapshots.noting(self.shader(shader, create), |known, it| known.passthrough(it))
    }

    fn create_compute_pipeline(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) -> DispatchComputePipeline {
        self.compile_compute_pipeline(descriptor)
    }

    fn create_render_pipeline(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        self.compile_render_pipeline(descriptor)
    }

    fn create_mesh_pipeline(
        &self,
        descriptor: &wgpu::MeshPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        self.compile_mesh_pipeline(descriptor)
    }

    #[cfg(wgpu_31)]
    fn create_ray_tracing_pipeline(
        &self,
        descriptor: &wgpu::RayTracingPipelineDescriptor<'_>,
    ) -> DispatchRayTracingPipeline {
        self.pipeline(label(descriptor.label), 0, || {
            self.inner.create_ray_tracing_pipeline(descriptor)
        })
    }

    fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        if let Role::Lender(Lent::Buffer(buffer)) = &self.role {
            return buffer.clone();
        }
        let label = label(descriptor.label);
        let subject = || Subject { label: label.clone(), bytes: descriptor.size, key: 0 };
        let (inner, is_made) =
            self.resource(HostKind::Buffer, subject(), || self.inner.create_buffer(descriptor));
        self.watch.buffers.insert(&inner, (label.clone(), descriptor.size));
        let is_source = buffer::is_upload_source(descriptor.usage);
        if is_made && descriptor.mapped_at_creation && !is_source {
            self.watch.host_call(HostKind::WriteMapped, subject, || ());
        }
        #[cfg(not(target_family = "wasm"))]
        if is_made {
            self.note_buffer(
                &inner,
                descriptor,
                crate::record::log::Allocation { label: label.clone(), bytes: descriptor.size },
            );
        }
        if is_made && buffer::is_mappable_storage(descriptor.usage) {
            self.watch.has_mappable_storage.store(true, Relaxed);
            self.watch.collector().iter().for_each(|it| lock(&it.info).mappable_storage = true);
        }
        // All of the profiler's own buffers are wrapped, so that a watched encoder can reach the real
        // buffer inside.
        if !buffer::is_wrapped(descriptor.usage) && !matches!(self.role, Role::Own(_)) {
            return inner;
        }
        let real = self.handle_of_buffer(&inner, descriptor);
        DispatchBuffer::custom(Buffer {
            inner,
            real,
            label,
            is_upload: is_source,
            watch: Arc::downgrade(&self.watch),
        })
    }

    fn create_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        if let Role::Lender(Lent::Texture(texture)) = &self.role {
            return texture.clone();
        }
        let (label, bytes) = (label(descriptor.label), texture_bytes(descriptor).unwrap_or(0));
        let subject = Subject { label: label.clone(), bytes, key: 0 };
        let create = || {
            snapshot::create_copyable_texture(self, descriptor).unwrap_or_else(|| {
                let real = self.inner.create_texture(descriptor);
                if cfg!(beneath) && !self.watch.is_own {
                    DispatchTexture::custom(self.wrap_texture(real, descriptor))
                } else {
                    real
                }
            })
        };
        let (texture, _is_made) = self.resource(HostKind::Texture, subject, create);
        if descriptor.usage.contains(wgpu::TextureUsages::RENDER_ATTACHMENT) {
            self.watch.may_render.store(true, Relaxed);
        }
        #[cfg(not(target_family = "wasm"))]
        if _is_made {
            self.note_texture(
                &texture,
                descriptor,
                crate::record::log::Allocation {
                    label: label.clone(),
                    bytes: super::sizes::least_texture_bytes(descriptor),
                },
            );
        }
        self.watch.texture_labels.insert(super::texture::real_texture(&texture), label);
        texture
    }

    fn create_bind_group(&self, descriptor: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        let group = self.small_object(HostKind::BindGroup, descriptor.label, || {
            misuse::with_real_bindings(descriptor, |descriptor| {
                let group = snapshot::create_bind_group(self, descriptor);
                #[cfg(not(any(wgpu_31, target_family = "wasm")))]
                self.note_bind_group(&group, descriptor);
                group
            })
        });
        #[cfg(feature = "counts")]
        self.watch.counter.get().into_iter().for_each(|it| it.note_bind_group(&group, descriptor));
        group
    }

    fn features(&self) -> wgpu::Features {
        let features = self.inner.features();
        #[cfg(feature = "counts")]
        if let Some(counter) = self.watch.counter.get() {
            return counter.headroom.hide_features(features);
        }
        features
    }

    fn limits(&self) -> wgpu::Limits {
        let limits = self.inner.limits();
        #[cfg(feature = "counts")]
        if let Some(counter) = self.watch.counter.get() {
            return counter.headroom.hide_limits(limits);
        }
        limits
    }

    fn create_bind_group_layout(
        &self,
        descriptor: &wgpu::BindGroupLayoutDescriptor<'_>,
    ) -> DispatchBindGroupLayout {
        #[cfg(feature = "counts")]
        if let Role::Lender(Lent::GroupLayout(layout)) = &self.role {
            return layout.clone();
        }
        let layout = self.small_object(HostKind::Layout, descriptor.label, || {
            self.inner.create_bind_group_layout(descriptor)
        });
        self.watch.snapshots.noting(layout, |known, it| known.group_layout(it, descriptor))
    }

    fn create_pipeline_layout(
        &self,
        descriptor: &wgpu::PipelineLayoutDescriptor<'_>,
    ) -> DispatchPipelineLayout {
        let layout = self.small_object(HostKind::Layout, descriptor.label, || {
            self.inner.create_pipeline_layout(descriptor)
        });
        #[cfg(feature = "counts")]
        self.watch.counter.get().into_iter().for_each(|it| it.note_layout(&layout, descriptor));
        self.watch.snapshots.noting(layout, |known, it| known.layout(it, descriptor))
    }

    fn create_sampler(&self, descriptor: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler {
        let sampler = self.small_object(HostKind::Sampler, descriptor.label, || {
            self.inner.create_sampler(descriptor)
        });
        self.watch.snapshots.noting(sampler, |known, it| known.sampler(it, descriptor))
    }

    fn create_render_bundle_encoder(
        &self,
        descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
    ) -> DispatchRenderBundleEncoder {
        let encoder = self.inner.create_render_bundle_encoder(descriptor);
        #[cfg(not(any(wgpu_29, target_family = "wasm")))]
        let encoder = DispatchRenderBundleEncoder::custom(super::bundle::BundleEncoder::new(
            encoder,
            descriptor,
            self.watch.clone(),
        ));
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
        let mut status = Err(wgpu::PollError::Timeout);
        let is_empty = self.watch.poll(how.is_wait(), &mut || {
            status = self.watch.callbacks.around(|| self.inner.poll(how.clone()));
            matches!(status, Ok(wgpu::PollStatus::QueueEmpty))
        });
        self.watch.after_poll(is_empty);
        status
    }

    fn set_device_lost_callback(&self, callback: BoxDeviceLostCallback) {
        let callback = self.watch.wrap_callback(|(reason, message)| callback(reason, message));
        self.inner
            .set_device_lost_callback(Box::new(|reason, message| callback((reason, message))));
    }

    fn destroy(&self) {
        // Read the timestamps first: a destroyed device gives none, even for work that is complete.
        #[cfg(not(target_family = "wasm"))]
        if let Some(collector) = self.watch.collector() {
            crate::readback::collect::read_unasked(&collector, std::time::Duration::from_secs(3));
        }
        self.watch.snapshots.finish();
        self.inner.destroy();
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
        fn adapter_info() -> wgpu::AdapterInfo;
        #[cfg(wgpu_31)]
        fn is_surface_supported(surface: &DispatchSurface => super::objects::real_surface) -> bool;
        fn create_external_texture(descriptor: &wgpu::ExternalTextureDescriptor<'_>, planes: &[&wgpu::TextureView])
            -> DispatchExternalTexture;
        fn create_blas(descriptor: &wgpu::CreateBlasDescriptor<'_>, sizes: wgpu::BlasGeometrySizeDescriptors)
            -> (Option<u64>, DispatchBlas);
        fn create_tlas(descriptor: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas;
        fn on_uncaptured_error(handler: Arc<dyn wgpu::UncapturedErrorHandler>);
        fn push_error_scope(filter: wgpu::ErrorFilter) -> u32;
        fn pop_error_scope(index: u32) -> Pin<Box<dyn PopErrorScopeFuture>>;
        fn get_internal_counters() -> wgpu::InternalCounters;
        fn generate_allocator_report() -> Option<wgpu::AllocatorReport>;
    }
}
