//! The `main` of a bench target: times and counts its benchmarks, then compares, reports and saves.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitCode};
use std::{env, fmt};

use criterion::Criterion;
use criterion::measurement::Measurement;

use super::args::{ARGS, Usage};
use super::files::Files;
use super::measurement::GpuTime;
use super::scratch::Scratch;
use super::session::{self, Session};
use super::{counting, names, worker};
use crate::regression::baseline::Benchmark;
use crate::regression::coverage::Coverage;
use crate::regression::gate::BenchRuns;
use crate::regression::remote::counter::Counter;
use crate::regression::remote::protocol::{self, Assignment};
use crate::regression::remote::worker::Stop;
use crate::regression::terminal::for_terminal;
use crate::regression::{Baseline, Error, Gate, Report, store};

/// What [`bench_main!`](crate::bench_main) runs. Use it directly to get the report as a value.
///
/// ```no_run
/// # fn blur_benches(_: &mut criterion::Criterion<gpu_profile::bench::GpuTime>) {}
/// if let Some(report) = gpu_profile::bench::Harness::new("imaging/blur").run(blur_benches)? {
///     println!("{} functions changed", report.causes().len());
/// }
/// # Ok::<(), gpu_profile::regression::Error>(())
/// ```
#[must_use]
pub struct Harness {
    target: String,
    criterion: Option<Criterion<GpuTime>>,
}

impl Harness {
    /// A harness for the bench target of this name, which keeps its benchmarks apart from those of
    /// other targets in a baseline. `bench_main!` uses `package/bench`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), criterion: None }
    }

    /// Starts from this configuration. The command line overrides it, as in criterion.
    pub fn config<M: Measurement>(mut self, criterion: Criterion<M>) -> Self {
        self.criterion = Some(criterion.with_measurement(GpuTime));
        self
    }

    /// Runs as [`run`](Self::run) does, and returns the gate's exit code if `GPU_PROFILE_GATE` is
    /// set. An error is printed, and gives 2.
    #[must_use]
    pub fn main(self, benches: impl FnOnce(&mut Criterion<GpuTime>)) -> ExitCode {
        let gated = matches!(Gate::from_env(), Ok(Some(_)));
        match self.run(benches) {
            Ok(Some(report)) if gated => report.outcome().exit_code().into(),
            Ok(_) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("error: {error}");
                2.into()
            }
        }
    }

    /// Runs the benchmarks as the command line asks, prints the report, and saves the baseline.
    ///
    /// To count a benchmark's work, this starts the program again. The call then does not return in
    /// that child process.
    ///
    /// There is no report where nothing is measured, as with `--list` and `--test`.
    ///
    /// # Errors
    /// Before any benchmark runs, when a setting is bad or a baseline is missing or damaged.
    /// Afterwards, when a file cannot be written.
    pub fn run(
        self,
        benches: impl FnOnce(&mut Criterion<GpuTime>),
    ) -> Result<Option<Report>, Error> {
        let default = || Criterion::default().with_measurement(GpuTime);
        let mut criterion = self.criterion.unwrap_or_else(default).configure_from_args();
        if let Ok(role) = env::var(protocol::VARIABLE) {
            match serde_json::from_str::<Assignment>(&role) {
                Ok(assignment)
                    if assignment.target.as_ref().is_none_or(|own| *own == self.target) =>
                {
                    counting::run(assignment, criterion, benches)
                }
                // A later harness of this program has that target.
                Ok(_) => {}
                Err(_) => worker::run(criterion, benches),
            }
            return Ok(None);
        }
        let (gate, allow_mismatch) = (Gate::from_env()?, Gate::mismatch_allowed_by_env()?);
        if !ARGS.measuring {
            benches(&mut criterion);
            // Lets go of the last benchmark's device.
            session::with(std::mem::take);
            return Ok(None);
        }

        let gated = gate.is_some();
        let gate = gate.unwrap_or_default().allow_mismatch(allow_mismatch).with_basis_from_env()?;
        let files = Files::locate(&self.target, gated)?;
        let baseline = files.baseline()?;
        let (now, unnamed) = match &ARGS.load {
            // Not through criterion, which panics where it has no samples of its own.
            Some(name) => (files.saved_run(name)?, 0),
            None => {
                let timing = || time(criterion, &files, gated, benches);
                measure(&self.target, gate.plan(), &files, timing)?
            }
        };

        let mut report = gate.judge(&baseline, &now);
        if unnamed > 0 {
            report.obstruct(format!("criterion gave no name for {unnamed} of the benchmarks"));
        }
        if !gated {
            report = report.without_gate(!baseline.benchmarks.is_empty());
        }
        if gated || !report.rows().is_empty() {
            print(&report);
        }
        files.save(&now)?;
        files.write_reports(&report)?;
        Ok(Some(report))
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness").field("target", &self.target).finish_non_exhaustive()
    }
}

