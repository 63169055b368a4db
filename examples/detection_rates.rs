//! Counts how often a slower stage of the bench `stages` is found and named, and how often an
//! unchanged one raises an alarm. Every run is a process of its own.
//!
//! ```sh
//! cargo run --release --example detection_rates -- [--runs 20] [--no-pauses] [PART[=RUNS]...]
//! ```
//!
//! | Part | What it counts |
//! |---|---|
//! | `gate` | a stored baseline: 2% slower at a gate of 1%, and 0.5% slower at a gate of 0.2% |
//! | `library` | one of five kernels in one pass of a library: 2% slower at a gate of 1% |
//! | `rare` | 20 times the work in every tenth call of such a kernel, at a gate of 1% |
//! | `neighbour` | a function with that rare cost, or 2% slower, while another process loads the GPU; the baseline had it alone |
//! | `neighbour-long` | the same in batches of 4 ms, which outlast the GPU's time slice |
//! | `wall` | plain criterion on submit-and-wait time: 2% slower at its threshold of 1% |
//! | `against` | `cargo gpu-profile against`: 0.5% slower at a gate of 0.2% |
//! | `against-loaded` | the same, while another process loads the GPU |
//!
//! With no part named it runs them all, in about a quarter of an hour. `--stages FILE` and `--cli FILE`
//! name binaries that are already built, and `--folder DIR` says where every run's files are kept.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PARTS: [&str; 8] =
    ["gate", "library", "rare", "neighbour", "neighbour-long", "wall", "against", "against-loaded"];
const STAGE_NANOSECONDS: f64 = 100e3;

