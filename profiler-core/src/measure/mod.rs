//! Submits the tools' own work, collects its spans and reads their times.
//!
//! The benchmarks, the tuner, pipelines and the peaks all measure through a [`Meter`].
#![allow(dead_code, unused_imports, reason = "each tool uses its own part")]

mod meter;
pub(crate) mod peaks;
mod reading;
mod refusal;

pub(crate) use meter::{Meter, encode};
pub(crate) use reading::Reading;
pub(crate) use refusal::{Refusal, catch};
