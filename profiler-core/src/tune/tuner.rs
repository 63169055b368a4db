//! A tuning problem and its settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::{Candidate, Report};
use crate::Profiler;
use crate::kernel::device::Wait;
use crate::kernel::{Array, Data, Element, Error};

/// A problem for candidates to solve: its buffers, the right outputs, and how to judge.
///
/// Its runs leave nothing in the profiler's timeline, and do not depend on its pause, filter or
/// sampling.
#[must_use]
pub struct Tuner<'a> {
    pub(super) profiler: &'a Profiler,
    pub(super) buffers: Vec<(String, Array)>,
    pub(super) outputs: Vec<String>,
    pub(super) expected: BTreeMap<String, Data>,
    pub(super) reference: Option<Candidate<'a>>,
    pub(super) trusting: bool,
    pub(super) tolerance: Option<f64>,
    pub(super) red_zone: u64,
    pub(super) seed: u64,
    pub(super) warm_up: Duration,
    pub(super) budget: Duration,
    pub(super) exhaustive: bool,
    pub(super) tie_percent: f64,
    pub(super) progress: bool,
    pub(super) cache: Option<PathBuf>,
}

impl<'a> Tuner<'a> {
    /// A tuner for the profiler's device, with no buffers yet.
    pub fn new(profiler: &'a Profiler) -> Self {
        Self {
            profiler,
            buffers: Vec::new(),
            outputs: Vec::new(),
            expected: BTreeMap::new(),
            reference: None,
            trusting: false,
            tolerance: None,
            red_zone: 256 << 10,
            seed: 0,
            warm_up: Duration::from_millis(500),
            budget: Duration::from_secs(1),
            exhaustive: false,
            tie_percent: 0.5,
            progress: true,
            cache: None,
        }
    }

    /// Adds a buffer that every run of every candidate finds with the same contents.
    pub fn input(mut self, name: impl Into<String>, array: Array) -> Self {
        self.buffers.push((name.into(), array));
        self
    }

    /// Adds a buffer whose contents after a run are the result. If it is unfilled, each element must
    /// be written. If it is filled it is an input too, as for work in place.
    pub fn output(mut self, name: impl Into<String>, array: Array) -> Self {
        let name = name.into();
        self.outputs.push(name.clone());
        self.input(name, array)
    }

    /// Says what an output should be, from a result of the CPU.
    pub fn expect<T: Element>(mut self, output: impl Into<String>, values: &[T]) -> Self {
        self.expected.insert(output.into(), Data::new(values));
        self
    }

    /// Takes this candidate's results as right, for each output that [`expect`](Self::expect) does
    /// not cover. It is checked for overruns like the others, but not timed.
    pub fn reference(mut self, candidate: Candidate<'a>) -> Self {
        self.reference = Some(candidate);
        self
    }

    /// Lets candidates compete although there is nothing to compare their outputs with.
    pub fn trust_outputs(mut self, on: bool) -> Self {
        self.trusting = on;
        self
    }

    /// Floats differ where `|a - b| / (max(|a|, |b|) + 1)` reaches this; at 0 they must be equal.
    /// The default is 1e-4 for `f32` and 1e-2 for `f16`. Integers must always be equal.
    pub fn tolerance(mut self, relative: f64) -> Self {
        self.tolerance = Some(relative);
        self
    }

    /// The size of the red zone after each buffer, 256 KiB by default. 0 turns red zones off.
    pub fn red_zone(mut self, bytes: u64) -> Self {
        self.red_zone = bytes;
        self
    }

    /// The seed of random buffers and of the order of runs, 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// How long the candidates run before any is timed. The default of 500 ms outlasts the rise of
    /// an idle GPU's clocks.
    pub fn warm_up(mut self, time: Duration) -> Self {
        self.warm_up = time;
        self
    }

    /// How long timing may go on after the warm-up, 1 s by default. Six rounds always run.
    pub fn budget(mut self, time: Duration) -> Self {
        self.budget = time;
        self
    }

    /// Times every candidate for the whole budget, with none dropped early.
    pub fn exhaustive(mut self, on: bool) -> Self {
        self.exhaustive = on;
        self
    }

    /// A candidate is tied with a faster one unless it is shown to be slower by more than this
    /// many percent, 0.5 by default.
    pub fn tie_percent(mut self, percent: f64) -> Self {
        self.tie_percent = percent;
        self
    }

    /// Whether to show progress on standard error, where that is a terminal. On by default.
    pub fn progress(mut self, show: bool) -> Self {
        self.progress = show;
        self
    }

    /// Keeps choices in this directory, keyed by adapter, driver, sources, shapes and settings.
    pub fn cache(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cache = Some(directory.into());
        self
    }

    /// What a buffer holds at the start of each run, to compute the CPU's result from. `None` where
    /// no valid, filled buffer has this name.
    #[must_use]
    pub fn contents(&self, name: &str) -> Option<Data> {
        let (_, array) = self.buffers.iter().find(|(known, _)| known == name)?;
        array.validate(name, &self.profiler.device().limits()).ok()?;
        array.contents(name, self.seed)
    }

    /// Checks and times the candidates, which may be just one.
    ///
    /// # Errors
    /// When the problem is not well defined, the reference is rejected or the device fails. A bad
    /// candidate is no error: the report lists it with its reason.
    #[cfg(not(target_family = "wasm"))]
    pub fn run(&self, candidates: &[Candidate<'_>]) -> Result<Report, Error> {
        crate::kernel::device::block_on(self.tune(candidates, Wait::Blocking))
    }

    /// Like [`run`](Self::run), but yields while it waits for the device.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub async fn run_async(&self, candidates: &[Candidate<'_>]) -> Result<Report, Error> {
        self.tune(candidates, Wait::Yielding).await
    }
}

impl std::fmt::Debug for Tuner<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tuner").field("buffers", &self.buffers).finish_non_exhaustive()
    }
}
