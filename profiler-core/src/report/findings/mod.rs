//! Says why a run was slow. Each rule looks for one fault in what one device and its host did.

mod clock;
mod compiling;
mod finding;
mod launching;
mod repeating;
mod rules;
mod run;
mod stretches;
mod tally;
#[cfg(test)]
mod tests;
mod waiting;

pub use finding::{Finding, FindingKind};
