//! The course of a tuning run: validate, look in the cache, check, time, rank, store.

use std::time::Duration;

use super::arena::{Slots, allocate, fill};
use super::cache::Key;
use super::candidate::Candidate;
use super::check::Checker;
use super::entrant::{Entrant, prepare};
use super::judge::Judge;
use super::problem::Problem;
use super::progress::Progress;
use super::rejection::Rejection;
use super::report::{CacheUse, Outcome, Report, Timing};
use super::schedule::Schedule;
use super::timing::Timer;
use crate::kernel::named::Resources;
use crate::kernel::{Array, Error, Layout, fail};
use crate::measure::Meter;
use crate::platform::sync::lock;
use crate::platform::wait::{Instant, Wait};

/// What checking left.
struct Checked<'c> {
    report: Report,
    slots: Slots,
    /// In the order of the outcomes that have no rejection.
    entrants: Vec<Entrant<'c>>,
}

struct Tuning<'r> {
    problem: &'r Problem<'r>,
    shared: Resources,
    progress: Progress,
    wait: Wait,
}

pub(super) async fn tune(
    problem: &Problem<'_>,
    candidates: &[Candidate<'_>],
    wait: Wait,
) -> Result<Report, Error> {
    problem.validate(candidates)?;
    let shared = allocate(problem.profiler.device(), &problem.buffers).await?;
    let run = Tuning { problem, shared, progress: Progress::new(problem.progress), wait };

    let device = problem.profiler.device_info();
    let key = || problem.fingerprint(candidates).map(|problem| Key::new(&device, &problem));
    let cache = problem.cache.as_deref().map(|directory| (directory, key()));
    let stored = cache.as_ref().and_then(|(directory, key)| key.as_ref().ok()?.load(directory));
    // The key holds neither the values of the inputs nor the rules of the release that stored it,
    // so the choice has to pass again.
    if let Some(index) = candidates.iter().position(|c| Some(&c.name) == stored.as_ref()) {
        let layouts = candidates.iter().flat_map(|candidate| candidate.recipe.layouts()).collect();
        let Checked { report, .. } = run.check(&candidates[index..=index], layouts).await?;
        if report.winner().is_some() {
            return Ok(Report { cache: CacheUse::Hit, ..report });
        }
    }

    let Checked { mut report, slots, entrants } = run.check(candidates, Vec::new()).await?;
    if !entrants.is_empty() {
        run.time(&slots, entrants, &mut report).await?;
    }
    rank(&mut report.outcomes, problem.pace.tie_percent);

    if let Some((directory, key)) = cache {
        let stored = key.and_then(|key| {
            let winner = report.winner().ok_or("there is no winner")?;
            key.store(directory, winner.name()).map_err(|error| error.to_string())
        });
        report.cache = stored.map_or_else(CacheUse::NotStored, |()| CacheUse::Stored);
    }
    Ok(report)
}

impl Tuning<'_> {
    /// `layouts` are those that the shaders of other candidates than these declare.
    async fn check<'c>(
        &self,
        candidates: &'c [Candidate<'c>],
        mut layouts: Vec<(String, Layout)>,
    ) -> Result<Checked<'c>, Error> {
        let Self { problem, shared, progress, wait } = self;
        let (profiler, share) = (problem.profiler, |index| index as f64 / candidates.len() as f64);
        // All of them first, since their shaders say what the buffers hold.
        let mut reference = None;
        if let Some(candidate) = &problem.reference {
            reference = Some((candidate, prepare(candidate, profiler, shared).await));
        }
        let mut prepared = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            progress.show("compiling", share(index), &candidate.name);
            prepared.push(prepare(candidate, profiler, shared).await);
        }
        layouts.extend(prepared.iter().flatten().flat_map(|one| one.uses.layouts.clone()));
        let trusted = reference.as_ref().and_then(|(_, prepared)| prepared.as_ref().ok());
        let trusted = trusted.map(|reference| reference.uses.clone()).unwrap_or_default();
        let describe = |name: &str, array: &Array| {
            // A candidate does not get to say that what the reference writes is padding.
            let is_known = trusted.layouts.iter().any(|(known, _)| known == name);
            let schema = array.schema(name, if is_known { &trusted.layouts } else { &layouts });
            let shown =
                lock(&problem.shown).get_key_value(name).map(|(n, l)| (n.clone(), l.clone()));
            let filled_by = shown.map(|shown| array.schema(name, &[shown]));
            let contents = array.contents(filled_by.as_ref().unwrap_or(&schema), problem.seed)?;
            Ok((schema, contents))
        };
        let mut slots = fill(profiler, shared, 0, problem.red_zone, describe).await?;

        let (meter, judge) = (Meter::new(profiler, *wait), Judge::new(problem, &slots)?);
        let mut checker = Checker { problem, shared: &slots, judge, meter: &meter };
        if let Some((candidate, prepared)) = reference {
            progress.show("checking", 0.0, &candidate.name);
            let (outcome, _) = checker.check(candidate, prepared, true).await;
            if let Some(rejection) = outcome.rejection() {
                let remedy = match rejection {
                    Rejection::Wrong(mismatch)
                        if (1..mismatch.len).contains(&mismatch.unwritten) =>
                    {
                        "; if only a part is meant to be written, use `Compare::up_to` or `part`"
                    }
                    _ => "",
                };
                fail!(Reference, "the reference `{}` {rejection}{remedy}", candidate.name);
            }
            checker.judge.expect(outcome.outputs);
        }
        let (mut outcomes, mut entrants) = (Vec::new(), Vec::new());
        for (index, (candidate, prepared)) in candidates.iter().zip(prepared).enumerate() {
            progress.show("checking", share(index), &candidate.name);
            let (mut outcome, entrant) = checker.check(candidate, prepared, false).await;
            share_outputs(&mut outcome, &outcomes);
            outcomes.push(outcome);
            entrants.extend(entrant);
        }
        // Also tells a device that is gone from candidates that are bad.
        meter.collect().await?;
        // Without a reference, the user's own values or closure say what is right.
        let is_result = |name: &String| match &problem.reference {
            Some(_) if !problem.expected.contains_key(name) => {
                checker.judge.demands_work(&slots[name])
            }
            _ => problem.is_specified(name),
        };
        let compared_any = problem.outputs.iter().any(is_result);
        drop(checker);
        slots.values_mut().for_each(|slot| slot.guarded = None);

        let report = Report {
            device: profiler.device_info(),
            outcomes,
            timed_for: Duration::ZERO,
            clock_step: Duration::ZERO,
            uncompared: problem.uncompared().cloned().collect(),
            compared_any,
            trusting: problem.trusting,
            cache: CacheUse::Off,
        };
        Ok(Checked { report, slots, entrants })
    }

    async fn time(
        &self,
        slots: &Slots,
        entrants: Vec<Entrant<'_>>,
        report: &mut Report,
    ) -> Result<(), Error> {
        let Problem { profiler, pace, seed, .. } = *self.problem;
        let mut schedule = Schedule::new(entrants.len(), pace, seed, &report.device);
        let mut timer = Timer::new(profiler, slots, entrants, self.wait);
        let began = Instant::now();
        let show = |phase, done, detail: &str| self.progress.show(phase, done, detail);
        timer.follow(&mut schedule, began, show).await?;
        (report.timed_for, report.clock_step) = (began.elapsed(), schedule.clock_step());
        let passed = report.outcomes.iter_mut().filter(|outcome| outcome.rejection.is_none());
        for ((outcome, result), remarks) in passed.zip(schedule.results()).zip(timer.remarks) {
            match (remarks.failure, result) {
                (Some(error), _) => outcome.rejection = Some(Rejection::Failed(error)),
                (_, Err(reason)) => outcome.rejection = Some(Rejection::NotMeasured(reason)),
                (_, Ok(timing)) => {
                    outcome.timing = Some(Timing { partial: remarks.partial, ..timing })
                }
            }
        }
        Ok(())
    }
}

