//! What users put on a timeline themselves: sessions, frame marks, events and counters.

use std::sync::Arc;

use super::handle::Profiler;
use super::shared::{PROFILERS, Shared};
use crate::Timeline;
use crate::platform::clock;
use crate::platform::sync::lock;
use crate::readback::output::USER;
use crate::record::log::Parent;
use crate::record::recorder::{Status, is_recording};
use crate::record::thread;
use crate::timeline::event::{Owner, SessionData};
use crate::timeline::{CounterSample, Event, Value};

/// So many counters' values are remembered. Samples of further ones are left out, and reports say so.
const MAX_COUNTERS: usize = 16_384;

/// The profiler that a mark goes to, and the call that it belongs to.
struct Destination {
    shared: Arc<Shared>,
    call: Parent,
}

impl Destination {
    /// The running call's profiler. `None` if there is none, or the call is left out.
    fn here() -> Option<Self> {
        let find = |thread: &mut thread::Thread| {
            let recorder = thread.likely_recorder()?;
            let owner = thread.owner(&recorder, &mut recorder.lock());
            let wanted = match owner.standing.status {
                Status::Recorded => true,
                Status::Undecided => owner.token == 0,
                Status::Skipped(_) => false,
            };
            let all = lock(&PROFILERS);
            let shared =
                all.iter().find(|shared| wanted && shared.collector.recorder.id == recorder.id)?;
            Some(Self { shared: shared.clone(), call: owner.standing.span })
        };
        is_recording().then(|| thread::with(find))??
    }

    fn of(profiler: &Profiler) -> Self {
        Self { shared: profiler.shared().clone(), call: Parent { id: 0, stream: USER } }
    }

    fn owner(&self) -> Option<Owner> {
        (self.call.id != 0)
            .then(|| Owner { device: self.shared.collector.device, span: self.call.id })
    }

    fn add(&self, fill: impl FnOnce(&mut Timeline)) {
        let mut results = Timeline::default();
        fill(&mut results);
        self.shared.collector.output.deliver(self.call.stream, results);
    }

    fn event(&self, name: &str, data: &[(&str, Value)]) {
        let (thread, thread_name) =
            thread::with(|thread| (thread.key, thread.name.to_string())).unwrap_or_default();
        let event = Event {
            time: clock::now(),
            name: name.into(),
            data: owned(data),
            thread,
            owner: self.owner(),
        };
        self.add(|results| {
            results.events.push(event);
            results.threads.insert(thread, thread_name);
        });
    }

    /// `change` turns the last value into the new one and the delta.
    fn counter(&self, name: &str, change: impl FnOnce(f64) -> (f64, f64)) {
        let mut counters = lock(&self.shared.counters);
        if counters.len() < MAX_COUNTERS && !counters.contains_key(name) {
            counters.insert(name.into(), 0.0);
        }
        let sample = counters.get_mut(name).map(|last| {
            let (value, delta) = change(*last);
            *last = value;
            CounterSample {
                time: clock::now(),
                name: name.into(),
                value,
                delta,
                owner: self.owner(),
            }
        });
        drop(counters);
        self.add(|results| match sample {
            Some(sample) => results.counters.push(sample),
            None => results
                .notes
                .extend([format!("Counters beyond the first {MAX_COUNTERS} names are left out.")]),
        });
    }
}

fn owned(data: &[(&str, Value)]) -> Vec<(String, Value)> {
    data.iter().map(|(key, value)| ((*key).into(), value.clone())).collect()
}

/// Marks this instant, on the running annotated function or scope if there is one.
///
/// ```
/// gpu_profile::event("cache miss", &[("tile", 7.into()), ("level", "coarse".into())]);
/// ```
pub fn event(name: &str, data: &[(&str, Value)]) {
    Destination::here().into_iter().for_each(|to| to.event(name, data));
}

/// Sets a counter, on the running annotated function or scope if there is one. Counters start at 0.
pub fn set_counter(name: &str, value: f64) {
    Destination::here().into_iter().for_each(|to| to.counter(name, |last| (value, value - last)));
}

/// Adds to a counter, on the running annotated function or scope if there is one.
pub fn add_to_counter(name: &str, delta: f64) {
    Destination::here().into_iter().for_each(|to| to.counter(name, |last| (last + delta, delta)));
}

impl Profiler {
    /// Opens a named stretch of the run, which ends when the guard is dropped. Sessions may overlap.
    ///
    /// [`Timeline::session`] gives what was encoded in it.
    ///
    /// ```no_run
    /// # fn run(profiler: &gpu_profile::Profiler) -> Result<(), gpu_profile::CollectError> {
    /// let session = profiler.session("warm caches", &[("batch", 64.into())]);
    /// // Encode and submit.
    /// drop(session);
    /// let timeline = profiler.collect()?;
    /// println!("{}", timeline.session("warm caches").unwrap().timeline().summary());
    /// # Ok(()) }
    /// ```
    pub fn session(&self, name: &str, metadata: &[(&str, Value)]) -> OpenSession {
        let id = clock::unique_id();
        let data = SessionData {
            id,
            name: name.into(),
            metadata: owned(metadata),
            start: self.shared().collector.recorder.mark(),
            end: None,
        };
        lock(&self.shared().open_sessions).insert(id, data.clone());
        let to = Destination::of(self);
        to.add(|results| results.sessions.extend([(id, data)]));
        OpenSession { to, id }
    }

    /// Marks the boundary between two frames, for [`Timeline::frames`].
    ///
    /// On a watched device, each present marks a frame until this is first called.
    pub fn mark_frame(&self) {
        if self.is_recording() {
            let now = self.shared().collector.recorder.mark();
            self.shared().collector.output.mark_frame(now);
        }
    }

    /// Forgets all that is recorded and not yet collected, work in flight too, and sets the counters
    /// to 0. Open sessions stay open.
    pub fn reset(&self) {
        let shared = self.shared();
        lock(&shared.counters).clear();
        shared.collector.drain();
        shared.collector.output.reset(shared.collector.recorder.mark());
        *lock(&shared.framer) = Default::default();
    }
}

/// A session that has not ended. From [`Profiler::session`].
#[must_use = "the session ends when this is dropped"]
pub struct OpenSession {
    to: Destination,
    id: u64,
}

impl OpenSession {
    fn destination(&self) -> Option<&Destination> {
        Some(&self.to).filter(|to| !to.shared.collector.recorder.is_paused())
    }

    /// Like [`event`], for this session's profiler and on no function.
    pub fn event(&self, name: &str, data: &[(&str, Value)]) {
        self.destination().into_iter().for_each(|to| to.event(name, data));
    }

    /// Like [`set_counter`], for this session's profiler and on no function.
    pub fn set_counter(&self, name: &str, value: f64) {
        self.destination()
            .into_iter()
            .for_each(|to| to.counter(name, |last| (value, value - last)));
    }

    /// Like [`add_to_counter`], for this session's profiler and on no function.
    pub fn add_to_counter(&self, name: &str, delta: f64) {
        self.destination()
            .into_iter()
            .for_each(|to| to.counter(name, |last| (last + delta, delta)));
    }
}

impl Drop for OpenSession {
    fn drop(&mut self) {
        let data = lock(&self.to.shared.open_sessions).remove(&self.id);
        let end = Some(self.to.shared.collector.recorder.mark());
        let closed = data.map(|data| (self.id, SessionData { end, ..data }));
        self.to.add(|results| results.sessions.extend(closed));
    }
}

impl std::fmt::Debug for OpenSession {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpenSession").finish_non_exhaustive()
    }
}
