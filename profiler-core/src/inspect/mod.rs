//! Replays a snapshot, and explains its kernel.
