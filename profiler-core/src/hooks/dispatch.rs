//! The hook around a dispatch, for counting shader invocations.

use super::{Probe, Untouched};
use crate::record::invocations;
use crate::wgpu::ComputePass;

/// Chosen for a compute pass.
pub trait CountedPass {
    /// Begins a query, if the pass is being counted.
    #[inline(always)]
    fn __gpu_profile_count<'a, 'e>(&self, pass: &'a mut ComputePass<'e>) -> Counting<'a, 'e> {
        Counting { open: invocations::are_wanted() && invocations::begin(pass), pass }
    }
}

/// Chosen for anything else.
pub trait OtherPass {
    /// Does nothing.
    #[inline(always)]
    fn __gpu_profile_count<T>(&self, other: T) -> Untouched<T> {
        Untouched(Some(other))
    }
}

impl CountedPass for &Probe<ComputePass<'_>> {}
impl<T> OtherPass for Probe<T> {}

/// Ends the query on every way out of the statement.
pub struct Counting<'a, 'e> {
    pass: &'a mut ComputePass<'e>,
    open: bool,
}

impl<'e> Counting<'_, 'e> {
    /// The pass.
    #[inline(always)]
    pub fn get(&mut self) -> &mut ComputePass<'e> {
        self.pass
    }
}

impl Drop for Counting<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.open {
            self.pass.end_pipeline_statistics_query();
        }
    }
}
