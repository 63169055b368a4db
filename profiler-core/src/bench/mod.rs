//! Benchmarks on the GPU's clock, through criterion.
