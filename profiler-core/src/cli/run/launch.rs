//! Has cargo build and run the program, with the profiler in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use super::cargo_args::{COMMON, CargoArgs, SELECTING};
use super::child::{exit_code, outlive};
use super::config::Config;
use super::graph::{self, Package};
use super::options::Profiling;
use super::results::RunFolder;
use super::setup::{MARK, OTHER_WAY, Setup};
use crate::cli::failure::Failure;
use crate::cli::input::cargo;
use crate::regression::store::Workspace;

/// Profiles `cargo ACTION`, and returns cargo's exit code, which is the program's.
pub(in crate::cli) fn launch(action: &'static str, options: &Profiling) -> Result<i32, Failure> {
    if options.duration.is_some() && action != "run" {
        return Err(format!(
            "--duration would let an unfinished {action} pass; only `run` takes it"
        )
        .into());
    }
    if options.inspect.is_some() && !cfg!(gpu) {
        return Err(
            "this build of the command has no wgpu, so it cannot inspect; install it with its \
                    default features"
                .into(),
        );
    }
    let args = CargoArgs::read(action, &options.for_cargo);
    let workspace = ask(cargo().args(["metadata", "--no-deps", "--format-version=1"]), &args)?;
    let Some(workspace) = workspace else { return Ok(CARGO_FAILED) };
    let workspace: Workspace = serde_json::from_str(&workspace)?;
    let config = Config::read(&args, &workspace.workspace_root)?;
    let targets = if args.has("--target") { args.values("--target") } else { config.targets() };
    if let Some(target) = targets.iter().find(|target| target.starts_with("wasm")) {
        return Err(
            format!("a program for {target} cannot be profiled from outside; {OTHER_WAY}").into()
        );
    }
    let Some(tree) = ask(&mut tree_command(&args), &args)? else { return Ok(CARGO_FAILED) };
    let changes = graph::changes(&tree)?;
    changes.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));

    let mut cargo = cargo();
    cargo.arg(action);
    for Package { name, version, .. } in changes.packages {
        let profile = args.profile();
        let key = config.override_key(profile, name, version);
        cargo.arg("--config").arg(format!("profile.{profile:?}.package.{key:?}.{MARK}"));
    }
    cargo.args(&options.for_cargo);
    let target =
        args.values("--target-dir").pop().map_or(workspace.target_directory, PathBuf::from);
    let setup = Setup {
        folder: std::path::absolute(target)?.join("gpu-profile"),
        // Beneath another run of the command, `RUSTC_WRAPPER` is the command itself.
        users_wrapper: Setup::inherited()
            .map_or_else(|| config.rustc_wrapper(), |it| it.users_wrapper),
        is_offline: args.has("--offline") || args.has("--frozen"),
    };
    setup.give_to(&mut cargo)?;
    let run = RunFolder(new_run_folder(&setup.folder)?);
    give_settings(&mut cargo, options, &run);

    let ended = outlive(&mut cargo).map_err(|error| format!("cargo could not be run: {error}"))?;
    // A signal kills `cargo test` at once, while the test that it started still writes.
    let may_be_writing = ended.was_signalled && action != "run";
    if let Err(error) = run.report(options, may_be_writing) {
        eprintln!("error: {}", crate::text::plain(&error.to_string()));
    }
    Ok(exit_code(ended.status))
}

const CARGO_FAILED: i32 = 101;

/// The output of a cargo command. `None` if it failed, of which it has then told the user.
fn ask(cargo: &mut Command, args: &CargoArgs) -> Result<Option<String>, Failure> {
    let output = cargo.args(args.only(COMMON)).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cargo could not be run: {error}"))?;
    Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into()))
}

fn tree_command(args: &CargoArgs) -> Command {
    let dev = if args.builds_dev_dependencies() { ",dev" } else { "" };
    let mut tree = cargo();
    tree.args(["tree", "--quiet", "--color=never", "--prefix=none", "--format", Package::FORMAT]);
    tree.arg(format!("--edges=normal,no-proc-macro{dev}")).args(args.only(SELECTING));
    tree
}

/// Makes `run-N` in `folder`, with a higher number than any that is there.
fn new_run_folder(folder: &Path) -> Result<PathBuf, Failure> {
    let create = || {
        fs::create_dir_all(folder)?;
        let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
        let numbers =
            names.filter_map(|name| name.to_str()?.strip_prefix("run-")?.parse::<u32>().ok());
        let mut number = u64::from(numbers.max().unwrap_or(0));
        loop {
            number += 1;
            let path = folder.join(format!("run-{number}"));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => return created.map(|()| path),
            }
        }
    };
    create().map_err(|error| format!("cannot write to {}: {error}", folder.display()).into())
}

fn give_settings(cargo: &mut Command, options: &Profiling, run: &RunFolder) {
    let inspects = options.inspect.is_some();
    let on = |is_on: bool| is_on.then(|| "on".to_owned());
    let seconds = |time: std::time::Duration| time.as_secs_f64().to_string();
    let is_snapshot_set = env::var_os("GPU_PROFILE_SNAPSHOT").is_some();
    let settings = [
        ("GPU_PROFILE_KERNELS", on(options.kernels || inspects)),
        ("GPU_PROFILE_COUNTS", on(options.counts)),
        ("GPU_PROFILE_FILTER", options.filter.clone()),
        ("GPU_PROFILE_SNAPSHOT", options.snapshot.clone().or(on(inspects && !is_snapshot_set))),
        ("CARGO_GPU_PROFILE_DELAY", options.delay.map(seconds)),
        ("CARGO_GPU_PROFILE_DURATION", options.duration.map(seconds)),
    ];
    cargo.envs(settings.into_iter().filter_map(|(name, value)| Some((name, value?))));
    cargo.env("CARGO_GPU_PROFILE_STREAM", run.stream());
    if inspects {
        cargo.env("GPU_PROFILE_SNAPSHOT_DIR", &run.0);
    }
}
