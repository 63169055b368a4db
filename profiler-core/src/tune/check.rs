//! Runs a candidate, untimed, to see whether it stays in bounds and gets the right result.
//!
//! It runs three times: once exactly as it will be timed, and once with red zones for each poison.

use std::collections::{BTreeMap, BTreeSet};

use super::arena::{Poison, Slot, Slots, allocate};
use super::compare::{compare, default_tolerance};
use super::{Candidate, Mismatch, Outcome, Overrun, Rejection, Tuner};
use crate::isolation::Isolation;
use crate::kernel::device::{Wait, checked, readback};
use crate::kernel::job::Job;
use crate::kernel::setup::{Buffers, Uses};
use crate::kernel::{Data, Error, Setup, fail};

/// A candidate that passed, ready to be timed.
pub(super) struct Entrant<'c> {
    pub name: &'c str,
    pub job: Job<'c>,
    pub scratch: Slots,
    /// The filled buffers that a run of it changes.
    pub changes: BTreeSet<String>,
}

/// What one run left behind.
struct Run {
    poison: Poison,
    /// The outputs, and the filled buffers that it may have written to.
    contents: BTreeMap<String, Data>,
    overrun: Option<Overrun>,
}

pub(super) struct Checker<'r> {
    pub tuner: &'r Tuner<'r>,
    pub shared: &'r Slots,
    pub expected: BTreeMap<String, Data>,
    /// Keeps the spans of these runs out of the user's timeline.
    pub isolation: &'r Isolation<'r>,
    pub wait: Wait,
}

