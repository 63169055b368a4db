//! The outputs that are written as the run goes: the log, a trace, a capture, Tracy and puffin.
//!
//! Each output has a bounded queue, and a thread that formats and writes what comes through it.
//! Where there can be no thread, whoever delivers the results does that. The summary's totals pass
//! through no queue, so they never lack a result.

mod claim;
mod handle;
mod lines;
mod log;
mod outlets;
mod outputs;
mod queue;
mod settings;
mod sink;
mod trace;
#[cfg(any(feature = "tracy", feature = "puffin"))]
mod viewers;

pub(crate) use handle::{complain, has_complained};
pub(crate) use outlets::{LiveOutputs, end_all};
pub(crate) use settings::LogSettings;
pub use settings::{Level, LogOutput, Topic};
