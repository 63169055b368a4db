//! Running totals of GPU memory by label: what was allocated and freed, and the most at one time.

use super::event::{MemoryChange, MemoryEvent};
use super::kernels::OVERFLOW_NAME;
use super::stats::add;
use crate::platform::collections::Map;

/// What a series of allocations and frees adds up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MemorySum {
    pub allocations: u64,
    pub allocated: u64,
    pub frees: u64,
    pub freed: u64,
    /// The most by which `allocated` ever exceeded `freed`.
    pub peak: u64,
}

impl MemorySum {
    fn of(event: &MemoryEvent) -> Self {
        let (size, none) = (event.size, Self::default());
        match event.change {
            MemoryChange::Allocation => {
                Self { allocations: 1, allocated: size, peak: size, ..none }
            }
            MemoryChange::Free => Self { frees: 1, freed: size, ..none },
        }
    }

    /// The bytes that were allocated and not freed.
    pub fn live(&self) -> u64 {
        self.allocated.saturating_sub(self.freed)
    }

    /// Adds a series that came after this one.
    fn merge(&mut self, later: &Self) {
        let reached = self.allocated.saturating_add(later.peak).saturating_sub(self.freed);
        self.peak = self.peak.max(reached);
        add(&mut self.allocations, later.allocations);
        add(&mut self.allocated, later.allocated);
        add(&mut self.frees, later.frees);
        add(&mut self.freed, later.freed);
    }
}

/// The memory of one label and maker on one device, or with no `label` all of the device's memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemoryKey {
    pub device: Option<u16>,
    /// The maker's row in the totals, where it is known.
    pub row: Option<u32>,
    pub label: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MemoryTotals {
    pub sums: Vec<(MemoryKey, MemorySum)>,
    index: Map<MemoryKey, usize>,
}

impl MemoryTotals {
    /// Adds an event of the device with the index `device`, whose maker has the row `row`.
    pub fn add(
        &mut self,
        device: Option<u16>,
        row: Option<u32>,
        event: &MemoryEvent,
        limit: usize,
    ) {
        for (row, label) in [(None, None), (row, Some(event.label.clone()))] {
            self.merge(MemoryKey { device, row, label }, &MemorySum::of(event), limit);
        }
    }

    /// Adds a series that came after all so far. Beyond `limit` rows, new labels are pooled.
    pub fn merge(&mut self, mut key: MemoryKey, sum: &MemorySum, limit: usize) {
        if self.sums.len() >= limit && !self.index.contains_key(&key) {
            key.label = key.label.map(|_| OVERFLOW_NAME.into());
        }
        let row = *self.index.entry(key).or_insert_with_key(|key| {
            self.sums.push((key.clone(), MemorySum::default()));
            self.sums.len() - 1
        });
        self.sums[row].1.merge(sum);
    }
}
