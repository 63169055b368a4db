use crate::Reason;
use crate::regression::tally::{Rows, Tally};
use crate::timeline::fixture::{path, span, timeline, watched};

#[test]
fn instances_of_a_generic_function_get_a_series_each() {
    let mut run = timeline(1);
    run.spans.push(span(1, 0, &path("frame"), 0, 300));
    run.spans.push(span(2, 1, &path("frame/tile<32>"), 0, 100));
    run.spans.push(span(3, 1, &path("frame/tile<64>"), 100, 300));
    let mut tally = Tally::default();
    tally.add(run.roots().next().unwrap(), Rows::All);
    tally.close_batch();
    let series = tally.finish(&[]);
    let rows = series[1..].iter().map(|row| (&*row.name, &*row.variant, row.samples_ns[0]));
    assert!(rows.eq([("tile", "<32>", Some(100.0)), ("tile", "<64>", Some(200.0))]));
}

#[test]
fn only_a_plain_device_is_told_to_use_the_watched_instance() {
    for (mut run, is_plain) in [(timeline(1), true), (watched(1), false)] {
        run.spans.push(span(1, 0, &path("idle"), 0, 0).with_loss(Reason::NoGpuWork));
        let mut tally = Tally::default();
        tally.add(run.roots().next().unwrap(), Rows::All);
        tally.close_batch();
        let note = tally.finish(&[]).remove(0).not_measured.unwrap();
        assert_eq!(note.contains("gpu_profile::instance"), is_plain, "{note}");
    }
}
