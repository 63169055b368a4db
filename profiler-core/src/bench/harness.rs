//! The `main` of a bench target: runs criterion, then compares, reports and saves.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::{env, fmt};

use criterion::Criterion;
use criterion::measurement::Measurement;

use super::args::{ARGS, Usage};
use super::files::Files;
use super::measurement::GpuTime;
use super::scratch::Scratch;
use super::session::{self, Session};
use super::{names, worker};
use crate::regression::coverage::Coverage;
use crate::regression::terminal::for_terminal;
use crate::regression::{Baseline, Error, Gate, Report, protocol, store};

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
        if env::var_os(protocol::VARIABLE).is_some() {
            worker::run(criterion, benches);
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
        let files = Files::locate(&self.target, gated)?;
        let baseline = files.baseline()?;
        let (now, unnamed) = match &ARGS.load {
            // Not through criterion, which panics where it has no samples of its own.
            Some(name) => (files.saved_run(name)?, 0),
            None => measure(&self.target, criterion, &files, gated, benches)?,
        };

        let mut report =
            gate.unwrap_or_default().allow_mismatch(allow_mismatch).judge(&baseline, &now);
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
    mut criterion: Criterion<GpuTime>,
    files: &Files<'_>,
    gated: bool,
    benches: impl FnOnce(&mut Criterion<GpuTime>),
) -> Result<(Baseline, usize), Error> {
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
    let mut benchmarks = session::with(Session::close);
    run.unwrap_or_else(|payload| panic::resume_unwind(payload));
    criterion.output_directory(home).final_summary();

    let unnamed = names::complete(&mut benchmarks);
    let commit = store::commit(&files.root);
    for benchmark in &mut benchmarks {
        (benchmark.target, benchmark.commit) = (target.to_owned(), commit.clone());
    }
    let coverage =
        Coverage::of_run(target, commit.as_deref(), ARGS.filter.clone(), benchmarks.len());
    Ok((Baseline { benchmarks, coverage }, unnamed))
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
