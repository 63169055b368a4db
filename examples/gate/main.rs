//! Shows what the gate on work finds, with or without a GPU. At a gate of 0.1% it counts how often
//! unchanged code passes, and how often each of eleven planted regressions is named.
//!
//! ```sh
//! cargo run --release --example gate --features wgpu-30 -- [OPTION...] [CASE...]
//! ```
//!
//! | Option | Effect |
//! |---|---|
//! | `--runs 20` | How often each case is run. Every run is a process of its own. |
//! | `--busy 4` | Keeps this many other processes busy meanwhile. |
//! | `--built FILE` | Adds an unchanged bench binary, in place of building `stages` and `kernels`. |
//!
//! A case is `frame`, `benches`, `sort` or a regression's name. `sort` is lampshade's, and needs the
//! feature `wgpu-30`. With `--bench`, this program is the bench binary under test. `GATE_CHANGE` then
//! names the regression, and `GATE_SCALE` sets the size of the frame.

#[path = "../../profiler-core/tests/bench/scene/mod.rs"]
mod scene;
mod subject;

use std::error::Error;
use std::path::PathBuf;
use std::process::{self, Child, Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs, io, thread};

use support::measure::median;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Options {
    runs: usize,
    busy: usize,
    built: Vec<String>,
    cases: Vec<String>,
}

impl Options {
    fn parse() -> Result<Self> {
        let (mut options, mut args) = (Self { runs: 20, ..Self::default() }, env::args().skip(1));
        let changes = scene::PLANTED.map(|planted| planted.0);
        let cases = [&["frame", "benches", "sort"][..], &changes].concat();
        while let Some(arg) = args.next() {
            let mut value = || args.next().ok_or(format!("{arg} needs a value"));
            match arg.as_str() {
                "--runs" => options.runs = value()?.parse()?,
                "--busy" => options.busy = value()?.parse()?,
                "--built" => options.built.push(value()?),
                case if cases.contains(&case) => options.cases.push(arg),
                _ => return Err(format!("{arg} is no option, nor one of {cases:?}").into()),
            }
        }
        Ok(options)
    }

    fn wants(&self, case: &str) -> bool {
        self.cases.is_empty() || self.cases.iter().any(|wanted| wanted == case)
    }
}

struct Trial {
    /// Holds the baselines, and is removed at the end.
    home: PathBuf,
    runs: usize,
    /// Whether every run so far had the right verdict.
    is_flawless: bool,
}

impl Drop for Trial {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.home);
    }
}

impl Trial {
    /// The exit code and the standard output of `bench`, which is a program and its arguments.
    fn run(&self, bench: &[&str], change: &str, option: &str) -> Result<(Option<i32>, String)> {
        let output = Command::new(bench[0])
            .args(&bench[1..])
            .args([option, "main"])
            .env("CRITERION_HOME", &self.home)
            .envs([("GPU_PROFILE_JUDGE", "work"), ("GPU_PROFILE_GATE", "0.1%")])
            .env("GATE_CHANGE", change)
            .output()?;
        let text =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        Ok((output.status.code(), text.into_owned()))
    }

    fn save(&self, bench: &[&str]) -> Result<()> {
        self.run(bench, "", "--save-baseline").map(drop)
    }

    fn unchanged(&mut self, name: &str, bench: &[&str]) -> Result<()> {
        self.save(bench)?;
        let passes = |code, text: &str| code == Some(0) && !text.contains("inconclusive");
        self.repeat(&format!("{name}, unchanged: passed"), bench, "", passes).map(drop)
    }

    /// A regression is named if the gate fails, and its only cause has these words.
    fn planted(&mut self, bench: &[&str], change: &str, words: [&str; 2]) -> Result<()> {
        let causes = |text: &str| -> Vec<String> {
            text.lines().filter(|line| line.starts_with("regressed")).map(String::from).collect()
        };
        let is_named = |code, text: &str| {
            code == Some(1)
                && matches!(&causes(text)[..], [cause] if words.iter().all(|w| cause.contains(w)))
        };
        let last = self.repeat(&format!("{change}: named"), bench, change, is_named)?;
        causes(&last).iter().for_each(|cause| println!("  {cause}"));
        Ok(())
    }

    /// Prints how many runs `is_right` accepts, and returns the output of the last.
    fn repeat(
        &mut self,
        what: &str,
        bench: &[&str],
        change: &str,
        is_right: impl Fn(Option<i32>, &str) -> bool,
    ) -> Result<String> {
        let (mut right, mut seconds, mut last) = (0, Vec::new(), String::new());
        for _ in 0..self.runs {
            let start = Instant::now();
            let (code, text) = self.run(bench, change, "--baseline")?;
            seconds.push(start.elapsed().as_secs_f64());
            if is_right(code, &text) {
                right += 1;
            } else {
                self.is_flawless = false;
                eprintln!("A wrong verdict, with the exit code {code:?}:\n{text}");
            }
            last = text;
        }
        println!("{what} in {right} of {}, in {:.2} s each", self.runs, median(seconds));
        Ok(last)
    }
}

/// Starts a process that keeps a core busy until its standard input is closed.
fn busy(program: &str) -> io::Result<Child> {
    Command::new(program).arg("--spin").stdin(Stdio::piped()).spawn()
}

fn spin() -> ExitCode {
    thread::spawn(|| {
        loop {
            std::hint::spin_loop();
        }
    });
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    ExitCode::SUCCESS
}

fn main() -> Result<ExitCode> {
    if env::args().any(|arg| arg == "--bench") {
        return Ok(subject::main());
    } else if env::args().any(|arg| arg == "--spin") {
        return Ok(spin());
    }
    let options = Options::parse()?;
    let program = env::current_exe()?.to_string_lossy().into_owned();
    let home = env::temp_dir().join(format!("gpu-profile-gate-{}", process::id()));
    let mut trial = Trial { home, runs: options.runs.max(1), is_flawless: true };
    println!("{}", support::Gpu::open().describe());
    let _busy = (0..options.busy).map(|_| busy(&program)).collect::<io::Result<Vec<_>>>()?;

    let frame = [&program, "--bench", "frame"];
    if options.wants("frame") {
        trial.unchanged("frame", &frame)?;
    } else {
        trial.save(&frame)?;
    }
    for (change, words) in scene::PLANTED.into_iter().filter(|planted| options.wants(planted.0)) {
        trial.planted(&frame, change, words)?;
    }
    if options.wants("sort") && cfg!(feature = "wgpu-30") {
        trial.unchanged("lampshade's sort", &[&program, "--bench", "sort"])?;
    } else if options.wants("sort") {
        println!("lampshade's sort: left out, since it needs `--features wgpu-30`");
    }
    if options.wants("benches") {
        for name in ["stages", "kernels"].into_iter().filter(|_| options.built.is_empty()) {
            trial.unchanged(name, &[env!("CARGO"), "bench", "--quiet", "--bench", name, "--"])?;
        }
        for file in &options.built {
            trial.unchanged(file, &[file, "--bench"])?;
        }
    }
    Ok(ExitCode::from(u8::from(!trial.is_flawless)))
}
