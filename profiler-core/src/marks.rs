//! What users put on a timeline themselves: sessions, frame marks, events and counters.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use crate::compat::DeviceKey;
use crate::host::{self, lock};
use crate::record::frame::Standing;
use crate::record::routing::{Route, is_recording};
use crate::record::thread;
use crate::shared::{Shared, Stream};
use crate::timeline::event::{Owner, SessionData};
use crate::timeline::{CounterSample, Event, Value};
use crate::{Profiler, Timeline};

/// So many counters' values are remembered. Samples of further ones are left out, and reports say so.
const MAX_COUNTERS: usize = 16_384;

/// What a profiler has to remember between marks.
#[derive(Default)]
pub(crate) struct Marks {
    /// Every collection repeats the sessions that are open.
    pub open_sessions: Mutex<BTreeMap<u64, SessionData>>,
    /// Each counter's last value, and its time.
    counters: Mutex<HashMap<String, (f64, u64)>>,
}

/// The profiler that a mark goes to, and the call that it belongs to.
pub(crate) struct Destination {
    pub shared: Arc<Shared>,
    stream: Arc<Stream>,
    owner: Option<Owner>,
}

impl Destination {
    /// The running call's profiler. `None` if there is none, or the call is left out.
    pub fn here(device: Option<DeviceKey>) -> Option<Self> {
        let find = |thread: &mut thread::Thread| {
            thread.wake();
            let index = match device.map(|device| thread.router.route(Some(device))) {
                Some(Route::To(own)) => thread.lane_of_tree(own),
                Some(_) => return None,
                None => thread.stack.callers_lane().or_else(|| thread.router.likely_lane())?,
            };
            let lane = Some(&thread.router.lanes[index].lane).filter(|lane| !lane.is_paused())?;
            let mut state = lane.lock();
            let span = match thread.stack.place(index, lane, &mut state, false) {
                Standing::Recorded(node) => state.ledger.span_id(node),
                Standing::Outside => None,
                Standing::Skipped(_) => return None,
            };
            let owner = span.map(|span| Owner { device: lane.shared.id, span });
            Some(Self { shared: lane.shared.clone(), stream: lane.stream.clone(), owner })
        };
        is_recording().then(|| thread::with(find)).flatten().flatten()
    }

    fn of(profiler: &Profiler) -> Option<Self> {
        let shared = &profiler.shared;
        profiler.is_recording().then(|| Self {
            shared: shared.clone(),
            stream: shared.stream.clone(),
            owner: None,
        })
    }

    fn add(&self, fill: impl FnOnce(&mut Timeline)) {
        let mut results = Timeline { host_epoch: host::epoch(), ..Timeline::default() };
        fill(&mut results);
        self.shared.deliver(&self.stream, results);
    }

    pub fn results_of_event(&self, name: &str, data: Vec<(String, Value)>) -> Timeline {
        let thread = thread::with(|thread| thread.stack.thread).unwrap_or(0);
        let event = Event { time: host::now(), name: name.into(), data, thread, owner: self.owner };
        Timeline {
            host_epoch: host::epoch(),
            events: vec![event],
            threads: [(thread, thread::name(thread))].into(),
            ..Timeline::default()
        }
    }

    fn event(&self, name: &str, data: &[(&str, Value)]) {
        self.shared.deliver(&self.stream, self.results_of_event(name, owned(data)));
    }

    /// `change` turns the last value into the new one and the delta.
    fn counter(&self, name: &str, change: impl FnOnce(f64) -> (f64, f64)) {
        let mut counters = lock(&self.shared.marks.counters);
        if counters.len() < MAX_COUNTERS && !counters.contains_key(name) {
            counters.insert(name.into(), (0.0, 0));
        }
        let sample = counters.get_mut(name).map(|(last, time)| {
            let (value, delta) = change(*last);
            // Threads' clocks differ slightly, and reports order the samples by time.
            (*last, *time) = (value, host::now().max(*time));
            CounterSample { time: *time, name: name.into(), value, delta, owner: self.owner }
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
    Destination::here(None).into_iter().for_each(|to| to.event(name, data));
}

/// Sets a counter, on the running annotated function or scope if there is one. Counters start at 0.
pub fn set_counter(name: &str, value: f64) {
    Destination::here(None)
        .into_iter()
        .for_each(|to| to.counter(name, |last| (value, value - last)));
}

/// Adds to a counter, on the running annotated function or scope if there is one.
pub fn add_to_counter(name: &str, delta: f64) {
    Destination::here(None)
        .into_iter()
        .for_each(|to| to.counter(name, |last| (last + delta, delta)));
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
        let id = crate::shared::unique_id();
        let data = SessionData {
            id,
            name: name.into(),
            metadata: owned(metadata),
            start: host::now(),
            end: None,
        };
        lock(&self.shared.marks.open_sessions).insert(id, data.clone());
        let to = Destination {
            shared: self.shared.clone(),
            stream: self.shared.stream.clone(),
            owner: None,
        };
        to.add(|results| results.sessions.extend([(id, data)]));
        OpenSession { to, id }
    }

    /// Marks the boundary between two frames, for [`Timeline::frames`].
    pub fn mark_frame(&self) {
        Destination::of(self)
            .into_iter()
            .for_each(|to| to.add(|results| results.frames.push(host::now())));
    }

    /// Forgets all that is recorded and not yet collected, work in flight too, and sets the counters
    /// to 0. Open sessions stay open.
    pub fn reset(&self) {
        lock(&self.shared.marks.counters).clear();
        self.shared.reset();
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
        Some(&self.to).filter(|to| !to.shared.is_paused())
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
        let data = lock(&self.to.shared.marks.open_sessions).remove(&self.id);
        let closed = data
            .map(|data| (self.id, SessionData { end: Some(host::now().max(data.start)), ..data }));
        self.to.add(|results| results.sessions.extend(closed));
    }
}

impl std::fmt::Debug for OpenSession {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OpenSession").finish_non_exhaustive()
    }
}
