//! Recording: calls, batches and query slots go into a log of small records.
//!
//! Nothing here builds a tree or reads a time back. `readback` does that, from the log.
//!
//! The recorder's code and data are usually cold when a frame starts. So rare cases are kept out of
//! line, and large values are built in place.

pub(crate) mod batch;
pub(crate) mod calls;
pub(crate) mod counts;
pub(crate) mod dormant;
pub(crate) mod filter;
pub(crate) mod ledger;
pub(crate) mod log;
pub(crate) mod nudge;
pub(crate) mod pipeline;
pub(crate) mod recorder;
pub(crate) mod site;
pub(crate) mod slots;
#[cfg(target_family = "wasm")]
pub(crate) mod supply;
pub(crate) mod thread;
pub(crate) mod writer;
