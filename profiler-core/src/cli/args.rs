//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::output::Output;
use super::run::Profiling;
use crate::platform::variables;
use crate::regression::coverage::Filter;
use crate::regression::gate::{self, is_off};
use crate::regression::{Error, Gate};
use crate::text::words;

/// Profiles wgpu programs, reports on captures, compares runs and revisions, and looks inside kernels.
#[derive(Parser)]
#[command(
    name = "cargo-gpu-profile",
    bin_name = "cargo gpu-profile",
    version,
    args_override_self = true,
    after_help = "Exit code: 0 when clean, 1 on a regression, 2 when it could not judge, 130 when \
                  interrupted. `run`, `test` and `bench` give the program's."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub action: Action,
}

#[derive(Subcommand)]
pub(super) enum Action {
    /// `cargo run`, with a profile of the GPU's work; the program needs no edit
    Run(Profiling),
    /// `cargo test`, likewise
    Test(Profiling),
    /// `cargo bench`, likewise
    Bench(Profiling),
    /// Show a capture or a baseline
    Report {
        /// A file, a pipe, `-` for standard input, or a name given to `--save-baseline`
        #[arg(value_name = "CAPTURE|BASELINE")]
        input: PathBuf,
        /// In a capture's text, give a kernel a row for each size of dispatch
        #[arg(long)]
        by_size: bool,
        #[command(flatten)]
        stretch: Stretch,
        #[command(flatten)]
        reading: InputLimits,
        #[command(flatten)]
        output: Output,
    },
    /// Compare two captures or two baselines
    Diff {
        /// A file, a pipe, `-` for standard input, or a name given to `--save-baseline`
        old: PathBuf,
        /// Likewise
        new: PathBuf,
        /// Only the benchmarks whose names match
        #[arg(long, value_name = "REGEX", value_parser = Filter::new, allow_hyphen_values = true)]
        filter: Option<Filter>,
        #[command(flatten)]
        reading: InputLimits,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        judging: Judging,
    },
    /// Run a git revision's benches beside the working tree's, or two bench binaries side by side
    Against {
        #[command(flatten)]
        options: Against,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        judging: Judging,
    },
    /// Replay a snapshot of a dispatch, show its hot lines, and try faster variants
    Inspect {
        #[command(flatten)]
        options: Inspect,
        #[command(flatten)]
        output: Output,
    },
    /// Print a script that completes `cargo-gpu-profile` in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[group(skip)]
#[cfg_attr(not(gpu), allow(dead_code, reason = "without wgpu the options are only parsed"))]
pub(super) struct Inspect {
    /// A file that GPU_PROFILE_SNAPSHOT saved
    #[arg(value_name = "SNAPSHOT")]
    pub snapshot: PathBuf,
    /// Run this edit of the shader on the same data
    #[arg(long, value_name = "FILE.wgsl")]
    pub shader: Option<PathBuf>,
    /// Try these values of an `override` or `const`; repeat it for combinations
    #[arg(long, value_name = "NAME=A,B,C", value_parser = sweep)]
    pub sweep: Vec<Sweep>,
    /// The number of workgroups for --shader and --sweep
    #[arg(long, value_name = "X,Y,Z", value_parser = workgroups)]
    pub workgroups: Option<[u32; 3]>,
    /// Do not try the kernel without wgpu's checks, or with other sizes of workgroup
    #[arg(long)]
    pub no_experiments: bool,
    /// Do not measure the device's peaks
    #[arg(long)]
    pub no_roofline: bool,
    /// Keep all of wgpu's checks on, for a snapshot that you do not trust
    #[arg(long)]
    pub checked: bool,
    /// For timing all variants together
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub time: Duration,
    /// After which a step counts as hung
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Clone)]
#[cfg_attr(not(gpu), allow(dead_code, reason = "without wgpu the options are only parsed"))]
pub(super) struct Sweep {
    pub constant: String,
    pub values: Vec<f64>,
}

#[derive(Args)]
pub(super) struct Stretch {
    /// Leave out what began earlier than this after the start of a capture
    #[arg(long, value_name = "SECONDS", value_parser = seconds_or_zero)]
    pub from: Option<Duration>,
    /// Leave out what began later than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub to: Option<Duration>,
}

