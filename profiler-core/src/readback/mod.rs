//! From the recorder's log to timelines: timestamps are read back, and the tree is built.
//!
//! Nothing here has a thread. It runs in the user's calls and in wgpu's callbacks, and polls or
//! submits only in a collection, which the end of a live output is too.

mod align;
mod batches;
pub(crate) mod collect;
pub(crate) mod collector;
pub(crate) mod fetch;
mod intervals;
mod nodes;
pub(crate) mod output;
mod paths;
mod plan;
mod probe;
mod results;
mod ticks;
mod tree;
