//! A candidate on its way through a run: first prepared, then checked and ready to be timed.

use std::collections::BTreeSet;

use super::arena::{Slots, allocate};
use super::candidate::Candidate;
use crate::Profiler;
use crate::kernel::job::Job;
use crate::kernel::named::Resources;
use crate::kernel::setup::{Compiled, Uses};
use crate::kernel::{Error, Setup, fail};

/// A candidate that is compiled, and bound to the buffers that it will be timed with.
pub(super) struct Prepared<'c> {
    pub job: Job<'c>,
    pub uses: Uses,
    pub compiled: Compiled,
    pub scratch: Resources,
}

pub(super) async fn prepare<'c>(
    candidate: &'c Candidate<'c>,
    profiler: &Profiler,
    shared: &Resources,
) -> Result<Prepared<'c>, Error> {
    let mut names: BTreeSet<_> = shared.keys().collect();
    if let Some((name, _)) = candidate.scratch.iter().find(|(name, _)| !names.insert(name)) {
        fail!(Binding, "scratch buffer `{name}` has the name of another buffer; rename it");
    }
    let scratch = allocate(profiler.device(), &candidate.scratch).await?;
    let all: Resources = shared.clone().into_iter().chain(scratch.clone()).collect();
    let mut setup = Setup::new(profiler.device(), profiler.queue(), &all);
    let job = candidate.recipe.prepare(&mut setup).await?;
    Ok(Prepared { job, uses: setup.uses, compiled: setup.compiled, scratch })
}

/// A candidate that passed its checks.
pub(super) struct Entrant<'c> {
    pub name: &'c str,
    pub job: Job<'c>,
    pub scratch: Slots,
    /// The filled buffers and textures that a run of it changes.
    pub changes: BTreeSet<String>,
}
