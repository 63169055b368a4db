//! Replays a [snapshot](crate::snapshot), says where its kernel's work goes, and tries remedies.
//!
//! ```no_run
//! use gpu_profile::inspect::{self, Inspector};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     inspect::serve();
//!     let inspection = Inspector::new("gpu-profile-snapshots/blur.gpusnap").run()?;
//!     println!("{inspection}");
//!     std::fs::write("blur.html", inspection.to_html())?;
//!     Ok(())
//! }
//! ```
//!
//! All GPU work happens in a child process, the *worker*, so an experiment that crashes or hangs is
//! only a row of the result. [`serve`] lets your program be its own worker.

mod adapter;
mod counting;
mod course;
mod findings;
mod html;
mod inspection;
mod inspector;
mod notes;
mod protocol;
mod status;
mod supervisor;
mod tables;
mod text;
mod variants;
mod verify;
mod worker;

pub use inspection::{
    Agreement, Change, Check, Experiment, Finding, FindingKind, Inspection, Line, Ratio, Roofline,
    Time,
};
pub use inspector::Inspector;
pub use protocol::Error;
pub use worker::serve;
