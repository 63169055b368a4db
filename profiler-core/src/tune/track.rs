//! The tuner's steps one by one, for `inspect`: restore and run, compare, and race.
//!
//! `inspect` judges by other rules than the tuner. A kernel may vary or be wrong and still be
//! timed, and each is compared with the original and not with the fastest.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::arena::{Poison, Slots, allocate, fill};
use super::candidate::Candidate;
use super::entrant::{Entrant, Prepared, prepare};
use super::mismatch::Mismatch;
use super::outputs::Outputs;
use super::problem::Pace;
use super::race::Paired;
use super::rule::Compare;
use super::runner::{AllSlots, Runner};
use super::schedule::Schedule;
use super::standard::Standard;
use super::timing::Timer;
use crate::kernel::job::Job;
use crate::kernel::named::Resources;
use crate::kernel::setup::Uses;
use crate::kernel::{Array, Data, Dispatch, Error, Kernel};
use crate::measure::Meter;
use crate::platform::wait::{Instant, Wait, block_on};
use crate::platform::warm_up;
use crate::{Profiler, Reason};

/// A race that is undecided goes on for at most this many further budgets.
const PROLONGATIONS: usize = 3;

/// Filled buffers and textures on a device, for kernels to run on.
pub(crate) struct Track<'p> {
    meter: Meter<'p>,
    shared: Resources,
    slots: Slots,
}

/// A kernel that is compiled and bound to a [`Track`].
#[derive(Clone)]
pub(crate) struct Contestant {
    dispatches: Vec<Dispatch>,
    uses: Uses,
    scratch: Slots,
    /// What its runs were seen to change.
    changes: BTreeSet<String>,
}

/// What some outputs should be.
pub(crate) struct Expectation<'t> {
    slots: &'t Slots,
    expected: Outputs,
    /// A standard takes long to make, and only outputs whose bits differ need one.
    standards: BTreeMap<String, OnceCell<Standard<'t>>>,
}

fn fill_as_given(profiler: &Profiler, resources: &Resources) -> Result<Slots, Error> {
    block_on(fill(profiler, resources, 0, 0, |name, array| {
        let schema = array.schema(name, []);
        array.contents(&schema, 0).map(|contents| (schema, contents))
    }))
}

impl<'p> Track<'p> {
    pub fn new(profiler: &'p Profiler, arrays: &[(String, Array)]) -> Result<Self, Error> {
        let shared = block_on(allocate(profiler.device(), arrays))?;
        let slots = fill_as_given(profiler, &shared)?;
        Ok(Self { meter: Meter::new(profiler, Wait::Blocking), shared, slots })
    }

    /// From now on, runs find this buffer or texture [blanked](Array::blanked).
    pub fn blank(&mut self, name: &str) -> Result<(), Error> {
        if let Some(slot) = self.slots.get_mut(name)
            && let Some(contents) = slot.exact.array.blanked().contents(&slot.schema, 0)?
        {
            slot.refill(self.meter.profiler(), contents);
        }
        Ok(())
    }

    /// Compiles and binds `kernel`, which may also use the buffers in `scratch`.
    pub fn enter(
        &self,
        kernel: &Kernel,
        scratch: Vec<(String, Array)>,
    ) -> Result<Contestant, Error> {
        let profiler = self.meter.profiler();
        let mut candidate = Candidate::kernel("", kernel.clone());
        candidate.scratch = scratch;
        let Prepared { job, mut uses, scratch, .. } =
            block_on(prepare(&candidate, profiler, &self.shared))?;
        let Job::Kernels(dispatches) = job else { unreachable!("the candidate is a kernel") };
        uses.used.extend(scratch.keys().cloned());
        let scratch = fill_as_given(profiler, &scratch)?;
        Ok(Contestant { dispatches, uses, scratch, changes: BTreeSet::new() })
    }

    /// The same kernel, with a copy of so many bytes before each timed run to empty the caches.
    pub fn chilled(&self, contestant: &Contestant, bytes: u32) -> Result<Contestant, Error> {
        let (profiler, name) = (self.meter.profiler(), "the cache's filler".to_owned());
        let filler = [(name.clone(), Array::zeros::<u32>([bytes / 4]))];
        let scratch = fill_as_given(profiler, &block_on(allocate(profiler.device(), &filler))?)?;
        let mut chilled = Contestant { scratch, ..contestant.clone() };
        // What a run reads and changes is restored before the next.
        chilled.uses.read.insert(name.clone());
        chilled.changes.insert(name);
        Ok(chilled)
    }

