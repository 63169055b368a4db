//! Compares the clocks on purpose, with empty passes whose submission and completion are timed.
#![cfg(not(target_family = "wasm"))]

use std::sync::mpsc;
use std::time::Duration;

use super::readback::Buffers;
use super::ticks::{Ticks, Window};
use crate::compat::contained;
use crate::host::{self, lock};
use crate::shared::{Gpu, Shared};
use crate::wgpu;

/// The clocks are compared again after this many nanoseconds.
const INTERVAL: u64 = 1_000_000_000;
const ROUNDS: u32 = 16;
/// No new round starts after this many nanoseconds, and none is waited for longer.
const BUDGET: u64 = 3_000_000;

/// Call it with the queue idle. It gives up quietly, since all work bounds the offset anyway.
pub(super) fn probe_if_due(shared: &Shared, gpu: &Gpu) -> Option<()> {
    let began = host::now();
    let mut decoder = lock(&shared.resolver.decoder);
    if decoder.probed_at.is_some_and(|last| began.saturating_sub(last) < INTERVAL) {
        return None;
    }
    decoder.probed_at = Some(began);
    drop(decoder);

    let (Gpu { device, queue }, reserve) = (gpu, &shared.resolver.encoder);
    let wait =
        || super::collect::wait(device, Duration::from_nanos(BUDGET)).ok().filter(|&done| done);
    let (set, buffers) = contained(device, || {
        let (label, ty) = (Some("gpu-profile clock"), wgpu::QueryType::Timestamp);
        let set =
            device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: 2 * ROUNDS });
        (set, Buffers::new(device, u64::from(ROUNDS) * 16))
    })?;
    let mut windows = Vec::new();
    for round in (0..ROUNDS).take_while(|&round| round == 0 || host::now() - began < BUDGET) {
        let commands = contained(device, || {
            let mut encoder = reserve.take(device);
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some("gpu-profile clock"),
                timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                    query_set: &set,
                    beginning_of_pass_write_index: Some(2 * round),
                    end_of_pass_write_index: Some(2 * round + 1),
                }),
            });
            encoder.finish()
        })?;
        let from = host::now();
        queue.submit([commands]);
        wait()?;
        windows.push(Window { from, to: host::now() });
    }

    let bytes = u64::from(ROUNDS) * 16;
    queue.submit([contained(device, || {
        buffers.fetch(reserve.take(device), [(&set, 0..2 * ROUNDS, 0)].into_iter(), bytes)
    })?]);
    let (sender, mapped) = mpsc::channel();
    contained(device, || {
        buffers
            .mapped
            .map_async(wgpu::MapMode::Read, ..bytes, move |result| drop(sender.send(result)))
    })?;
    wait()?;
    contained(device, || reserve.refill(device))?;
    mapped.try_recv().ok()?.ok()?;
    let view = buffers.mapped.get_mapped_range(..bytes).ok()?;
    let stamp = |index: usize| Ticks(u64::from_le_bytes(view.as_chunks().0[index]));
    let decoder = &mut *lock(&shared.resolver.decoder);
    for (round, window) in windows.into_iter().enumerate() {
        if let Ok((start, end)) =
            decoder.clock.interval(stamp(2 * round), stamp(2 * round + 1), window)
        {
            decoder.aligner.observe_probe(start, end, window);
        }
    }
    Some(())
}
