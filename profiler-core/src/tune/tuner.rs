//! The builder of a tuning problem.

use std::path::PathBuf;
use std::time::Duration;

use super::candidate::Candidate;
use super::outputs::Outputs;
use super::problem::{Pace, Problem, Rule};
use super::report::Report;
use super::rule::Compare;
use super::run::tune;
use crate::Profiler;
use crate::kernel::replay::Replay;
use crate::kernel::{Array, Data, Element, Error, Kernel};
use crate::platform::sync::lock;
use crate::platform::wait::Wait;
use crate::platform::warm_up;
use crate::snapshot::Snapshot;
use crate::wgpu::WasmNotSendSync;

/// A problem for candidates to solve: its buffers, the right outputs, and how to judge.
///
/// Its runs leave nothing in the profiler's timeline, and do not depend on its pause, filter or
/// sampling.
#[must_use]
pub struct Tuner<'a>(Problem<'a>);

impl<'a> Tuner<'a> {
    /// A tuner for the profiler's device, with no buffers yet.
    pub fn new(profiler: &'a Profiler) -> Self {
        Self(Problem {
            profiler,
            buffers: Vec::new(),
            outputs: Vec::new(),
            expected: Default::default(),
            rules: Default::default(),
            reference: None,
            shown: Default::default(),
            trusting: false,
            tolerance: None,
            red_zone: 256 << 10,
            seed: 0,
            pace: Pace {
                warm_up: warm_up::USUAL,
                budget: Duration::from_secs(1),
                exhaustive: false,
                tie_percent: 0.5,
            },
            progress: true,
            cache: None,
        })
    }

    /// A tuner whose problem is a snapshot, and the snapshot's kernel to make candidates from.
    ///
    /// The buffers have the names of the shader's variables, those that it writes are the outputs,
    /// and the snapshot's kernel is the reference. All of wgpu's runtime checks are on, whatever
    /// the program did; see [`Kernel::runtime_checks`].
    ///
    /// ```no_run
    /// use gpu_profile::snapshot::Snapshot;
    /// use gpu_profile::tune::{Candidate, Sweep, Tuner};
    ///
    /// # fn tune(profiler: &gpu_profile::Profiler, edit: &str) -> Result<(), Box<dyn std::error::Error>> {
    /// let snapshot = Snapshot::load("gpu-profile-snapshots/blur.gpusnap")?;
    /// let (tuner, kernel) = Tuner::from_snapshot(profiler, &snapshot)?;
    /// let mut candidates = Sweep::new("blur").over("UNROLL", [1, 2, 4]).candidates(|_| kernel.clone());
    /// candidates.push(Candidate::kernel("edit", kernel.source(edit)));
    /// println!("{}", tuner.run(&candidates)?);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// When the device lacks a feature or limit that the snapshot needs, or its shader is not valid.
    pub fn from_snapshot(
        profiler: &'a Profiler,
        snapshot: &Snapshot,
    ) -> Result<(Self, Kernel), Error> {
        let Replay { kernel, arrays, outputs } =
            Replay::new(profiler.device(), profiler.queue(), snapshot)?;
        let add = |tuner: Self, (name, array): (String, Array)| match outputs
            .iter()
            .find(|output| output.name == name)
        {
            Some(output) if output.was_rewritten => tuner.output(name, array.blanked()),
            Some(_) => tuner.output(name, array),
            None => tuner.input(name, array),
        };
        let reference = Candidate::kernel(&snapshot.kernel, kernel.clone());
        Ok((arrays.into_iter().fold(Self::new(profiler), add).reference(reference), kernel))
    }

    /// Adds an [`Array`] or a [`Texture`](crate::kernel::Texture) that every run of every candidate
    /// finds with the same contents.
    pub fn input(mut self, name: impl Into<String>, array: impl Into<Array>) -> Self {
        self.0.buffers.push((name.into(), array.into()));
        self
    }

    /// Adds an array or texture whose contents after a run are the result. If it is unfilled, each
    /// value must be written. If it is filled it is an input too, as for work in place.
    pub fn output(mut self, name: impl Into<String>, array: impl Into<Array>) -> Self {
        let name = name.into();
        self.0.outputs.push(name.clone());
        self.input(name, array)
    }

    /// Says what an output should be, from a result of the CPU. Structs are given as `u8`.
    pub fn expect<T: Element>(mut self, output: impl Into<String>, values: &[T]) -> Self {
        self.0.expected.insert(output.into(), Data::new(values));
        self
    }

