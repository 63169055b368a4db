//! Snapshots of dispatches.
