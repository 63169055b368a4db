//! Grouping spans into the rows of a call tree, a flat table and a kernel table.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::mem::take;
use std::time::Duration;

use foldhash::fast::RandomState;

use super::outline::mark_redundant;
use super::row::Row;
use crate::timeline::DeviceInfo;
use crate::timeline::kernels::KernelSum;
use crate::timeline::stats::{Stats, add};
use crate::timeline::totals::{Node, Pool, Purpose};
use crate::{Site, SpanKind, Timeline};

/// The part of a [`Summary`](super::Summary) that is about one device.
#[derive(Clone, Debug)]
pub struct DeviceSummary {
    pub(crate) info: DeviceInfo,
    pub(crate) name: String,
    pub(crate) busy: u64,
    /// At most this much of `busy` was counted twice.
    pub(crate) doubt: u64,
    pub(crate) tree: Vec<Row>,
    pub(crate) flat: Vec<Row>,
    pub(crate) kernels: Vec<Row>,
    pub(crate) kernels_by_size: Vec<Row>,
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

    /// A row for each function, whoever called it, and for each pass, kernel, copy and group of each
    /// function. They are sorted by kind, and then have the most self time first.
    #[must_use]
    pub fn flat(&self) -> &[Row] {
        &self.flat
    }

    /// A row for each kernel, wherever it ran, the most time first. Only a watched device has any.
    #[must_use]
    pub fn kernels(&self) -> &[Row] {
        &self.kernels
    }
}

pub(crate) struct Grouped {
    pub devices: Vec<DeviceSummary>,
    /// For each span, the index of its row in its device's call tree.
    pub rows: Vec<u32>,
    /// The sites that ran, but got no row.
    pub pooled_sites: Vec<Site>,
}

impl Timeline {
    pub(crate) fn group(&self) -> Grouped {
        let mut totals = (*self.totals).clone();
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
                kernels: Vec::new(),
                kernels_by_size: Vec::new(),
            }
        });
        let mut devices: Vec<_> = devices.collect();

        let mut positions = vec![0; totals.nodes.len()];
        for (index, depth) in depth_first(&mut totals.nodes) {
            let Node { place, stats, .. } = &mut totals.nodes[index];
            let device = &mut devices[usize::from(place.device)];
            positions[index] = device.tree.len() as u32;
            let name = self.names().of(&place.path);
            device.tree.push(Row {
                longer_name: (*name != *place.path.name).then(|| name.into()),
                depth,
                overflow: place.pool != Pool::None,
                // Such a row holds callers together with their callees.
                total: if place.pool == Pool::Nested { stats.own } else { stats.total },
                ..Row::new(place.path.clone(), take(stats), device.info.watched, device.busy)
            });
        }
        rows.iter_mut().for_each(|row| *row = positions[*row as usize]);
        for sum in totals.kernels.sums {
            let device = &mut devices[usize::from(sum.device)];
            let (path, KernelSum { stats, .. }) = (sum.path(), sum);
            device.kernels_by_size.push(Row::new(path, stats, device.info.watched, device.busy));
        }
        devices.iter_mut().for_each(DeviceSummary::finish);
        Grouped { devices, rows, pooled_sites: totals.pooled_sites.into_iter().collect() }
    }
}

impl DeviceSummary {
    /// Works out the other tables from `tree` and `kernels_by_size`.
    fn finish(&mut self) {
        mark_redundant(&mut self.tree);
        self.flat = flatten(&mut self.tree);
        self.kernels = join_sizes(&mut self.kernels_by_size, &self.flat);
        let step = self.info.resolution.map_or(0, |step| step.as_nanos() as u64);
        let tables = [&mut self.tree, &mut self.flat, &mut self.kernels, &mut self.kernels_by_size];
        tables.into_iter().flatten().for_each(|row| row.stats.finish(step));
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

/// Adds up the rows of a call tree over their callers, and links each to its sum.
fn flatten(tree: &mut [Row]) -> Vec<Row> {
    let mut flat: Vec<Row> = Vec::new();
    let mut index = HashMap::with_hasher(RandomState::default());
    // For each row above the current one: its flat row if it has a time, and its nearest function.
    let mut callers: Vec<(Option<usize>, Option<&Row>)> = Vec::new();
    // How often each flat row is among them.
    let mut active: Vec<usize> = Vec::new();
    let mut links = Vec::with_capacity(tree.len());
    for row in &*tree {
        for caller in callers.drain(row.depth..).filter_map(|caller| caller.0) {
            active[caller] -= 1;
        }
        let is_function = row.kind() == SpanKind::Function;
        let function = if is_function { Some(row) } else { callers.last().and_then(|last| last.1) };
        let generics =
            function.filter(|_| !row.overflow).map_or("", |function| &function.path.generics);
        let at =
            *index.entry((row.kind(), row.name(), &row.path.site, generics)).or_insert_with(|| {
                // The calls of one site may have computed names, and their passes still share a row.
                let within = row.site().filter(|_| !is_function).map(|site| {
                    function
                        .filter(|function| function.name() == site.name())
                        .map_or(site.name(), Row::display_name)
                });
                flat.push(Row {
                    longer_name: row.longer_name.clone(),
                    within: within.map(Into::into),
                    redundant: true,
                    overflow: row.overflow,
                    ..Row::new(row.path.clone(), Stats::default(), row.watched, row.device_busy)
                });
                active.push(0);
                flat.len() - 1
            });
        flat[at].stats.merge(&row.stats);
        flat[at].redundant &= row.redundant;
        if active[at] == 0 {
            add(&mut flat[at].total, row.total);
        }
        links.push((at, active[at] > 0));
        let timed = row.stats.timed > 0;
        active[at] += usize::from(timed);
        callers.push((timed.then_some(at), function));
    }
    let mut places = vec![None; flat.len()];
    let mut flat: Vec<_> =
        flat.into_iter().enumerate().filter(|(_, row)| row.calls() > 0).collect();
    flat.sort_by_key(|(_, row)| (row.kind(), Reverse((row.self_time(), row.total))));
    flat.iter().zip(0..).for_each(|((at, _), place)| places[*at] = Some(place));
    for (row, (at, recursive)) in tree.iter_mut().zip(links) {
        (row.flat_row, row.recursive) = (places[at], recursive);
    }
    flat.into_iter().map(|(_, row)| row).collect()
}

/// Adds up each kernel over its sizes, and sorts both tables.
fn join_sizes(by_size: &mut [Row], flat: &[Row]) -> Vec<Row> {
    // The heaviest comes last, and so stays.
    let callers =
        flat.iter().rev().filter(|row| row.kind() == SpanKind::Kernel && row.site().is_some());
    let callers: HashMap<_, _, RandomState> = callers.map(|row| (row.name(), &row.path)).collect();
    by_size.sort_by(|a, b| (a.name(), a.stats.size).cmp(&(b.name(), b.stats.size)));
    let mut kernels = Vec::new();
    for sizes in by_size.chunk_by_mut(|a, b| a.name() == b.name()) {
        if let Some(&path) = callers.get(sizes[0].name()) {
            sizes.iter_mut().for_each(|row| row.path = path.clone());
        }
        let mut kernel = sizes[0].clone();
        sizes[1..].iter().for_each(|row| kernel.stats.merge(&row.stats));
        kernels.push(Row { total: kernel.stats.total, ..kernel });
    }
    for table in [by_size, &mut kernels] {
        table.sort_by_key(|row| Reverse((row.total(), row.calls())));
    }
    kernels
}
