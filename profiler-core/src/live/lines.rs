//! The text of the log's lines.

use std::fmt::{self, Write};

use super::settings::{Level, Topic};
use crate::text::{Count, Nanos, counted, plain, si};
use crate::timeline::data::SpanData;
use crate::timeline::names::Names;
use crate::timeline::{
    CounterSample, Dispatches, Event, HostKind, HostSpan, MemoryChange, MemoryEvent, Metric,
    Reason, SpanKind,
};

/// `None` where the level leaves the span out.
pub(super) fn span(span: &SpanData, level: Level, names: &Names) -> Option<String> {
    let (kind, shown) = match span.path.kind {
        SpanKind::Function => ("fn", level != Level::Basic),
        SpanKind::Group => ("group", level >= Level::Medium),
        SpanKind::Pass => ("pass", level >= Level::Full),
        SpanKind::Kernel => ("kernel", level >= Level::Full),
        SpanKind::Draw => ("draw", level >= Level::Full),
        SpanKind::Copy => ("copy", level >= Level::Full),
    };
    shown.then(|| {
        let mut line = format!("{kind:4} {}", names.along(&span.path).join(" > "));
        // A `String` takes any text.
        if level >= Level::Medium {
            let _ = write_time(&mut line, span);
        }
        if level >= Level::Full {
            let _ = write_details(&mut line, span);
        }
        plain(&line).into_owned()
    })
}

fn write_time(line: &mut String, span: &SpanData) -> fmt::Result {
    match (span.gpu, span.partial) {
        (Err(reason), _) => write!(line, ": not measured ({reason})"),
        (Ok(times), None) if times.busy == 0 => write!(line, ": less than the clock can show"),
        (Ok(times), None) => write!(line, ": {}", Nanos(times.busy)),
        (Ok(times), Some(reason)) => write!(line, ": {} or more ({reason})", Nanos(times.busy)),
    }
}

fn write_details(line: &mut String, span: &SpanData) -> fmt::Result {
    if span.path.kind == SpanKind::Function {
        if let Ok(times) = span.gpu {
            let whole = Nanos(times.end - times.start);
            write!(line, ", self {}, first to last {whole}", Nanos(times.own))?;
        }
        write!(line, ", encoded in {}", Nanos(span.host_end.saturating_sub(span.host_start)))?;
    } else if let Ok(times) = span.gpu {
        write!(line, ", from {} ns on the GPU's clock", times.start)?;
    }
    let work = [
        (span.work().bytes(), "B"),
        (span.work().flops(), "FLOP"),
        (span.work().elements(), "elements"),
    ];
    for (amount, unit) in work.into_iter().filter_map(|(amount, unit)| Some((amount?, unit))) {
        write!(line, ", {}", si(amount as f64, unit))?;
    }
    if let (SpanKind::Copy, Ok(times), Some(bytes)) =
        (span.path.kind, span.gpu, span.work().bytes())
        && times.busy > 0
    {
        write!(line, " at {}", si(bytes as f64 * 1e9 / times.busy as f64, "B/s"))?;
    }
    if span.path.kind == SpanKind::Kernel {
        write_dispatches(line, span.dispatches)?;
    }
    if let Some([width, height, samples]) =
        span.shape().filter(|_| span.path.kind == SpanKind::Pass)
    {
        write!(line, ", target {width}×{height}, {}", counted(samples.into(), "sample"))?;
    }
    for metric in [Metric::Draws, Metric::Instances, Metric::Vertices, Metric::Fragments] {
        if let Some(amount) = span.metrics.get(metric) {
            let least = if span.metrics.is_partial(metric) { "≥ " } else { "" };
            write!(line, ", {} {least}{}", metric.label(), Count(amount))?;
        }
    }
    if let Some(invocations) = span.invocations() {
        write!(line, ", {}", counted(invocations, "invocation"))?;
    }
    write!(line, ", thread {}", span.thread)?;
    match &span.path.site {
        site if site.file().is_empty() => Ok(()),
        site => write!(line, ", {}:{}", site.file(), site.line()),
    }
}

