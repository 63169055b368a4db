//! Counting runs.
