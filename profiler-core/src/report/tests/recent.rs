use std::time::Duration;

use crate::report::{Recent, RecentRow};
use crate::timeline::data::SpanData;
use crate::timeline::fixture::{path, span, watched};
use crate::timeline::framing::Framer;
use crate::{Reason, Timeline};

const US: u64 = 1000;
const FRAME: u64 = 10_000 * US;

/// A call in `frame` that runs one kernel for `time`, and is the `nth` of that frame.
fn call(frame: u64, nth: u64, name: &str, time: u64) -> [SpanData; 3] {
    let (id, host) = (frame * 100 + nth * 3 + 1, frame * FRAME + nth * US + 1);
    // The GPU runs it two frames later.
    let start = (frame + 2) * FRAME + nth * 1000 * US;
    let at = |id, parent, text: &str| {
        span(id, parent, &path(&format!("{name}{text}")), start, start + time)
            .with_host(host, host + 9)
    };
    [at(id + 2, id + 1, "/#p/@k").with_dispatches(1, [1; 3]), at(id + 1, id, "/#p"), at(id, 0, "")]
}

/// What `try_collect` gives in each frame of a loop: a mark, and in each fifth the spans up to the
/// middle of an earlier frame. In frame n, `grow` takes n + 1 µs and `draw` 100 µs.
fn collections(frames: u64) -> impl Iterator<Item = Timeline> {
    let mut calls = (0..frames)
        .flat_map(|n| [call(n, 0, "grow", (n + 1) * US), call(n, 1, "draw", 100 * US)])
        .peekable();
    (0..=frames).map(move |frame| {
        let mut results =
            Timeline { frames: vec![frame * FRAME], caught_up: frame == frames, ..watched(1) };
        let ready = |call: &[SpanData; 3]| {
            frame == frames || (frame % 5 == 4 && call[0].host_start <= (frame - 2) * FRAME + 1)
        };
        results.spans.extend(std::iter::from_fn(|| calls.next_if(ready)).flatten());
        results
    })
}

fn per_frame(rows: &[RecentRow]) -> Vec<(&str, u128)> {
    rows.iter().map(|row| (row.name(), row.per_frame().unwrap().as_nanos())).collect()
}

#[test]
fn a_frame_loop_sees_each_frame_once_and_whole() {
    let (mut framer, mut seen, mut run) = (Framer::default(), Vec::new(), Timeline::default());
    let figures = |run: &Timeline| -> Vec<_> {
        run.frames().all().iter().map(|frame| (frame.index(), frame.busy())).collect()
    };
    for mut results in collections(23) {
        framer.attach(&mut results);
        seen.extend(figures(&results));
        run.merge(results);
    }
    let expected: Vec<_> = (0..23).map(|n| (n, Some(Duration::from_micros(n + 101)))).collect();
    assert_eq!((seen, figures(&run)), (expected.clone(), expected));
}

#[test]
fn the_window_holds_the_newest_whole_frames() {
    for mut recent in [Recent::frames(10), Recent::seconds(0.1)] {
        for results in collections(40) {
            recent.add(&results);
            if let Some(draw) = recent.functions().first() {
                assert_eq!(
                    (draw.name(), draw.per_frame()),
                    ("draw", Some(Duration::from_micros(100)))
                );
            }
        }
        assert_eq!(
            recent.history().map(|frame| frame.index()).collect::<Vec<_>>(),
            Vec::from_iter(30..40)
        );
        assert_eq!(per_frame(recent.functions()), [("draw", 100_000), ("grow", 35_500)]);
        assert_eq!(
            [per_frame(recent.passes()), per_frame(recent.kernels())],
            [[("p", 135_500)], [("k", 135_500)]]
        );
        assert_eq!((recent.kernels()[0].calls(), recent.kernels()[0].share()), (20, Some(1.0)));
        assert!(
            recent
                .to_string()
                .starts_with("Last 10 frames: GPU time 136 µs in a frame of 10.0 ms\n")
        );
    }
}

fn results(marks: &[u64], spans: impl IntoIterator<Item = SpanData>) -> Timeline {
    let frames = marks.iter().map(|frame| frame * FRAME).collect();
    Timeline { frames, spans: spans.into_iter().collect(), caught_up: true, ..watched(1) }
}

