//! The command `cargo gpu-profile`. It is in the library so that it can share what is private to
//! it, and is no part of the API.

mod against;
mod args;
mod files;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use super::{Format, Report, file};
use crate::report::text::plain;
use args::{Command, Options};

/// A message for the user. It ends the command with exit code 2.
type Failure = Box<dyn std::error::Error>;

/// Runs the command that the process's arguments give.
#[must_use]
pub fn main() -> ExitCode {
    match run() {
        Ok(code) => ExitCode::from(code),
        Err(error) if error.is::<against::Interrupted>() => ExitCode::from(130),
        Err(error) => {
            let message = error.to_string();
            let lines: Vec<_> = message.lines().map(plain).collect();
            eprintln!("error: {}", lines.join("\n"));
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<u8, Failure> {
    let (command, options) = args::parse(std::env::args_os().skip(1))?;
    match command {
        Command::Print(text) => emit(&text, None).map(|()| 0),
        Command::Report => files::report(&options).map(|()| 0),
        Command::Diff => judge(&options, files::diff),
        Command::Against => judge(&options, against::run),
    }
}

fn judge(
    options: &Options,
    compare: fn(&Options, &super::Gate) -> Result<Report, Failure>,
) -> Result<u8, Failure> {
    // Settings first: a mistake in one should not show only after a build of some minutes.
    let (gate, format) = (options.gate()?, options.report_format()?);
    let report = compare(options, &gate)?;
    // The table comes first, so that a file that cannot be written does not cost the result.
    let printed = options.output.as_ref().map(|_| emit(&report.render(Format::Text), None));
    emit(&report.render(format), options.output.as_deref())?;
    printed.transpose()?;
    Ok(report.outcome().exit_code())
}

/// Writes to the file, or else to standard output.
fn emit(text: &str, path: Option<&Path>) -> Result<(), Failure> {
    if let Some(path) = path {
        return Ok(file::write_atomically(path, text)?);
    }
    match io::stdout().write_all(text.as_bytes()) {
        // `head` has seen enough, and the exit code still has to be the gate's.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
