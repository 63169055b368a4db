//! One dispatch with all that it reads and writes, and its file.
//!
//! `GPU_PROFILE_SNAPSHOT='blur*'` makes a watched device save a [`Snapshot`] of each matching
//! kernel. `cargo gpu-profile inspect` replays it, and your own code can read it too:
//!
//! ```no_run
//! use gpu_profile::snapshot::Snapshot;
//!
//! let snapshot = Snapshot::load("gpu-profile-snapshots/blur.gpusnap")?;
//! println!("{} ran {:?} workgroups", snapshot.kernel, snapshot.workgroups);
//! for buffer in &snapshot.buffers {
//!     println!("{}: {} bytes", buffer.label, buffer.contents.before.len());
//! }
//! # Ok::<(), gpu_profile::snapshot::LoadError>(())
//! ```
//!
//! A snapshot holds the program's data, so share it as you would share that data.

mod data;
mod decode;
mod encode;
mod error;
mod file;
pub(crate) mod names;
mod needs;
mod pages;
mod resources;
mod upload;

pub use data::{Layout, MAX_BYTES, Origin, Shader, Snapshot};
pub use error::{LoadError, TakeError, Unsupported};
pub use resources::{Binding, Buffer, Contents, Resource, Texture};
