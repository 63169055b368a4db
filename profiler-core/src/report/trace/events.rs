//! The events that all but spans become, and the rows that events go on.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::writer::{HOST, TraceWriter};
use crate::Timeline;
use crate::report::gaps::paused;
use crate::report::json::{Float, Object, Str};
use crate::report::lanes::{Slice, Track};
use crate::report::memory::{LIVE, live_before, live_bytes};
use crate::timeline::MemoryChange;
use crate::timeline::event::SessionData;
use crate::timeline::stats::add;

/// The lanes that hold no spans, numbered beyond any that do.
const NOTES: u32 = u32::MAX;
const FRAMES: u32 = u32::MAX - 1;
const MEMORY: u32 = u32::MAX - 2;
const PAUSES: u32 = u32::MAX - 3;

/// Nanoseconds as microseconds, in integer arithmetic so that nothing is rounded.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// Where an event goes: its process and thread in the trace.
#[derive(Clone, Copy)]
pub(super) struct TraceRow(usize, usize);

impl<W: Write> TraceWriter<W> {
    pub(super) fn instants(&mut self, chunk: &Timeline) -> io::Result<()> {
        for event in &chunk.events {
            let row = self.row(chunk, Track::Thread(event.thread), 0)?;
            self.begin("i", "event", &event.name, row, event.time)?;
            write!(self.out, ",\"s\":\"t\",\"args\":{}}}", Object(&event.data))?;
        }
        add(&mut self.frames, chunk.totals.frames);
        for &time in &chunk.frames {
            let row = self.named_row(Track::Sessions, FRAMES, || "Frames".into())?;
            self.begin("i", "frame", "frame", row, time)?;
            write!(self.out, ",\"s\":\"t\",\"args\":{{\"index\":{}}}}}", self.frames)?;
            add(&mut self.frames, 1);
        }
        for event in &chunk.memory {
            let track = event.device.map_or(Track::Sessions, Track::Device);
            let row = self.named_row(track, MEMORY, || "Memory".into())?;
            let verb = if event.change == MemoryChange::Free { "free" } else { "allocate" };
            self.begin("i", "memory", &format!("{verb} {}", event.label), row, event.time)?;
            write!(self.out, ",\"s\":\"t\",\"args\":{{\"bytes\":{}}}}}", event.size)?;
        }
        Ok(())
    }

    pub(super) fn counters(&mut self, chunk: &Timeline) -> io::Result<()> {
        for sample in &chunk.counters {
            self.counter("counter", &sample.name, HOST, "value", (sample.time, sample.value))?;
        }
        for (index, device) in
            chunk.devices.iter().enumerate().filter(|(_, device)| device.info.exact_memory)
        {
            let pid = self.pid(Track::Device(device.id));
            let live = self.live.entry(device.id).or_insert_with(|| live_before(chunk, index));
            for sample in live_bytes(&chunk.memory, device.id, live) {
                self.counter("resource", LIVE, pid, "(B)", sample)?;
            }
        }
        for resource in &chunk.resources {
            let pid = self.pid(resource.device.map_or(Track::Sessions, Track::Device));
            let unit = format!("({})", resource.unit);
            for &sample in &resource.samples {
                self.counter("resource", &resource.name, pid, &unit, sample)?;
            }
        }
        Ok(())
    }

    pub(super) fn pauses(&mut self, chunk: &Timeline) -> io::Result<()> {
        for device in &chunk.devices {
            for time in paused(&chunk.pauses, &|pause| pause.device == device.id).iter() {
                let row = self.named_row(Track::Device(device.id), PAUSES, || "Paused".into())?;
                let slice = Slice { span: 0, start: time.start, end: time.end, lane: 0, depth: 0 };
                self.slice("paused", "paused", row, slice)?;
                self.out.write_all(b"}")?;
            }
        }
        Ok(())
    }

