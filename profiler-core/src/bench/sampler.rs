//! Paces one benchmark: warms the GPU up, and cuts iterations into batches.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::args::ARGS;
use super::batch::{Batch, Job, LATE, NO_LOOP, NOTHING_RECORDED};
use super::reference::{ClockProbe, Sweep};
use crate::platform::warm_up::{USUAL, WarmUp};
use crate::profiler::shared::Shared;
use crate::regression::baseline::Benchmark;
use crate::regression::conditions::{Conditions, Stamped};
use crate::regression::estimate::steady_samples;
use crate::regression::rare::Control;
use crate::regression::stats::MIN_SAMPLES;
use crate::regression::tally::{Rows, Tally};
use crate::timeline::quantile::median;
use crate::{Profiler, Reason};

/// Long enough that a submission's overhead is small, and short enough to see the clock change.
const BATCH_NANOSECONDS: f64 = 4e6;
const MAX_BATCH: u64 = 256;

/// After a pause this long, the clock may have dropped.
const IDLE: Duration = Duration::from_millis(100);

/// With `--quick`, criterion asks for as few as two batches. This many are taken beside those, unless
/// that would take longer than this.
const QUICK: (usize, Duration) = (50, Duration::from_secs(1));

/// The passes in a chain of the control, which lasts as long as the batch before it.
const CHAIN: std::ops::RangeInclusive<u64> = 8..=1000;
/// Enough for a software driver to spread the control over several threads, as it does other work.
const CONTROL_WORKGROUPS: u32 = 4;

#[derive(Default)]
pub(super) struct Sampler {
    /// Whether another build's batches take turns with these, and so do the reference kernel's job.
    paired: bool,
    kernels: Option<Kernels>,
    batch_size: u64,
    last_batch: Option<Instant>,
    /// The reference's time at the end of the warm-up.
    settled: Option<f64>,
    memory_reference: Option<f64>,
    conditions: Option<Conditions>,
    has_mixed_passes: bool,
    /// How many of the samples that were kept had late work.
    late: usize,
    samples: u64,
    control: Control,
    /// The time of a pass of the control.
    step: Option<f64>,
    tally: Tally,
    reference: Vec<Option<f64>>,
    notes: BTreeSet<String>,
}

struct Kernels {
    /// A benchmark may attach a new profiler, to a new device, for each sample.
    profiler: Weak<Shared>,
    clock: Option<ClockProbe>,
    eviction: Option<Sweep>,
}

pub(super) struct Sample {
    /// With timestamps only on passes and copies.
    undisturbed: Batch,
    iterations: u64,
    /// With timestamps around each dispatch, where a pass holds several kernels.
    kernels: Option<Batch>,
    /// The steps of the control, if it was due.
    control: Vec<f64>,
}

impl Sampler {
    pub fn paired() -> Self {
        Self { paired: true, ..Self::default() }
    }

    /// Runs one undisturbed batch of at most `limit` iterations. Returns it and its size.
    pub fn batch(&mut self, job: &mut Job<'_, '_>, limit: u64) -> (Batch, u64) {
        let count = self.batch_size.clamp(1, limit);
        let batch = self.run(job, count, false);
        let device = job.profiler.device_info();
        // On a real GPU, counts give every kernel of a watched device its place under the roofline.
        let has_roofline = || (device.watched && !device.software) || batch.declares_work();
        if !ARGS.testing && device.peaks.is_none() && has_roofline() {
            measure_peaks(job.profiler);
        }
        let conditions = self.conditions.insert(job.conditions());
        self.tally.functions_only = conditions.timing == Stamped::WatchedFunctions;
        self.has_mixed_passes = self.has_mixed_passes || batch.has_mixed_passes();

        let on_host = batch.host_time.as_nanos() as f64 / count as f64;
        let fitting = BATCH_NANOSECONDS / median(self.times(&batch)).unwrap_or(0.0).max(on_host);
        self.batch_size = (fitting as u64).min(4 * self.batch_size.max(1)).min(MAX_BATCH);
        (batch, count)
    }

