//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use lexopt::prelude::*;

use super::Failure;
use crate::regression::{Format, Gate};
use crate::words;

const HELP: &str = include_str!("help.txt");
const GIB: u64 = 1 << 30;

#[derive(PartialEq)]
pub(super) enum Command {
    Print(String),
    Report,
    Diff,
    Against,
}

#[derive(Default)]
pub(super) struct Options {
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    format: Option<String>,
    gate: Option<String>,
    allow_mismatch: bool,
    /// The size of the largest capture that is read.
    pub max_bytes: u64,
    pub filter: Option<String>,
    pub time: Duration,
    pub timeout: Duration,
    pub quiet: bool,
    pub benches: Vec<String>,
    pub manifest_path: Option<PathBuf>,
    /// Passed on to `cargo bench` as they are.
    pub cargo: Vec<OsString>,
}

pub(super) fn parse(args: impl Iterator<Item = OsString>) -> Result<(Command, Options), Failure> {
    let mut args = args.peekable();
    // Cargo passes the subcommand's name on.
    args.next_if(|first| first == "gpu-profile");
    let mut options = Options {
        max_bytes: GIB,
        time: Duration::from_secs(3),
        timeout: Duration::from_secs(60),
        ..Options::default()
    };
    let command = options
        .read(lexopt::Parser::from_args(args))
        .map_err(|error| format!("{error}; see `cargo gpu-profile --help`"))?;
    Ok((command, options))
}

impl Options {
    fn read(&mut self, mut parser: lexopt::Parser) -> Result<Command, lexopt::Error> {
        let command = match parser.next()? {
            Some(Value(name)) if name == "report" => Command::Report,
            Some(Value(name)) if name == "diff" => Command::Diff,
            Some(Value(name)) if name == "against" => Command::Against,
            Some(Value(name)) if name == "help" => return Ok(Command::Print(HELP.into())),
            Some(Short('h') | Long("help")) => return Ok(Command::Print(HELP.into())),
            Some(Short('V') | Long("version")) => {
                let version = concat!("cargo-gpu-profile ", env!("CARGO_PKG_VERSION"), "\n");
                return Ok(Command::Print(version.into()));
            }
            _ => return Err("name a command first: `report`, `diff` or `against`".into()),
        };
        let (judges, runs) = (command != Command::Report, command == Command::Against);
        while let Some(arg) = parser.next()? {
            match arg {
                Short('h') | Long("help") => return Ok(Command::Print(HELP.into())),
                Value(input) => self.inputs.push(input.into()),
                Short('o') | Long("output") => self.output = Some(parser.value()?.into()),
                Short('f') | Long("format") => self.format = Some(parser.value()?.string()?),
                Short('g') | Long("gate") if judges => self.gate = Some(parser.value()?.string()?),
                Long("allow-mismatch") if judges => self.allow_mismatch = true,
                Long("max-size") if !runs => {
                    self.max_bytes = parser.value()?.parse_with(gibibytes)?
                }
                _ if !runs => return Err(arg.unexpected()),
                Long("filter") => self.filter = Some(parser.value()?.string()?),
                Long("time") => self.time = parser.value()?.parse_with(seconds)?,
                Long("timeout") => self.timeout = parser.value()?.parse_with(seconds)?,
                Short('q') | Long("quiet") => self.quiet = true,
                Long("bench") => self.benches.push(parser.value()?.string()?),
                Long("manifest-path") => self.manifest_path = Some(parser.value()?.into()),
                Short('p') => self.cargo.extend(["--package".into(), parser.value()?]),
                Short('F') => self.cargo.extend(["--features".into(), parser.value()?]),
                Long(name @ ("package" | "features" | "profile")) => {
                    self.cargo.push(format!("--{name}").into());
                    self.cargo.push(parser.value()?);
                }
                Long(
                    name @ ("workspace"
                    | "all-features"
                    | "no-default-features"
                    | "locked"
                    | "offline"),
                ) => self.cargo.push(format!("--{name}").into()),
                _ => return Err(arg.unexpected()),
            }
        }
        let builds =
            !self.cargo.is_empty() || !self.benches.is_empty() || self.manifest_path.is_some();
        let problem = match (&command, self.inputs.len()) {
            (Command::Against, 2) if builds => "two bench binaries need no options for building",
            (Command::Report, 1) | (Command::Diff, 2) | (Command::Against, 1 | 2) => {
                return Ok(command);
            }
            (Command::Report, _) => "`report` takes one capture or baseline",
            (Command::Diff, _) => "`diff` takes two captures or two baselines, the old one first",
            _ => "`against` takes a git revision, or two bench binaries with the old one first",
        };
        Err(problem.into())
    }

    pub fn gate(&self) -> Result<Gate, Failure> {
        let gate = match &self.gate {
            Some(setting) => Gate::parse("--gate", setting)?,
            None => Gate::from_env()?.unwrap_or_default(),
        };
        Ok(gate.allow_mismatch(self.allow_mismatch || Gate::mismatch_allowed_by_env()?))
    }

    /// The format that was asked for, or else the one that the output's extension names.
    pub fn format(&self) -> String {
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let is_text = |extension: &&str| {
            ["txt", "log"].iter().any(|text| extension.eq_ignore_ascii_case(text))
        };
        let suggested = extension.filter(|extension| !is_text(extension));
        self.format.as_deref().or(suggested).unwrap_or("text").to_lowercase()
    }

    pub fn report_format(&self) -> Result<Format, Failure> {
        Ok(match self.format().as_str() {
            "text" | "table" => Format::Text,
            "markdown" | "md" => Format::Markdown,
            "json" => Format::Json,
            "html" | "htm" => Format::Html,
            "bencher" => Format::Bencher,
            "github-action-benchmark" => Format::GithubActionBenchmark,
            other => {
                let known = "text, markdown, json, html, bencher or github-action-benchmark";
                return Err(format!("{other:?} is no format for this; use {known}").into());
            }
        })
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = words::duration(text).or_else(|| words::duration(&format!("{text}s")));
    time.filter(|time| time.as_secs() <= 1_000_000)
        .ok_or("write a number of seconds above 0, such as 1.5")
}

fn gibibytes(text: &str) -> Result<u64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|&number| number > 0.0);
    number
        .map(|number| (number * GIB as f64) as u64)
        .ok_or("write a number of GiB above 0, such as 4")
}
