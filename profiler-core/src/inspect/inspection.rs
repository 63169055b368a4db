//! What an inspection found, as plain data. The JSON has the names of these fields.

use serde::{Deserialize, Serialize};

use crate::timeline::Metrics;

/// What an [`Inspector`](super::Inspector) found. It displays as text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The kernel's name.
    pub kernel: String,
    /// The adapter, backend and wgpu version that replayed it.
    pub device: String,
    /// Whether that driver runs on the CPU, so that its times say little about a GPU.
    pub software: bool,
    /// How the replay's output agrees with the saved one.
    pub replay: Check,
    /// The GPU time of one run. `None` if it was not measured, and a note then says why.
    pub time: Option<Time>,
    /// The invocations in a workgroup.
    pub workgroup_size: [u32; 3],
    /// The number of workgroups.
    pub workgroups: [u32; 3],
    /// The bytes of workgroup memory that each workgroup has.
    pub workgroup_memory: u64,
    /// The bytes of all buffers and textures that were bound.
    pub bound_bytes: u64,
    /// What the dispatch did. It is empty if the kernel could not be counted, and a note then says why.
    #[serde(with = "by_key")]
    pub counts: Metrics,
    /// Its place under the device's peak rates.
    pub roofline: Option<Roofline>,
    /// The WGSL that the lines refer to.
    pub source: String,
    /// Whether naga wrote the source, because the program gave wgpu no WGSL.
    pub is_translated: bool,
    /// The lines that did any work, in order.
    pub lines: Vec<Line>,
    /// The variants that were tried.
    pub experiments: Vec<Experiment>,
    /// What makes the kernel slow, with those first whose gain was measured.
    pub findings: Vec<Finding>,
    /// What was not measured and why, and what a reader needs to judge the figures.
    pub notes: Vec<String>,
}

/// How an output agrees with what it should be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Agreement {
    /// Every bit is the same.
    Identical,
    /// Floats differ within the tuner's default tolerance.
    Close,
    /// It has the same elements in another order, and the original's order varies too.
    Reordered,
    /// The original's output varies from run to run, so a difference proves nothing.
    Varies,
    /// The dispatch changes no output, so agreement proves nothing.
    Unproven,
    /// It is wrong.
    Differs,
    /// The kernel did not compile, crashed or hung.
    #[default]
    Failed,
}

impl Agreement {
    /// Whether the output was shown to be right.
    #[must_use]
    pub fn is_right(self) -> bool {
        matches!(self, Self::Identical | Self::Close | Self::Reordered)
    }
}

/// The result of checking an output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// The verdict.
    pub agreement: Agreement,
    /// Where the output differs, or why the kernel failed.
    pub detail: Option<String>,
}

/// The GPU time of one run of the kernel, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Time {
    /// The median of runs that follow each other.
    pub median_ns: f64,
    /// The 95% interval of that median.
    pub interval_ns: [f64; 2],
    /// How many runs were timed.
    pub samples: usize,
    /// The median of runs that find the caches emptied. A software driver has none.
    pub cold_ns: Option<f64>,
    /// The time of the saved dispatch in the program, if that ran on the same real GPU.
    pub in_program_ns: Option<f64>,
}

/// The kernel's rates beside the highest that the device reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Roofline {
    /// The kernel's flops in a second.
    pub flops_per_second: f64,
    /// The bytes of storage buffers that it reads and writes in a second. A binding counts with at
    /// most its size each way, since repeated accesses may come from a cache.
    pub bytes_per_second: f64,
    /// The device's peak for `f32`.
    pub peak_flops_per_second: f64,
    /// The device's peak bandwidth.
    pub peak_bytes_per_second: f64,
}

impl Roofline {
    /// The kernel's shares of the peak arithmetic and of the peak bandwidth.
    pub(super) fn shares(&self) -> [f64; 2] {
        [
            self.flops_per_second / self.peak_flops_per_second,
            self.bytes_per_second / self.peak_bytes_per_second,
        ]
    }
}

/// What one line of the source did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// Its number, from 1. Line 0 holds the costs that have no place in the source.
    pub line: u32,
    /// Its fraction of the kernel's work, which is a model made from the counts and no time.
    pub share: f64,
    /// Its counts.
    #[serde(with = "by_key")]
    pub counts: Metrics,
}

/// What an [`Experiment`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    /// wgpu does not bound loops.
    LoopBounding,
    /// wgpu does not check indices.
    BoundsChecks,
    /// wgpu does not zero workgroup memory.
    Zeroing,
    /// wgpu does none of those three.
    AllChecks,
    /// The workgroups have another size.
    WorkgroupSize,
    /// The shader is the user's edit.
    Shader,
    /// Constants have other values.
    Constants,
}

/// A variant's time over the original's, from rounds in which both ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ratio {
    /// The median. Below 1 the variant is faster.
    pub median: f64,
    /// The 99.9% interval of the median. With under 13 rounds it is their range.
    pub interval: [f64; 2],
}

/// One variant of the kernel, run on the same data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Experiment {
    /// Such as `without loop bounding`.
    pub name: String,
    /// What it changes.
    pub change: Change,
    /// How its output agrees with the original's.
    pub output: Check,
    /// `None` if it was not timed.
    pub ratio: Option<Ratio>,
    /// The number of workgroups that it ran with, where that is not the original's.
    pub workgroups: Option<[u32; 3]>,
    /// The counts of an edited shader. They are empty for the other experiments.
    #[serde(with = "by_key")]
    pub counts: Metrics,
    /// What those counts show of an edited shader, on its own lines.
    pub findings: Vec<Finding>,
}

/// The class of a [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// Neighbouring lanes reach addresses that lie far apart.
    Uncoalesced,
    /// Lanes wait for the same bank of workgroup memory.
    BankConflicts,
    /// Lanes are idle while their neighbours take another path.
    Divergence,
    /// Lanes wait for each other's atomics at one address.
    ContendedAtomics,
    /// There are too few workgroups to fill a GPU.
    FewWorkgroups,
    /// The workgroups are too small, or another size is faster.
    WorkgroupSize,
    /// wgpu's loop bounding, bounds checks or zeroing take much of the time.
    RuntimeChecks,
}

/// One reason why the kernel is slow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its class.
    pub kind: FindingKind,
    /// The line of the shader, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What was counted or timed.
    pub evidence: String,
    /// What to do.
    pub remedy: String,
    /// The code of the remedy.
    pub code: Option<String>,
    /// How many times as fast the kernel ran with the remedy. `None` unless that was measured.
    pub gain: Option<f64>,
}

impl Inspection {
    /// The inspection as JSON, with the names of its fields. Counts are under their
    /// [keys](crate::timeline::Metric::key).
    #[must_use]
    #[allow(clippy::missing_panics_doc, reason = "all keys are strings")]
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all keys are strings") + "\n"
    }
}

mod by_key {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serializer};

    use crate::timeline::{Metric, Metrics};

    pub fn serialize<S: Serializer>(metrics: &Metrics, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(metrics.iter().map(|(metric, amount)| (metric.key(), amount)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Metrics, D::Error> {
        let amounts = BTreeMap::<String, u64>::deserialize(deserializer)?.into_iter();
        Ok(amounts.filter_map(|(key, amount)| Some((Metric::from_key(&key)?, amount))).collect())
    }
}