    /// Runs it once from the first contents, and reads the `outputs` back.
    pub fn run(&self, contestant: &mut Contestant, outputs: &[String]) -> Result<Outputs, Error> {
        let Contestant { dispatches, uses, scratch, changes } = contestant;
        let slots: AllSlots<'_> = self.slots.iter().chain(&*scratch).collect();
        let resources =
            slots.iter().map(|(&name, slot)| (name.clone(), slot.exact.clone())).collect();
        let mut runner =
            Runner { job: Job::Kernels(dispatches.clone()), uses: uses.clone(), resources };
        let aftermath = block_on(runner.run(&self.meter, &slots, outputs, Poison::Nan))?;
        // The spans of untimed runs would otherwise hold on to their queries.
        self.meter.collect_blocking()?;
        changes.extend(aftermath.changes);
        Ok(aftermath.outputs)
    }

    /// The first contents of these outputs.
    pub fn first_contents(&self, outputs: &[String]) -> Outputs {
        let first = |name: &String| Some((name.clone(), self.slots.get(name)?.contents.clone()?));
        Outputs(outputs.iter().filter_map(first).collect())
    }

    pub fn expect(&self, expected: Outputs) -> Expectation<'_> {
        let standards = expected.0.keys().map(|name| (name.clone(), OnceCell::new())).collect();
        Expectation { slots: &self.slots, expected, standards }
    }

    /// Times the contestants in shuffled rounds, and compares each with the first. The race goes on
    /// past its budget while one of them `is_undecided`.
    pub fn race(
        &self,
        contestants: &[&Contestant],
        budget: Duration,
        is_undecided: impl Fn(&Paired) -> bool,
        show: impl Fn(&'static str, f64, &str),
    ) -> Result<Vec<Result<Paired, Reason>>, Error> {
        let (profiler, device) = (self.meter.profiler(), self.meter.profiler().device_info());
        // A copy between two runs disturbs the caches, so what no kernel reads is not restored.
        let read: BTreeSet<_> = contestants.iter().flat_map(|it| it.uses.read.clone()).collect();
        let names: Vec<_> = (0..contestants.len()).map(|index| index.to_string()).collect();
        let entrants = (contestants.iter().zip(&names))
            .map(|(it, name)| {
                let changes = it.changes.intersection(&read).cloned().collect();
                let job = Job::Kernels(it.dispatches.clone());
                Entrant { name, job, scratch: it.scratch.clone(), changes }
            })
            .collect();
        // A processor has no clock that rises as slowly as a GPU's.
        let warm_up = if device.software { Duration::ZERO } else { warm_up::USUAL };
        let pace = Pace { warm_up, budget, exhaustive: true, tie_percent: 0.0 };
        let mut schedule = Schedule::new(contestants.len(), pace, 0, &device);
        let (mut timer, began) =
            (Timer::new(profiler, &self.slots, entrants, Wait::Blocking), Instant::now());
        for _ in 0..=PROLONGATIONS {
            block_on(timer.follow(&mut schedule, began, &show))?;
            if !schedule.versus_first().iter().flatten().any(&is_undecided) {
                break;
            }
            schedule.prolong();
        }
        Ok(schedule.versus_first())
    }
}

impl Contestant {
    pub fn workgroups(&self) -> [u32; 3] {
        self.dispatches[0].grid.groups
    }
}

impl Expectation<'_> {
    /// Whether `found` has the expected bits.
    pub fn is_identical(&self, found: &Outputs) -> bool {
        found.0 == self.expected.0
    }

    /// How each output of `found` is wrong, by the tuner's default tolerances.
    pub fn mismatches(&self, found: &Outputs) -> Vec<Mismatch> {
        let compare = |(name, expected): (&String, &Data)| {
            let found = found.0.get(name).filter(|found| *found != expected)?;
            let schema = &self.slots[name].schema;
            let standard = || Standard::new(schema, expected.clone(), &Compare::new(), None, None);
            self.standards[name].get_or_init(standard).compare(found, |_, _| false)
        };
        self.expected.0.iter().filter_map(compare).collect()
    }
}
