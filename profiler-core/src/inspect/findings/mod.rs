//! Draws conclusions from the counts and the experiments.

mod counted;
mod measured;

pub(super) use counted::{active, over, waste};
pub(super) use measured::is_undecided;

use super::inspection::{Finding, Inspection};
use crate::shader::reflect::loops::Loop;

/// What the source says, beside the inspection's figures.
#[derive(Debug, Default)]
pub(super) struct Facts {
    pub loops: Vec<Loop>,
    /// The line of the entry point's `@workgroup_size`.
    pub size_line: Option<u32>,
    /// Whether the module has other entry points.
    pub shares_source: bool,
}

/// The findings with the greatest measured gain first, and then those from the counts.
pub(super) fn find(inspection: &Inspection, facts: &Facts) -> Vec<Finding> {
    let mut findings = measured::runtime_checks(inspection, &facts.loops, facts.shares_source);
    let size = measured::faster_size(inspection).or_else(|| counted::small_workgroups(inspection));
    let sizes = size.into_iter().chain(counted::few_workgroups(inspection));
    findings.extend(counted::waste(inspection));
    findings.extend(sizes.map(|finding| Finding { line: facts.size_line, ..finding }));
    findings.sort_by(|a, b| b.gain.unwrap_or(0.0).total_cmp(&a.gain.unwrap_or(0.0)));
    findings
}
