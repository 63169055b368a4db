//! Takes out of a render pass the time in which earlier passes were still running.
//!
//! An Apple GPU stamps a render pass from the start of its vertex work, which may come long before
//! the earlier passes' fragments are done. A trivial pass would read as long as all of those.

use std::collections::VecDeque;

/// How many of the latest ends are kept. A GPU has only a few passes under way at once.
const KEPT: usize = 64;

/// The ends of the latest work that was read.
#[derive(Default)]
pub(super) struct RecentEnds(VecDeque<u64>);

impl RecentEnds {
    /// The reading as it is to be reported: that of a render pass begins no earlier than the work
    /// before it ended.
    pub fn trim(&mut self, (start, end): (u64, u64), is_render_pass: bool) -> (u64, u64) {
        let earlier = self.0.iter().copied().filter(|&known| is_render_pass && known <= end);
        let start = earlier.fold(start, u64::max);
        self.0.truncate(KEPT - 1);
        self.0.push_front(end);
        (start, end)
    }
}

#[cfg(test)]
#[test]
fn a_trivial_pass_does_not_get_the_fragments_of_the_one_before_it() {
    let mut ends = RecentEnds::default();
    assert_eq!(ends.trim((1_000, 11_000_000), true), (1_000, 11_000_000));
    assert_eq!(ends.trim((30_000, 11_040_000), true), (11_000_000, 11_040_000));
    // A kernel truly runs beside them, and so does a pass that ends before they do.
    assert_eq!(ends.trim((50_000, 11_500_000), false), (50_000, 11_500_000));
    assert_eq!(ends.trim((60_000, 90_000), true), (60_000, 90_000));
    assert_eq!(ends.trim((20_000_000, 20_100_000), true), (20_000_000, 20_100_000));
}
