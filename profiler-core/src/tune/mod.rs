//! Picks the fastest correct kernel.
