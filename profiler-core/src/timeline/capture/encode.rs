//! Writing one block. `decode` mirrors it.

use std::collections::{BTreeMap, HashMap};

use super::wire::{SPAN_KINDS, Writer};
use crate::timeline::data::{PathRef, SpanData, with_ancestors};
use crate::timeline::device::Device;
use crate::timeline::event::{MemoryChange, Owner, Value};
use crate::timeline::host::{HostKind, HostSpan};
use crate::timeline::reason::Reason;
use crate::timeline::site::Site;
use crate::timeline::stats::{Size, Stats};
use crate::timeline::store::Timeline;
use crate::timeline::totals::{Pool, Totals};

/// The block for one of `parts` even shares of each list. The first also holds all that is no list
/// over time, so that a file cut after it still has that.
pub(super) fn block(run: &Timeline, part: usize, parts: usize) -> Vec<u8> {
    fn share<T>(list: &[T], (part, parts): (usize, usize)) -> &[T] {
        let size = list.len().div_ceil(parts).max(1);
        list.chunks(size).nth(part).unwrap_or_default()
    }
    let first = part == 0;
    let part = (part, parts);
    let (spans, brackets) = (share(&run.spans, part), share(&run.brackets, part));
    let calls = share(&run.host, part);
    let nothing = Timeline::default();
    let once = if first { run } else { &nothing };

    let mut writer = Writer::default();
    let w = &mut writer;
    w.uint(run.host_epoch);
    w.uint(run.cut_short);
    w.list(&run.devices, |w, known| device(w, known, first));
    w.list(&once.threads, |w, (&key, name)| {
        w.uint(key);
        w.text(name);
    });
    let used = spans.iter().map(|span| &span.path);
    let used = used.chain(brackets.iter().map(|bracket| &bracket.path));
    let used = used.chain(calls.iter().filter_map(|call| call.path.as_ref()));
    let paths = paths(w, used.chain(once.totals.nodes.iter().map(|node| &node.place.path)));

    let mut last = [0; 3];
    w.list(spans, |w, data| span(w, data, paths[&data.path.address()], &mut last));
    let [mut id, mut host, mut time] = [0; 3];
    w.list(brackets, |w, bracket| {
        w.step(&mut id, bracket.span);
        w.uint(paths[&bracket.path.address()]);
        w.uint(bracket.device);
        w.step(&mut host, bracket.host);
        w.step(&mut time, bracket.start);
        w.uint(bracket.end - bracket.start);
    });
    counts(w, &once.skipped);

    w.list(share(&run.events, part), |w, event| {
        w.uint(event.time);
        w.text(&event.name);
        pairs(w, &event.data);
        w.uint(event.thread);
        w.option(event.owner, owner);
    });
    w.list(share(&run.counters, part), |w, sample| {
        w.uint(sample.time);
        w.text(&sample.name);
        w.float(sample.value);
        w.float(sample.delta);
        w.option(sample.owner, owner);
    });
    w.list(once.sessions.values(), |w, session| {
        w.uint(session.id);
        w.text(&session.name);
        pairs(w, &session.metadata);
        w.uint(session.start);
        w.option(session.end, Writer::uint);
    });
    w.list(share(&run.frames, part), |w, &time| w.uint(time));
    w.list(&run.resources, |w, resource| {
        w.text(&resource.name);
        w.text(&resource.unit);
        w.option(resource.device, Writer::uint);
        w.list(share(&resource.samples, part), |w, &(time, value)| {
            w.uint(time);
            w.float(value);
        });
        w.option(resource.unavailable.as_deref(), Writer::text);
    });
    w.list(share(&run.memory, part), |w, event| {
        w.uint(event.time);
        w.uint(match event.change {
            MemoryChange::Allocation => 0_u8,
            MemoryChange::Free => 1,
        });
        w.text(&event.label);
        w.uint(event.size);
        w.option(event.device, Writer::uint);
    });
    w.list(&once.notes, |w, note| w.text(note));
    totals(w, &once.totals, &paths);
    let mut last = [0; 3];
    w.list(calls, |w, call| host_span(w, call, &paths, &mut last));
    writer.bytes
}

fn device(w: &mut Writer, Device { id, info, clock }: &Device, with_clock: bool) {
    w.uint(*id);
    w.text(&info.adapter);
    w.text(&info.driver);
    w.text(&info.backend);
    w.uint(info.wgpu_version);
    w.uint(info.software);
    w.float(info.timestamp_period);
    w.option(info.resolution, Writer::duration);
    w.uint(info.encoder_timestamps);
    w.uint(info.in_pass_timestamps);
    w.uint(info.light_mode);
    w.uint(info.sample_one_in);
    w.uint(info.watched);
    w.uint(info.kernels);
    w.option(info.stamp_cost, Writer::duration);
    w.option(info.peaks, |w, peaks| {
        w.float(peaks.bandwidth);
        w.float(peaks.f32_flops);
        w.option(peaks.f16_flops, Writer::float);
    });
    w.list(if with_clock { &clock[..] } else { &[] }, |w, sync| {
        w.uint(sync.gpu);
        w.int(sync.offset);
        w.uint(sync.error);
    });
}

type PathNumbers = HashMap<usize, u32, foldhash::fast::RandomState>;

/// Writes the paths and their ancestors, parents first.
fn paths<'a>(w: &mut Writer, used: impl Iterator<Item = &'a PathRef>) -> PathNumbers {
    let table = with_ancestors(used);
    let numbers: PathNumbers = table.iter().map(|path| path.address()).zip(0..).collect();
    w.list(table, |w, path| {
        w.option(path.parent.as_ref(), |w, parent| w.uint(numbers[&parent.address()]));
        w.choice(&SPAN_KINDS, path.kind);
        w.text(&path.name);
        w.text(&path.generics);
        site(w, &path.site);
    });
    numbers
}

