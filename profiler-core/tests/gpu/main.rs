//! The attribute and the recorder on a real wgpu device.

#![cfg(all(any(feature = "wgpu-30", feature = "wgpu-31"), not(feature = "off")))]

mod collecting;
mod rig;
mod shapes;
