//! Decides what runs next: a warm-up, and then shuffled rounds until the race is decided.

use std::time::Duration;

use super::problem::Pace;
use super::race::{MIN_ROUNDS, Paired, Race, RunTime};
use super::repeats::Repeats;
use super::report::Timing;
use crate::Reason;
use crate::platform::warm_up::WarmUp;
use crate::timeline::DeviceInfo;

/// Long enough to keep the GPU busy most of the time, short enough to drop losers soon.
const BATCH: Duration = Duration::from_millis(25);
const MAX_TURNS_IN_BATCH: usize = 512;
/// How many batches the counts of repeats may take to settle, once the GPU is warm.
const MAX_FITTINGS: u32 = 8;

/// One sample to take: the time of so many runs of one candidate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    pub entrant: usize,
    pub repeats: u32,
}

/// What a batch of turns gave.
#[derive(Debug, Default)]
pub(super) struct Readings {
    /// For each turn. It is zero where the clock did not move.
    pub totals: Vec<Result<Duration, Reason>>,
    pub stamps: Vec<Duration>,
    /// The candidates that could not be run.
    pub failed: Vec<usize>,
}

enum Phase {
    WarmingUp(WarmUp),
    Fitting { batches_left: u32 },
    Timing { since: Duration },
    Over,
}

pub(super) struct Schedule {
    pace: Pace,
    software: bool,
    race: Race,
    repeats: Repeats,
    phase: Phase,
    rng: fastrand::Rng,
    rounds_in_batch: usize,
    /// When the last batch ended.
    now: Duration,
}

impl Schedule {
    pub fn new(entrants: usize, pace: Pace, seed: u64, device: &DeviceInfo) -> Self {
        Self {
            pace,
            software: device.software,
            race: Race::new(entrants, pace.tie_percent / 100.0),
            repeats: Repeats::new(entrants, device.timestamp_period),
            phase: Phase::WarmingUp(WarmUp::new(pace.warm_up, None)),
            rng: fastrand::Rng::with_seed(seed),
            rounds_in_batch: 1,
            now: Duration::ZERO,
        }
    }

    /// Some rounds, in each of which every candidate that is left has one turn. `None` at the end.
    pub fn next_batch(&mut self) -> Option<Vec<Turn>> {
        let running = self.race.running();
        if running.is_empty() || matches!(self.phase, Phase::Over) {
            return None;
        }
        let mut order = running.repeat(self.rounds_in_batch);
        // So that no candidate always finds the caches as the same neighbour left them.
        order.chunks_mut(running.len()).for_each(|round| self.rng.shuffle(round));
        let turn = |entrant| Turn { entrant, repeats: self.repeats.counts[entrant] };
        Some(order.into_iter().map(turn).collect())
    }

    /// Takes what the last batch gave. `now` counts from the start of the first.
    pub fn take(&mut self, turns: &[Turn], readings: Readings, now: Duration) {
        let took = now - std::mem::replace(&mut self.now, now);
        let rounds = self.rounds_in_batch;
        let fitting = (rounds as f64 * BATCH.div_duration_f64(took)).round() as usize;
        let most = MAX_TURNS_IN_BATCH * rounds / turns.len();
        self.rounds_in_batch = fitting.min(rounds * 4).min(most).max(1);

        self.repeats.see(&readings.stamps);
        readings.failed.iter().for_each(|&entrant| self.race.withdraw(entrant));
        let samples = turns.iter().zip(readings.totals).map(|(turn, total)| {
            (turn.entrant, total.map(|total| total.as_nanos() as f64 / f64::from(turn.repeats)))
        });
        match self.phase {
            Phase::Timing { since } => self.score(samples, now - since),
            _ => self.get_ready(samples),
        }
    }

    fn get_ready(&mut self, samples: impl Iterator<Item = (usize, RunTime)>) {
        let mut sums = vec![(0.0, 0.0); self.repeats.counts.len()];
        for (entrant, time) in samples.filter_map(|(entrant, time)| Some((entrant, time.ok()?))) {
            sums[entrant] = (sums[entrant].0 + time, sums[entrant].1 + 1.0);
        }
        let means: Vec<_> = sums.iter().map(|&(sum, n)| (n > 0.0).then(|| sum / n)).collect();
        let counts = self.repeats.counts.clone();
        let fitted = self.repeats.fit(&means);
        if self.repeats.counts.iter().zip(counts).any(|(&new, old)| new > 2 * old) {
            self.rounds_in_batch = 1;
        }
        if let Phase::WarmingUp(warm_up) = &mut self.phase {
            let round = means.iter().flatten().copied().reduce(|a, b| a + b);
            if warm_up.is_over(round.filter(|_| !self.software), self.now) {
                self.phase = Phase::Fitting { batches_left: MAX_FITTINGS };
            }
        }
        if let Phase::Fitting { batches_left } = &mut self.phase {
            *batches_left -= 1;
            if fitted || *batches_left == 0 {
                self.phase = Phase::Timing { since: self.now };
            }
        }
    }

