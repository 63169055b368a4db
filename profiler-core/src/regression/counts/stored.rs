//! Counts as a baseline stores them. Each amount is the sum over all the counted iterations.
//!
//! Work is not stored, so that both sides of a comparison get the same weights.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::timeline::{Metric, Metrics};

/// How a benchmark was counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CountingRun {
    pub iterations: u64,
    /// Why there are no counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Whether the benchmark was only counted, and not timed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_untimed: bool,
    /// What a program may choose its kernels by: the device's features, and its subgroups' size.
    pub features: Vec<String>,
}

/// Amounts by [`Metric::key`]. Keys that this release does not know are kept, and not judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ByKey(BTreeMap<String, u64>);

impl From<&Metrics> for ByKey {
    fn from(metrics: &Metrics) -> Self {
        let counted = metrics.iter().filter(|&(_, amount)| amount > 0);
        Self(counted.map(|(metric, amount)| (metric.key().to_owned(), amount)).collect())
    }
}

impl ByKey {
    pub fn metrics(&self) -> Metrics {
        self.0.iter().filter_map(|(key, &amount)| Some((Metric::from_key(key)?, amount))).collect()
    }

    pub fn get(&self, metric: Metric) -> u64 {
        self.0.get(metric.key()).copied().unwrap_or(0)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What was counted at one place in the call tree, without the places beneath it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Counts {
    pub calls: u64,
    #[serde(skip_serializing_if = "ByKey::is_empty")]
    pub commands: ByKey,
    /// The keys of the commands whose true amounts may be greater.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partial: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shaders: Vec<ShaderTotals>,
    /// The [`total`](Self::total) of a second run, where that was different.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<ByKey>,
}

impl Counts {
    /// The counts of its commands and of all its shaders.
    pub fn total(&self) -> Metrics {
        let mut total = self.commands.metrics();
        self.shaders.iter().for_each(|shader| total.merge(&shader.totals.metrics()));
        total
    }
}

/// What one stage of a pipeline did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ShaderTotals {
    /// `compute`, `vertex` or `fragment`. Empty for all the stages of a pipeline that gave no counts.
    pub stage: String,
    /// The name of the text that its lines are in.
    pub source: String,
    /// Why its counts are missing or cannot be trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    pub totals: ByKey,
    /// The bytes that it asked of buffers, but for each binding no more than was bound.
    pub memory_bytes: u64,
    pub lines: Vec<LineTotals>,
}

/// What one line of a shader did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineTotals {
    pub line: u32,
    /// A hash of the line's text, by which it is found again after an edit has moved it.
    pub text: String,
    #[serde(flatten)]
    pub totals: ByKey,
}
