use crate::Reason;
use crate::regression::tally::{Rows, Tally};
use crate::timeline::fixture::{path, span, timeline, watched};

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
