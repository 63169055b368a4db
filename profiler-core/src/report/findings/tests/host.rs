//! Waits, compilations, uploads, launches and clocks.

use std::time::Duration;

use super::{MS, Program, US, kinds, only};
use crate::report::FindingKind::*;
use crate::timeline::{HostKind, Reason, Resource, SpanKind, Timeline, fixture};

fn stepping(kind: HostKind, behind: usize) -> Timeline {
    Program::repeat(21, |p, _| _ = p.pass("step", 300 * US, MS).submit().wait(kind, behind))
}

#[test]
fn waiting_for_each_step_or_its_readback_is_found_and_waiting_a_step_late_is_not() {
    for kind in [HostKind::Wait, HostKind::Spin, HostKind::Map] {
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

#[test]
fn a_software_driver_has_no_clock_to_blame() {
    let mut run = Program::repeat(1000, |p, _| p.frame());
    run.devices[0].info.software = true;
    let samples: Vec<_> =
        (0..=200).map(|at| (at * 10 * MS, if at <= 30 { 345.0 } else { 1980.0 })).collect();
    run.resources
        .push(Resource { device: Some(1), ..fixture::resource("GPU core clock", "MHz", &samples) });
    assert_eq!(kinds(&run), []);
}

#[test]
fn uploads_before_the_first_pass_and_on_several_threads_stay_within_the_run() {
    let run = Program::repeat(100, |p, frame| {
        p.mark().call(HostKind::WriteBuffer, "upload", MS);
        p.now -= MS;
        p.call(HostKind::WriteBuffer, "upload", MS).thread = 2;
        if frame == 99 {
            p.pass("first", 100 * US, 100 * US).submit();
        }
    });
    assert_eq!(only(RepeatedUpload, &run).1, 99_000);
    assert!((0.98..0.99).contains(&run.findings()[0].share()), "{}", run.summary());
}

#[test]
fn one_small_job_is_told_that_its_setting_up_dominates() {
    let run = |gpu| {
        Program::repeat(1, |p, _| {
            p.call(HostKind::Pipeline, "prepare", 20 * MS);
            p.pass("job", 100 * US, gpu).submit().wait(HostKind::Wait, 0);
        })
    };
    assert_eq!(only(SettingUp, &run(50 * US)), ("prepare".into(), 20_000));
    assert_eq!(kinds(&run(30 * MS)), []);
}
