//! Paused time, sessions and the verdict.

use std::time::Duration;

use super::{MS, Program, US, kinds, only};
use crate::report::FindingKind::*;
use crate::report::{Limit, Recent};
use crate::timeline::{HostKind, Timeline, fixture};

fn limit(run: &Timeline) -> Option<Limit> {
    run.summary().verdict().unwrap().limit()
}

#[test]
fn the_verdict_names_what_limits_the_run() {
    let frames = |frame: fn(&mut Program)| Program::repeat(40, |p, _| frame(p.mark()));
    let full = frames(|p| _ = p.pass("draw", 100 * US, 2 * MS).submit().wait(HostKind::Wait, 1));
    let turns = frames(|p| _ = p.pass("draw", 2 * MS, 2 * MS).submit().wait(HostKind::Wait, 0));
    let paced = frames(|p| {
        _ = p.pass("draw", MS, 2 * MS).submit().call(HostKind::Surface, "draw", 15 * MS)
    });
    let busy = frames(|p| _ = p.compute("simulate", 19 * MS).pass("draw", 970 * US, MS).submit());
    let expected = [Limit::Gpu, Limit::Waits, Limit::Display, Limit::Host];
    assert_eq!([&full, &turns, &paced, &busy].map(limit), expected.map(Some));
    assert_eq!(
        busy.summary().to_string().lines().next().unwrap(),
        "verdict: 782 ms, 20.0 ms a frame, limited by the host. GPU busy 5%; host in wgpu 5%, elsewhere 95%."
    );

    let mut plain = busy;
    plain.devices[0].info.watched = false;
    assert_eq!((limit(&plain), plain.summary().verdict().unwrap().host_share()), (None, None));
}

#[test]
fn presents_stand_in_for_frame_marks() {
    let run = Program::repeat(20, |p, _| {
        p.pass("draw", 970 * US, MS).submit().call(HostKind::Surface, "draw", 9 * MS).label =
            Some("present".into());
    });
    assert_eq!(run.summary().verdict().unwrap().frame_time(), Some(Duration::from_millis(10)));
}

#[test]
fn a_gpu_that_runs_unrecorded_work_is_not_called_idle() {
    for is_total in [true, false] {
        let run = Program::repeat(20, |p, _| {
            p.pass("before", 50 * US, 20 * US).submit().pause(100 * US, 14 * MS, is_total);
            p.pass("after", 50 * US, 20 * US).submit().wait(HostKind::Wait, 0);
        });
        assert_eq!((kinds(&run), limit(&run)), (vec![], None));
        let activity = run.activity();
        let device = &activity.devices()[0];
        assert!(
            device.paused() > Duration::from_millis(280)
                && device.window().unwrap().as_millis() < 5
        );
        assert!(device.longest_gaps()[0].duration().as_micros() < 200, "{activity}");
    }
}

/// Forty frames that wait for each step. In the middle, the profiler is paused for `pause`.
fn paused_for(pause: u64) -> Timeline {
    Program::repeat(40, |p, frame| {
        p.mark().pass("step", 2 * MS, 2 * MS).submit().wait(HostKind::Wait, 0);
        if frame == 20 && pause > 0 {
            p.pause(pause, 0, true);
        }
    })
}

#[test]
fn a_long_pause_is_no_frame_and_changes_no_share() {
    let (plain, paused) = (paused_for(0), paused_for(900 * MS));
    assert_eq!(only(RoundTrips, &paused).0, "read");
    let share = |run: &Timeline| run.findings()[0].share();
    let gpu = |run: &Timeline| run.summary().verdict().unwrap().gpu_share();
    assert!(
        (share(&plain) - share(&paused)).abs() < 0.02 && (gpu(&plain) - gpu(&paused)).abs() < 0.02
    );
    assert_eq!(limit(&paused), Some(Limit::Waits));

    let longest = |run: &Timeline| run.frames().durations().map(|all| (all.count, all.max));
    let usual = longest(&plain).unwrap().1;
    assert_eq!(
        (longest(&paused), longest(&paused_for(MS))),
        (Some((38, usual)), Some((39, usual)))
    );
    let mut recent = Recent::frames(120);
    recent.add(&Timeline { caught_up: true, ..paused.clone() });
    assert_eq!((recent.frame_count(), recent.frame_time()), (38, Some(usual)));
}

#[test]
fn every_output_shows_a_pause() {
    let run = paused_for(900 * MS);
    let text = |write: &dyn Fn(&mut Vec<u8>) -> std::io::Result<()>| {
        let mut bytes = Vec::new();
        write(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    };
    let outputs = [
        run.summary().to_string(),
        run.frames().to_string(),
        run.activity().to_string(),
        text(&|out| run.write_json_to(out)),
        text(&|out| run.write_csv_to(out)),
        text(&|out| run.write_folded_stacks_to(out)),
        text(&|out| run.write_html_to(out)),
    ];
    assert!(outputs.iter().all(|output| output.contains("Paused or unprofiled for 900 ms")));
    assert!(outputs[4].contains("\npaused,") && outputs[6].contains("\"pauses\":[["));
    let trace = text(&|out| run.write_chrome_trace_to(out));
    assert!(
        trace
            .lines()
            .any(|line| line.contains("\"cat\":\"paused\"") && line.contains("900000.000"))
    );
}

#[test]
fn a_fault_of_one_session_is_found_in_a_long_run_and_in_its_capture() {
    let mut run = Program::repeat(2000, |p, frame| {
        if frame < 20 {
            p.call(HostKind::WriteBuffer, "upload", MS);
        }
        p.frame();
    });
    assert_eq!(kinds(&run), []);
    run.sessions.extend([fixture::session(1, "careless", 0, Some(45 * MS))]);
    let mut saved = Vec::new();
    run.save_to(&mut saved).unwrap();
    let run = Timeline::load_from(&saved[..], u64::MAX).unwrap();
    assert_eq!(only(RepeatedUpload, &run), ("upload".into(), 19_000));
    assert!(run.findings()[0].to_string().contains("of the session \"careless\""));
}
