//! The section `totals`, in both directions. Fields are read in the order in which they are written.

use std::collections::BTreeMap;

use super::tables::{PathNumbers, Tables, read_site, write_site};
use super::wire::{OUT_OF_RANGE, POOLS, Reader, Result, Writer};
use crate::platform::collections::Set;
use crate::timeline::data::{Path, PathRef, SpanKind};
use crate::timeline::histogram::Histogram;
use crate::timeline::host_totals::{HostKey, HostSum};
use crate::timeline::kernels::KernelSum;
use crate::timeline::memory::{MemoryKey, MemorySum};
use crate::timeline::metric::Metric;
use crate::timeline::reason::Reason;
use crate::timeline::site::Site;
use crate::timeline::stats::{Ratio, Size, Stats};
use crate::timeline::totals::{Node, Place, Totals};
use crate::timeline::union::{BusyCell, Union};

fn write_all(w: &mut Writer, numbers: &[u64]) {
    numbers.iter().for_each(|&number| w.uint(number));
}

pub(super) fn write_reasons(w: &mut Writer, counts: &BTreeMap<Reason, u64>) {
    w.list(counts, |w, (&reason, &count)| {
        w.reason(reason);
        w.uint(count);
    });
}

pub(super) fn read_reasons(r: &mut Reader) -> Result<BTreeMap<Reason, u64>> {
    let mut counts = BTreeMap::new();
    for _ in 0..r.uint::<u64>()? {
        counts.insert(r.reason()?, r.uint()?);
    }
    Ok(counts)
}

pub(super) fn write_totals(w: &mut Writer, totals: &Totals, paths: &PathNumbers) {
    write_all(w, &[totals.spans, totals.records, totals.frames, totals.host_until]);
    w.list(&totals.nodes, |w, node| {
        w.uint(node.place.device);
        w.option(node.place.parent, Writer::uint);
        w.choice(&POOLS, node.place.pool);
        w.uint(paths[&node.place.path.address()]);
        w.uint(node.first);
        write_stats(w, &node.stats);
    });
    w.list(&totals.busy, |w, (&device, busy)| {
        w.uint(device);
        w.uint(busy.doubt);
        let mut time = 0;
        w.list(busy.cells(), |w, cell| {
            w.step(&mut time, cell.start);
            write_all(w, &[cell.end - cell.start, cell.busy]);
        });
    });
    w.list(&totals.pooled_sites, write_site);
    w.list(&totals.kernels.sums, |w, sum| {
        w.uint(sum.device);
        w.uint(paths[&sum.path.address()]);
        write_size(w, sum.size);
        write_stats(w, &sum.stats);
    });
    write_all(w, &[totals.host_spans, totals.pauses]);
    w.list(&totals.host.sums, |w, (key, sum)| {
        w.uint(key.device);
        w.option(key.row, Writer::uint);
        w.key(key.kind.key());
        w.option(key.label.as_deref(), Writer::text);
        write_all(w, &[key.size, sum.calls, sum.total, sum.max, sum.bytes, sum.sizeless]);
    });
    w.list(&totals.memory.sums, |w, (key, sum)| {
        w.option(key.device, Writer::uint);
        w.option(key.row, Writer::uint);
        w.option(key.label.as_deref(), Writer::text);
        write_all(w, &[sum.allocations, sum.allocated, sum.frees, sum.freed, sum.peak]);
    });
}