#[test]
fn late_work_still_counts_and_what_left_the_window_has_no_row() {
    let mut recent = Recent::frames(2);
    recent.add(&results(&[1, 2], [call(0, 0, "setup", US), call(1, 0, "first", US)].concat()));
    recent.add(&results(&[3], call(1, 1, "late", 8 * US)));
    assert_eq!(per_frame(recent.functions()), [("late", 4000), ("first", 500)]);
    recent.add(&results(&[4, 5], []));
    assert_eq!((recent.functions().len(), recent.gpu_time(), recent.frame_count()), (0, None, 2));
}

#[test]
fn recursion_namesakes_and_missing_times_are_as_in_a_summary() {
    let at = |id, parent, text| span(id, parent, &path(text), 0, 10);
    let spans = [
        at(1, 0, "tile<4>"),
        at(2, 1, "tile<4>/tile<4>"),
        at(3, 0, "tile<64>").with_busy(5, 5),
        at(4, 0, "#p/@k").with_dispatches(1, [1; 3]),
        at(5, 0, "#q/@k").with_dispatches(6, [1; 3]).with_loss(Reason::MixedPass),
    ];
    let mut recent = Recent::frames(5);
    recent.add(&results(&[0, 1], spans));
    assert_eq!(per_frame(recent.functions()), [("tile::<4>", 10), ("tile::<64>", 5)]);
    assert_eq!((recent.kernels()[0].calls(), recent.kernels()[0].is_whole()), (7, false));
}

#[test]
fn an_evicted_frame_is_left_out_and_frames_keep_their_numbers() {
    let mut run: Timeline = collections(40).collect();
    run.retain_newest(32);
    let mut recent = Recent::frames(100);
    recent.add(&run);
    assert_eq!(recent.history().next().unwrap().index(), 36);
    assert_eq!(per_frame(recent.functions())[0], ("draw", 100_000));
}

#[test]
fn seconds_need_no_marks_and_frames_say_that_they_do() {
    let (mut timed, mut counted) = (Recent::seconds(0.1), Recent::frames(10));
    for frame in 0..50 {
        let results = results(&[], call(frame, 0, "step", US));
        [&mut timed, &mut counted].into_iter().for_each(|recent| recent.add(&results));
        timed.add(&Timeline::default());
    }
    let step = &timed.functions()[0];
    assert_eq!(
        (step.calls(), step.per_frame(), timed.busy()),
        (10, None, Some(Duration::from_micros(10)))
    );
    assert!(counted.to_string().contains("mark_frame") && counted.functions().is_empty());
}

#[test]
fn a_long_stall_does_not_make_the_frames_in_flight_pass_for_empty() {
    let mut recent = Recent::frames(10);
    recent.add(&Timeline { frames: vec![0, FRAME, 2 * FRAME, 500 * FRAME], ..watched(1) });
    assert_eq!(recent.frame_count(), 0);
    let spans = (0..3).flat_map(|frame| call(frame, 0, "draw", US)).collect();
    recent.add(&Timeline { spans, frames: vec![501 * FRAME], ..watched(1) });
    let times: Vec<_> = recent.history().map(|frame| frame.busy()).collect();
    assert_eq!(times, [Some(Duration::from_micros(1)); 2]);
}

#[test]
fn a_call_without_work_is_unmeasured_only_on_a_plain_device() {
    for is_watched in [true, false] {
        let mut run = Timeline { frames: vec![0, FRAME], caught_up: true, ..watched(1) };
        run.devices[0].info.watched = is_watched;
        run.spans.extend(call(0, 0, "draw", 100 * US));
        run.spans
            .push(span(9, 0, &path("idle"), 0, 0).with_host(50, 60).with_loss(Reason::NoGpuWork));
        let mut recent = Recent::frames(1);
        recent.add(&run);
        let text = recent.to_string();
        let row = text.lines().find(|line| line.starts_with("idle")).unwrap();
        assert_eq!(row.contains("not measured"), !is_watched, "{text}");
    }
}