    fn score(&mut self, samples: impl Iterator<Item = (usize, RunTime)>, elapsed: Duration) {
        for (entrant, time) in samples {
            let seen = |time| if time > 0.0 { Ok(time) } else { Err(Reason::BelowResolution) };
            self.race.record(entrant, time.and_then(seen));
        }
        if !self.pace.exhaustive {
            self.race.drop_losers();
        }
        let spent = elapsed >= self.pace.budget && self.race.rounds() >= MIN_ROUNDS;
        if spent || (!self.pace.exhaustive && self.race.is_settled()) {
            self.phase = Phase::Over;
        }
    }

    /// Times for another budget, after the race was over.
    pub fn prolong(&mut self) {
        self.phase = Phase::Timing { since: self.now };
    }

    /// Each candidate beside the first.
    pub fn versus_first(&self) -> Vec<Result<Paired, Reason>> {
        (0..self.repeats.counts.len()).map(|entrant| self.race.versus(entrant, 0)).collect()
    }

    /// The phase, the share of it that is done, and some words on it.
    pub fn progress(&self) -> (&'static str, f64, String) {
        let Phase::Timing { since } = self.phase else {
            return ("warming up", self.now.div_duration_f64(self.pace.warm_up), String::new());
        };
        let (left, all) = (self.race.running().len(), self.repeats.counts.len());
        let detail = format!("round {}, {left} of {all} left", self.race.rounds());
        ("timing", (self.now - since).div_duration_f64(self.pace.budget), detail)
    }

    /// The step in which the device's clock was seen to move.
    pub fn clock_step(&self) -> Duration {
        Duration::from_nanos(self.repeats.step().round() as u64)
    }

    /// Each candidate's timing, or why it has none.
    pub fn results(&self) -> Vec<Result<Timing, Reason>> {
        let results = self.race.results().into_iter().zip(&self.repeats.counts);
        results.map(|(timing, &repeats)| Ok(Timing { repeats, ..timing? })).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Races kernels of these microseconds on a GPU whose clock moves in steps of so many
    /// nanoseconds, and which is five times slower for its first 300 ms.
    fn simulate(times: &[f64], step: u64, one_pass: bool, seed: u64) -> Vec<Timing> {
        let (warm_up, budget) = (Duration::from_millis(500), Duration::from_secs(1));
        let pace = Pace { warm_up, budget, exhaustive: false, tie_percent: 0.5 };
        let mut schedule = Schedule::new(times.len(), pace, seed, &DeviceInfo::default());
        let (mut rng, mut now) = (fastrand::Rng::with_seed(seed), 0.0);
        while let Some(turns) = schedule.next_batch() {
            let mut readings = Readings::default();
            for &Turn { entrant, repeats } in &turns {
                let (passes, runs) = if one_pass { (1, repeats) } else { (repeats, 1) };
                let pass = |_| {
                    now += 1e4 * rng.f64();
                    let start = Duration::from_nanos(now as u64 / step * step);
                    let speed = if now < 3e8 { 5.0 } else { 1.0 } + 0.002 * rng.f64();
                    now += 1e3 * times[entrant] * f64::from(runs) * speed;
                    let end = Duration::from_nanos(now as u64 / step * step);
                    readings.stamps.extend([start, end]);
                    end - start
                };
                let total = (0..passes).map(pass).sum();
                readings.totals.push(Ok(total));
            }
            schedule.take(&turns, readings, Duration::from_nanos(now as u64));
        }
        assert!(now < 5e9, "it took {now} ns");
        schedule.results().into_iter().map(Result::unwrap).collect()
    }

    #[test]
    fn on_a_coarse_clock_short_kernels_are_repeated_until_they_can_be_told_apart() {
        let times = [60.0, 5.0, 30.0, 6.5, 3000.0];
        for seed in 0..10 {
            // A sum of single readings is noisy, and a clear loser is dropped after a few.
            for (one_pass, error) in [(true, 0.02), (false, 0.3)] {
                let results = simulate(&times, 65_536, one_pass, seed);
                assert!(results.iter().map(|t| t.rank).eq([4, 1, 3, 2, 5]), "{results:#?}");
                for (timing, time) in results.iter().zip(times) {
                    let found = timing.median.as_secs_f64() * 1e6;
                    assert!((found / time - 1.0).abs() < error, "{found} for {time}, seed {seed}");
                }
                assert!(results[1].repeats > 1000 && results[4].repeats < 16, "{results:#?}");
                assert_eq!(results[1].repeats, results[3].repeats);
            }
        }
    }

    #[test]
    fn on_a_fine_clock_nothing_is_repeated() {
        for times in [&[5.0, 60.0][..], &[50_000.0]] {
            assert!(simulate(times, 32, true, 0).iter().all(|timing| timing.repeats == 1));
        }
    }
}
