//! The samples of a run, as they are stored. Times are nanoseconds.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::conditions::Conditions;
use super::counts::stored::CountingRun;
use super::coverage::Coverage;
use super::rare::Interruptions;
use super::series::{RowKind, Series, is_time};

/// The newest format of baseline files.
pub(super) const VERSION: u64 = 3;

/// The raw samples of some benchmarks, with what they were measured on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    pub(crate) benchmarks: Vec<Benchmark>,
    pub(crate) coverage: Coverage,
}

impl Baseline {
    /// The names of its benchmarks.
    pub fn benchmarks(&self) -> impl ExactSizeIterator<Item = &str> {
        self.benchmarks.iter().map(|benchmark| benchmark.name.as_str())
    }

    /// Adds the benchmarks of `other`. Each replaces the one of the same bench target and name.
    pub fn merge(&mut self, other: Self) {
        let places: Vec<_> = {
            let held: HashMap<_, _> = self.benchmarks.iter().map(Benchmark::key).zip(0..).collect();
            other.benchmarks.iter().map(|new| held.get(&new.key()).copied()).collect()
        };
        for (benchmark, place) in other.benchmarks.into_iter().zip(places) {
            match place {
                Some(index) => self.benchmarks[index] = benchmark,
                None => self.benchmarks.push(benchmark),
            }
        }
        self.coverage.merge(other.coverage);
    }

    pub(crate) fn of(benchmarks: Vec<Benchmark>) -> Self {
        Self { benchmarks, coverage: Coverage::default() }
    }

    pub(crate) fn keys(&self) -> HashSet<(&str, &str)> {
        self.benchmarks.iter().map(Benchmark::key).collect()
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
    /// `None` where nothing watched for them, as in version 1 and in a capture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interruptions: Option<Interruptions>,
    /// `None` where there was no counting run, as on a plain device and before version 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counting: Option<CountingRun>,
    /// What the profiler said of the times, such as that they disagree with the host's clock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The whole benchmark first. Each other series comes after its parent.
    pub series: Vec<Series>,
}

impl Benchmark {
    pub fn not_measured(name: &str, why: String) -> Self {
        let whole = Series::new(RowKind::Benchmark, "", None);
        let whole = Series { not_measured: Some(why), ..whole };
        Self { name: name.to_owned(), series: vec![whole], ..Self::default() }
    }

    /// A benchmark whose counting run failed.
    pub fn not_counted(name: &str, why: String) -> Self {
        let failure = Some(why.clone());
        let counting = Some(CountingRun { failure, is_untimed: true, ..CountingRun::default() });
        Self { counting, ..Self::not_measured(name, why) }
    }

    pub fn is_watched(&self) -> bool {
        self.conditions.as_ref().is_some_and(|conditions| conditions.timing.is_watched())
    }

    pub fn is_on_software(&self) -> bool {
        self.conditions.as_ref().is_some_and(|conditions| conditions.software)
    }

    /// How many iterations its counts cover. `None` where it has no counts.
    pub fn counted_iterations(&self) -> Option<u64> {
        self.counting.as_ref().filter(|run| run.failure.is_none()).map(|run| run.iterations)
    }

    pub fn why_no_counts(&self) -> Option<String> {
        let why = match (&self.counting, &self.conditions) {
            (Some(run), _) => run.failure.as_deref()?,
            (None, None) => self.series[0].not_measured.as_deref().unwrap_or("nothing ran"),
            (None, Some(_)) if self.is_watched() => {
                "it has no counts; run it again with this release, and without GPU_PROFILE_COUNTS=off"
            }
            (None, Some(_)) => {
                "a plain device has only times; create the device from `gpu_profile::instance`"
            }
        };
        Some(why.to_owned())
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
        if ![0, count].contains(&self.reference_ns.len()) {
            return Err("the reference has another number of samples than the benchmark".into());
        }
        let resolution = self.conditions.as_ref().and_then(|c| c.resolution_ns);
        let others = [&self.memory_reference_ns, &resolution];
        if !self.reference_ns.iter().chain(others).flatten().all(is_time) {
            return Err("a reference time or the resolution is not a positive time".into());
        }
        if self.interruptions.is_some_and(|seen| seen.share.min(seen.bound) < 0.0) {
            return Err("the share of interruptions is negative".into());
        }
        if self.counted_iterations().is_some_and(|n| n == 0 || self.series[0].counts.is_none()) {
            return Err("the counting run has no iterations, or the benchmark no counts".into());
        }
        for (index, series) in self.series.iter().enumerate() {
            let problem = if series.parent.map_or(index > 0, |parent| parent >= index) {
                Some("does not come after its parent")
            } else {
                series.problem(count)
            };
            if let Some(problem) = problem {
                return Err(format!("series {index} {problem}"));
            }
        }
        Ok(())
    }
}

/// criterion lets two groups use one name, and calls the second `name #2`. This does the same.
pub(crate) fn number_namesakes(benchmarks: &mut [Benchmark]) {
    let mut taken = HashSet::new();
    for benchmark in benchmarks {
        let (name, mut number) = (benchmark.name.clone(), 1);
        while !taken.insert(benchmark.name.clone()) {
            number += 1;
            benchmark.name = format!("{name} #{number}");
        }
    }
}
