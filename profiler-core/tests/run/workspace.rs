//! A copy of `programs/`, and the command at work in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

/// Tests take turns, since plain and profiled builds give a program the same file name.
pub struct Workspace {
    pub root: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Workspace {
    /// The copy and its builds are kept for the next run, in `TEST_RUN_FOLDER` if that is set.
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        static COPY: Once = Once::new();
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder =
            std::env::var_os("TEST_RUN_FOLDER").unwrap_or(env!("CARGO_TARGET_TMPDIR").into());
        let this = Self { root: Path::new(&folder).join("programs"), _turn: turn };
        COPY.call_once(|| {
            copy(&Path::new(PACKAGE).join("tests/run/programs"), &this.root);
            this.cargo("generate-lockfile").finish().succeeded();
        });
        this
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split(' ')).current_dir(&self.root).env("CARGO_TERM_COLOR", "never");
        let target = self.root.join("target");
        command.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn cargo(&self, line: &str) -> Command {
        self.command(env!("CARGO"), line)
    }

    pub fn profile(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_cargo-gpu-profile"), line)
    }

    /// The folder of the package wgpu 31.
    pub fn wgpu_source(&self) -> PathBuf {
        let metadata =
            self.cargo("metadata --format-version=1 --filter-platform=host-tuple").finish();
        let paths = metadata.succeeded().out.split("\"manifest_path\":\"").skip(1);
        let mut folders = paths.filter_map(|rest| Path::new(rest.split('"').next()?).parent());
        let is_it = |name: &std::ffi::OsStr| name.to_string_lossy().starts_with("wgpu-31.");
        folders.find(|folder| folder.file_name().is_some_and(is_it)).unwrap().into()
    }
}

/// Leaves files alone that are the same, so that cargo does not rebuild them.
pub fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        let names = fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name());
        return names.for_each(|name| copy(&from.join(&name), &to.join(&name)));
    }
    let filled = |text: String| text.replace("\"GPU_PROFILE\"", &format!("'{PACKAGE}'")).into();
    let bytes = fs::read_to_string(from).map_or_else(|_| fs::read(from).unwrap(), filled);
    if fs::read(to).ok().as_ref() != Some(&bytes) {
        fs::write(to, bytes).unwrap();
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

pub trait Finish {
    fn finish(&mut self) -> Finished;
}

impl Finish for Command {
    fn finish(&mut self) -> Finished {
        self.output().unwrap().into()
    }
}

impl Finished {
    #[track_caller]
    pub fn exited(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.err);
        self
    }

    #[track_caller]
    pub fn succeeded(&self) -> &Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn said(&self, text: &str) -> &Self {
        assert!(self.err.contains(text), "no {text:?} in:\n{}", self.err);
        self
    }

    /// The calls in the summary's first row of this name that has a time.
    pub fn timed_calls(&self, name: &str) -> Option<u64> {
        self.err.lines().find_map(|line| {
            let words: Vec<_> = line.split_whitespace().skip_while(|word| *word != name).collect();
            let is_timed = ["ns", "µs", "ms", "s"].contains(words.get(3)?);
            words[1].parse().ok().filter(|_| is_timed)
        })
    }

    #[track_caller]
    pub fn timed(&self, name: &str, calls: u64) -> &Self {
        assert_eq!(self.timed_calls(name), Some(calls), "{name} in:\n{}", self.err);
        self
    }

    /// The path that follows `label` in the last lines.
    #[track_caller]
    pub fn path(&self, label: &str) -> &str {
        let path = self.err.lines().rev().find_map(|line| line.trim().strip_prefix(label));
        path.unwrap_or_else(|| panic!("no {label:?} in:\n{}", self.err))
    }
}
