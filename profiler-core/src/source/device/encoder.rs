//! The watched encoder.

use std::sync::{Arc, Mutex, MutexGuard};

use super::buffer::{Buffer, real, real_handle, real_transition};
use super::compute_pass::ComputePass;
use super::encoding::Encoding;
use super::forward::debug_as_name;
use super::misuse::real_geometry;
use super::render_pass::RenderPass;
use super::shaders::hash;
use super::sizes::texel_bytes;
use super::texture;
use super::watch::{Subject, Watch};
use crate::SpanKind;
use crate::platform::sync::lock;
use crate::platform::versions::identity;
use crate::timeline::HostKind;
use crate::wgpu::{self, TexelCopyBufferInfo, TexelCopyTextureInfo, custom::*};

pub(crate) struct Encoder(Arc<Mutex<Encoding>>);

debug_as_name!(Encoder);

impl Encoder {
    #[inline]
    pub(super) fn new(
        inner: DispatchCommandEncoder,
        watch: Arc<Watch>,
        label: Option<&str>,
    ) -> Self {
        Self(Arc::new(Mutex::new(Encoding::new(inner, watch, label))))
    }

    /// Locks the encoder's state, and marks it as `spoiled` if a pass is open.
    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, Encoding> {
        let mut encoding = lock(&self.0);
        // Only an open pass holds a second reference.
        encoding.spoiled |= Arc::strong_count(&self.0) > 1;
        encoding
    }

    /// Locks the state for a command that is not timed, and ends the open run of copies.
    fn untimed(&self) -> MutexGuard<'_, Encoding> {
        let mut encoding = self.lock();
        encoding.interrupt();
        encoding
    }

    /// Locks the state for a copy or a clear, and adds that command to a run.
    fn copying(
        &self,
        name: &'static str,
        bytes: impl Fn(&Watch) -> Option<u64>,
    ) -> MutexGuard<'_, Encoding> {
        let mut encoding = self.lock();
        encoding.command(SpanKind::Copy, name, &bytes);
        encoding
    }

    fn copying_texels(
        &self,
        texels: &TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) -> MutexGuard<'_, Encoding> {
        self.copying("copy", |_| texel_bytes(texels.texture.format(), texels.aspect, size))
    }
}

/// `size`, or else the number of bytes from `offset` to the end of the buffer.
fn length(watch: &Watch, buffer: &DispatchBuffer, offset: u64, size: Option<u64>) -> Option<u64> {
    size.or_else(|| watch.buffers.get(real(buffer))?.1.checked_sub(offset))
}

