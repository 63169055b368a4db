//! What `cargo gpu-profile against` and a bench binary say to each other.
//!
//! Orders are lines on the binary's standard input. Replies are lines of JSON on its standard
//! output, behind [`MARKER`], since the benchmarks may print there too. The two ends may come from
//! different releases, so any change to the messages needs a new marker.

use serde::{Deserialize, Serialize};

use super::baseline::Benchmark;

/// The environment variable that makes a bench binary take orders.
pub(crate) const VARIABLE: &str = "GPU_PROFILE_PAIRED";

/// Also how a binary is known to take orders without being run: it holds these bytes.
pub(crate) const MARKER: &str = "<gpu-profile paired protocol 1>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Run a batch and forget its times.
    Warm,
    /// Run a batch and keep it as a sample.
    Sample,
    /// Hand over the samples and go on to the next benchmark.
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    /// The benchmark of this name is waiting for orders.
    Ready(String),
    /// The batch has run.
    Ran,
    Finished(Box<Benchmark>),
    /// There are no more benchmarks.
    End,
}
