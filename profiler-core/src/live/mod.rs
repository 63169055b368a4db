//! The outputs that are written as the run goes: the log, a trace, a capture, Tracy and puffin.
//!
//! Results go through a bounded queue to a thread that formats and writes them. Where there can be
//! no thread, whoever delivers the results does that.

mod claim;
mod handle;
mod lines;
mod log;
mod outputs;
mod queue;
mod settings;
mod sink;
mod trace;
#[cfg(any(feature = "tracy", feature = "puffin"))]
mod viewers;

pub(crate) use handle::{Live, complain, has_complained};
pub(crate) use settings::LogSettings;
pub use settings::{Level, LogOutput, Topic};
