//! Baselines, their comparison and the gate. Nothing here knows of wgpu.
//!
//! `cargo bench` and `cargo gpu-profile` do all of this for you. Use it directly to judge saved runs
//! in a program of your own:
//!
//! ```no_run
//! use gpu_profile::regression::{Baseline, Format, Gate};
//!
//! let gate: Gate = "2%, sort/*=5%".parse()?;
//! let report = gate.judge(&Baseline::load("main.json")?, &Baseline::load("branch.json")?);
//! for cause in report.causes() {
//!     println!("{cause}");
//! }
//! println!("{}", report.render(Format::Markdown));
//! # Ok::<(), gpu_profile::regression::Error>(())
//! ```

// Part of this module serves only the bench harness, and part only the command.
#![cfg_attr(not(all(gpu, feature = "criterion", feature = "cli")), allow(dead_code))]

pub(crate) mod baseline;
mod blame;
mod by_time;
mod capture;
mod cause;
mod compare;
mod conclusion;
pub(crate) mod conditions;
pub(crate) mod counts;
pub(crate) mod coverage;
mod error;
pub(crate) mod estimate;
pub(crate) mod file;
pub(crate) mod gate;
mod judge;
mod labels;
mod launch;
mod lineup;
mod notices;
mod places;
pub(crate) mod rare;
pub(crate) mod remote;
mod render;
mod report;
mod roof;
mod row;
pub(crate) mod series;
pub(crate) mod stats;
pub(crate) mod store;
pub(crate) mod tally;
#[cfg(any(feature = "criterion", feature = "cli"))]
pub(crate) mod terminal;
#[cfg(test)]
mod tests;
mod timing;
mod wording;

pub use baseline::Baseline;
pub use cause::Cause;
pub use error::Error;
pub use gate::Gate;
pub use render::Format;
pub use report::{Outcome, Report};
pub use row::{Amount, Basis, Change, Figure, Row, Verdict};
pub use series::{Location, RowKind};
