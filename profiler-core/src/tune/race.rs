//! The statistics of a race: who leads, who is out, when to stop, and who is tied.
//!
//! Every candidate runs once in each round, and two are compared by the ratio of their times in the
//! same round, from which the state of the GPU's clocks cancels. Intervals are those of a median,
//! from order statistics, so they assume nothing about the shape of the noise.

use std::time::Duration;

use super::report::Timing;
use crate::Reason;
use crate::timeline::quantile::median;

/// The fewest samples that give a median a 95% interval.
pub(super) const MIN_ROUNDS: usize = 6;
/// A race that looks settled sooner may only have had a quiet moment.
const SETTLED_ROUNDS: usize = 30;
const Z_95: f64 = 1.96;
/// Dropping cannot be undone and is considered after every batch, so it takes more certainty.
const Z_99_9: f64 = 3.29;

/// The nanoseconds of one run, which are never zero.
pub(super) type RunTime = Result<f64, Reason>;

#[derive(Clone, Copy, Debug)]
struct Estimate {
    median: f64,
    low: f64,
    high: f64,
    /// Whether there were enough values for the confidence. If not, the bounds are their range.
    confident: bool,
}

fn estimate(mut values: Vec<f64>, z: f64) -> Option<Estimate> {
    values.sort_by(f64::total_cmp);
    let n = values.len();
    let last = n.checked_sub(1)?;
    let rank = ((n as f64 + 1.0 - z * (n as f64).sqrt()) / 2.0) as usize;
    let skip = rank.saturating_sub(1);
    let median = median(values.iter().copied())?;
    Some(Estimate { median, low: values[skip], high: values[last - skip], confident: rank > 0 })
}

/// One candidate's time beside that of a base, from the rounds that they shared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Paired {
    /// The median nanoseconds of one run of the base.
    pub base: f64,
    /// The 95% interval of that median.
    pub base_interval: [f64; 2],
    /// The median of its time over the base's.
    pub ratio: f64,
    /// The 99.9% interval of that ratio, or with few samples their range.
    pub interval: [f64; 2],
    pub samples: usize,
}

#[derive(Clone, Debug, Default)]
struct RaceRecord {
    /// For each round from the first.
    samples: Vec<RunTime>,
    dropped: bool,
    /// Whether it failed to run, which voids its samples.
    withdrawn: bool,
}

impl RaceRecord {
    fn times(&self) -> Vec<f64> {
        self.samples.iter().flatten().copied().collect()
    }

    /// Why it counts as not measured. Where many samples are lost, the rest cannot be trusted either.
    fn failure(&self) -> Option<Reason> {
        if self.withdrawn {
            return Some(Reason::Abandoned);
        }
        let lost: Vec<_> = self.samples.iter().filter_map(|sample| sample.err()).collect();
        lost.last().copied().filter(|_| lost.len() * 4 > self.samples.len())
    }
}

#[derive(Debug)]
pub(super) struct Race {
    runners: Vec<RaceRecord>,
    /// Candidates within this share of each other count as equal.
    tie: f64,
}

impl Race {
    pub fn new(candidates: usize, tie: f64) -> Self {
        Self { runners: vec![RaceRecord::default(); candidates], tie }
    }

    pub fn record(&mut self, runner: usize, sample: RunTime) {
        self.runners[runner].samples.push(sample);
    }

    pub fn withdraw(&mut self, runner: usize) {
        self.runners[runner].withdrawn = true;
    }

    pub fn rounds(&self) -> usize {
        self.runners.iter().map(|runner| runner.samples.len()).max().unwrap_or(0)
    }

    /// The candidates that are still to be timed.
    pub fn running(&self) -> Vec<usize> {
        let failed = |runner: &RaceRecord| {
            runner.withdrawn || (runner.samples.len() >= MIN_ROUNDS && runner.failure().is_some())
        };
        (0..self.runners.len())
            .filter(|&i| !self.runners[i].dropped && !failed(&self.runners[i]))
            .collect()
    }

    fn ratio(&self, runner: usize, base: usize, z: f64) -> Option<Estimate> {
        let pairs = self.runners[runner].samples.iter().zip(&self.runners[base].samples);
        estimate(pairs.filter_map(|(time, base)| Some(time.ok()? / base.ok()?)).collect(), z)
    }

    /// Compares a candidate with `base`, which need not be the fastest.
    pub fn versus(&self, runner: usize, base: usize) -> Result<Paired, Reason> {
        if let Some(reason) = self.runners[runner].failure().or(self.runners[base].failure()) {
            return Err(reason);
        }
        let paired = || {
            let time = estimate(self.runners[base].times(), Z_95)?;
            let ratio = self.ratio(runner, base, Z_99_9)?;
            Some(Paired {
                base: time.median,
                base_interval: [time.low, time.high],
                ratio: ratio.median,
                interval: [ratio.low, ratio.high],
                samples: self.runners[runner].times().len(),
            })
        };
        paired().ok_or(Reason::NeverWritten)
    }

