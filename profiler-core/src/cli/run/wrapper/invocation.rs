//! A command line of rustc, as cargo writes it.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::cli::failure::Failure;
use crate::cli::run::child::exit_code;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Invocation {
    /// rustc, after the user's `RUSTC_WORKSPACE_WRAPPER` if there is one.
    programs: Vec<String>,
    args: Vec<String>,
    /// Whether the arguments go through a file, since they are too long for the system.
    is_long: bool,
    /// Variables beyond those of this process.
    pub env: Vec<(String, String)>,
    folder: PathBuf,
}

impl Invocation {
    /// `None` unless `command` compiles a crate into a folder. It may also be a question to rustc.
    pub fn of_a_crate(command: &[OsString]) -> Option<Self> {
        let words = command.iter().map(|word| word.to_str().map(str::to_owned));
        let mut programs: Vec<_> = words.collect::<Option<_>>()?;
        let first =
            programs.iter().position(|word| word.starts_with(['-', '@'])).filter(|&at| at > 0)?;
        let mut args = programs.split_off(first);
        let file = args[0].strip_prefix('@').map(std::fs::read_to_string).transpose().ok()?;
        if let Some(text) = &file {
            args.splice(..1, text.lines().map(str::to_owned));
        }
        let folder = std::env::current_dir().ok()?;
        let this = Self { programs, args, is_long: file.is_some(), env: Vec::new(), folder };
        (this.has("--crate-name") && this.has("--out-dir") && this.source().is_some())
            .then_some(this)
    }

    pub fn rustc(&self) -> &str {
        self.programs.last().map_or("rustc", |rustc| rustc)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    pub fn has_cfg(&self, cfg: &str) -> bool {
        self.values("--cfg").any(|known| known == cfg)
    }

    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").next().unwrap_or_default()
    }

    /// What follows the crate's name in the names of its files.
    pub fn suffix(&self) -> &str {
        self.values("-C")
            .find_map(|value| value.strip_prefix("extra-filename="))
            .unwrap_or_default()
    }

    pub fn out_dir(&self) -> PathBuf {
        self.folder.join(self.values("--out-dir").next().unwrap_or_default())
    }

    /// The library that this makes, or a file beside it with another extension.
    pub fn output(&self, extension: &str) -> PathBuf {
        self.out_dir().join(format!("lib{}{}.{extension}", self.crate_name(), self.suffix()))
    }

    /// The crate's root file.
    pub fn source(&self) -> Option<PathBuf> {
        self.args.iter().find(|arg| arg.ends_with(".rs")).map(|path| self.folder.join(path))
    }

    pub fn set_source(&mut self, path: &Path) {
        let source = self.args.iter_mut().find(|arg| arg.ends_with(".rs"));
        source.into_iter().for_each(|source| *source = path.display().to_string());
    }

    /// The crates that this one names, with their files.
    pub fn externs(&self) -> impl Iterator<Item = (&str, &Path)> {
        let named = self.values("--extern").filter_map(|value| value.split_once('='));
        named.map(|(name, path)| (name, Path::new(path)))
    }

    pub fn set_extern(&mut self, name: &str, path: &Path) {
        self.remove("--extern", &format!("{name}="));
        self.add("--extern", format!("{name}={}", path.display()));
    }

    pub fn add(&mut self, flag: &str, value: impl Into<String>) {
        self.args.extend([flag.into(), value.into()]);
    }

    pub fn add_cfgs(&mut self, cfgs: impl IntoIterator<Item = impl Into<String>>) {
        cfgs.into_iter().for_each(|cfg| self.add("--cfg", cfg));
    }

    /// Removes each use of `flag` whose value starts with `start`. Returns whether there was any.
    pub fn remove(&mut self, flag: &str, start: &str) -> bool {
        let (before, joined) = (self.args.len(), format!("{flag}={start}"));
        self.args.retain(|arg| !arg.starts_with(&joined));
        while let Some(at) =
            self.args.windows(2).position(|it| it[0] == flag && it[1].starts_with(start))
        {
            self.args.drain(at..at + 2);
        }
        self.args.len() < before
    }

    pub fn set(&mut self, flag: &str, value: &str) {
        self.remove(flag, "");
        self.add(flag, value);
    }

    /// Makes this compile the crate at `source`, with the same profile but no dependencies or features.
    pub fn for_another_crate(&self, name: &str, source: &Path) -> Self {
        let mut other = self.clone();
        other.set_source(source);
        other.remove("--extern", "");
        other.remove("--cfg", "");
        other.remove("-C", "incremental=");
        for (flag, value) in
            [("--crate-name", name), ("--edition", "2024"), ("--cap-lints", "allow")]
        {
            other.set(flag, value);
        }
        other
    }

    /// Makes this compile a library that cargo does not know of, whose files `tag` sets apart.
    pub fn unknown_to_cargo(mut self, tag: &str) -> Self {
        let suffix = format!("extra-filename={}-{tag}", self.suffix());
        let unwanted =
            [("-C", "extra-filename="), ("-C", "incremental="), ("-Z", "embed-metadata")];
        for (flag, start) in unwanted.into_iter().chain([("--json", ""), ("--error-format", "")]) {
            self.remove(flag, start);
        }
        self.set("--emit", "link");
        self.set("--cap-lints", "allow");
        self.add("-C", suffix);
        self.add("-C", format!("metadata={tag}"));
        self.programs = vec![self.rustc().into()];
        self
    }

    fn with_command<R>(
        &self,
        wrapper: Option<&OsStr>,
        run: impl FnOnce(&mut Command) -> std::io::Result<R>,
    ) -> Result<R, Failure> {
        let mut programs = wrapper.into_iter().chain(self.programs.iter().map(OsStr::new));
        let program = programs.next().unwrap_or_default();
        let mut command = Command::new(program);
        command.args(programs).envs(self.env.iter().cloned()).current_dir(&self.folder);
        let mut file = self.is_long.then(tempfile::NamedTempFile::new).transpose()?;
        match &mut file {
            Some(file) => {
                file.write_all(self.args.join("\n").as_bytes())?;
                command.arg(format!("@{}", file.path().display()))
            }
            None => command.args(&self.args),
        };
        run(&mut command)
            .map_err(|error| format!("cannot run {}: {error}", program.display()).into())
    }

    /// Lets rustc speak to cargo, and returns its exit code.
    pub fn run(&self, wrapper: Option<&OsStr>) -> Result<i32, Failure> {
        self.with_command(wrapper, Command::status).map(exit_code)
    }

    /// Compiles a library that is [unknown to cargo](Self::unknown_to_cargo), and returns its file.
    /// The error has rustc's first complaint, and names a file with all of them.
    pub fn build(&self) -> Result<PathBuf, Failure> {
        let output = self.with_command(None, Command::output)?;
        if output.status.success() {
            return Ok(self.output("rlib"));
        }
        let (log, complaints) = (self.output("log"), String::from_utf8_lossy(&output.stderr));
        std::fs::write(&log, &output.stderr)?;
        let first = complaints.lines().find(|line| line.starts_with("error"));
        let first = first.map_or(output.status.to_string(), str::to_owned);
        Err(format!("rustc says \"{first}\", with more in {}", log.display()).into())
    }
}
