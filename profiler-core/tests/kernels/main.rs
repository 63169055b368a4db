//! Kernels, the tuner and pipelines, on a real device.

#![cfg(all(feature = "tune", feature = "pipeline", not(feature = "off")))]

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
