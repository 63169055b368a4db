//! The slices that spans and host spans become.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::events::TraceRow;
use super::writer::TraceWriter;
use crate::platform::collections::Map;
use crate::report::json::{Amounts, Array, Str};
use crate::report::lanes::{Slice, Track};
use crate::timeline::axis::Axis;
use crate::timeline::event::Owner;
use crate::timeline::names::Names;
use crate::timeline::{HostKind, HostSpan, Metric, Metrics};
use crate::{Span, SpanKind, Timeline};

/// A thread's side lanes are numbered from here, beyond those of its calls.
const SIDE: u32 = 1 << 30;

/// Where the calls of a chunk lie on their threads' tracks.
#[derive(Default)]
struct CallLanes {
    /// By the span's index.
    lanes: Vec<u32>,
    /// For each thread, the times at which a call begins or ends, sorted.
    edges: Map<u32, Vec<u64>>,
}

impl CallLanes {
    /// The lane of the call that caused `host`, unless it would not nest there.
    ///
    /// A call that blocks its thread nests by nature, whichever chunk its function comes in. A map
    /// does not block, and a future may have ended on another thread meanwhile.
    fn lane(&self, chunk: &Timeline, host: &HostSpan) -> Option<u32> {
        let edges = self.edges.get(&host.thread).map_or(&[][..], |edges| edges);
        let next = edges.get(edges.partition_point(|&edge| edge <= host.start));
        let nests = host.kind != HostKind::Map && next.is_none_or(|&edge| edge >= host.end);
        let caller = chunk.find(Owner { device: host.device, span: host.span });
        let caller = caller.filter(|caller| caller.data().thread == host.thread);
        nests.then(|| caller.map_or(0, |caller| self.lanes[caller.index]))
    }
}

impl<W: Write> TraceWriter<W> {
    pub(super) fn spans(
        &mut self,
        chunk: &Timeline,
        axes: &[Axis],
        names: &Names,
    ) -> io::Result<()> {
        let commands =
            self.commands.add(&chunk.spans, chunk.tree().order(), &chunk.host, &chunk.devices);
        let flows = self.flows;
        self.flows += chunk.spans.len() as u64;
        let mut calls = CallLanes { lanes: vec![0; chunk.spans.len()], ..CallLanes::default() };
        for (track, slices) in self.lanes.lay_out(chunk, axes) {
            if let Track::Thread(thread) = track {
                slices.iter().for_each(|slice| calls.lanes[slice.span as usize] = slice.lane);
                let mut edges: Vec<_> =
                    slices.iter().flat_map(|slice| [slice.start, slice.end]).collect();
                edges.sort_unstable();
                calls.edges.insert(thread, edges);
            }
            let on_gpu = matches!(track, Track::Device(_));
            let mut rows: Vec<Option<TraceRow>> = Vec::new();
            for slice in slices {
                let lane = slice.lane as usize;
                rows.resize(rows.len().max(lane + 1), None);
                let row = match rows[lane] {
                    Some(row) => row,
                    None => *rows[lane].insert(self.row(chunk, track, slice.lane)?),
                };
                let span = Span { timeline: chunk, index: slice.span as usize };
                let category = match span.kind() {
                    SpanKind::Pass => "gpu.pass",
                    SpanKind::Kernel => "gpu.kernel",
                    SpanKind::Draw => "gpu.draw",
                    SpanKind::Copy => "gpu.copy",
                    SpanKind::Function | SpanKind::Group if on_gpu => "gpu.function",
                    SpanKind::Function | SpanKind::Group => "host.function",
                };
                self.slice(category, names.of(&span.data().path), row, slice)?;
                if span.kind() == SpanKind::Function && span.busy().is_some() {
                    let end = if on_gpu { "flow_in" } else { "flow_out" };
                    let id = flows + u64::from(slice.span) + 1;
                    write!(self.out, ",\"bind_id\":\"0x{id:x}\",\"{end}\":true")?;
                }
                self.arguments(span, on_gpu, names, &commands)?;
            }
        }
        // These have no slice on the host, so one without a time would leave no sign of itself.
        let is_work = |span: &Span<'_>| matches!(span.kind(), SpanKind::Pass | SpanKind::Copy);
        for span in chunk.spans().filter(is_work).filter(|span| span.busy().is_none()) {
            let row = self.row(chunk, Track::Thread(span.data().thread), 0)?;
            self.begin("i", "not_measured", span.name(), row, span.data().host_start)?;
            write!(self.out, ",\"s\":\"t\"")?;
            self.arguments(span, false, names, &commands)?;
        }
        self.host_spans(chunk, &calls, names)
    }

