//! From the recorder's log to timelines: timestamps are read back, and the tree is built.
//!
//! Nothing here has a thread. It runs in the user's calls and in wgpu's callbacks, and polls or
//! submits only in a collection, or to keep the live outputs complete.

mod align;
mod audit;
mod batches;
pub(crate) mod collect;
pub(crate) mod collector;
pub(crate) mod fetch;
mod nodes;
pub(crate) mod output;
mod overlap;
mod paths;
mod plan;
mod probe;
mod results;
mod ticks;
mod tree;
