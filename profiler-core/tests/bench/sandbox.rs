//! A folder in which to run bench binaries and the command.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use gpu_profile::regression::Baseline;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Plans in which `varied` differs 300-fold.
pub const FAST: &str = "job 100 job";
pub const SLOW: &str = "job 30000 job";
/// For runs that have to fail. It is far below that change, and spares the rows that do not have it.
pub const GATE: &str = "100%,steady=1e12%,light=1e12%,same=1e12%";
/// For all other runs, since on a loaded machine unchanged code can double its time.
pub const LAX: &str = "1e12%";

pub const MAIN: &str = "home/gpu-profile-baselines/main.json";

pub struct Sandbox(TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in {}{}",
            self.out,
            self.err
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let this = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        fs::create_dir(this.path("tmp")).unwrap();
        this
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.0)
            .env("CRITERION_HOME", self.path("home"))
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env("TMPDIR", self.path("tmp"))
            // With workers, lavapipe's short passes measure how long those take to wake, and its
            // long ones how many cores there are.
            .env("LP_NUM_THREADS", "0");
        let inherited = env::vars_os().map(|variable| variable.0);
        for name in inherited.filter(|name| name.to_string_lossy().starts_with("GPU_PROFILE")) {
            command.env_remove(name);
        }
        command.env_remove("GITHUB_STEP_SUMMARY").env_remove("CARGO_TARGET_DIR");
        command
    }

    /// A bench binary that runs `plan`.
    pub fn binary(&self, name: &str, plan: &str) -> PathBuf {
        let path = self.path(name).with_extension(env::consts::EXE_EXTENSION);
        if !path.exists() {
            fs::hard_link(env::current_exe().unwrap(), &path).unwrap();
        }
        fs::write(path.with_extension("plan"), plan).unwrap();
        path
    }

    /// What `cargo bench -- ARGS` would run, less the slow plots.
    pub fn bench(&self, plan: &str, args: &str) -> Command {
        let mut command = self.command(self.binary("bench", plan));
        command.args(args.split_whitespace()).args(["--noplot", "--bench"]).env_remove("CARGO");
        command
    }

    pub fn run(&self, plan: &str, args: &str) -> Run {
        Run::of(&mut self.bench(plan, args))
    }

    /// A run with no counting run after it.
    pub fn timed(&self, plan: &str, args: &str) -> Run {
        Run::of(self.bench(plan, args).env("GPU_PROFILE_COUNTS", "off"))
    }

    pub fn gated(&self, plan: &str, args: &str) -> Run {
        Run::of(self.bench(plan, args).env("GPU_PROFILE_GATE", GATE))
    }

    pub fn laxly_gated(&self, plan: &str, args: &str) -> Run {
        Run::of(self.bench(plan, args).env("GPU_PROFILE_GATE", LAX))
    }

    pub fn cli(&self, args: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_cargo-gpu-profile"));
        command.args(args.split_whitespace());
        command
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(path)).unwrap()).unwrap()
    }

    /// Takes the noise out of a baseline. On a loaded machine, that of its short passes and of its
    /// reference kernel can hide even a 300-fold change.
    pub fn calm(&self, path: &str) {
        let mut baseline = self.json(path);
        for benchmark in baseline["benchmarks"].as_array_mut().unwrap() {
            benchmark["reference_ns"] = json!([]);
            for series in benchmark["series"].as_array_mut().unwrap() {
                let samples = series["samples_ns"].as_array().unwrap();
                let mut times: Vec<_> = samples.iter().filter_map(Value::as_f64).collect();
                times.sort_by(f64::total_cmp);
                let typical = json!(times.get(times.len() / 2));
                for column in ["samples_ns", "medians_ns", "means_ns"] {
                    let column = series.get_mut(column).and_then(Value::as_array_mut);
                    column.into_iter().for_each(|times| times.fill(typical.clone()));
                }
            }
        }
        fs::write(self.path(path), baseline.to_string()).unwrap();
    }

    /// The names of the benchmarks in a baseline file.
    pub fn saved(&self, path: &str) -> Vec<String> {
        Baseline::load(self.path(path)).unwrap().benchmarks().map(String::from).collect()
    }

    /// The last run's report.
    pub fn report(&self) -> Value {
        self.json("home/gpu-profile-reports/gpu-profile/bench/report.json")
    }
}

/// The row of a report at `benchmark > function > ..`.
#[track_caller]
pub fn row<'a>(report: &'a Value, way: &str) -> &'a Value {
    let names: Vec<_> = way.split(" > ").collect();
    let is_it =
        |row: &&Value| row["benchmark"] == names[0] && row["path"] == Value::from(&names[1..]);
    report["rows"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {way} in {report:#}"))
}

#[track_caller]
pub fn time(report: &Value, way: &str) -> f64 {
    row(report, way)["now"]["nanoseconds"]
        .as_f64()
        .unwrap_or_else(|| panic!("no time for {way} in {report:#}"))
}
