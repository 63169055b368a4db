//! The files that a bench target reads and writes: baselines, the export and the reports.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::args::{ARGS, Usage};
use super::scratch::LATEST;
use crate::platform::{files, variables};
use crate::regression::file::save_text;
use crate::regression::store::{self, Store, Workspace};
use crate::regression::{Baseline, Error, Format, Report};

const REPORTS: [(&str, Format); 5] = [
    ("report.md", Format::Markdown),
    ("report.json", Format::Json),
    ("report.html", Format::Html),
    ("bencher.json", Format::Bencher),
    ("github-action-benchmark.json", Format::GithubActionBenchmark),
];

pub(super) struct Files<'a> {
    target: &'a str,
    gated: bool,
    /// The workspace's root, or else the current folder.
    pub root: PathBuf,
    pub store: Store,
    import: Option<PathBuf>,
    export: Option<PathBuf>,
}

/// A baseline file that this run goes into.
struct Destination {
    path: PathBuf,
    /// Whether the gate judges by it. It then only gains the benchmarks that it lacks, so that a
    /// regression cannot become the standard for the next run.
    is_standard: bool,
}

impl<'a> Files<'a> {
    /// Also checks that no file that will be replaced is damaged.
    pub fn locate(target: &'a str, gated: bool) -> Result<Self, Error> {
        let workspace = env::var_os("CARGO").and_then(|cargo| Workspace::ask(Command::new(cargo)));
        // Cargo runs each bench in its own package's folder, but a path should mean one file.
        let root = workspace.as_ref().map_or(Path::new(""), |workspace| &workspace.workspace_root);
        let this = Self {
            target,
            gated,
            root: Path::new(".").join(root),
            store: Store::locate(workspace.as_ref()),
            import: path_variable("GPU_PROFILE_BASELINE")?.map(|path| root.join(path)),
            export: path_variable("GPU_PROFILE_EXPORT")?.map(|path| root.join(path)),
        };
        for path in this.destinations().iter().filter_map(|to| files::regular_file(&to.path)) {
            Baseline::load_if_present(&path)?;
        }
        Ok(this)
    }

    /// This target's part of the baseline to compare with.
    pub fn baseline(&self) -> Result<Baseline, Error> {
        let mut baseline = match &self.import {
            Some(path) => Baseline::load(path)?,
            None if ARGS.usage == Usage::Compare => self.store.require(&ARGS.baseline)?,
            None => Baseline::load_if_present(&self.store.baseline_path(&ARGS.baseline))?
                .unwrap_or_default(),
        };
        baseline.benchmarks.retain(|was| was.target == self.target && ARGS.selects(&was.name));
        Ok(baseline)
    }

    /// The part of a saved run that the command line selects.
    pub fn saved_run(&self, name: &str) -> Result<Baseline, Error> {
        let mut run = self.store.require(name)?;
        run.benchmarks.retain(|is| is.target == self.target && ARGS.selects(&is.name));
        Ok(run)
    }

    fn destinations(&self) -> Vec<Destination> {
        let named =
            |name, is_standard| Destination { path: self.store.baseline_path(name), is_standard };
        let mut all = Vec::new();
        if ARGS.load.is_none() && ARGS.usage != Usage::Discard {
            match ARGS.usage {
                Usage::Save => all.push(named(&ARGS.baseline, false)),
                Usage::Implicit => all.push(named(&ARGS.baseline, self.gated)),
                _ => {}
            }
            all.extend((ARGS.baseline != LATEST).then(|| named(LATEST, false)));
        }
        if let Some(path) = self.export.clone() {
            let real = |path: &Path| path.canonicalize().ok();
            let is_import = self.import.as_ref().is_some_and(|import| real(import) == real(&path));
            all.push(Destination { path, is_standard: self.gated && is_import });
        }
        all
    }

    pub fn save(&self, now: &Baseline) -> Result<(), Error> {
        for Destination { path, is_standard } in self.destinations() {
            // A run of nothing still has to take out what it was meant to replace.
            if now.benchmarks.is_empty() && !path.exists() {
                continue;
            }
            Baseline::update(&path, |held| {
                let mut now = now.clone();
                if is_standard {
                    let known = held.keys();
                    now.benchmarks.retain(|is| !known.contains(&is.key()));
                    held.benchmarks.append(&mut now.benchmarks);
                } else {
                    let ran = now.keys();
                    held.benchmarks.retain(|was| {
                        was.target != self.target
                            || ran.contains(&was.key())
                            || !ARGS.selects(&was.name)
                    });
                    held.merge(now);
                }
            })?;
        }
        Ok(())
    }

    pub fn write_reports(&self, report: &Report) -> Result<(), Error> {
        let folder = self
            .target
            .split('/')
            .fold(self.store.reports(), |folder, part| folder.join(store::file_name(part)));
        // A filter that is meant for another bench target leaves this one's reports as they are.
        if ARGS.filter.is_none() || !report.rows().is_empty() {
            for (name, format) in REPORTS {
                save_text(&folder.join(name), &report.render(format))?;
            }
        }
        match env::var_os("GITHUB_STEP_SUMMARY").filter(|path| self.gated && !path.is_empty()) {
            Some(path) => OpenOptions::new()
                .create(true)
                .append(true)
                .open(&path)
                .and_then(|mut file| file.write_all(report.render(Format::Markdown).as_bytes()))
                .map_err(Error::cannot("write", Path::new(&path))),
            None => Ok(()),
        }
    }
}

/// The file that a variable names. A word for on or off is no file's name.
fn path_variable(name: &'static str) -> Result<Option<PathBuf>, Error> {
    let Some(value) = variables::read(name) else { return Ok(None) };
    match value.switch() {
        Some(true) => {
            let problem = "name a file, such as `ci/gpu.json`".into();
            Err(Error::BadSetting { name, value: value.text(), problem })
        }
        Some(false) => Ok(None),
        None => Ok(Some(value.path())),
    }
}
