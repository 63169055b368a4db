//! Grouping spans into the rows of a call tree, a flat table and a kernel table.

use std::mem::take;
use std::time::Duration;

use super::outline::mark_redundant;
use super::row::Row;
use super::verdict::Verdict;
use crate::platform::collections::Map;
use crate::timeline::kernels::KernelSum;
use crate::timeline::order::{largest_first, pair, sort_by_number};
use crate::timeline::stats::{Stats, add};
use crate::timeline::totals::{Node, Pool, Purpose, Totals};
use crate::timeline::{DeviceInfo, Metrics};
use crate::{SpanKind, Timeline};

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
    pub(crate) pipelines: Vec<Row>,
    pub(crate) commands: Metrics,
    pub(crate) verdict: Option<Verdict>,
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

    /// A row for each render pipeline, wherever it drew, the most time first. Only a watched device
    /// has any.
    #[must_use]
    pub fn pipelines(&self) -> &[Row] {
        &self.pipelines
    }

    /// How long its run took, and what limited it. `None` if it ran no measured work.
    #[must_use]
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    /// All commands of the run on this device, inside annotated functions or not.
    #[must_use]
    pub fn commands(&self) -> &Metrics {
        &self.commands
    }
}

pub(crate) struct Grouped {
    pub devices: Vec<DeviceSummary>,
    /// For each span, the index of its row in its device's call tree.
    pub rows: Vec<u32>,
    /// The totals of the whole run. The rows have taken their statistics.
    pub totals: Totals,
}

pub(super) fn group(run: &Timeline) -> Grouped {
    let mut totals = (*run.totals).clone();
    let mut rows = totals.add(&run.spans, &run.brackets, Purpose::Summary);
    totals.add_host(&run.host, &run.devices, Purpose::Summary);
    totals.add_memory(&run.memory, &run.devices, Purpose::Summary);
    let devices = run.devices.iter().enumerate().map(|(index, device)| {
        let busy = totals.busy.get(&(index as u16));
        DeviceSummary {
            info: device.info.clone(),
            name: run.device_name(index),
            busy: busy.map_or(0, |busy| busy.total()),
            doubt: busy.map_or(0, |busy| busy.doubt),
            tree: Vec::new(),
            flat: Vec::new(),
            kernels: Vec::new(),
            kernels_by_size: Vec::new(),
            pipelines: Vec::new(),
            commands: Metrics::default(),
            verdict: None,
        }
    });
    let mut devices: Vec<_> = devices.collect();

    let mut positions = vec![0; totals.nodes.len()];
    for (index, depth) in depth_first(&mut totals.nodes) {
        let Node { place, stats, .. } = &mut totals.nodes[index];
        let device = &mut devices[usize::from(place.device)];
        positions[index] = device.tree.len() as u32;
        let name = run.names().of(&place.path);
        device.tree.push(Row {
            longer_name: (*name != *place.path.name).then(|| name.into()),
            depth,
            overflow: place.pool != Pool::None,
            // Such a row holds callers together with their callees.
            total: if place.pool == Pool::Nested { stats.own } else { stats.total },
            ..Row::new(place.path.clone(), take(stats), device.info.watched, device.busy)
        });
    }
    for row in &mut rows {
        *row = positions[*row as usize];
    }
    for (key, sum) in &totals.host.sums {
        let DeviceSummary { tree, commands, .. } = &mut devices[usize::from(key.device)];
        let row = key.row.and_then(|row| tree.get_mut(positions[row as usize] as usize));
        sum.count_into(key.kind, row.map_or(commands, |row| &mut row.commands));
    }
    for KernelSum { device, path, stats, .. } in take(&mut totals.kernels.sums) {
        let device = &mut devices[usize::from(device)];
        let name = run.names().of(&path);
        let longer_name = (*name != *path.name).then(|| name.into());
        let row = Row { longer_name, ..Row::new(path, stats, device.info.watched, device.busy) };
        device.kernels_by_size.push(row);
    }
    devices.iter_mut().for_each(DeviceSummary::finish);
    Grouped { devices, rows, totals }
}

impl DeviceSummary {
    /// Works out the other tables from `tree` and `kernels_by_size`, which also holds the draws.
    fn finish(&mut self) {
        self.add_up_commands();
        share_shading(&mut self.tree);
        mark_redundant(&mut self.tree);
        self.flat = flatten(&mut self.tree);
        self.kernels = join_sizes(&mut self.kernels_by_size, &self.flat);
        self.kernels_by_size.retain(|row| row.kind() == SpanKind::Kernel);
        self.pipelines = self.kernels.extract_if(.., |row| row.kind() == SpanKind::Draw).collect();
        let mut pixels = Map::default();
        for row in self.flat.iter().filter(|row| row.kind() == SpanKind::Draw) {
            add(pixels.entry(row.path.identity()).or_insert(0), row.pixels);
        }
        for row in &mut self.pipelines {
            row.pixels = pixels.get(&row.path.identity()).copied().unwrap_or(0);
        }
        let step = self.info.resolution.map_or(0, |step| step.as_nanos() as u64);
        let Self { tree, flat, kernels, kernels_by_size, pipelines, .. } = self;
        for row in [tree, flat, kernels, kernels_by_size, pipelines].into_iter().flatten() {
            row.stats.finish(step);
        }
    }

