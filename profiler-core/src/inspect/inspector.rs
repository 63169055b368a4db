//! The builder of an inspection.

use std::path::PathBuf;
use std::time::Duration;

use super::inspection::Inspection;
use super::protocol::{Error, Request};
use super::supervisor::{Supervisor, persist};
use super::worker;
use crate::tune::progress::Progress;

/// Replays a snapshot, counts what its kernel does, and times variants of it.
///
/// It uses the adapter that `WGPU_ADAPTER_NAME` names, or else the one that took the snapshot, or
/// else the fastest kind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Inspector {
    snapshot: PathBuf,
    request: Request,
    worker: Option<PathBuf>,
    timeout: Duration,
    progress: bool,
}

impl Inspector {
    /// An inspector for the snapshot in this file.
    pub fn new(snapshot: impl Into<PathBuf>) -> Self {
        let budget = Duration::from_secs(1);
        Self {
            snapshot: snapshot.into(),
            request: Request { experiments: true, roofline: true, budget, ..Request::default() },
            worker: None,
            timeout: Duration::from_secs(30),
            progress: true,
        }
    }

    /// Runs this edit of the shader on the same data, in place of the usual experiments.
    pub fn shader(mut self, wgsl: impl Into<String>) -> Self {
        self.request.shader = Some(wgsl.into());
        self
    }

    /// Tries these values of an `override` or `const`, in place of the usual experiments. Several
    /// sweeps give every combination. With [`shader`](Self::shader), they apply to the edit.
    pub fn sweep(mut self, constant: &str, values: impl IntoIterator<Item: Into<f64>>) -> Self {
        self.request
            .sweep
            .push((constant.to_owned(), values.into_iter().map(Into::into).collect()));
        self
    }

    /// The number of workgroups for an edit or a sweep. By default they run as many invocations as
    /// the original, or as many workgroups if only that gives the right output.
    pub fn workgroups(mut self, workgroups: [u32; 3]) -> Self {
        self.request.workgroups = Some(workgroups);
        self
    }

    /// Whether to try the kernel without wgpu's checks, and with other sizes of workgroup. On by default.
    pub fn experiments(mut self, on: bool) -> Self {
        self.request.experiments = on;
        self
    }

    /// Whether to set the kernel against the device's [peaks](crate::peaks), which take about 2 s
    /// to measure the first time. On by default.
    pub fn roofline(mut self, on: bool) -> Self {
        self.request.roofline = on;
        self
    }

    /// Keeps all of wgpu's runtime checks on, even those that the program turned off. Use it for a
    /// snapshot that you do not trust, since an unchecked shader can reach other memory.
    pub fn checked(mut self, on: bool) -> Self {
        self.request.checked = on;
        self
    }

    /// How long all variants are timed together, 1 s by default. Six rounds always run, and timing
    /// goes on for up to four times as long while a gain is in doubt.
    pub fn budget(mut self, time: Duration) -> Self {
        self.request.budget = time;
        self
    }

    /// How long one step may take before it counts as hung, 30 s by default.
    pub fn timeout(mut self, time: Duration) -> Self {
        self.timeout = time;
        self
    }

    /// Whether to show progress on standard error, where that is a terminal. On by default.
    pub fn progress(mut self, show: bool) -> Self {
        self.progress = show;
        self
    }

    /// The program that does the GPU work, which must call [`serve`](super::serve). By default it
    /// is this program if it has called `serve`, and otherwise the installed `cargo-gpu-profile`.
    pub fn worker(mut self, program: impl Into<PathBuf>) -> Self {
        self.worker = Some(program.into());
        self
    }

    /// Inspects the snapshot.
    ///
    /// # Errors
    /// When the file does not load, no adapter can run its kernel, the edit or the sweep does not
    /// compile, or the worker does not start. An experiment that fails is no error.
    pub fn run(&self) -> Result<Inspection, Error> {
        let mut values = self.request.sweep.iter();
        if let Some((name, _)) =
            values.find(|(_, all)| all.is_empty() || all.iter().any(|it| !it.is_finite()))
        {
            return Err(Error(format!("the sweep over `{name}` needs one or more finite values")));
        }
        let supervisor = Supervisor {
            program: self.worker.clone().unwrap_or_else(worker::usual_program),
            snapshot: &self.snapshot,
            timeout: self.timeout,
            progress: Progress::new(self.progress),
        };
        persist(self.request.clone(), |request| supervisor.attempt(request))
    }
}
