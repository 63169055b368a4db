//! Reading one block, and checking all that the rest of the crate takes for granted: indices in
//! range, ends after starts, lists in order.
//!
//! The fields of a struct literal are read in the order in which they are written.

use super::tables::{Tables, flags_of, read_site};
use super::wire::{MAX_SERIES, OUT_OF_RANGE, Reader, Result, SPAN_KINDS};
use super::{counts, sums};
use crate::timeline::data::{
    Bracket, Dispatches, GpuTimes, Path, PathRef, SpanData, SpanKind, Work,
};
use crate::timeline::device::{ClockSync, Device, DeviceInfo, Peaks};
use crate::timeline::event::{
    CounterSample, Event, MemoryChange, MemoryEvent, Owner, Pause, Resource, SessionData,
};
use crate::timeline::host::{HostKind, HostSpan};
use crate::timeline::metric::{Metric, Metrics};
use crate::timeline::names::Identity;
use crate::timeline::order::sort_by_number;
use crate::timeline::store::Timeline;
use crate::timeline::totals::Evicted;
use crate::timeline::value::Value;

pub(super) const TOO_MANY: &str = "it has more than 4,096 devices or resources";

pub(super) fn block(r: &mut Reader) -> Result<Timeline> {
    let mut run = Timeline { host_epoch: r.uint()?, cut_short: r.flag()?, ..Timeline::default() };
    r.find_sections()?;
    run.devices = devices(r)?;
    for (key, name) in r.section("threads", 1, |r| r.list(|r| Ok((r.uint()?, r.text()?))))? {
        run.threads.insert(key, name);
    }
    let mut tables = Tables { devices: run.devices.len(), paths: Vec::new() };
    r.section("paths", 1, |r| paths(r, &mut tables))?;
    let tables = &tables;

    let [mut last_span, mut last_bracket, mut last_call] = [[0; 3]; 3];
    run.spans = r.section("spans", 1, |r| r.list(|r| span(r, tables, &mut last_span)))?;
    run.brackets =
        r.section("brackets", 1, |r| r.list(|r| bracket(r, tables, &mut last_bracket)))?;
    run.skipped = r.section("skipped", 1, sums::read_reasons)?;
    run.events = r.section("events", 1, |r| r.list(event))?;
    run.counters = r.section("counters", 1, |r| r.list(counter))?;
    for session in r.section("sessions", 1, |r| r.list(session))? {
        run.sessions.insert(session.id, session);
    }
    run.frames = r.section("frames", 1, |r| r.list(Reader::uint))?;
    run.frames.sort_unstable();
    run.resources = r.section("resources", 1, |r| r.list(resource))?;
    run.memory = r.section("memory", 1, |r| r.list(|r| memory(r, tables)))?;
    run.notes.extend(r.section("notes", 1, |r| r.list(Reader::text))?);
    run.totals = r.section("totals", 1, |r| {
        sums::read_totals(r, tables).map(|totals| Evicted(Some(Box::new(totals))))
    })?;
    let calls = r.section("host", 2, |r| r.list(|r| host_span(r, tables, &mut last_call)))?;
    run.host = calls.into_iter().flatten().collect();
    run.pauses = r.section("pauses", 3, |r| r.list(pause))?;
    run.counted = r.section("shader counts", 3, |r| counts::read(r, tables))?;
    if run.resources.len() > MAX_SERIES {
        return Err(TOO_MANY);
    }
    if r.is_empty() { Ok(run) } else { Err("a block has bytes left over") }
}

fn devices(r: &mut Reader) -> Result<Vec<Device>> {
    let mut devices = r.section("devices", 1, |r| r.list(device))?;
    if devices.len() > MAX_SERIES {
        return Err(TOO_MANY);
    }
    let mut ids: Vec<_> = devices.iter().map(|device| device.id).collect();
    ids.sort_unstable();
    if ids.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err("a device is listed twice");
    }
    let facts = r.section("device facts", 3, |r| r.list(pairs))?;
    for (Device { info, .. }, facts) in devices.iter_mut().zip(facts) {
        let fact = |name| facts.iter().find(|fact| fact.0 == name).map(|fact| &fact.1);
        for (name, flag) in flags_of(info) {
            *flag = fact(name) == Some(&Value::Bool(true));
        }
        info.passed_over = fact("passed_over").map(Value::to_string);
    }
    Ok(devices)
}

