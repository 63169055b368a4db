//! The command as `RUSTC_WRAPPER`. Most crates go to rustc as they are.
//!
//! | Crate | Is compiled |
//! |---|---|
//! | wgpu | as a changed copy, the profiler, and a facade that has cargo's file name |
//! | naga, if the command has marked it | with its writer of WGSL |
//! | the program's own gpu-profile | so that the changed wgpu calls it |
//! | a crate above wgpu | with a gpu-profile that records, if cargo's has no wgpu |

mod dispatch;
mod edits;
mod fitting;
mod injection;
mod invocation;
mod own;
mod sources;
mod support;

pub(in crate::cli) use dispatch::wrap_rustc;
