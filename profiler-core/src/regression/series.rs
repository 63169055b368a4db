//! The samples of one place in a benchmark's call tree, as they are stored. Times are nanoseconds.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::counts::stored::Counts;
use crate::timeline::SpanKind;

/// What a row of a report stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RowKind {
    /// A whole benchmark.
    Benchmark,
    /// An annotated function.
    Function,
    /// A compute or render pass.
    Pass,
    /// The dispatches of one pipeline in a pass, on a watched device.
    Kernel,
    /// A copy or a clear, on a watched device.
    Copy,
    /// A debug group or a labelled encoder, on a watched device.
    Group,
    /// The draws of one pipeline in a pass, on a watched device.
    Draw,
    /// A command count of a whole benchmark, such as its uploaded bytes.
    Count,
}

impl RowKind {
    /// A row's name after its kind, as in `kernel blur`.
    pub(super) fn title(self, name: &str) -> String {
        match self {
            Self::Pass if !name.ends_with(" pass") => format!("pass {name}"),
            Self::Kernel => format!("kernel {name}"),
            Self::Draw => format!("pipeline {name}"),
            _ => name.to_owned(),
        }
    }

    pub(super) fn is_call(self) -> bool {
        matches!(self, Self::Benchmark | Self::Function)
    }

    /// Whether it stands for a compute or render pipeline.
    pub(crate) fn is_pipeline(self) -> bool {
        matches!(self, Self::Kernel | Self::Draw)
    }
}

impl From<SpanKind> for RowKind {
    fn from(kind: SpanKind) -> Self {
        match kind {
            SpanKind::Function => Self::Function,
            SpanKind::Pass => Self::Pass,
            SpanKind::Kernel => Self::Kernel,
            SpanKind::Copy => Self::Copy,
            SpanKind::Group => Self::Group,
            SpanKind::Draw => Self::Draw,
        }
    }
}

/// Where a function, or a line of a shader, stands in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The source file, as `file!()` gives it, or a shader module's label.
    pub file: String,
    /// The line, counted from 1. For a function it is that of its name.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Series {
    pub kind: RowKind,
    /// Empty for the whole benchmark.
    pub name: String,
    /// A function's generic arguments, or a pipeline's constants.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub variant: String,
    /// For a pipeline, a hash of its shaders, entry points and constants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shader: Option<String>,
    pub parent: Option<usize>,
    pub location: Option<Location>,
    /// Calls for each iteration.
    pub calls: f64,
    /// The share of the iterations in which it ran, where that is not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub presence: Option<f64>,
    /// Iterations that were left out because timestamps were lost.
    pub lost: u64,
    pub not_measured: Option<String>,
    /// Why the times may leave something out.
    pub partial: Option<String>,
    /// Whether it is a kernel whose every dispatch had timestamps of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub each_dispatch: bool,
    /// The bytes that a function declared, in an iteration in which it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<f64>,
    /// Likewise its floating-point operations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flops: Option<f64>,
    /// For each batch, the typical time of an iteration; `None` where it had no time in that batch.
    pub samples_ns: Vec<Option<f64>>,
    /// For each tenth of the run, the median of its samples. Version 1 has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub medians_ns: Vec<f64>,
    /// For each tenth of the run, the mean of all its iterations, the rare slow ones too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub means_ns: Vec<f64>,
    /// `None` where it did not run in a counting run. Versions 1 and 2 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
}

impl Series {
    pub fn new(kind: RowKind, name: &str, parent: Option<usize>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            variant: String::new(),
            shader: None,
            parent,
            location: None,
            calls: 0.0,
            presence: None,
            lost: 0,
            not_measured: None,
            partial: None,
            each_dispatch: false,
            bytes: None,
            flops: None,
            samples_ns: Vec::new(),
            medians_ns: Vec::new(),
            means_ns: Vec::new(),
            counts: None,
        }
    }

    /// What is wrong with it, in a benchmark of `count` samples.
    pub fn problem(&self, count: usize) -> Option<&'static str> {
        let mut times =
            self.samples_ns.iter().flatten().chain(&self.medians_ns).chain(&self.means_ns);
        if self.samples_ns.len() != count {
            Some("has another number of samples than the benchmark")
        } else if self.kind == RowKind::Count {
            Some("is of a kind that only reports have")
        } else if self.medians_ns.len() != self.means_ns.len() {
            Some("has another number of means than of medians")
        } else if !times.all(is_time) {
            Some("has a sample that is not a positive time")
        } else if self.calls < 0.0 || self.presence.is_some_and(|p| !(0.0..=1.0).contains(&p)) {
            Some("has an impossible number of calls")
        } else {
            None
        }
    }
}

pub(super) fn is_time(nanoseconds: &f64) -> bool {
    (1e-3..1e18).contains(nanoseconds)
}
