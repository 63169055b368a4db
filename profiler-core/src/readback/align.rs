//! Finds the offset between a device's clock and the host's.
//!
//! Work starts after it was encoded and ends before the host hears of it, so every interval bounds
//! the offset from both sides. Bounds grow looser with age, which lets the offset follow drift.

use super::ticks::Window;
use crate::timeline::device::ClockSync;
use crate::timeline::order::sort_by_number;

/// The most device time, in nanoseconds, that one `ClockSync` is computed from.
const STRETCH: u64 = 100_000_000;

/// The offset, which is host time minus device time, lay in `low..=high` at the device time `at`.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    at: u64,
    low: i64,
    high: i64,
}

impl Bounds {
    /// The bounds from work that ran from `start` to `end` on the device, within the host's `window`.
    #[inline]
    fn of(start: u64, end: u64, window: Window) -> Self {
        let (low, high) = (window.from.wrapping_sub(start), window.to.wrapping_sub(end));
        Self { at: end, low: low as i64, high: high as i64 }
    }

    /// The intersection of two bounds.
    #[inline]
    fn meet(self, other: Self) -> Self {
        Self {
            at: self.at.max(other.at),
            low: self.low.max(other.low),
            high: self.high.min(other.high),
        }
    }

    /// Intersects `self` with `other`, which is first widened for the drift between their times. If
    /// they do not overlap, the clock has jumped and `other` is ignored.
    fn narrowed_by(self, other: Option<Self>) -> Self {
        let narrowed = other.map(|other| {
            let drift = ClockSync::drift(self.at.abs_diff(other.at)) as i64;
            let (low, high) = (other.low.saturating_sub(drift), other.high.saturating_add(drift));
            self.meet(Self { at: self.at, low, high })
        });
        narrowed.filter(|bounds| bounds.low <= bounds.high).unwrap_or(self)
    }
}

/// Turns measured intervals into estimates of the offset, one for each stretch of device time.
#[derive(Default)]
pub(super) struct Aligner {
    /// The current stretch: the device time at which it began, and its bounds so far.
    stretch: Option<(u64, Bounds)>,
    /// The bounds of the previous stretch.
    earlier: Option<Bounds>,
    /// The bounds from probes, which are passes submitted just to compare the clocks.
    probed: Option<Bounds>,
    syncs: Vec<ClockSync>,
}

impl Aligner {
    #[inline]
    pub fn observe(&mut self, start: u64, end: u64, window: Window) {
        let bounds = Bounds::of(start, end, window);
        match &mut self.stretch {
            Some((first, known)) if start.abs_diff(*first) < STRETCH => *known = known.meet(bounds),
            _ => {
                self.end_stretch();
                self.stretch = Some((start, bounds));
            }
        }
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn observe_probe(&mut self, start: u64, end: u64, window: Window) {
        self.probed = Some(Bounds::of(start, end, window).narrowed_by(self.probed));
    }

    fn end_stretch(&mut self) {
        let Some((first, seen)) = self.stretch.take() else { return };
        let bounds = seen.narrowed_by(self.probed).narrowed_by(self.earlier);
        self.earlier = Some(bounds);
        let within = ClockSync::drift(first.abs_diff(seen.at));
        // Stay at or above `low` even if the bounds cross, so that no work seems to start before it was
        // encoded.
        let offset = bounds.low.midpoint(bounds.high).max(bounds.low);
        self.syncs.push(ClockSync {
            gpu: seen.at,
            offset,
            error: offset.abs_diff(bounds.high) + within,
        });
    }

    /// Ends the current stretch, and returns the estimates made since the last call.
    pub fn take(&mut self) -> Vec<ClockSync> {
        self.end_stretch();
        sort_by_number(&mut self.syncs, &|sync| sync.gpu.into());
        std::mem::take(&mut self.syncs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_drift_within_the_stated_error_and_keeps_work_after_its_encoding() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut aligner = Aligner::default();
        // 50 parts in a million, for ten minutes: 30 ms in all.
        let offset_at = |gpu: u64| 7_000_000 + gpu / 20_000;
        let mut worst = 0;
        for round in 0..60_000 {
            let (start, end) = (round * 10_000_000, round * 10_000_000 + 50_000);
            let from = start + offset_at(start) - random.u64(20_000..400_000);
            let to = end + offset_at(end) + random.u64(20_000..400_000);
            aligner.observe(start, end, Window { from, to });
            if round % 20 == 19 {
                let syncs = aligner.take();
                for sync in &syncs {
                    assert!(
                        sync.offset.abs_diff(offset_at(sync.gpu) as i64) <= sync.error,
                        "{sync:?}"
                    );
                    worst = worst.max(sync.error);
                }
                assert!(start as i64 + syncs.last().unwrap().offset >= from as i64);
            }
        }
        assert!(worst < 200_000, "{worst}");
    }

    #[test]
    fn a_probe_narrows_loose_bounds_and_a_jump_discards_it() {
        let mut aligner = Aligner::default();
        aligner.observe_probe(1_000, 1_000, Window { from: 5_900, to: 6_100 });
        aligner.observe(500, 600, Window { from: 0, to: 9_000 });
        assert_eq!(aligner.take(), [ClockSync { gpu: 600, offset: 5_000, error: 100 }]);
        aligner.observe(2_000, 2_100, Window { from: 52_000, to: 54_100 });
        assert_eq!(aligner.take(), [ClockSync { gpu: 2_100, offset: 51_000, error: 1_000 }]);
    }
}
