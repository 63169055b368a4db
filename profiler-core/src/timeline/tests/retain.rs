use std::time::Duration;

use crate::timeline::Work;
use crate::timeline::device::ClockSync;
use crate::timeline::fixture::{bracket, event, path, resource, session, span, timeline};
use crate::timeline::kernels::OVERFLOW_NAME;
use crate::timeline::totals::MAX_ROWS;
use crate::{Reason, Timeline};

/// Calls with two overlapping passes each; some are bracketed, and some lose a pass.
fn chunks(count: u64, calls: u64) -> impl Iterator<Item = Timeline> {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut id, mut time) = (0, 0);
    (0..count).map(move |_| {
        let mut run = timeline(1);
        let paths = [path("f"), path("f/#a"), path("f/#b")];
        for _ in 0..calls {
            let length = 1000 + (random.u64(..100_000) >> random.u32(..6));
            let mut call = span(id + 1, 0, &paths[0], time, time + 2 * length);
            call.metrics = Work { bytes: length, flops: 5, elements: 0 }.into();
            let mut second = span(id + 3, id + 1, &paths[2], time + length / 2, time + 2 * length);
            match random.u8(..10) {
                0 => {
                    second = second.with_loss(Reason::ZeroTimestamp);
                    call = call.with_partial(Reason::ZeroTimestamp);
                }
                1 => run.brackets.push(bracket(&call, time, time + 2 * length + 9)),
                _ => {}
            }
            run.spans.extend([span(id + 2, id + 1, &paths[1], time, time + length), second, call]);
            (id, time) = (id + 3, time + 2 * length + 50);
        }
        run
    })
}

#[test]
fn the_summary_of_a_run_survives_eviction() {
    let whole: Timeline = chunks(300, 40).collect();
    let expected = whole.summary();
    for limit in [0, 1, 100, 20_000] {
        // As the recorder and the user do it: each bounds its own timeline.
        let (mut recorder, mut run) = (Timeline::default(), Timeline::default());
        for (index, chunk) in chunks(300, 40).enumerate() {
            recorder.merge(chunk);
            recorder.retain_newest(limit);
            assert!(recorder.len() <= limit);
            if index % 150 == 149 {
                run.merge(std::mem::take(&mut recorder));
                run.retain_newest(limit);
            }
        }
        assert_eq!(run.evicted() as usize + run.len(), whole.len());
        assert!(run.len() >= limit - limit / 8);
        assert_eq!(run.spans.last().map(|span| span.id), (limit > 0).then_some(35_998));
        assert_eq!(run.losses(), whole.losses());
        let summary = run.summary();
        assert_eq!((summary.busy(), summary.devices[0].doubt), (expected.busy(), 0), "{limit}");
        assert_eq!(summary.tree().count(), 3);
        assert!(summary.to_string().contains("Evicted to bound memory"));
        for (row, exact) in summary.tree().zip(expected.tree()) {
            let sums = |row: &crate::report::Row| {
                (row.calls(), row.total(), row.self_time(), row.mean(), row.min(), row.max())
            };
            assert_eq!((row.path(), sums(row)), (exact.path(), sums(exact)));
            assert_eq!(row.bytes_per_second(), exact.bytes_per_second());
            assert!(exact.is_exact() && !row.is_exact());
            for percent in [0.0, 10.0, 50.0, 99.0, 100.0] {
                let ratio = row
                    .percentile(percent)
                    .unwrap()
                    .div_duration_f64(exact.percentile(percent).unwrap());
                assert!((ratio - 1.0).abs() < 0.008, "p{percent} is off by {ratio}");
            }
        }
    }
}

#[test]
fn a_late_bracket_over_evicted_passes_counts_once_or_says_by_how_much_it_may_not() {
    let mut run = timeline(1);
    let pass = path("f/#p");
    run.spans.extend((1..=30_000).map(|id| span(id, 0, &pass, id * 10, id * 10 + 5)));
    run.retain_newest(0);
    let with_bracket = |start, end| {
        let mut run = run.clone();
        run.brackets.push(bracket(&span(1, 0, &pass, 0, 0), start, end));
        let summary = run.summary();
        (summary.devices[0].busy, summary.devices[0].doubt, summary.to_string())
    };
    let (busy, doubt, _) = with_bracket(0, 400_000);
    assert_eq!((busy, doubt), (400_000, 0));
    let (busy, doubt, text) = with_bracket(1020, 1040);
    assert!((busy - doubt..=busy).contains(&150_010) && doubt <= 20, "{busy} ± {doubt}");
    assert!(text.contains("at most 20 ns"), "{text}");
}

