//! Times the candidates that passed their checks, in shuffled rounds, after a warm-up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::arena::Slots;
use super::check::Entrant;
use super::progress::Progress;
use super::race::{MIN_ROUNDS, Race};
use super::{Timing, Tuner};
use crate::isolation::Isolation;
use crate::kernel::Error;
use crate::kernel::device::{Instant, Wait, checked};
use crate::kernel::job::Job;
use crate::{Reason, Timeline};

/// Long enough to keep the GPU busy most of the time, short enough to drop losers soon.
const BATCH: Duration = Duration::from_millis(25);
const MAX_RUNS_IN_BATCH: usize = 512;

type Sample = Result<Duration, Reason>;

pub(super) struct Timer<'r, 'c> {
    tuner: &'r Tuner<'r>,
    shared: &'r Slots,
    entrants: Vec<Entrant<'c>>,
    isolation: Isolation<'r>,
    wait: Wait,
    rng: fastrand::Rng,
    /// The shared buffers that do not hold their first contents.
    changed: BTreeSet<String>,
    partial: Vec<Option<Reason>>,
}

impl<'r, 'c> Timer<'r, 'c> {
    pub fn new(
        tuner: &'r Tuner<'r>,
        shared: &'r Slots,
        entrants: Vec<Entrant<'c>>,
        wait: Wait,
    ) -> Self {
        Self {
            tuner,
            shared,
            partial: vec![None; entrants.len()],
            entrants,
            isolation: tuner.profiler.isolate(),
            wait,
            rng: fastrand::Rng::with_seed(tuner.seed),
            changed: shared.keys().cloned().collect(),
        }
    }

    pub async fn race(mut self, progress: &Progress) -> Result<Vec<Result<Timing, Reason>>, Error> {
        let tuner = self.tuner;
        let mut race = Race::new(self.entrants.len(), tuner.tie_percent / 100.0);
        let mut rounds = 1;

        // An idle GPU holds a steady, slow speed for a while, so no plateau ends this early.
        let began = Instant::now();
        loop {
            let start = Instant::now();
            let all = race.running();
            self.batch(&all, rounds).await?;
            rounds = next_batch(rounds, start.elapsed(), all.len());
            progress.show("warming up", began.elapsed().div_duration_f64(tuner.warm_up), "");
            if began.elapsed() >= tuner.warm_up {
                break;
            }
        }

        let began = Instant::now();
        loop {
            let start = Instant::now();
            let running = race.running();
            for (lane, sample) in self.batch(&running, rounds).await? {
                race.record(lane, sample);
            }
            rounds = next_batch(rounds, start.elapsed(), running.len());
            if !tuner.exhaustive {
                race.drop_losers();
            }
            let left = race.running().len();
            let detail = format!("round {}, {left} of {} left", race.rounds(), self.entrants.len());
            progress.show("timing", began.elapsed().div_duration_f64(tuner.budget), &detail);
            let spent = began.elapsed() >= tuner.budget && race.rounds() >= MIN_ROUNDS;
            if spent || left == 0 || (!tuner.exhaustive && race.is_settled()) {
                break;
            }
        }
        let results = race.results().into_iter().zip(self.partial);
        Ok(results
            .map(|(result, partial)| result.map(|timing| Timing { partial, ..timing }))
            .collect())
    }

    /// Runs each of `lanes` once in each round, all in one submission.
    async fn batch(
        &mut self,
        lanes: &[usize],
        rounds: usize,
    ) -> Result<Vec<(usize, Sample)>, Error> {
        let mut order = lanes.repeat(rounds);
        // So that no candidate always finds the caches as the same neighbour left them.
        order.chunks_mut(lanes.len()).for_each(|round| self.rng.shuffle(round));

        let (device, queue) = (self.tuner.profiler.device(), self.tuner.profiler.queue());
        let as_closures = self.tuner.profiler.device_info().encoder_timestamps
            && self.entrants.iter().any(|entrant| matches!(entrant.job, Job::Closure(_)));
        let commands = checked(device, || {
            let mut encoder = device.create_command_encoder(&Default::default());
            for &lane in &order {
                let Entrant { name, job, scratch, changes } = &mut self.entrants[lane];
                let shared = self.changed.iter().filter_map(|name| self.shared.get(name));
                for slot in shared.chain(changes.iter().filter_map(|name| scratch.get(name))) {
                    slot.restore(&mut encoder, &slot.exact);
                }
                self.changed.clone_from(changes);
                self.isolation.record(|| match as_closures {
                    true => job.encode_as_closure(name, &mut encoder),
                    false => job.encode(name, &mut encoder),
                });
            }
            encoder.finish()
        })
        .await?;
        checked(device, || queue.submit([commands])).await?;
        let timeline = self.wait.collect(&self.isolation).await?;
        Ok(self.samples(&order, &timeline))
    }

    fn samples(&mut self, order: &[usize], timeline: &Timeline) -> Vec<(usize, Sample)> {
        let mut spans = BTreeMap::<_, std::collections::VecDeque<_>>::new();
        timeline.roots().for_each(|span| spans.entry(span.name()).or_default().push_back(span));
        let mut previous_end = Duration::ZERO;
        let mut sample = |lane: usize| {
            // No span at all means that recording is compiled out or switched off.
            let span = spans.get_mut(self.entrants[lane].name).and_then(|spans| spans.pop_front());
            let span = span.ok_or(Reason::TimestampsOff)?;
            let (Some(start), Some(end), Some(busy)) = (span.start(), span.end(), span.busy())
            else {
                return Err(span.not_measured().unwrap_or(Reason::NeverWritten));
            };
            // A first stamp may be taken while the run before is still draining.
            let waited = std::mem::replace(&mut previous_end, end).saturating_sub(start);
            match span.partial() {
                Some(reason) if reason.is_fault() => return Err(reason),
                partial => self.partial[lane] = self.partial[lane].or(partial),
            }
            Some(busy.saturating_sub(waited))
                .filter(|time| !time.is_zero())
                .ok_or(Reason::BelowResolution)
        };
        order.iter().map(|&lane| (lane, sample(lane))).collect()
    }
}

/// How many rounds fill a batch, given how long the last took.
fn next_batch(rounds: usize, took: Duration, lanes: usize) -> usize {
    let fitting = (rounds as f64 * BATCH.div_duration_f64(took)).round() as usize;
    fitting.min(rounds * 4).min(MAX_RUNS_IN_BATCH / lanes).max(1)
}
