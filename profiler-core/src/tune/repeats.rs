//! How many runs make one sample, so that a coarse clock can tell short kernels apart.

use std::time::Duration;

/// A sample is to last this many steps of the clock, which makes a step 1% of it.
const STEPS: f64 = 100.0;
const MAX_REPEATS: f64 = 4096.0;
/// No clock is coarser. It bounds the guess that the first few timestamps give.
const MAX_STEP: u64 = 1_000_000;
/// A reading of zero does not say how much too short it was, so counts grow by this at a time.
const GROWTH: u32 = 8;
/// Candidates within this factor of the fastest run equally often, so that each of their runs bears
/// the same share of a pass's fixed cost.
const RIVALS: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Repeats {
    /// The common divisor of the nanoseconds between any two timestamps. 0 until some were seen.
    divisor: u64,
    /// Nanoseconds to a tick, which the divisor misses if they are not whole.
    period: f64,
    /// For each candidate.
    pub counts: Vec<u32>,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Repeats {
    pub fn new(candidates: usize, period: f64) -> Self {
        Self { divisor: 0, period, counts: vec![1; candidates] }
    }

    /// Learns of the clock from some of its timestamps.
    pub fn see(&mut self, stamps: &[Duration]) {
        let apart = stamps.windows(2).map(|pair| pair[0].abs_diff(pair[1]).as_nanos() as u64);
        self.divisor = apart.fold(self.divisor, gcd);
    }

    /// The step in which the clock moves, in nanoseconds.
    pub fn step(&self) -> f64 {
        (self.divisor.clamp(1, MAX_STEP) as f64).max(self.period)
    }

    /// Fits the counts to the mean nanoseconds of each candidate's runs. Returns whether they were
    /// about right already.
    pub fn fit(&mut self, times: &[Option<f64>]) -> bool {
        let fastest = times.iter().flatten().copied().fold(f64::INFINITY, f64::min);
        let target = STEPS * self.step();
        let mut settled = true;
        for (count, time) in self.counts.iter_mut().zip(times) {
            let Some(time) = time else { continue };
            let wanted =
                (target / fastest.max(time / RIVALS)).ceil().clamp(1.0, MAX_REPEATS) as u32;
            settled &= wanted <= 2 * *count && *count <= 2 * wanted;
            *count = wanted.min(GROWTH * *count);
        }
        settled
    }
}
