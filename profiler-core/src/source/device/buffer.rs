//! Mappable buffers, which are wrapped so that we see their mappings. Other buffers are not wrapped.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::forward::{debug_as_name, forward};
use super::shaders::hash;
use super::watch::{Subject, Watch};
use crate::platform::versions::identity;
use crate::timeline::HostKind;
use crate::wgpu::{self, BufferUsages as Usage, custom::*};

pub(super) struct Buffer {
    pub inner: DispatchBuffer,
    /// `inner` as wgpu's public type, which descriptors take.
    pub real: wgpu::Buffer,
    pub label: Option<Arc<str>>,
    /// Whether `is_upload_source` holds for the buffer, so that a copy from it counts as an upload.
    pub is_upload: bool,
    pub watch: Weak<Watch>,
}

debug_as_name!(Buffer);

/// Whether a buffer with these usages is wrapped.
pub(super) fn is_wrapped(usage: Usage) -> bool {
    // On wgpu 29 and in the browser we cannot unwrap what goes into a render bundle.
    let may_go_unseen = cfg!(any(wgpu_29, target_family = "wasm"))
        && usage.intersects(Usage::VERTEX | Usage::INDEX | Usage::INDIRECT);
    usage.intersects(Usage::MAP_READ | Usage::MAP_WRITE) && !may_go_unseen
}

pub(super) fn is_mappable_storage(usage: Usage) -> bool {
    usage.contains(Usage::STORAGE) && usage.intersects(Usage::MAP_READ | Usage::MAP_WRITE)
}

/// Whether a buffer with this usage is only written by the host and then copied from. Its uploads are
/// measured by the copies and not by the mappings, since a staging belt maps far more than it fills.
pub(super) fn is_upload_source(usage: Usage) -> bool {
    usage == Usage::MAP_WRITE | Usage::COPY_SRC
}

#[inline]
pub(super) fn real(buffer: &DispatchBuffer) -> &DispatchBuffer {
    buffer.as_custom::<Buffer>().map_or(buffer, |watched| &watched.inner)
}

#[cfg(not(wgpu_29))]
pub(super) fn real_if_any(buffer: Option<&DispatchBuffer>) -> Option<&DispatchBuffer> {
    buffer.map(real)
}

#[inline]
pub(super) fn real_handle(buffer: &wgpu::Buffer) -> &wgpu::Buffer {
    buffer.as_custom::<Buffer>().map_or(buffer, |watched| &watched.real)
}

pub(super) fn real_transition(
    transition: wgpu::BufferTransition<&DispatchBuffer>,
) -> wgpu::BufferTransition<&DispatchBuffer> {
    wgpu::BufferTransition { buffer: real(transition.buffer), ..transition }
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, range: Range<u64>, callback: BufferMapCallback) {
        let Some(watch) = self.watch.upgrade() else {
            return self.inner.map_async(mode, range, callback);
        };
        let bytes = range.end.saturating_sub(range.start);
        let subject = |key| Subject { label: self.label.clone(), bytes, key };
        if mode == wgpu::MapMode::Write && !self.is_upload {
            let place = || hash((identity(&self.inner), range.start));
            watch.host_call(HostKind::WriteMapped, || subject(place()), || ());
        }
        let (call, callback) =
            (watch.begin_host_call(HostKind::Map, subject(0)), watch.wrap_callback(callback));
        self.inner.map_async(
            mode,
            range,
            Box::new(move |result| {
                drop(call);
                callback(result);
            }),
        );
    }

    forward! {
        #[cfg(wgpu_29)]
        fn get_mapped_range(range: Range<u64>) -> DispatchBufferMappedRange;
        #[cfg(not(wgpu_29))]
        fn get_mapped_range(range: Range<u64>) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError>;
        fn unmap();
        fn destroy();
        #[cfg(wgpu_31)]
        fn size() -> u64;
        #[cfg(wgpu_31)]
        fn usage() -> Usage;
    }
}
