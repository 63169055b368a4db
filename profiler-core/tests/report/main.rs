//! Reports on what a real wgpu device recorded.

#![cfg(all(gpu, not(feature = "off")))]

mod findings;
mod host;
mod outputs;
mod program;
mod recorded;
mod runs;
#[path = "../../src/platform/test_turn.rs"]
mod test_turn;
