//! The text of the log's lines.

use std::fmt::Write;

use super::Level;
use crate::text::{Nanos, counted, plain, si};
use crate::timeline::data::SpanData;
use crate::timeline::{CounterSample, Event, MemoryChange, MemoryEvent};
use crate::{Reason, SpanKind};

/// `None` where the level leaves the span out.
pub(super) fn span(span: &SpanData, level: Level) -> Option<String> {
    let is_pass = span.path.kind == SpanKind::Pass;
    if level == Level::Basic || (is_pass && level < Level::Full) {
        return None;
    }
    let mut line = format!(
        "{} {}",
        if is_pass { "pass" } else { "fn  " },
        plain(&span.path.names().join(" > "))
    );
    // A `String` takes any text.
    let _ = write_time(&mut line, span, level);
    Some(line)
}

fn write_time(line: &mut String, span: &SpanData, level: Level) -> std::fmt::Result {
    if level == Level::Minimal {
        return Ok(());
    }
    match (span.gpu, span.partial) {
        (Err(reason), _) => write!(line, ": not measured ({reason})")?,
        (Ok(times), None) => write!(line, ": {}", Nanos(times.busy))?,
        (Ok(times), Some(reason)) => write!(line, ": {} or more ({reason})", Nanos(times.busy))?,
    }
    if level < Level::Full {
        return Ok(());
    }
    if span.path.kind == SpanKind::Function {
        if let Ok(times) = span.gpu {
            write!(
                line,
                ", self {}, first to last {}",
                Nanos(times.own),
                Nanos(times.end - times.start)
            )?;
        }
        write!(line, ", encoded in {}", Nanos(span.host_end.saturating_sub(span.host_start)))?;
    } else if let Ok(times) = span.gpu {
        write!(line, ", from {} ns on the GPU's clock", times.start)?;
    }
    let work =
        [(span.work.bytes(), "B"), (span.work.flops(), "FLOP"), (span.work.elements(), "elements")];
    for (amount, unit) in work.into_iter().filter_map(|(amount, unit)| Some((amount?, unit))) {
        write!(line, ", {}", si(amount as f64, unit))?;
    }
    if let Some(invocations) = span.invocations {
        write!(line, ", {}", counted(invocations, "invocation"))?;
    }
    let site = &span.path.site;
    write!(line, ", thread {}, {}:{}", span.thread, plain(site.file()), site.line())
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
