use std::time::{Duration, UNIX_EPOCH};

use crate::timeline::HostKind;
use crate::timeline::fixture::{everything, host, resource, session, timeline};

const SECOND: u64 = 1_000_000_000;

#[test]
fn a_session_holds_what_began_in_it() {
    let mut run = everything();
    run.sessions.extend([session(3, "middle", 10_000, Some(20_000))]);
    let middle = run.session("middle").unwrap();
    let epoch = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    assert_eq!(middle.wall_start(), epoch + Duration::from_micros(10));
    assert_eq!(middle.wall_end(), Some(epoch + Duration::from_micros(20)));

    let part = middle.timeline();
    assert_eq!((part.len(), part.functions("frame").count()), (4, 1));
    assert_eq!(part.summary().devices()[0].busy(), Some(Duration::from_nanos(3500)));
    assert_eq!((part.events().len(), part.memory_events().len(), part.sessions().len()), (1, 0, 1));
    assert_eq!(part.events()[0].span(&part).unwrap().name(), "frame");
    let warnings = part.warnings().join("\n");
    assert!(warnings.contains("12 skipped") && !warnings.contains("evicted"), "{warnings}");

    run.retain_newest(0);
    assert!(run.session("middle").unwrap().timeline().warnings().join("\n").contains("evicted"));
}

#[test]
fn a_session_starts_with_the_memory_that_was_live() {
    use crate::timeline::{MemoryChange::*, MemoryEvent};

    let mut run = timeline(1);
    run.devices[0].info.exact_memory = true;
    let events = [
        (1, Allocation, 900),
        (2, Free, 900),
        (3, Allocation, 500),
        (11, Allocation, 70),
        (12, Free, 500),
    ];
    run.memory.extend(events.map(|(time, change, size)| MemoryEvent {
        time,
        change,
        label: "a".into(),
        size,
        device: Some(1),
        maker: None,
    }));
    run.sessions = [session(1, "s", 10, Some(20))].into();
    for evicted in [0, 1, 2] {
        run.evict_memory(evicted);
        let summary = run.session("s").unwrap().timeline().summary();
        let note = &summary.host().notes()[0];
        assert!(note.contains("570 B at the peak, and 70 B"), "{note}");
    }
}

#[test]
fn energy_is_the_integral_of_power_and_needs_samples_throughout() {
    let energy = |start, end: Option<u64>| {
        let mut run = timeline(1);
        let ramp = [(10 * SECOND, 100.0), (12 * SECOND, 300.0), (14 * SECOND, 300.0)];
        run.resources = vec![resource("power", "W", &ramp), resource("load", "%", &ramp)];
        run.sessions = [session(1, "s", start * SECOND, end.map(|end| end * SECOND))].into();
        run.session("s").unwrap().energy()
    };
    assert_eq!(energy(10, Some(14)), Some(1000.0));
    assert_eq!(energy(11, Some(13)), Some(550.0));
    assert_eq!(energy(9, Some(15)), Some(1400.0));
    assert_eq!([energy(10, Some(30)), energy(0, Some(3)), energy(10, None)], [None; 3]);
}

#[test]
fn no_energy_is_made_up_for_a_pause() {
    let energy = |start, end| {
        let mut run = timeline(1);
        let samples = [0, 1, 2, 3, 60, 61, 62].map(|second| (second * SECOND, 100.0));
        run.resources = vec![resource("power", "W", &samples)];
        run.sessions = [session(1, "s", start * SECOND, Some(end * SECOND))].into();
        run.session("s").unwrap().energy()
    };
    assert_eq!([energy(1, 3), energy(60, 62)], [Some(200.0); 2]);
    assert_eq!([energy(20, 30), energy(2, 61), energy(62, 70)], [None; 3]);
}

#[test]
fn energy_comes_from_a_counter_where_there_is_one() {
    let energy = |counter: &[(u64, f64)], start, end| {
        let mut run = timeline(1);
        let counter: Vec<_> =
            counter.iter().map(|&(second, joules)| (second * SECOND, joules)).collect();
        let lagging: Vec<_> = (0..99).map(|second| (second * SECOND, 1.0)).collect();
        run.resources = vec![resource("power", "W", &lagging), resource("energy", "J", &counter)];
        run.sessions = [session(1, "s", start * SECOND, Some(end * SECOND))].into();
        run.session("s").unwrap().energy()
    };
    let paused = [(10, 5000.0), (12, 5200.0), (14, 5800.0), (60, 7000.0), (62, 7100.0)];
    assert_eq!([energy(&paused, 11, 13), energy(&paused, 12, 62)], [Some(400.0), Some(1900.0)]);
    assert_eq!(energy(&paused, 60, 63), Some(150.0), "the last sample came a little early");
    assert_eq!([energy(&paused, 12, 30), energy(&paused, 60, 90)], [None; 2]);
    assert_eq!(energy(&[(10, 50.0), (11, 1.0), (12, 90.0)], 10, 12), None, "it was reset");
    assert_eq!(energy(&[], 10, 12), Some(2.0));
    // A steady 10 W, on a counter that moves once in ten seconds.
    let coarse: Vec<_> = (0..40).map(|second| (second, (second / 10 * 100) as f64)).collect();
    assert_eq!([energy(&coarse, 0, 39), energy(&coarse, 15, 35)], [Some(390.0), Some(200.0)]);
    assert_eq!(energy(&coarse, 15, 25), None, "too short for this counter");
}

#[test]
fn host_spans_follow_sessions_eviction_and_another_processes_clock() {
    let mut run = timeline(1);
    run.host = (0..8).map(|call| host(HostKind::Submit, call * 10, call * 10 + 5)).collect();
    run.sessions = [session(1, "s", 20, Some(40))].into();
    assert_eq!(
        (run.session("s").unwrap().timeline().host.len(), run.host_range()),
        (2, Some((0, 75)))
    );
    run.retain_newest(2);
    assert!(run.warnings()[0].contains("6 of the oldest submissions"));
    assert!(run.session("s").unwrap().timeline().warnings()[0].contains("evicted"));

    let mut earlier = timeline(1);
    earlier.host_epoch -= 1000;
    earlier.merge(run);
    let moved = &earlier.host[0];
    assert_eq!((moved.start, moved.end, earlier.device_index(moved.device)), (1060, 1065, Some(1)));
    assert!(moved.thread != 1 && earlier.threads.contains_key(&moved.thread));
}
