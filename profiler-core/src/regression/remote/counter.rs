//! Counts benchmarks in child processes.
//!
//! Each benchmark gets processes of its own, so its counts depend neither on the filter nor on the
//! state that other benchmarks leave behind.

use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, thread};

use super::process::Interrupted;
use super::protocol::{Assignment, Reply};
use super::worker::{Stop, Timeout, Worker};
use crate::regression::baseline::{Benchmark, number_namesakes};
use crate::regression::counts::merge;

/// A set-up or an iteration may be slow, since a software driver counts on one thread.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(600);

/// Each process holds all of a benchmark's memory, so only a few run at once.
const MAX_PROCESSES: usize = 4;

/// With one thread, llvmpipe runs spin waits alike every time. Its vector width sets the size of a
/// subgroup, and would otherwise follow the processor.
const DRIVER_SETTINGS: [(&str, &str); 2] =
    [("LP_NUM_THREADS", "1"), ("LP_NATIVE_VECTOR_WIDTH", "256")];

pub(crate) struct Counter<'a> {
    /// Makes the command that starts the bench binary.
    pub command: &'a (dyn Fn() -> Command + Sync),
    /// The bench target, where the binary may hold several.
    pub target: Option<&'a str>,
    /// The user's filter.
    pub filter: Option<&'a str>,
}

impl Counter<'_> {
    /// The names of the benchmarks that the filter selects. criterion cuts long ones short.
    pub fn list(&self) -> Result<Vec<String>, Stop> {
        Worker::list(self.command(), &self.selection(), Timeout { limit: TIMEOUT, option: None })
    }

    /// Counts every benchmark that the filter selects, with no times.
    pub fn count_all(&self) -> Result<Vec<Benchmark>, Stop> {
        let names = self.list()?;
        let mut counted = self.count(&names, &Vec::from_iter(0..names.len()), MAX_PROCESSES)?;
        number_namesakes(&mut counted);
        Ok(counted)
    }

    /// Adds counts to those of `timed` that ran on a watched device.
    pub fn add_to(&self, timed: &mut [Benchmark]) -> Result<(), Interrupted> {
        let names: Vec<_> = timed.iter().map(|benchmark| benchmark.name.clone()).collect();
        let wanted: Vec<_> = (0..timed.len()).filter(|&index| timed[index].is_watched()).collect();
        // On a real GPU the processes would compete for its memory.
        let on_software = wanted.iter().all(|&index| timed[index].is_on_software());
        let processes = if on_software { MAX_PROCESSES } else { 1 };
        for (counted, &index) in self.count(&names, &wanted, processes)?.iter().zip(&wanted) {
            merge::add_counts(&mut timed[index], counted);
        }
        Ok(())
    }

    /// Counts each of `wanted`, which are indices into `names`, twice.
    fn count(
        &self,
        names: &[String],
        wanted: &[usize],
        processes: usize,
    ) -> Result<Vec<Benchmark>, Interrupted> {
        let results: Vec<_> = (0..2 * wanted.len()).map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            loop {
                let job = next.fetch_add(1, Ordering::Relaxed);
                let Some(&index) = wanted.get(job / 2) else { break };
                let Ok(counted) = self.count_once(names, index) else { break };
                let _ = results[job].set(counted);
            }
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| (0..processes.min(cores)).for_each(|_| drop(scope.spawn(work))));

        let both = |runs: &[OnceLock<Benchmark>]| {
            let (first, second) = runs[0].get().zip(runs[1].get()).ok_or(Interrupted)?;
            Ok(merge::with_repeat(first, second))
        };
        results.chunks(2).map(both).collect()
    }

    fn count_once(&self, names: &[String], index: usize) -> Result<Benchmark, Interrupted> {
        let (pattern, skip) = select(names, index);
        let assignment = Assignment { target: self.target.map(String::from), pattern, skip };
        let assignment = serde_json::to_string(&assignment).expect("every key is a string");
        let mut command = self.command();
        command.env("GPU_PROFILE_COUNTS", "on").envs(DRIVER_SETTINGS);
        let timeout = Timeout { limit: TIMEOUT, option: None };
        let counted = Worker::start(command, &assignment, &self.selection(), timeout)
            .and_then(|mut worker| await_counts(&mut worker));
        match counted {
            Ok(benchmark) => Ok(benchmark),
            Err(Stop::Interrupted) => Err(Interrupted),
            Err(Stop::Failed(what)) => {
                Ok(Benchmark::not_counted(&names[index], format!("the counting run {what}")))
            }
        }
    }

    /// The command, without the settings that would make a child write over the user's outputs.
    fn command(&self) -> Command {
        let mut command = (self.command)();
        let is_ours =
            |name: &str| name.starts_with("GPU_PROFILE") && name != "GPU_PROFILE_PORTABLE";
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
            command.env_remove(name);
        }
        command
    }

    fn selection(&self) -> Vec<&str> {
        self.filter.into_iter().flat_map(|filter| ["--", filter]).collect()
    }
}

fn await_counts(worker: &mut Worker) -> Result<Benchmark, Stop> {
    loop {
        match worker.hear()? {
            Reply::Ran | Reply::Ready(_) => {}
            Reply::Finished(benchmark) => {
                worker.await_exit();
                benchmark
                    .validate()
                    .map_err(|why| Stop::Failed(format!("gave bad data: {why}")))?;
                return Ok(*benchmark);
            }
            Reply::End => {
                let what = "has no benchmark of this name; give it the same name in every run";
                return Err(Stop::Failed(what.into()));
            }
        }
    }
}

/// A pattern for the benchmark at `index`, and how many benchmarks before it match that pattern.
///
/// A list of names has the second of two namesakes as `name #2`. criterion's own list also cuts
/// names at 100 bytes, and ends them in `...`.
fn select(names: &[String], index: usize) -> (String, usize) {
    let is_cut = |name: &str| name.len() >= 100 && name.ends_with("...");
    let stem = |index: usize| {
        let name = names[index].as_str();
        let numbered = name.rsplit_once(" #").filter(|parts| parts.1.parse::<u32>().is_ok());
        let is_repeat =
            |stem: &&str| is_cut(stem) || names[..index].iter().any(|name| name == stem);
        numbered.map(|parts| parts.0).filter(is_repeat).unwrap_or(name)
    };
    let own = stem(index);
    let pattern = match own.strip_suffix("...") {
        Some(start) if is_cut(own) => format!("(?s)^{}.", regex::escape(start)),
        _ if own == names[index] => format!("^{}$", regex::escape(own)),
        _ => format!(r"^{}( #\d+)?$", regex::escape(own)),
    };
    (pattern, (0..index).filter(|&earlier| stem(earlier) == own).count())
}
