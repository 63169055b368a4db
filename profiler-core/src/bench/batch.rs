//! Runs some iterations of a benchmark on the GPU and gets their spans back.

use std::time::{Duration, Instant};

use super::reference::{ClockProbe, Sweep};
use crate::measure::Meter;
use crate::platform::wait::Wait;
use crate::regression::conditions::{Conditions, Stamped};
use crate::regression::counts::census::{Census, Scope};
use crate::regression::remote::counter;
use crate::regression::tally::time_of;
use crate::timeline::data::PathRef;
use crate::timeline::quantile::median;
use crate::wgpu::{self, CommandEncoder};
use crate::{Profiler, Reason, Span, SpanKind, Timeline, always_profiled};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Why a benchmark has no figures.
pub(super) const LATE: &str = "work was encoded or submitted after the routine had returned; in \
                               the routine, wait until every thread has submitted its work";
pub(super) const NOTHING_RECORDED: &str = "the profiler recorded nothing; unset GPU_PROFILE, leave \
                                           the feature `off` out, and submit every encoder";
pub(super) const NO_LOOP: &str = "it does not use `iter_gpu`, so only criterion has its times";

const ITERATION: &str = "iteration";
const PROBE: &str = "probe";
const AFTERMATH: &str = "aftermath";

pub(super) enum Routine<'a> {
    Encodes(&'a mut dyn FnMut(&mut CommandEncoder)),
    Submits(&'a mut dyn FnMut()),
}

/// What a benchmark asked to have timed.
pub(super) struct Job<'a, 'r> {
    pub profiler: &'a Profiler,
    pub routine: Routine<'r>,
    pub setup: Option<&'a mut dyn FnMut(&mut CommandEncoder)>,
    pub cold: bool,
    pub annotated_only: bool,
}

pub(super) struct Batch {
    timeline: Timeline,
    /// The time that its iterations took on the host, without the last wait.
    pub host_time: Duration,
    /// Whether some of the routine's work was encoded or submitted after it had returned.
    pub has_late_work: bool,
}

impl Batch {
    fn roots(&self, name: &'static str) -> impl Iterator<Item = Span<'_>> {
        let ours = |span: &Span<'_>| span.site().module() == module_path!();
        self.timeline.roots().filter(ours).filter(move |span| span.name() == name)
    }

    pub fn iterations(&self) -> impl Iterator<Item = Span<'_>> {
        self.roots(ITERATION)
    }

    /// Adds what the iterations of a counting run did.
    pub fn add_to(&self, census: &mut Census, functions_only: bool) {
        let is_iteration =
            &|path: &PathRef| &*path.name == ITERATION && path.site.module() == module_path!();
        census.add(&self.timeline, Scope::Iterations { is_iteration, functions_only });
    }

    /// The iterations, and all that lies beneath them.
    fn timed_spans(&self) -> impl Iterator<Item = Span<'_>> {
        let mut stack: Vec<_> = self.iterations().collect();
        std::iter::from_fn(move || stack.pop().inspect(|span| stack.extend(span.children())))
    }

    /// The times of the probes that ran after the iterations.
    pub fn probes(&self) -> Vec<f64> {
        self.roots(PROBE).filter_map(|span| time_of(span).ok()).collect()
    }

    /// From the end of each probe to the end of the next, so that no delay falls between two.
    pub fn steps(&self) -> Vec<f64> {
        let ends: Vec<_> = self.roots(PROBE).map(Span::end).collect();
        let step =
            |pair: &[Option<Duration>]| Some(pair[1]?.checked_sub(pair[0]?)?.as_nanos() as f64);
        ends.windows(2).filter_map(step).collect()
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.timeline.notes.iter().cloned()
    }

    pub fn declares_work(&self) -> bool {
        let mut calls = self.timed_spans().filter(|span| span.kind() == SpanKind::Function);
        calls.any(|call| call.work().bytes().or(call.work().flops()).is_some())
    }

    /// Whether some kernels have no time, since they share a pass.
    pub fn has_mixed_passes(&self) -> bool {
        self.timed_spans().any(|span| span.not_measured() == Some(Reason::MixedPass))
    }

    /// The reference kernel's time after the iterations.
    pub fn reference(&self) -> Option<f64> {
        median(self.probes())
    }
}

impl Job<'_, '_> {
    pub fn conditions(&self) -> Conditions {
        let device = self.profiler.device_info();
        let mut method = String::from(match self.routine {
            Routine::Encodes(_) if device.encoder_timestamps && !self.annotated_only => {
                "whole iteration"
            }
            Routine::Encodes(_) => "passes only",
            Routine::Submits(_) => "own submissions",
        });
        method.extend(self.setup.is_some().then_some(", with set-up"));
        method.extend(self.cold.then_some(", cold"));
        let mut conditions = Conditions::new(&device, &method);
        if device.watched && self.annotated_only {
            conditions.timing = Stamped::WatchedFunctions;
        }
        conditions
    }

