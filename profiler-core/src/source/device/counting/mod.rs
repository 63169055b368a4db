//! Runs rewritten shaders in place of the program's, and reads their counters.