impl Checker<'_> {
    pub async fn check<'c>(&self, candidate: &'c Candidate<'c>) -> (Outcome, Option<Entrant<'c>>) {
        let mut outcome = Outcome::new(candidate);
        let entrant = self.examine(candidate, &mut outcome).await.unwrap_or_else(|error| {
            outcome.rejection = Some(Rejection::Failed(error));
            None
        });
        (outcome, entrant)
    }

    async fn examine<'c>(
        &self,
        candidate: &'c Candidate<'c>,
        outcome: &mut Outcome,
    ) -> Result<Option<Entrant<'c>>, Error> {
        let (tuner, device) = (self.tuner, self.tuner.profiler.device());
        let mut names: BTreeSet<_> = self.shared.keys().collect();
        if let Some((name, _)) = candidate.scratch.iter().find(|(name, _)| !names.insert(name)) {
            fail!(Binding, "scratch buffer `{name}` has the name of another buffer; rename it");
        }
        let mut scratch =
            allocate(device, &candidate.scratch, self.shared.len(), tuner.seed, tuner.red_zone)
                .await?;
        let slots: BTreeMap<_, _> = self.shared.iter().chain(&scratch).collect();

        let exact: Buffers =
            slots.iter().map(|(&name, slot)| (name.clone(), slot.exact.clone())).collect();
        let mut setup = Setup::new(device, &exact);
        let mut job = candidate.recipe.prepare(&mut setup).await?;

        // Code that we cannot read might take a red zone for part of the array.
        let mut guarded = exact.clone();
        for (name, named) in &mut guarded {
            if candidate.ignores_lengths || !setup.uses.opaque.contains(name) {
                *named = slots[name].guarded.as_ref().unwrap_or(named).clone();
            }
        }
        let mut second = Setup::new(device, &guarded);
        second.compiled = std::mem::take(&mut setup.compiled);
        let mut guarded_job = candidate.recipe.prepare(&mut second).await?;
        outcome.unguarded = second.uses.unguarded.iter().cloned().collect();

        let runs = [
            self.run(&mut job, &slots, &exact, &setup.uses, Poison::Nan).await?,
            self.run(&mut guarded_job, &slots, &guarded, &second.uses, Poison::Nan).await?,
            self.run(&mut guarded_job, &slots, &guarded, &second.uses, Poison::Finite).await?,
        ];
        for name in &tuner.outputs {
            outcome.outputs.insert(name.clone(), runs[0].contents[name].clone());
        }
        outcome.rejection = self.judge(&runs);
        let changed = |(name, data): &(&String, &Data)| {
            slots[name].contents.as_ref().is_some_and(|first| first != *data)
        };
        let changes = runs.iter().flat_map(|run| &run.contents).filter(changed);
        let changes = changes.map(|(name, _)| name.clone()).collect();
        scratch.values_mut().for_each(|slot| slot.guarded = None);
        let entrant = Entrant { name: &candidate.name, job, scratch, changes };
        Ok(outcome.rejection.is_none().then_some(entrant))
    }

    async fn run(
        &self,
        job: &mut Job<'_>,
        slots: &BTreeMap<&String, &Slot>,
        buffers: &Buffers,
        uses: &Uses,
        poison: Poison,
    ) -> Result<Run, Error> {
        let (device, queue) = (self.tuner.profiler.device(), self.tuner.profiler.queue());
        let is_output = |name: &String| self.tuner.outputs.contains(name);
        let involved =
            buffers.iter().filter(|(name, _)| is_output(name) || uses.used.contains(*name));
        let mut reads = Vec::new();
        let commands = checked(device, || {
            let mut encoder = device.create_command_encoder(&Default::default());
            for (name, named) in involved.clone() {
                slots[name].restore(&mut encoder, named);
                slots[name].poison(queue, named, poison);
            }
            self.isolation.record(|| job.encode("check", &mut encoder));
            for (name, named) in involved {
                let written = uses.written.contains(name);
                let wanted = is_output(name) || (written && slots[name].array.is_filled());
                let start = if wanted { 0 } else { named.size };
                let size = if written { named.buffer.size() } else { named.size } - start;
                if size > 0 {
                    let staging = readback(device, size);
                    encoder.copy_buffer_to_buffer(&named.buffer, start, &staging, 0, size);
                    reads.push((name, named.size - start, staging));
                }
            }
            encoder.finish()
        })
        .await?;
        checked(device, || queue.submit([commands])).await?;

        let mut run = Run { poison, contents: BTreeMap::new(), overrun: None };
        for (name, size, staging) in reads {
            let mut words = self.wait.read(device, &staging).await?;
            let red_zone = words.split_off((size / 4) as usize);
            run.overrun = run.overrun.or_else(|| slots[name].overrun(name, red_zone, poison));
            if size > 0 {
                words.shrink_to_fit();
                run.contents.insert(name.clone(), slots[name].array.data_from(words));
            }
        }
        Ok(run)
    }

    fn judge(&self, runs: &[Run; 3]) -> Option<Rejection> {
        let [plain, guarded @ ..] = runs;
        // First, because where a driver clamps indices an overrun also spoils the last element.
        let overruns = guarded.iter().filter_map(|run| run.overrun.as_ref());
        if let Some(overrun) = overruns.max_by_key(|overrun| overrun.count) {
            return Some(Rejection::Overrun(overrun.clone()));
        }
        let mut outputs = self.tuner.outputs.iter();
        let wrong = outputs.clone().find_map(|name| {
            let slot = &self.shared[name];
            let poisoned =
                runs.each_ref().map(|run| (&run.contents[name], slot.poison_bits(run.poison)));
            let unfilled = !slot.array.is_filled();
            let unwritten =
                |i| unfilled && poisoned.iter().all(|(data, bits)| data.bits(i) == *bits);
            self.compare(name, &plain.contents[name], self.expected.get(name), unwritten)
        });
        wrong.map(Rejection::Wrong).or_else(|| {
            let stray = outputs.find_map(|name| {
                let plain = &plain.contents[name];
                let expected = self.expected.get(name).unwrap_or(plain);
                let others = guarded.iter().map(|run| &run.contents[name]);
                let mut changed = others.filter(|found| *found != plain);
                changed.find_map(|found| self.compare(name, found, Some(expected), |_| false))
            });
            stray.map(Rejection::StrayRead)
        })
    }

    fn compare(
        &self,
        name: &str,
        found: &Data,
        expected: Option<&Data>,
        unwritten: impl Fn(usize) -> bool,
    ) -> Option<Mismatch> {
        let tolerance = self.tuner.tolerance.unwrap_or(default_tolerance(found.element_type()));
        compare(name, found, expected, tolerance, unwritten)
    }
}
