//! What a bench binary and the process that started it say to each other.
//!
//! Orders are lines on the binary's standard input. Replies are lines of JSON on its standard
//! output, behind [`MARKER`], since the benchmarks may print there too. The two ends may come from
//! different releases, so any change to the messages needs a new marker.

use serde::{Deserialize, Serialize};

use crate::regression::baseline::Benchmark;

/// The environment variable that makes a bench binary a worker. Its value is [`PAIRED`], or an
/// [`Assignment`] as JSON.
pub(crate) const VARIABLE: &str = "GPU_PROFILE_PAIRED";

/// Makes the worker take orders.
pub(crate) const PAIRED: &str = "1";

/// A binary that holds these bytes understands an [`Assignment`].
pub(crate) const COUNTING_MARKER: &str = "<gpu-profile counting protocol 1>";

/// Makes the worker count one benchmark. It replies `Ran` after each iteration, and then `Finished`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    /// The bench target. `None` for any.
    pub target: Option<String>,
    /// A regular expression for the benchmark's name.
    pub pattern: String,
    /// How many benchmarks that match come before it.
    pub skip: usize,
}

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
