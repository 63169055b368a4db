//! Finds out which benchmark was which: criterion does not tell a benchmark its name.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::args::ARGS;
use super::session::Finished;
use crate::regression::Baseline;

/// criterion's `sample.json`.
#[derive(Deserialize)]
struct Samples {
    times: Vec<f64>,
}

/// criterion's `benchmark.json`.
#[derive(Deserialize)]
struct Identity {
    full_id: String,
}

/// The name of each benchmark that has run since `start`, where it can be had.
pub(super) fn identify(
    finished: &[Finished],
    home: &Path,
    start: SystemTime,
    baseline: &Baseline,
) -> Vec<Option<String>> {
    // criterion has written each benchmark's name beside the very values that we gave it.
    let mut written = Vec::new();
    // Some file systems keep times to two seconds.
    find_results(home, start - Duration::from_secs(2), 3, &mut written);
    written.sort();
    let mut written: Vec<_> =
        written.iter().filter_map(|(_, folder)| read_result(folder)).collect();
    // From the end, so that of two with equal values, one from just before `start` is left over.
    let mut names: Vec<_> = (finished.iter().rev())
        .map(|run| Some(written.remove(written.iter().rposition(|w| w.1 == run.values)?).0))
        .collect();
    names.reverse();

    // It writes nothing for one that was not measured, or with `--discard-baseline`.
    if names.contains(&None) {
        let titles = list();
        if titles.len() == names.len() {
            for (name, title) in names.iter_mut().zip(titles) {
                name.get_or_insert_with(|| in_full(title, baseline));
            }
        }
    }
    names
}

fn find_results(
    folder: &Path,
    since: SystemTime,
    depth: u32,
    found: &mut Vec<(SystemTime, PathBuf)>,
) {
    let written = fs::metadata(folder.join("new/sample.json")).and_then(|file| file.modified());
    found.extend(written.ok().filter(|&time| time >= since).map(|time| (time, folder.join("new"))));
    if depth > 0 {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            find_results(&entry.path(), since, depth - 1, found);
        }
    }
}

fn read_result(folder: &Path) -> Option<(String, Vec<f64>)> {
    fn read<T: DeserializeOwned>(path: PathBuf) -> Option<T> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }
    let name = read::<Identity>(folder.join("benchmark.json"))?.full_id;
    Some((name, read::<Samples>(folder.join("sample.json"))?.times))
}

/// The titles of the selected benchmarks, in order. This runs the program's set-up once more.
pub(super) fn list() -> Vec<String> {
    let output = std::env::current_exe().and_then(|program| {
        Command::new(program)
            .args(["--bench", "--list"])
            .args(&ARGS.selection)
            .env_remove("CARGO_CRITERION_PORT")
            .stdin(Stdio::null())
            .output()
    });
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let titles = text.iter().flat_map(|text| text.lines());
    titles.filter_map(|line| Some(line.strip_suffix(": benchmark")?.to_owned())).collect()
}

/// criterion cuts a title short at 100 bytes. `known` may have the rest.
pub(super) fn in_full(title: String, known: &Baseline) -> String {
    let cut = title.strip_suffix("...").map(|start| (start, 1)).or_else(|| {
        let (start, number) = title.rsplit_once("... #")?;
        Some((start, number.parse::<usize>().ok()?))
    });
    let full = cut.filter(|(start, _)| start.len() > 96).and_then(|(start, number)| {
        known.benchmarks().filter(|name| name.starts_with(start)).nth(number.checked_sub(1)?)
    });
    full.map_or(title, str::to_owned)
}
