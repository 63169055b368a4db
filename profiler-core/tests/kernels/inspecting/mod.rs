//! `inspect` and the tuner, on snapshots that a watched device takes.

mod command;
mod experiments;
mod findings;
mod replaying;
mod rig;
