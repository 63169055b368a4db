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

#[inline]
pub(super) fn real_handle(buffer: &wgpu::Buffer) -> &wgpu::Buffer {
    buffer.as_custom::<Buffer>().map_or(buffer, |watched| &watched.real)
}

pub(super) fn real_transition(
    transition: wgpu::BufferTransition<&DispatchBuffer>,
) -> wgpu::BufferTransition<&DispatchBuffer> {
    wgpu::BufferTransition { buffer: real(transition.buffer), ..transition }
}

/// Hands `create` the descriptor with real buffers. A staging buffer cannot be bound, but wgpu must
/// get to say so.
pub(super) fn with_real_bindings<R>(
    descriptor: &wgpu::BindGroupDescriptor<'_>,
    create: impl FnOnce(&wgpu::BindGroupDescriptor<'_>) -> R,
) -> R {
    use wgpu::BindingResource as Resource;
    fn bindings<'a, 'b>(entry: &'b wgpu::BindGroupEntry<'a>) -> &'b [wgpu::BufferBinding<'a>] {
        match &entry.resource {
            Resource::Buffer(binding) => std::slice::from_ref(binding),
            Resource::BufferArray(bindings) => bindings,
            _ => &[],
        }
    }
    let mut all = descriptor.entries.iter().flat_map(bindings);
    if all.all(|binding| binding.buffer.as_custom::<Buffer>().is_none()) {
        return create(descriptor);
    }
    let unwrap = |entry| -> Vec<_> {
        bindings(entry)
            .iter()
            .map(|binding| wgpu::BufferBinding { buffer: real_handle(binding.buffer), ..*binding })
            .collect()
    };
    let lists: Vec<_> = descriptor.entries.iter().map(unwrap).collect();
    let entries = descriptor.entries.iter().zip(&lists).map(|(entry, list)| wgpu::BindGroupEntry {
        binding: entry.binding,
        resource: match &entry.resource {
            Resource::Buffer(_) => Resource::Buffer(list[0].clone()),
            Resource::BufferArray(_) => Resource::BufferArray(list),
            other => other.clone(),
        },
    });
    create(&wgpu::BindGroupDescriptor { entries: &entries.collect::<Vec<_>>(), ..*descriptor })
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
