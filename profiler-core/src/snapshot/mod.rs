//! One dispatch with all that it reads and writes, and its file.
