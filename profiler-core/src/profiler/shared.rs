//! The state of one profiler that its handle, its sessions and the end of the process share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::settings::Settings;
use crate::Timeline;
use crate::platform::collections::Map;
use crate::platform::sync::lock;
use crate::readback::collector::Collector;
use crate::readback::output::USER;
use crate::record::log::StreamId;
use crate::timeline::event::SessionData;
use crate::timeline::framing::Framer;

/// Every profiler that is attached.
pub(super) static PROFILERS: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

pub(crate) struct Shared {
    pub collector: Arc<Collector>,
    pub settings: Settings,
    /// Every collection repeats the sessions that are open.
    pub open_sessions: Mutex<BTreeMap<u64, SessionData>>,
    /// Each counter's last value.
    pub counters: Mutex<Map<String, f64>>,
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

    pub fn is_of_this_process(&self) -> bool {
        #[cfg(not(target_family = "wasm"))]
        return self.process == std::process::id();
        #[cfg(target_family = "wasm")]
        true
    }
}