fn write_dispatches(line: &mut String, dispatches: Dispatches) -> fmt::Result {
    let plural = if dispatches.count() == 1 { "" } else { "es" };
    write!(line, ", {} dispatch{plural}", Count(dispatches.count().into()))?;
    match (dispatches.size(), dispatches.workgroups()) {
        (_, None) => write!(line, " ({} indirect)", Count(dispatches.indirect().into())),
        (Some([x, y, z]), _) => write!(line, " of {x}×{y}×{z} workgroups"),
        (None, Some(all)) => write!(line, " of {} in all", counted(all, "workgroup")),
    }
}

/// `None` unless the call belongs to one of `topics`.
pub(super) fn host(call: &HostSpan, topics: &[Topic], names: &Names) -> Option<String> {
    let (topic, kind) = match call.kind() {
        HostKind::Shader => (Topic::Shaders, "shader"),
        HostKind::Pipeline => (Topic::Pipelines, "pipeline"),
        HostKind::Submit => (Topic::Submissions, "submit"),
        _ => return None,
    };
    topics.contains(&topic).then(|| {
        let label = call.label().map(|label| format!(" {label}")).unwrap_or_default();
        let path = call.path.as_ref().map(|path| format!(" in {}", names.along(path).join(" > ")));
        let (path, time) = (path.unwrap_or_default(), Nanos::from(call.duration()));
        plain(&format!("{kind}{label}{path}: {time} on the host")).into_owned()
    })
}

pub(super) fn event(event: &Event) -> String {
    let data = event.data().iter().map(|(key, value)| format!(" {key}={value}"));
    plain(&format!("event {}{}", event.name(), data.collect::<String>())).into_owned()
}

pub(super) fn counter(sample: &CounterSample) -> String {
    format!("counter {} = {} ({:+})", plain(sample.name()), sample.value(), sample.delta())
}

pub(super) fn memory(event: &MemoryEvent) -> String {
    let verb = if event.change() == MemoryChange::Allocation { "allocated" } else { "freed" };
    format!("memory {verb}: {}, {}", plain(event.label()), counted(event.size(), "byte"))
}

/// Work that left no span because of a fault. What a filter or sampling left out is no news.
pub(super) fn skipped(reason: Reason, count: u64) -> Option<String> {
    reason
        .is_fault()
        .then(|| format!("not recorded: {count} calls and passes ({reason}); {}", reason.remedy()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::data::{Path, PathRef};
    use crate::timeline::{Site, fixture};

    fn root(kind: SpanKind, name: &str) -> SpanData {
        let (name, generics) = (name.into(), Box::default());
        let path =
            PathRef::new(Path { key: 0, parent: None, kind, name, generics, site: Site::NONE });
        fixture::span(1, 0, &path, 500, 2500)
    }

    #[test]
    fn kernels_and_copies_have_lines_at_the_level_full() {
        let span = |data: &SpanData, level| span(data, level, &Names::default());
        let mut kernel = root(SpanKind::Kernel, "scan\n");
        kernel.dispatches =
            Dispatches { count: 3, workgroups: 24, size: [8, 1, 1], ..Dispatches::default() };
        let mut copy = root(SpanKind::Copy, "upload");
        copy.metrics.add(Metric::CopiedBytes, 8000);
        let from = "2.00 µs, from 500 ns on the GPU's clock";
        assert_eq!(
            [&kernel, &copy].map(|data| span(data, Level::Full).unwrap()),
            [
                format!("kernel scan\\n: {from}, 3 dispatches of 8×1×1 workgroups, thread 1"),
                format!("copy upload: {from}, 8.00 kB at 4.00 GB/s, thread 1"),
            ]
        );
        assert_eq!([&kernel, &copy].map(|data| span(data, Level::Medium)), [None, None]);

        kernel.dispatches.indirect = 2;
        let line = span(&kernel.with_loss(Reason::MixedPass), Level::Full).unwrap();
        assert!(line.contains("not measured") && line.contains("3 dispatches (2 indirect)"));
    }
}
