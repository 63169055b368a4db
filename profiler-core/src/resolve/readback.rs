//! Brings the timestamps of completed batches to the host.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Done;
use super::layout::{Layout, Values};
use super::stamps::Decoded;
use crate::compat::{Local, contained};
use crate::host::{self, lock};
use crate::shared::{Gpu, Shared};
use crate::{Reason, wgpu};

const MAX_SPARE_BUFFERS: usize = 4;

/// A buffer to resolve into, and one to map.
pub(super) struct Buffers {
    resolved: Local<wgpu::Buffer>,
    pub mapped: Local<wgpu::Buffer>,
}

impl Buffers {
    pub fn new(device: &wgpu::Device, bytes: u64) -> Self {
        use wgpu::BufferUsages as Usage;
        let buffer = |usage| {
            Local::new(device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("gpu-profile"),
                size: bytes.next_power_of_two().max(4096),
                usage,
                mapped_at_creation: false,
            }))
        };
        Self {
            resolved: buffer(Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            mapped: buffer(Usage::MAP_READ | Usage::COPY_DST),
        }
    }

    /// The commands that copy queries to the mappable buffer, each range to its offset.
    ///
    /// Some Vulkan drivers give zeros where the copy shares the resolve's command buffer. One encoder
    /// is enough all the same: wgpu gives the resolve of another encoder's queries one of its own.
    pub fn fetch<'a>(
        &self,
        mut encoder: wgpu::CommandEncoder,
        ranges: impl Iterator<Item = (&'a wgpu::QuerySet, Range<u32>, u64)>,
        bytes: u64,
    ) -> wgpu::CommandBuffer {
        for (set, queries, offset) in ranges {
            encoder.resolve_query_set(set, queries, &self.resolved, offset);
        }
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.mapped, 0, bytes);
        encoder.finish()
    }
}

/// A readback under way. Dropping it ends it, and whatever it has not read by then is lost.
struct Readback {
    shared: Arc<Shared>,
    number: u64,
    done: Vec<Done>,
    layout: Layout,
}

/// Starts reading back all completed work, without waiting for it.
pub(super) fn start(shared: &Arc<Shared>) {
    let mut waiting = lock(&shared.resolver.waiting);
    if waiting.done.is_empty() {
        return;
    }
    let capacity = waiting.done.len();
    let done = std::mem::replace(&mut waiting.done, Vec::with_capacity(capacity));
    waiting.readbacks += 1;
    let number = waiting.readbacks;
    waiting.in_flight.push(number);
    (waiting.slots, waiting.started_at) = (0, host::now());
    let spare = waiting.spare.pop();
    drop(waiting);

    let layout = Layout::new(done.iter().flat_map(|done| done.batch.runs()));
    let readback = Readback { shared: shared.clone(), number, done, layout };
    if let Some(gpu) = shared.gpu().filter(|_| readback.layout.bytes > 0) {
        readback.submit(&gpu, spare);
    }
}

impl Readback {
    fn submit(self, gpu: &Gpu, spare: Option<Buffers>) -> Option<()> {
        let (device, bytes) = (&gpu.device, self.layout.bytes);
        let with_set =
            |(first, queries, offset)| Some((self.shared.pool.set_of(first)?, queries, offset));
        let ranges: Vec<_> = self.layout.ranges().map(with_set).collect::<Option<_>>()?;
        let (buffers, commands) = contained(device, || {
            let buffers = spare.filter(|spare| spare.mapped.size() >= bytes);
            let buffers = buffers.unwrap_or_else(|| Buffers::new(device, bytes));
            let ranges =
                ranges.iter().map(|(set, queries, offset)| (&*set.0, queries.clone(), *offset));
            let commands = buffers.fetch(self.shared.resolver.encoder.take(device), ranges, bytes);
            (buffers, commands)
        })?;
        gpu.queue.submit([commands]);
        let mapped = buffers.mapped.clone();
        #[cfg(test)]
        if FAIL_NEXT_MAP.take() {
            mapped.destroy();
        }
        contained(device, || {
            mapped.map_async(wgpu::MapMode::Read, ..bytes, move |result| {
                if result.is_ok() {
                    self.read(buffers);
                }
            });
        })
    }

