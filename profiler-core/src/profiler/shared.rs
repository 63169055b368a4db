//! The state of one profiler that its handle, its sessions and the end of the process share.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::settings::Settings;
use crate::Timeline;
use crate::platform::sync::lock;
use crate::readback::collector::Collector;
use crate::readback::output::USER;
use crate::record::log::StreamId;
use crate::timeline::event::SessionData;
use crate::timeline::framing::Framer;

/// How long a profiler with a live output waits for the GPU when it ends.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// The same when the process ends.
#[cfg(not(target_family = "wasm"))]
const EXIT_WAIT: Duration = Duration::from_secs(3);

/// Every profiler that is attached.
pub(super) static PROFILERS: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

pub(crate) struct Shared {
    pub collector: Arc<Collector>,
    pub settings: Settings,
    /// Every collection repeats the sessions that are open.
    pub open_sessions: Mutex<BTreeMap<u64, SessionData>>,
    /// Each counter's last value.
    pub counters: Mutex<HashMap<String, f64>>,
    pub framer: Mutex<Framer>,
    pub was_used: AtomicBool,
    /// A child that was forked inherits the profiler, but not the use of its device.
    #[cfg(not(target_family = "wasm"))]
    process: u32,
}

impl Shared {
    pub fn new(collector: Arc<Collector>, settings: Settings) -> Self {
        Self {
            collector,
            settings,
            open_sessions: Mutex::default(),
            counters: Mutex::default(),
            framer: Mutex::default(),
            was_used: false.into(),
            #[cfg(not(target_family = "wasm"))]
            process: std::process::id(),
        }
    }

    /// What a stream holds, with the device's description.
    pub fn gather(&self, stream: StreamId) -> Timeline {
        self.was_used.store(true, Relaxed);
        let open = lock(&self.open_sessions).clone();
        let mut timeline = self.collector.output.take(stream);
        self.collector.describe(&mut timeline);
        for (id, session) in open {
            timeline.sessions.entry(id).or_insert(session);
        }
        timeline
    }

    /// The user's results after a collection that has waited.
    pub fn gather_after_wait(&self, unsubmitted: bool) -> Timeline {
        let mut timeline = self.gather(USER);
        if unsubmitted {
            let note = "Some recorded work had not been submitted when results were collected. \
                        Submit its encoder, and collect again.";
            timeline.notes.insert(note.into());
        }
        timeline.caught_up = !unsubmitted;
        lock(&self.framer).add(&timeline, &timeline.frames, timeline.caught_up);
        timeline
    }

    /// Brings what it can to the live outputs.
    pub fn flush(&self, timeout: Duration) {
        // While a panic unwinds, a second one from a callback of the user's would abort.
        #[cfg(not(target_family = "wasm"))]
        if !std::thread::panicking()
            && let Err(error) = crate::readback::collect::Collection::new(&self.collector, timeout)
                .and_then(|collection| collection.wait(true))
        {
            crate::live::complain(&format!("the live output lacks the work in flight: {error}"));
        }
        #[cfg(target_family = "wasm")]
        let _ = timeout;
        self.collector.drain();
    }

    /// Brings the last work to the live outputs, and with `close` completes them.
    pub fn finish_live(&self, close: bool) {
        if let Some(live) = &self.collector.output.live {
            self.flush(self.settings.timeout.min(LAST_WAIT));
            if close {
                live.end(self.settings.timeout.max(LAST_WAIT));
            }
        }
    }
}

/// Completes the outputs of the profilers that outlive `main`, or that `process::exit` cuts off.
pub(super) fn finish_all() {
    #[cfg(not(target_family = "wasm"))]
    {
        use crate::readback::collect::{calling_back, is_calling_back};

        let mut all = lock(&PROFILERS).clone();
        all.retain(|shared| shared.process == std::process::id());
        if all.is_empty() {
            return;
        }
        let in_callback = is_calling_back();
        let ((sender, flushed), theirs) = (std::sync::mpsc::channel::<()>(), all.clone());
        let flush = move || {
            let flush = || theirs.iter().for_each(|shared| shared.finish_live(false));
            if in_callback {
                calling_back(flush)
            } else {
                flush()
            }
            drop(sender);
        };
        // This thread's locals are gone by now, and a debug build of wgpu panics without its own.
        drop(std::thread::Builder::new().name("gpu-profile exit".into()).spawn(flush));
        // The poll runs the user's callbacks, which may want a lock that this thread holds.
        if flushed.recv_timeout(EXIT_WAIT) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            crate::live::complain("the live output lacks the work that was in flight at the exit");
        }
        for shared in all {
            shared.collector.output.live.iter().for_each(|live| live.end(LAST_WAIT));
        }
    }
}
