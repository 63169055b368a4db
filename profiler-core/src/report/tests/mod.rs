//! Reports on timelines whose times are known.

mod summary;
