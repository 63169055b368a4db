use std::time::Duration;

use crate::timeline::device::ClockSync;
use crate::timeline::fixture::{contents, everything, path, resource, session, span, timeline};
use crate::{Reason, Timeline};

#[test]
fn children_find_a_parent_that_comes_later() {
    let (mut run, mut later) = (timeline(1), timeline(1));
    run.spans.push(span(2, 1, &path("f/#p"), 0, 10));
    run.devices[0].clock.push(ClockSync { gpu: 10, offset: 1, error: 1 });
    run.skipped.insert(Reason::Filtered, 2);
    assert!(run.passes("p").next().unwrap().parent().is_none());

    later.spans.push(span(1, 0, &path("f"), 0, 10));
    later.devices[0].info.resolution = Some(Duration::from_nanos(32));
    later.devices[0].clock =
        vec![run.devices[0].clock[0], ClockSync { gpu: 20, offset: 2, error: 1 }];
    later.skipped.insert(Reason::Filtered, 3);
    run.merge(later);
    assert_eq!(run.passes("p").next().unwrap().parent().unwrap().name(), "f");
    assert_eq!((run.devices.len(), run.devices[0].clock.len()), (1, 2));
    assert_eq!(run.devices[0].info.resolution, Some(Duration::from_nanos(32)));
    assert_eq!(run.losses()[0].skipped, 5);
}

#[test]
fn merging_into_an_empty_timeline_moves_the_spans() {
    let other = everything();
    let (address, expected) = (other.spans.as_ptr(), contents(&other));
    let run: Timeline = [other].into_iter().collect();
    assert_eq!((run.spans.as_ptr(), contents(&run)), (address, expected));
}

#[test]
fn other_devices_keep_their_spans_and_totals_apart() {
    let part = |device, length| {
        let mut run = timeline(device);
        run.spans.extend((1..=4).map(|id| span(id, 0, &path("f/#p"), id * 100, id * 100 + length)));
        run.retain_newest(2);
        run
    };
    let run: Timeline = [part(7, 10), part(3, 20)].into_iter().collect();
    let adapters: Vec<_> = run.spans().map(|span| &*span.device().adapter).collect();
    assert_eq!(adapters, ["Test GPU 7", "Test GPU 7", "Test GPU 3", "Test GPU 3"]);
    let summary = run.summary();
    let totals = summary.devices().iter().map(|device| device.busy().unwrap().as_nanos());
    assert_eq!((totals.collect::<Vec<_>>(), run.evicted()), (vec![40, 80], 4));
}

#[test]
fn a_closed_session_stays_closed_in_either_order() {
    for ends in [[None, Some(9)], [Some(9), None]] {
        let parts =
            ends.map(|end| Timeline { sessions: [session(1, "s", 2, end)].into(), ..timeline(1) });
        let run: Timeline = parts.into_iter().collect();
        let ends: Vec<_> = run.sessions().map(|session| session.end()).collect();
        assert_eq!(ends, [Some(Duration::from_nanos(9))]);
    }
}

#[test]
fn samples_of_one_resource_join_in_order() {
    let part = |samples| Timeline { resources: vec![resource("cpu", "%", samples)], ..timeline(1) };
    let mut run = part(&[(1, 1.0), (5, 5.0)]);
    run.resources[0].unavailable = Some("not yet".into());
    run.merge(part(&[(3, 3.0), (7, 7.0)]));
    let [cpu] = run.resources() else { panic!("one series") };
    assert_eq!(cpu.samples().map(|sample| sample.1).collect::<Vec<_>>(), [1.0, 3.0, 5.0, 7.0]);
    assert_eq!(cpu.unavailable(), None);
}

#[test]
fn two_processes_keep_their_ids_apart_and_line_up_by_the_wall_clock() {
    let mut later = everything();
    later.host_epoch += 1_000_000;
    for parts in [[everything(), later.clone()], [later.clone(), everything()]] {
        let run: Timeline = parts.into_iter().collect();
        assert_eq!((run.devices().len(), run.sessions().len(), run.threads.len()), (4, 4, 4));
        let mut starts: Vec<_> = run.functions("frame").map(|span| span.host_start()).collect();
        starts.sort();
        assert_eq!(starts, [10_000, 20_000, 1_010_000, 1_020_000].map(Duration::from_nanos));
        assert!(run.functions("frame").all(|span| span.delay().unwrap().as_micros() == 2));
        for event in run.events() {
            assert_eq!((event.time() - event.span(&run).unwrap().host_start()).as_nanos(), 100);
        }
    }
}
