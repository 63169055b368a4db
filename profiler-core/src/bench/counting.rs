//! A bench binary as a counting run: it counts one benchmark from a fresh start, and ends.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process;
use std::time::Duration;

use criterion::Criterion;

use super::args::ARGS;
use super::batch::{Job, LATE, NO_LOOP, NOTHING_RECORDED};
use super::link::{self, reply};
use super::measurement::GpuTime;
use crate::regression::baseline::Benchmark;
use crate::regression::conditions::Conditions;
use crate::regression::counts::census::Census;
use crate::regression::counts::stored::CountingRun;
use crate::regression::remote::protocol::{Assignment, COUNTING_MARKER, Reply};
use crate::wgpu;

/// Enough to see a cost in every tenth call once. One more iteration comes before them and is not
/// counted, since a program may make its pipelines and buffers on first use.
const ITERATIONS: u64 = 10;

/// What to do with the benchmark that criterion has reached.
#[derive(Clone)]
enum Turn {
    Skip,
    Count { name: String },
}

/// Unwinds the benchmark's stack once its counts are handed over, so that its destructors run.
struct Done;

thread_local! {
    static TURN: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

pub(super) fn is_serving() -> bool {
    TURN.with_borrow(Option::is_some)
}

pub(super) fn run(
    assignment: Assignment,
    criterion: Criterion<GpuTime>,
    benches: impl FnOnce(&mut Criterion<GpuTime>),
) -> ! {
    // Kept whole in the binary, where the command looks for it.
    std::hint::black_box(COUNTING_MARKER);
    drop(link::listen());
    TURN.set(Some(Turn::Skip));
    let hooks = Hooks { skip: assignment.skip };
    let mut criterion = link::with_hooks(criterion.with_filter(assignment.pattern), hooks);
    match panic::catch_unwind(AssertUnwindSafe(|| benches(&mut criterion))) {
        Ok(()) => reply(&Reply::End),
        Err(payload) if payload.is::<Done>() => {}
        Err(payload) => panic::resume_unwind(payload),
    }
    process::exit(0)
}

/// Counts or skips one benchmark, inside `iter_custom`.
pub(super) fn serve(job: &mut Job<'_, '_>) -> Duration {
    link::in_one_call(|| hand_over(|| count(job)))
}

/// If this is the assigned benchmark, replies with its `result` and does not return.
fn hand_over(result: impl FnOnce() -> Benchmark) {
    if let Some(Turn::Count { name }) = TURN.with_borrow(Clone::clone) {
        reply(&Reply::Finished(Box::new(Benchmark { name, ..result() })));
        panic::resume_unwind(Box::new(Done));
    }
}

fn count(job: &mut Job<'_, '_>) -> Benchmark {
    // The timer's step differs between runs, and would change a committed baseline for nothing.
    let conditions = Some(Conditions { resolution_ns: None, ..job.conditions() });
    let untimed = Benchmark::not_measured("", "it was counted, and not timed".into());
    if !job.profiler.device_info().watched {
        return Benchmark { conditions, ..untimed };
    }
    let mut census = Census::new();
    for iteration in 0..=ITERATIONS {
        let batch = job.run(1, false, None, None);
        if batch.has_late_work || batch.iterations().next().is_none() {
            let why = if batch.has_late_work { LATE } else { NOTHING_RECORDED };
            return Benchmark { conditions, ..Benchmark::not_counted("", why.into()) };
        }
        if iteration > 0 {
            batch.add_to(&mut census, job.annotated_only);
        }
        reply(&Reply::Ran);
    }
    let mut series = census.finish();
    series[0].not_measured.clone_from(&untimed.series[0].not_measured);
    let features = features(job.profiler.device());
    let run = CountingRun { iterations: ITERATIONS, failure: None, is_untimed: true, features };
    Benchmark { conditions, counting: Some(run), series, ..untimed }
}

fn features(device: &wgpu::Device) -> Vec<String> {
    let (features, info) = (device.features(), device.adapter_info());
    let names = features.iter_names().map(|feature| feature.0.to_owned());
    let (least, most) = (info.subgroup_min_size, info.subgroup_max_size);
    let lanes = if least == most { least.to_string() } else { format!("{least} to {most}") };
    let names = names.filter(|name| !name.starts_with("TIMESTAMP_QUERY"));
    names.chain([format!("subgroups of {lanes} lanes")]).collect()
}

struct Hooks {
    /// How many more of the benchmarks that match come before the assigned one.
    skip: usize,
}

impl criterion::profiler::Profiler for Hooks {
    fn start_profiling(&mut self, name: &str, _: &Path) {
        // The parent listed only what the user's filter selects.
        if !ARGS.selects(name) {
            return;
        }
        match self.skip.checked_sub(1) {
            Some(skip) => self.skip = skip,
            None => TURN.set(Some(Turn::Count { name: name.to_owned() })),
        }
    }

    fn stop_profiling(&mut self, _: &str, _: &Path) {
        hand_over(|| Benchmark::not_measured("", NO_LOOP.into()));
    }
}
