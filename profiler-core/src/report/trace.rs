//! The Chrome trace format, as Perfetto reads it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::activity::alignment;
use super::json::{Array, Float, Object, Str};
use super::lanes::{Lanes, Slice, Track};
use super::warnings::details;
use crate::timeline::axis::{Axis, Block};
use crate::timeline::data::SpanData;
use crate::timeline::device::Device;
use crate::timeline::event::SessionData;
use crate::timeline::stats::{add, add_counts};
use crate::timeline::{Loss, MemoryChange, Resource};
use crate::{Reason, SpanKind, Timeline};

/// The process that holds the host's tracks. Each device is a process after it.
const HOST: usize = 1;

/// How many clock observations a stream remembers, for spans that complete late.
const SYNCS_KEPT: usize = 4096;

impl Timeline {
    /// Writes a trace that <https://ui.perfetto.dev> opens: GPU spans beside the host's, with
    /// events, counters, resources, sessions and frames.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_chrome_trace(&self, path: impl AsRef<Path>) -> io::Result<()> {
        super::file::write(path.as_ref(), |file| self.write_chrome_trace_to(file))
    }

    /// As [`write_chrome_trace`](Self::write_chrome_trace), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_chrome_trace_to(&self, out: impl Write) -> io::Result<()> {
        let mut writer = TraceWriter::new(out)?;
        writer.origin = self.host_range().map_or(0, |(start, _)| start);
        writer.write(self)?;
        writer.finish()
    }
}

