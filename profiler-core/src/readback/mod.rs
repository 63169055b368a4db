//! From the recorder's log to timelines: timestamps are read back, and the tree is built.
//!
//! All wgpu calls here run in the user's calls and in wgpu's callbacks. They poll or submit only in a
//! collection, or to keep the live outputs complete.

mod align;
mod audit;
mod batches;
mod builder;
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
