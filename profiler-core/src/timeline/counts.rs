//! What shaders did in a counting run.

use std::fmt;
use std::sync::Arc;

use super::data::PathRef;
use super::metric::Metrics;
use super::stats::add;
use super::totals::{KnownRows, Purpose, Totals};
use crate::platform::collections::Map;

/// The stage of a pipeline that a shader runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// A kernel.
    Compute,
    /// A render pipeline's vertex shader.
    Vertex,
    /// A render pipeline's fragment shader.
    Fragment,
}

impl Stage {
    /// Its name in lower case, as reports give it.
    #[must_use]
    pub fn key(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
        }
    }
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
#[non_exhaustive]
pub enum Doubt {
    /// The shader ran as it is, for this reason.
    NotCounted(String),
    /// The same work gave other counts in another run, as a spin wait does.
    Varies,
    /// An invocation reached llvmpipe's cap on the rounds of loops, where the driver ends them.
    LoopCap,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCounted(why) => write!(f, "not counted: {why}"),
            Self::Varies => {
                f.write_str("its counts vary from run to run, as those of a spin wait do")
            }
            Self::LoopCap => {
                f.write_str("its loops reached the number of rounds at which llvmpipe ends them")
            }
        }
    }
}

/// The bytes that a shader asked for through one binding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BindingBytes {
    /// The number in `@group`.
    pub group: u32,
    /// The number in `@binding`.
    pub binding: u32,
    /// The name of the shader's variable.
    pub name: String,
    /// The bytes that it asked to read, whether or not a cache had them.
    pub read: u64,
    /// The bytes that it wrote.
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

impl ShaderCounts {
    /// Adds what the same entry point did in other runs. Of two doubts, the graver one stays.
    pub fn merge(&mut self, other: &Self) {
        self.totals.merge(&other.totals);
        for (line, metrics) in &other.lines {
            match self.lines.binary_search_by_key(line, |known| known.0) {
                Ok(at) => self.lines[at].1.merge(metrics),
                Err(at) => self.lines.insert(at, (*line, metrics.clone())),
            }
        }
        for new in &other.bindings {
            let is_same = |known: &&mut BindingBytes| {
                (known.group, known.binding) == (new.group, new.binding)
            };
            let Some(known) = self.bindings.iter_mut().find(is_same) else {
                self.bindings.push(new.clone());
                continue;
            };
            add(&mut known.read, new.read);
            add(&mut known.written, new.written);
            let is_known = known.bound > 0 && new.bound > 0;
            known.bound = if is_known { known.bound.saturating_add(new.bound) } else { 0 };
        }
        self.doubt = self.doubt.take().into_iter().chain(other.doubt.clone()).min();
    }
}

impl Counted {
    /// One entry for each device, place and stage of `all`, in the order in which they first came.
    pub fn joined(all: &[Self]) -> Vec<Self> {
        let (mut places, mut known) = (Totals::default(), KnownRows::default());
        let mut index = Map::default();
        let mut joined: Vec<Self> = Vec::new();
        for next in all {
            let place = places.row_of(0, &next.path, Purpose::Summary, &mut known);
            let at = *index.entry((next.device, place, next.stage)).or_insert(joined.len());
            match joined.get_mut(at) {
                Some(sum) => {
                    add(&mut sum.runs, next.runs);
                    sum.counts.merge(&next.counts);
                }
                None => joined.push(next.clone()),
            }
        }
        joined
    }
}
