//! Makes the summary, the capture and the report from what the program has streamed.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use super::options::Profiling;
use crate::Timeline;
use crate::cli::failure::Failure;
use crate::text::plain;

/// How long a process may take to complete its capture after a signal.
const LAST_WRITE: Duration = Duration::from_secs(4);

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
        for stream in self.files("gpuprof") {
            let mut loaded = Timeline::load(&stream);
            while Instant::now() < deadline && !loaded.as_ref().is_ok_and(|it| !it.is_cut_short()) {
                std::thread::sleep(Duration::from_millis(100));
                loaded = Timeline::load(&stream);
            }
            match loaded {
                Ok(part) => {
                    timeline.merge(part);
                    read.push(stream);
                }
                Err(error) => eprintln!("warning: {} is left out: {error}", shown(&stream)),
            }
        }
        if read.is_empty() {
            let _ = fs::remove_dir(&self.0);
            let when = if options.delay.is_some() { " after the delay" } else { "" };
            eprintln!("warning: there is no profile, since no GPU work was recorded{when}");
            return Ok(());
        }

        eprintln!("\n{}", fitted(&timeline.summary()));
        if timeline.frame_marks().len() > 1 && crate::text::wants_full_summary() {
            eprintln!("{}", fitted(&timeline.frames().without_notes()));
        }
        let (capture, page) = (self.0.join("capture.gpuprof"), self.0.join("report.html"));
        timeline.save(&capture)?;
        read.iter().for_each(|stream| _ = fs::remove_file(stream));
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
        let kernel_of =
            |path: PathBuf| Some((crate::snapshot::Snapshot::load(&path).ok()?.kernel, path));
        let mut saved: Vec<_> = self.files("gpusnap").into_iter().filter_map(kernel_of).collect();
        let summary = timeline.summary();
        let mut kernels: Vec<_> = summary.kernels().collect();
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.total()));
        let mut heaviest = Vec::new();
        for kernel in kernels {
            match saved.iter().position(|(name, _)| name == kernel.name()) {
                _ if heaviest.len() == count => break,
                Some(place) => heaviest.push(saved.remove(place).1),
                None => {}
            }
        }
        if heaviest.is_empty() {
            eprintln!("warning: nothing is inspected, since no compute kernel has a snapshot");
        }
        saved.iter().filter(|_| !is_chosen).for_each(|(_, path)| _ = fs::remove_file(path));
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