pub(super) fn read_totals(r: &mut Reader, tables: &Tables) -> Result<Totals> {
    let mut totals = Totals::default();
    (totals.spans, totals.records) = (r.uint()?, r.uint()?);
    (totals.frames, totals.host_until) = (r.uint()?, r.uint()?);
    // Each row copies its path's names, so rows that shared a path could fill any memory.
    let mut used = Set::default();
    let mut unshared = |path: PathRef| match used.insert(path.address()) {
        true => Ok(path),
        false => Err("two rows share a path"),
    };
    for _ in 0..r.uint::<u64>()? {
        let device = tables.device(r)?;
        let (parent, pool) = (read_row(r, &totals, device)?, r.choice(&POOLS)?);
        let place = Place { device, parent, pool, path: unshared(tables.path(r)?)? };
        totals.push(Node { first: r.uint()?, stats: read_stats(r, place.path.kind)?, place });
    }
    for _ in 0..r.uint::<u64>()? {
        let (device, doubt, mut time) = (tables.device(r)?, r.uint()?, 0);
        let cells = r.list(|r| {
            let ((start, end), busy) = (r.interval(&mut time)?, r.uint()?);
            if busy <= end - start { Ok(BusyCell { start, end, busy }) } else { Err(OUT_OF_RANGE) }
        })?;
        let mut busy = Union::of(cells);
        busy.doubt = busy.doubt.saturating_add(doubt);
        totals.busy.insert(device, busy);
    }
    for _ in 0..r.uint::<u64>()? {
        totals.pooled_sites.insert(read_site(r)?);
    }
    for _ in 0..r.since(2, Reader::uint::<u64>)? {
        let device = tables.device(r)?;
        let path = if r.version >= 3 { unshared(tables.path(r)?)? } else { kernel(r.text()?) };
        if !path.kind.is_pipeline() {
            return Err("a pipeline's row has the path of something else");
        }
        let (size, stats) = (read_size(r)?, read_stats(r, path.kind)?);
        totals.kernels.merge(&KernelSum { device, path, size, stats }, usize::MAX);
    }
    totals.host_spans = r.since(2, Reader::uint)?;
    if r.version >= 3 {
        totals.pauses = r.uint()?;
        read_host_and_memory(r, tables, &mut totals)?;
    }
    Ok(totals)
}

/// An optional index of an earlier row, which must be on `device`.
fn read_row(r: &mut Reader, totals: &Totals, device: u16) -> Result<Option<u32>> {
    match r.option(|r| r.index(totals.nodes.len()))? {
        Some(row) if totals.nodes[row].place.device != device => {
            Err("a row and its parent are on different devices")
        }
        row => Ok(row.map(|row| row as u32)),
    }
}

/// Version 2 knew a kernel by its name alone.
fn kernel(name: String) -> PathRef {
    let (name, generics, kind) = (name.into(), Box::default(), SpanKind::Kernel);
    PathRef::new(Path { parent: None, kind, name, generics, key: 0, site: Site::NONE })
}

fn read_host_and_memory(r: &mut Reader, tables: &Tables, totals: &mut Totals) -> Result<()> {
    for _ in 0..r.uint::<u64>()? {
        let device = tables.device(r)?;
        let (row, kind) = (read_row(r, totals, device)?, r.key()?.host_kind);
        let (label, size) = (r.option(Reader::text)?.map(Into::into), r.uint()?);
        let (calls, total, max) = (r.uint()?, r.uint()?, r.uint()?);
        let sum = HostSum { calls, total, max, bytes: r.uint()?, sizeless: r.uint()? };
        if let Some(kind) = kind.filter(|_| calls > 0) {
            totals.host.add(HostKey { device, row, kind, label, size }, &sum, usize::MAX);
        }
    }
    for _ in 0..r.uint::<u64>()? {
        let device = r.option(|r| tables.device(r))?;
        let row = read_row(r, totals, device.unwrap_or(u16::MAX))?;
        let key = MemoryKey { device, row, label: r.option(Reader::text)? };
        let (allocations, allocated, frees) = (r.uint()?, r.uint()?, r.uint()?);
        let sum = MemorySum { allocations, allocated, frees, freed: r.uint()?, peak: r.uint()? };
        totals.memory.merge(key, &sum, usize::MAX);
    }
    Ok(())
}

fn write_size(w: &mut Writer, size: Size) {
    match size {
        Size::Direct(sides) => [0].into_iter().chain(sides).for_each(|number| w.uint(number)),
        Size::Indirect => w.uint(1_u8),
        Size::Various => w.uint(2_u8),
    }
}

fn read_size(r: &mut Reader) -> Result<Size> {
    Ok(match r.index(3)? {
        0 => Size::Direct(r.sides()?),
        1 => Size::Indirect,
        _ => Size::Various,
    })
}

fn write_stats(w: &mut Writer, stats: &Stats) {
    let Stats { calls, timed, total, own, samples, sample_sum, min, max, .. } = *stats;
    write_all(w, &[calls, timed, total, own, samples, sample_sum, min, max]);
    w.list(&stats.histogram.buckets, |w, &(bucket, count)| {
        w.uint(bucket);
        w.uint(count);
    });
    write_reasons(w, &stats.not_measured);
    write_reasons(w, &stats.partial);
    for ratio in [stats.bytes, stats.flops, stats.elements, stats.intensity] {
        w.uint(ratio.above);
        w.uint(ratio.below);
    }
    w.metrics(&stats.metrics);
    w.option(stats.first, |w, (start, time)| write_all(w, &[start, time]));
    let Stats { shared, indirect, stamped, host_calls, host_total, .. } = *stats;
    write_all(w, &[shared, indirect, stamped, host_calls, host_total]);
    w.option(stats.size, write_size);
    w.option(stats.shape, write_size);
}

