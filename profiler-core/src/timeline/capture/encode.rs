//! Writing one block. `decode` mirrors it.

use super::tables::{PathNumbers, flags_of, write_site};
use super::wire::{SPAN_KINDS, Writer};
use super::{counts, sums};
use crate::timeline::data::{PathRef, SpanData, with_ancestors};
use crate::timeline::device::{Device, DeviceInfo};
use crate::timeline::event::{
    CounterSample, Event, MemoryChange, MemoryEvent, Owner, Pause, Resource, SessionData,
};
use crate::timeline::host::HostSpan;
use crate::timeline::store::Timeline;
use crate::timeline::value::Value;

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
    let (calls, changes) = (share(&run.host, part), share(&run.memory, part));
    let nothing = Timeline::default();
    let once = if first { run } else { &nothing };

    let mut writer = Writer::default();
    let w = &mut writer;
    w.uint(run.host_epoch);
    w.uint(run.cut_short);
    w.section("devices", &mut |w| w.list(&run.devices, |w, known| device(w, known, first)));
    w.section("device facts", &mut |w| w.list(&run.devices, |w, known| facts(w, &known.info)));
    w.section("threads", &mut |w| {
        w.list(&once.threads, |w, (&key, name)| {
            w.uint(key);
            w.text(name);
        });
    });
    let used = spans.iter().map(|span| &span.path);
    let used = used.chain(brackets.iter().map(|bracket| &bracket.path));
    let used = used.chain(calls.iter().filter_map(|call| call.path.as_ref()));
    let used = used.chain(changes.iter().filter_map(|event| Some(&event.maker.as_ref()?.0)));
    let used = used.chain(once.totals.nodes.iter().map(|node| &node.place.path));
    let used = used.chain(once.totals.kernels.sums.iter().map(|sum| &sum.path));
    let paths = paths(w, &with_ancestors(used.chain(once.counted.iter().map(|sum| &sum.path))));

    w.section("spans", &mut |w| {
        let mut last = [0; 3];
        w.list(spans, |w, data| span(w, data, paths[&data.path.address()], &mut last));
    });
    w.section("brackets", &mut |w| {
        let [mut id, mut host, mut time] = [0; 3];
        w.list(brackets, |w, bracket| {
            w.step(&mut id, bracket.span);
            w.uint(paths[&bracket.path.address()]);
            w.uint(bracket.device);
            w.step(&mut host, bracket.host);
            w.step(&mut time, bracket.start);
            w.uint(bracket.end - bracket.start);
        });
    });
    w.section("skipped", &mut |w| sums::write_reasons(w, &once.skipped));
    w.section("events", &mut |w| w.list(share(&run.events, part), event));
    w.section("counters", &mut |w| w.list(share(&run.counters, part), counter));
    w.section("sessions", &mut |w| w.list(once.sessions.values(), session));
    w.section("frames", &mut |w| w.list(share(&run.frames, part), |w, &time| w.uint(time)));
    w.section("resources", &mut |w| {
        w.list(&run.resources, |w, series| resource(w, series, share(&series.samples, part)));
    });
    w.section("memory", &mut |w| w.list(changes, |w, event| memory(w, event, &paths)));
    w.section("notes", &mut |w| w.list(&once.notes, |w, note| w.text(note)));
    w.section("totals", &mut |w| sums::write_totals(w, &once.totals, &paths));
    w.section("host", &mut |w| {
        let mut last = [0; 3];
        w.list(calls, |w, call| host_span(w, call, &paths, &mut last));
    });
    w.section("pauses", &mut |w| w.list(share(&run.pauses, part), pause));
    w.section("shader counts", &mut |w| counts::write(w, &once.counted, &paths));
    writer.bytes
}

fn event(w: &mut Writer, event: &Event) {
    w.uint(event.time);
    w.text(&event.name);
    pairs(w, &event.data);
    w.uint(event.thread);
    w.option(event.owner, owner);
}

fn counter(w: &mut Writer, sample: &CounterSample) {
    w.uint(sample.time);
    w.text(&sample.name);
    w.float(sample.value);
    w.float(sample.delta);
    w.option(sample.owner, owner);
}

fn session(w: &mut Writer, session: &SessionData) {
    w.uint(session.id);
    w.text(&session.name);
    pairs(w, &session.metadata);
    w.uint(session.start);
    w.option(session.end, Writer::uint);
}

fn resource(w: &mut Writer, resource: &Resource, samples: &[(u64, f64)]) {
    w.text(&resource.name);
    w.text(&resource.unit);
    w.option(resource.device, Writer::uint);
    w.list(samples, |w, &(time, value)| {
        w.uint(time);
        w.float(value);
    });
    w.option(resource.unavailable.as_deref(), Writer::text);
}

fn memory(w: &mut Writer, event: &MemoryEvent, paths: &PathNumbers) {
    w.uint(event.time);
    w.uint(event.change == MemoryChange::Free);
    w.text(&event.label);
    w.uint(event.size);
    w.option(event.device, Writer::uint);
    w.option(event.maker.as_ref(), |w, maker| w.uint(paths[&maker.0.address()]));
}

fn pause(w: &mut Writer, pause: &Pause) {
    w.uint(pause.device);
    w.uint(pause.start);
    w.uint(pause.end.saturating_sub(pause.start));
    w.uint(pause.is_total);
}

/// What is known of a device since version 3, by name, so that a new fact needs no new version.
fn facts(w: &mut Writer, info: &DeviceInfo) {
    let mut info = info.clone();
    let passed_over = info.passed_over.take().map(|name| ("passed_over".into(), Value::Text(name)));
    let flags = flags_of(&mut info).into_iter().filter(|(_, flag)| **flag);
    let flags = flags.map(|(name, _)| (name.into(), Value::Bool(true)));
    pairs(w, &flags.chain(passed_over).collect::<Vec<_>>());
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

/// Writes the table of paths, in which parents come first.
fn paths(w: &mut Writer, table: &[&PathRef]) -> PathNumbers {
    let numbers: PathNumbers = table.iter().map(|path| path.address()).zip(0..).collect();
    w.section("paths", &mut |w| {
        w.list(table, |w, path| {
            w.option(path.parent.as_ref(), |w, parent| w.uint(numbers[&parent.address()]));
            w.choice(&SPAN_KINDS, path.kind);
            w.text(&path.name);
            w.text(&path.generics);
            w.uint(path.key);
            write_site(w, &path.site);
        });
    });
    numbers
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
    w.metrics(&span.metrics);
    w.option(Some(span.dispatches).filter(|all| all.count > 0 || all.stamped), |w, dispatches| {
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
    w.key(call.kind.key());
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
