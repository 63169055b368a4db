//! Live and peak GPU memory, by label and by the function that made it.

use super::function::Function;
use super::json::{Nullable, Str, object};
use crate::platform::collections::Set;
use crate::text::{Count, Table, bytes};
use crate::timeline::memory::MemorySum;
use crate::timeline::order::largest_first;
use crate::timeline::totals::Totals;
use crate::timeline::{HostKind, MemoryChange, MemoryEvent, Site, Timeline};

/// The buffers and textures of one label that one function made, or all those of a device.
#[derive(Clone, Debug)]
pub struct MemoryRow {
    pub(super) device: Option<usize>,
    /// `None` in the row of a whole device.
    pub(super) label: Option<String>,
    function: Option<Function>,
    pub(super) sum: MemorySum,
    is_whole: bool,
}

impl MemoryRow {
    /// Their label. It is empty for those with none.
    #[must_use]
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or("")
    }

    /// The annotated function that made them. `None` outside any, and where memory was sampled.
    #[must_use]
    pub fn function(&self) -> Option<&str> {
        Some(&self.function.as_ref()?.name)
    }

    /// Where that function stands in the source.
    #[must_use]
    pub fn site(&self) -> Option<&Site> {
        Some(&self.function.as_ref()?.site)
    }

    /// The device, as an index of [`Timeline::devices`], if it is known.
    #[must_use]
    pub fn device_index(&self) -> Option<usize> {
        self.device
    }

    /// How many were made.
    #[must_use]
    pub fn allocations(&self) -> u64 {
        self.sum.allocations
    }

    /// How many were freed.
    #[must_use]
    pub fn frees(&self) -> u64 {
        self.sum.frees
    }

    /// The bytes that the timeline saw made and not freed.
    #[must_use]
    pub fn live(&self) -> u64 {
        self.sum.live()
    }

    /// The most that [`live`](Self::live) was at any time.
    #[must_use]
    pub fn peak(&self) -> u64 {
        self.sum.peak
    }

    /// Whether all sizes are known. If not, as for `Depth24Plus`, the bytes are lower bounds.
    #[must_use]
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The live and the peak bytes as text.
    pub(super) fn sizes(&self) -> [String; 2] {
        let mark = if self.is_whole { "" } else { "≥ " };
        [self.live(), self.peak()].map(|size| format!("{mark}{}", bytes(size)))
    }

    pub(super) fn json(&self) -> String {
        object(&[
            ("label", &Str(self.label())),
            ("function", &Nullable(self.function().map(Str))),
            ("device", &Nullable(self.device)),
            ("allocations", &self.sum.allocations),
            ("allocated_bytes", &self.sum.allocated),
            ("frees", &self.sum.frees),
            ("freed_bytes", &self.sum.freed),
            ("live_bytes", &self.live()),
            ("peak_bytes", &self.peak()),
            ("is_whole", &self.is_whole),
        ])
    }
}

/// The rows of whole devices, and the others with the highest peak first.
pub(super) fn rows(timeline: &Timeline, totals: &Totals) -> [Vec<MemoryRow>; 2] {
    let mut sizeless = Set::default();
    for (key, sum) in &totals.host.sums {
        let is_exact = timeline
            .devices
            .get(usize::from(key.device))
            .is_some_and(|device| device.info.exact_memory);
        if is_exact && key.kind == HostKind::Texture && sum.sizeless > 0 {
            let (device, label) = (Some(key.device), key.label.as_deref().unwrap_or(""));
            sizeless.extend([(device, None), (device, Some(label))]);
        }
    }
    let rows = totals.memory.sums.iter().map(|(key, sum)| {
        let function = key.row.and_then(|row| totals.nodes[row as usize].place.path.function());
        MemoryRow {
            device: key.device.map(usize::from),
            label: key.label.clone(),
            function: function.map(|path| Function::new(timeline, path)),
            sum: *sum,
            is_whole: !sizeless.contains(&(key.device, key.label.as_deref())),
        }
    });
    let (wholes, mut parts): (Vec<_>, Vec<_>) = rows.partition(|row| row.label.is_none());
    parts.retain(|row| row.sum.allocations > 0);
    largest_first(&mut parts, &|row| row.peak().into());
    [wholes, parts]
}

pub(super) fn table(rows: &[MemoryRow]) -> Table {
    let mut table = Table::new(["memory", "made in", "made", "freed", "live", "peak"]).names(2);
    for row in rows {
        let label = if row.label().is_empty() { "(no label)" } else { row.label() };
        let [made, freed] = [row.allocations(), row.frees()].map(|count| Count(count).to_string());
        let [live, peak] = row.sizes();
        table.named_row(label, [row.function().unwrap_or("").into(), made, freed, live, peak]);
    }
    table
}

/// The name of the series that [`live_bytes`] gives.
pub(super) const LIVE: &str = "GPU memory live";

/// The bytes that are live on the device with the id `device` after each of its `events`.
/// `live` holds them before the first, and then after the last.
pub(super) fn live_bytes(events: &[MemoryEvent], device: u64, live: &mut u64) -> Vec<(u64, f64)> {
    let mut samples: Vec<(u64, f64)> = Vec::new();
    for event in events.iter().filter(|event| event.device == Some(device)) {
        *live = match event.change {
            MemoryChange::Allocation => live.saturating_add(event.size),
            MemoryChange::Free => live.saturating_sub(event.size),
        };
        // Threads may hand their events in slightly out of order.
        let time = samples.last().map_or(event.time, |last| last.0.max(event.time));
        samples.pop_if(|last| last.0 == time);
        samples.push((time, *live as f64));
    }
    samples
}

/// The bytes that were live on a device when its oldest memory event that is still held came.
pub(super) fn live_before(timeline: &Timeline, device: usize) -> u64 {
    let mut sums = timeline.totals.memory.sums.iter();
    let whole =
        sums.find(|(key, _)| key.label.is_none() && key.device.map(usize::from) == Some(device));
    whole.map_or(0, |(_, sum)| sum.live())
}
