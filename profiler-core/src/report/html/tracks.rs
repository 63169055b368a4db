//! The page's data for its timeline. Long lists are flat arrays of numbers, which parse fastest.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::host::caller;
use super::list::list;
use crate::Timeline;
use crate::platform::collections::Map;
use crate::report::json::{Float, Nullable, Object, Str};
use crate::report::lanes::{Lanes, Slice, Track};
use crate::report::memory::{LIVE, live_before, live_bytes};
use crate::text::plain;
use crate::timeline::order::{pair, sort_by_number};
use crate::timeline::{HostKind, MemoryChange};

/// Writes the last members of the data object.
pub(super) fn write<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    slices(out, run, origin)?;
    out.write_all(b",\n")?;
    instants(out, run, origin)?;
    out.write_all(b",\n")?;
    series(out, run, origin)
}

/// Each track's slices, with the host's calls beneath the functions that made them, and numbered on
/// from the spans. A thread goes on while it maps a buffer, so its maps have a track of their own,
/// which the flag marks.
fn lay_out(run: &Timeline) -> BTreeMap<(Track, bool), Vec<Slice>> {
    let mut tracks = BTreeMap::new();
    for (track, slices) in Lanes::default().lay_out(run, run.axes()) {
        tracks.insert((track, false), slices);
    }
    for (call, span) in run.host.iter().zip(run.spans.len() as u32..) {
        let slice =
            Slice { span, start: call.start, end: call.end.max(call.start), lane: 0, depth: 0 };
        let key = (Track::Thread(call.thread), call.kind == HostKind::Map);
        tracks.entry(key).or_default().push(slice);
    }
    let parent = |index: usize| match index.checked_sub(run.spans.len()) {
        Some(call) => caller(run, &run.host[call]),
        None => run.tree().parent(index),
    };
    let has_calls =
        |slices: &[Slice]| slices.last().is_some_and(|last| last.span as usize >= run.spans.len());
    for (&(track, _), slices) in tracks.iter_mut().filter(|(_, slices)| has_calls(slices)) {
        Slice::sort(slices);
        slices.iter_mut().for_each(|slice| slice.depth = 0);
        let places: Map<_, _> = slices.iter().map(|slice| slice.span as usize).zip(0..).collect();
        Lanes::default()
            .assign(track, slices, |slice| places.get(&parent(slice.span as usize)?).copied());
    }
    tracks
}

fn slices<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    list(out, "tracks", lay_out(run), |out, ((track, maps), mut slices)| {
        let (device, name) = match track {
            Track::Device(id) => {
                let index = run.device_index(id);
                (index, index.map(|index| run.device_name(index)).unwrap_or_default())
            }
            Track::Thread(thread) => (None, run.thread_name(thread)),
            Track::Sessions => (None, String::new()),
        };
        let (name, device) = (Str(&plain(&name)), Nullable(device));
        write!(out, "{{\"name\":{name},\"device\":{device},\"maps\":{maps},")?;
        sort_by_number(&mut slices, &|slice| pair(slice.lane.into(), slice.depth.into()));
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
        let span = event.span(run).map(|span| plain(span.display_name()));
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

/// The user's counters and the live memory, which hold their value from one sample to the next, and
/// then resources.
fn series<W: Write>(out: &mut W, run: &Timeline, origin: u64) -> io::Result<()> {
    let mut counters = BTreeMap::<&str, Vec<_>>::new();
    for sample in &run.counters {
        counters.entry(&sample.name).or_default().push((sample.time, sample.value));
    }
    counters
        .values_mut()
        .for_each(|samples| sort_by_number(samples, &|sample: &(u64, f64)| sample.0.into()));
    let resources = run.resources.iter().map(|resource| {
        let name = match resource.device_index(run).filter(|_| run.devices.len() > 1) {
            Some(device) => format!("{} #{device}", resource.name),
            None => resource.name.clone(),
        };
        (name, Some(resource.unit()), resource.unavailable(), &resource.samples)
    });
    let counters = counters.iter().map(|(&name, samples)| (name.to_owned(), None, None, samples));
    let exact = run.devices.iter().enumerate().filter(|(_, device)| device.info.exact_memory);
    let live = exact.map(|(index, device)| {
        (index, live_bytes(&run.memory, device.id, &mut live_before(run, index)))
    });
    let live: Vec<_> = live.filter(|(_, samples)| !samples.is_empty()).collect();
    let live = live.iter().map(|(device, samples)| {
        let name = if run.devices.len() > 1 { format!("{LIVE} #{device}") } else { LIVE.into() };
        (name, Some("B"), None, samples)
    });
    list(
        out,
        "series",
        counters
            .chain(live)
            .map(|series| (series, true))
            .chain(resources.map(|series| (series, false))),
        |out, ((name, unit, unavailable, samples), holds)| {
            let (unit, unavailable) = (Nullable(unit.map(Str)), Nullable(unavailable.map(Str)));
            let name = Str(&plain(&name));
            write!(out, "{{\"name\":{name},\"unit\":{unit},\"unavailable\":{unavailable},")?;
            write!(out, "\"holds\":{holds},")?;
            let samples = samples.iter().filter(|sample| sample.1.is_finite());
            list(out, "samples", samples, |out, &(time, value)| {
                write!(out, "{},{}", time - origin, Float(value))
            })?;
            out.write_all(b"}\n")
        },
    )
}
