//! The arithmetic of spans, on fixtures.

use super::*;
use crate::timeline::data::Path;
use crate::timeline::fixture;

fn open(ledger: &mut Ledger, id: u64, parent: Option<NodeId>) -> NodeId {
    let (path, work) = (fixture::path("f"), &Work::default());
    ledger.open(Opening { id, parent, path, thread: 1, host_start: 0, work, tentative: false })
}

fn pass(ledger: &mut Ledger, node: NodeId, id: u64, reading: Reading) {
    ledger.hold(node);
    let record = PassRecord { node, id, path: fixture::path("p"), thread: 1, invocations: None };
    ledger.settle_pass(&record, 0, reading);
}

fn times(ledger: &Ledger, id: u64) -> (Result<[u64; 4], Reason>, Option<Reason>) {
    let span = ledger.spans.iter().find(|span| span.id == id).unwrap();
    (span.gpu.map(|times| [times.start, times.end, times.busy, times.own]), span.partial)
}

#[test]
fn busy_time_leaves_gaps_out_and_counts_overlap_once() {
    let mut ledger = Ledger::default();
    let outer = open(&mut ledger, 1, None);
    let inner = open(&mut ledger, 2, Some(outer));
    pass(&mut ledger, outer, 3, Ok((100, 200)));
    pass(&mut ledger, inner, 4, Ok((180, 260)));
    pass(&mut ledger, inner, 5, Ok((500, 540)));
    // Another encoder, which ran first and is read last.
    pass(&mut ledger, outer, 6, Ok((10, 40)));
    ledger.close(inner, 0, false);
    ledger.close(outer, 0, false);
    assert_eq!(times(&ledger, 2), (Ok([180, 540, 120, 120]), None));
    assert_eq!(times(&ledger, 1), (Ok([10, 540, 230, 110]), None));
}

#[test]
fn a_bracket_counts_as_the_functions_own_time_around_its_callees() {
    let mut ledger = Ledger::default();
    let outer = open(&mut ledger, 1, None);
    let inner = open(&mut ledger, 2, Some(outer));
    ledger.hold(outer);
    ledger.close(outer, 0, false);
    ledger.settle_bracket(outer, 0, Ok((100, 300)));
    pass(&mut ledger, inner, 3, Ok((120, 270)));
    assert_eq!(ledger.spans.len(), 1, "a function waits for its callee");
    ledger.close(inner, 0, true);
    assert_eq!(times(&ledger, 1), (Ok([100, 300, 200, 50]), None));
    assert_eq!((ledger.brackets.len(), ledger.free.len()), (1, 2));
}

#[test]
fn a_lost_pass_makes_every_caller_partial_even_under_a_bracket() {
    for (reason, inherited) in
        [(Reason::ZeroTimestamp, Some(Reason::ZeroTimestamp)), (Reason::OwnTimestamps, None)]
    {
        let mut ledger = Ledger::default();
        let outer = open(&mut ledger, 1, None);
        let inner = open(&mut ledger, 2, Some(outer));
        pass(&mut ledger, outer, 3, Ok((5, 9)));
        pass(&mut ledger, inner, 4, Err(reason));
        ledger.close(inner, 0, true);
        ledger.close(outer, 0, false);
        assert_eq!(times(&ledger, 2), (Err(reason), None));
        assert_eq!(times(&ledger, 1), (Ok([5, 9, 4, 4]), inherited));
    }
}

#[test]
fn a_leaf_gives_the_same_spans_with_a_node_and_without() {
    let lasting = |name, parent| -> &'static Path {
        let Path { kind, site, .. } = &*fixture::path(name);
        Box::leak(Box::new(Path {
            generics: Box::default(),
            parent,
            kind: *kind,
            name: name.into(),
            site: site.clone(),
        }))
    };
    let path = lasting("p", Some(PathRef::Lasting(lasting("leaf", None))));
    let work = Work { bytes: 7, flops: 8, elements: 9 };
    for reading in [Ok((180, 260)), Err(Reason::Abandoned)] {
        let [without, with] = [false, true].map(|gets_node| {
            let mut ledger = Ledger::default();
            let outer = open(&mut ledger, 1, None);
            pass(&mut ledger, outer, 2, Ok((100, 200)));
            ledger.hold(outer);
            let parent = Some(outer);
            let leaf = LeafRecord { id: 3, pass: path, parent, thread: 4, work: 0, host_end: 30 };
            if gets_node {
                let pass = ledger.open_leaf(&leaf, 10, work);
                ledger.close(pass.node, leaf.host_end, false);
                ledger.settle_pass(&pass, 20, reading);
            } else {
                ledger.settle_leaf(&leaf, 10, work, 20, reading);
            }
            ledger.close(outer, 40, false);
            let expected = reading.map_or([100, 200, 100, 100], |_| [100, 260, 160, 80]);
            assert_eq!(times(&ledger, 1), (Ok(expected), reading.err()));
            format!("{:#?}", ledger.spans)
        });
        assert_eq!(without, with);
    }
}
