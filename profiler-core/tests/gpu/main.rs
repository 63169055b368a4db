//! The attribute and the recorder on a real wgpu device.

#![cfg(all(any(feature = "wgpu-30", feature = "wgpu-31"), not(feature = "off")))]

mod allocations;
mod collecting;
mod controls;
mod devices;
mod diagnostics;
mod faults;
mod live;
mod marks;
mod model;
mod rig;
mod shapes;
mod stress;
