use std::time::Duration;

use crate::report::Layout;
use crate::timeline::Work;
use crate::timeline::fixture::{bracket, path, span, timeline};
use crate::{Reason, Timeline};

const US: u64 = 1000;

fn micros(count: u64) -> Option<Duration> {
    Some(Duration::from_micros(count))
}

/// One frame with overlapping passes, a bracket, a lost pass and a function with two callers.
fn frame() -> Timeline {
    let mut run = timeline(1);
    let mut blur = span(2, 1, &path("frame/blur"), 0, 150 * US);
    blur.work = Work { bytes: 3_000_000, flops: 12_000_000, elements: 0 };
    let mut rows = span(3, 2, &path("frame/blur/#rows"), 0, 100 * US);
    rows.invocations = Some(1 << 20);
    let copy = span(5, 1, &path("frame/copy"), 200 * US, 230 * US);
    run.brackets.push(bracket(&copy, 200 * US, 230 * US));
    run.spans = vec![
        rows,
        span(4, 2, &path("frame/blur/#columns"), 90 * US, 150 * US),
        blur,
        copy,
        span(6, 1, &path("frame/#present"), 0, 0).with_loss(Reason::OwnTimestamps),
        span(1, 0, &path("frame"), 0, 230 * US)
            .with_busy(180 * US, 0)
            .with_partial(Reason::OwnTimestamps),
        span(8, 7, &path("blur/#rows"), 300 * US, 320 * US),
        span(7, 0, &path("blur"), 300 * US, 320 * US),
    ];
    run
}

#[test]
fn the_table_reads_as_expected() {
    let text = frame().summary().to_string();
    assert_eq!(text, include_str!("summary.txt"), "\n{text}");
}

#[test]
fn rows_hold_the_figures() {
    let run = frame();
    let summary = run.summary();
    assert_eq!(summary.total(), micros(200));
    let blur = summary.function("blur").unwrap();
    assert_eq!((blur.calls(), blur.total(), blur.median()), (2, micros(170), micros(85)));
    assert_eq!((blur.min(), blur.max(), blur.share()), (micros(20), micros(150), Some(0.85)));
    assert_eq!(blur.bytes_per_second(), Some(20e9), "only the call that declared bytes counts");
    assert_eq!((blur.arithmetic_intensity(), blur.elements_per_second()), (Some(4.0), None));
    let lost = summary.pass("present").unwrap();
    assert_eq!((lost.calls(), lost.total(), lost.mean(), lost.share()), (1, None, None, None));
    assert_eq!(lost.not_measured().collect::<Vec<_>>(), [(Reason::OwnTimestamps, 1)]);
    assert_eq!(summary.tree().nth(3).unwrap().path(), ["frame", "blur", "columns"]);
    assert!(!summary.clone().layout(Layout::Tree).to_string().contains("flat"));
    assert!(!summary.layout(Layout::Flat).to_string().contains("call tree"));
}
