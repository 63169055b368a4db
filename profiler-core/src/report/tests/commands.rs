use std::time::Duration;

use super::exports::{cells, text};
use super::page_data;
use super::trace::{of, stream};
use crate::Timeline;
use crate::report::Recent;
use crate::timeline::HostKind::{self, *};
use crate::timeline::Metric::{self, *};
use crate::timeline::fixture::{counted, host, path, span, watched};
use crate::timeline::{Doubt, HostSpan, MemoryChange, MemoryEvent, Metrics, Stage};

/// Two frames. In each, `frame` calls `upload` and `draw`, and the program submits and waits.
pub(super) fn frames() -> Timeline {
    let mut run = watched(1);
    for frame in 0..2 {
        let (id, at) = (frame * 10, frame * 1000);
        let of =
            |own, parent, text| span(id + own, parent, &path(text), at, at + 100).with_host(at, at);
        run.spans.extend([
            of(2, id + 1, "frame/upload").with_host(at, at + 40),
            of(5, id + 4, "frame/draw/#cull/@cull").with_dispatches(3, [4, 2, 1]),
            of(4, id + 3, "frame/draw/#cull"),
            of(7, id + 6, "frame/draw/#scene/~lit").with(&[
                (Draws, 5),
                (Instances, 9),
                (Vertices, 27),
            ]),
            of(6, id + 3, "frame/draw/#scene"),
            of(8, id + 3, "frame/draw/>copy").with(&[(Copies, 2), (CopiedBytes, 64)]),
            of(3, id + 1, "frame/draw").with_host(at + 40, at + 90),
            of(1, 0, "frame").with_host(at, at + 100),
        ]);
        let inside = |kind, start, bytes| HostSpan {
            bytes,
            span: id + 2,
            path: Some(path("frame/upload")),
            ..host(kind, at + start, at + start + 5)
        };
        run.host.extend([
            inside(WriteBuffer, 0, 100),
            inside(WriteTexture, 10, 0),
            inside(Buffer, 20, 32),
        ]);
        let outside = [(Submit, 100, 110), (Callback, 150, 180), (Wait, 110, 200)];
        run.host.extend(outside.map(|(kind, start, end)| host(kind, at + start, at + end)));
        run.frames.push(at);
    }
    run.frames.push(2000);
    run
}

fn listed(metrics: &Metrics) -> Vec<(Metric, u64)> {
    metrics.iter().collect()
}

#[test]
fn commands_add_up_by_function_whatever_is_evicted() {
    for limit in [100, 7, 2, 0] {
        let mut run = frames();
        run.retain_newest(limit);
        let summary = run.summary();
        let of = |name| summary.function(name).unwrap().commands();
        let uploads = [(Uploads, 4), (UploadedBytes, 200), (Buffers, 2), (BufferBytes, 64)];
        let draws = [
            (Passes, 4),
            (Dispatches, 6),
            (Workgroups, 48),
            (Draws, 10),
            (Instances, 18),
            (Vertices, 54),
            (Copies, 4),
            (CopiedBytes, 128),
        ];
        assert_eq!((listed(of("upload")), listed(of("draw"))), (uploads.into(), draws.into()));
        assert_eq!(listed(of("frame")), [&draws[..], &uploads].concat());
        assert!(of("frame").is_partial(UploadedBytes) && !of("frame").is_partial(BufferBytes));
        let all = summary.devices()[0].commands();
        assert_eq!([Submissions, Waits, Draws].map(|metric| all.get(metric)), [2, 2, 10].map(Some));
        assert_eq!(summary.function("draw").unwrap().host_time(), Some(Duration::from_nanos(100)));

        let row = |kind: HostKind| {
            summary.host().by_kind().iter().find(|row| row.kind() == kind).unwrap()
        };
        assert_eq!([Wait, Callback].map(|kind| row(kind).total().as_nanos()), [120, 60]);
        assert_eq!((row(WriteTexture).bytes(), row(WriteTexture).unknown_sizes()), (None, 2));
        assert!(!summary.host().notes().concat().contains("newest"), "{summary}");
    }
}

#[test]
fn a_recursive_call_counts_its_commands_and_its_host_time_once() {
    let mut run = watched(1);
    run.spans = vec![
        span(3, 2, &path("f/f/#p"), 0, 10),
        span(2, 1, &path("f/f"), 0, 10).with_host(10, 20),
        span(1, 0, &path("f"), 0, 10).with_host(0, 50),
    ];
    let summary = run.summary();
    let row = summary.function("f").unwrap();
    assert_eq!(listed(row.commands()), [(Passes, 1)]);
    assert_eq!(row.host_time(), Some(Duration::from_nanos(50)));
}

