//! Asks a watched device for snapshots: from the environment, from the settings, or by a call.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::handle::Profiler;
use super::settings::{Settings, SnapshotSettings};
use crate::live::complain;
use crate::snapshot::TakeError;
use crate::source::device::snapshot::{Patterns, Request, Snapshots};
use crate::source::device::{Device, Queue};

fn parse(patterns: &str) -> Result<Patterns, TakeError> {
    Patterns::parse(patterns).map_err(|remedy| TakeError::BadPattern { remedy })
}

/// Does what the settings ask for. `watched` is `None` for a plain device.
pub(super) fn start(watched: Option<(&Device, &Queue)>, settings: &Settings) {
    /// All devices share it, so that a kernel is saved once and an unmet wish is reported once.
    static OF_ENVIRONMENT: OnceLock<Arc<Request>> = OnceLock::new();

    let SnapshotSettings { patterns, is_from_environment, is_allowed, folder } =
        &settings.snapshots;
    let start = || {
        let (device, queue) = watched.ok_or(TakeError::PlainDevice)?;
        let request = patterns.as_deref().map(parse).transpose()?.map(|patterns| {
            let new = || Request::new(patterns, folder, *is_from_environment);
            if *is_from_environment { OF_ENVIRONMENT.get_or_init(new).clone() } else { new() }
        });
        device.start_snapshots(queue, request.as_ref())
    };
    // Where snapshots are only allowed, the call that asks for one will return the error.
    if (patterns.is_some() || *is_allowed)
        && let Err(error) = start()
        && patterns.is_some()
    {
        complain(&error.to_string());
    }
}

impl Profiler {
    /// Saves the next dispatch of each kernel that matches, as [`Settings::snapshot`] does. The files
    /// are complete once a collection has waited for those dispatches.
    ///
    /// A device notes how its objects are made only once snapshots are asked for. So if the kernel's
    /// pipeline and bind groups exist already, the profiler needs [`Settings::allow_snapshots`].
    ///
    /// ```no_run
    /// # use gpu_profile::{Profiler, Settings, wgpu};
    /// # fn run(device: wgpu::Device, queue: wgpu::Queue) -> Result<(), Box<dyn std::error::Error>> {
    /// let profiler = Profiler::attach_with(&device, &queue, Settings::new().allow_snapshots(true))?;
    /// // Make the pipelines, and run until something looks slow.
    /// profiler.snapshot("blur*")?;
    /// // Run one more frame.
    /// profiler.collect()?;
    /// for file in profiler.saved_snapshots() {
    ///     println!("{}", file?.display());
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If the patterns are wrong, or on a plain device, in the browser or in a counting run.
    pub fn snapshot(&self, patterns: &str) -> Result<(), TakeError> {
        let (device, queue) = self.watched().ok_or(TakeError::PlainDevice)?;
        let request =
            Request::new(parse(patterns)?, &self.shared().settings.snapshots.folder, false);
        device.start_snapshots(queue, Some(&request))
    }

    /// The snapshots since the last call: each one's file, or why it was not saved. The same goes to
    /// standard error as it happens.
    #[must_use]
    pub fn saved_snapshots(&self) -> Vec<Result<PathBuf, TakeError>> {
        self.snapshots().map(Snapshots::take_outcomes).unwrap_or_default()
    }
}
