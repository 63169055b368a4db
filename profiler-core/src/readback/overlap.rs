//! Removes from a render pass's time the part in which earlier passes were still running.
//!
//! An Apple GPU takes a render pass's first timestamp when its vertex work starts, which may be long
//! before the earlier passes have finished their fragments. A trivial pass would then seem to take as
//! long as all those passes.

use std::collections::VecDeque;

/// How many of the latest ends are kept. A GPU has only a few passes under way at once.
const KEPT: usize = 64;

/// The end times of the work that was read most recently.
#[derive(Default)]
pub(super) struct RecentEnds(VecDeque<u64>);

impl RecentEnds {
    /// Remembers `end`, and returns the interval to report. A render pass's start is moved up to the
    /// latest known end that is not after its own.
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
    // A kernel really does run beside earlier passes, and so does a pass that ends before they do.
    assert_eq!(ends.trim((50_000, 11_500_000), false), (50_000, 11_500_000));
    assert_eq!(ends.trim((60_000, 90_000), true), (60_000, 90_000));
    assert_eq!(ends.trim((20_000_000, 20_100_000), true), (20_000_000, 20_100_000));
}
