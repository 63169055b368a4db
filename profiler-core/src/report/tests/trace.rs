use std::collections::BTreeMap;

use serde_json::Value;

use crate::Timeline;
use crate::report::trace::TraceWriter;
use crate::timeline::device::ClockSync;
use crate::timeline::fixture::{
    HOSTILE, everything, everything_watched, host, path, session, span, timeline, watched,
};
use crate::timeline::{HostKind, HostSpan};

fn events(bytes: &[u8]) -> Vec<Value> {
    serde_json::from_slice::<Value>(bytes).unwrap()["traceEvents"].as_array().unwrap().clone()
}

pub(super) fn trace(run: &Timeline) -> Vec<Value> {
    let mut bytes = Vec::new();
    run.write_chrome_trace_to(&mut bytes).unwrap();
    events(&bytes)
}

pub(super) fn stream(chunks: &[Timeline]) -> Vec<Value> {
    let mut bytes = Vec::new();
    let mut writer = TraceWriter::new(&mut bytes).unwrap();
    chunks.iter().for_each(|chunk| writer.write(chunk).unwrap());
    writer.finish().unwrap();
    events(&bytes)
}

pub(super) fn of<'a>(events: &'a [Value], category: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["cat"] == category).collect()
}

fn nanos(micros: &Value) -> u64 {
    (micros.as_f64().unwrap() * 1000.0).round() as u64
}

fn assert_lanes_nest(events: &[Value]) {
    let mut lanes = BTreeMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|event| event["ph"] == "X") {
        let start = nanos(&event["ts"]);
        lanes.entry(event["tid"].as_u64()).or_default().push((start, start + nanos(&event["dur"])));
    }
    for slices in lanes.values() {
        for (a, b) in slices.iter().flat_map(|a| slices.iter().map(move |b| (a, b))) {
            assert!(!(a.0 < b.0 && b.0 < a.1 && a.1 < b.1), "{a:?} and {b:?} share a lane");
        }
    }
}

#[test]
fn measured_spans_alone_are_gpu_slices() {
    let events = trace(&everything());
    let (functions, passes) = (of(&events, "gpu.function"), of(&events, "gpu.pass"));
    assert_eq!((functions.len(), passes.len()), (2, 3));
    assert!(functions.iter().all(|event| event["ph"] == "X" && event["name"] == "frame"));
    assert_eq!((nanos(&functions[0]["ts"]), nanos(&functions[0]["dur"])), (12_000, 4000));
    assert_eq!(functions[0]["args"]["busy_ns"], 3500);
    assert_eq!(functions[0]["tid"], passes[0]["tid"]);
    assert_eq!((nanos(&passes[2]["ts"]), nanos(&passes[2]["dur"])), (12_000, 65_536));

    let host = of(&events, "host.function");
    assert_eq!(host[1]["name"], HOSTILE);
    assert_eq!(host[1]["args"]["not_measured"], "needs-encoder-timestamps");
    assert!(host[0]["bind_id"].is_string() && host[0]["bind_id"] == functions[0]["bind_id"]);
}

#[test]
fn everything_else_is_there_too() {
    let events = trace(&everything());
    let kinds = ["event", "counter", "resource", "session", "session.open", "frame", "memory"];
    assert_eq!(kinds.map(|kind| of(&events, kind).len()), [1, 1, 2, 1, 1, 4, 2]);
    assert_eq!(of(&events, "event")[0]["args"][HOSTILE], HOSTILE);
    assert_eq!(of(&events, "event")[0]["args"]["big"], u64::MAX.to_string());
    let notes: String = of(&events, "note").iter().map(|note| note["name"].to_string()).collect();
    for words in ["12 skipped", "3 not measured", "±50 ns", "not aligned", "unavailable", "Evicted"]
    {
        assert!(notes.contains(words), "no {words:?} in {notes}");
    }
}

