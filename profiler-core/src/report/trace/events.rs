//! The events that each part of a timeline becomes.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::io::{self, Write};

use super::{HOST, TraceWriter};
use crate::report::json::{Float, Object, Str};
use crate::report::lanes::{Slice, Track};
use crate::timeline::MemoryChange;
use crate::timeline::axis::Axis;
use crate::timeline::data::SpanData;
use crate::timeline::event::SessionData;
use crate::timeline::stats::add;
use crate::{SpanKind, Timeline};

/// Lanes that hold no slices, numbered beyond any that do.
const NOTES: u32 = u32::MAX;
const FRAMES: u32 = u32::MAX - 1;
const MEMORY: u32 = u32::MAX - 2;

/// Nanoseconds as microseconds, in integer arithmetic so that nothing is rounded.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// Where an event goes: its process and thread in the trace.
#[derive(Clone, Copy)]
struct Row(usize, usize);

impl<W: Write> TraceWriter<W> {
    pub(super) fn spans(&mut self, chunk: &Timeline, axes: &[Axis]) -> io::Result<()> {
        let flows = self.flows;
        self.flows += chunk.spans.len() as u64;
        for (track, slices) in self.lanes.lay_out(chunk, axes) {
            let mut rows: Vec<Option<Row>> = Vec::new();
            for slice in slices {
                let lane = slice.lane as usize;
                rows.resize(rows.len().max(lane + 1), None);
                let row = match rows[lane] {
                    Some(row) => row,
                    None => *rows[lane].insert(self.row(chunk, track, slice.lane)?),
                };
                let span = &chunk.spans[slice.span as usize];
                let on_gpu = matches!(track, Track::Device(_));
                let category = match span.path.kind {
                    SpanKind::Pass => "gpu.pass",
                    SpanKind::Kernel => "gpu.kernel",
                    SpanKind::Copy => "gpu.copy",
                    SpanKind::Group => "gpu.function",
                    SpanKind::Function if on_gpu => "gpu.function",
                    SpanKind::Function => "host.function",
                };
                self.slice(category, &span.path.name, row, slice)?;
                if span.path.kind == SpanKind::Function && span.gpu.is_ok() {
                    let end = if on_gpu { "flow_in" } else { "flow_out" };
                    let id = flows + u64::from(slice.span) + 1;
                    write!(self.out, ",\"bind_id\":\"0x{id:x}\",\"{end}\":true")?;
                }
                self.arguments(span, on_gpu)?;
            }
        }
        // A pass has no slice on the host, so one without a time would leave no sign of itself.
        for span in chunk.spans.iter().filter(|span| span.path.kind == SpanKind::Pass) {
            if span.gpu.is_err() {
                let row = self.row(chunk, Track::Thread(span.thread), 0)?;
                self.begin("i", "not_measured", &span.path.name, row, span.host_start)?;
                write!(self.out, ",\"s\":\"t\"")?;
                self.arguments(span, false)?;
            }
        }
        Ok(())
    }

    /// Writes a span's `args`, and closes its event.
    fn arguments(&mut self, span: &SpanData, on_gpu: bool) -> io::Result<()> {
        let out = &mut self.out;
        write!(out, ",\"args\":{{\"id\":{}", span.id)?;
        match span.gpu {
            Err(reason) => write!(out, ",\"not_measured\":\"{}\"", reason.key())?,
            Ok(times) if on_gpu && span.path.kind == SpanKind::Function => {
                write!(out, ",\"busy_ns\":{},\"self_ns\":{}", times.busy, times.own)?;
            }
            Ok(_) => {}
        }
        if let Some(reason) = span.partial {
            write!(out, ",\"partial\":\"{}\"", reason.key())?;
        }
        // Once for each call: on the host only if there is no GPU slice.
        if on_gpu || span.gpu.is_err() {
            let amounts = [
                ("bytes", span.work.bytes()),
                ("flops", span.work.flops()),
                ("elements", span.work.elements()),
                ("invocations", span.invocations),
            ];
            for (key, amount) in amounts {
                if let Some(amount) = amount {
                    write!(out, ",\"{key}\":{amount}")?;
                }
            }
            if span.path.kind == SpanKind::Function {
                let site = &span.path.site;
                write!(out, ",\"file\":{},\"line\":{}", Str(site.file()), site.line())?;
                if let Some(category) = site.category() {
                    write!(out, ",\"category\":{}", Str(category))?;
                }
            }
        }
        out.write_all(b"}}")
    }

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
        for resource in &chunk.resources {
            let pid = self.pid(resource.device.map_or(Track::Sessions, Track::Device));
            let unit = format!("({})", resource.unit);
            for &sample in &resource.samples {
                self.counter("resource", &resource.name, pid, &unit, sample)?;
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
        self.begin("C", category, name, Row(pid, pid), time)?;
        write!(self.out, ",\"args\":{{{}:{}}}}}", Str(key), Float(value))
    }

    pub(super) fn sessions(&mut self, sessions: Vec<&SessionData>) -> io::Result<()> {
        let slices = sessions.iter().zip(0..).map(|(session, span)| {
            let end = session.end.unwrap_or(self.latest).max(session.start);
            Slice { span, start: session.start, end, lane: 0, depth: 0 }
        });
        let mut slices: Vec<_> = slices.collect();
        slices.sort_by_key(|slice| (slice.start, Reverse(slice.end)));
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

    fn slice(&mut self, category: &str, name: &str, row: Row, slice: Slice) -> io::Result<()> {
        self.begin("X", category, name, row, slice.start)?;
        self.latest = self.latest.max(slice.end);
        write!(self.out, ",\"dur\":{}", Micros(slice.end - slice.start))
    }

    /// Opens an event, which the caller closes.
    fn begin(&mut self, ph: &str, cat: &str, name: &str, row: Row, time: u64) -> io::Result<()> {
        self.latest = self.latest.max(time);
        let (name, ts, Row(pid, tid)) = (Str(name), Micros(time.saturating_sub(self.origin)), row);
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

    fn row(&mut self, chunk: &Timeline, track: Track, lane: u32) -> io::Result<Row> {
        self.named_row(track, lane, || {
            let name = match track {
                Track::Thread(thread) => chunk.thread_name(thread),
                Track::Sessions | Track::Device(_) => "GPU".into(),
            };
            if lane == 0 { name } else { format!("{name} (overlap {lane})") }
        })
    }

    fn named_row(
        &mut self,
        track: Track,
        lane: u32,
        name: impl FnOnce() -> String,
    ) -> io::Result<Row> {
        let pid = self.pid(track);
        if let Some(&tid) = self.tids.get(&(track, lane)) {
            return Ok(Row(pid, tid));
        }
        // Above every pid: Perfetto takes a thread with a process's number for its main thread.
        let tid = 100_000 + self.tids.len();
        self.tids.insert((track, lane), tid);
        write!(
            self.out,
            ",\n{{\"ph\":\"M\",\"pid\":{pid},\"tid\":{tid},\"name\":\"thread_name\",\"args\":{{\"name\":{}}}}}",
            Str(&name()),
        )?;
        Ok(Row(pid, tid))
    }
}
