//! Runs the command that was asked for, and gives the exit code.

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use super::args::{Action, Cli, Judging};
use super::failure::{Failure, Interrupted};
use super::output::{Output, print};
use super::{against, inspect, run, saved};
use crate::regression::terminal::for_terminal;
use crate::regression::{Gate, Report};
use crate::text::plain;

/// Runs the command that the process's arguments give.
#[must_use]
pub fn main() -> ExitCode {
    #[cfg(all(gpu, not(target_family = "wasm")))]
    crate::inspect::serve();
    // Cargo passes the subcommand's name on.
    let args = std::env::args_os().enumerate().filter(|(at, arg)| *at != 1 || arg != "gpu-profile");
    let args = run::set_cargos_apart(args.map(|arg| arg.1).collect());
    let cli = Cli::try_parse_from(&args).unwrap_or_else(|error| match run::Setup::inherited() {
        // Beneath `run`, cargo calls the command with rustc in the place of a subcommand.
        Some(setup) if error.kind() == ErrorKind::InvalidSubcommand => {
            std::process::exit(run::wrap_rustc(&setup, &args[1..]))
        }
        _ => error.exit(),
    });
    match run(cli.action) {
        Ok(code) => ExitCode::from(code),
        Err(error) if error.is::<Interrupted>() => ExitCode::from(130),
        Err(error) => {
            let message = error.to_string();
            let lines: Vec<_> = message.lines().map(plain).collect();
            eprintln!("error: {}", lines.join("\n"));
            ExitCode::from(2)
        }
    }
}

fn run(action: Action) -> Result<u8, Failure> {
    // On Windows a program's exit code has 32 bits.
    let profile = |action, options| std::process::exit(run::launch(action, &options)?);
    match action {
        Action::Run(options) => profile("run", options),
        Action::Test(options) => profile("test", options),
        Action::Bench(options) => profile("bench", options),
        Action::Report { input, by_size, stretch, reading, output } => {
            saved::report(&input, by_size, &stretch, &reading, &output).map(|()| 0)
        }
        Action::Diff { old, new, filter, reading, output, judging } => {
            judge(&judging, &output, |gate| {
                saved::diff([&old, &new], filter, &reading, &output, gate)
            })
        }
        Action::Against { options, output, judging } => {
            judge(&judging, &output, |gate| against::run(&options, &output, gate))
        }
        Action::Inspect { options, output } => inspect::run(options, &output).map(|()| 0),
        Action::Completions { shell } => {
            let mut script = Vec::new();
            let mut command = Cli::command();
            clap_complete::generate(shell, &mut command, "cargo-gpu-profile", &mut script);
            print(&script).map(|()| 0)
        }
    }
}

fn judge(
    judging: &Judging,
    output: &Output,
    compare: impl FnOnce(&Gate) -> Result<Report, Failure>,
) -> Result<u8, Failure> {
    // Settings first: a mistake in one should not show only after a build of some minutes.
    let (gate, format) = (judging.gate()?, output.report_format()?);
    let mut report = compare(&gate)?;
    if judging.is_off() {
        report = report.without_gate(true);
        report.warn("the gate is off, so no verdict decides the exit code".into());
    }
    // The table comes first, so that a file that cannot be written does not cost the result.
    let printed = output.output.as_ref().map(|_| print(for_terminal(&report).as_bytes()));
    output.write(&output.render(&report, format))?;
    printed.transpose()?;
    Ok(if judging.is_off() { 0 } else { report.outcome().exit_code() })
}