fn site(w: &mut Writer, site: &Site) {
    w.text(site.name());
    w.text(site.module());
    w.text(site.file());
    w.uint(site.line());
    w.option(site.category(), Writer::text);
}

fn span(w: &mut Writer, span: &SpanData, path: u32, [id, host, gpu]: &mut [u64; 3]) {
    w.step(id, span.id);
    w.option(Some(span.parent).filter(|&id| id != 0), |w, parent| w.step(&mut { *id }, parent));
    w.uint(path);
    w.uint(span.device);
    w.uint(span.thread);
    w.step(host, span.host_start);
    w.step(&mut { *host }, span.host_end);
    w.uint(span.gpu.is_ok());
    match span.gpu {
        Ok(times) => {
            w.step(gpu, times.start);
            w.uint(times.end - times.start);
            w.uint(times.busy);
            w.uint(times.own);
        }
        Err(reason) => w.reason(reason),
    }
    w.option(span.partial, Writer::reason);
    w.uint(span.work().bytes);
    w.uint(span.work().flops);
    w.uint(span.work().elements);
    w.option(span.invocations(), Writer::uint);
    w.option(Some(span.dispatches).filter(|dispatches| dispatches.count > 0), |w, dispatches| {
        w.uint(dispatches.count);
        w.uint(dispatches.indirect);
        w.uint(dispatches.workgroups);
        dispatches.size.into_iter().for_each(|side| w.uint(side));
        w.uint(dispatches.stamped);
    });
}

fn host_span(
    w: &mut Writer,
    call: &HostSpan,
    paths: &PathNumbers,
    [time, device, span]: &mut [u64; 3],
) {
    w.choice(&HostKind::ALL, call.kind);
    w.option(call.label(), Writer::text);
    w.step(time, call.start);
    w.step(&mut { *time }, call.end);
    w.uint(call.bytes);
    w.uint(call.key);
    w.uint(call.thread);
    w.step(device, call.device);
    w.step(span, call.span);
    w.option(call.path.as_ref(), |w, path| w.uint(paths[&path.address()]));
}

fn counts(w: &mut Writer, counts: &BTreeMap<Reason, u64>) {
    w.list(counts, |w, (&reason, &count)| {
        w.reason(reason);
        w.uint(count);
    });
}

fn owner(w: &mut Writer, owner: Owner) {
    w.uint(owner.device);
    w.uint(owner.span);
}

fn pairs(w: &mut Writer, pairs: &[(String, Value)]) {
    w.list(pairs, |w, (key, value)| {
        w.text(key);
        match value {
            Value::Bool(value) => w.uint(*value),
            Value::Int(value) => {
                w.uint(2_u8);
                w.int(*value);
            }
            Value::Float(value) => {
                w.uint(3_u8);
                w.float(*value);
            }
            Value::Text(value) => {
                w.uint(4_u8);
                w.text(value);
            }
        }
    });
}

fn totals(w: &mut Writer, totals: &Totals, paths: &PathNumbers) {
    for count in [totals.spans, totals.records, totals.frames, totals.host_until] {
        w.uint(count);
    }
    w.list(&totals.nodes, |w, node| {
        w.uint(node.place.device);
        w.option(node.place.parent, Writer::uint);
        w.uint(match node.place.pool {
            Pool::None => 0_u8,
            Pool::Direct => 1,
            Pool::Nested => 2,
        });
        w.uint(paths[&node.place.path.address()]);
        w.uint(node.first);
        stats(w, &node.stats);
    });
    w.list(&totals.busy, |w, (&device, busy)| {
        w.uint(device);
        w.uint(busy.doubt);
        let mut time = 0;
        w.list(&busy.cells, |w, cell| {
            w.step(&mut time, cell.start);
            w.uint(cell.end - cell.start);
            w.uint(cell.busy);
        });
    });
    w.list(&totals.pooled_sites, site);
    w.list(&totals.kernels.sums, |w, sum| {
        w.uint(sum.device);
        w.text(&sum.name);
        size(w, sum.size);
        stats(w, &sum.stats);
    });
    w.uint(totals.host_spans);
}

fn size(w: &mut Writer, size: Size) {
    match size {
        Size::Direct(sides) => [0].into_iter().chain(sides).for_each(|number| w.uint(number)),
        Size::Indirect => w.uint(1_u8),
        Size::Various => w.uint(2_u8),
    }
}

fn stats(w: &mut Writer, stats: &Stats) {
    let Stats { calls, timed, total, own, samples, sample_sum, min, max, .. } = *stats;
    for sum in [calls, timed, total, own, samples, sample_sum, min, max] {
        w.uint(sum);
    }
    w.list(&stats.histogram.buckets, |w, &(bucket, count)| {
        w.uint(bucket);
        w.uint(count);
    });
    counts(w, &stats.not_measured);
    counts(w, &stats.partial);
    for ratio in [stats.bytes, stats.flops, stats.elements, stats.intensity] {
        w.uint(ratio.above);
        w.uint(ratio.below);
    }
    w.option(stats.invocations, Writer::uint);
    w.option(stats.first, |w, (start, time)| {
        w.uint(start);
        w.uint(time);
    });
    for sum in [stats.all_bytes, stats.shared, stats.indirect, stats.workgroups, stats.stamped] {
        w.uint(sum);
    }
    w.option(stats.size, size);
}
