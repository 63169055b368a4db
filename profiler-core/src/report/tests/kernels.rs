use std::time::Duration;

use super::exports::{cells, text};
use crate::report::Row;
use crate::timeline::fixture::{everything_watched, path, span, timeline, watched};
use crate::timeline::totals::MAX_ROWS;
use crate::{Reason, Timeline};

const US: u64 = 1000;

fn micros(count: u64) -> Option<Duration> {
    Some(Duration::from_micros(count))
}

/// A frame with each shape that a watched device gives. Times are in µs.
fn program() -> Timeline {
    let mut run = watched(1);
    let at = |id, parent, text, start, end| span(id, parent, &path(text), start * US, end * US);
    let mixed = |id, text, count| {
        at(id, 6, text, 0, 0).with_dispatches(count, [64, 1, 1]).with_loss(Reason::MixedPass)
    };
    run.spans = vec![
        at(1, 0, "frame", 0, 900).with_busy(900 * US, 100 * US),
        at(2, 1, "frame/blur", 0, 200),
        at(3, 2, "frame/blur/#compute pass", 0, 200),
        at(4, 3, "frame/blur/#compute pass/@blur", 0, 200).with_dispatches(1, [32, 32, 1]),
        at(5, 1, "frame/sort", 200, 800),
        at(6, 5, "frame/sort/#radix", 200, 500),
        mixed(7, "frame/sort/#radix/@count", 4),
        mixed(8, "frame/sort/#radix/@scatter", 4),
        at(9, 5, "frame/sort/#finish", 500, 800),
        at(10, 9, "frame/sort/#finish/@scatter", 500, 800).with_dispatches(3, [0; 3]),
        at(11, 1, "frame/>copy", 800, 900).with_bytes(1 << 20),
        at(12, 0, "#compute pass", 900, 1000),
        at(13, 12, "#compute pass/@blur", 900, 1000).with_dispatches(1, [16, 16, 1]),
    ];
    run
}

#[test]
fn the_tables_read_as_expected() {
    let text = format!("{:100}", program().summary());
    assert_eq!(text, include_str!("kernels.txt"), "\n{text}");
}

#[test]
fn a_kernel_has_only_the_figures_that_were_measured_whatever_is_evicted() {
    for limit in [100, 6, 0] {
        let mut run = program();
        run.retain_newest(limit);
        assert_eq!(run.summary().busy(), micros(1000), "copies count, and kernels only once");
        let kernels = run.kernels();
        assert_eq!(kernels.rows().map(Row::name).collect::<Vec<_>>(), ["scatter", "blur", "count"]);
        let [blur, scatter, count] =
            ["blur", "scatter", "count"].map(|name| kernels.get(name).unwrap());
        assert_eq!((blur.calls(), blur.total(), blur.share()), (2, micros(300), Some(0.3)));
        assert_eq!(
            (blur.workgroups(), blur.dispatch_size(), blur.is_whole()),
            (Some(1280), None, true)
        );
        assert!(blur.median().unwrap().abs_diff(Duration::from_micros(150)).as_nanos() < 1200);
        assert_eq!(blur.site().unwrap().name(), "blur");

        assert_eq!((scatter.calls(), scatter.indirect(), scatter.is_whole()), (7, 3, false));
        assert_eq!(
            (scatter.total(), scatter.mean(), scatter.workgroups()),
            (micros(300), micros(100), None)
        );
        assert_eq!(
            [scatter.median(), scatter.p99(), scatter.max()],
            [None; 3],
            "three shared a time"
        );
        assert_eq!(
            (count.calls(), count.total(), count.dispatch_size()),
            (4, None, Some([64, 1, 1]))
        );
        assert_eq!(run.losses()[0].not_measured, 8);

        let split = kernels.clone().split_by_size();
        let rows: Vec<_> =
            split.rows().map(|row| (row.name(), row.dispatch_size(), row.total())).collect();
        let expected = [
            ("scatter", None, micros(300)),
            ("blur", Some([32, 32, 1]), micros(200)),
            ("blur", Some([16, 16, 1]), micros(100)),
            ("count", Some([64, 1, 1]), None),
            ("scatter", Some([64, 1, 1]), None),
        ];
        assert_eq!(rows, expected);
    }
}

#[test]
fn endless_sizes_and_callers_cost_a_kernel_none_of_its_calls() {
    let mut run = watched(1);
    let count = 3 * MAX_ROWS as u64;
    run.spans.extend((1..=count).map(|id| {
        span(id, 0, &path(&format!("f{id}/#p/@k")), id, id + 1)
            .with_dispatches(1, [id as u32, 1, 1])
    }));
    run.retain_newest(0);
    assert_eq!(run.totals.kernels.sums.len(), MAX_ROWS + 1);
    let kernels = run.kernels();
    let kernel = kernels.get("k").unwrap();
    assert_eq!((kernel.calls(), kernel.workgroups()), (count, Some(count * (count + 1) / 2)));
}

#[test]
fn the_cost_of_timing_each_dispatch_is_stated() {
    let mut run = watched(1);
    run.spans.push(span(1, 0, &path("#p"), 0, 100 * US));
    let dispatch = |id: u64| span(id + 2, 1, &path("#p/@k"), id * 25 * US, (id + 1) * 25 * US);
    run.spans.extend((0..4).map(|id| dispatch(id).with_dispatches(1, [1; 3]).with_stamps()));
    assert!(run.warnings()[0].contains("one by one: 4. An unknown part"), "{:?}", run.warnings());
    run.devices[0].info.stamp_cost = micros(5);
    run.retain_newest(2);
    let said = run.summary().warnings.remove(0);
    assert!(
        said.contains("At least 20.0 µs") && said.contains("5.00 µs each, 20.0% in all"),
        "{said}"
    );
    assert!(text(|out| run.write_chrome_trace_to(out)).contains("At least 20.0 µs"));
    assert!(program().warnings().is_empty());
}