    /// Writes a span's `args`, and closes its event.
    fn arguments(
        &mut self,
        span: Span<'_>,
        on_gpu: bool,
        names: &Names,
        commands: &[Metrics],
    ) -> io::Result<()> {
        let (out, data) = (&mut self.out, span.data());
        write!(out, ",\"args\":{{\"id\":{}", data.id)?;
        match data.gpu {
            Err(reason) => write!(out, ",\"not_measured\":\"{}\"", reason.key())?,
            Ok(times) if on_gpu && matches!(span.kind(), SpanKind::Function | SpanKind::Group) => {
                write!(out, ",\"busy_ns\":{},\"self_ns\":{}", times.busy, times.own)?;
            }
            Ok(_) => {}
        }
        if let Some(reason) = data.partial {
            write!(out, ",\"partial\":\"{}\"", reason.key())?;
        }
        // The rest comes once for each call: on the host only if there is no GPU slice.
        if !on_gpu && data.gpu.is_ok() {
            return out.write_all(b"}}");
        }
        let dispatches = span.dispatches();
        let amounts = [
            ("bytes", data.work().bytes()),
            ("flops", data.work().flops()),
            ("elements", data.work().elements()),
            ("invocations", data.invocations()),
            ("dispatches", dispatches.map(|all| all.count().into())),
            ("indirect", dispatches.map(|all| all.indirect().into()).filter(|&count| count > 0)),
            ("workgroups", dispatches.and_then(|all| all.workgroups())),
        ];
        for (key, amount) in amounts {
            amount.map_or(Ok(()), |amount| write!(out, ",\"{key}\":{amount}"))?;
        }
        if let Some(size) = dispatches.and_then(|all| all.size()) {
            write!(out, ",\"size\":{}", Array(size.iter()))?;
        }
        let is_shown = |metric| {
            matches!(metric, Metric::Draws | Metric::Instances | Metric::Vertices | Metric::Copies)
                || (Metric::TargetWidth..=Metric::Fragments).contains(&metric)
        };
        for (metric, amount) in data.metrics.iter().filter(|&(metric, _)| is_shown(metric)) {
            let least = if data.metrics.is_partial(metric) { "_at_least" } else { "" };
            write!(out, ",\"{}{least}\":{amount}", metric.key())?;
        }
        let draws = span
            .children()
            .filter(|child| child.kind() == SpanKind::Draw && child.busy().is_none());
        let draws: Vec<_> = draws
            .map(|child| {
                let (name, count) =
                    (Str(names.of(&child.data().path)), child.data().metrics.amount(Metric::Draws));
                format!("{{\"name\":{name},\"draws\":{count}}}")
            })
            .collect();
        if !draws.is_empty() {
            write!(out, ",\"pipelines\":{}", Array(draws.iter()))?;
        }
        let untimed = span.children().filter(|child| child.busy().is_none()).filter_map(|child| {
            let (name, count) = (Str(names.of(&child.data().path)), child.dispatches()?.count());
            Some(format!("{{\"name\":{name},\"dispatches\":{count}}}"))
        });
        let untimed: Vec<_> = untimed.collect();
        if !untimed.is_empty() {
            write!(out, ",\"kernels\":{}", Array(untimed.iter()))?;
        }
        if span.kind() == SpanKind::Function {
            if span.device().watched && !commands[span.index].is_empty() {
                write!(out, ",\"commands\":{}", Amounts(&commands[span.index]))?;
            }
            let site = span.site();
            write!(out, ",\"file\":{},\"line\":{}", Str(site.file()), site.line())?;
            if !data.path.generics.is_empty() {
                write!(out, ",\"generics\":{}", Str(&data.path.generics))?;
            }
            if let Some(category) = site.category() {
                write!(out, ",\"category\":{}", Str(category))?;
            }
        }
        out.write_all(b"}}")
    }

    fn host_spans(&mut self, chunk: &Timeline, calls: &CallLanes, names: &Names) -> io::Result<()> {
        let mut aside = BTreeMap::<Track, Vec<Slice>>::new();
        for (host, span) in chunk.host.iter().zip(0..) {
            let slice =
                Slice { span, start: host.start, end: host.end.max(host.start), lane: 0, depth: 0 };
            match calls.lane(chunk, host) {
                Some(lane) => {
                    let row = self.row(chunk, Track::Thread(host.thread), lane)?;
                    self.host_span(host, row, slice, names)?;
                }
                None => aside.entry(Track::Thread(host.thread)).or_default().push(slice),
            }
        }
        for (track, mut slices) in aside {
            Slice::sort(&mut slices);
            self.side_lanes.assign(track, &mut slices, |_| None);
            for slice in slices {
                let host = &chunk.host[slice.span as usize];
                let name = || format!("{} (asynchronous)", chunk.thread_name(host.thread));
                let row = self.named_row(track, SIDE + slice.lane, name)?;
                self.host_span(host, row, slice, names)?;
            }
        }
        Ok(())
    }

    fn host_span(
        &mut self,
        host: &HostSpan,
        row: TraceRow,
        slice: Slice,
        names: &Names,
    ) -> io::Result<()> {
        let key = host.kind.key();
        let name = host.label().map_or(key.into(), |label| format!("{key} {label}"));
        self.slice(&format!("host.{key}"), &name, row, slice)?;
        let bytes = host.bytes().map(|bytes| format!("\"bytes\":{bytes}"));
        let function =
            host.path.as_ref().map(|path| format!("\"function\":{}", Str(names.of(path))));
        let arguments: Vec<_> = bytes.into_iter().chain(function).collect();
        write!(self.out, ",\"args\":{{{}}}}}", arguments.join(","))
    }
}