    fn run(&mut self, job: &mut Job<'_, '_>, count: u64, each_dispatch: bool) -> Batch {
        let (profiler, device) = (Arc::downgrade(job.profiler.shared()), job.profiler.device());
        self.kernels.take_if(|kernels| !kernels.profiler.ptr_eq(&profiler));
        let unprofiled = crate::unprofiled();
        let kernels = self.kernels.get_or_insert_with(|| Kernels {
            profiler,
            clock: (!ARGS.testing).then(|| ClockProbe::new(device)).flatten(),
            eviction: None,
        });
        if job.cold && kernels.eviction.is_none() {
            kernels.eviction =
                Some(Sweep::new(device).expect("`cold` needs 256 MiB of GPU memory"));
        }
        drop(unprofiled);
        let eviction = kernels.eviction.as_ref().filter(|_| job.cold);
        let clock = kernels.clock.as_ref().filter(|_| !self.paired && !each_dispatch);
        let batch = job.run(count, each_dispatch, eviction, clock);
        self.notes.extend(batch.notes());
        self.last_batch = Some(Instant::now());
        batch
    }

    fn times(&self, batch: &Batch) -> Vec<f64> {
        batch.iterations().filter_map(|span| self.tally.time_of_iteration(span).ok()).collect()
    }

    /// Runs the batches of one sample, of at most `limit` iterations each.
    pub fn sample(&mut self, job: &mut Job<'_, '_>, limit: u64) -> Sample {
        let count = self.batch_size.clamp(1, limit);
        // Without timestamps inside a pass, each dispatch needs a pass of its own. Some thousands of
        // those lose the device on Metal, so the user has to ask for that.
        let device = job.profiler.device_info();
        let may_stamp = device.in_pass_timestamps || device.kernels;
        let with_kernels = self.has_mixed_passes && may_stamp && !ARGS.testing;
        // In a fixed order, a cost that every second batch has would fall on one kind only.
        self.samples += 1;
        let kernels_first = self.samples.count_ones().is_multiple_of(2);
        let before = (with_kernels && kernels_first).then(|| self.run(job, count, true));
        let (undisturbed, iterations) = self.batch(job, limit);
        let kernels = before.or_else(|| with_kernels.then(|| self.run(job, count, true)));

        let times = self.times(&undisturbed);
        let clock = self.kernels.as_ref().and_then(|kernels| kernels.clock.as_ref());
        let mut control = Vec::new();
        if let Some(clock) = clock.filter(|_| !times.is_empty() && self.control.is_due(&times)) {
            let passes = self.step.map_or(0.0, |step| times.iter().sum::<f64>() / step) as u64;
            let passes = passes.clamp(*CHAIN.start(), *CHAIN.end());
            control = job.probe(passes, &|pass| clock.dispatch(pass, CONTROL_WORKGROUPS)).steps();
            self.step = median(control.iter().copied());
            self.last_batch = Some(Instant::now());
        }
        Sample { undisturbed, iterations, kernels, control }
    }

    /// Runs the benchmark until the GPU's clock has settled, unless it is still busy and settled.
    pub fn warm_up(&mut self, job: &mut Job<'_, '_>) {
        if self.last_batch.is_some_and(|last| last.elapsed() < IDLE) {
            return;
        }
        // The first batch compiles pipelines, during which the GPU idles.
        let first = self.last_batch.is_none();
        self.batch(job, u64::MAX);
        if job.profiler.device_info().software {
            return;
        }
        let _unprofiled = crate::unprofiled();
        let sweep = first.then(|| Sweep::new(job.profiler.device())).flatten();
        let (start, mut warm_up) = (Instant::now(), WarmUp::new(USUAL, self.settled));
        while !warm_up.is_over(self.batch(job, u64::MAX).0.reference(), start.elapsed()) {}
        self.settled = warm_up.settled();
        if let Some(sweep) = sweep {
            let times = job.probe(12, &|pass| sweep.dispatch(pass)).probes();
            self.memory_reference = times.into_iter().reduce(f64::min);
        }
    }

