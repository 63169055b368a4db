//! Running totals by kernel and dispatch size, wherever in the call tree the kernel ran.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::data::{Path, PathRef, SpanData, SpanKind};
use super::site::Site;
use super::stats::{Size, Stats};

/// The name of the rows that pool what a long run had no room for.
pub(crate) const OVERFLOW_NAME: &str = "(other names)";

/// The dispatches of one kernel that had one size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KernelSum {
    pub device: u16,
    pub name: Box<str>,
    pub size: Size,
    pub stats: Stats,
}

impl KernelSum {
    /// A path that has its name, and no caller.
    pub fn path(&self) -> PathRef {
        let (name, generics) = (self.name.clone(), Box::default());
        PathRef::new(Path {
            key: 0,
            parent: None,
            kind: SpanKind::Kernel,
            name,
            generics,
            site: Site::NONE,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct KernelTotals {
    pub sums: Vec<KernelSum>,
    index: HashMap<(u16, Box<str>, Size), usize, RandomState>,
}

impl KernelTotals {
    /// Adds the kernels among `spans`. `exact` is that of [`Stats::add`].
    pub fn add(&mut self, spans: &[SpanData], exact: bool, limit: usize) {
        // Addresses identify paths only while `spans` keeps them alive.
        let mut known = HashMap::with_hasher(RandomState::default());
        for span in spans.iter().filter(|span| span.path.kind == SpanKind::Kernel) {
            let size = Size::of(&span.dispatches);
            let row = *known
                .entry((span.device, span.path.address(), size))
                .or_insert_with(|| self.row(span.device, &span.path.name, size, limit));
            self.sums[row].stats.add(span, exact);
        }
    }

    pub fn merge(&mut self, sum: &KernelSum, limit: usize) {
        let row = self.row(sum.device, &sum.name, sum.size, limit);
        self.sums[row].stats.merge(&sum.stats);
    }

    /// Beyond `limit` rows new sizes are pooled, and beyond twice that, new names.
    fn row(&mut self, device: u16, name: &str, size: Size, limit: usize) -> usize {
        let choices = [
            (name, size, limit),
            (name, Size::Various, limit.saturating_mul(2)),
            (OVERFLOW_NAME, Size::Various, usize::MAX),
        ];
        let fits = |&(name, size, limit): &(&str, _, _)| {
            self.sums.len() < limit || self.index.contains_key(&(device, name.into(), size))
        };
        let (name, size, _) = choices.into_iter().find(fits).unwrap_or(choices[2]);
        *self.index.entry((device, name.into(), size)).or_insert_with(|| {
            self.sums.push(KernelSum { device, name: name.into(), size, stats: Stats::default() });
            self.sums.len() - 1
        })
    }
}
