//! Running totals by pipeline and dispatch size, wherever in the call tree the pipeline ran.

use super::data::{Path, PathRef, SpanData, SpanKind};
use super::names::Identity;
use super::site::Site;
use super::stats::{Size, Stats};
use crate::platform::collections::Map;

/// The name of the rows that pool what a long run had no room for.
pub(crate) const OVERFLOW_NAME: &str = "(other names)";

/// The path of a row that pools spans of one kind.
pub(super) fn overflow(parent: Option<PathRef>, kind: SpanKind) -> PathRef {
    let (name, generics) = (OVERFLOW_NAME.into(), Box::default());
    PathRef::new(Path { parent, kind, name, generics, key: 0, site: Site::NONE })
}

/// The dispatches of one kernel that had one size, or the draws of one render pipeline.
#[derive(Clone, Debug)]
pub(crate) struct KernelSum {
    pub device: u16,
    /// It has no parent and no site.
    pub path: PathRef,
    pub size: Size,
    pub stats: Stats,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KernelTotals {
    pub sums: Vec<KernelSum>,
    index: Map<(u16, Identity, Size), usize>,
}

impl KernelTotals {
    /// Adds the kernels and draws among `spans`. `exact` is that of [`Stats::add`].
    pub fn add(&mut self, spans: &[SpanData], exact: bool, limit: usize) {
        // Addresses identify paths only while `spans` keeps them alive.
        let mut known = Map::default();
        for span in spans.iter().filter(|span| span.path.kind.is_pipeline()) {
            let is_kernel = span.path.kind == SpanKind::Kernel;
            let size = if is_kernel { Size::of(&span.dispatches) } else { Size::Various };
            let row = *known
                .entry((span.device, span.path.address(), size))
                .or_insert_with(|| self.row(span.device, &span.path, size, limit));
            self.sums[row].stats.add(span, exact);
        }
    }

    pub fn merge(&mut self, sum: &KernelSum, limit: usize) {
        let row = self.row(sum.device, &sum.path, sum.size, limit);
        self.sums[row].stats.merge(&sum.stats);
    }

    /// Beyond `limit` rows new sizes are pooled, and beyond twice that, new pipelines.
    fn row(&mut self, device: u16, path: &PathRef, size: Size, limit: usize) -> usize {
        let mut key = (device, Identity(path.clone()), size);
        if self.sums.len() >= limit && !self.index.contains_key(&key) {
            key.2 = Size::Various;
        }
        if self.sums.len() >= limit.saturating_mul(2) && !self.index.contains_key(&key) {
            key.1 = Identity(overflow(None, path.kind));
        }
        if let Some(&row) = self.index.get(&key) {
            return row;
        }
        // A path of its own, so that the row does not keep the span's callers alive.
        let mut path = key.1.0.under(None);
        path.site = Site::NONE;
        let (path, size) = (PathRef::new(path), key.2);
        self.index.insert((device, Identity(path.clone()), size), self.sums.len());
        self.sums.push(KernelSum { device, path, size, stats: Stats::default() });
        self.sums.len() - 1
    }
}
