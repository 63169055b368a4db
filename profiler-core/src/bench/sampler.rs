//! Paces one benchmark: warms the GPU up, and cuts iterations into batches.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::args::ARGS;
use super::batch::{Batch, Job};
use super::reference::{ClockProbe, Sweep};
use crate::Reason;
use crate::regression::baseline::{Benchmark, Conditions};
use crate::regression::stats::median;
use crate::regression::tally::{Tally, time_of};
use crate::shared::Shared;

/// Long enough that a submission's overhead is small, and short enough to see the clock change.
const BATCH_NANOSECONDS: f64 = 4e6;
const MAX_BATCH: u64 = 256;

/// An idle GPU reads steadily slow, on one plateau or several, for up to 360 ms. No test of
/// steadiness can see through that, so the warm-up lasts well beyond it.
const MIN_WARM_UP: Duration = Duration::from_millis(600);
const MAX_WARM_UP: Duration = Duration::from_secs(2);
/// The reference has to agree over the last two stretches of this length.
const STRETCH: Duration = Duration::from_millis(100);
/// After a pause this long, the clock may have dropped.
const IDLE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Sampler {
    kernels: Option<Kernels>,
    batch_size: u64,
    last_batch: Option<Instant>,
    /// The reference's time at the end of the warm-up.
    settled: Option<f64>,
    memory_reference: Option<f64>,
    conditions: Option<Conditions>,
    tally: Tally,
    reference: Vec<Option<f64>>,
}

struct Kernels {
    /// A benchmark may attach a new profiler, to a new device, for each sample.
    profiler: Weak<Shared>,
    clock: Option<ClockProbe>,
    eviction: Option<Sweep>,
}

impl Sampler {
    /// Runs one batch of at most `limit` iterations. Returns it and its size.
    pub fn batch(
        &mut self,
        job: &mut Job<'_, '_>,
        limit: u64,
        with_reference: bool,
    ) -> (Batch, u64) {
        let (profiler, device) = (Arc::downgrade(&job.profiler.shared), job.profiler.device());
        self.kernels.take_if(|kernels| !kernels.profiler.ptr_eq(&profiler));
        let kernels = self.kernels.get_or_insert_with(|| Kernels {
            profiler,
            clock: with_reference.then(|| ClockProbe::new(device)).flatten(),
            eviction: None,
        });
        if job.cold && kernels.eviction.is_none() {
            kernels.eviction =
                Some(Sweep::new(device).expect("`cold` needs 256 MiB of GPU memory"));
        }

        let count = self.batch_size.clamp(1, limit);
        let eviction = kernels.eviction.as_ref().filter(|_| job.cold);
        let batch = job.run(count, eviction, kernels.clock.as_ref());
        self.last_batch = Some(Instant::now());
        self.conditions = Some(job.conditions());

        let times: Vec<f64> = batch.iterations().filter_map(|span| time_of(span).ok()).collect();
        let on_host = batch.host_time.as_nanos() as f64 / count as f64;
        let fitting = BATCH_NANOSECONDS / median(&times).unwrap_or(0.0).max(on_host);
        self.batch_size = (fitting as u64).min(4 * self.batch_size.max(1)).min(MAX_BATCH);
        (batch, count)
    }

    /// Runs the benchmark until the GPU's clock has settled, unless it is still busy and settled.
    pub fn warm_up(&mut self, job: &mut Job<'_, '_>) {
        if self.last_batch.is_some_and(|last| last.elapsed() < IDLE) {
            return;
        }
        // The first batch compiles pipelines, during which the GPU idles.
        let first = self.last_batch.is_none();
        self.batch(job, u64::MAX, true);
        if job.profiler.device_info().software {
            return;
        }
        let sweep = first.then(|| Sweep::new(job.profiler.device())).flatten();
        let start = Instant::now();
        let mut ramp = Ramp { settled: self.settled, readings: Vec::new() };
        while !ramp.is_over(self.batch(job, u64::MAX, true).0.reference(), start.elapsed()) {}
        self.settled = ramp.settled;
        if let Some(sweep) = sweep {
            self.memory_reference = job.time_sweep(&sweep).probes().into_iter().reduce(f64::min);
        }
    }

