//! Probes the offset between the clocks: submits tiny passes, and notes the host time around each.
#![cfg(not(target_family = "wasm"))]

use std::sync::mpsc;
use std::time::Duration;

use super::collector::{Buffers, Collector};
use super::ticks::{Ticks, Window};
use crate::platform::errors::{contained, poll};
use crate::platform::{clock, versions};
use crate::record::recorder::Gpu;
use crate::wgpu;

/// The clocks are compared again after this many nanoseconds.
const INTERVAL: u64 = 1_000_000_000;
const ROUNDS: u32 = 16;
/// No new round starts after this many nanoseconds. It is also the timeout of each wait.
const BUDGET: u64 = 3_000_000;
const LABEL: Option<&str> = Some("gpu-profile clock");

/// Probes the clocks, unless the last probe is recent. Call this with the queue idle. A failure is not
/// reported, since ordinary work also bounds the offset.
pub(super) fn probe_if_due(collector: &Collector, Gpu { device, queue }: &Gpu) -> Option<()> {
    let now = clock::now();
    let mut state = collector.state();
    if state.probed_at.is_some_and(|last| now.saturating_sub(last) < INTERVAL) {
        return None;
    }
    state.probed_at = Some(now);
    drop(state);

    let timeout = Some(Duration::from_nanos(BUDGET));
    let wait = || {
        poll(device, wgpu::PollType::Wait { submission_index: None, timeout })
            .ok()
            .filter(|&done| done)
    };
    let encoder =
        || device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: LABEL });
    let buffers = Buffers::new(device, queue, u64::from(ROUNDS) * 16)?;
    let (set, pipeline) = contained(device, || {
        let ty = wgpu::QueryType::Timestamp;
        let set = device.create_query_set(&wgpu::QuerySetDescriptor {
            label: LABEL,
            ty,
            count: 2 * ROUNDS,
        });
        // Metal does not time a pass without a dispatch.
        (set, (device.adapter_info().backend == wgpu::Backend::Metal).then(|| empty_kernel(device)))
    })?;
    let (began, mut windows) = (clock::now(), Vec::new());
    for round in (0..ROUNDS).take_while(|&round| round == 0 || clock::now() - began < BUDGET) {
        let commands = contained(device, || {
            let mut encoder = encoder();
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: LABEL,
                timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                    query_set: &set,
                    beginning_of_pass_write_index: Some(2 * round),
                    end_of_pass_write_index: Some(2 * round + 1),
                }),
            });
            if let Some(pipeline) = &pipeline {
                pass.set_pipeline(pipeline);
                pass.dispatch_workgroups(1, 1, 1);
            }
            drop(pass);
            encoder.finish()
        })?;
        let from = clock::now();
        queue.submit([commands]);
        wait()?;
        windows.push(Window { from, to: clock::now() });
    }

    let bytes = windows.len() as u64 * 16;
    queue.submit([contained(device, || {
        let mut encoder = encoder();
        encoder.resolve_query_set(&set, 0..2 * windows.len() as u32, &buffers.resolved, 0);
        encoder.copy_buffer_to_buffer(&buffers.resolved, 0, &buffers.mapped, 0, bytes);
        encoder.finish()
    })?]);
    let (sender, mapped) = mpsc::channel::<()>();
    let report = move |result: Result<_, _>| result.into_iter().for_each(|()| _ = sender.send(()));
    contained(device, || buffers.mapped.map_async(wgpu::MapMode::Read, ..bytes, report))?;
    wait()?;
    mapped.try_recv().ok()?;
    let data = versions::mapped(&buffers.mapped, bytes)?.to_vec();
    let stamp = |index: usize| Ticks(u64::from_le_bytes(data.as_chunks().0[index]));
    let batches = &mut collector.state().batches;
    for (round, window) in windows.into_iter().enumerate() {
        if let Ok((start, end)) =
            batches.clock.interval(stamp(2 * round), stamp(2 * round + 1), window)
        {
            batches.aligner.observe_probe(start, end, window);
        }
    }
    Some(())
}

fn empty_kernel(device: &wgpu::Device) -> wgpu::ComputePipeline {
    let source = wgpu::ShaderSource::Wgsl("@compute @workgroup_size(1) fn main() {}".into());
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: LABEL,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: LABEL, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}