#[test]
fn commands_and_render_pipelines_reach_every_output() {
    let run = frames();
    let words = "4 uploads (≥ 200 B), 2 new buffers (64 B)";
    let summary = format!("{:#200}", run.summary());
    assert!(summary.contains(&format!("  in upload: {words}\n")), "{summary}");
    let pipeline = summary.lines().find(|line| line.starts_with("lit ")).unwrap();
    assert_eq!(
        pipeline.split_whitespace().collect::<Vec<_>>()[..6],
        ["lit", "10", "18", "54", "200", "ns"]
    );

    let json: serde_json::Value =
        serde_json::from_str(&text(|out| run.write_json_to(out))).unwrap();
    let device = &json["devices"][0];
    let upload = serde_json::json!({"uploads": 4, "uploaded_bytes": 200, "buffers": 2, "buffer_bytes": 64, "at_least": ["uploaded_bytes"]});
    assert_eq!(
        (&device["tree"][1]["commands"], &device["tree"][1]["host_ns"]),
        (&upload, &80.into())
    );
    assert_eq!(
        (&device["commands"]["submissions"], &device["pipelines"][0]["commands"]["draws"]),
        (&2.into(), &10.into())
    );

    let cell = |rows: &[Vec<String>], row: usize, name| {
        rows[row][rows[0].iter().position(|head| head == name).unwrap()].clone()
    };
    let rows = cells(&text(|out| run.write_csv_to(out)));
    assert_eq!(
        ["name", "all_draws", "all_uploads", "at_least"].map(|name| cell(&rows, 1, name)),
        ["frame", "5", "2", "uploaded_bytes"]
    );
    let rows = cells(&text(|out| run.kernels().write_csv_to(out)));
    assert_eq!(
        ["kind", "name", "all_vertices"].map(|name| cell(&rows, 2, name)),
        ["draw", "lit", "54"]
    );

    let page = page_data(&text(|out| run.write_html_to(out)));
    let device = &page["devices"][0];
    assert_eq!(
        (&device["tree"][1]["commands"], &device["kernels"][1]["drawn"]["draws"]),
        (&words.into(), &10.into())
    );
    assert_eq!(
        (&device["kernels"][0]["workgroups"], &device["kernels"][0]["grid"]),
        (&8.into(), &"4×2".into())
    );

    // In a stream, a call may come after its children and after the host's calls in it.
    let (mut early, mut late) = (frames(), watched(1));
    late.spans = early.spans.extract_if(.., |span| span.parent == 0).collect();
    let events = stream(&[early, late]);
    let frame =
        of(&events, "gpu.function").into_iter().find(|event| event["name"] == "frame").unwrap();
    assert_eq!(
        (&frame["args"]["commands"]["draws"], &frame["args"]["commands"]["uploads"]),
        (&5.into(), &2.into())
    );
    assert_eq!(of(&events, "gpu.draw")[0]["args"]["vertices"], 27);

    let mut recent = Recent::frames(1);
    recent.add(&Timeline { caught_up: true, ..run });
    let frame = recent.functions().iter().find(|row| row.name() == "frame").unwrap().commands();
    assert_eq!(
        (frame.get(Draws), frame.get(Uploads), frame.is_partial(UploadedBytes)),
        (Some(5), Some(2), true)
    );
    assert_eq!(
        (recent.commands().get(Submissions), recent.pipelines()[0].name()),
        (Some(1), "lit")
    );
    assert_eq!(recent.kernels().len(), 1);
}

#[test]
fn the_peak_of_memory_survives_eviction_and_merging() {
    let part = |sizes: &[i64]| {
        let mut run = watched(1);
        run.devices[0].info.exact_memory = true;
        run.memory.extend(sizes.iter().map(|&size| MemoryEvent {
            time: 0,
            change: if size < 0 { MemoryChange::Free } else { MemoryChange::Allocation },
            label: "mesh".into(),
            size: size.unsigned_abs(),
            device: Some(1),
            maker: None,
        }));
        run
    };
    for limit in [100, 2, 0] {
        let (mut run, mut later) = (part(&[100, 300, -100]), part(&[500, -300, -500, 50]));
        later.retain_newest(limit);
        run.merge(later);
        let summary = run.summary();
        assert_eq!((summary.memory()[0].peak(), summary.memory()[0].live()), (800, 50));
        assert!(summary.to_string().contains("800 B at the peak, and 50 B live"), "{summary}");
    }
}

#[test]
fn a_counting_run_shows_work_by_kernel_function_and_line_and_no_times() {
    let mut run = Timeline::default();
    for _ in 0..1000 {
        let mut next = watched(1);
        next.devices[0].info.counting = true;
        let mut opaque = counted("frame/#p/@opaque", &[]);
        opaque.counts = Default::default();
        opaque.counts.doubt = Some(Doubt::NotCounted("it is a passthrough shader".into()));
        next.counted = vec![
            counted("frame/mix/#p/@stir", &[10, 900]),
            counted("frame/#p/@stir", &[10, 90]),
            opaque,
        ];
        next.host.push(host(Submit, 0, 50_000));
        run.merge(next);
    }
    assert!(run.counted.len() < 600, "{}", run.counted.len());
    let counts = run.counts();
    let stir = counts.stage("stir", Stage::Compute).unwrap();
    assert_eq!((stir.runs(), stir.metrics().get(Flops)), (2000, Some(1_010_000)));
    let line = &stir.lines()[1];
    assert_eq!(
        (line.line(), line.text(), line.metrics().get(Flops)),
        (2, "statement 2;", Some(990_000))
    );
    let functions = ["mix", "frame"].map(|name| counts.function(name).unwrap());
    assert_eq!(
        functions.map(|row| (row.metrics().get(Flops), row.is_whole())),
        [(Some(910_000), true), (Some(1_010_000), false)]
    );

    let summary = run.summary().to_string();
    let first_line = summary.lines().skip_while(|line| !line.starts_with("line ")).nth(1).unwrap();
    assert!(
        first_line.starts_with("stir.wgsl:2") && first_line.ends_with("statement 2;"),
        "{summary}"
    );
    assert!(summary.contains("`opaque`: not counted: it is a passthrough shader."), "{summary}");
    assert!(
        !summary.contains("µs")
            && !summary.contains(" ms")
            && summary.contains("1,000 submissions"),
        "{summary}"
    );
    let json: serde_json::Value =
        serde_json::from_str(&text(|out| run.write_json_to(out))).unwrap();
    let kernels = &json["counts"]["kernels"];
    assert!(kernels[0]["lines"][1]["counts"]["flops"] == 990_000 && kernels[1]["work"].is_null());
    assert_eq!(
        page_data(&text(|out| run.write_html_to(out)))["counts"]["tables"][0]["rows"][0][0],
        "stir"
    );
}
