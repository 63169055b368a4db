//! The samples of a run, as they are stored. Times are nanoseconds.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::timeline::DeviceInfo;

/// The raw samples of some benchmarks, with what they were measured on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    pub(crate) benchmarks: Vec<Benchmark>,
}

impl Baseline {
    /// The names of its benchmarks.
    pub fn benchmarks(&self) -> impl ExactSizeIterator<Item = &str> {
        self.benchmarks.iter().map(|benchmark| benchmark.name.as_str())
    }

    /// Adds the benchmarks of `other`. Each replaces the one of the same bench target and name.
    pub fn merge(&mut self, other: Self) {
        for benchmark in other.benchmarks {
            match self.benchmarks.iter_mut().find(|held| held.key() == benchmark.key()) {
                Some(held) => *held = benchmark,
                None => self.benchmarks.push(benchmark),
            }
        }
    }

    pub(crate) fn find(&self, like: &Benchmark) -> Option<&Benchmark> {
        self.benchmarks.iter().find(|held| held.key() == like.key())
    }

    /// Checks what the types cannot, so that nothing later has to.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let mut seen = HashSet::new();
        for benchmark in &self.benchmarks {
            let name = &benchmark.name;
            if !seen.insert(benchmark.key()) {
                return Err(format!("it holds the benchmark `{name}` twice"));
            }
            benchmark.validate().map_err(|problem| format!("in `{name}`, {problem}"))?;
        }
        Ok(())
    }
}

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
}

/// Where a function stands in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The source file, as `file!()` gives it.
    pub file: String,
    /// The line of the function's name.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Benchmark {
    /// `package/bench`, since two bench targets may use one name.
    pub target: String,
    pub name: String,
    pub commit: Option<String>,
    /// `None` where nothing ran.
    pub conditions: Option<Conditions>,
    /// The reference kernel's time after each sample. Empty where it was not run.
    pub reference_ns: Vec<Option<f64>>,
    /// The time of one sweep over a buffer larger than the cache.
    pub memory_reference_ns: Option<f64>,
    /// The whole benchmark first. Each other series comes after its parent.
    pub series: Vec<Series>,
}

impl Benchmark {
    pub fn not_measured(name: &str, why: String) -> Self {
        let whole = Series { not_measured: Some(why), ..Series::new(RowKind::Benchmark, "", None) };
        Self { name: name.to_owned(), series: vec![whole], ..Self::default() }
    }

    pub fn key(&self) -> (&str, &str) {
        (&self.target, &self.name)
    }

    /// Keeps `limit` samples, evenly spread, which bounds the size of a file.
    pub fn thin(&mut self, limit: usize) {
        let columns = self.series.iter_mut().map(|series| &mut series.samples_ns);
        for column in columns.chain([&mut self.reference_ns]).filter(|c| c.len() > limit) {
            *column = (0..limit).map(|index| column[index * column.len() / limit]).collect();
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        let count = self.series.first().ok_or("there is no series")?.samples_ns.len();
        let is_time = |time: &f64| (1e-3..1e18).contains(time);
        if ![0, count].contains(&self.reference_ns.len()) {
            return Err("the reference has another number of samples than the benchmark".into());
        }
        let resolution = self.conditions.as_ref().and_then(|c| c.resolution_ns);
        let others = [&self.memory_reference_ns, &resolution];
        if !self.reference_ns.iter().chain(others).flatten().all(is_time) {
            return Err("a reference time or the resolution is not a positive time".into());
        }
        let mut seen = HashSet::new();
        for (index, series) in self.series.iter().enumerate() {
            let problem = if series.parent.map_or(index > 0, |parent| parent >= index) {
                "does not come after its parent"
            } else if !seen.insert((series.parent, series.kind, &series.name)) {
                "is there twice"
            } else if series.samples_ns.len() != count {
                "has another number of samples than the benchmark"
            } else if !series.samples_ns.iter().flatten().all(is_time) {
                "has a sample that is not a positive time"
            } else if series.calls < 0.0 {
                "has a negative number of calls"
            } else {
                continue;
            };
            return Err(format!("series {index} {problem}"));
        }
        Ok(())
    }
}

/// What a benchmark ran on, and how it was timed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conditions {
    pub adapter: String,
    pub driver: String,
    pub backend: String,
    pub wgpu_version: u32,
    pub method: String,
    pub software: bool,
    pub resolution_ns: Option<f64>,
}

impl Conditions {
    pub fn new(device: &DeviceInfo, method: &str) -> Self {
        let step = device.resolution.map_or(0.0, |step| step.as_nanos() as f64);
        let stamps = match (device.encoder_timestamps, device.in_pass_timestamps) {
            (true, true) => "all timestamps",
            (true, false) => "pass and encoder timestamps",
            (false, true) => "pass and in-pass timestamps",
            (false, false) => "pass timestamps",
        };
        let light = if device.light_mode { ", light mode" } else { "" };
        Self {
            adapter: device.adapter.clone(),
            driver: device.driver.clone(),
            backend: device.backend.clone(),
            wgpu_version: device.wgpu_version,
            method: format!("{method}, {stamps}{light}"),
            software: device.software,
            resolution_ns: Some(step.max(device.timestamp_period)).filter(|&step| step >= 1e-3),
        }
    }

    /// The ways in which `now` differs so much that times cannot be compared.
    pub fn mismatches(&self, now: &Self) -> Vec<String> {
        let versions = (self.wgpu_version.to_string(), now.wgpu_version.to_string());
        [
            ("adapter", &self.adapter, &now.adapter),
            ("backend", &self.backend, &now.backend),
            ("wgpu version", &versions.0, &versions.1),
            ("timing method", &self.method, &now.method),
        ]
        .into_iter()
        .filter(|(_, was, is)| was != is)
        .map(|(what, was, is)| format!("the {what} was `{was}` and is now `{is}`"))
        .collect()
    }
}

/// The samples of one place in a benchmark's call tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Series {
    pub kind: RowKind,
    /// Empty for the whole benchmark.
    pub name: String,
    pub parent: Option<usize>,
    pub location: Option<Location>,
    /// Calls for each iteration.
    pub calls: f64,
    /// Iterations that were left out because timestamps were lost.
    pub lost: u64,
    pub not_measured: Option<String>,
    /// Why the times may leave something out.
    pub partial: Option<String>,
    /// For each batch, the time of an iteration; `None` where it had no time in that batch.
    pub samples_ns: Vec<Option<f64>>,
}

impl Series {
    pub fn new(kind: RowKind, name: &str, parent: Option<usize>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            parent,
            location: None,
            calls: 0.0,
            lost: 0,
            not_measured: None,
            partial: None,
            samples_ns: Vec::new(),
        }
    }
}