fn read_stats(r: &mut Reader, kind: SpanKind) -> Result<Stats> {
    let ratio = |r: &mut Reader| Result::Ok(Ratio { above: r.uint()?, below: r.uint()? });
    let buckets = usize::from(Histogram::LAST_BUCKET) + 1;
    let stats = Stats {
        calls: r.uint()?,
        timed: r.uint()?,
        total: r.uint()?,
        own: r.uint()?,
        samples: r.uint()?,
        sample_sum: r.uint()?,
        min: r.uint()?,
        max: r.uint()?,
        // Merging the block into a timeline puts the buckets in order.
        histogram: Histogram { buckets: r.list(|r| Ok((r.index(buckets)? as u16, r.uint()?)))? },
        not_measured: read_reasons(r)?,
        partial: read_reasons(r)?,
        bytes: ratio(r)?,
        flops: ratio(r)?,
        elements: ratio(r)?,
        intensity: ratio(r)?,
        ..Stats::default()
    };
    if r.version < 3 {
        return read_rest_of_old_stats(r, kind, stats);
    }
    Ok(Stats {
        metrics: r.metrics()?,
        first: r.option(|r| Ok((r.uint()?, r.uint()?)))?,
        shared: r.uint()?,
        indirect: r.uint()?,
        stamped: r.uint()?,
        host_calls: r.uint()?,
        host_total: r.uint()?,
        size: r.option(read_size)?,
        shape: r.option(read_size)?,
        ..stats
    })
}

/// Versions 1 and 2 had a field for each thing that they counted. Those become metrics.
fn read_rest_of_old_stats(r: &mut Reader, kind: SpanKind, mut stats: Stats) -> Result<Stats> {
    let invocations = r.option(Reader::uint)?;
    let amount = |ratio: Ratio| u64::try_from(ratio.above).unwrap_or(u64::MAX);
    let (mut bytes, mut workgroups) = (amount(stats.bytes), 0);
    if r.version == 1 {
        // Its first call is unknown, and no later one may pass for it.
        stats.first = (stats.samples > 0).then_some((0, 0));
    } else {
        stats.first = r.option(|r| Ok((r.uint()?, r.uint()?)))?;
        (bytes, stats.shared, stats.indirect) = (r.uint()?, r.uint()?, r.uint()?);
        (workgroups, stats.stamped, stats.size) = (r.uint()?, r.uint()?, r.option(read_size)?);
    }
    // The rates hold only the calls that were timed.
    let all_timed = stats.samples == stats.calls;
    let (calls, has_bytes) = (stats.calls, bytes > 0);
    let is_copy = kind == SpanKind::Copy;
    let counts = [
        (Metric::DeclaredBytes, if is_copy { 0 } else { bytes }, r.version > 1 || all_timed),
        (Metric::DeclaredFlops, amount(stats.flops), all_timed),
        (Metric::DeclaredElements, amount(stats.elements), all_timed),
    ];
    for (metric, amount, is_whole) in counts.into_iter().filter(|count| count.1 > 0) {
        stats.metrics.add_at_least(metric, amount, is_whole);
    }
    if let Some(invocations) = invocations {
        stats.metrics.add(Metric::Invocations, invocations);
    }
    match kind {
        _ if calls == 0 => {}
        SpanKind::Pass => stats.metrics.add(Metric::Passes, calls),
        SpanKind::Kernel => {
            stats.metrics.add(Metric::Dispatches, calls);
            stats.metrics.add_at_least(Metric::Workgroups, workgroups, stats.indirect == 0);
        }
        SpanKind::Copy => {
            stats.metrics.add_at_least(Metric::Copies, calls, false);
            stats.metrics.add_at_least(Metric::CopiedBytes, bytes, has_bytes);
        }
        SpanKind::Function | SpanKind::Group | SpanKind::Draw => {}
    }
    Ok(stats)
}
