//! What a run measured, as plain data. Nothing here knows of wgpu.

pub(crate) mod data;
pub(crate) mod device;
mod reason;
mod span;
mod tree;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use data::{SpanKind, Work};
pub use device::DeviceInfo;
pub use reason::Reason;
pub use span::Span;

use data::{Bracket, SpanData};
use device::Device;
use tree::Tree;

/// A tree of spans: the calls of annotated functions, and their passes.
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
    /// Built on first use. Whatever changes `spans` afterwards must clear it.
    tree: OnceLock<Tree>,
}

impl Timeline {
    /// Every span, by device, and for each thread in encoding order: a parent before its children.
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.spans_at(self.tree().order())
    }

    /// The spans that have no parent in this timeline.
    pub fn roots(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.spans_at(self.tree().roots())
    }

    /// The calls of the function with this name.
    pub fn functions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Span<'a>> {
        self.named(SpanKind::Function, name)
    }

    /// The passes with this label.
    pub fn passes<'a>(&'a self, label: &'a str) -> impl Iterator<Item = Span<'a>> {
        self.named(SpanKind::Pass, label)
    }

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

    fn named<'a>(&'a self, kind: SpanKind, name: &'a str) -> impl Iterator<Item = Span<'a>> {
        self.spans().filter(move |span| span.kind() == kind && span.name() == name)
    }

    fn spans_at<'a>(&'a self, indices: &'a [u32]) -> impl ExactSizeIterator<Item = Span<'a>> {
        indices.iter().map(move |&index| Span { timeline: self, index: index as usize })
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::new(&self.spans))
    }
}
