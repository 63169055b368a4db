//! Each rule on a simulated program that has the fault, and on its mended twin.

mod frames;
mod host;
mod pauses;

use super::FindingKind;
use crate::timeline::data::{GpuTimes, SpanData};
use crate::timeline::device::ClockSync;
use crate::timeline::event::Pause;
use crate::timeline::fixture::{self, path, span};
use crate::timeline::names::Identity;
use crate::timeline::{HostKind, HostSpan, MemoryChange, MemoryEvent, Metric, Reason, Timeline};

const US: u64 = 1000;
const MS: u64 = 1_000_000;
/// The device's clock is this far ahead of the host's.
const AHEAD: u64 = 7000 * MS;

/// A host, and a GPU that begins work 10 µs after its submission, or 5 µs after the pass before.
struct Program {
    run: Timeline,
    now: u64,
    /// When each submission is done.
    done: Vec<u64>,
    /// The passes that are not yet submitted.
    encoded: Vec<Encoded>,
    /// How long the GPU will be busy with unseen work before the next pass that is submitted.
    unseen: u64,
}

struct Encoded {
    function: &'static str,
    at: u64,
    gpu: u64,
    /// The pipelines' spans, with times that count from the start of the pass.
    pipelines: Vec<SpanData>,
    target: &'static [(Metric, u64)],
}

impl Program {
    fn repeat(steps: u64, mut step: impl FnMut(&mut Self, u64)) -> Timeline {
        let mut run = fixture::timeline(1);
        run.devices[0].info.watched = true;
        let offset = -(AHEAD as i64);
        run.devices[0].clock = vec![ClockSync { gpu: u64::MAX / 2, offset, error: 40 * US }];
        let mut program = Self { run, now: MS, done: vec![0], encoded: Vec::new(), unseen: 0 };
        (0..steps).for_each(|index| step(&mut program, index));
        program.run
    }

    fn call(&mut self, kind: HostKind, function: &str, time: u64) -> &mut HostSpan {
        let (start, path) = (self.now, Some(path(function)));
        self.now += time;
        let (label, end) = (Some("x".into()), self.now);
        let (bytes, key, thread, device, span) = (1 << 20, 1, 1, 1, 0);
        let call = HostSpan { kind, label, start, end, bytes, key, thread, device, span, path };
        self.run.host.push(call);
        self.run.host.last_mut().unwrap()
    }

    fn pass(&mut self, function: &'static str, host: u64, gpu: u64) -> &mut Self {
        self.encoded.push(Encoded {
            function,
            at: self.now + 1,
            gpu,
            pipelines: Vec::new(),
            target: &[],
        });
        self.now += host;
        self
    }

    /// Gives the last pass a pipeline, such as `@sum` or `~lit`, that takes `time`.
    fn pipeline(
        &mut self,
        step: &str,
        time: u64,
        change: impl FnOnce(SpanData) -> SpanData,
    ) -> &mut Self {
        let pass = self.encoded.last_mut().unwrap();
        let from = pass.pipelines.last().map_or(0, |last| last.gpu.map_or(0, |times| times.end));
        let path = path(&format!("{}/#p/{step}", pass.function));
        pass.pipelines.push(change(span(0, 0, &path, from, from + time)));
        self
    }

    /// A call of an annotated function that encodes nothing.
    fn compute(&mut self, function: &str, time: u64) -> &mut Self {
        let call = span(self.run.spans.len() as u64 + 1, 0, &path(function), 0, 0);
        self.run.spans.push(call.with_host(self.now, self.now + time).with_loss(Reason::NoGpuWork));
        self.now += time;
        self
    }

    /// Pauses for `time`, and meanwhile submits work of the length `gpu`.
    fn pause(&mut self, time: u64, gpu: u64, is_total: bool) -> &mut Self {
        self.run.pauses.push(Pause { device: 1, start: self.now, end: self.now + time, is_total });
        self.now += time;
        self.unseen += gpu;
        self
    }

    /// Makes a buffer, on a device that sees frees.
    fn make(&mut self, bytes: u64, time: u64) -> &mut Self {
        self.run.devices[0].info.exact_memory = true;
        self.call(HostKind::Buffer, "make", time).bytes = bytes;
        self.note(MemoryChange::Allocation, bytes)
    }

    fn note(&mut self, change: MemoryChange, size: u64) -> &mut Self {
        let (time, label, maker) = (self.now, "x".into(), Some(Identity(path("make"))));
        self.run.memory.push(MemoryEvent { time, change, label, size, device: Some(1), maker });
        self
    }

    fn mark(&mut self) -> &mut Self {
        self.run.frames.push(self.now);
        self
    }

    fn submit(&mut self) -> &mut Self {
        let encoded = self.now;
        self.call(HostKind::Submit, "send", 30 * US).key = 0;
        let mut free = *self.done.last().unwrap();
        let passes = std::mem::take(&mut self.encoded);
        for (index, &Encoded { function, at, gpu, ref pipelines, target }) in
            passes.iter().enumerate()
        {
            let start = (free + 5 * US).max(self.now + 10 * US) + std::mem::take(&mut self.unseen);
            free = start + gpu;
            let id = self.run.spans.len() as u64 + 1;
            let until = passes.get(index + 1).map_or(encoded, |next| next.at);
            let (from, to) = (start + AHEAD, free + AHEAD);
            self.run.spans.extend([
                span(id + 1, id, &path(&format!("{function}/#p")), from, to)
                    .with_host(at, at)
                    .with(target),
                span(id, 0, &path(function), from, to).with_host(at, until),
            ]);
            for (own, pipeline) in (id + 2..).zip(pipelines) {
                let gpu = pipeline.gpu.map(|times| GpuTimes {
                    start: from + times.start,
                    end: from + times.end,
                    ..times
                });
                self.run.spans.push(
                    SpanData { id: own, parent: id + 1, gpu, ..pipeline.clone() }.with_host(at, at),
                );
            }
        }
        self.done.push(free);
        self
    }

    /// Waits for all but the last `behind` submissions.
    fn wait(&mut self, kind: HostKind, behind: usize) -> &mut HostSpan {
        let done = self.done[self.done.len().saturating_sub(behind + 1)];
        self.call(kind, "read", (done + 20 * US).saturating_sub(self.now))
    }

    /// An ordinary frame that keeps the GPU full.
    fn frame(&mut self) {
        self.run.frames.push(self.now);
        self.pass("draw", 100 * US, 2 * MS).submit().wait(HostKind::Wait, 1);
    }
}

fn kinds(run: &Timeline) -> Vec<FindingKind> {
    run.findings().iter().map(|finding| finding.kind()).collect()
}

/// The one finding's function and time at stake in microseconds.
#[track_caller]
fn only(kind: FindingKind, run: &Timeline) -> (String, u128) {
    assert_eq!(kinds(run), [kind]);
    let finding = &run.findings()[0];
    (finding.function().unwrap_or("").into(), finding.at_stake().as_micros())
}