    fn read(mut self, buffers: Buffers) -> Option<()> {
        let shared = self.shared.clone();
        let gpu = shared.gpu()?;
        let view = buffers.mapped.get_mapped_range(..self.layout.bytes).ok()?;
        let values = self.layout.read(&view);
        drop(view);
        let reusable = contained(&gpu.device, || {
            buffers.mapped.unmap();
            shared.resolver.encoder.refill(&gpu.device);
        })
        .is_some();

        settle(&shared, std::mem::take(&mut self.done), &values);

        let mut waiting = lock(&shared.resolver.waiting);
        if reusable && !waiting.closed && waiting.spare.len() < MAX_SPARE_BUFFERS {
            waiting.spare.push(buffers);
        }
        Some(())
    }
}

/// Turns the batches into spans, and recycles them and their slots.
fn settle(shared: &Shared, mut done: Vec<Done>, values: &Values) {
    // The decoder stays locked, so that readbacks enter the ledgers one at a time.
    let mut decoder = lock(&shared.resolver.decoder);
    let mut readings = decoder.decode(&mut done, values);
    let clock = decoder.aligner.take();
    shared.resolver.resolution.store(decoder.resolution(), Relaxed);
    shared.pool.take_back(done.iter().flat_map(|done| done.batch.runs()));

    let lane_of = |reading: &Decoded| &done[reading.batch as usize].lane;
    let order = |reading: &Decoded| {
        (Arc::as_ptr(lane_of(reading)), reading.times.map_or(0, |(start, _)| start))
    };
    if !readings.is_sorted_by_key(order) {
        readings.sort_by_key(order);
    }
    let mut rest = &readings[..];
    while let Some(lane) = rest.first().map(lane_of) {
        let count = rest.partition_point(|reading| Arc::ptr_eq(lane_of(reading), lane));
        let mut state = lane.lock();
        state.ledger.spans.reserve(count * 2);
        for reading in &rest[..count] {
            let batch = &done[reading.batch as usize].batch;
            batch.settle(&batch.marks[reading.mark as usize], reading.times, &mut state.ledger);
        }
        // Under the same lock, or another thread could hand these spans on without their clock.
        shared.hand_on_with(lane, &mut state, clock.clone());
        rest = &rest[count..];
    }
    decoder.recycle(readings);
    drop(decoder);

    let mut done = done.into_iter().peekable();
    while let Some(Done { lane, batch, .. }) = done.next() {
        let batches = &mut lane.lock().batches;
        batches.recycle(batch);
        while let Some(next) = done.next_if(|next| Arc::ptr_eq(&next.lane, &lane)) {
            batches.recycle(next.batch);
        }
    }
}

impl Drop for Readback {
    fn drop(&mut self) {
        let resolver = &self.shared.resolver;
        for Done { lane, batch, .. } in &mut self.done {
            lane.lock().give_up(batch, Reason::ReadFailed);
            self.shared.hand_on(lane);
        }
        // Slots whose values went unread are not used again: a later write to one that never ran
        // could not be told from one that did.
        let mut waiting = lock(&resolver.waiting);
        waiting.in_flight.retain(|&number| number != self.number);
        let wakers = std::mem::take(&mut waiting.wakers);
        drop(waiting);
        wakers.into_iter().for_each(std::task::Waker::wake);
    }
}

#[cfg(test)]
thread_local! {
    /// No public call makes just one map fail.
    pub(super) static FAIL_NEXT_MAP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(test)]
mod tests {
    use crate::{Profiler, Reason, always_profiled, wgpu};

    #[always_profiled]
    fn work(encoder: &mut wgpu::CommandEncoder) {
        encoder.begin_compute_pass(&Default::default());
    }

    #[test]
    fn a_failed_map_loses_only_its_own_spans() {
        let (device, queue) = crate::compat::test_device();
        let profiler = Profiler::attach(&device, &queue).unwrap();
        let _binding = profiler.bind();
        let outcomes = [false, true, false].map(|fail| {
            let mut encoder = device.create_command_encoder(&Default::default());
            work(&mut encoder);
            queue.submit([encoder.finish()]);
            super::FAIL_NEXT_MAP.set(fail);
            profiler.collect().unwrap().spans().map(|span| span.not_measured()).collect::<Vec<_>>()
        });
        assert_eq!(outcomes, [[None; 2], [Some(Reason::ReadFailed); 2], [None; 2]]);
    }
}
