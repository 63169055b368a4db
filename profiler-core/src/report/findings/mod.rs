//! Says why a run was slow. Each rule looks for one fault in what one device and its host did.

mod clock;
mod compiling;
mod crowding;
mod finding;
mod hitches;
mod hosting;
mod instances;
mod kinds;
mod launching;
mod repeating;
mod rules;
mod shading;
#[cfg(test)]
mod tests;
mod waiting;

pub use finding::Finding;
pub use kinds::FindingKind;
pub(super) use rules::{device_runs, findings_of};
