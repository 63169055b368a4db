//! Runs bench binaries as child processes, for counting runs and for `cargo gpu-profile against`.

pub(crate) mod counter;
pub(crate) mod process;
pub(crate) mod protocol;
pub(crate) mod worker;
