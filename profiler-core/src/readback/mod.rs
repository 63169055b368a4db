//! From the recorder's log to timelines: timestamps are read back, and the tree is built.
//!
//! Every wgpu call here runs in the program's own calls or in wgpu's callbacks. It polls or submits
//! only in a collection, or to keep the live outputs complete. The rest runs on the `builder` thread.

mod align;
mod audit;
mod batches;
mod builder;
pub(crate) mod collect;
pub(crate) mod collector;
pub(crate) mod fetch;
mod intervals;
mod nodes;
pub(crate) mod output;
mod overlap;
mod paths;
mod plan;
mod probe;
mod results;
mod ticks;
mod tree;
