//! Follows criterion from one benchmark to the next, and keeps the samples that criterion keeps.
//!
//! criterion calls the measurement's `zero` before a warm-up and before a series of samples,
//! `to_f64` after each sample but not in the warm-up, and `formatter` when it reports.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};

use super::batch::Batch;
use super::sampler::Sampler;
use crate::regression::baseline::Benchmark;
use crate::regression::tally::MAX_SAMPLES;
use crate::report::text::plain;

thread_local! {
    // Never dropped: wgpu's objects use thread-locals of their own, which may be gone by then.
    static SESSION: ManuallyDrop<RefCell<Session>> = ManuallyDrop::default();
}

/// `f` must not run the user's code, which may call back into this.
pub(super) fn with<R>(f: impl FnOnce(&mut Session) -> R) -> R {
    SESSION.with(|session| f(&mut session.borrow_mut()))
}

/// A benchmark that has run, and is not yet named.
pub(super) struct Finished {
    pub benchmark: Benchmark,
    /// What criterion was told, by which its files for this benchmark can be found.
    pub values: Vec<f64>,
}

#[derive(Default)]
pub(super) struct Session {
    /// `None` where no harness is there to take them.
    finished: Option<Vec<Finished>>,
    sampler: Sampler,
    /// The batches of the last call, which may turn out to have been warm-up.
    pending: Vec<Batch>,
    values: Vec<f64>,
    samples_in_phase: usize,
}

impl Session {
    pub fn open(&mut self) {
        *self = Self { finished: Some(Vec::new()), ..Self::default() };
    }

    pub fn close(&mut self) -> Vec<Finished> {
        self.benchmark_ends();
        self.finished.take().unwrap_or_default()
    }

    pub fn phase_begins(&mut self) {
        // criterion reports nothing for a benchmark that has a sample of zero.
        if self.samples_in_phase > 1 {
            self.benchmark_ends();
        }
        self.samples_in_phase = 0;
    }

    pub fn lend_sampler(&mut self, iterations: u64) -> Sampler {
        // With `--quick` each sample is a phase, and only a benchmark's first has one iteration.
        if iterations == 1 && self.samples_in_phase == 0 && !self.values.is_empty() {
            self.benchmark_ends();
        }
        self.pending.clear();
        mem::take(&mut self.sampler)
    }

    pub fn take_back(&mut self, sampler: Sampler, batches: Vec<Batch>) {
        (self.sampler, self.pending) = (sampler, batches);
    }

    pub fn sample_is_kept(&mut self, value: f64) {
        self.pending.drain(..).for_each(|batch| self.sampler.keep(&batch));
        self.values.push(value);
        self.samples_in_phase += 1;
    }

    pub fn benchmark_ends(&mut self) {
        let Self { finished, sampler, values, .. } = mem::take(self);
        self.finished = finished;
        if values.is_empty() {
            return;
        }
        let mut benchmark = sampler.finish();
        benchmark.thin(MAX_SAMPLES);
        if let Some(finished) = &mut self.finished {
            finished.push(Finished { benchmark, values });
        } else if let Some(why) = &benchmark.series[0].not_measured {
            eprintln!("gpu-profile: a benchmark was not measured: {}", plain(why));
        } else if std::env::var_os("GPU_PROFILE_GATE").is_some() {
            eprintln!(
                "gpu-profile: GPU_PROFILE_GATE does nothing without `gpu_profile::bench_main!`"
            );
        }
    }
}