    /// The GPU time of `iterations` iterations, whose batches it adds to `batches`. Zero, which
    /// criterion refuses to analyse, where that could not be measured.
    pub fn sample(
        &mut self,
        job: &mut Job<'_, '_>,
        iterations: u64,
        batches: &mut Vec<Batch>,
    ) -> Duration {
        let (mut run, mut timed, mut too_short, mut sum) = (0, 0_u64, 0, 0.0);
        // A sample whose every iteration lost its timestamps gets a few more.
        let mut spare = 3;
        while run < iterations || (timed == 0 && spare > 0) {
            let (batch, count) =
                self.batch(job, iterations.saturating_sub(run).max(1), !ARGS.testing);
            let mut lost = false;
            for time in batch.iterations().map(time_of) {
                timed += u64::from(time.is_ok());
                too_short += u64::from(time == Err(Reason::BelowResolution));
                lost |= time.is_err_and(Reason::is_fault);
                sum += time.unwrap_or(0.0);
            }
            run += count;
            spare = if lost { spare - u32::from(run > iterations) } else { 0 };
            batches.push(batch);
        }
        if timed == 0 || too_short * 10 > timed {
            return Duration::ZERO;
        }
        Duration::from_nanos((sum / timed as f64 * iterations as f64).round() as u64)
    }

    /// Makes a sample of the batch.
    pub fn keep(&mut self, batch: &Batch) {
        batch.iterations().for_each(|iteration| self.tally.add(iteration));
        self.tally.close_batch();
        self.reference.push(batch.reference());
    }

    /// The samples that were kept, as a benchmark that has no name yet.
    pub fn finish(self) -> Benchmark {
        let mut series = self.tally.finish();
        if series[0].calls == 0.0 {
            let why = if self.conditions.is_some() {
                "the profiler recorded nothing; unset GPU_PROFILE, leave the feature `off` out, and \
                 submit every encoder"
            } else {
                "it does not use `iter_gpu`, so only criterion has its times"
            };
            series[0].not_measured = Some(why.into());
        }
        let has_reference = self.reference.iter().any(Option::is_some);
        Benchmark {
            conditions: self.conditions,
            reference_ns: if has_reference { self.reference } else { Vec::new() },
            memory_reference_ns: self.memory_reference,
            series,
            ..Benchmark::default()
        }
    }
}

/// Decides from the reference kernel's times when a warm-up is over.
struct Ramp {
    /// Where an earlier warm-up of this benchmark ended, and then where this one did.
    settled: Option<f64>,
    readings: Vec<(Duration, f64)>,
}

impl Ramp {
    fn is_over(&mut self, reading: Option<f64>, now: Duration) -> bool {
        let Some(reading) = reading else { return now >= MIN_WARM_UP };
        if self.settled.is_some_and(|settled| reading < 1.02 * settled) {
            return true;
        }
        self.readings.push((now, reading));
        if now < MIN_WARM_UP {
            return false;
        }
        // Halves by count rather than by time, for batches that are longer than a stretch.
        let recent = self.readings.iter().filter(|(at, _)| now - *at < 2 * STRETCH).count();
        let times: Vec<f64> = self.readings.iter().rev().take(recent.max(2)).map(|r| r.1).collect();
        let (later, earlier) = times.split_at(times.len() / 2);
        let steady =
            median(later).zip(median(earlier)).is_some_and(|(a, b)| (a / b - 1.0).abs() < 0.01);
        let over = steady || now >= MAX_WARM_UP;
        if over {
            self.settled = median(later);
        }
        over
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The millisecond at which a warm-up ends, where `clock` gives the reading at each.
    fn end(settled: Option<f64>, clock: impl Fn(u64) -> f64) -> u64 {
        let mut ramp = Ramp { settled, readings: Vec::new() };
        (5..)
            .step_by(5)
            .find(|&ms| ramp.is_over(Some(clock(ms)), Duration::from_millis(ms)))
            .unwrap()
    }

    fn plateaus(until: u64) -> impl Fn(u64) -> f64 {
        move |ms| [385.0, 255.0, 70.0][usize::from(ms > 150) + usize::from(ms > until)]
    }

    #[test]
    fn a_warm_up_outlasts_the_slow_plateaus() {
        assert_eq!(end(None, plateaus(360)), 600);
        assert!((620..800).contains(&end(None, plateaus(520))));
    }

    #[test]
    fn a_clock_that_never_settles_ends_it_all_the_same() {
        assert_eq!(end(None, |ms| 1e4 - 4.0 * ms as f64), 2000);
    }

    #[test]
    fn after_a_pause_it_ends_once_the_clock_is_back() {
        assert_eq!(end(Some(70.0), |_| 70.1), 5);
        assert_eq!(end(Some(70.0), plateaus(360)), 365);
    }
}
