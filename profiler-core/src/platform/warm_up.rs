//! Decides when a GPU that was idle has reached its full speed.

use std::time::Duration;

/// An idle GPU reads steadily slow, on one plateau or several, for up to 360 ms. No test of
/// steadiness can see through that, so a warm-up lasts well beyond it.
pub(crate) const USUAL: Duration = Duration::from_millis(500);
/// Readings have to agree over the last two stretches of this length.
const STRETCH: Duration = Duration::from_millis(100);

/// One warm-up. The caller keeps the GPU busy, and asks [`is_over`](Self::is_over) after each batch.
#[derive(Debug)]
pub(crate) struct WarmUp {
    least: Duration,
    settled: Option<f64>,
    readings: Vec<(Duration, f64)>,
}

impl WarmUp {
    /// It lasts for `least`, and up to four times as long while the readings still change.
    ///
    /// With the [`settled`](Self::settled) reading of an earlier warm-up of the same work, it ends as
    /// soon as the GPU is that fast again.
    pub fn new(least: Duration, settled: Option<f64>) -> Self {
        Self { least, settled, readings: Vec::new() }
    }

    /// `reading` is the GPU time of some fixed work in the last batch. Give none on a software
    /// driver, whose noise is no sign of a changing clock.
    pub fn is_over(&mut self, reading: Option<f64>, elapsed: Duration) -> bool {
        let Some(reading) = reading else { return elapsed >= self.least };
        if self.settled.is_some_and(|settled| reading < 1.02 * settled) {
            return true;
        }
        self.readings.push((elapsed, reading));
        if elapsed < self.least {
            return false;
        }
        // Halves by count rather than by time, for batches that are longer than a stretch.
        let recent = self.readings.iter().filter(|(at, _)| elapsed - *at < 2 * STRETCH).count();
        let recent = &self.readings[self.readings.len().saturating_sub(recent.max(2))..];
        let (earlier, later) = recent.split_at(recent.len() / 2);
        // A disturbance only ever adds time, so the fastest reading shows the clock best.
        let fastest = |half: &[(Duration, f64)]| half.iter().map(|r| r.1).reduce(f64::min);
        let steady =
            fastest(later).zip(fastest(earlier)).is_some_and(|(a, b)| (a / b - 1.0).abs() < 0.01);
        let over = steady || elapsed >= self.least.saturating_mul(4);
        if over {
            self.settled = fastest(later);
        }
        over
    }

    /// The reading at full speed, once the warm-up is over.
    #[allow(dead_code, reason = "only benchmarks warm up a second time")]
    pub fn settled(&self) -> Option<f64> {
        self.settled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The millisecond at which a warm-up ends, where `clock` gives the reading at each.
    fn end(settled: Option<f64>, clock: impl Fn(u64) -> Option<f64>) -> u64 {
        let mut warm_up = WarmUp::new(USUAL, settled);
        (5..).step_by(5).find(|&ms| warm_up.is_over(clock(ms), Duration::from_millis(ms))).unwrap()
    }

    fn plateaus(until: u64) -> impl Fn(u64) -> Option<f64> {
        move |ms| Some([385.0, 255.0, 70.0][usize::from(ms > 150) + usize::from(ms > until)])
    }

    #[test]
    fn it_outlasts_the_slow_plateaus() {
        assert_eq!(end(None, plateaus(360)), 500);
        assert!((550..700).contains(&end(None, plateaus(480))));
    }

    #[test]
    fn it_ends_with_a_clock_that_never_settles_and_with_no_readings() {
        assert_eq!(end(None, |ms| Some(1e4 - 4.0 * ms as f64)), 2000);
        assert_eq!(end(None, |_| None), 500);
    }

    #[test]
    fn after_a_pause_it_ends_once_the_clock_is_back() {
        assert_eq!(end(Some(70.0), |_| Some(70.1)), 5);
        assert_eq!(end(Some(70.0), plateaus(360)), 365);
    }
}
