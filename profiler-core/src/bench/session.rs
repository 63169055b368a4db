//! Follows criterion from one benchmark to the next, and keeps the samples that criterion keeps.
//!
//! criterion calls the measurement's `zero` before a warm-up and before a series of samples,
//! `to_f64` after each sample but not in the warm-up, and `formatter` when it reports.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};

use super::args::ARGS;
use super::sampler::{Sample, Sampler};
use super::scratch::Scratch;
use crate::regression::Gate;
use crate::regression::baseline::Benchmark;
use crate::regression::tally::MAX_SAMPLES;
use crate::text::plain;

thread_local! {
    // Never dropped: wgpu's objects use thread-locals of their own, which may be gone by then.
    static SESSION: ManuallyDrop<RefCell<Session>> = ManuallyDrop::default();
}

/// `f` must not run the user's code, which may call back into this.
pub(super) fn with<R>(f: impl FnOnce(&mut Session) -> R) -> R {
    SESSION.with(|session| f(&mut session.borrow_mut()))
}

/// The benchmarks that a harness is waiting for.
struct Results {
    scratch: Scratch,
    benchmarks: Vec<Benchmark>,
    /// Whether criterion has yet to be asked for the name of the last. It writes that after all else.
    name_is_due: bool,
}

impl Results {
    fn name_the_last(&mut self) {
        if mem::take(&mut self.name_is_due)
            && let (Some(name), Some(last)) = (self.scratch.harvest(), self.benchmarks.last_mut())
        {
            last.name = name;
        }
    }
}

#[derive(Default)]
pub(super) struct Session {
    /// `None` where no harness is there to take them.
    results: Option<Results>,
    sampler: Sampler,
    /// The samples of the last call, which may turn out to have been warm-up.
    pending: Vec<Sample>,
    has_samples: bool,
    samples_in_phase: usize,
}

impl Session {
    pub fn open(&mut self, scratch: Scratch) {
        let results = Results { scratch, benchmarks: Vec::new(), name_is_due: false };
        *self = Self { results: Some(results), ..Self::default() };
    }

    /// The benchmarks that ran. One for which criterion wrote no results has an empty name.
    pub fn close(&mut self) -> Vec<Benchmark> {
        self.benchmark_ends();
        let Some(mut results) = self.results.take() else { return Vec::new() };
        results.name_the_last();
        // A group's summary comes after its last benchmark.
        results.scratch.harvest();
        results.benchmarks
    }

    pub fn phase_begins(&mut self) {
        // criterion reports nothing for a benchmark that has a sample of zero.
        if self.samples_in_phase > 1 {
            self.benchmark_ends();
        }
        self.samples_in_phase = 0;
        self.results.iter_mut().for_each(Results::name_the_last);
    }

    pub fn lend_sampler(&mut self, iterations: u64) -> Sampler {
        // With `--quick` each sample is a phase, and only a benchmark's first has one iteration.
        if iterations == 1 && self.samples_in_phase == 0 && self.has_samples {
            self.benchmark_ends();
            self.results.iter_mut().for_each(Results::name_the_last);
        }
        self.pending.clear();
        mem::take(&mut self.sampler)
    }

    pub fn take_back(&mut self, sampler: Sampler, samples: Vec<Sample>) {
        (self.sampler, self.pending) = (sampler, samples);
    }

    pub fn sample_is_kept(&mut self) {
        self.pending.drain(..).for_each(|sample| self.sampler.keep(&sample));
        self.has_samples = true;
        self.samples_in_phase += 1;
    }

    pub fn benchmark_ends(&mut self) {
        let Self { results, sampler, has_samples, .. } = mem::take(self);
        self.results = results;
        if !has_samples || !ARGS.measuring {
            return;
        }
        let mut benchmark = sampler.finish();
        benchmark.thin(MAX_SAMPLES);
        if let Some(results) = &mut self.results {
            results.benchmarks.push(benchmark);
            results.name_is_due = true;
        } else if let Some(why) = &benchmark.series[0].not_measured {
            eprintln!("gpu-profile: a benchmark was not measured: {}", plain(why));
        } else if !matches!(Gate::from_env(), Ok(None)) {
            eprintln!(
                "gpu-profile: GPU_PROFILE_GATE does nothing without `gpu_profile::bench_main!`"
            );
        }
    }
}
