//! All the live outputs of one profiler, and those of the whole process.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::claim::unwritten;
use super::handle::{Live, complain};
use super::settings::{BadOutput, LogSettings};
use crate::platform::sync::lock;
use crate::text::plain;
use crate::timeline::Timeline;

/// Every output that may be open.
static ALL: Mutex<Vec<Weak<Live>>> = Mutex::new(Vec::new());

/// The log, the trace, the capture and the viewers. Each has a writer of its own, so that a slow one
/// costs the others nothing.
#[derive(Clone, Default)]
pub(crate) struct LiveOutputs {
    /// Those that end with their holder.
    own: Vec<Arc<Live>>,
    /// Those of the environment, which go on after the program's own profiler has ended.
    borrowed: Vec<Arc<Live>>,
}

impl LiveOutputs {
    /// Opens what the settings ask for, apart from the outputs that `running` has open already.
    pub fn start(settings: &LogSettings, running: &Self) -> Result<Self, BadOutput> {
        let mut outputs = Self::default();
        for part in settings.parts() {
            match running.iter().find(|live| live.settings.is_same_output(&part)) {
                Some(live) => outputs.borrowed.push(live.clone()),
                None => outputs.own.extend(Live::start(&part)?.map(Arc::new)),
            }
        }
        let mut all = lock(&ALL);
        all.retain(|live| live.strong_count() > 0);
        all.extend(outputs.own.iter().map(Arc::downgrade));
        Ok(outputs)
    }

    /// The same outputs, for a holder that does not end them.
    pub fn borrowed(&self) -> Self {
        Self { own: Vec::new(), borrowed: self.iter().cloned().collect() }
    }

    fn iter(&self) -> impl Iterator<Item = &Arc<Live>> {
        self.own.iter().chain(&self.borrowed)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.borrowed.is_empty()
    }

    /// Never waits for a writer.
    pub fn offer(&self, results: &Timeline) {
        let mut shared = None;
        self.iter().for_each(|live| live.offer(results, &mut shared));
    }

    pub fn summarise(&self) {
        self.iter().for_each(|live| live.summarise());
    }

    pub fn reset(&self) {
        self.iter().for_each(|live| live.reset());
    }

    /// Completes the outputs that are its own.
    pub fn end(&self, timeout: Duration) {
        self.own.iter().for_each(|live| live.end(timeout));
    }
}

/// Completes every output of the process.
pub(crate) fn end_all(timeout: Duration) {
    let all: Vec<_> = lock(&ALL).iter().filter_map(Weak::upgrade).collect();
    all.iter().for_each(|live| live.end(timeout));
    // An earlier run's file may lie there, and must not pass for this run's.
    for path in unwritten() {
        complain(&plain(&format!("no work was recorded, so {} was not written", path.display())));
    }
}
