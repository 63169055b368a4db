//! The statistics of a race: who leads, who is out, when to stop, and who is tied.
//!
//! Every candidate runs once in each round, and two are compared by the ratio of their times in the
//! same round, from which the state of the GPU's clocks cancels. Intervals are those of a median,
//! from order statistics, so they assume nothing about the shape of the noise.

use std::time::Duration;

use super::Timing;
use crate::Reason;

/// The fewest samples that give a median a 95% interval.
pub(super) const MIN_ROUNDS: usize = 6;
/// A race that looks settled sooner may only have had a quiet moment.
const SETTLED_ROUNDS: usize = 30;
const Z_95: f64 = 1.96;
/// Dropping cannot be undone and is considered after every batch, so it takes more certainty.
const Z_99_9: f64 = 3.29;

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
    let median = (values[last / 2] + values[n / 2]) / 2.0;
    Some(Estimate { median, low: values[skip], high: values[last - skip], confident: rank > 0 })
}

#[derive(Clone, Debug, Default)]
struct Lane {
    /// Nanoseconds, for each round from the first.
    samples: Vec<Result<f64, Reason>>,
    dropped: bool,
}

impl Lane {
    fn times(&self) -> Vec<f64> {
        self.samples.iter().flatten().copied().collect()
    }

    /// Why it counts as not measured. Where many samples are lost, as the short ones are on a coarse
    /// clock, the rest cannot be trusted either.
    fn failure(&self) -> Option<Reason> {
        let lost: Vec<_> = self.samples.iter().filter_map(|sample| sample.err()).collect();
        lost.last().copied().filter(|_| lost.len() * 4 > self.samples.len())
    }
}

#[derive(Debug)]
pub(super) struct Race {
    lanes: Vec<Lane>,
    /// Candidates within this share of each other count as equal.
    tie: f64,
}

impl Race {
    pub fn new(candidates: usize, tie: f64) -> Self {
        Self { lanes: vec![Lane::default(); candidates], tie }
    }

    pub fn record(&mut self, lane: usize, sample: Result<Duration, Reason>) {
        self.lanes[lane].samples.push(sample.map(|time| time.as_nanos() as f64));
    }

    pub fn rounds(&self) -> usize {
        self.lanes.iter().map(|lane| lane.samples.len()).max().unwrap_or(0)
    }

    /// The candidates that are still to be timed.
    pub fn running(&self) -> Vec<usize> {
        let failed = |lane: &Lane| lane.samples.len() >= MIN_ROUNDS && lane.failure().is_some();
        (0..self.lanes.len())
            .filter(|&i| !self.lanes[i].dropped && !failed(&self.lanes[i]))
            .collect()
    }

    fn ratio(&self, lane: usize, base: usize, z: f64) -> Option<Estimate> {
        let pairs = self.lanes[lane].samples.iter().zip(&self.lanes[base].samples);
        estimate(pairs.filter_map(|(time, base)| Some(time.ok()? / base.ok()?)).collect(), z)
    }

    /// The fastest of those that are measured, and if possible not dropped.
    fn leader(&self) -> Option<usize> {
        let measured = |&lane: &usize| self.lanes[lane].failure().is_none();
        let mut lanes: Vec<_> = (0..self.lanes.len()).filter(measured).collect();
        lanes.sort_by_key(|&lane| self.lanes[lane].dropped);
        lanes.into_iter().reduce(|best, lane| {
            let faster = self.ratio(lane, best, Z_95).is_some_and(|ratio| ratio.median < 1.0);
            if faster && self.lanes[lane].dropped == self.lanes[best].dropped { lane } else { best }
        })
    }

    pub fn drop_losers(&mut self) {
        let Some(leader) = self.leader() else { return };
        let rounds = self.rounds();
        // Early rounds lie close together in time and may share a disturbance, hence the wider gap.
        let gap = 1.0 + self.tie + 0.5 / rounds as f64;
        for lane in self.running() {
            self.lanes[lane].dropped = self.ratio(lane, leader, Z_99_9).is_some_and(|ratio| {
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
        match self.lanes.len() {
            1 => narrow(estimate(self.lanes[leader].times(), Z_95), self.tie),
            _ => running.iter().all(|&lane| narrow(self.ratio(lane, leader, Z_95), self.tie / 2.0)),
        }
    }

    /// Each candidate's timing, or why it has none.
    pub fn results(&self) -> Vec<Result<Timing, Reason>> {
        let leader = self.leader();
        let nanos = |nanos: f64| Duration::from_nanos(nanos.round() as u64);
        let timing = |(index, lane): (usize, &Lane)| {
            lane.failure().map_or(Ok(()), Err)?;
            let ratio = leader.and_then(|leader| self.ratio(index, leader, Z_95));
            // Only a candidate that shares no round with the leader has no ratio.
            let (time, ratio) =
                estimate(lane.times(), Z_95).zip(ratio).ok_or(Reason::NeverWritten)?;
            Ok(Timing {
                median: nanos(time.median),
                interval: nanos(time.low)..=nanos(time.high),
                ratio: ratio.median,
                ratio_interval: ratio.low..=ratio.high,
                rank: 0,
                samples: lane.samples.iter().flatten().count(),
                dropped_early: lane.dropped,
                partial: None,
            })
        };
        let mut results: Vec<_> = self.lanes.iter().enumerate().map(timing).collect();

        let mut order: Vec<_> = (results.iter_mut().enumerate())
            .filter_map(|(lane, result)| Some((lane, result.as_mut().ok()?)))
            .collect();
        let follows = |lane: usize| Some(lane) != leader;
        order.sort_by(|(i, a), (j, b)| {
            follows(*i).cmp(&follows(*j)).then(a.ratio.total_cmp(&b.ratio))
        });
        // The fastest that has no rank heads a group of all that cannot be told from it. Comparing
        // with the head, and not with a neighbour, keeps a chain of small steps from being one tie.
        let mut ranked = 0;
        for head in 0..order.len() {
            if order[head].1.rank > 0 {
                continue;
            }
            let (base, rank) = (order[head].0, ranked + 1);
            for (lane, timing) in order[head..].iter_mut().filter(|(_, timing)| timing.rank == 0) {
                let lost = rank == 1 && timing.dropped_early && !self.lanes[base].dropped;
                let close = self.ratio(*lane, base, Z_95).is_some_and(|r| r.low <= 1.0 + self.tie);
                if close && !lost {
                    timing.rank = rank;
                    ranked += 1;
                }
            }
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
                for lane in race.running() {
                    let outlier = if rng.f64() < 0.03 { 4.0 } else { 1.0 };
                    let time = times[lane] * clock * outlier * (1.0 + noise * rng.f64());
                    race.record(lane, Ok(Duration::from_nanos((time * 1e3) as u64)));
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
            let lucky = Ok(Duration::from_nanos(1));
            race.record(0, if round % 2 == 0 { lucky } else { Err(Reason::BelowResolution) });
            race.record(1, Ok(Duration::from_micros(50)));
            race.record(
                2,
                if round == 3 { Err(Reason::ZeroTimestamp) } else { Ok(Duration::from_micros(50)) },
            );
        }
        race.drop_losers();
        assert_eq!(race.running(), [1, 2]);
        let results = race.results();
        assert_eq!(results[0], Err(Reason::BelowResolution));
        assert_eq!(results[2].as_ref().map(|timing| (timing.rank, timing.samples)), Ok((1, 19)));
    }
}
