//! Makes the summary, the capture and the report from what the program has streamed.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use super::options::Profiling;
use crate::Timeline;
use crate::cli::failure::Failure;
use crate::report::Summary;
use crate::text::plain;

/// How long a process may take to complete its capture after a signal.
const LAST_WRITE: Duration = Duration::from_secs(4);

/// The report has this many of a run's newest spans, and the totals of the others.
const MAX_SPANS: usize = 1 << 20;

/// The folder of one run.
pub(super) struct RunFolder(pub PathBuf);

impl RunFolder {
    /// Where the first device streams to. Further devices and processes add to the name.
    pub fn stream(&self) -> PathBuf {
        self.0.join("stream.gpuprof")
    }

    /// The files with this extension, oldest name first.
    fn files(&self, extension: &str) -> Vec<PathBuf> {
        let all = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> =
            all.filter(|it| it.extension() == Some(extension.as_ref())).collect();
        files.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        files
    }

    /// All goes to standard error, since standard output is the program's.
    pub fn report(&self, options: &Profiling, may_be_writing: bool) -> Result<(), Failure> {
        let deadline = Instant::now() + if may_be_writing { LAST_WRITE } else { Duration::ZERO };
        let (mut timeline, mut read) = (Timeline::default(), Vec::new());
        let streams = self.files("gpuprof");
        if streams.is_empty() {
            let _ = fs::remove_dir(&self.0);
            let when = if options.delay.is_some() { " after the delay" } else { "" };
            eprintln!("warning: there is no profile, since no GPU work was recorded{when}");
        }
        for stream in streams {
            let load =
                || Timeline::load_newest(fs::File::open(&stream)?, u64::MAX, Some(MAX_SPANS));
            let mut loaded = load();
            while Instant::now() < deadline && !loaded.as_ref().is_ok_and(|it| !it.is_cut_short()) {
                std::thread::sleep(Duration::from_millis(100));
                loaded = load();
            }
            match loaded {
                Ok(part) => {
                    timeline.merge(part);
                    timeline.retain_newest(MAX_SPANS);
                    read.push(stream);
                }
                Err(error) => eprintln!("warning: {} is left out: {error}", shown(&stream)),
            }
        }
        if read.is_empty() {
            return Ok(());
        }

        eprintln!("\n{}", fitted(&Summary { rerun: Some(this_command()), ..timeline.summary() }));
        if timeline.frame_marks().len() > 1 && crate::text::wants_full_summary() {
            eprintln!("{}", fitted(&timeline.frames().without_notes()));
        }
        let (capture, page) = (self.0.join("capture.gpuprof"), self.0.join("report.html"));
        timeline.save(&capture)?;
        for stream in read {
            match timeline.evicted() {
                0 => _ = fs::remove_file(stream),
                _ => eprintln!("note: the oldest spans are only in {}", shown(&stream)),
            }
        }
        timeline.write_html(&page)?;
        #[cfg(gpu)]
        if let Some(count) = options.inspect {
            let is_chosen =
                options.snapshot.is_some() || env::var_os("GPU_PROFILE_SNAPSHOT").is_some();
            self.inspect_heaviest(&timeline, count.get(), is_chosen)?;
        }
        eprintln!("capture: {}\n report: {}", shown(&capture), shown(&page));
        if options.open {
            let opened = match env::var("BROWSER") {
                Ok(browser) if !browser.is_empty() => open::with_detached(&page, browser),
                _ => open::that_detached(&page),
            };
            opened.map_err(|error| format!("no browser could be started: {error}"))?;
        }
        Ok(())
    }

    /// Inspects the snapshots of the `count` heaviest kernels. The other snapshots are removed, unless
    /// the user has chosen which to take.
    #[cfg(gpu)]
    fn inspect_heaviest(
        &self,
        timeline: &Timeline,
        count: usize,
        is_chosen: bool,
    ) -> Result<(), Failure> {
        let summary = timeline.summary();
        let weigh = |path: PathBuf| {
            let snapshot = crate::snapshot::Snapshot::load(&path).ok()?;
            let is_its = |row: &&crate::report::Row| {
                row.name() == snapshot.kernel && row.path.key == snapshot.pipeline
            };
            // The saved dispatch has its time in the snapshot, and none in the timeline.
            let totals = summary.kernels().filter(is_its).filter_map(|row| row.total());
            Some((
                totals.chain(snapshot.time).sum::<Duration>(),
                (snapshot.kernel, snapshot.pipeline),
                path,
            ))
        };
        let mut saved: Vec<_> = self.files("gpusnap").into_iter().filter_map(weigh).collect();
        saved.sort_by_key(|(time, ..)| std::cmp::Reverse(*time));
        let (mut heaviest, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for (_, kernel, path) in saved {
            if heaviest.len() < count && seen.insert(kernel) {
                heaviest.push(path);
            } else if !is_chosen {
                let _ = fs::remove_file(path);
            }
        }
        if heaviest.is_empty() {
            eprintln!("warning: nothing is inspected, since no compute kernel has a snapshot");
        }
        for snapshot in heaviest {
            eprintln!("$ cargo gpu-profile inspect {}", shown(&snapshot));
            let mut inspect = std::process::Command::new(env::current_exe()?);
            // A failure is reported by that process, and the next kernel may fare better.
            inspect.arg("inspect").arg(&snapshot).stdout(std::io::stderr()).status()?;
            eprintln!();
        }
        Ok(())
    }
}

/// The command line that is running, for a shell.
fn this_command() -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-=./,:@".contains(letter);
    let quoted = |word: String| match !word.is_empty() && word.chars().all(is_plain) {
        true => format!(" {word}"),
        false => format!(" '{}'", plain(&word).replace('\'', r"'\''")),
    };
    let words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: String = words.skip_while(|word| word == "gpu-profile").map(quoted).collect();
    format!("cargo gpu-profile{words}")
}

fn fitted(tables: &dyn Display) -> String {
    match console::Term::stderr().size_checked() {
        Some((_, columns)) => format!("{tables:width$}", width = usize::from(columns)),
        None => tables.to_string(),
    }
}

/// `path` as the user would type it here.
fn shown(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    plain(&path.strip_prefix(here).unwrap_or(path).to_string_lossy()).to_string()
}
