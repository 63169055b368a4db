//! Reports on timelines whose times are known.

mod derived;
mod exports;
mod summary;
mod trace;