#[derive(Args)]
pub(super) struct InputLimits {
    /// The largest input to read; a report takes up to 16 times as much memory
    #[arg(long = "max-size", value_name = "GIB", default_value = "1", value_parser = gibibytes)]
    pub max_bytes: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub(super) struct Judging {
    /// Such as `2%`, `2%, sort/*=5%, strict` or `off` [default: GPU_PROFILE_GATE, or 1%]
    #[arg(short, long, value_name = "SETTING")]
    gate: Option<String>,
    /// Compare across adapters, backends, wgpu versions and timing methods
    #[arg(long)]
    allow_mismatch: bool,
}

impl Judging {
    pub fn gate(&self) -> Result<Gate, Error> {
        let gate = match &self.gate {
            _ if self.is_off() => Gate::default(),
            Some(setting) => Gate::parse("--gate", setting)?,
            None => Gate::from_env()?.unwrap_or_default(),
        };
        Ok(gate.allow_mismatch(self.allow_mismatch || Gate::mismatch_allowed_by_env()?))
    }

    pub fn is_off(&self) -> bool {
        match &self.gate {
            Some(setting) => is_off(setting),
            None => variables::read_switch(gate::VARIABLE) == Some(false),
        }
    }
}

#[derive(Args)]
#[group(skip)]
pub(super) struct Against {
    /// A git revision, or the old bench binary
    #[arg(value_name = "REVISION|OLD_BENCH")]
    pub old: PathBuf,
    /// The new bench binary
    #[arg(value_name = "NEW_BENCH", conflicts_with = "Building")]
    pub new: Option<PathBuf>,
    /// Only the benchmarks whose names match
    #[arg(long, value_name = "REGEX", value_parser = Filter::new, allow_hyphen_values = true)]
    pub filter: Option<Filter>,
    /// For each benchmark, both sides and the warm-up together
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds)]
    pub time: Duration,
    /// After which a silent side counts as hung
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub building: Building,
}

#[derive(Args)]
#[command(next_help_heading = "Building a revision, as for cargo")]
pub(super) struct Building {
    /// Only this bench target
    #[arg(long = "bench", value_name = "NAME")]
    pub benches: Vec<String>,
    /// Only this package's benches
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Every package's benches
    #[arg(long)]
    workspace: bool,
    /// Features to turn on
    #[arg(short = 'F', long, value_name = "LIST")]
    features: Vec<String>,
    /// Turn every feature on
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,
    /// The profile to build with
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The path of Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub manifest_path: Option<PathBuf>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Use no network
    #[arg(long)]
    offline: bool,
}

impl Building {
    /// The options that go to `cargo bench` as they are.
    pub fn cargo_args(&self) -> impl Iterator<Item = String> {
        let values = [
            ("package", &self.package[..]),
            ("features", &self.features),
            ("profile", self.profile.as_slice()),
        ];
        let flags = [
            ("workspace", self.workspace),
            ("all-features", self.all_features),
            ("no-default-features", self.no_default_features),
            ("locked", self.locked),
            ("offline", self.offline),
        ];
        let values = values
            .into_iter()
            .flat_map(|(name, all)| all.iter().map(move |v| format!("--{name}={v}")));
        values.chain(flags.into_iter().filter(|flag| flag.1).map(|flag| format!("--{}", flag.0)))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = words::duration(text).or_else(|| words::duration(&format!("{text}s")));
    time.filter(|time| time.as_secs() <= 1_000_000)
        .ok_or("write a number of seconds above 0, such as 1.5")
}

fn seconds_or_zero(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().trim_end_matches(['m', 's']).trim();
    if number.parse() == Ok(0.0) { Ok(Duration::ZERO) } else { seconds(text) }
}

fn sweep(text: &str) -> Result<Sweep, &'static str> {
    const FORM: &str = "write a constant's name and its values, such as TILE=8,16,32";
    let value = |text: &str| match text.trim() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        // People copy values from WGSL, with their suffixes.
        number => number
            .trim_end_matches(['u', 'i', 'f', 'h'])
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite()),
    };
    let (name, values) =
        text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or(FORM)?;
    let values = values.trim().trim_end_matches(',').split(',').map(value).collect::<Option<_>>();
    Ok(Sweep { constant: name.trim().to_owned(), values: values.ok_or(FORM)? })
}

fn workgroups(text: &str) -> Result<[u32; 3], &'static str> {
    let side = |text: &str| text.trim().parse().ok().filter(|&side: &u32| side > 0);
    match text.split([',', 'x', '×']).map(side).collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("write one to three whole numbers above 0, such as 64,64"),
    }
}

fn gibibytes(text: &str) -> Result<u64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|&number| number > 0.0);
    number
        .map(|number| (number * f64::from(1 << 30)) as u64)
        .ok_or("write a number of GiB above 0, such as 4")
}