    /// The fastest of those that are measured, and if possible not dropped.
    fn leader(&self) -> Option<usize> {
        let measured = |&runner: &usize| self.runners[runner].failure().is_none();
        let mut runners: Vec<_> = (0..self.runners.len()).filter(measured).collect();
        runners.sort_by_key(|&runner| self.runners[runner].dropped);
        runners.into_iter().reduce(|best, runner| {
            let faster = self.ratio(runner, best, Z_95).is_some_and(|ratio| ratio.median < 1.0);
            if faster && self.runners[runner].dropped == self.runners[best].dropped {
                runner
            } else {
                best
            }
        })
    }

    pub fn drop_losers(&mut self) {
        let Some(leader) = self.leader() else { return };
        let rounds = self.rounds();
        // Early rounds lie close together in time and may share a disturbance, hence the wider gap.
        let gap = 1.0 + self.tie + 0.5 / rounds as f64;
        for runner in self.running() {
            self.runners[runner].dropped =
                self.ratio(runner, leader, Z_99_9).is_some_and(|ratio| {
                    (rounds >= 3 && ratio.low > 3.0 * gap) || (ratio.confident && ratio.low > gap)
                });
        }
    }

    /// Whether more rounds would change nothing.
    pub fn is_settled(&self) -> bool {
        let running = self.running();
        let Some(leader) = self.leader().filter(|_| !running.is_empty()) else {
            return running.is_empty();
        };
        if self.rounds() < SETTLED_ROUNDS {
            return false;
        }
        let narrow = |estimate: Option<Estimate>, width: f64| {
            estimate.is_some_and(|e| e.high - e.low <= width * e.median)
        };
        match self.runners.len() {
            1 => narrow(estimate(self.runners[leader].times(), Z_95), self.tie),
            _ => running
                .iter()
                .all(|&runner| narrow(self.ratio(runner, leader, Z_95), self.tie / 2.0)),
        }
    }

    /// The measured candidates from the fastest, each with its median ratio to the fastest.
    ///
    /// Medians of pairs need not agree with each other: A can beat B, B beat C, and C beat A. So all
    /// are measured against one candidate, which gives one order.
    fn standings(&self) -> Vec<(usize, f64)> {
        let Some(leader) = self.leader() else { return Vec::new() };
        let measured =
            (0..self.runners.len()).filter(|&runner| self.runners[runner].failure().is_none());
        let mut standings: Vec<_> = measured
            .filter_map(|runner| Some((runner, self.ratio(runner, leader, Z_95)?.median)))
            .collect();
        standings.sort_by(|a, b| a.1.total_cmp(&b.1).then((a.0 != leader).cmp(&(b.0 != leader))));
        let best = standings.first().map_or(1.0, |first| first.1);
        standings.into_iter().map(|(runner, ratio)| (runner, ratio / best)).collect()
    }

    /// Whether a candidate cannot be told from this faster one.
    fn is_tied(&self, runner: usize, faster: usize) -> bool {
        self.ratio(runner, faster, Z_95).is_some_and(|ratio| ratio.low <= 1.0 + self.tie)
    }

