//! The course of a tuning run: validate, look in the cache, check, time, rank, store.

use std::collections::BTreeSet;
use std::time::Duration;

use super::arena::allocate;
use super::cache::Key;
use super::check::Checker;
use super::progress::Progress;
use super::timing::Timer;
use super::{CacheUse, Candidate, Outcome, Rejection, Report, Tuner};
use crate::kernel::device::{Instant, Wait};
use crate::kernel::text::list;
use crate::kernel::{Error, fail};

fn repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = BTreeSet::new();
    names.find(|name| !seen.insert(*name))
}

impl Tuner<'_> {
    pub(super) async fn tune(
        &self,
        candidates: &[Candidate<'_>],
        wait: Wait,
    ) -> Result<Report, Error> {
        self.validate(candidates)?;
        let progress = Progress::new(self.progress);
        let device = self.profiler.device();
        let mut shared = allocate(device, &self.buffers, 0, self.seed, self.red_zone).await?;
        let isolation = self.profiler.isolate();
        let expected = self.expected.clone();
        let mut checker =
            Checker { tuner: self, shared: &shared, expected, isolation: &isolation, wait };
        if let Some(reference) = &self.reference {
            progress.show("checking", 0.0, &reference.name);
            let (outcome, _) = checker.check(reference).await;
            if let Some(rejection) = outcome.rejection() {
                fail!(Reference, "the reference `{}` {rejection}", reference.name);
            }
            for (name, data) in outcome.outputs {
                checker.expected.entry(name).or_insert(data);
            }
        }
        let mut report = Report {
            device: self.profiler.device_info(),
            outcomes: Vec::new(),
            timed_for: Duration::ZERO,
            uncompared: self.uncompared().cloned().collect(),
            cache: CacheUse::Off,
        };

        let cache = self.cache.as_deref().map(|directory| (directory, self.key(candidates)));
        let stored = cache.as_ref().and_then(|(directory, key)| key.as_ref().ok()?.load(directory));
        // The key leaves out the values of the inputs, so the stored choice has to pass again.
        if let Some(candidate) = candidates.iter().find(|c| Some(&c.name) == stored.as_ref())
            && let (outcome, Some(_)) = checker.check(candidate).await
        {
            return Ok(Report { outcomes: vec![outcome], cache: CacheUse::Hit, ..report });
        }

        let mut entrants = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            progress.show("checking", index as f64 / candidates.len() as f64, &candidate.name);
            let (mut outcome, entrant) = checker.check(candidate).await;
            share_outputs(&mut outcome, &report.outcomes);
            report.outcomes.push(outcome);
            entrants.extend(entrant);
        }
        // Also tells a device that is gone from candidates that are bad.
        wait.collect(&isolation).await?;
        shared.values_mut().for_each(|slot| slot.guarded = None);

        if !entrants.is_empty() {
            let began = Instant::now();
            let results = Timer::new(self, &shared, entrants, wait).race(&progress).await?;
            report.timed_for = began.elapsed();
            let passed = report.outcomes.iter_mut().filter(|outcome| outcome.rejection.is_none());
            for (outcome, result) in passed.zip(results) {
                match result {
                    Ok(timing) => outcome.timing = Some(timing),
                    Err(reason) => outcome.rejection = Some(Rejection::NotMeasured(reason)),
                }
            }
        }
        rank(&mut report.outcomes);

        if let Some((directory, key)) = cache {
            let stored = key.and_then(|key| {
                let winner = report.winner().ok_or("there is no winner")?;
                let stored = key.store(directory, winner.name());
                stored
                    .map_err(|error| format!("{} cannot be written: {error}", directory.display()))
            });
            report.cache = stored.map_or_else(CacheUse::NotStored, |()| CacheUse::Stored);
        }
        Ok(report)
    }

    fn uncompared(&self) -> impl Iterator<Item = &String> {
        self.outputs
            .iter()
            .filter(|name| self.reference.is_none() && !self.expected.contains_key(*name))
    }

    fn validate(&self, candidates: &[Candidate<'_>]) -> Result<(), Error> {
        if candidates.is_empty() {
            fail!(Usage, "there are no candidates; check that the sweep has points left");
        }
        if let Some(name) = repeated(candidates.iter().map(|candidate| &candidate.name)) {
            fail!(Usage, "two candidates are named `{name}`; rename one");
        }
        if let Some(name) = repeated(self.buffers.iter().map(|(name, _)| name)) {
            fail!(
                Usage,
                "two buffers are named `{name}`; for work in place, use one filled output"
            );
        }
        for (what, value) in
            [("tolerance", self.tolerance.unwrap_or(0.0)), ("tie percentage", self.tie_percent)]
        {
            if !(value.is_finite() && value >= 0.0) {
                fail!(Usage, "the {what} is {value}, but must be finite and not negative");
            }
        }
        for (name, data) in &self.expected {
            match self
                .buffers
                .iter()
                .find(|(known, _)| known == name && self.outputs.contains(name))
            {
                Some((_, array)) => array.accept(name, data)?,
                None => fail!(
                    Usage,
                    "`expect` names `{name}`, but the outputs are {}",
                    list(&self.outputs)
                ),
            }
        }
        if candidates.len() > 1 && !self.trusting {
            if self.outputs.is_empty() {
                fail!(
                    Usage,
                    "with no output a wrong candidate could win; call `output` or `trust_outputs`"
                );
            }
            if let Some(name) = self.uncompared().next() {
                fail!(
                    Usage,
                    "nothing says what `{name}` should be, so a wrong candidate could win; \
                     call `expect`, `reference` or `trust_outputs`"
                );
            }
        }
        Ok(())
    }

    /// The cache's key, or why there can be none.
    fn key(&self, candidates: &[Candidate<'_>]) -> Result<Key, String> {
        let fingerprint = |candidate: &Candidate<'_>| {
            let name = &candidate.name;
            candidate
                .fingerprint()
                .ok_or(format!("the source of `{name}` is not known; call its `version`"))
        };
        let candidates = candidates.iter().map(fingerprint).collect::<Result<BTreeSet<_>, _>>()?;
        let buffers: BTreeSet<_> =
            self.buffers.iter().map(|(name, a)| (name, a.fingerprint())).collect();
        let judging = (&self.outputs, self.uncompared().count(), self.tolerance, self.red_zone);
        let timing = (self.warm_up, self.budget, self.exhaustive, self.tie_percent);
        // They decide which candidates can run at all.
        let device = (self.profiler.device().features(), self.profiler.device().limits());
        let problem = format!("{:?}", (candidates, buffers, judging, timing, device));
        Ok(Key::new(&self.profiler.device_info(), &problem))
    }
}

/// Variants of one kernel mostly agree to the bit, and then need only one copy of the result.
fn share_outputs(outcome: &mut Outcome, earlier: &[Outcome]) {
    for (name, data) in &mut outcome.outputs {
        if let Some(same) =
            earlier.iter().filter_map(|o| o.outputs.get(name)).find(|known| *known == data)
        {
            *data = same.clone();
        }
    }
}

fn rank(outcomes: &mut [Outcome]) {
    let key = |outcome: &Outcome| match outcome.timing() {
        // The bits of positive floats sort as their values do.
        Some(timing) if timing.rank == 1 => (1, outcome.scratch_bytes(), timing.ratio.to_bits()),
        Some(timing) => (timing.rank, 0, timing.ratio.to_bits()),
        None => (usize::MAX, 0, 0),
    };
    outcomes.sort_by_key(key);
}