#[test]
fn kernels_copies_and_groups_are_slices_that_nest() {
    let events = trace(&everything_watched());
    assert_lanes_nest(&events);
    let (kernels, copies) = (of(&events, "gpu.kernel"), of(&events, "gpu.copy"));
    assert_eq!((kernels.len(), copies.len(), &copies[0]["args"]["bytes"]), (4, 2, &4096.into()));
    assert_eq!(kernels[0]["args"]["size"], serde_json::json!([8, 4, 2]));
    assert_eq!(
        (&kernels[1]["args"]["dispatches"], &kernels[1]["args"]["indirect"]),
        (&2.into(), &2.into())
    );
    let on_its_lane =
        events.iter().filter(|event| event["ph"] == "X" && event["tid"] == kernels[0]["tid"]);
    let on_its_lane: Vec<_> = on_its_lane.take(6).collect();
    let names: Vec<_> = on_its_lane.iter().map(|event| &event["name"]).collect();
    assert_eq!(names, ["worker", "tile::<64>", "p", "sum", "sum", "copy"]);
    assert_eq!(on_its_lane[0]["cat"], "gpu.function");
    assert_eq!(
        on_its_lane[2]["args"]["kernels"],
        serde_json::json!([{"name": HOSTILE, "dispatches": 3}])
    );
}

#[test]
fn host_spans_lie_under_their_function_even_if_it_comes_in_a_later_chunk() {
    let inside =
        |kind, start, end| HostSpan { span: 1, path: Some(path("step")), ..host(kind, start, end) };
    let mut early = watched(1);
    early.host = vec![
        HostSpan {
            label: Some("keys".into()),
            bytes: 64,
            ..inside(HostKind::WriteBuffer, 110, 120)
        },
        inside(HostKind::Wait, 140, 190),
        inside(HostKind::Map, 130, 250),
        host(HostKind::Submit, 300, 310),
    ];
    let mut late = watched(1);
    late.spans.push(span(1, 0, &path("step"), 500, 600).with_host(100, 200));
    let whole = [early.clone(), late.clone()].into_iter().collect();
    for events in [trace(&whole), stream(&[early, late])] {
        assert_lanes_nest(&events);
        let [function, write, wait, submit, map] =
            ["function", "write_buffer", "wait", "submit", "map"]
                .map(|kind| of(&events, &format!("host.{kind}"))[0]);
        assert_eq!(
            [write, wait, submit, map].map(|event| event["tid"] == function["tid"]),
            [true, true, true, false]
        );
        assert_eq!(write["name"], "write_buffer keys");
        assert_eq!(write["args"], serde_json::json!({"bytes": 64, "function": "step"}));
    }
}

/// Calls that overlap one another on both clocks, whose passes overlap too.
fn tangle() -> Timeline {
    let mut random = fastrand::Rng::with_seed(3);
    let mut run = timeline(1);
    for call in 0..150 {
        let (id, start, host) = (call * 3 + 1, 9000 + call * 40 + random.u64(..99), call * 30);
        let end = start + random.u64(20..150);
        run.spans.extend([
            span(id + 1, id, &path("f/#a"), start, random.u64(start + 1..=end))
                .with_host(host, host),
            span(id + 2, id, &path("f/#b"), random.u64(start..end), end).with_host(host, host),
            span(id, 0, &path("f"), start, end).with_host(host, host + random.u64(..90)),
        ]);
        let offset = random.i64(-9030..-8970);
        run.devices[0].clock.push(ClockSync { gpu: 9100 + call * 40, offset, error: 30 });
    }
    run
}

#[test]
fn overlapping_spans_get_lanes_and_keep_their_lengths_whole_or_streamed() {
    let run = tangle();
    let chunks = run.spans.chunks(7).map(|spans| Timeline { spans: spans.into(), ..tangle() });
    for events in [trace(&run), stream(&chunks.collect::<Vec<_>>())] {
        assert_lanes_nest(&events);
        let slices = [of(&events, "gpu.function"), of(&events, "gpu.pass")].concat();
        assert_eq!((slices.len(), of(&events, "host.function").len()), (450, 150));
        for slice in slices {
            let span = run.span_by_id(0, slice["args"]["id"].as_u64().unwrap()).unwrap();
            assert_eq!(u128::from(nanos(&slice["dur"])), span.duration().unwrap().as_nanos());
            assert!(nanos(&slice["ts"]) >= span.data().host_start);
        }
    }
}

#[test]
fn a_stream_writes_a_session_once_and_sums_its_losses() {
    let chunk = |end| Timeline {
        sessions: [session(1, "s", 5, end)].into(),
        skipped: [(crate::Reason::Filtered, 2)].into(),
        ..timeline(1)
    };
    let events = stream(&[chunk(None), chunk(None), chunk(Some(2005))]);
    let sessions = of(&events, "session");
    assert_eq!((sessions.len(), of(&events, "session.open").len()), (1, 0));
    assert_eq!(nanos(&sessions[0]["dur"]), 2000);
    assert!(of(&events, "note")[0]["name"].as_str().unwrap().starts_with("6 skipped"));
}
