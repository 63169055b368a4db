//! Grouping spans into the rows of a call tree and of a flat table.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::row::Row;
use crate::timeline::data::Path;
use crate::timeline::stats::{Stats, add};
use crate::timeline::totals::{Node, Pool, Purpose};
use crate::timeline::{DeviceInfo, Loss};
use crate::{Site, SpanKind, Timeline};

/// Which tables a [`Summary`] displays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// The call tree, and the flat table too if some function ran under more than one caller.
    #[default]
    Auto,
    /// The call tree.
    Tree,
    /// The flat table.
    Flat,
    /// The call tree and the flat table.
    Both,
}

/// Statistics for each function and pass of a [`Timeline`]. It displays as a table.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(crate) devices: Vec<DeviceSummary>,
    pub(crate) losses: Vec<Loss>,
    pub(crate) warnings: Vec<String>,
    pub(crate) pooled_sites: Vec<Site>,
    pub(crate) layout: Layout,
    pub(crate) max_rows: usize,
    pub(crate) list_never_ran: bool,
}

/// The part of a [`Summary`] that is about one device.
#[derive(Clone, Debug)]
pub struct DeviceSummary {
    pub(crate) info: DeviceInfo,
    pub(crate) name: String,
    pub(crate) busy: u64,
    /// At most this much of `busy` was counted twice.
    pub(crate) doubt: u64,
    pub(crate) tree: Vec<Row>,
    pub(crate) flat: Vec<Row>,
}

impl DeviceSummary {
    /// The device.
    #[must_use]
    pub fn device(&self) -> &DeviceInfo {
        &self.info
    }

    /// The time for which it was busy with measured work, overlap counted once. `None` if nothing
    /// was measured.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        (self.busy > 0).then(|| Duration::from_nanos(self.busy))
    }

    /// A row for each place in the call tree: a caller, then its callees in encoding order.
    #[must_use]
    pub fn tree(&self) -> &[Row] {
        &self.tree
    }

    /// A row for each function, whoever called it, then for each pass; the most self time first.
    #[must_use]
    pub fn flat(&self) -> &[Row] {
        &self.flat
    }
}

impl Summary {
    /// One part for each device, in the order of [`Timeline::devices`].
    #[must_use]
    pub fn devices(&self) -> &[DeviceSummary] {
        &self.devices
    }

    /// The [call tree](DeviceSummary::tree) of each device in turn.
    pub fn tree(&self) -> impl Iterator<Item = &Row> {
        self.devices.iter().flat_map(|device| &device.tree)
    }

    /// The [flat table](DeviceSummary::flat) of each device in turn.
    pub fn flat(&self) -> impl Iterator<Item = &Row> {
        self.devices.iter().flat_map(|device| &device.flat)
    }

    /// The first flat row of a function with this name.
    #[must_use]
    pub fn function(&self, name: &str) -> Option<&Row> {
        self.flat().find(|row| row.kind() == SpanKind::Function && row.name() == name)
    }

    /// The first flat row of a pass with this label.
    #[must_use]
    pub fn pass(&self, label: &str) -> Option<&Row> {
        self.flat().find(|row| row.kind() == SpanKind::Pass && row.name() == label)
    }

    /// The sum of the devices' [busy times](DeviceSummary::busy). `None` if nothing was measured.
    #[must_use]
    pub fn busy(&self) -> Option<Duration> {
        self.devices.iter().filter_map(DeviceSummary::busy).reduce(Duration::saturating_add)
    }

    /// The [sites](crate::sites) of this program that left no span.
    #[must_use]
    pub fn never_ran(&self) -> Vec<&'static Site> {
        self.without_a_span(crate::sites())
    }

    pub(crate) fn without_a_span<'a>(&self, sites: Vec<&'a Site>) -> Vec<&'a Site> {
        let ran: HashSet<_> = self.tree().filter_map(Row::site).chain(&self.pooled_sites).collect();
        sites.into_iter().filter(|site| !ran.contains(site)).collect()
    }

    /// Chooses the tables to display.
    #[must_use]
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Displays at most this many rows of a table, those with the most time. The default is 200.
    #[must_use]
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Whether to display the sites that [never ran](Self::never_ran).
    #[must_use]
    pub fn list_never_ran(self, list_never_ran: bool) -> Self {
        Self { list_never_ran, ..self }
    }
}

