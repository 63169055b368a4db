//! What a benchmark's commands and shaders did in a counting run, and the verdicts on that.

pub(crate) mod census;
pub(super) mod explain;
pub(super) mod merge;
pub(crate) mod stored;
pub(super) mod sums;
pub(super) mod verdicts;
pub(super) mod warnings;
