//! GPU memory, from wgpu's allocator report.

use std::collections::BTreeMap;

use super::SensorValue;
use crate::timeline::{MemoryChange, MemoryEvent};
use crate::wgpu;

/// How many allocations of each label and size there were at the last sample.
#[derive(Default)]
pub(super) struct Memory(BTreeMap<(String, u64), usize>);

impl Memory {
    /// The bytes allocated and reserved. What has come and gone since the last sample goes to `events`.
    pub fn sample(
        &mut self,
        report: Option<wgpu::AllocatorReport>,
        device: u64,
        time: u64,
        events: &mut Vec<MemoryEvent>,
    ) -> [SensorValue; 2] {
        let Some(report) = report else {
            return [(); 2]
                .map(|()| Err("wgpu has an allocator report on Vulkan and DX12 only".into()));
        };
        let mut now = BTreeMap::new();
        for allocation in report.allocations {
            *now.entry((allocation.name, allocation.size)).or_default() += 1;
        }
        for (change, more, fewer) in
            [(MemoryChange::Free, &self.0, &now), (MemoryChange::Allocation, &now, &self.0)]
        {
            for (key @ (label, size), count) in more {
                let event = || MemoryEvent {
                    time,
                    change,
                    label: label.clone(),
                    size: *size,
                    device: Some(device),
                    maker: None,
                };
                events.extend(
                    std::iter::repeat_with(event)
                        .take(count.saturating_sub(*fewer.get(key).unwrap_or(&0))),
                );
            }
        }
        self.0 = now;
        [report.total_allocated_bytes, report.total_reserved_bytes].map(|bytes| Ok(bytes as f64))
    }
}
