use std::time::Duration;

use crate::timeline::fixture::{bracket, path, span, timeline};
use crate::{Reason, Timeline};

/// Three frames of 1,000, 3,000 and 500 ns. Their work runs well after they end.
fn frames() -> Timeline {
    let mut run = timeline(1);
    run.frames = vec![0, 1000, 4000, 4500];
    let copy = span(4, 0, &path("copy"), 10_500, 10_600).with_host(1000, 1010);
    run.brackets.push(bracket(&copy, 10_500, 10_600));
    run.spans = vec![
        span(2, 1, &path("blur/#a"), 10_000, 10_200).with_host(10, 10),
        span(3, 1, &path("blur/#b"), 10_100, 10_300).with_host(10, 10),
        span(1, 0, &path("blur"), 10_000, 10_300).with_host(10, 20),
        copy,
        span(6, 5, &path("scan/#up"), 10_950, 11_000).with_host(2000, 2000),
        span(5, 0, &path("scan"), 10_950, 11_000)
            .with_host(2000, 2010)
            .with_partial(Reason::ZeroTimestamp),
    ];
    run
}

#[test]
fn gaps_name_both_neighbours() {
    let activity = frames().activity();
    let device = &activity.devices()[0];
    assert_eq!(
        (device.window(), device.busy_share()),
        (Some(Duration::from_micros(1)), Some(0.45))
    );
    let gaps = device.longest_gaps().iter();
    let gaps: Vec<_> =
        gaps.map(|gap| (gap.before(), gap.duration().as_nanos(), gap.after())).collect();
    assert_eq!(
        gaps,
        [(vec!["copy"], 350, vec!["scan", "up"]), (vec!["blur", "b"], 200, vec!["copy"])]
    );
    let text = activity.to_string();
    assert!(text.contains("450 ns of 1.00 µs: 45.0%") && text.contains("unmeasured"), "{text}");
    assert!(text.contains("Only annotated passes") && !text.contains("idle"), "{text}");
    let mut watched = frames();
    watched.devices[0].info.watched = true;
    let text = watched.activity().to_string();
    assert!(text.contains("idle for") && text.contains("counts as idle"), "{text}");
    assert_eq!(timeline(1).activity().devices()[0].busy_share(), None);
}

#[test]
fn a_frame_has_the_work_that_was_encoded_in_it() {
    let frames = frames().frames();
    let figures = frames.all().iter().map(|frame| {
        let gpu = frame.busy().map(|time| time.as_nanos());
        (gpu, frame.is_partial(), frame.heaviest().map(|heaviest| heaviest.0))
    });
    let expected =
        [(Some(300), false, Some("blur")), (Some(150), true, Some("copy")), (None, false, None)];
    assert_eq!(figures.collect::<Vec<_>>(), expected);
    assert_eq!((frames.slowest(1)[0].index(), frames.slowest_on_gpu(9)[0].index()), (1, 0));
    let durations = frames.durations().unwrap();
    let figures = [durations.min, durations.mean, durations.median, durations.p99];
    assert_eq!(figures, [500, 1500, 1000, 3000].map(Duration::from_nanos));
    let text = frames.to_string();
    assert!(text.contains("≥ 150 ns") && text.contains("not measured"), "{text}");
}

#[test]
fn eviction_leaves_no_false_gap_and_no_false_frame_time() {
    let mut run = frames();
    run.retain_newest(5);
    let frames = run.frames();
    assert_eq!(frames.all()[0].busy(), None);
    assert_eq!(frames.all()[1].busy(), Some(Duration::from_nanos(150)));
    assert_eq!(run.activity().devices()[0].longest_gaps().len(), 2);
    run.retain_newest(2);
    assert_eq!(run.frames().all()[0].index(), 2);
    assert!(run.activity().devices()[0].longest_gaps().is_empty());
}
