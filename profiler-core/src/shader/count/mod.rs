//! Rewrites an entry point so that it counts what it does, and reads those counts.

use super::source::Shader;
use crate::timeline::counts::{ShaderCounts, Stage};

/// Which entry point is to count, and where its counts go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub stage: Stage,
    /// `None` is the stage's only entry point, as in wgpu.
    pub entry_point: Option<&'a str>,
    /// The pipeline's overrides.
    pub constants: &'a [(&'a str, f64)],
    /// The group of the one writable storage buffer that takes the counts.
    pub group: u32,
    /// That buffer's binding.
    pub binding: u32,
    /// How many copies of the counters the invocations spread over, so that they seldom wait for
    /// each other. 256 suits a real GPU, and 8 a software driver.
    pub shards: u32,
    /// Whether the device has `SHADER_EARLY_DEPTH_TEST` and the pipeline has no alpha to coverage.
    /// Hidden fragments then go uncounted, unless the shader's own code needs a late depth test.
    pub may_test_depth_early: bool,
}

/// A shader that counts.
#[derive(Debug)]
pub(crate) struct Rewritten {
    /// For `ShaderSource::Naga`. It keeps its overrides, so the pipeline needs the same constants.
    pub module: naga::Module,
    /// The name of the module's only entry point, which is the name that it had.
    pub entry_point: String,
    pub decoder: Decoder,
}

/// Knows the layout of the buffer that one rewritten shader counts into.
#[derive(Debug)]
pub(crate) struct Decoder {}

impl Decoder {
    /// The bytes to bind, a multiple of 4. They must be zeros at first.
    pub fn size(&self) -> u64 {
        4
    }

    /// The counts in `bytes`, which are the first [`size`](Self::size) bytes of the binding.
    ///
    /// Any number of dispatches or draws may have counted into them. The exact counts are their
    /// sum. The sample is of the first dispatch, and is scaled to that sum.
    pub fn decode(&self, _bytes: &[u8]) -> ShaderCounts {
        ShaderCounts::default()
    }
}

/// Rewrites one entry point of `shader`. The error is a reason for `Doubt::NotCounted`.
pub(crate) fn rewrite(_shader: &Shader, _request: &Request<'_>) -> Result<Rewritten, String> {
    Err("shaders cannot be rewritten yet".into())
}
