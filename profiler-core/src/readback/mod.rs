//! From the recorder's log to timelines: timestamps are read back, and the tree is built.
//!
//! Nothing here has a thread. It runs in the user's calls and in wgpu's callbacks, and only a
//! collection that the user asked for polls or submits.

mod align;
mod batches;
pub(crate) mod collect;
pub(crate) mod collector;
pub(crate) mod fetch;
mod intervals;
pub(crate) mod output;
mod paths;
mod plan;
mod probe;
mod ticks;
mod tree;