#[test]
fn kernels_and_copies_reach_the_files() {
    let run = program();
    let expected = "frame;blur;compute pass;blur 200000\nframe;sort;radix 300000\n\
        frame;sort;finish;scatter 300000\nframe;copy 100000\ncompute pass;blur 100000\n# 8 not";
    let folded = text(|out| run.write_folded_stacks_to(out));
    assert!(folded.starts_with(expected), "{folded}");

    let spans = cells(&text(|out| run.write_csv_to(out)));
    assert_eq!(
        [&spans[4][..2], &spans[4][24..30]].concat(),
        ["kernel", "blur", "1", "0", "1024", "32", "32", "1"]
    );
    assert_eq!(spans[11][..2], ["copy", "copy"]);
    let table = cells(&text(|out| run.kernels().write_csv_to(out)));
    assert!(table.iter().all(|row| row.len() == table[0].len()));
    assert_eq!(table[1][3..15], ["7", "3", "300000", "100000", "", "", "0.3", "3", "", "", "", ""]);

    let json: serde_json::Value =
        serde_json::from_str(&text(|out| run.write_json_to(out))).unwrap();
    let scatter = &json["devices"][0]["kernels"][0];
    assert_eq!((&scatter["total_ns"], &scatter["whole"]), (&300_000.into(), &false.into()));
    assert!(scatter["median_ns"].is_null() && scatter["not_measured"]["mixed-pass"] == 4);
}

#[test]
fn a_mixed_pass_leaves_a_frame_whole_and_the_device_busy() {
    let mut run = program();
    run.frames = vec![0, 1];
    let frame = run.frames().all()[0].clone();
    assert_eq!((frame.busy(), frame.is_partial()), (micros(1000), false));
    assert_eq!(run.activity().devices()[0].busy_share(), Some(1.0));
    assert!(!run.activity().to_string().contains("counts as idle"));
}

#[test]
fn only_a_plain_device_is_said_to_show_part_of_the_work() {
    let said = |run: Timeline| run.kernels().to_string().matches("Only annotated passes").count();
    assert_eq!([said(timeline(1)), said(program()), said(everything_watched())], [1, 0, 2]);
}

#[test]
fn a_summary_of_many_kernels_shows_the_heaviest_and_counts_the_rest() {
    let mut run = watched(1);
    run.spans.push(span(1, 0, &path("#p"), 0, 100_000));
    for index in 1..=60 {
        let kernel = span(index + 1, 1, &path(&format!("#p/@k{index}")), 0, 100 * index);
        let kernel = kernel.with_dispatches(1, [1; 3]);
        run.spans.push(if index > 40 { kernel.with_loss(Reason::MixedPass) } else { kernel });
    }
    let lines = |text: String, start| text.lines().filter(|line| line.starts_with(start)).count();
    let text = run.summary().to_string();
    assert_eq!(text.lines().nth(5).unwrap().split(' ').nth(2), Some("k40"), "{text}");
    assert!(text.contains("└ … and 55 more kernels\n"), "{text}");
    assert!(text.contains("\n… and 55 more kernels, with 63.0% of the time\n"), "{text}");
    assert!(text.lines().count() < 30 && text.contains("GPU_PROFILE_FULL_SUMMARY=on"), "{text}");
    assert_eq!(lines(text, "k"), 1 + 5);
    assert_eq!(lines(run.kernels().to_string(), "k"), 1 + 60);
    assert_eq!(lines(run.summary().max_rows(100).to_string(), "├ • "), 59);
    assert_eq!(format!("{:#}", run.summary()), run.summary().full().to_string());
}

#[test]
fn work_that_the_driver_misplaced_is_not_called_the_timestamps() {
    let mut run = watched(1);
    run.devices[0].info.stamp_cost = micros(9790);
    run.spans.push(span(1, 0, &path("#p"), 0, 9800 * US));
    run.spans.push(span(2, 1, &path("#p/@k"), 0, 26 * US).with_dispatches(1, [1; 3]).with_stamps());
    assert!(run.summary().warnings[0].contains("An unknown part"));
    run.devices[0].info.stamp_cost = micros(2);
    let said = run.summary().warnings.remove(0);
    assert!(said.contains("Between 2.00 µs and 26.0 µs"), "{said}");
}

#[test]
fn the_timestamps_take_the_time_around_the_kernels_and_at_most_the_shortest_kernel_each() {
    let mut run = watched(1);
    run.devices[0].info.stamp_cost = micros(1);
    run.spans.push(span(1, 0, &path("#p"), 0, 100 * US));
    for (id, start, end) in [(2, 3, 10), (3, 10, 97)] {
        let kernel = span(id, 1, &path("#p/@k"), start * US, end * US);
        run.spans.push(kernel.with_dispatches(1, [1; 3]).with_stamps());
    }
    let said = run.summary().warnings.remove(0);
    assert!(
        said.contains("Between 8.00 µs and 20.0 µs") && said.contains("8.0% to 20.0%"),
        "{said}"
    );
}
