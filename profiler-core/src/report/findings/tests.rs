//! Each rule on a simulated program that has the fault, and on its mended twin.

use std::time::Duration;

use super::FindingKind::{self, *};
use crate::timeline::device::ClockSync;
use crate::timeline::fixture::{self, path, span};
use crate::timeline::{HostKind, HostSpan, Reason, Resource, SpanKind, Timeline};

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
    /// The function, the time of encoding and the length of each pass that is not yet submitted.
    encoded: Vec<(&'static str, u64, u64)>,
}

impl Program {
    fn repeat(steps: u64, mut step: impl FnMut(&mut Self, u64)) -> Timeline {
        let mut run = fixture::timeline(1);
        run.devices[0].info.watched = true;
        let offset = -(AHEAD as i64);
        run.devices[0].clock = vec![ClockSync { gpu: u64::MAX / 2, offset, error: 40 * US }];
        let mut program = Self { run, now: MS, done: vec![0], encoded: Vec::new() };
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
        self.encoded.push((function, self.now + 1, gpu));
        self.now += host;
        self
    }

    fn submit(&mut self) -> &mut Self {
        let encoded = self.now;
        self.call(HostKind::Submit, "send", 30 * US);
        let mut free = *self.done.last().unwrap();
        let passes = std::mem::take(&mut self.encoded);
        for (index, &(function, at, gpu)) in passes.iter().enumerate() {
            let start = (free + 5 * US).max(self.now + 10 * US);
            free = start + gpu;
            let id = self.run.spans.len() as u64 + 1;
            let until = passes.get(index + 1).map_or(encoded, |next| next.1);
            let (from, to) = (start + AHEAD, free + AHEAD);
            self.run.spans.extend([
                span(id + 1, id, &path(&format!("{function}/#p")), from, to).with_host(at, at),
                span(id, 0, &path(function), from, to).with_host(at, until),
            ]);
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

fn stepping(kind: HostKind, behind: usize) -> Timeline {
    Program::repeat(21, |p, _| _ = p.pass("step", 300 * US, MS).submit().wait(kind, behind))
}

#[test]
fn waiting_for_each_step_or_its_readback_is_found_and_waiting_a_step_late_is_not() {
    for kind in [HostKind::Wait, HostKind::Map] {
        // Each of 20 gaps holds the wake-up, the encoding, the submit and the launch.
        assert_eq!(only(RoundTrips, &stepping(kind, 0)), ("read".into(), 20 * 360));
        assert_eq!(kinds(&stepping(kind, 1)), []);
    }
    let run = stepping(HostKind::Wait, 0);
    let (finding, summary) = (&run.findings()[0], run.summary().to_string());
    let wait = &run.host[run.host.len() - 3];
    assert_eq!(finding.place().start, wait.start());
    assert!(
        summary.ends_with(&finding.to_string()) && summary.contains("\nfinding: "),
        "{summary}"
    );
    assert!(summary.contains("7.20 ms at stake, 25.2% of the run, in read at src/app.rs:7."));
    let json: serde_json::Value = serde_json::from_str(&finding.json()).unwrap();
    assert_eq!((&json["kind"], &json["at_stake_ns"]), (&"round-trips".into(), &7_200_000.into()));
}

#[test]
fn idle_time_is_not_claimed_where_work_may_have_gone_unseen() {
    let changes: [fn(&mut Timeline); 4] = [
        |run| run.devices[0].info.watched = false,
        |run| run.devices[0].info.sample_one_in = 2,
        |run| run.devices[0].clock.clear(),
        |run| _ = run.skipped.insert(Reason::Filtered, 1),
    ];
    for change in changes {
        let mut run = stepping(HostKind::Wait, 0);
        change(&mut run);
        assert_eq!(kinds(&run), []);
    }
    // A copy with no time may fill a gap, but not the part between the wait and the next submit.
    let mut run = stepping(HostKind::Wait, 0);
    let passes = run.spans.iter().filter(|span| span.path.kind == SpanKind::Pass).cloned();
    let untimed = passes.map(|pass| pass.with_loss(Reason::NeedsEncoderTimestamps));
    run.spans.extend(untimed.collect::<Vec<_>>());
    assert_eq!(only(RoundTrips, &run).1, 20 * 300);
}

#[test]
fn a_program_that_keeps_its_own_pace_has_no_finding() {
    let paced = |pause: fn(&mut Program)| {
        kinds(&Program::repeat(40, |p, _| pause(p.pass("draw", 3 * MS, 2 * MS).submit())))
    };
    assert_eq!(paced(|p| p.now += 12 * MS), []);
    assert_eq!(paced(|p| _ = p.call(HostKind::Surface, "draw", 12 * MS)), []);
    assert_eq!(paced(|p| _ = p.call(HostKind::Map, "draw", 12 * MS)), []);
    assert_eq!(
        paced(|p| {
            p.wait(HostKind::Wait, 0).thread = 2;
            p.now += 10 * MS;
        }),
        []
    );
}

#[test]
fn compiling_in_each_frame_is_found_and_variants_at_the_start_are_not() {
    let run = |is_due: fn(u64) -> bool, times| {
        Program::repeat(20, |p, frame| {
            for _ in (0..times).filter(|_| is_due(frame)) {
                p.call(HostKind::Pipeline, "prepare", MS);
            }
            p.frame();
        })
    };
    assert_eq!(only(Recompilation, &run(|_| true, 1)), ("prepare".into(), 19_000));
    assert_eq!(kinds(&run(|frame| frame == 0, 20)), []);
}

#[test]
fn a_compilation_that_spoils_a_frame_is_found_however_long_the_run() {
    let run = |at, thread| {
        Program::repeat(500, |p, frame| {
            if frame == at {
                p.call(HostKind::Shader, "effect", 9 * MS).thread = thread;
            }
            p.frame();
        })
    };
    assert_eq!(only(LateCompilation, &run(250, 1)), ("effect".into(), 9000));
    assert_eq!([kinds(&run(1, 1)), kinds(&run(250, 2))], [[], []]);
}

#[test]
fn repeated_allocations_and_uploads_are_sorted_and_small_ones_left_out() {
    let run = |create, write, is_new: bool| {
        Program::repeat(20, |p, frame| {
            let own = if is_new { frame } else { 0 };
            p.call(HostKind::Buffer, "make", create).label = Some(own.to_string().into());
            p.call(HostKind::WriteTexture, "upload", write).key = own + 1;
            p.frame();
        })
    };
    assert_eq!(kinds(&run(300 * US, 500 * US, false)), [RepeatedUpload, Reallocation]);
    assert_eq!(only(Reallocation, &run(500 * US, 60 * US, false)), ("make".into(), 9500));
    assert_eq!(only(RepeatedUpload, &run(60 * US, 500 * US, false)), ("upload".into(), 9500));
    assert_eq!(kinds(&run(500 * US, 500 * US, true)), []);
}

#[test]
fn small_passes_and_submissions_are_told_apart_and_from_slow_encoding() {
    let run = |steps, passes, host, gpu| {
        Program::repeat(steps, |p, _| {
            (0..passes).for_each(|_| _ = p.pass("tiny", host, gpu));
            p.submit();
        })
    };
    assert_eq!(only(SmallPasses, &run(10, 100, 13 * US, 4 * US)).0, "tiny");
    assert_eq!(only(SmallSubmissions, &run(1000, 1, 13 * US, 4 * US)).0, "send");
    // The GPU works for 1 ms of each 3.03, and there are 19 gaps. The last launch follows all encoding.
    let (function, time) = only(HostBound, &run(20, 1, 3 * MS, MS));
    assert!(function == "tiny" && time.abs_diff(19 * 2030 - 10) <= 1, "{function} {time}");
    assert_eq!(only(HostBound, &run(20, 10, MS, 4 * US)).0, "tiny");
    assert_eq!([kinds(&run(10, 100, 13 * US, 200 * US)), kinds(&run(20, 1, MS, 3 * MS))], [[], []]);
}

#[test]
fn on_a_coarse_clock_the_many_readings_of_zero_are_no_median() {
    let mut run = Program::repeat(1000, |p, _| _ = p.pass("tiny", 13 * US, 4 * US).submit());
    run.devices[0].info.resolution = Some(Duration::from_micros(64));
    for (index, span) in run.spans.iter_mut().enumerate() {
        let times = span.gpu.as_mut().unwrap();
        times.end = times.start + if index / 2 % 20 == 0 { 64 * US } else { 0 };
    }
    assert!(run.findings()[0].evidence().ends_with("typically of 3.20 µs."), "{}", run.summary());
}

#[test]
fn a_clock_that_ramps_up_is_told_from_one_that_falls_even_on_a_plain_device() {
    let run = |clock: fn(u64) -> f64| {
        let mut run = Program::repeat(1000, |p, _| p.frame());
        run.devices[0].info.watched = false;
        let samples: Vec<_> = (0..=200).map(|at| (at * 10 * MS, clock(at * 10))).collect();
        let series = fixture::resource("GPU core clock", "MHz", &samples);
        run.resources.push(Resource { device: Some(1), ..series });
        run
    };
    let (function, time) = only(LowClock, &run(|ms| if ms <= 300 { 345.0 } else { 1980.0 }));
    assert!(function == "draw" && (297_000..300_000).contains(&time), "{function} {time}");
    let falling = run(|ms| if ms >= 1500 { 1400.0 } else { 1980.0 });
    assert_eq!(only(Throttling, &falling).0, "draw");
    assert!(falling.findings()[0].place().start >= Duration::from_millis(1500));
    assert_eq!(kinds(&run(|ms| 1980.0 - (ms % 100) as f64)), []);
}
