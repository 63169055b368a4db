//! A request for snapshots. It counts each kernel's dispatches, and tells the user what was saved and
//! what was not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::files;
use super::patterns::Patterns;
use crate::live::complain;
use crate::platform::collections::Map;
use crate::platform::sync::lock;
use crate::record::pipeline::PipelineId;
use crate::snapshot::{Snapshot, TakeError};
use crate::text::{bytes, counted, plain};

/// A message lists at most this many of the kernels that ran.
const MAX_LISTED: usize = 60;

/// Why a dispatch cannot be saved, with the remedy.
#[derive(Clone, Debug)]
pub(super) enum Obstacle {
    /// Every dispatch of the kernel would meet the obstacle.
    Lasting(String),
    /// The kernel's next dispatch may not meet the obstacle.
    Passing(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    /// A [`WantedDispatch`] exists.
    Claimed,
    /// The snapshot was saved, or refused for good.
    Settled,
}

/// One snapshot that is wanted of a kernel.
struct Wanted {
    /// The number of the wanted dispatch. If that one cannot be saved, a later one is taken.
    dispatch: u64,
    progress: Progress,
    path: Option<PathBuf>,
    /// Whether the user has been told of an `Obstacle::Passing`. Further ones are not reported.
    was_put_off: bool,
}

struct KernelCount {
    name: Arc<str>,
    dispatches: u64,
    wanted: Vec<Wanted>,
}

#[derive(Default)]
struct RequestState {
    /// Keyed by `PipelineId::hash`.
    kernels: Map<u64, KernelCount>,
    outcomes: Vec<Result<PathBuf, TakeError>>,
    has_ended: bool,
}

pub(crate) struct Request {
    patterns: Patterns,
    /// The folder for the files as the user gave it, which messages show. It may be relative to `base`.
    folder: PathBuf,
    /// The working directory when the request was made.
    base: PathBuf,
    /// Whether the request comes from `GPU_PROFILE_SNAPSHOT`. All devices share that request, and it
    /// lasts as long as the process.
    pub(super) is_of_environment: bool,
    counts: Mutex<RequestState>,
}

impl Request {
    pub fn new(patterns: Patterns, folder: &Path, is_of_environment: bool) -> Arc<Self> {
        let (folder, base) = (folder.into(), std::env::current_dir().unwrap_or_default());
        Arc::new(Self { patterns, folder, base, is_of_environment, counts: Mutex::default() })
    }

    fn wanted_of(&self, kernel: &str) -> Vec<Wanted> {
        let is_unwanted = self.patterns.unwanted.iter().any(|pattern| pattern.matches(kernel));
        let matching = self.patterns.wanted.iter().filter(|it| !is_unwanted && it.matches(kernel));
        let mut dispatches: Vec<_> = matching.map(|pattern| pattern.dispatch).collect();
        dispatches.sort_unstable();
        dispatches.dedup();
        let wanted = |dispatch| Wanted {
            dispatch,
            progress: Progress::Waiting,
            path: None,
            was_put_off: false,
        };
        dispatches.into_iter().map(wanted).collect()
    }

    /// Counts a dispatch. Returns a `WantedDispatch` if the dispatch is wanted and `may_claim` is true.
    pub(super) fn count(
        self: &Arc<Self>,
        id: &PipelineId,
        may_claim: bool,
    ) -> Option<WantedDispatch> {
        let mut counts = lock(&self.counts);
        let kernel = counts.kernels.entry(id.hash).or_insert_with(|| KernelCount {
            name: id.name.clone(),
            dispatches: 0,
            wanted: self.wanted_of(&id.name),
        });
        kernel.dispatches += 1;
        let dispatch = kernel.dispatches;
        let is_due = |it: &Wanted| it.progress == Progress::Waiting && it.dispatch <= dispatch;
        let place = kernel.wanted.iter().position(is_due).filter(|_| may_claim)?;
        let wanted = &mut kernel.wanted[place];
        wanted.progress = Progress::Claimed;
        let path =
            wanted.path.get_or_insert_with(|| files::reserve(&self.folder, &id.name)).clone();
        let (kernel, key) = (id.name.clone(), (id.hash, place));
        Some(WantedDispatch {
            request: self.clone(),
            key,
            path,
            kernel,
            pipeline: id.key,
            dispatch,
            is_answered: false,
        })
    }

    /// The files that were saved and the refusals since the last call.
    pub(super) fn take_outcomes(&self) -> Vec<Result<PathBuf, TakeError>> {
        std::mem::take(&mut lock(&self.counts).outcomes)
    }

