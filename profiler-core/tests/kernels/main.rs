//! Kernels, the tuner and pipelines, on a real device. Each test runs on both kinds of device.

#![cfg(all(feature = "tune", feature = "pipeline", not(feature = "off")))]
#![allow(clippy::duplicate_mod, reason = "once for each kind of device")]

#[path = "../../src/platform/test_turn.rs"]
mod test_turn;

#[cfg(feature = "cli")]
mod inspecting;

#[path = "."]
mod watched {
    const WATCHED: bool = true;
    mod arguments;
    mod cache;
    mod checking;
    mod common;
    mod comparing;
    mod devices;
    mod ranking;
    mod stages;
    mod structs;
    mod textures;
}

#[path = "."]
mod plain {
    const WATCHED: bool = false;
    mod arguments;
    mod cache;
    mod checking;
    mod common;
    mod comparing;
    mod devices;
    mod ranking;
    mod stages;
    mod structs;
    mod textures;
}
