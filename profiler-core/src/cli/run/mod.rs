//! `run`, `test` and `bench`, which profile a program that has not been edited for it.
//!
//! The command starts cargo with itself as `RUSTC_WRAPPER`. Where cargo compiles wgpu, the wrapper
//! compiles a changed copy and the profiler instead. The program then streams captures into a folder,
//! from which the command makes its report.

mod cargo_args;
mod child;
mod config;
mod graph;
mod launch;
mod options;
mod results;
mod setup;
mod wrapper;

pub(super) use launch::launch;
pub(super) use options::{Profiling, set_cargos_apart};
pub(super) use setup::Setup;
pub(super) use wrapper::wrap_rustc;