    /// Runs `count` iterations, each after `eviction`, and then `clock`. With `kernels`, each
    /// dispatch has timestamps of its own.
    pub fn run(
        &mut self,
        count: u64,
        kernels: bool,
        eviction: Option<&Sweep>,
        clock: Option<&ClockProbe>,
    ) -> Batch {
        let meter = &Meter::new(self.profiler, Wait::Blocking);
        let watched = self.profiler.device_info().watched;
        meter.kernels(kernels);
        let start = Instant::now();
        let host_time = meter.record(|| {
            if self.setup.is_none() && eviction.is_none() {
                self.iterate(meter, count, watched);
            } else {
                for _ in 0..count {
                    let mut prepare = || {
                        meter.submit(|encoder| {
                            self.setup.iter_mut().for_each(|setup| setup(encoder));
                            eviction.iter().for_each(|sweep| sweep.encode(encoder));
                        });
                        // A timestamp may be written while the work before it is still running.
                        wait(meter);
                    };
                    if watched {
                        set_up(&mut prepare)
                    } else {
                        prepare()
                    }
                    self.iterate(meter, 1, watched);
                }
            }
            let host_time = start.elapsed();
            if watched {
                aftermath(meter)
            } else {
                wait(meter)
            }
            if let Some(clock) = clock {
                meter.submit(|encoder| {
                    (0..3).for_each(|_| probe(encoder, &|pass| clock.dispatch(pass, 1)))
                });
            }
            host_time
        });
        let timeline = meter.collect_blocking().unwrap_or_else(|error| give_up(&error));
        let mut batch = Batch { timeline, host_time, has_late_work: false };
        // A call has no span until all of its work has been submitted.
        let spans = batch.iterations().count() as u64;
        let late = batch.roots(AFTERMATH).next().map(|span| span.children().len() > 0);
        batch.has_late_work = watched && late.map_or(spans > 0, |late| late || spans < count);
        batch
    }

    /// Times `count` passes of a kernel of ours, in one submission.
    pub fn probe(&self, count: u64, dispatch: &dyn Fn(&mut wgpu::ComputePass<'_>)) -> Batch {
        let meter = Meter::new(self.profiler, Wait::Blocking);
        meter.record(|| {
            meter.submit(|encoder| (0..count).for_each(|_| probe(encoder, dispatch)));
        });
        let timeline = meter.collect_blocking().unwrap_or_else(|error| give_up(&error));
        Batch { timeline, host_time: Duration::ZERO, has_late_work: false }
    }

    fn iterate(&mut self, meter: &Meter<'_>, count: u64, watched: bool) {
        match &mut self.routine {
            Routine::Submits(routine) if watched => (0..count).for_each(|_| all_work(routine)),
            Routine::Encodes(routine) if watched => meter.submit(|encoder| {
                (0..count).for_each(|_| all_work(&mut || routine(encoder)));
            }),
            Routine::Submits(routine) => (0..count).for_each(|_| own_submissions(routine)),
            Routine::Encodes(routine) => meter.submit(|encoder| {
                let iteration = if self.annotated_only { passes_only } else { whole };
                (0..count).for_each(|_| iteration(encoder, routine));
            }),
        }
    }
}

/// Only the iteration takes in other threads' work. If every function in it did, the work of a library
/// that runs behind its callers would fall to another of them each time.
#[always_profiled(name = "iteration", all_threads)]
fn all_work(routine: &mut dyn FnMut()) {
    routine();
}

/// Keeps what other threads do for the set-up out of the user's timeline.
#[always_profiled(all_threads)]
fn set_up(prepare: &mut dyn FnMut()) {
    prepare();
}

/// Catches what other threads encode after the last iteration.
#[always_profiled(all_threads)]
fn aftermath(meter: &Meter<'_>) {
    wait(meter);
}

#[always_profiled(name = "iteration", bracket = encoder)]
fn whole(encoder: &mut CommandEncoder, routine: &mut dyn FnMut(&mut CommandEncoder)) {
    routine(encoder);
}

#[always_profiled(name = "iteration", passes_only)]
fn passes_only(encoder: &mut CommandEncoder, routine: &mut dyn FnMut(&mut CommandEncoder)) {
    routine(encoder);
}

#[always_profiled(name = "iteration")]
fn own_submissions(routine: &mut dyn FnMut()) {
    routine();
}

#[always_profiled(passes_only)]
fn probe(encoder: &mut CommandEncoder, dispatch: &dyn Fn(&mut wgpu::ComputePass<'_>)) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    dispatch(&mut pass);
}

fn wait(meter: &Meter<'_>) {
    let device = meter.profiler().device_info();
    let is_slow = device.counting && device.software;
    meter
        .drain(if is_slow { counter::TIMEOUT } else { TIMEOUT })
        .unwrap_or_else(|error| give_up(&error));
}

fn give_up(error: &dyn std::error::Error) -> ! {
    panic!("the benchmark's GPU work did not finish: {error}");
}
