use std::time::Duration;

use crate::Timeline;
use crate::timeline::device::ClockSync;
use crate::timeline::fixture::{path, span, timeline};

fn starts(run: &Timeline) -> Vec<u128> {
    run.spans().map(|span| span.aligned_start().unwrap().as_nanos()).collect()
}

fn error(run: &Timeline) -> Option<u128> {
    run.activity().devices()[0].clock_error().map(|error| error.as_nanos())
}

fn sync(gpu: u64, offset: i64) -> ClockSync {
    ClockSync { gpu, offset, error: 40 }
}

#[test]
fn the_offset_follows_drift() {
    let mut run = timeline(1);
    run.spans.extend((1..=4).map(|id| span(id, 0, &path("f"), id * 1000, id * 1000 + 100)));
    run.devices[0].clock = vec![sync(1100, -500), sync(2100, -490), sync(3100, -510)];
    assert_eq!((starts(&run), error(&run)), (vec![500, 1510, 2490, 3490], Some(40)));
}

#[test]
fn a_call_moves_as_one_with_its_passes_and_the_error_grows_to_match() {
    let mut run = timeline(1);
    run.spans = vec![
        span(1, 0, &path("f"), 1000, 3000),
        span(2, 1, &path("f/#a"), 1000, 1100),
        span(3, 1, &path("f/#b"), 2900, 3000),
    ];
    run.devices[0].clock = vec![sync(1100, 0), sync(3000, 25)];
    assert_eq!((starts(&run), error(&run)), (vec![1000, 1000, 2900], Some(65)));
}

#[test]
fn work_keeps_its_order_and_never_precedes_its_encoding() {
    let mut run = timeline(1);
    run.spans = vec![
        span(1, 0, &path("f"), 1000, 1100).with_host(1030, 1040),
        span(2, 0, &path("f"), 1105, 1200).with_host(1040, 1050),
        span(3, 0, &path("f"), 2000, 2100).with_host(1050, 1060),
    ];
    run.devices[0].clock = vec![sync(2100, 0)];
    assert_eq!((starts(&run), error(&run)), (vec![1030, 1130, 2000], Some(70)));
    let delay = run.activity().devices()[0].delay().unwrap();
    assert_eq!([delay.min, delay.median, delay.max], [0, 90, 950].map(Duration::from_nanos));
}

#[test]
fn without_observations_no_delay_is_made_up() {
    let mut run = timeline(1);
    run.spans = vec![span(1, 0, &path("f"), 10, 20), span(2, 1, &path("f/#p"), 10, 20)];
    assert!(run.spans().all(|span| span.aligned_start().is_none() && span.delay().is_none()));
    assert_eq!((error(&run), run.activity().devices()[0].delay()), (None, None));
    assert!(run.activity().to_string().contains("not aligned"));
}

#[test]
fn a_later_observation_narrows_the_earlier_ones_unless_the_clock_has_jumped() {
    const MS: u64 = 1_000_000;
    let mut run = timeline(1);
    run.spans
        .extend((1..=3).map(|id| span(id, 0, &path("f"), id * 100 * MS, (id * 100 + 10) * MS)));
    let loose = |gpu, offset| ClockSync { gpu, offset, error: 4 * MS };
    let last = ClockSync { gpu: 310 * MS, offset: 500, error: 20_000 };
    let mut jumped = run.clone();

    run.devices[0].clock = vec![loose(110 * MS, 3_000_000), loose(210 * MS, -2_000_000), last];
    assert_eq!(starts(&run), [100_000_500, 200_000_500, 300_000_500]);
    assert_eq!(error(&run), Some(20_000 + 21_000), "with the drift of 210 ms");

    jumped.devices[0].clock = vec![loose(110 * MS, 0), loose(210 * MS, 5_000_000), last];
    assert_eq!(starts(&jumped), [100_000_000, 205_000_000, 300_000_500]);
    assert_eq!(error(&jumped), Some(4_000_000));
}

#[test]
fn hindsight_keeps_what_was_known_and_does_not_cross_a_long_idle_time() {
    let placed = |offset, error, later| {
        let mut run = timeline(1);
        run.spans.push(span(1, 0, &path("f"), 1000, 1100));
        run.devices[0].clock = vec![ClockSync { gpu: 1100, offset, error }, later];
        (starts(&run)[0], self::error(&run).unwrap())
    };
    assert_eq!(placed(100, 100, ClockSync { gpu: 2000, offset: -90, error: 98 }), (1004, 4));
    let second = 1_000_000_000;
    assert_eq!(
        placed(second, second as u64, sync(2000, 2 * second)),
        (1_000_001_000, 1_000_000_000)
    );
}
