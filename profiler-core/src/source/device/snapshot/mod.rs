//! Saves a dispatch with all that it reads and writes.
