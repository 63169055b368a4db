//! Reading one block, and checking all that the rest of the crate takes for granted: indices in
//! range, ends after starts, lists in order.
//!
//! The fields of a struct literal are read in the order in which they are written.

use std::collections::{BTreeMap, HashSet};

use super::wire::{MAX_SERIES, OUT_OF_RANGE, Reader, Result, SPAN_KINDS};
use crate::timeline::busy::{Busy, Cell};
use crate::timeline::data::{Bracket, Dispatches, GpuTimes, Path, PathRef, SpanData, Work};
use crate::timeline::device::{ClockSync, Device, DeviceInfo, Peaks};
use crate::timeline::event::{
    CounterSample, Event, MemoryChange, MemoryEvent, Owner, Resource, SessionData, Value,
};
use crate::timeline::histogram::Histogram;
use crate::timeline::host::{HostKind, HostSpan};
use crate::timeline::kernels::KernelSum;
use crate::timeline::reason::Reason;
use crate::timeline::site::Site;
use crate::timeline::stats::{Ratio, Size, Stats};
use crate::timeline::store::Timeline;
use crate::timeline::totals::{Evicted, Node, Place, Pool, Totals};

pub(super) const TOO_MANY: &str = "it has more than 4,096 devices or resources";

/// What the items of a block refer to by number.
struct Tables {
    devices: usize,
    paths: Vec<PathRef>,
}

impl Tables {
    fn device(&self, r: &mut Reader) -> Result<u16> {
        Ok(r.index(self.devices)? as u16)
    }

    fn path(&self, r: &mut Reader) -> Result<PathRef> {
        Ok(self.paths[r.index(self.paths.len())?].clone())
    }
}

pub(super) fn block(r: &mut Reader) -> Result<Timeline> {
    let (host_epoch, cut_short) = (r.uint()?, r.flag()?);
    let devices: Vec<_> = r.list(device)?;
    if devices.len() > MAX_SERIES {
        return Err(TOO_MANY);
    }
    if devices.iter().map(|device| device.id).collect::<HashSet<_>>().len() < devices.len() {
        return Err("a device is listed twice");
    }
    let threads = r.list(|r| Ok((r.uint()?, r.text()?)))?;
    let mut tables = Tables { devices: devices.len(), paths: Vec::new() };
    r.list::<(), ()>(|r| {
        let path = Path {
            key: 0,
            parent: r.option(|r| tables.path(r))?,
            kind: r.choice(&SPAN_KINDS)?,
            name: r.text()?.into(),
            generics: r.since(2, Reader::text)?.into(),
            site: site(r)?,
        };
        tables.paths.push(PathRef::new(path));
        Ok(())
    })?;

    let [mut last, mut last_call] = [[0; 3]; 2];
    let [mut id, mut host, mut time] = [0; 3];
    let mut timeline = Timeline {
        host_epoch,
        cut_short,
        devices,
        threads,
        spans: r.list(|r| span(r, &tables, &mut last))?,
        brackets: r.list(|r| {
            let (span, path, device) = (r.step(&mut id)?, tables.path(r)?, tables.device(r)?);
            let host = r.step(&mut host)?;
            let (start, end) = interval(r, &mut time)?;
            Ok(Bracket { span, path, device, host, start, end })
        })?,
        skipped: counts(r)?,
        events: r.list(event)?,
        counters: r.list(counter)?,
        sessions: r.list(|r| session(r).map(|session| (session.id, session)))?,
        frames: r.list(Reader::uint)?,
        resources: r.list(resource)?,
        memory: r.list(memory)?,
        notes: r.list(Reader::text)?,
        totals: Evicted(Some(Box::new(totals(r, &tables)?))),
        host: r.since(2, |r| r.list(|r| host_span(r, &tables, &mut last_call)))?,
        ..Timeline::default()
    };
    if timeline.resources.len() > MAX_SERIES {
        return Err(TOO_MANY);
    }
    timeline.frames.sort_unstable();
    if r.is_empty() { Ok(timeline) } else { Err("a block has bytes left over") }
}

fn device(r: &mut Reader) -> Result<Device> {
    let id = r.uint()?;
    let info = DeviceInfo {
        counting: false,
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
    };
    let mut clock: Vec<_> =
        r.list(|r| Ok(ClockSync { gpu: r.uint()?, offset: r.int()?, error: r.uint()? }))?;
    clock.sort_by_key(|sync| sync.gpu);
    Ok(Device { id, info, clock })
}

fn peaks(r: &mut Reader) -> Result<Peaks> {
    Ok(Peaks { bandwidth: r.float()?, f32_flops: r.float()?, f16_flops: r.option(Reader::float)? })
}

fn site(r: &mut Reader) -> Result<Site> {
    Ok(Site {
        name: r.text()?.into(),
        module: r.text()?.into(),
        file: r.text()?.into(),
        line: r.uint()?,
        category: r.option(Reader::text)?.map(Into::into),
    })
}

fn interval(r: &mut Reader, last: &mut u64) -> Result<(u64, u64)> {
    let start = r.step(last)?;
    Ok((start, start.checked_add(r.uint()?).ok_or(OUT_OF_RANGE)?))
}