fn paths(r: &mut Reader, tables: &mut Tables) -> Result<()> {
    for _ in 0..r.uint::<u64>()? {
        let path = Path {
            parent: r.option(|r| tables.path(r))?,
            kind: r.choice(&SPAN_KINDS)?,
            name: r.text()?.into(),
            generics: r.since(2, Reader::text)?.into(),
            key: r.since(3, Reader::uint)?,
            site: read_site(r)?,
        };
        tables.paths.push(PathRef::new(path));
    }
    Ok(())
}

fn device(r: &mut Reader) -> Result<Device> {
    let id = r.uint()?;
    let info = DeviceInfo {
        adapter: r.text()?,
        driver: r.text()?,
        backend: r.text()?,
        wgpu_version: r.uint()?,
        software: r.flag()?,
        timestamp_period: r.float()?,
        resolution: r.option(Reader::duration)?,
        encoder_timestamps: r.flag()?,
        in_pass_timestamps: r.flag()?,
        light_mode: r.flag()?,
        sample_one_in: r.uint()?,
        watched: r.since(2, Reader::flag)?,
        kernels: r.since(2, Reader::flag)?,
        stamp_cost: r.since(2, |r| r.option(Reader::duration))?,
        peaks: r.since(2, |r| r.option(peaks))?,
        ..DeviceInfo::default()
    };
    let mut clock: Vec<_> =
        r.list(|r| Ok(ClockSync { gpu: r.uint()?, offset: r.int()?, error: r.uint()? }))?;
    sort_by_number(&mut clock, &|sync| sync.gpu.into());
    Ok(Device { id, info, clock })
}

fn peaks(r: &mut Reader) -> Result<Peaks> {
    Ok(Peaks { bandwidth: r.float()?, f32_flops: r.float()?, f16_flops: r.option(Reader::float)? })
}

fn span(r: &mut Reader, tables: &Tables, [id, host, gpu]: &mut [u64; 3]) -> Result<SpanData> {
    let (id, parent) = (r.step(id)?, r.option(|r| r.step(&mut { *id }))?.unwrap_or(0));
    let path = tables.path(r)?;
    Ok(SpanData {
        id,
        parent,
        device: tables.device(r)?,
        thread: r.uint()?,
        host_start: r.step(host)?,
        host_end: r.step(&mut { *host })?,
        gpu: if r.flag()? {
            let (start, end) = r.interval(gpu)?;
            Ok(GpuTimes { start, end, busy: r.uint()?, own: r.uint()? })
        } else {
            Err(r.reason()?)
        },
        partial: r.option(Reader::reason)?,
        metrics: if r.version >= 3 { r.metrics()? } else { old_metrics(r, path.kind)? },
        dispatches: r.since(2, |r| r.option(dispatches))?.unwrap_or_default(),
        path,
    })
}

/// Versions 1 and 2 had four fields in place of a span's metrics.
fn old_metrics(r: &mut Reader, kind: SpanKind) -> Result<Metrics> {
    let mut work = Work { bytes: r.uint()?, flops: r.uint()?, elements: r.uint()? };
    let copied = if kind == SpanKind::Copy { std::mem::take(&mut work.bytes) } else { 0 };
    let mut metrics = Metrics::from(work);
    if copied > 0 {
        metrics.add(Metric::CopiedBytes, copied);
    }
    if let Some(invocations) = r.option(Reader::uint)? {
        metrics.add(Metric::Invocations, invocations);
    }
    Ok(metrics)
}

