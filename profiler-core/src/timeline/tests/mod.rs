//! Merging, evicting and aligning timelines whose times are known.

mod axis;
mod merge;
mod retain;
mod session;
