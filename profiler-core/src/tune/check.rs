//! Runs a candidate, untimed, to see whether it stays in bounds and gets the right result.
//!
//! It runs three times: once exactly as it will be timed, and once with red zones for each poison.

use super::arena::{Poison, Slots, fill};
use super::candidate::Candidate;
use super::entrant::{Entrant, Prepared};
use super::judge::Judge;
use super::mismatch::Mismatch;
use super::problem::Problem;
use super::rejection::Rejection;
use super::report::Outcome;
use super::runner::{Aftermath, AllSlots, Runner};
use crate::kernel::named::Resources;
use crate::kernel::{Array, Error, Setup};
use crate::measure::Meter;

/// How often a run that failed is repeated, to see whether its result is the same each time.
const RETRIALS: usize = 3;

pub(super) struct Checker<'r> {
    pub problem: &'r Problem<'r>,
    pub shared: &'r Slots,
    pub judge: Judge<'r>,
    /// Keeps the spans of these runs out of the user's timeline.
    pub meter: &'r Meter<'r>,
}

impl Checker<'_> {
    pub async fn check<'c>(
        &self,
        candidate: &'c Candidate<'c>,
        prepared: Result<Prepared<'c>, Error>,
        is_reference: bool,
    ) -> (Outcome, Option<Entrant<'c>>) {
        let mut outcome = Outcome::new(candidate);
        let examined =
            async { self.examine(candidate, prepared?, is_reference, &mut outcome).await };
        let entrant = examined.await.unwrap_or_else(|error| {
            outcome.rejection = Some(Rejection::Failed(error));
            None
        });
        (outcome, entrant)
    }

    async fn examine<'c>(
        &self,
        candidate: &'c Candidate<'c>,
        Prepared { job, uses, compiled, scratch }: Prepared<'c>,
        is_reference: bool,
        outcome: &mut Outcome,
    ) -> Result<Option<Entrant<'c>>, Error> {
        let Problem { profiler, red_zone, seed, .. } = *self.problem;
        let describe = |name: &str, array: &Array| {
            let schema = array.schema(name, &uses.layouts);
            array.contents(&schema, seed).map(|contents| (schema, contents))
        };
        let mut scratch = fill(profiler, &scratch, self.shared.len(), red_zone, describe).await?;
        let slots: AllSlots<'_> = self.shared.iter().chain(&scratch).collect();

        let resources: Resources =
            slots.iter().map(|(&name, slot)| (name.clone(), slot.exact.clone())).collect();
        let mut with_red_zones = resources.clone();
        for (name, named) in &mut with_red_zones {
            // Code that we cannot read might take a red zone for part of the array.
            if candidate.ignores_lengths || !uses.opaque.contains(name) {
                *named = slots[name].guarded.as_ref().unwrap_or(named).clone();
            }
        }
        let mut exact = Runner { job, uses, resources };
        let mut setup = Setup::new(profiler.device(), profiler.queue(), &with_red_zones);
        setup.compiled = compiled;
        let job = candidate.recipe.prepare(&mut setup).await?;
        let mut guarded = Runner { job, uses: setup.uses, resources: with_red_zones };
        outcome.unguarded = guarded.uses.unguarded.iter().cloned().collect();
        outcome.foreign = guarded.uses.foreign.iter().cloned().collect();

        let runs = [
            self.run(&mut exact, &slots, Poison::Nan).await?,
            self.run(&mut guarded, &slots, Poison::Nan).await?,
            self.run(&mut guarded, &slots, Poison::Finite).await?,
        ];
        outcome.outputs = runs[0].outputs.clone();
        // First, because where a driver clamps indices an overrun also spoils the last element.
        let overruns = runs.iter().filter_map(|run| run.overrun.as_ref());
        outcome.rejection = if let Some(overrun) = overruns.max_by_key(|overrun| overrun.count) {
            Some(Rejection::Overrun(overrun.clone()))
        } else if let Some((failed, mismatch)) = self.first_mismatch(&runs) {
            let bound = if failed == 0 { &mut exact } else { &mut guarded };
            Some(match self.variation(&mismatch.buffer, &runs, failed, bound, &slots).await? {
                Some(variation) => Rejection::Varies(variation),
                None if failed == 0 => Rejection::Wrong(mismatch),
                None => Rejection::StrayRead(mismatch),
            })
        } else {
            let own = is_reference.then_some(&runs[0].outputs);
            runs.iter().find_map(|run| self.judge.objection(&run.outputs, own))
        };
        let changes = runs.into_iter().flat_map(|run| run.changes).collect();
        scratch.values_mut().for_each(|slot| slot.guarded = None);
        let entrant = Entrant { name: &candidate.name, job: exact.job, scratch, changes };
        Ok(outcome.rejection.is_none().then_some(entrant))
    }

    /// The first of the runs that has a wrong output, and how it is wrong.
    fn first_mismatch(&self, runs: &[Aftermath; 3]) -> Option<(usize, Mismatch)> {
        let plain = &runs[0].outputs;
        let unwritten = |name: &str| {
            let slot = &self.shared[name];
            let [nan, finite] = [plain, &runs[2].outputs].map(|outputs| outputs.0[name].as_bytes());
            let is_unfilled = slot.contents.is_none();
            move |offset: usize, scalar| {
                // The poisons differ in every byte, so the first comparison settles nearly all.
                is_unfilled
                    && nan[offset] != finite[offset]
                    && slot.is_poison(Poison::Nan, nan, offset, scalar)
                    && slot.is_poison(Poison::Finite, finite, offset, scalar)
            }
        };
        let wrong = self.judge.mismatch(plain, plain, unwritten).map(|mismatch| (0, mismatch));
        wrong.or_else(|| {
            let mut changed = (1..runs.len()).filter(|&run| runs[run].outputs.0 != plain.0);
            changed.find_map(|run| {
                Some((run, self.judge.mismatch(&runs[run].outputs, plain, |_| |_, _| false)?))
            })
        })
    }

    /// How this output changes from run to run, if it does so for another reason than the poison.
    async fn variation(
        &self,
        name: &str,
        runs: &[Aftermath; 3],
        failed: usize,
        bound: &mut Runner<'_>,
        slots: &AllSlots<'_>,
    ) -> Result<Option<Mismatch>, Error> {
        // Poison changes values, but it does not shuffle them.
        let shuffled = runs[1..].iter().find_map(|run| {
            self.judge.variation(name, &runs[0].outputs, &run.outputs).filter(|m| m.reordered)
        });
        if shuffled.is_some() {
            return Ok(shuffled);
        }
        for _ in 0..RETRIALS {
            let again = self.run(bound, slots, runs[failed].poison).await?;
            let variation = self.judge.variation(name, &runs[failed].outputs, &again.outputs);
            if variation.is_some() {
                return Ok(variation);
            }
        }
        Ok(None)
    }

    async fn run(
        &self,
        runner: &mut Runner<'_>,
        slots: &AllSlots<'_>,
        poison: Poison,
    ) -> Result<Aftermath, Error> {
        runner.run(self.meter, slots, &self.problem.outputs, poison).await
    }
}