    fn counter(
        &mut self,
        category: &str,
        name: &str,
        pid: usize,
        key: &str,
        (time, value): (u64, f64),
    ) -> io::Result<()> {
        if !value.is_finite() {
            return Ok(());
        }
        self.begin("C", category, name, TraceRow(pid, pid), time)?;
        write!(self.out, ",\"args\":{{{}:{}}}}}", Str(key), Float(value))
    }

    pub(super) fn sessions(&mut self, sessions: Vec<&SessionData>) -> io::Result<()> {
        let slices = sessions.iter().zip(0..).map(|(session, span)| {
            let end = session.end.unwrap_or(self.latest).max(session.start);
            Slice { span, start: session.start, end, lane: 0, depth: 0 }
        });
        let mut slices: Vec<_> = slices.collect();
        Slice::sort(&mut slices);
        self.lanes.assign(Track::Sessions, &mut slices, |_| None);
        for slice in slices {
            let session = sessions[slice.span as usize];
            let row = self.named_row(Track::Sessions, slice.lane, || "Sessions".into())?;
            let category = if session.end.is_some() { "session" } else { "session.open" };
            self.slice(category, &session.name, row, slice)?;
            write!(self.out, ",\"args\":{}}}", Object(&session.metadata))?;
        }
        Ok(())
    }

    pub(super) fn note_events(&mut self) -> io::Result<()> {
        // Perfetto shows no top-level metadata, so the notes are events as well.
        for note in &self.notes() {
            let row = self.named_row(Track::Sessions, NOTES, || "Notes".into())?;
            self.begin("i", "note", note, row, self.origin)?;
            write!(self.out, ",\"s\":\"t\"}}")?;
        }
        Ok(())
    }

    pub(super) fn slice(
        &mut self,
        category: &str,
        name: &str,
        row: TraceRow,
        slice: Slice,
    ) -> io::Result<()> {
        self.begin("X", category, name, row, slice.start)?;
        self.latest = self.latest.max(slice.end);
        write!(self.out, ",\"dur\":{}", Micros(slice.end - slice.start))
    }

    /// Opens an event, which the caller closes.
    pub(super) fn begin(
        &mut self,
        ph: &str,
        cat: &str,
        name: &str,
        row: TraceRow,
        time: u64,
    ) -> io::Result<()> {
        self.latest = self.latest.max(time);
        let (name, ts, TraceRow(pid, tid)) =
            (Str(name), Micros(time.saturating_sub(self.origin)), row);
        write!(
            self.out,
            ",\n{{\"ph\":\"{ph}\",\"cat\":\"{cat}\",\"name\":{name},\"pid\":{pid},\"tid\":{tid},\"ts\":{ts}"
        )
    }

    fn pid(&self, track: Track) -> usize {
        match track {
            Track::Device(id) => self.run.device_index(id).map_or(HOST, |index| HOST + 1 + index),
            Track::Sessions | Track::Thread(_) => HOST,
        }
    }

    pub(super) fn row(
        &mut self,
        chunk: &Timeline,
        track: Track,
        lane: u32,
    ) -> io::Result<TraceRow> {
        self.named_row(track, lane, || {
            let name = match track {
                Track::Thread(thread) => chunk.thread_name(thread),
                Track::Sessions | Track::Device(_) => "GPU".into(),
            };
            if lane == 0 { name } else { format!("{name} (overlap {lane})") }
        })
    }

    pub(super) fn named_row(
        &mut self,
        track: Track,
        lane: u32,
        name: impl FnOnce() -> String,
    ) -> io::Result<TraceRow> {
        let pid = self.pid(track);
        if let Some(&tid) = self.tids.get(&(track, lane)) {
            return Ok(TraceRow(pid, tid));
        }
        // Above every pid: Perfetto takes a thread with a process's number for its main thread.
        let tid = 100_000 + self.tids.len();
        self.tids.insert((track, lane), tid);
        write!(
            self.out,
            ",\n{{\"ph\":\"M\",\"pid\":{pid},\"tid\":{tid},\"name\":\"thread_name\",\"args\":{{\"name\":{}}}}}",
            Str(&name()),
        )?;
        Ok(TraceRow(pid, tid))
    }
}
