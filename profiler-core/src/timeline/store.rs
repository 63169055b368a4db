//! The timeline itself: the lists that a run fills.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::Duration;

use super::axis::Axis;
use super::commands::CommandSums;
use super::counts::Counted;
use super::data::{Bracket, PathRef, SpanData};
use super::device::{Device, DeviceInfo};
use super::event::{CounterSample, Event, MemoryEvent, Pause, Resource, SessionData};
use super::host::HostSpan;
use super::metric::Metrics;
use super::names::Names;
use super::reason::Reason;
use super::totals::Evicted;
use super::tree::Tree;

/// A tree of spans: the calls of annotated functions, and their passes, kernels and copies.
///
/// A span is complete when its function has returned and all of its work has run, so a function that
/// is still running, or one of whose encoders is not yet submitted, comes in a later timeline than
/// its children. [`merge`](Self::merge) puts them together again.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub(crate) devices: Vec<Device>,
    /// In the order in which they were completed, so children come before their parents.
    pub(crate) spans: Vec<SpanData>,
    pub(crate) brackets: Vec<Bracket>,
    /// Calls and passes that left no span at all.
    pub(crate) skipped: BTreeMap<Reason, u64>,
    pub(crate) threads: BTreeMap<u32, String>,
    /// The wall-clock time, in nanoseconds since 1970, at which the host's clock read 0.
    pub(crate) host_epoch: u64,
    pub(crate) events: Vec<Event>,
    pub(crate) counters: Vec<CounterSample>,
    /// By their ids.
    pub(crate) sessions: BTreeMap<u64, SessionData>,
    /// The host times of the frame marks, sorted. A frame runs from one mark to the next.
    pub(crate) frames: Vec<u64>,
    /// One series for each name, unit and device.
    pub(crate) resources: Vec<Resource>,
    pub(crate) memory: Vec<MemoryEvent>,
    /// In the order in which they ended.
    pub(crate) host: Vec<HostSpan>,
    /// What shaders did, in a counting run. One place and stage may have several entries.
    pub(crate) counted: Vec<Counted>,
    /// The stretches of the host's clock in which some work was deliberately not recorded.
    pub(crate) pauses: Vec<Pause>,
    /// What remains of evicted spans.
    pub(crate) totals: Evicted,
    /// Sentences that reports add to their warnings. They must be few, since none is ever evicted.
    pub(crate) notes: BTreeSet<String>,
    /// Whether it was loaded from a capture that lacked its end.
    pub(crate) cut_short: bool,
    /// Whether no recorded work was still on its way when it was collected.
    pub(crate) caught_up: bool,
    /// From `try_collect`: the frames that became whole with it, which may have begun in earlier
    /// collections. They stand in for its own in `frames()`.
    pub(crate) whole_frames: Option<Box<Timeline>>,
    /// Built on first use. Whatever changes `spans` or `host` afterwards must clear it.
    pub(crate) tree: OnceLock<Box<Tree>>,
}

impl Timeline {
    /// The number of spans.
    #[must_use]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether it holds no span.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The devices that it covers: one, unless timelines were merged.
    pub fn devices(&self) -> impl ExactSizeIterator<Item = &DeviceInfo> {
        self.devices.iter().map(|device| &device.info)
    }

    /// How many spans were dropped to keep within the limit on memory. They still count in
    /// [`summary`](Self::summary) and [`losses`](Self::losses).
    #[must_use]
    pub fn evicted(&self) -> u64 {
        self.totals.spans
    }

    /// The instant events, in the order in which they were recorded.
    #[must_use]
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The values that counters took, in the order in which they were recorded.
    #[must_use]
    pub fn counters(&self) -> &[CounterSample] {
        &self.counters
    }

    /// The frame marks, on the host's clock. A frame runs from one mark to the next.
    pub fn frame_marks(&self) -> impl ExactSizeIterator<Item = Duration> {
        self.frames.iter().copied().map(Duration::from_nanos)
    }

    /// The resources that were sampled, and those that could not be.
    #[must_use]
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// The allocations and frees of GPU memory, in the order in which they were noticed.
    #[must_use]
    pub fn memory_events(&self) -> &[MemoryEvent] {
        &self.memory
    }

    /// What the host did with a watched device, in the order in which it ended.
    #[must_use]
    pub fn host_spans(&self) -> &[HostSpan] {
        &self.host
    }

    /// The earliest and the latest host time in it.
    pub(crate) fn host_range(&self) -> Option<(u64, u64)> {
        let spans = self.spans.iter().flat_map(|span| [span.host_start, span.host_end]);
        let sessions =
            self.sessions.values().flat_map(|session| [Some(session.start), session.end]);
        let samples = self.resources.iter().flat_map(|resource| &resource.samples);
        let times = spans
            .chain(self.host.iter().flat_map(|span| [span.start, span.end]))
            .chain(self.pauses.iter().flat_map(|pause| [pause.start, pause.end]))
            .chain(sessions.flatten())
            .chain(samples.map(|sample| sample.0))
            .chain(self.events.iter().map(|event| event.time))
            .chain(self.counters.iter().map(|sample| sample.time))
            .chain(self.memory.iter().map(|event| event.time))
            .chain(self.whole_frames.iter().flat_map(|whole| whole.frames.iter().copied()))
            .chain(self.frames.iter().copied());
        times.map(|time| (time, time)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// The adapter's name, with its number where there are several devices.
    pub(crate) fn device_name(&self, index: usize) -> String {
        let adapter = &self.devices[index].info.adapter;
        let adapter = if adapter.is_empty() { "unnamed adapter" } else { adapter };
        if self.devices.len() > 1 { format!("{adapter} #{index}") } else { adapter.into() }
    }

    pub(crate) fn thread_name(&self, thread: u32) -> String {
        let name = self.threads.get(&thread).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| format!("thread {thread}"))
    }

    pub(crate) fn device_index(&self, id: u64) -> Option<usize> {
        self.devices.iter().position(|device| device.id == id)
    }

    /// For each device, how its times map to the host's.
    pub(crate) fn axes(&self) -> &[Axis] {
        self.tree().axes.get_or_init(|| Axis::all(&self.spans, &self.brackets, &self.devices))
    }

    /// The path of each row of evicted spans, span, bracket, host span and count, with repeats.
    /// The oldest come first, so that eviction does not change the numbers in pipelines' names.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathRef> {
        let evicted = self.totals.kernels.sums.iter().map(|sum| &sum.path);
        evicted
            .chain(self.totals.nodes.iter().map(|node| &node.place.path))
            .chain(self.spans.iter().map(|span| &span.path))
            .chain(self.brackets.iter().map(|bracket| &bracket.path))
            .chain(self.host.iter().filter_map(|span| span.path.as_ref()))
            .chain(self.memory.iter().filter_map(|event| Some(&event.maker.as_ref()?.0)))
            .chain(self.counted.iter().map(|counted| &counted.path))
    }

    /// The names that reports show.
    pub(crate) fn names(&self) -> &Names {
        self.tree().names.get_or_init(|| Names::new(self.paths()))
    }

    /// For each span, its commands and those of all beneath it.
    pub(crate) fn commands(&self) -> &[Metrics] {
        let tree = self.tree();
        let add_up =
            || CommandSums::default().add(&self.spans, tree.order(), &self.host, &self.devices);
        tree.commands.get_or_init(add_up)
    }

    pub(crate) fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Box::new(Tree::new(&self.spans)))
    }
}