    /// Takes enough samples for a verdict, if there are none yet.
    pub fn take_enough(&mut self, job: &mut Job<'_, '_>) {
        let start = Instant::now();
        let (enough, time) = QUICK;
        let wanted = |taken| taken < 2 * MIN_SAMPLES || (taken < enough && start.elapsed() < time);
        if self.reference.is_empty() {
            while wanted(self.reference.len()) {
                let sample = self.sample(job, u64::MAX);
                self.keep(&sample);
            }
        }
    }

    /// The GPU time of `iterations` iterations, which it adds to `samples`. Zero, which criterion
    /// refuses to analyse, where that could not be measured.
    pub fn time(
        &mut self,
        job: &mut Job<'_, '_>,
        iterations: u64,
        samples: &mut Vec<Sample>,
    ) -> Duration {
        let (mut run, mut timed, mut too_short, mut sum) = (0, 0_u64, 0, 0.0);
        // Where every iteration lost its timestamps, a few more are tried.
        let mut spare = 3;
        while run < iterations || (timed == 0 && spare > 0) {
            let sample = self.sample(job, iterations.saturating_sub(run).max(1));
            let mut lost = false;
            for time in
                sample.undisturbed.iterations().map(|span| self.tally.time_of_iteration(span))
            {
                timed += u64::from(time.is_ok());
                too_short += u64::from(time == Err(Reason::BelowResolution));
                lost |= time.is_err_and(Reason::is_fault);
                sum += time.unwrap_or(0.0);
            }
            run += sample.iterations;
            spare = if lost { spare - u32::from(run > iterations) } else { 0 };
            samples.push(sample);
        }
        if timed == 0 || too_short * 10 > timed {
            return Duration::ZERO;
        }
        Duration::from_nanos((sum / timed as f64 * iterations as f64).round() as u64)
    }

    pub fn keep(&mut self, sample: &Sample) {
        let rows = if sample.kernels.is_some() { Rows::AllButKernels } else { Rows::All };
        sample.undisturbed.iterations().for_each(|iteration| self.tally.add(iteration, rows));
        for iteration in sample.kernels.iter().flat_map(Batch::iterations) {
            self.tally.add(iteration, Rows::Kernels);
        }
        self.tally.close_batch();
        self.late += usize::from(sample.undisturbed.has_late_work);
        self.control.add(&sample.control);
        self.reference.push(sample.undisturbed.reference());
    }

    /// The samples that were kept, as a benchmark that has no name yet.
    pub fn finish(self) -> Benchmark {
        if self.late * 10 > self.reference.len() {
            let conditions = self.conditions;
            return Benchmark { conditions, ..Benchmark::not_measured("", LATE.into()) };
        }
        let mut series = self.tally.finish(&steady_samples(&self.reference).unwrap_or_default());
        if self.late > 0 {
            series[0].partial.get_or_insert(LATE.into());
        }
        if series[0].calls == 0.0 {
            let why = if self.conditions.is_some() { NOTHING_RECORDED } else { NO_LOOP };
            series[0].not_measured = Some(why.into());
        }
        let has_reference = self.reference.iter().any(Option::is_some);
        Benchmark {
            conditions: self.conditions,
            reference_ns: if has_reference { self.reference } else { Vec::new() },
            memory_reference_ns: self.memory_reference,
            interruptions: self.control.finish(),
            notes: self.notes.into_iter().collect(),
            series,
            ..Benchmark::default()
        }
    }
}

/// Gives the device its peaks, for the roofline. They are cached, so this is slow only once.
fn measure_peaks(profiler: &Profiler) {
    static FAILED: AtomicBool = AtomicBool::new(false);
    let _unprofiled = crate::unprofiled();
    if !FAILED.load(Ordering::Relaxed)
        && let Err(error) = crate::peaks(profiler)
    {
        FAILED.store(true, Ordering::Relaxed);
        eprintln!("gpu-profile: the table will have no roofline: {error}");
    }
}