    /// Adds each row's commands to its callers', and to the device's.
    fn add_up_commands(&mut self) {
        // Going backwards, `below[d]` holds the rows of depth d that wait for their parent.
        let mut below = vec![take(&mut self.commands)];
        for row in self.tree.iter_mut().rev() {
            below.resize(row.depth + 2, Metrics::default());
            row.commands.merge(&below.pop().unwrap_or_default());
            below[row.depth].merge(&row.commands);
        }
        self.commands = below.swap_remove(0);
    }
}

/// Gives each pass the fragments of its pipelines, and each pipeline the pixels of its pass.
fn share_shading(tree: &mut [Row]) {
    let mut pass = None::<usize>;
    for at in 0..tree.len() {
        pass = pass.filter(|&pass| tree[pass].depth < tree[at].depth);
        match (tree[at].kind(), pass) {
            (SpanKind::Pass, _) => pass = Some(at),
            (SpanKind::Draw, Some(pass)) => {
                let fragments = tree[pass].fragments.into_iter().chain(tree[at].fragments);
                tree[pass].fragments = fragments.reduce(u64::saturating_add);
                tree[at].pixels = tree[pass].pixels;
            }
            _ => {}
        }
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
        largest_first(list, &|&index| pair(nodes[index].first, index as u64));
        stack.extend(list.iter().map(|&index| (index, depth)));
    };
    push(&mut stack, &mut roots, 0);
    let mut order = Vec::with_capacity(nodes.len());
    while let Some((index, depth)) = stack.pop() {
        // Only a free names this place: the call that made the resource lies before this timeline.
        if nodes[index].first == u64::MAX {
            continue;
        }
        order.push((index, depth));
        push(&mut stack, &mut children[index], depth + 1);
    }
    order
}

/// A row of the call tree that lies above the current one.
struct Caller<'a> {
    row: &'a Row,
    /// The index of its flat row.
    flat: usize,
    /// The nearest function at or above it.
    function: Option<&'a Row>,
}

/// How often a flat row is among the current row's callers, with a completed call and with a time.
/// A recursive call is already in such a caller's sums.
#[derive(Clone, Copy, Default)]
struct Active {
    complete: usize,
    timed: usize,
}

/// Adds up the rows of a call tree over their callers, and links each to its sum.
fn flatten(tree: &mut [Row]) -> Vec<Row> {
    let mut flat: Vec<Row> = Vec::new();
    let mut index = Map::default();
    let mut callers: Vec<Caller<'_>> = Vec::new();
    let mut active: Vec<Active> = Vec::new();
    let mut links = Vec::with_capacity(tree.len());
    for row in &*tree {
        for caller in callers.drain(row.depth..) {
            active[caller.flat].complete -= usize::from(caller.row.calls() > 0);
            active[caller.flat].timed -= usize::from(caller.row.stats.timed > 0);
        }
        let is_function = row.kind() == SpanKind::Function;
        let function =
            if is_function { Some(row) } else { callers.last().and_then(|last| last.function) };
        let generics =
            function.filter(|_| !row.overflow).map_or("", |function| &function.path.generics);
        let at =
            *index.entry((row.path.identity(), &row.path.site, generics)).or_insert_with(|| {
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
                active.push(Active::default());
                flat.len() - 1
            });
        flat[at].stats.merge(&row.stats);
        flat[at].add_shading(row);
        flat[at].redundant &= row.redundant;
        if active[at].timed == 0 {
            add(&mut flat[at].total, row.total);
        }
        if active[at].complete == 0 && row.calls() > 0 {
            add(&mut flat[at].host_total, row.host_total);
            flat[at].commands.merge(&row.commands);
        }
        links.push((at, active[at]));
        active[at].complete += usize::from(row.calls() > 0);
        active[at].timed += usize::from(row.stats.timed > 0);
        callers.push(Caller { row, flat: at, function });
    }
    let mut places = vec![None; flat.len()];
    let mut flat: Vec<_> =
        flat.into_iter().enumerate().filter(|(_, row)| row.calls() > 0).collect();
    largest_first(&mut flat, &|(_, row)| pair(row.timed(row.stats.own), row.total));
    sort_by_number(&mut flat, &|(_, row)| row.kind() as u128);
    flat.iter().zip(0..).for_each(|((at, _), place)| places[*at] = Some(place));
    for (row, (at, above)) in tree.iter_mut().zip(links) {
        (row.flat_row, row.recursive, row.reentrant) =
            (places[at], above.timed > 0, above.complete > 0);
    }
    flat.into_iter().map(|(_, row)| row).collect()
}

/// Adds up each pipeline over its sizes, and sorts both tables.
fn join_sizes(by_size: &mut [Row], flat: &[Row]) -> Vec<Row> {
    // The heaviest caller comes last, and so stays.
    let callers = flat.iter().rev().filter(|row| row.kind().is_pipeline() && row.site().is_some());
    let callers: Map<_, _> = callers.map(|row| (row.path.identity(), &row.path)).collect();
    for row in &mut *by_size {
        row.path = callers.get(&row.path.identity()).map_or(&row.path, |path| path).clone();
    }
    let mut kernels: Vec<Row> = Vec::new();
    let mut index = Map::default();
    for row in &*by_size {
        let at = *index.entry(row.path.identity()).or_insert(kernels.len());
        let Some(kernel) = kernels.get_mut(at) else {
            kernels.push(row.clone());
            continue;
        };
        kernel.stats.merge(&row.stats);
        kernel.commands.merge(&row.commands);
        kernel.total = kernel.stats.total;
    }
    for table in [by_size, &mut kernels] {
        largest_first(table, &|row| pair(row.timed(row.total), row.calls()));
    }
    kernels
}
