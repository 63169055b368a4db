//! The page's data for its timeline. Long lists are flat arrays of numbers, which parse fastest.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::list;
use crate::report::Summary;
use crate::report::json::{Float, Nullable, Object, Str};
use crate::report::lanes::{Lanes, Track};
use crate::text::plain;
use crate::timeline::MemoryChange;
use crate::{Reason, Timeline};

/// Writes the last members of the data object. `rows` has each span's row in its device's tree.
pub(super) fn write<W: Write>(
    out: &mut W,
    run: &Timeline,
    summary: &Summary,
    rows: &[u32],
    origin: u64,
) -> io::Result<()> {
    list(out, "reasons", Reason::ALL, |out, reason| write!(out, "\"{}\"", reason.key()))?;
    out.write_all(b",\n")?;
    // The page numbers the rows of all devices through.
    let mut firsts = vec![0];
    for device in &summary.devices {
        firsts.push(firsts[firsts.len() - 1] + device.tree.len());
    }
    // Four numbers a span: its row, busy time, self time, and one more than its reason's index.
    list(out, "spans", run.spans.iter().zip(rows), |out, (span, &row)| {
        let row = firsts[usize::from(span.device)] + row as usize;
        let reason = span.gpu.err().or(span.partial).map_or(0, |reason| reason as usize + 1);
        match span.gpu {
            Ok(times) => write!(out, "{row},{},{},{reason}", times.busy, times.own),
            Err(_) => write!(out, "{row},-1,-1,{reason}"),
        }
    })?;
    out.write_all(b",\n")?;
    slices(out, run, origin)?;
    out.write_all(b",\n")?;
    instants(out, run, origin)?;
    out.write_all(b",\n")?;
    series(out, run, origin)
}

fn slices<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    let tracks = Lanes::default().lay_out(run, run.axes());
    list(out, "tracks", tracks, |out, (track, mut slices)| {
        let (device, name) = match track {
            Track::Device(id) => {
                let index = run.device_index(id);
                (index, index.map(|index| run.device_name(index)).unwrap_or_default())
            }
            Track::Thread(thread) => (None, run.thread_name(thread)),
            Track::Sessions => (None, String::new()),
        };
        write!(out, "{{\"name\":{},\"device\":{},", Str(&plain(&name)), Nullable(device))?;
        slices.sort_by_key(|slice| (slice.lane, slice.depth));
        let lines = slices.chunk_by(|a, b| (a.lane, a.depth) == (b.lane, b.depth));
        // Three numbers a slice: the time since the slice before it ended, its length, its span.
        list(out, "lines", lines, |out, line| {
            let mut reached = origin;
            out.write_all(b"{")?;
            list(out, "slices", line, |out, slice| {
                let gap = slice.start.saturating_sub(std::mem::replace(&mut reached, slice.end));
                write!(out, "{gap},{},{}", slice.end - slice.start, slice.span)
            })?;
            out.write_all(b"}\n")
        })?;
        out.write_all(b"}")
    })
}

fn instants<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    list(out, "events", &run.events, |out, event| {
        let span = event.span(run).map(|span| plain(span.name()));
        write!(
            out,
            "[{},{},{},{},{}]",
            event.time - origin,
            Str(&plain(&event.name)),
            Object(&event.data),
            Str(&plain(&run.thread_name(event.thread))),
            Nullable(span.as_deref().map(Str)),
        )
    })?;
    out.write_all(b",\n")?;
    list(out, "allocations", &run.memory, |out, event| {
        let verb = if event.change == MemoryChange::Free { "free" } else { "allocate" };
        let name = format!("{verb} {}", plain(&event.label));
        write!(out, "[{},{},{}]", event.time - origin, Str(&name), event.size)
    })
}

/// Resources, then counters, which have no unit and keep their value from one sample to the next.
fn series<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    let mut counters = BTreeMap::<&str, Vec<_>>::new();
    for sample in &run.counters {
        counters.entry(&sample.name).or_default().push((sample.time, sample.value));
    }
    counters.values_mut().for_each(|samples| samples.sort_by_key(|sample| sample.0));
    let resources = run.resources.iter().map(|resource| {
        let name = match resource.device_index(run).filter(|_| run.devices.len() > 1) {
            Some(device) => format!("{} #{device}", resource.name),
            None => resource.name.clone(),
        };
        (name, Some(resource.unit()), resource.unavailable(), &resource.samples)
    });
    let counters = counters.iter().map(|(&name, samples)| (name.to_owned(), None, None, samples));
    list(out, "series", resources.chain(counters), |out, (name, unit, unavailable, samples)| {
        let (unit, unavailable) = (Nullable(unit.map(Str)), Nullable(unavailable.map(Str)));
        let name = Str(&plain(&name));
        write!(out, "{{\"name\":{name},\"unit\":{unit},\"unavailable\":{unavailable},")?;
        let samples = samples.iter().filter(|sample| sample.1.is_finite());
        list(out, "samples", samples, |out, &(time, value)| {
            write!(out, "{},{}", time - origin, Float(value))
        })?;
        out.write_all(b"}\n")
    })
}