    /// Each candidate's timing, or why it has none.
    ///
    /// A candidate's own median is no measure: it may have run only while the GPU was slow, or have
    /// fallen on the other side of a gap between two speeds. So its time follows from its ratio.
    pub fn results(&self) -> Vec<Result<Timing, Reason>> {
        // Without a failure, only a candidate that shares no round with the leader has no ratio.
        let missing = |runner: &RaceRecord| Err(runner.failure().unwrap_or(Reason::NeverWritten));
        let mut results: Vec<_> = self.runners.iter().map(missing).collect();
        let standings = self.standings();
        let Some(&(fastest, _)) = standings.first() else { return results };
        let Some(time) = estimate(self.runners[fastest].times(), Z_95) else { return results };
        let nanos = |nanos: f64| Duration::from_nanos(nanos.round() as u64);
        let (mut head, mut rank) = (fastest, 1);
        for (place, &(index, ratio)) in standings.iter().enumerate() {
            let runner = &self.runners[index];
            // Comparing with the head of a group, and not with a neighbour, keeps a chain of small
            // steps from being one tie.
            let lost = rank == 1 && runner.dropped && !self.runners[head].dropped;
            if lost || !self.is_tied(index, head) {
                (head, rank) = (index, place + 1);
            }
            let paired = self.ratio(index, fastest, Z_95);
            let (low, high) =
                paired.map_or((ratio, ratio), |p| (p.low.min(ratio), p.high.max(ratio)));
            results[index] = Ok(Timing {
                median: nanos(time.median * ratio),
                interval: nanos(time.low * low)..=nanos(time.high * high),
                ratio,
                ratio_interval: low..=high,
                rank,
                samples: runner.samples.iter().flatten().count(),
                repeats: 1,
                dropped_early: runner.dropped,
                partial: None,
            });
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs candidates of these true times as the tuner does, under noise, outliers and a clock
    /// that changes by a factor of five.
    fn simulate(times: &[f64], noise: f64, seed: u64) -> Vec<Timing> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut race = Race::new(times.len(), 0.005);
        while race.rounds() < 400 && !race.is_settled() {
            for _ in 0..4 {
                let clock = if race.rounds() < 10 { 5.5 } else { 1.0 + rng.f64() / 2.0 };
                for runner in race.running() {
                    let outlier = if rng.f64() < 0.03 { 4.0 } else { 1.0 };
                    let time = times[runner] * clock * outlier * (1.0 + noise * rng.f64());
                    race.record(runner, Ok(time * 1e3));
                }
            }
            race.drop_losers();
        }
        race.results().into_iter().map(Result::unwrap).collect()
    }

    #[test]
    fn the_best_leads_through_noise_and_a_changing_clock() {
        for seed in 0..30 {
            let results = simulate(&[104.0, 102.0, 100.0, 130.0, 900.0], 0.04, seed);
            let ranks: Vec<_> = results.iter().map(|timing| timing.rank).collect();
            assert_eq!((ranks[2], ranks[3], ranks[4]), (1, 4, 5), "seed {seed}");
            assert!(ranks[0] > 1 && ranks[1] > 1, "seed {seed}");
            assert!(results[4].dropped_early && results[4].samples <= 28, "seed {seed}");
            assert!(results[3].dropped_early && results[3].samples < results[2].samples);
        }
    }

    #[test]
    fn equals_are_tied_and_not_dropped() {
        let tied =
            |seed| simulate(&[100.0; 4], 0.1, seed).iter().all(|t| t.rank == 1 && !t.dropped_early);
        assert!((0..40).filter(|&seed| tied(seed)).count() >= 38);
    }

    #[test]
    fn small_steps_do_not_chain_into_one_tie() {
        let results = simulate(&[100.0, 100.4, 100.8, 101.2], 0.0, 1);
        assert_eq!(results.iter().map(|timing| timing.rank).collect::<Vec<_>>(), [1, 1, 3, 3]);
    }

    #[test]
    fn times_ratios_and_ranks_agree_where_the_gpu_has_two_speeds() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut race = Race::new(5, 0.005);
            for _ in 0..rng.usize(6..40) {
                let slow = rng.bool();
                for runner in race.running() {
                    let speed = if slow != (rng.f64() < 0.2) { 33.4 } else { 13.5 };
                    race.record(
                        runner,
                        Ok(1e3 * speed * (1.0 + 0.007 * runner as f64 + 0.01 * rng.f64())),
                    );
                }
                race.drop_losers();
            }
            let mut all: Vec<_> = race.results().into_iter().map(Result::unwrap).collect();
            all.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));
            assert_eq!((all[0].ratio, all[0].rank), (1.0, 1));
            assert!(all.is_sorted_by_key(|t| t.median) && all.is_sorted_by_key(|t| t.rank));
            for timing in &all {
                let shown = timing.median.div_duration_f64(all[0].median);
                assert!((shown / timing.ratio - 1.0).abs() < 1e-4, "seed {seed}: {all:#?}");
                assert!(timing.interval.contains(&timing.median));
                assert!(timing.ratio_interval.contains(&timing.ratio));
            }
        }
    }

    #[test]
    fn the_interval_covers_the_median_nineteen_times_in_twenty() {
        let mut rng = fastrand::Rng::with_seed(7);
        for n in [MIN_ROUNDS, 9, 17, 60] {
            let mut covers = || {
                let found = estimate((0..n).map(|_| rng.f64()).collect(), Z_95).unwrap();
                found.confident && (found.low..=found.high).contains(&0.5)
            };
            let covered = (0..4000).filter(|_| covers()).count();
            assert!((3760..3960).contains(&covered), "{covered} of 4000 at {n}");
        }
    }

    #[test]
    fn lost_samples_give_no_time_and_drop_nobody() {
        let mut race = Race::new(3, 0.005);
        for round in 0..20 {
            let lucky = Ok(1.0);
            race.record(0, if round % 2 == 0 { lucky } else { Err(Reason::BelowResolution) });
            race.record(1, Ok(50e3));
            race.record(2, if round == 3 { Err(Reason::ZeroTimestamp) } else { Ok(50e3) });
        }
        race.drop_losers();
        assert_eq!(race.running(), [1, 2]);
        let results = race.results();
        assert_eq!(results[0], Err(Reason::BelowResolution));
        assert_eq!(results[2].as_ref().map(|timing| (timing.rank, timing.samples)), Ok((1, 19)));
    }
}
