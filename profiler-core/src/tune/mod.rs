//! Picks the fastest correct kernel.
//!
//! A [`Tuner`] holds a problem: its buffers and textures, and what the outputs should be. It checks each
//! [`Candidate`] for overruns and wrong results, times those that pass against each other, and
//! returns a [`Report`].
//!
//! ```no_run
//! use gpu_profile::kernel::{Array, Kernel};
//! use gpu_profile::tune::{Candidate, Sweep, Tuner};
//!
//! # fn tune(profiler: &gpu_profile::Profiler, source: &str) -> Result<(), gpu_profile::kernel::Error> {
//! let kernel = Kernel::wgsl(source).work_size([1 << 20]);
//! let sweep = Sweep::new("scale").over("WIDTH", [32, 64, 128, 256]);
//! let report = Tuner::new(profiler)
//!     .input("x", Array::random::<f32>([1 << 20]))
//!     .output("y", Array::unfilled::<f32>([1 << 20]))
//!     .reference(Candidate::kernel("default", kernel.clone()))
//!     .run(&sweep.candidates(|_| kernel.clone()))?;
//! println!("{report}");
//! # Ok(()) }
//! ```

// Only `inspect` compares candidates with a base.
#![cfg_attr(any(not(feature = "inspect"), target_family = "wasm"), allow(dead_code))]

mod arena;
mod cache;
mod candidate;
mod check;
mod display;
mod entrant;
mod judge;
mod mismatch;
mod outputs;
mod pairing;
mod panic;
mod problem;
pub(crate) mod progress;
pub(crate) mod race;
mod rejection;
mod repeats;
mod report;
mod rule;
mod run;
mod runner;
mod schedule;
mod standard;
mod submit;
mod sweep;
mod timing;
mod tolerance;
#[cfg(all(feature = "inspect", not(target_family = "wasm")))]
pub(crate) mod track;
mod tuner;

pub use candidate::Candidate;
pub use mismatch::{Difference, Mismatch};
pub use outputs::Outputs;
pub use rejection::{Overrun, Rejection};
pub use report::{CacheUse, Outcome, Report, Timing};
pub use rule::Compare;
pub use sweep::{Point, Sweep};
pub use tuner::Tuner;