/// Writes one trace from one timeline after another, in memory that does not grow with the spans.
///
/// Times count from the zero of the host's clock. A caller that completes in a later chunk than
/// its callees gets a lane beside theirs.
pub(crate) struct TraceWriter<W: Write> {
    out: BufWriter<W>,
    origin: u64,
    /// The latest time written, at which open sessions end.
    latest: u64,
    lanes: Lanes,
    tids: HashMap<(Track, u32), usize>,
    /// What warnings are made from: the devices, the counts of evictions, and the open sessions.
    run: Timeline,
    /// For each device of `run`, its last block and the greatest error of its axis.
    placed: Vec<(Option<Block>, Option<u64>)>,
    not_measured: BTreeMap<Reason, u64>,
    partial: BTreeMap<Reason, u64>,
    flows: u64,
    frames: u64,
}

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
    pub fn new(out: W) -> io::Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write!(
            out,
            "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n\
             {{\"ph\":\"M\",\"pid\":{HOST},\"name\":\"process_name\",\"args\":{{\"name\":\"Host\"}}}}"
        )?;
        Ok(Self {
            out,
            origin: 0,
            latest: 0,
            lanes: Lanes::default(),
            tids: HashMap::new(),
            run: Timeline::default(),
            placed: Vec::new(),
            not_measured: BTreeMap::new(),
            partial: BTreeMap::new(),
            flows: 0,
            frames: 0,
        })
    }

    /// Appends what `chunk` holds, and flushes.
    pub fn write(&mut self, chunk: &Timeline) -> io::Result<()> {
        let axes = self.take_in(chunk)?;
        self.spans(chunk, &axes)?;
        self.instants(chunk)?;
        self.counters(chunk)?;
        let mut closed = Vec::new();
        for session in chunk.sessions.values() {
            if session.end.is_some() {
                self.run.sessions.remove(&session.id);
                closed.push(session);
            } else {
                self.run.sessions.insert(session.id, session.clone());
            }
        }
        self.sessions(closed)?;
        self.out.flush()
    }

    /// Writes the open sessions, the losses and the warnings, and closes the JSON.
    pub fn finish(mut self) -> io::Result<()> {
        let open = std::mem::take(&mut self.run.sessions);
        self.sessions(open.values().collect())?;

        let count = |counts: &BTreeMap<_, u64>, reason| counts.get(&reason).copied().unwrap_or(0);
        let losses = Reason::ALL.iter().map(|&reason| Loss {
            reason,
            not_measured: count(&self.not_measured, reason),
            partial: count(&self.partial, reason),
            skipped: count(&self.run.skipped, reason),
        });
        let losses = losses.filter(|loss| loss.not_measured | loss.partial | loss.skipped > 0);
        let mut notes: Vec<_> = losses.map(|loss| format!("{loss}.")).collect();
        notes.extend(self.run.warnings());
        for (index, (_, error)) in self.placed.iter().enumerate() {
            notes.push(format!("{}: {}", self.run.device_name(index), alignment(*error)));
        }
        for resource in &self.run.resources {
            if let Some(why) = &resource.unavailable {
                notes.push(format!("{} is unavailable: {why}", resource.name));
            }
        }
        // Perfetto shows no top-level metadata, so the notes are events as well.
        for note in &notes {
            let row = self.named_row(Track::Sessions, u32::MAX, || "Notes".into())?;
            self.begin("i", "note", note, row, self.origin)?;
            write!(self.out, ",\"s\":\"t\"}}")?;
        }
        let notes = Array(notes.iter().map(|note| Str(note)));
        let start = self.run.host_epoch.saturating_add(self.origin);
        writeln!(
            self.out,
            "\n],\"otherData\":{{\"unix_start_ns\":\"{start}\",\"notes\":{notes}}}}}"
        )?;
        self.out.flush()
    }

    /// Notes the chunk's devices and losses, and returns the axis of each of its devices.
    fn take_in(&mut self, chunk: &Timeline) -> io::Result<Vec<Axis>> {
        self.run.merge(Timeline {
            devices: chunk.devices.clone(),
            resources: chunk.resources.iter().map(Resource::without_samples).collect(),
            notes: chunk.notes.clone(),
            cut_short: chunk.cut_short,
            ..Timeline::default()
        });
        self.run.host_epoch = self.run.host_epoch.max(chunk.host_epoch);
        add(&mut self.run.totals.spans, chunk.totals.spans);
        add(&mut self.run.totals.records, chunk.totals.records);
        for loss in chunk.losses() {
            add(self.not_measured.entry(loss.reason).or_default(), loss.not_measured);
            add(self.partial.entry(loss.reason).or_default(), loss.partial);
        }
        add_counts(&mut self.run.skipped, &chunk.skipped);

        for index in self.placed.len()..self.run.devices.len() {
            self.placed.push((None, None));
            let Device { info, .. } = &self.run.devices[index];
            let name = format!("GPU: {} ({})", info.adapter, details(info));
            write!(
                self.out,
                ",\n{{\"ph\":\"M\",\"pid\":{},\"name\":\"process_name\",\"args\":{{\"name\":{}}}}}",
                HOST + 1 + index,
                Str(&name),
            )?;
        }
        let axes = Axis::blocks(chunk).into_iter().zip(&chunk.devices).map(|(blocks, device)| {
            let Some(index) = self.run.device_index(device.id) else {
                return Axis::new(blocks, &device.clock, None);
            };
            let (last, error) = &mut self.placed[index];
            let clock = &mut self.run.devices[index].clock;
            let axis = Axis::new(blocks, clock, *last);
            (*last, *error) = (axis.last().or(*last), axis.error.max(*error));
            if clock.len() > 2 * SYNCS_KEPT {
                clock.drain(..clock.len() - SYNCS_KEPT);
            }
            axis
        });
        Ok(axes.collect())
    }

    fn spans(&mut self, chunk: &Timeline, axes: &[Axis]) -> io::Result<()> {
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

    fn instants(&mut self, chunk: &Timeline) -> io::Result<()> {
        for event in &chunk.events {
            let row = self.row(chunk, Track::Thread(event.thread), 0)?;
            self.begin("i", "event", &event.name, row, event.time)?;
            write!(self.out, ",\"s\":\"t\",\"args\":{}}}", Object(&event.data))?;
        }
        add(&mut self.frames, chunk.totals.frames);
        for &time in &chunk.frames {
            let row = self.named_row(Track::Sessions, u32::MAX - 1, || "Frames".into())?;
            self.begin("i", "frame", "frame", row, time)?;
            write!(self.out, ",\"s\":\"t\",\"args\":{{\"index\":{}}}}}", self.frames)?;
            add(&mut self.frames, 1);
        }
        for event in &chunk.memory {
            let track = event.device.map_or(Track::Sessions, Track::Device);
            let row = self.named_row(track, u32::MAX - 2, || "Memory".into())?;
            let verb = if event.change == MemoryChange::Free { "free" } else { "allocate" };
            self.begin("i", "memory", &format!("{verb} {}", event.label), row, event.time)?;
            write!(self.out, ",\"s\":\"t\",\"args\":{{\"bytes\":{}}}}}", event.size)?;
        }
        Ok(())
    }

    fn counters(&mut self, chunk: &Timeline) -> io::Result<()> {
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

    fn sessions(&mut self, sessions: Vec<&SessionData>) -> io::Result<()> {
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
