//! The `main` of a bench target: runs criterion, then compares, reports and saves.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;
use std::{env, fmt};

use criterion::Criterion;
use criterion::measurement::Measurement;

use super::args::{ARGS, Usage};
use super::files::Files;
use super::session::{self, Session};
use super::{GpuTime, names, worker};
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

        let files = Files::locate(&self.target);
        let mut baseline = files.baseline()?;
        let loaded = ARGS.load.as_ref().map(|name| files.store.require(name)).transpose()?;
        for path in files.destinations() {
            Baseline::load_if_present(&path)?;
        }
        criterion = criterion.output_directory(&files.store.home);
        if ARGS.usage == Usage::Compare {
            // criterion would panic at a benchmark that the baseline lacks, which is only new.
            criterion = criterion.retain_baseline(ARGS.baseline.clone(), false);
        }

        let start = SystemTime::now();
        session::with(Session::open);
        benches(&mut criterion);
        let finished = session::with(Session::close);
        criterion.final_summary();

        let names = names::identify(&finished, &files.store.home, start, &baseline);
        let unnamed = names.iter().filter(|name| name.is_none()).count();
        let now = match loaded {
            Some(loaded) => files.selected(loaded),
            None => name_all(&self.target, finished, names),
        };
        let has_baseline = !baseline.benchmarks.is_empty();
        if !ARGS.selection.is_empty() {
            baseline.benchmarks.retain(|was| now.find(was).is_some());
        }

        let gated = gate.is_some();
        let mut report =
            gate.unwrap_or_default().allow_mismatch(allow_mismatch).judge(&baseline, &now);
        if unnamed > 0 {
            report.obstruct(format!("criterion gave no name for {unnamed} of the benchmarks"));
        }
        if !gated {
            report = report.without_gate(has_baseline);
        }
        if gated || !report.rows().is_empty() {
            print(&report);
        }
        files.save(&now)?;
        files.write_reports(&report, gated)?;
        Ok(Some(report))
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness").field("target", &self.target).finish_non_exhaustive()
    }
}

fn name_all(
    target: &str,
    finished: Vec<session::Finished>,
    names: Vec<Option<String>>,
) -> Baseline {
    let commit = store::commit(Path::new("."));
    let mut now = Baseline::default();
    for (index, (run, name)) in finished.into_iter().zip(names).enumerate() {
        let mut benchmark = run.benchmark;
        let name = name.unwrap_or_else(|| format!("benchmark {}", index + 1));
        (benchmark.target, benchmark.commit) = (target.to_owned(), commit.clone());
        benchmark.name.clone_from(&name);
        // criterion lets two groups use one name, and numbers the second like this.
        let mut number = 1;
        while now.find(&benchmark).is_some() {
            number += 1;
            benchmark.name = format!("{name} #{number}");
        }
        now.benchmarks.push(benchmark);
    }
    now
}

fn print(report: &Report) {
    let text = format!("{report}\n");
    // A closed pipe must not cost the baseline or the exit code.
    let _ = if ARGS.machine_output {
        io::stderr().write_all(text.as_bytes())
    } else {
        io::stdout().write_all(text.as_bytes())
    };
}
