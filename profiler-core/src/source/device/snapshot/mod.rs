//! Takes snapshots of dispatches on a watched device.
//!
//! A device keeps nothing for snapshots until one is first asked for. From then on it notes how its
//! objects are made. When a wanted dispatch comes, its pass is split: the inputs are copied, the
//! dispatch runs in a pass of its own, the outputs are copied, and the program's pass continues.
//!
//! Buffers are copied by a shader, so they need no `COPY_SRC` and stay as the program made them. All of
//! our commands are first **rehearsed** on an encoder that is thrown away, so that none of them can
//! make wgpu reject the program's encoder.

// The browser has no files, so no snapshot is ever taken in it.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

mod copier;
mod copies;
mod creation;
mod files;
mod flight;
mod known;
mod pass;
mod patterns;
mod plan;
mod request;
mod source;
mod taker;

pub(super) use creation::{create_bind_group, create_copyable_texture};
pub(super) use flight::Takes;
pub(super) use pass::{SnapshotPass, Workgroups};
pub(crate) use patterns::Patterns;
pub(crate) use request::Request;
pub(crate) use taker::Snapshots;
