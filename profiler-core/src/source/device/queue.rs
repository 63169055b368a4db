//! The watched queue, which sees each submission and upload.

use std::cell::Cell;

use super::buffer::real;
use super::encoding::CommandBuffer;
use super::forward::forward;
use super::objects::Queue;
use super::shaders::hash;
use super::snapshot::Takes;
use super::texture::real_texels;
use super::watch::Subject;
use crate::platform::clock;
use crate::platform::sync::lock;
use crate::platform::versions::{Submission, identity};
use crate::record::recorder::is_recording;
use crate::timeline::HostKind;
use crate::wgpu::{self, custom::*};

thread_local! {
    /// When this thread last called `write_buffer_with`. The time to fill the view counts as upload
    /// time.
    static FILLING_SINCE: Cell<Option<u64>> = const { Cell::new(None) };
}

impl Queue {
    #[inline]
    fn upload(
        &self,
        buffer: &DispatchBuffer,
        offset: u64,
        bytes: usize,
        since: Option<u64>,
        write: impl FnOnce(&DispatchBuffer),
    ) {
        let buffer = real(buffer);
        let Some(link) = self.watch.link() else { return write(buffer) };
        let subject = Subject {
            label: self.watch.buffers.get(buffer).and_then(|(label, _)| label),
            bytes: bytes as u64,
            key: hash((identity(buffer), offset)),
        };
        let start = since.unwrap_or_else(clock::now);
        write(buffer);
        link.record_host_call(HostKind::WriteBuffer, subject, start);
    }
}

impl QueueInterface for Queue {
    fn submit(&self, commands: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> Submission {
        let (mut real, mut tickets, mut readbacks) = (Vec::new(), Vec::new(), Vec::new());
        #[cfg(feature = "counts")]
        let mut counted = Vec::new();
        // The user's iterator may encode as it goes, so it is drained before the submission is timed.
        let mut snapshots = Takes::default();
        for buffer in commands {
            let mut buffer = snapshots.unwrap(buffer);
            let parts =
                buffer.as_custom::<CommandBuffer>().and_then(|watched| lock(&watched.0).take());
            if let Some(parts) = parts {
                buffer = parts.inner;
                readbacks.extend(parts.readback);
                #[cfg(feature = "counts")]
                parts.ticket.awaits_counts();
                #[cfg(feature = "counts")]
                if let Some(counters) = parts.counters {
                    counted.push((counters, parts.ticket));
                    real.push(buffer);
                    continue;
                }
                tickets.push(parts.ticket);
            }
            real.push(buffer);
        }
        super::waiting::note_submission();
        self.watch.has_submitted.store(true, std::sync::atomic::Ordering::Relaxed);
        let submit = || self.watch.callbacks.around(|| self.inner.submit(&mut real.into_iter()));
        let subject = || Subject { key: clock::sample_thread_time(), ..Subject::default() };
        let submission = self.watch.host_call(HostKind::Submit, subject, submit);
        if !tickets.is_empty() {
            self.inner.on_submitted_work_done(Box::new(move || {
                let now = clock::now();
                tickets.into_iter().for_each(|ticket| ticket.done(now));
            }));
        }
        #[cfg(feature = "counts")]
        counted.into_iter().for_each(|(counters, ticket)| counters.map(ticket));
        for readback in readbacks {
            readback.map();
        }
        self.watch.snapshots.submitted(snapshots);
        submission
    }

    fn on_submitted_work_done(&self, callback: BoxSubmittedWorkDoneCallback) {
        let callback = self.watch.wrap_callback(|()| callback());
        self.inner.on_submitted_work_done(Box::new(|| callback(())));
    }

    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, data: &[u8]) {
        self.upload(buffer, offset, data.len(), None, |buffer| {
            self.inner.write_buffer(buffer, offset, data)
        });
    }

    fn create_staging_buffer(&self, size: wgpu::BufferSize) -> Option<DispatchQueueWriteBuffer> {
        FILLING_SINCE.set(is_recording().then(clock::now));
        self.inner.create_staging_buffer(size)
    }

    fn write_staging_buffer(
        &self,
        buffer: &DispatchBuffer,
        offset: u64,
        #[cfg(wgpu_31)] staged: DispatchQueueWriteBuffer,
        #[cfg(not(wgpu_31))] staged: &DispatchQueueWriteBuffer,
    ) {
        self.upload(buffer, offset, staged.len(), FILLING_SINCE.take(), |buffer| {
            self.inner.write_staging_buffer(buffer, offset, staged)
        });
    }

    fn write_texture(
        &self,
        to: wgpu::TexelCopyTextureInfo<'_>,
        data: &[u8],
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        let subject = || self.watch.texture_upload(&to, size);
        self.watch.host_call(HostKind::WriteTexture, subject, || {
            self.inner.write_texture(real_texels(to), data, layout, size)
        });
    }

    #[cfg(all(target_family = "wasm", not(target_os = "emscripten")))]
    fn copy_external_image_to_texture(
        &self,
        from: &wgpu::CopyExternalImageSourceInfo,
        to: wgpu::CopyExternalImageDestInfo<&wgpu::Texture>,
        size: wgpu::Extent3d,
    ) {
        let wgpu::CopyExternalImageDestInfo { texture, mip_level, origin, aspect, .. } = to;
        let texels = wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect };
        let subject = || self.watch.texture_upload(&texels, size);
        self.watch.host_call(HostKind::WriteTexture, subject, || {
            self.inner.copy_external_image_to_texture(from, to, size)
        });
    }

    #[cfg(not(wgpu_29))]
    fn present(&self, detail: &DispatchSurfaceOutputDetail) {
        self.watch.present(|| self.inner.present(detail));
    }

    #[cfg(wgpu_31)]
    fn present_with_damage(
        &self,
        detail: &DispatchSurfaceOutputDetail,
        damage: &[wgpu::wgt::Rect<u32>],
    ) {
        self.watch.present(|| self.inner.present_with_damage(detail, damage));
    }

    forward! {
        fn validate_write_buffer(buffer: &DispatchBuffer => real, offset: u64, size: wgpu::BufferSize) -> Option<()>;
        fn get_timestamp_period() -> f32;
        fn compact_blas(blas: &DispatchBlas) -> (Option<u64>, DispatchBlas);
    }
}
