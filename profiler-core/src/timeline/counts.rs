//! What shaders did in a counting run.

use std::sync::Arc;

use super::data::PathRef;
use super::metric::Metrics;

/// The stage of a pipeline that a shader runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stage {
    Compute,
    Vertex,
    Fragment,
}

/// The text that a shader's line numbers refer to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SourceText {
    /// The module's label, such as `stir.wgsl`, or else the name of the kernel.
    pub name: String,
    pub text: String,
    /// Whether naga wrote `text`, because the program handed over no source text.
    pub is_generated: bool,
}

/// Why counts are missing, or cannot be compared exactly.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    /// The shader ran as it is, for this reason.
    NotCounted(String),
    /// The same work gave other counts in another run, as a spin wait does.
    Varies,
    /// An invocation reached llvmpipe's cap on the rounds of loops, where the driver ends them.
    LoopCap,
}

/// The bytes that a shader asked for through one binding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct BindingBytes {
    pub group: u32,
    pub binding: u32,
    /// The name of the shader's variable.
    pub name: String,
    pub read: u64,
    pub written: u64,
    /// The size of what was bound, added up over the runs. 0 where that is unknown.
    pub bound: u64,
}

/// What one entry point did, wherever it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShaderCounts {
    pub totals: Metrics,
    /// Sorted by line. Lines count from 1, and 0 holds the costs that have no place in the source.
    pub lines: Vec<(u32, Metrics)>,
    pub bindings: Vec<BindingBytes>,
    pub doubt: Option<Doubt>,
}

/// The counts of one stage of a pipeline, at one place in the call tree.
#[derive(Clone, Debug)]
pub(crate) struct Counted {
    /// The `id` of the device, not its index.
    pub device: u64,
    /// The path of the kernel's or the render pipeline's spans.
    pub path: PathRef,
    pub stage: Stage,
    pub source: Arc<SourceText>,
    /// How many dispatches or draws `counts` covers.
    pub runs: u64,
    pub counts: ShaderCounts,
}