    /// Tells the user which wanted snapshots were not saved. Later calls do nothing.
    pub(super) fn end(&self) {
        let mut counts = lock(&self.counts);
        if std::mem::replace(&mut counts.has_ended, true) {
            return;
        }
        let [mut names, mut unmatched, mut messages] = [const { BTreeSet::<String>::new() }; 3];
        names.extend(counts.kernels.values().map(|kernel| kernel.name.to_string()));
        for pattern in &self.patterns.wanted {
            if !names.iter().any(|name| pattern.matches(name)) {
                unmatched.insert(format!("`{}`", plain(&pattern.glob)));
            }
        }
        if !unmatched.is_empty() {
            let unmatched = Vec::from_iter(unmatched).join(" or ");
            messages.insert(format!("no snapshot matches {unmatched}: {}", listing(&names)));
        }
        for KernelCount { name, dispatches, wanted } in counts.kernels.values() {
            for wanted in wanted {
                let cause = match wanted.progress {
                    Progress::Waiting if !wanted.was_put_off => {
                        format!("the kernel ran {}", counted(*dispatches, "time"))
                    }
                    Progress::Claimed => "its work was not submitted, or did not finish".into(),
                    _ => continue,
                };
                let (dispatch, name) = (wanted.dispatch, plain(name));
                messages.insert(format!("dispatch {dispatch} of `{name}` was not saved: {cause}"));
            }
        }
        drop(counts);
        messages.iter().for_each(|message| complain(message));
    }
}

fn listing(names: &BTreeSet<String>) -> String {
    if names.is_empty() {
        return "no kernel ran on a watched device".into();
    }
    let listed: Vec<_> = names.iter().take(MAX_LISTED).map(|name| plain(name)).collect();
    let more = names.len() - listed.len();
    let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
    format!("the kernels that ran are {}{rest}", listed.join(", "))
}

/// The duty to save one dispatch. If the claim is dropped without `save` or `refuse`, the kernel's next
/// dispatch is wanted instead.
pub(super) struct WantedDispatch {
    request: Arc<Request>,
    /// The kernel's hash, and the index in its `wanted` list.
    key: (u64, usize),
    path: PathBuf,
    pub kernel: Arc<str>,
    /// `PipelineId::key`.
    pub pipeline: u64,
    pub dispatch: u64,
    is_answered: bool,
}

impl WantedDispatch {
    /// Writes the file, and tells the user.
    pub fn save(mut self, snapshot: &Snapshot) {
        let Request { base, folder, .. } = &*self.request;
        let path = base.join(&self.path);
        let made = std::fs::create_dir_all(base.join(folder));
        let made = made.map_err(|error| format!("cannot create {}: {error}", folder.display()));
        if let Err(error) = made.and_then(|()| snapshot.save(&path).map_err(|it| it.to_string())) {
            let remedy = "GPU_PROFILE_SNAPSHOT_DIR names another folder";
            return self.refuse(Obstacle::Lasting(format!("{}; {remedy}", plain(&error))));
        }
        complain(&format!(
            "saved dispatch {} of `{}` as {}; it holds {} of the program's data, and `cargo \
             gpu-profile inspect` opens it",
            self.dispatch,
            plain(&self.kernel),
            plain(&self.path.to_string_lossy()),
            bytes(snapshot.bytes()),
        ));
        self.answer(Progress::Settled, Ok(path));
    }

    pub fn refuse(mut self, obstacle: Obstacle) {
        self.give_up(obstacle);
    }

    fn give_up(&mut self, obstacle: Obstacle) {
        let (progress, problem) = match obstacle {
            Obstacle::Lasting(problem) => (Progress::Settled, problem),
            Obstacle::Passing(problem) => {
                (Progress::Waiting, format!("{problem}; its next dispatches are tried"))
            }
        };
        let error = TakeError::NotSaved {
            kernel: self.kernel.to_string(),
            dispatch: self.dispatch,
            problem,
        };
        if self.answer(progress, Err(error.clone())) {
            complain(&error.to_string());
        }
    }

    /// Stores the claim's outcome. Returns whether to report it, which is false for a repeated
    /// `Obstacle::Passing`.
    fn answer(&mut self, progress: Progress, outcome: Result<PathBuf, TakeError>) -> bool {
        self.is_answered = true;
        let counts = &mut *lock(&self.request.counts);
        let Some(kernel) = counts.kernels.get_mut(&self.key.0) else { return false };
        if outcome.is_ok() {
            // This file also serves any snapshot of an earlier dispatch that was put off and is still
            // waiting.
            let due = kernel.wanted.iter_mut().filter(|wanted| wanted.dispatch <= self.dispatch);
            let waiting = due.filter(|wanted| wanted.progress == Progress::Waiting);
            waiting.for_each(|wanted| wanted.progress = Progress::Settled);
        }
        let wanted = &mut kernel.wanted[self.key.1];
        wanted.progress = progress;
        let is_repeat =
            progress == Progress::Waiting && std::mem::replace(&mut wanted.was_put_off, true);
        counts.outcomes.extend((!is_repeat).then_some(outcome));
        !is_repeat
    }
}

impl Drop for WantedDispatch {
    fn drop(&mut self) {
        if !self.is_answered {
            self.give_up(Obstacle::Passing(
                "its encoder was dropped without being submitted".into(),
            ));
        }
    }
}
