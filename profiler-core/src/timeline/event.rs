//! What happened beside the spans: events, counters, sessions, resources and memory.
//!
//! Times are nanoseconds on the host's clock, the one of `SpanData::host_start`.

use std::time::Duration;

use super::names::Identity;
use super::value::Value;

/// Names a span from outside, in a way that merging leaves valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner {
    /// The `id` of the device, not its index.
    pub device: u64,
    pub span: u64,
}

/// Something that happened at one instant on the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub(crate) time: u64,
    pub(crate) name: String,
    pub(crate) data: Vec<(String, Value)>,
    /// A key of the timeline's threads.
    pub(crate) thread: u32,
    pub(crate) owner: Option<Owner>,
}

impl Event {
    /// When it happened, on the host's clock.
    #[must_use]
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.time)
    }

    /// Its name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its keys and values, in the order in which they were given.
    #[must_use]
    pub fn data(&self) -> &[(String, Value)] {
        &self.data
    }
}

/// One value of a counter.
#[derive(Clone, Debug, PartialEq)]
pub struct CounterSample {
    pub(crate) time: u64,
    pub(crate) name: String,
    pub(crate) value: f64,
    pub(crate) delta: f64,
    pub(crate) owner: Option<Owner>,
}

impl CounterSample {
    /// When the counter took the value, on the host's clock.
    #[must_use]
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.time)
    }

    /// The counter's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value from then on.
    #[must_use]
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The change from the value before.
    #[must_use]
    pub fn delta(&self) -> f64 {
        self.delta
    }
}

/// A named stretch of a run. Sessions may overlap.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SessionData {
    /// Unique in the process.
    pub id: u64,
    pub name: String,
    pub metadata: Vec<(String, Value)>,
    pub start: u64,
    /// `None` while it is open.
    pub end: Option<u64>,
}

/// A stretch in which a device may have been given work that was not recorded: the profiler was
/// paused, or a thread encoded under `unprofiled`. The GPU runs that work later, so the first gap in
/// its recorded work after the stretch is not idle time either. Stretches may overlap or touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pause {
    /// The `id` of the device, not its index.
    pub device: u64,
    pub start: u64,
    pub end: u64,
    /// Whether the profiler itself was paused, so that frame marks are missing too.
    pub is_total: bool,
}

/// The samples of one resource, such as GPU memory or power.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub(crate) name: String,
    /// Reports know `B` (bytes), `%`, `W`, and `J` for a counter of energy that only rises.
    pub(crate) unit: String,
    /// The `id` of the device that it belongs to. `None` for a resource of the process.
    pub(crate) device: Option<u64>,
    /// Times and values, in order of time.
    pub(crate) samples: Vec<(u64, f64)>,
    pub(crate) unavailable: Option<String>,
}

impl Resource {
    /// Its name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unit of its values, such as `B`, `%` or `W`.
    #[must_use]
    pub fn unit(&self) -> &str {
        &self.unit
    }

    /// Its values, each with its time on the host's clock.
    pub fn samples(&self) -> impl ExactSizeIterator<Item = (Duration, f64)> {
        self.samples.iter().map(|&(time, value)| (Duration::from_nanos(time), value))
    }

    /// Why it cannot be read. Any samples date from before that.
    #[must_use]
    pub fn unavailable(&self) -> Option<&str> {
        self.unavailable.as_deref()
    }

    pub(crate) fn without_samples(&self) -> Self {
        let Self { name, unit, device, unavailable, .. } = self;
        let (name, unit, unavailable) = (name.clone(), unit.clone(), unavailable.clone());
        Self { name, unit, device: *device, samples: Vec::new(), unavailable }
    }
}

/// Whether memory was taken or given back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryChange {
    /// It was allocated.
    Allocation,
    /// It was freed.
    Free,
}

/// One allocation or free of GPU memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryEvent {
    pub(crate) time: u64,
    pub(crate) change: MemoryChange,
    pub(crate) label: String,
    pub(crate) size: u64,
    /// The `id` of the device.
    pub(crate) device: Option<u64>,
    /// The path of the call that made the buffer or texture, where that is known.
    pub(crate) maker: Option<Identity>,
}

impl MemoryEvent {
    /// When it was noticed, on the host's clock.
    #[must_use]
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.time)
    }

    /// Whether it is an allocation or a free.
    #[must_use]
    pub fn change(&self) -> MemoryChange {
        self.change
    }

    /// The label of the buffer or texture.
    #[must_use]
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The label that the program gave. wgpu's allocator makes one up where there is none.
    pub(crate) fn given_label(&self) -> Option<&str> {
        Some(&*self.label).filter(|label| !label.is_empty() && !label.starts_with("Unlabeled "))
    }

    /// Its size in bytes.
    #[must_use]
    pub fn size(&self) -> u64 {
        self.size
    }
}