fn span(r: &mut Reader, tables: &Tables, [id, host, gpu]: &mut [u64; 3]) -> Result<SpanData> {
    Ok(SpanData {
        id: r.step(id)?,
        parent: r.option(|r| r.step(&mut { *id }))?.unwrap_or(0),
        path: tables.path(r)?,
        device: tables.device(r)?,
        thread: r.uint()?,
        host_start: r.step(host)?,
        host_end: r.step(&mut { *host })?,
        gpu: if r.flag()? {
            let (start, end) = interval(r, gpu)?;
            Ok(GpuTimes { start, end, busy: r.uint()?, own: r.uint()? })
        } else {
            Err(r.reason()?)
        },
        partial: r.option(Reader::reason)?,
        metrics: {
            let work = Work { bytes: r.uint()?, flops: r.uint()?, elements: r.uint()? };
            let mut metrics = crate::timeline::Metrics::from(work);
            if let Some(invocations) = r.option(Reader::uint)? {
                metrics.add(crate::timeline::Metric::Invocations, invocations);
            }
            metrics
        },
        dispatches: r.since(2, |r| r.option(dispatches))?.unwrap_or_default(),
    })
}

fn dispatches(r: &mut Reader) -> Result<Dispatches> {
    let (count, indirect) = (r.uint()?, r.uint()?);
    if count == 0 || indirect > count {
        return Err(OUT_OF_RANGE);
    }
    Ok(Dispatches { count, indirect, workgroups: r.uint()?, size: sides(r)?, stamped: r.flag()? })
}

fn sides(r: &mut Reader) -> Result<[u32; 3]> {
    Ok([r.uint()?, r.uint()?, r.uint()?])
}

fn size(r: &mut Reader) -> Result<Size> {
    Ok(match r.index(3)? {
        0 => Size::Direct(sides(r)?),
        1 => Size::Indirect,
        _ => Size::Various,
    })
}

fn host_span(
    r: &mut Reader,
    tables: &Tables,
    [time, device, span]: &mut [u64; 3],
) -> Result<HostSpan> {
    let (kind, label) = (r.choice(&HostKind::ALL)?, r.option(Reader::text)?.map(Into::into));
    let start = r.step(time)?;
    Ok(HostSpan {
        kind,
        label,
        start,
        end: r.step(&mut { start })?.max(start),
        bytes: r.uint()?,
        key: r.uint()?,
        thread: r.uint()?,
        device: r.step(device)?,
        span: r.step(span)?,
        path: r.option(|r| tables.path(r))?,
    })
}

fn counts(r: &mut Reader) -> Result<BTreeMap<Reason, u64>> {
    r.list(|r| Ok((r.reason()?, r.uint()?)))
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
    resource.samples.sort_by_key(|sample| sample.0);
    Ok(resource)
}

fn memory(r: &mut Reader) -> Result<MemoryEvent> {
    Ok(MemoryEvent {
        time: r.uint()?,
        change: if r.flag()? { MemoryChange::Free } else { MemoryChange::Allocation },
        label: r.text()?,
        size: r.uint()?,
        device: r.option(Reader::uint)?,
    })
}

fn totals(r: &mut Reader, tables: &Tables) -> Result<Totals> {
    let mut totals = Totals::default();
    (totals.spans, totals.records) = (r.uint()?, r.uint()?);
    (totals.frames, totals.host_until) = (r.uint()?, r.uint()?);
    // Each row copies its path's names, so rows that shared a path could fill any memory.
    let mut used = HashSet::new();
    r.list::<(), ()>(|r| {
        let place = Place {
            device: tables.device(r)?,
            parent: r.option(|r| Ok(r.index(totals.nodes.len())? as u32))?,
            pool: r.choice(&[Pool::None, Pool::Direct, Pool::Nested])?,
            path: tables.path(r)?,
        };
        let above = place.parent.map(|parent| &totals.nodes[parent as usize].place);
        if above.is_some_and(|above| above.device != place.device) {
            return Err("a row and its parent are on different devices");
        }
        if !used.insert(place.path.address()) {
            return Err("two rows share a path");
        }
        totals.push(Node { place, first: r.uint()?, stats: stats(r)? });
        Ok(())
    })?;
    totals.busy = r.list(|r| {
        let (device, doubt, mut time) = (tables.device(r)?, r.uint()?, 0);
        let cells = r.list(|r| {
            let ((start, end), busy) = (interval(r, &mut time)?, r.uint()?);
            if busy <= end - start { Ok(Cell { start, end, busy }) } else { Err(OUT_OF_RANGE) }
        })?;
        Ok((device, Busy { cells, doubt }))
    })?;
    totals.pooled_sites = r.list(site)?;
    let kernel = |r: &mut Reader| {
        let (device, name) = (tables.device(r)?, r.text()?.into());
        Ok(KernelSum { device, name, size: size(r)?, stats: stats(r)? })
    };
    for sum in r.since(2, |r| r.list::<_, Vec<_>>(kernel))? {
        totals.kernels.merge(&sum, usize::MAX);
    }
    totals.host_spans = r.since(2, Reader::uint)?;
    Ok(totals)
}

fn stats(r: &mut Reader) -> Result<Stats> {
    let ratio = |r: &mut Reader| Result::Ok(Ratio { above: r.uint()?, below: r.uint()? });
    let buckets = usize::from(Histogram::LAST_BUCKET) + 1;
    let mut stats = Stats {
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
        not_measured: counts(r)?,
        partial: counts(r)?,
        bytes: ratio(r)?,
        flops: ratio(r)?,
        elements: ratio(r)?,
        intensity: ratio(r)?,
        invocations: r.option(Reader::uint)?,
        ..Stats::default()
    };
    if r.version == 1 {
        // Its first call is unknown, and no later one may pass for it.
        stats.first = (stats.samples > 0).then_some((0, 0));
        stats.all_bytes = u64::try_from(stats.bytes.above).unwrap_or(u64::MAX);
        return Ok(stats);
    }
    Ok(Stats {
        first: r.option(|r| Ok((r.uint()?, r.uint()?)))?,
        all_bytes: r.uint()?,
        shared: r.uint()?,
        indirect: r.uint()?,
        workgroups: r.uint()?,
        stamped: r.uint()?,
        size: r.option(size)?,
        ..stats
    })
}
