//! A folder of this run's own for criterion to write to.
//!
//! criterion does not tell a benchmark its name, but after each it writes the name to a file. Here
//! no other run's files can be taken for that one. All that it writes is passed on to its usual folder.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::platform::files;

/// Where criterion keeps a benchmark's latest results.
pub(super) const LATEST: &str = "new";

pub(super) struct Scratch {
    folder: TempDir,
    home: PathBuf,
    keep_results: bool,
}

/// criterion's `benchmark.json`.
#[derive(Deserialize)]
struct Identity {
    full_id: String,
}

impl Scratch {
    /// Starts with what criterion reads: the results that it compares with, and the latest ones.
    pub fn new(home: &Path, baseline: &str, keep_results: bool) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("gpu-profile-").tempdir()?;
        for file in files_in(home) {
            let is_in = |name| file.parent().is_some_and(|parent| parent.ends_with(name));
            if is_in(baseline) || is_in(LATEST) {
                let copy = folder.path().join(&file);
                // Without it criterion only leaves out its own line on the change.
                let _ = seed(&home.join(&file), &copy);
            }
        }
        Ok(Self { folder, home: home.to_owned(), keep_results })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Passes on what criterion has written since the last call. Returns the name of the benchmark,
    /// if that was the results of exactly one.
    pub fn harvest(&self) -> Option<String> {
        let mut names = Vec::new();
        for file in files_in(self.path()) {
            let path = self.path().join(&file);
            if fs::metadata(&path).and_then(|file| file.modified()).is_ok_and(|at| at == seen()) {
                continue;
            }
            let is_result = file.parent().is_some_and(|parent| parent.ends_with(LATEST));
            if is_result && file.ends_with("benchmark.json") {
                let identity =
                    fs::read(&path).map(|text| serde_json::from_slice::<Identity>(&text));
                names.extend(identity.into_iter().flatten().map(|identity| identity.full_id));
            }
            if (self.keep_results || !is_result)
                && let Err(error) = pass_on(&path, &self.home.join(&file))
            {
                eprintln!("warning: {error}");
            }
            let _ = mark_seen(&path);
        }
        names.pop().filter(|_| names.is_empty())
    }
}

/// The time of change that marks a file as dealt with. Comparing clocks would need fine ones.
fn seen() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

fn mark_seen(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.set_modified(seen())
}

/// Relative to `folder`, and as deep as criterion goes with a baseline named like `origin/a/b`.
fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).max_depth(8).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(move |entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
}

fn pass_on(from: &Path, to: &Path) -> io::Result<()> {
    files::save_text(to, &fs::read_to_string(from)?)
}

fn seed(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(to, fs::read(from)?)?;
    mark_seen(to)
}