impl Timeline {
    /// Calls and times for each function and pass over the whole run, evicted spans included.
    #[must_use]
    pub fn summary(&self) -> Summary {
        self.summarise().0
    }

    /// The summary, and for each span the index of its row in its device's call tree.
    pub(crate) fn summarise(&self) -> (Summary, Vec<u32>) {
        let mut totals = self.totals.clone();
        let mut rows = totals.add(&self.spans, &self.brackets, Purpose::Summary);
        let devices = self.devices.iter().enumerate().map(|(index, device)| {
            let busy = totals.busy.get(&(index as u16));
            DeviceSummary {
                info: device.info.clone(),
                name: self.device_name(index),
                busy: busy.map_or(0, |busy| busy.total()),
                doubt: busy.map_or(0, |busy| busy.doubt),
                tree: Vec::new(),
                flat: Vec::new(),
            }
        });
        let mut devices: Vec<_> = devices.collect();

        let mut positions = vec![0; totals.nodes.len()];
        for (index, depth) in depth_first(&mut totals.nodes) {
            let Node { place, stats, .. } = &mut totals.nodes[index];
            let device = &mut devices[usize::from(place.device)];
            positions[index] = device.tree.len() as u32;
            device.tree.push(Row {
                path: place.path.clone(),
                flat: false,
                depth,
                overflow: place.pool != Pool::None,
                // Such a row holds callers together with their callees.
                total: if place.pool == Pool::Nested { stats.own } else { stats.total },
                device_busy: device.busy,
                stats: std::mem::take(stats),
            });
        }
        rows.iter_mut().for_each(|row| *row = positions[*row as usize]);
        for device in &mut devices {
            device.flat = flatten(&device.tree);
            device.tree.iter_mut().chain(&mut device.flat).for_each(|row| row.stats.finish());
        }
        let summary = Summary {
            devices,
            losses: self.losses(),
            warnings: self.warnings(),
            pooled_sites: totals.pooled_sites.into_iter().collect(),
            layout: Layout::Auto,
            max_rows: 200,
            list_never_ran: false,
        };
        (summary, rows)
    }
}

/// Each node's index and depth: a parent, then its children in encoding order.
fn depth_first(nodes: &mut [Node]) -> Vec<(usize, usize)> {
    let mut children = vec![Vec::new(); nodes.len()];
    let mut roots = Vec::new();
    for index in (0..nodes.len()).rev() {
        let Some(parent) = nodes[index].place.parent else {
            roots.push(index);
            continue;
        };
        let parent = parent as usize;
        nodes[parent].first = nodes[parent].first.min(nodes[index].first);
        children[parent].push(index);
    }
    let mut stack = Vec::new();
    let push = |stack: &mut Vec<_>, list: &mut Vec<usize>, depth| {
        list.sort_by_key(|&index| Reverse((nodes[index].first, index)));
        stack.extend(list.iter().map(|&index| (index, depth)));
    };
    push(&mut stack, &mut roots, 0);
    let mut order = Vec::with_capacity(nodes.len());
    while let Some((index, depth)) = stack.pop() {
        order.push((index, depth));
        push(&mut stack, &mut children[index], depth + 1);
    }
    order
}

fn flatten(tree: &[Row]) -> Vec<Row> {
    let mut flat: Vec<Row> = Vec::new();
    let mut index = HashMap::new();
    // The flat rows of the callers of the current row, and how often each is among them with a time.
    let mut callers: Vec<Option<usize>> = Vec::new();
    let mut active: Vec<usize> = Vec::new();
    for row in tree {
        for caller in callers.drain(row.depth..).flatten() {
            active[caller] -= 1;
        }
        let Path { kind, name, site, .. } = &*row.path;
        let at = *index.entry((kind, name, site)).or_insert_with(|| {
            let path = row.path.clone();
            flat.push(Row {
                path,
                flat: true,
                depth: 0,
                total: 0,
                stats: Stats::default(),
                ..*row
            });
            active.push(0);
            flat.len() - 1
        });
        flat[at].stats.merge(&row.stats);
        if active[at] == 0 {
            add(&mut flat[at].total, row.total);
        }
        let timed = row.stats.timed > 0;
        active[at] += usize::from(timed);
        callers.push(timed.then_some(at));
    }
    flat.retain(|row| row.calls() > 0);
    flat.sort_by_key(|row| (row.kind(), Reverse((row.self_time(), row.total))));
    flat
}