/// The items that a timeline holds, or has room for.
fn footprint(run: &Timeline) -> usize {
    let totals = &run.totals;
    let buckets = totals.nodes.iter().map(|node| node.stats.histogram.buckets.capacity());
    let cells = totals.busy.values().map(|busy| busy.cells().capacity());
    let samples = run.resources.iter().map(|resource| resource.samples.capacity());
    let lists = [run.spans.capacity(), run.brackets.capacity(), run.events.capacity()];
    let more = [run.frames.capacity(), run.devices[0].clock.capacity(), totals.nodes.capacity()];
    let maps = [run.threads.len(), run.sessions.len(), totals.pooled_sites.len()];
    buckets.chain(cells).chain(samples).chain(lists).chain(more).chain(maps).sum()
}

fn stays_flat_with_every_label_new(spans: u64) {
    let mut run = Timeline::default();
    let function = path("f");
    let mut peak = 0;
    for index in 0..spans / 10 {
        let mut chunk = timeline(1);
        let time = index * 1000;
        for id in index * 10 + 1..=index * 10 + 10 {
            let pass = crate::timeline::fixture::child(Some(function.clone()), &format!("#{id}"));
            chunk.spans.push(span(id, 0, &pass, id * 100, id * 100 + 7));
        }
        chunk.brackets.push(bracket(&chunk.spans[0], time + 100, time + 107));
        chunk.devices[0].clock.push(ClockSync { gpu: time, offset: 0, error: 1 });
        chunk.threads.insert(index as u32, "worker".into());
        chunk.events.push(event("tick", time));
        chunk.frames.push(time);
        chunk.sessions.extend([session(index, "s", time, Some(time + 1))]);
        chunk.resources.push(resource("cpu", "%", &[(time, 1.0)]));
        run.merge(chunk);
        run.retain_newest(100);
        if index % 97 == 0 {
            peak = footprint(&run).max(peak);
        }
    }
    // Nearly all of this is the fixed room for rows and busy cells.
    assert!(peak < 45_000, "{peak}");
    let summary = run.summary();
    assert_eq!(summary.tree().map(|row| row.calls()).sum::<u64>(), spans);
    assert_eq!(summary.busy(), Some(Duration::from_nanos(spans * 7)));
    assert!(summary.tree().count() <= MAX_ROWS + 101);
    let pooled = summary.pass(OVERFLOW_NAME).unwrap();
    assert!(pooled.site().is_none() && pooled.calls() > spans - 4300);
    assert!(summary.to_string().contains("▸ (other names)"));
}

#[test]
fn memory_stays_flat_when_every_label_is_new() {
    stays_flat_with_every_label_new(200_000);
}

#[test]
#[ignore = "a minute and more without --release"]
fn memory_stays_flat_over_ten_million_spans() {
    stays_flat_with_every_label_new(10_000_000);
}

#[test]
fn pooled_rows_count_nested_calls_once() {
    let mut run = timeline(1);
    for call in 0..3000 {
        let (id, at) = (call * 4, call * 100);
        run.spans.extend([
            span(id + 4, id + 3, &path(&format!("{call}/b/c/#p")), at, at + 10),
            span(id + 3, id + 2, &path(&format!("{call}/b/c")), at, at + 10),
            span(id + 2, id + 1, &path(&format!("{call}/b")), at, at + 10).with_busy(10, 0),
            span(id + 1, 0, &path(&format!("{call}")), at, at + 10).with_busy(10, 0),
        ]);
    }
    run.retain_newest(0);
    let summary = run.summary();
    let pooled: Vec<_> = summary.tree().filter(|row| row.site().is_none()).collect();
    assert_eq!(pooled.iter().map(|row| row.depth()).collect::<Vec<_>>(), [0, 1, 1]);
    let expected = Some(Duration::from_nanos((3000 - 1024) * 10));
    assert!(pooled.iter().all(|row| row.total() == expected), "{pooled:?}");
    assert_eq!(summary.function(OVERFLOW_NAME).unwrap().total(), expected);
}

/// The docs' figure for the memory of a million spans rests on this.
#[test]
fn a_span_takes_no_more_room_than_is_stated() {
    assert!(size_of::<crate::timeline::data::SpanData>() <= 168);
}
