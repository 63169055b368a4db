use std::time::Duration;

use crate::Timeline;
use crate::timeline::HostKind::{self, *};
use crate::timeline::Metric::{self, *};
use crate::timeline::fixture::{host, path, span, watched};
use crate::timeline::{HostSpan, Metrics};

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