    /// Takes this candidate's results as right, for each output that [`expect`](Self::expect) does
    /// not cover. It is checked for overruns like the others, but not timed.
    pub fn reference(mut self, candidate: Candidate<'a>) -> Self {
        self.0.reference = Some(candidate);
        self
    }

    /// Says how to compare one output: how closely, which part, and whether order matters.
    pub fn compare(mut self, output: impl Into<String>, how: Compare) -> Self {
        self.0.rules.insert(output.into(), Rule::Compare(how));
        self
    }

    /// Leaves one output to a closure, which returns why it is wrong. The closure gets all the
    /// outputs that were found, and then all that are expected, of which there may be none.
    ///
    /// It is called for each of a candidate's checked runs. What a candidate did not write in an
    /// unfilled output holds something else in each.
    pub fn compare_with(
        mut self,
        output: impl Into<String>,
        verify: impl Fn(&Outputs, &Outputs) -> Result<(), String> + WasmNotSendSync + 'a,
    ) -> Self {
        self.0.rules.insert(output.into(), Rule::Closure(Box::new(verify)));
        self
    }

    /// Lets a candidate win although there is nothing to compare its outputs with. The report says so.
    pub fn trust_outputs(mut self, on: bool) -> Self {
        self.0.trusting = on;
        self
    }

    /// The [relative tolerance](Compare::relative) of every output that has none of its own. At 0,
    /// floats must be equal.
    pub fn tolerance(mut self, relative: f64) -> Self {
        self.0.tolerance = Some(relative);
        self
    }

    /// The size of the red zone after each buffer, 256 KiB by default. 0 turns red zones off.
    pub fn red_zone(mut self, bytes: u64) -> Self {
        self.0.red_zone = bytes;
        self
    }

    /// The seed of random buffers and of the order of runs, 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.seed = seed;
        self
    }

    /// How long the candidates run before any is timed. The default of 500 ms outlasts the rise of
    /// an idle GPU's clocks. It goes on for up to four times as long while their speed still changes.
    pub fn warm_up(mut self, time: Duration) -> Self {
        self.0.pace.warm_up = time;
        self
    }

    /// How long timing may go on after the warm-up, 1 s by default. Six rounds always run.
    pub fn budget(mut self, time: Duration) -> Self {
        self.0.pace.budget = time;
        self
    }

    /// Times every candidate for the whole budget, with none dropped early.
    pub fn exhaustive(mut self, on: bool) -> Self {
        self.0.pace.exhaustive = on;
        self
    }

    /// A candidate is tied with a faster one unless it is shown to be slower by more than this
    /// many percent, 0.5 by default.
    pub fn tie_percent(mut self, percent: f64) -> Self {
        self.0.pace.tie_percent = percent;
        self
    }

    /// Whether to show progress on standard error, where that is a terminal. On by default.
    pub fn progress(mut self, show: bool) -> Self {
        self.0.progress = show;
        self
    }

    /// Keeps choices in this directory, keyed by adapter, driver, sources, shapes and settings.
    pub fn cache(mut self, directory: impl Into<PathBuf>) -> Self {
        self.0.cache = Some(directory.into());
        self
    }

    /// What a buffer holds at the start of each run, to compute the CPU's result from. `None` where
    /// no valid, filled buffer has this name.
    ///
    /// Random structs follow the layout that is known by now: the array's own
    /// [`Layout`](crate::kernel::Layout), or that in the reference's kernels.
    #[must_use]
    pub fn contents(&self, name: &str) -> Option<Data> {
        let array = self.0.array(name)?;
        array.validate(name, self.0.profiler.device()).ok()?;
        let declared = self.0.reference.iter().flat_map(|reference| reference.recipe.layouts());
        let schema = array.schema(name, &Vec::from_iter(declared));
        lock(&self.0.shown).insert(name.to_owned(), schema.layout.clone());
        array.contents(&schema, self.0.seed).ok()?
    }

    /// Checks and times the candidates, which may be just one.
    ///
    /// # Errors
    /// When the problem is not well defined, the reference is rejected or the device fails. A bad
    /// candidate is no error: the report lists it with its reason.
    #[cfg(not(target_family = "wasm"))]
    pub fn run(&self, candidates: &[Candidate<'_>]) -> Result<Report, Error> {
        crate::platform::wait::block_on(tune(&self.0, candidates, Wait::Blocking))
    }

    /// Like [`run`](Self::run), but yields while it waits for the device.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub async fn run_async(&self, candidates: &[Candidate<'_>]) -> Result<Report, Error> {
        tune(&self.0, candidates, Wait::Yielding).await
    }
}

impl std::fmt::Debug for Tuner<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tuner").field("buffers", &self.0.buffers).finish_non_exhaustive()
    }
}