/// A benchmark of the bench, and its stages.
type Benchmark = (&'static str, &'static [&'static str]);
const JOB: Benchmark = ("job", &["seed", "mix", "fold"]);
const LIBRARY: Benchmark = ("library", &["seed", "mix", "fold", "spread", "finish"]);

/// Long enough for the GPU's clock to drop.
const IDLE: Duration = Duration::from_secs(4);

/// A stage, and how it is made slower: by so many percent, or by a `rare` cost.
type Slower<'a> = Option<(&'a str, &'a str)>;

#[derive(Default)]
struct Count {
    found: u32,
    changed: u32,
    alarms: u32,
    unchanged: u32,
    inconclusive: u32,
}

impl Count {
    fn add(&mut self, slower: Slower<'_>, failed: bool, named: bool) {
        if slower.is_some() {
            self.changed += 1;
            self.found += u32::from(failed && named);
        } else {
            self.unchanged += 1;
            self.alarms += u32::from(failed);
        }
    }

    /// Counts a JSON report. A stage is found if the gate fails and names it and no other.
    fn add_report(&mut self, slower: Slower<'_>, report: &Value) {
        let items = |key| report[key].as_array().into_iter().flatten();
        let causes = items("causes").filter(|cause| cause["verdict"] == "regressed");
        let names = causes.map(|cause| cause["kernel"].as_str().or(cause["function"].as_str()));
        let named = names.eq(slower.map(|s| Some(s.0)));
        let code = &report["exit_code"];
        self.add(slower, code != 0, named && code == 1);
        self.inconclusive += u32::from(
            slower.is_none() && items("rows").any(|row| row["verdict"] == "inconclusive"),
        );
    }

    fn print(&self, what: &str) {
        let Self { found, changed, alarms, unchanged, inconclusive } = self;
        println!("{what}: found in {found} of {changed}; false alarms in {alarms} of {unchanged}");
        if *inconclusive > 0 {
            println!("  {inconclusive} of the unchanged runs had an inconclusive row");
        }
    }
}

/// Another process that keeps the GPU busy until this is dropped.
struct Load(Child);

impl Drop for Load {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Trial {
    stages: PathBuf,
    cli: PathBuf,
    folder: PathBuf,
    runs: usize,
    idles: bool,
    rounds: u32,
    /// criterion's. With fewer, each has iterations enough for whole batches.
    samples: u32,
}

impl Trial {
    /// A copy of the bench whose name makes the stage slower.
    fn binary(&self, slower: Slower<'_>) -> Result<PathBuf> {
        let Some((stage, amount)) = slower else { return Ok(self.stages.clone()) };
        fs::create_dir_all(copies())?;
        let path = copies().join(format!("stages@{stage}={amount}{}", env::consts::EXE_SUFFIX));
        if !path.exists() {
            fs::copy(&self.stages, &path)?;
        }
        Ok(path)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("CRITERION_HOME", &self.folder).env("STAGES_ROUNDS", self.rounds.to_string());
        command.env_remove("CARGO").env_remove("GPU_PROFILE_GATE");
        command
    }

    fn bench(&self, slower: Slower<'_>, warm_up: &str) -> Result<Command> {
        let mut command = self.command(&self.binary(slower)?);
        command.args(["--bench", "--noplot", "--nresamples", "2000", "--measurement-time", "0.5"]);
        command.args(["--warm-up-time", warm_up, "--sample-size", &self.samples.to_string()]);
        Ok(command)
    }

    /// Runs the bench, and saves it as the baseline `name`.
    fn save(&self, name: &str, benchmark: Benchmark, slower: Slower<'_>) -> Result<()> {
        output(self.bench(slower, "0.05")?.args(["--save-baseline", name, benchmark.0])).map(drop)
    }

    fn json(&self, args: &[&str]) -> Result<Value> {
        let output = self.command(&self.cli).args(args).args(["--format", "json"]).output()?;
        serde_json::from_slice(&output.stdout)
            .map_err(|_| String::from_utf8_lossy(&output.stderr).into())
    }

    /// Picks the rounds that make a stage last about 100 µs, but enough that 0.5% is some of them.
    fn calibrate(&mut self) -> Result<()> {
        for last in [false, true] {
            self.save("calibration", JOB, None)?;
            let report = self.json(&["report", "calibration"])?;
            let time = report["rows"][1]["now"]["nanoseconds"].as_f64().ok_or("no time")?;
            if last {
                let device = report["context"][0].as_str().unwrap_or_default();
                println!("{device}\nA stage of {} rounds takes {:.1} µs.", self.rounds, time / 1e3);
            } else {
                let rounds = f64::from(self.rounds) * STAGE_NANOSECONDS / time;
                self.rounds = 200 * ((rounds / 200.0).round() as u32).max(1);
            }
        }
        Ok(())
    }

    /// For each of `runs`, the changed candidates and then two unchanged ones. With `idles`, one run
    /// in seven follows a pause.
    fn schedule(
        &self,
        (_, stages): Benchmark,
        amounts: &[&str],
        idles: bool,
        mut each: impl FnMut(usize, Slower<'_>) -> Result<()>,
    ) -> Result<()> {
        let runs = (0..self.runs).flat_map(|run| {
            let stage = stages[run % stages.len()];
            amounts.iter().map(move |&amount| Some((stage, amount))).chain([None, None])
        });
        for (number, slower) in runs.enumerate() {
            // Seven is prime to the length of a round, so every kind of run gets its turn.
            if idles && number % 7 == 0 {
                thread::sleep(IDLE);
            }
            each(number, slower)?;
        }
        Ok(())
    }

    /// `cases` pairs a slowdown with the gate that should find it. Each unchanged run is the baseline
    /// of those after it, unless they are `loaded`.
    fn stored(
        &self,
        part: &str,
        benchmark: Benchmark,
        cases: &[(&str, &str)],
        loaded: bool,
    ) -> Result<()> {
        let mut counts: Vec<_> = cases.iter().map(|_| Count::default()).collect();
        let mut baseline = format!("{part}-first");
        self.save(&baseline, benchmark, None)?;
        let amounts: Vec<_> = cases.iter().map(|case| case.0).collect();
        let mut interrupted = 0;
        let each = |number, slower: Slower<'_>| {
            let name = format!("{part}-{number}");
            self.save(&name, benchmark, slower)?;
            for (&(amount, gate), count) in cases.iter().zip(&mut counts) {
                if slower.is_none_or(|slower| slower.1 == amount) {
                    count.add_report(
                        slower,
                        &self.json(&["diff", &baseline, &name, "--gate", gate])?,
                    );
                }
            }
            if slower.is_none() && loaded {
                let file = self.folder.join(format!("gpu-profile-baselines/{name}.json"));
                let run: Value = serde_json::from_slice(&fs::read(file)?)?;
                interrupted += u32::from(run["benchmarks"][0]["interruptions"]["gap_ns"].is_f64());
            } else if slower.is_none() {
                baseline = name;
            }
            Ok(())
        };
        if loaded {
            self.under_load(|| self.schedule(benchmark, &amounts, false, each))?;
        } else {
            self.schedule(benchmark, &amounts, self.idles, each)?;
        }
        for ((amount, gate), count) in cases.iter().zip(counts) {
            let what =
                if *amount == "rare" { "a rare cost".into() } else { format!("{amount}% slower") };
            count.print(&format!("{part}, {what}, gate {gate}"));
        }
        if loaded {
            println!("  the neighbour interrupted {interrupted} of the unchanged runs");
        }
        Ok(())
    }

    /// criterion knows no stages, so here a regression of the whole job counts as found.
    fn wall(&self) -> Result<()> {
        let run = |slower: Slower<'_>| {
            let usage = if slower.is_some() { "--baseline" } else { "--save-baseline" };
            output(self.bench(slower, "0.4")?.args([usage, "wall"]).env("STAGES_WALL_TIME", "1"))
        };
        let mut count = Count::default();
        run(None)?;
        self.schedule(JOB, &["2"], self.idles, |_, slower| {
            count.add(slower, run(slower)?.contains("Performance has regressed"), true);
            Ok(())
        })?;
        count.print("wall, 2% slower, threshold 1%");
        Ok(())
    }

    fn paired(&self, part: &str) -> Result<()> {
        let mut count = Count::default();
        self.schedule(JOB, &["0.5"], false, |number, slower| {
            let sides = [self.binary(None)?, self.binary(slower)?];
            let [old, new] = sides.each_ref().map(|path| path.to_string_lossy());
            let report = self.json(&[
                "against", &old, &new, "--filter", JOB.0, "--time", "1", "--gate", "0.2%",
            ])?;
            count.add_report(slower, &report);
            Ok(fs::write(self.folder.join(format!("{part}-{number}.json")), report.to_string())?)
        })?;
        count.print(&format!("{part}, 0.5% slower, gate 0.2%"));
        Ok(())
    }

    fn under_load(&self, part: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut command = self.command(&self.stages);
        command.args(["--bench", "--profile-time", "3600"]).env("STAGES_WALL_TIME", "1");
        command.env("STAGES_ROUNDS", (10 * self.rounds).to_string());
        let mut load = Load(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        thread::sleep(Duration::from_secs(1));
        part()?;
        load.0.try_wait()?.map_or(Ok(()), |_| Err("the load ended early".into()))
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn build(kind: &str, name: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args([
        "build",
        "--release",
        "--workspace",
        "--message-format=json-render-diagnostics",
        kind,
        name,
    ]);
    let messages = output(cargo.stderr(Stdio::inherit()))?;
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let built = messages.rfind(|message| message["target"]["name"] == name).unwrap_or_default();
    Ok(built["executable"].as_str().ok_or("cargo built no executable")?.into())
}

fn main() -> Result<()> {
    let (mut stages, mut cli, mut runs, mut parts) = (None, None, 20, Vec::new());
    let mut idles = true;
    let mut folder = PathBuf::from("target/detection-rates");
    let mut args = env::args().skip(1);
    while let Some(arg) = args.next() {
        let mut value = || args.next().ok_or(format!("{arg} needs a value"));
        match arg.as_str() {
            "--stages" => stages = Some(fs::canonicalize(value()?)?),
            "--cli" => cli = Some(fs::canonicalize(value()?)?),
            "--folder" => folder = value()?.into(),
            "--runs" => runs = value()?.parse()?,
            "--no-pauses" => idles = false,
            part if PARTS.contains(&part.split('=').next().unwrap_or(part)) => parts.push(arg),
            _ => return Err(format!("{arg} is no option, and none of the parts {PARTS:?}").into()),
        }
    }
    if parts.is_empty() {
        parts = PARTS.map(String::from).into();
    }
    let stages = stages.map_or_else(|| build("--bench", "stages"), Ok)?;
    let cli = cli.map_or_else(|| build("--bin", "cargo-gpu-profile"), Ok)?;

    let mut trial = Trial { stages, cli, folder, runs, idles, rounds: 2800, samples: 100 };
    trial.calibrate()?;
    let result = parts.iter().try_for_each(|part| {
        let start = Instant::now();
        let (part, own_runs) = part.split_once('=').unwrap_or((part, ""));
        trial.runs = if own_runs.is_empty() { runs } else { own_runs.parse()? };
        trial.samples = if part == "neighbour-long" { 10 } else { 100 };
        match part {
            "gate" => trial.stored(part, JOB, &[("2", "1%"), ("0.5", "0.2%")], false),
            "library" => trial.stored(part, LIBRARY, &[("2", "1%")], false),
            "rare" => trial.stored(part, LIBRARY, &[("rare", "1%")], false),
            "neighbour" | "neighbour-long" => {
                trial.stored(part, JOB, &[("rare", "1%"), ("2", "1%")], true)
            }
            "wall" => trial.wall(),
            "against" => trial.paired(part),
            _ => trial.under_load(|| trial.paired(part)),
        }?;
        println!("({part} took {:.0?})", start.elapsed());
        Ok(())
    });
    let _ = fs::remove_dir_all(copies());
    result
}

/// Where the renamed copies of the bench go.
fn copies() -> PathBuf {
    env::temp_dir().join(format!("gpu-profile-stages-{}", std::process::id()))
}
