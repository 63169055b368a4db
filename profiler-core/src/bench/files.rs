//! The files that a bench target reads and writes: baselines, the export and the reports.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use super::args::{ARGS, Usage};
use super::names;
use crate::regression::file::write_atomically;
use crate::regression::store::{self, Store, Workspace};
use crate::regression::{Baseline, Error, Format, Report};

/// The name under which, as in criterion, the latest run is kept.
const LATEST: &str = "new";

const REPORTS: [(&str, Format); 5] = [
    ("report.md", Format::Markdown),
    ("report.json", Format::Json),
    ("report.html", Format::Html),
    ("bencher.json", Format::Bencher),
    ("github-action-benchmark.json", Format::GithubActionBenchmark),
];

pub(super) struct Files<'a> {
    target: &'a str,
    pub store: Store,
    import: Option<PathBuf>,
    export: Option<PathBuf>,
}

impl<'a> Files<'a> {
    pub fn locate(target: &'a str) -> Self {
        let workspace = env::var_os("CARGO").and_then(|cargo| Workspace::ask(Command::new(cargo)));
        // Cargo runs each bench in its own package's folder, but a path should mean one file.
        let root = workspace.as_ref().map(|w| w.workspace_root.clone()).unwrap_or_default();
        let path = |name| Some(root.join(env::var_os(name).filter(|path| !path.is_empty())?));
        Self {
            target,
            store: Store::locate(workspace.as_ref()),
            import: path("GPU_PROFILE_BASELINE"),
            export: path("GPU_PROFILE_EXPORT"),
        }
    }

    /// This target's part of the baseline to compare with.
    pub fn baseline(&self) -> Result<Baseline, Error> {
        let mut baseline = match &self.import {
            Some(path) => Baseline::load(path)?,
            None if ARGS.usage == Usage::Compare => self.store.require(&ARGS.baseline)?,
            None => Baseline::load_if_present(&self.store.baseline_path(&ARGS.baseline))?
                .unwrap_or_default(),
        };
        baseline.benchmarks.retain(|benchmark| benchmark.target == self.target);
        Ok(baseline)
    }

    /// The part of a saved run that the command line selects.
    pub fn selected(&self, mut run: Baseline) -> Baseline {
        run.benchmarks.retain(|benchmark| benchmark.target == self.target);
        if !ARGS.selection.is_empty() {
            let listed: Vec<_> =
                names::list().into_iter().map(|title| names::in_full(title, &run)).collect();
            run.benchmarks.retain(|benchmark| listed.contains(&benchmark.name));
        }
        run
    }

    /// The baseline files that this run goes into.
    pub fn destinations(&self) -> Vec<PathBuf> {
        let mut names = Vec::new();
        if ARGS.load.is_none() && ARGS.usage != Usage::Discard {
            names.extend((ARGS.usage == Usage::Save).then_some(ARGS.baseline.as_str()));
            names.extend((ARGS.baseline != LATEST).then_some(LATEST));
        }
        let named = names.into_iter().map(|name| self.store.baseline_path(name));
        named.chain(self.export.clone()).collect()
    }

    pub fn save(&self, now: &Baseline) -> Result<(), Error> {
        if now.benchmarks.is_empty() {
            return Ok(());
        }
        for path in self.destinations() {
            let mut held = Baseline::load_if_present(&path)?.unwrap_or_default();
            // Only a run of the whole target shows that a benchmark is gone.
            if ARGS.selection.is_empty() {
                held.benchmarks.retain(|was| was.target != self.target || now.find(was).is_some());
            }
            held.merge(now.clone());
            held.save(path)?;
        }
        Ok(())
    }

    pub fn write_reports(&self, report: &Report, gated: bool) -> Result<(), Error> {
        let folder = self
            .target
            .split('/')
            .fold(self.store.reports(), |folder, part| folder.join(store::file_name(part)));
        for (name, format) in REPORTS {
            write_atomically(&folder.join(name), &report.render(format))?;
        }
        match env::var_os("GITHUB_STEP_SUMMARY").filter(|path| gated && !path.is_empty()) {
            Some(path) => OpenOptions::new()
                .create(true)
                .append(true)
                .open(&path)
                .and_then(|mut file| file.write_all(report.render(Format::Markdown).as_bytes()))
                .map_err(Error::io(path)),
            None => Ok(()),
        }
    }
}
