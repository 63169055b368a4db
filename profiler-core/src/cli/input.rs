//! Finds and reads a saved run: a capture or a baseline.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::args::InputLimits;
use super::failure::Failure;
use super::output::Output;
use crate::Timeline;
use crate::regression::store::{Store, Workspace};
use crate::regression::{Baseline, Error};
use crate::text::si;

/// No text file starts so, in any encoding that a baseline may have.
const CAPTURE_START: &[u8] = b"\x89";

/// Our other files that people take for captures, by how they start.
const LOOK_ALIKES: [(&[u8], &str); 3] = [
    (b"{\"displayTimeUnit\"", "a Chrome trace, for https://ui.perfetto.dev,"),
    (b"{\"devices\"", "a summary"),
    (b"<!doctype html>", "an HTML page"),
];

/// A report takes up to this many bytes of memory for each byte of its input.
const MEMORY_FACTOR: u64 = 16;

/// Whether the system would give this process enough memory to report on an input of `size` bytes.
fn fits_in_memory(size: u64) -> bool {
    // Linux promises more memory than it has, and later kills the process.
    #[cfg(target_os = "linux")]
    {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        let of_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        let free = system.available_memory().saturating_add(system.free_swap());
        if size.saturating_mul(MEMORY_FACTOR) > free.min(of_container) {
            return false;
        }
    }
    let mut probe = Vec::<u8>::new();
    let needed = usize::try_from(size.saturating_mul(MEMORY_FACTOR));
    let fits = needed.is_ok_and(|needed| probe.try_reserve_exact(needed).is_ok());
    // The compiler may remove an allocation that nothing uses.
    std::hint::black_box(probe);
    fits
}

pub(super) enum Input {
    Capture(Box<Timeline>),
    Baseline(Baseline),
}

impl Input {
    pub fn open(name: &Path, reading: &InputLimits, output: &Output) -> Result<Self, Failure> {
        let limit = reading.max_bytes;
        // A pipe does not tell its size, so it is read only as far as the memory allows.
        let mut halves = std::iter::successors(Some(limit), |limit| Some(limit / 2));
        let of_pipe = halves.find(|&limit| fits_in_memory(limit)).unwrap_or(0);
        if name.as_os_str() == "-" {
            output.must_not_be(Path::new("/dev/stdin"))?;
            return Self::read(io::stdin().lock(), Path::new("standard input"), of_pipe);
        }
        let path = &if name.exists() && !name.is_dir() { name.to_owned() } else { stored(name)? };
        output.must_not_be(path)?;
        let file = File::open(path).map_err(Error::cannot("read", path))?;
        let size = file.metadata().map_err(Error::cannot("read", path))?.len();
        if size > limit {
            let (path, size, limit) = (path.display(), si(size as f64, "B"), si(limit as f64, "B"));
            let remedy = "if it is a capture or a baseline, raise `--max-size` to read it";
            return Err(format!("{path} holds {size}, and the limit is {limit}; {remedy}").into());
        }
        if !fits_in_memory(size) {
            let (path, needed) = (path.display(), si((size * MEMORY_FACTOR) as f64, "B"));
            let remedy = "record a shorter run, or use a machine with more";
            return Err(format!("{path} needs about {needed} of memory; {remedy}").into());
        }
        Self::read(file, path, of_pipe.max(size))
    }

    /// Reads `input` once, since it may be a pipe.
    fn read(mut input: impl Read, path: &Path, limit: u64) -> Result<Self, Failure> {
        let (mut start, shown) = (Vec::new(), path.display());
        input.by_ref().take(32).read_to_end(&mut start).map_err(Error::cannot("read", path))?;
        let whole = start.as_slice().chain(input);
        if let Some((_, what)) = LOOK_ALIKES.iter().find(|(head, _)| start.starts_with(head)) {
            let remedy = "`Timeline::save` and GPU_PROFILE_CAPTURE write captures";
            return Err(format!("{shown} is {what} and no capture; {remedy}").into());
        }
        if !start.starts_with(CAPTURE_START) {
            return Ok(Self::Baseline(Baseline::read(whole, path, limit)?));
        }
        let timeline =
            Timeline::load_from(whole, limit).map_err(|error| format!("{shown}: {error}"))?;
        if timeline.is_cut_short() {
            eprintln!("warning: {shown} is cut short; what came before the cut is used");
        }
        Ok(Self::Capture(Box::new(timeline)))
    }
}

pub(super) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// The file of the baseline that was saved under this name.
fn stored(name: &Path) -> Result<PathBuf, Failure> {
    let (name, workspace) = (name.to_string_lossy(), Workspace::ask(cargo()));
    let usual = Store::locate(workspace.as_ref()).baseline_path(&name);
    if usual.exists() {
        return Ok(usual);
    }
    // A bench that cargo did not start takes a relative CRITERION_HOME from its own folder.
    let relative = Store::locate(None).baseline_path(&name);
    let packages = workspace.iter().flat_map(|workspace| &workspace.packages);
    let folders = (packages.map(|package| package.manifest_path.with_file_name("")))
        .chain(fs::read_dir(".").into_iter().flatten().flatten().map(|entry| entry.path()))
        .chain([PathBuf::new()]);
    let mut found: Vec<_> =
        folders.filter_map(|at| at.join(&relative).canonicalize().ok()).collect();
    found.sort();
    found.dedup();
    let problem = match &found[..] {
        [only] => return Ok(only.clone()),
        [] => format!("is neither a file nor a saved baseline (looked for {})", usual.display()),
        [a, b, ..] => format!("could be {} or {}; name the file", a.display(), b.display()),
    };
    Err(format!("{name} {problem}").into())
}
