//! One way of solving the tuner's problem.

use std::collections::BTreeMap;
use std::fmt;

use super::panic::contain;
use crate::kernel::job::Recipe;
use crate::kernel::{Array, Error, Kernel, Setup};
use crate::wgpu::{self, WasmNotSend, WasmNotSendSync};

/// One way of computing the outputs from the inputs: kernels, or a closure that encodes passes.
#[must_use]
pub struct Candidate<'a> {
    pub(super) name: String,
    pub(super) recipe: Recipe<'a>,
    pub(super) scratch: Vec<(String, Array)>,
    pub(super) own_scratch: u64,
    pub(super) constants: BTreeMap<String, f64>,
    pub(super) ignores_lengths: bool,
    version: Option<String>,
}

impl<'a> Candidate<'a> {
    fn new(name: String, recipe: Recipe<'a>) -> Self {
        let constants = match &recipe {
            Recipe::Kernels(kernels) => kernels.iter().flat_map(|k| k.constants.clone()).collect(),
            Recipe::Closure(_) => BTreeMap::new(),
        };
        let (scratch, own_scratch, ignores_lengths, version) = Default::default();
        Self { name, recipe, scratch, own_scratch, constants, ignores_lengths, version }
    }

    /// One kernel.
    pub fn kernel(name: impl Into<String>, kernel: Kernel) -> Self {
        Self::kernels(name, [kernel])
    }

    /// Several kernels that run in order, a pass each.
    pub fn kernels(name: impl Into<String>, kernels: impl IntoIterator<Item = Kernel>) -> Self {
        Self::new(name.into(), Recipe::Kernels(kernels.into_iter().collect()))
    }

    /// Any passes and copies. `prepare` builds what they need and returns the closure that encodes
    /// them. It is called once for the runs that are checked and once for those that are timed, with
    /// different buffers. A panic in either closure rejects the candidate.
    pub fn closure<E>(
        name: impl Into<String>,
        prepare: impl Fn(&mut Setup<'_>) -> Result<E, Error> + WasmNotSendSync + 'a,
    ) -> Self
    where
        E: FnMut(&mut wgpu::CommandEncoder) + WasmNotSend + 'a,
    {
        Self::new(name.into(), Recipe::closure(move |setup| contain(|| prepare(setup))?))
    }

    /// Adds a buffer or texture for this candidate alone. It counts as scratch memory.
    pub fn scratch(mut self, name: impl Into<String>, array: impl Into<Array>) -> Self {
        self.scratch.push((name.into(), array.into()));
        self
    }

    /// Declares scratch memory that the candidate allocates by itself.
    pub fn own_scratch(mut self, bytes: u64) -> Self {
        self.own_scratch = bytes;
        self
    }

    /// Promises that code whose source the tuner does not have never asks a buffer for its length,
    /// through `arrayLength` or `Buffer::size`. Only then do its buffers get red zones.
    pub fn ignores_lengths(mut self, on: bool) -> Self {
        self.ignores_lengths = on;
        self
    }

    /// Stands in the cache's key for code whose source the tuner does not have. Pass the shader's
    /// source, or any text that changes when the code does.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Its name, which must be unique in a run.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn scratch_bytes(&self) -> u64 {
        self.scratch
            .iter()
            .map(|(_, array)| array.size())
            .fold(self.own_scratch, u64::saturating_add)
    }

    /// `None` where a change to its code could not be noticed.
    pub(super) fn fingerprint(&self) -> Option<String> {
        let (kernels, readable) = match &self.recipe {
            Recipe::Kernels(kernels) => (&kernels[..], kernels.iter().all(Kernel::has_source)),
            Recipe::Closure(_) => (&[][..], false),
        };
        let kernels: Vec<_> = kernels.iter().map(Kernel::fingerprint).collect();
        let scratch: Vec<_> =
            self.scratch.iter().map(|(name, a)| (name, a.fingerprint())).collect();
        let all =
            (&self.name, kernels, scratch, self.own_scratch, self.ignores_lengths, &self.version);
        (readable || self.version.is_some()).then(|| format!("{all:?}"))
    }
}

impl fmt::Debug for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Candidate").field("name", &self.name).finish_non_exhaustive()
    }
}