/// Variants of one kernel mostly agree to the bit, and then need only one copy of the result.
fn share_outputs(outcome: &mut Outcome, earlier: &[Outcome]) {
    for (name, data) in &mut outcome.outputs.0 {
        let mut known = earlier.iter().filter_map(|earlier| earlier.outputs.0.get(name));
        if let Some(same) = known.find(|known| *known == data) {
            *data = same.clone();
        }
    }
}

/// Sorts them from the fastest, and then puts the winner first.
fn rank(outcomes: &mut [Outcome], tie_percent: f64) {
    let ratio = |outcome: &Outcome| outcome.timing().map_or(f64::INFINITY, |timing| timing.ratio);
    let rank = |outcome: &Outcome| outcome.timing().map_or(usize::MAX, |timing| timing.rank);
    outcomes.sort_by(|a, b| rank(a).cmp(&rank(b)).then(ratio(a).total_cmp(&ratio(b))));
    // Noise can tie a candidate that measured far slower. Less scratch does not make up for that.
    let is_equal =
        |outcome: &&Outcome| rank(outcome) == 1 && ratio(outcome) <= 1.0 + tie_percent / 100.0;
    let equals = outcomes.iter().take_while(is_equal).enumerate();
    if let Some((leanest, _)) = equals.min_by_key(|(_, outcome)| outcome.scratch_bytes()) {
        outcomes[..=leanest].rotate_right(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn less_scratch_wins_only_within_the_tie_margin() {
        let outcome = |(name, ratio, scratch): (&str, f64, u64)| {
            let mut outcome = Outcome::new(&Candidate::kernels(name, []).own_scratch(scratch));
            outcome.timing = Some(Timing {
                median: Duration::ZERO,
                interval: Duration::ZERO..=Duration::ZERO,
                ratio,
                ratio_interval: 0.9..=3.0,
                rank: 1,
                samples: 6,
                repeats: 1,
                dropped_early: false,
                partial: None,
            });
            outcome
        };
        let mut all = [("noisy", 2.5, 0), ("lean", 1.004, 8), ("fastest", 1.0, 16)].map(outcome);
        rank(&mut all, 0.5);
        assert_eq!(all.each_ref().map(Outcome::name), ["lean", "fastest", "noisy"]);
    }
}
