//! Staging buffers, which are wrapped so that their mappings can be timed. No other of the user's is.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::forward::{debug_as_name, forward};
use super::watch::{Subject, Watch};
use crate::timeline::HostKind;
use crate::wgpu::{self, BufferUsages as Usage, custom::*};

pub(super) struct Buffer {
    pub inner: DispatchBuffer,
    /// The same, as descriptors want it.
    pub real: wgpu::Buffer,
    pub label: Option<Arc<str>>,
    /// Whether the host writes to it, so that a copy from it is an upload.
    pub is_upload: bool,
    pub watch: Weak<Watch>,
}

debug_as_name!(Buffer);

/// Whether such a buffer can be mapped, and otherwise only be copied.
pub(super) fn is_staging(usage: Usage) -> bool {
    let mappable = Usage::MAP_READ | Usage::MAP_WRITE;
    usage.intersects(mappable) && (mappable | Usage::COPY_SRC | Usage::COPY_DST).contains(usage)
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
        let subject = Subject {
            label: self.label.clone(),
            bytes: range.end.saturating_sub(range.start),
            key: 0,
        };
        let call =
            self.watch.upgrade().and_then(|watch| watch.begin_host_call(HostKind::Map, subject));
        let callback: BufferMapCallback = match call {
            Some(call) => Box::new(move |result| {
                drop(call);
                callback(result);
            }),
            None => callback,
        };
        self.inner.map_async(mode, range, callback);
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