/// Runs the benchmarks. Returns them, and the number of those whose name is not known.
fn measure(
    target: &str,
    plan: BenchRuns,
    files: &Files<'_>,
    timing: impl FnOnce() -> Result<Vec<Benchmark>, Error>,
) -> Result<(Baseline, usize), Error> {
    let program = env::current_exe().map_err(Error::cannot("find", "this program".as_ref()))?;
    let filter = ARGS.filter.as_ref().map(|filter| filter.as_str());
    let counter = Counter { command: &|| Command::new(&program), target: Some(target), filter };
    let not_counted =
        |stop: Stop| Error::cannot("count the work of", &program)(io::Error::other(stop));
    let (mut benchmarks, mut unnamed) = (Vec::new(), 0);
    if plan != BenchRuns::Count {
        benchmarks = timing()?;
        unnamed = names::complete(&mut benchmarks, &counter);
    }
    if plan == BenchRuns::Count {
        eprintln!("Counting the work of {target}");
        benchmarks = counter.count_all().map_err(not_counted)?;
    } else if plan == BenchRuns::TimeAndCount && benchmarks.iter().any(Benchmark::is_watched) {
        eprintln!("Counting the work of {target}");
        counter.add_to(&mut benchmarks).map_err(|stop| not_counted(stop.into()))?;
    }

    let commit = store::commit(&files.root);
    for benchmark in &mut benchmarks {
        (benchmark.target, benchmark.commit) = (target.to_owned(), commit.clone());
    }
    let coverage =
        Coverage::of_run(target, commit.as_deref(), ARGS.filter.clone(), benchmarks.len());
    Ok((Baseline { benchmarks, coverage }, unnamed))
}

/// Times the benchmarks through criterion. One for which it wrote no results has an empty name.
fn time(
    mut criterion: Criterion<GpuTime>,
    files: &Files<'_>,
    gated: bool,
    benches: impl FnOnce(&mut Criterion<GpuTime>),
) -> Result<Vec<Benchmark>, Error> {
    let home = &files.store.home;
    let scratch = Scratch::new(home, &ARGS.baseline, ARGS.usage != Usage::Discard)
        .map_err(Error::cannot("write to", &env::temp_dir()))?;
    criterion = criterion.output_directory(scratch.path());
    if !(ARGS.usage == Usage::Save || (ARGS.usage == Usage::Implicit && !gated)) {
        // In this mode it always writes the names, and does not panic at a benchmark that is new.
        criterion = criterion.retain_baseline(ARGS.baseline.clone(), false);
    }
    session::with(|session| session.open(scratch));
    // After a panic too, criterion's results are passed on and the scratch folder is removed.
    let run = panic::catch_unwind(AssertUnwindSafe(|| benches(&mut criterion)));
    let benchmarks = session::with(Session::close);
    run.unwrap_or_else(|payload| panic::resume_unwind(payload));
    criterion.output_directory(home).final_summary();
    Ok(benchmarks)
}

fn print(report: &Report) {
    let text = for_terminal(report) + "\n";
    // A closed pipe must not cost the baseline or the exit code.
    let _ = if ARGS.machine_output {
        io::stderr().write_all(text.as_bytes())
    } else {
        io::stdout().write_all(text.as_bytes())
    };
}