fn dispatches(r: &mut Reader) -> Result<Dispatches> {
    let (count, indirect) = (r.uint()?, r.uint()?);
    if indirect > count {
        return Err(OUT_OF_RANGE);
    }
    Ok(Dispatches { count, indirect, workgroups: r.uint()?, size: r.sides()?, stamped: r.flag()? })
}

fn bracket(r: &mut Reader, tables: &Tables, [id, host, gpu]: &mut [u64; 3]) -> Result<Bracket> {
    let (span, path, device) = (r.step(id)?, tables.path(r)?, tables.device(r)?);
    let (host, (start, end)) = (r.step(host)?, r.interval(gpu)?);
    Ok(Bracket { span, path, device, host, start, end })
}

/// `None` for a kind of call that this release does not know.
fn host_span(
    r: &mut Reader,
    tables: &Tables,
    [time, device, span]: &mut [u64; 3],
) -> Result<Option<HostSpan>> {
    let kind = if r.version >= 3 { r.key()?.host_kind } else { Some(r.choice(&HostKind::ALL)?) };
    let (label, start) = (r.option(Reader::text)?.map(Into::into), r.step(time)?);
    let end = r.step(&mut { start })?.max(start);
    let (bytes, key, thread) = (r.uint()?, r.uint()?, r.uint()?);
    let (device, span, path) = (r.step(device)?, r.step(span)?, r.option(|r| tables.path(r))?);
    Ok(kind.map(|kind| HostSpan {
        kind,
        label,
        start,
        end,
        bytes,
        key,
        thread,
        device,
        span,
        path,
    }))
}

fn pause(r: &mut Reader) -> Result<Pause> {
    let (device, start): (_, u64) = (r.uint()?, r.uint()?);
    let end = start.checked_add(r.uint()?).ok_or(OUT_OF_RANGE)?;
    Ok(Pause { device, start, end, is_total: r.flag()? })
}

fn owner(r: &mut Reader) -> Result<Owner> {
    Ok(Owner { device: r.uint()?, span: r.uint()? })
}

fn pairs(r: &mut Reader) -> Result<Vec<(String, Value)>> {
    r.list(|r| {
        let key = r.text()?;
        let value = match r.index(5)? {
            2 => Value::Int(r.int()?),
            3 => Value::Float(r.float()?),
            4 => Value::Text(r.text()?),
            truth => Value::Bool(truth == 1),
        };
        Ok((key, value))
    })
}

fn event(r: &mut Reader) -> Result<Event> {
    Ok(Event {
        time: r.uint()?,
        name: r.text()?,
        data: pairs(r)?,
        thread: r.uint()?,
        owner: r.option(owner)?,
    })
}

fn counter(r: &mut Reader) -> Result<CounterSample> {
    Ok(CounterSample {
        time: r.uint()?,
        name: r.text()?,
        value: r.float()?,
        delta: r.float()?,
        owner: r.option(owner)?,
    })
}

fn session(r: &mut Reader) -> Result<SessionData> {
    Ok(SessionData {
        id: r.uint()?,
        name: r.text()?,
        metadata: pairs(r)?,
        start: r.uint()?,
        end: r.option(Reader::uint)?,
    })
}

fn resource(r: &mut Reader) -> Result<Resource> {
    let mut resource = Resource {
        name: r.text()?,
        unit: r.text()?,
        device: r.option(Reader::uint)?,
        samples: r.list(|r| Ok((r.uint()?, r.float()?)))?,
        unavailable: r.option(Reader::text)?,
    };
    sort_by_number(&mut resource.samples, &|sample| sample.0.into());
    Ok(resource)
}

fn memory(r: &mut Reader, tables: &Tables) -> Result<MemoryEvent> {
    Ok(MemoryEvent {
        time: r.uint()?,
        change: if r.flag()? { MemoryChange::Free } else { MemoryChange::Allocation },
        label: r.text()?,
        size: r.uint()?,
        device: r.option(Reader::uint)?,
        maker: r.since(3, |r| r.option(|r| tables.path(r)))?.map(Identity),
    })
}