fn real_texels(texels: TexelCopyBufferInfo<'_>) -> TexelCopyBufferInfo<'_> {
    TexelCopyBufferInfo { buffer: real_handle(texels.buffer), ..texels }
}

impl CommandEncoderInterface for Encoder {
    fn begin_compute_pass(
        &self,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> DispatchComputePass {
        ComputePass::begin(&self.0, descriptor)
    }

    fn begin_render_pass(&self, descriptor: &wgpu::RenderPassDescriptor<'_>) -> DispatchRenderPass {
        DispatchRenderPass::custom(RenderPass::begin(&self.0, descriptor))
    }

    #[cfg(wgpu_31)]
    fn begin_ray_tracing_pass(
        &self,
        descriptor: &wgpu::RayTracingPassDescriptor<'_>,
    ) -> DispatchRayTracingPass {
        DispatchRayTracingPass::custom(super::ray_tracing_pass::RayTracingPass::begin(
            &self.0, descriptor,
        ))
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        let mut encoding = self.lock();
        let buffer = encoding.finish();
        encoding.snapshots.carry(buffer)
    }

    fn copy_buffer_to_buffer(
        &self,
        from: &DispatchBuffer,
        from_offset: u64,
        to: &DispatchBuffer,
        offset: u64,
        size: Option<u64>,
    ) {
        let encoding = self.copying("copy", |watch| length(watch, from, from_offset, size));
        if let Some(source) = from.as_custom::<Buffer>().filter(|source| source.is_upload) {
            let watch = &encoding.watch;
            let subject = || Subject {
                label: watch.buffers.get(real(to)).and_then(|(label, _)| label),
                bytes: size.unwrap_or(source.real.size().saturating_sub(from_offset)),
                key: hash((identity(real(to)), offset)),
            };
            watch.host_call(HostKind::WriteMapped, subject, || ());
        }
        encoding.inner.copy_buffer_to_buffer(real(from), from_offset, real(to), offset, size);
    }

    fn copy_buffer_to_texture(
        &self,
        from: TexelCopyBufferInfo<'_>,
        to: TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let encoding = self.copying_texels(&to, size);
        if from.buffer.as_custom::<Buffer>().is_some_and(|source| source.is_upload) {
            let watch = &encoding.watch;
            watch.host_call(HostKind::WriteMapped, || watch.texture_upload(&to, size), || ());
        }
        encoding.inner.copy_buffer_to_texture(real_texels(from), texture::real_texels(to), size);
    }

    fn copy_texture_to_buffer(
        &self,
        from: TexelCopyTextureInfo<'_>,
        to: TexelCopyBufferInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let from = TexelCopyTextureInfo { texture: &texture::copy_source(from.texture), ..from };
        self.copying_texels(&from, size).inner.copy_texture_to_buffer(from, real_texels(to), size);
    }

    fn copy_texture_to_texture(
        &self,
        from: TexelCopyTextureInfo<'_>,
        to: TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let from = TexelCopyTextureInfo { texture: &texture::copy_source(from.texture), ..from };
        let to = texture::real_texels(to);
        self.copying_texels(&to, size).inner.copy_texture_to_texture(from, to, size);
    }

    fn clear_texture(&self, texture: &DispatchTexture, range: &wgpu::ImageSubresourceRange) {
        self.copying("clear", |_| None).inner.clear_texture(texture::real_texture(texture), range);
    }

    fn clear_buffer(&self, buffer: &DispatchBuffer, offset: u64, size: Option<u64>) {
        self.copying("clear", |watch| length(watch, buffer, offset, size)).inner.clear_buffer(
            real(buffer),
            offset,
            size,
        );
    }

    fn build_acceleration_structures<'a>(
        &self,
        blas: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
        tlas: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        let (blas, tlas) = (Vec::from_iter(blas.map(real_geometry)), Vec::from_iter(tlas));
        let mut encoding = self.lock();
        encoding.command(SpanKind::Pass, "build acceleration structures", &|_| None);
        encoding.inner.build_acceleration_structures(&mut blas.iter(), &mut tlas.into_iter());
    }

    fn mark_acceleration_structures_built<'a>(
        &self,
        blas: &mut dyn Iterator<Item = &'a wgpu::Blas>,
        tlas: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        self.untimed().inner.mark_acceleration_structures_built(blas, tlas);
    }

    fn insert_debug_marker(&self, label: &str) {
        self.untimed().inner.insert_debug_marker(label);
    }

    fn push_debug_group(&self, label: &str) {
        let mut encoding = self.untimed();
        encoding.groups.push(label);
        encoding.inner.push_debug_group(label);
    }

    fn pop_debug_group(&self) {
        let mut encoding = self.untimed();
        encoding.groups.pop();
        encoding.inner.pop_debug_group();
    }

    fn write_timestamp(&self, set: &DispatchQuerySet, index: u32) {
        self.untimed().inner.write_timestamp(set, index);
    }

    fn resolve_query_set(
        &self,
        set: &DispatchQuerySet,
        first: u32,
        count: u32,
        to: &DispatchBuffer,
        offset: u64,
    ) {
        self.untimed().inner.resolve_query_set(set, first, count, real(to), offset);
    }

    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        textures: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTexture>>,
    ) {
        let textures = &mut textures.map(texture::real_transition);
        self.untimed().inner.transition_resources(&mut buffers.map(real_transition), textures);
    }
}
