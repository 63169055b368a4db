//! The attribute and the recorder, on watched and plain devices in each tier.

#![cfg(all(gpu, not(feature = "off")))]

mod allocations;
mod collecting;
mod controls;
#[cfg(feature = "counts")]
mod counting;
mod devices;
mod diagnostics;
mod endings;
mod faults;
mod harm;
mod live;
mod marks;
mod mirror;
mod model;
mod placing;
mod processes;
mod render_mirror;
mod rig;
mod shapes;
mod snapshots;
mod stress;
#[path = "../../src/platform/test_turn.rs"]
mod test_turn;
mod watched;
