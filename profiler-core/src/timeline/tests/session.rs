use std::time::{Duration, UNIX_EPOCH};

use crate::timeline::fixture::{everything, resource, session, timeline};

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
