use std::time::Duration;

use crate::report::Layout;
use crate::text::{Nanos, width};
use crate::timeline::Work;
use crate::timeline::fixture::{bracket, everything, path, site, span, timeline};
use crate::{Reason, Timeline};

const US: u64 = 1000;

fn micros(count: u64) -> Option<Duration> {
    Some(Duration::from_micros(count))
}

/// One frame with overlapping passes, a bracket, a lost pass and a function with two callers.
fn frame() -> Timeline {
    let mut run = timeline(1);
    let mut blur = span(2, 1, &path("frame/blur"), 0, 150 * US);
    blur.metrics = Work { bytes: 3_000_000, flops: 12_000_000, elements: 0 }.into();
    let mut rows = span(3, 2, &path("frame/blur/#rows"), 0, 100 * US);
    rows.metrics.add(crate::timeline::Metric::Invocations, 1 << 20);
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
    let text = format!("{:100}", frame().summary());
    assert_eq!(text, include_str!("summary.txt"), "\n{text}");
}

#[test]
fn rows_hold_the_figures() {
    let run = frame();
    let summary = run.summary();
    assert_eq!(summary.busy(), micros(200));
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

#[test]
fn percentiles_are_exact_and_leave_out_calls_that_lost_stamps() {
    let mut run = timeline(1);
    run.spans.extend((1..=200).map(|id| span(id, 0, &path("f"), 0, id * US)));
    run.spans.push(span(201, 0, &path("f"), 0, 1).with_partial(Reason::ZeroTimestamp));
    let summary = run.summary();
    let row = summary.function("f").unwrap();
    assert_eq!((row.calls(), row.total()), (201, Some(Duration::from_nanos(20_100 * US + 1))));
    assert_eq!((row.min(), row.p99(), row.max()), (micros(1), micros(198), micros(200)));
    assert_eq!([row.mean(), row.median()], [Some(Duration::from_nanos(100_500)); 2]);
}

#[test]
fn a_coarse_clock_gives_a_true_mean_and_no_median() {
    let mut run = timeline(1);
    run.devices[0].info.resolution = micros(65);
    // A pass of 5 µs straddles a step once in 13 calls.
    let reading = |id| if id % 13 == 0 { 65 * US } else { 0 };
    run.spans
        .extend((1..=130).map(|id| span(id, 0, &path("#short"), 0, reading(id)).with_bytes(5000)));
    run.spans.push(span(200, 0, &path("#long"), 0, 260 * US));
    for limit in [1000, 0] {
        run.retain_newest(limit);
        let summary = run.summary();
        let short = summary.pass("short").unwrap();
        assert_eq!((short.total(), short.mean(), short.is_whole()), (micros(650), micros(5), true));
        assert_eq!(
            (short.median(), short.p99(), short.bytes_per_second()),
            (None, None, Some(1e9))
        );
        assert_eq!(summary.pass("long").unwrap().median(), micros(260));
        assert!(summary.warnings[0].ends_with("under 260 µs is given."));
    }
}

#[test]
fn one_slow_first_call_is_pointed_out_once() {
    let notes = |times: &[u64], limit| {
        let mut run = timeline(1);
        for (call, time) in (1..).zip(times) {
            let steps = (0..).zip(["frame", "frame/blur", "frame/blur/#compute pass"]);
            let start = call * 100_000 * US;
            run.spans.extend(steps.map(|(step, text)| {
                span(3 * call + step, 0, &path(text), start, start + time * US)
            }));
        }
        run.retain_newest(limit);
        run.summary()
            .warnings
            .into_iter()
            .filter(|note| note.contains("first call"))
            .collect::<Vec<_>>()
    };
    let expected = "The first call of `blur` took 9.00 ms, and later ones 100 µs. That is usually a \
                    shader's compilation, and it spoils the mean.";
    for limit in [100, 4] {
        assert_eq!(notes(&[9000, 110, 90, 100], limit), [expected]);
        for innocent in
            [&[110, 9000, 90][..], &[9000, 100], &[300, 100, 100], &[9000, 8000, 9, 9, 9, 9, 9]]
        {
            assert_eq!(notes(innocent, limit), [""; 0], "{innocent:?}");
        }
    }
}

#[test]
fn an_unlabelled_pass_keeps_its_row_where_it_says_something() {
    let rows = |passes: &[(u64, u64)]| {
        let mut run = timeline(1);
        run.spans.push(span(1, 0, &path("f"), 0, 10));
        let pass = |(id, &(start, end))| span(id, 1, &path("f/#render pass"), start, end);
        run.spans.extend((2..).zip(passes).map(pass));
        run.summary().layout(Layout::Both).to_string().matches("render pass").count()
    };
    assert_eq!([rows(&[(0, 10)]), rows(&[(0, 5), (5, 10)]), rows(&[(0, 4)])], [0, 2, 2]);
}

#[test]
fn a_caller_that_has_not_completed_is_marked_and_has_no_time() {
    let mut run = timeline(1);
    run.spans.push(span(2, 1, &path("open/#p"), 0, US));
    let summary = run.summary();
    let open = summary.tree().next().unwrap();
    assert_eq!((open.name(), open.calls(), open.total()), ("open", 0, None));
    assert!(summary.to_string().contains("open [*]") && summary.function("open").is_none());
}

#[test]
fn what_limits_the_times_is_said() {
    let text = everything().summary().to_string();
    let expected =
        ["software driver", "Light mode", "one top-level call in 4", "65.5 µs", "3 spans"];
    for words in expected.into_iter().chain(["12 skipped", "Remedy: widen", "Test GPU 2 #1"]) {
        assert!(text.replace("\n      ", " ").contains(words), "no {words:?} in\n{text}");
    }
    assert!(!text.contains(['\u{1b}', '\u{202e}']));
    assert_eq!(Timeline::default().summary().to_string(), "No GPU work was recorded.\n");
}

#[test]
fn long_names_deep_trees_and_many_rows_stay_within_bounds() {
    let mut run = timeline(1);
    let deep = vec!["測".repeat(90); 30].join("/");
    run.spans.push(span(1, 0, &path(&format!("{deep}/#heavy")), 0, 5_000_000_000));
    run.spans.extend((2..500).map(|id| span(id, 0, &path(&format!("f{id}")), 0, id)));
    let text = format!("{:100}", run.summary().max_rows(32).layout(Layout::Both));
    assert!(text.lines().all(|line| width(line) <= 100), "{text}");
    assert!(
        text.contains("30: ▸ heavy") && text.contains("f499") && !text.contains("f2 "),
        "{text}"
    );
    assert!(text.contains("… and 497 more rows"), "{text}");
}

#[test]
fn a_site_counts_as_run_even_without_a_row_of_its_own() {
    let mut run = timeline(1);
    // The site that ran is known only from a pooled row.
    run.spans.extend((1..5000).map(|id| span(id, 0, &path(&id.to_string()), 0, 1)));
    run.spans.push(span(5000, 0, &path("ran"), 0, 1));
    run.retain_newest(0);
    let (ran, idle) = (site("ran"), site("idle"));
    assert_eq!(run.summary().without_a_span(vec![&ran, &idle]), [&idle]);
}

#[test]
fn times_get_three_figures_and_a_fitting_unit() {
    let times = [7, 999, 1000, 9994, 9996, 99_960, 999_499, 999_500, 4_200_000_000_000];
    let expected = [
        "7 ns", "999 ns", "1.00 µs", "9.99 µs", "10.0 µs", "100 µs", "999 µs", "1.00 ms", "4200 s",
    ];
    assert_eq!(times.map(|time| Nanos(time).to_string()), expected);
}

#[test]
fn a_slow_first_copy_is_not_blamed_on_a_shader() {
    let mut run = timeline(1);
    for (call, time) in (1..).zip([9000, 110, 90, 100]) {
        let start = call * 100_000 * US;
        run.spans.push(span(call, 0, &path(">clear"), start, start + time * US));
    }
    let notes = run.summary().warnings.concat();
    assert!(notes.contains("later ones 100 µs. That spoils the mean."), "{notes}");
}

#[test]
fn one_pass_on_many_threads_has_a_sum() {
    let mut run = timeline(1);
    for thread in 0..300 {
        let (id, at, group) = (2 * thread + 1, thread * 10, format!("%worker {thread}"));
        run.spans.push(span(id + 1, id, &path(&format!("{group}/#step")), at, at + 5));
        run.spans.push(span(id, 0, &path(&group), at, at + 5));
    }
    let text = run.summary().to_string();
    assert!(
        text.lines().any(|line| line.starts_with("▸ step") && line.contains(" 300 ")),
        "{text}"
    );
}
