//! A named stretch of a run, and what happened in it.

use std::fmt;
use std::time::{Duration, SystemTime};

use super::event::SessionData;
use super::{Timeline, Value};

/// A named stretch of a run. Sessions may overlap.
#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub(crate) timeline: &'a Timeline,
    pub(crate) data: &'a SessionData,
}

impl<'a> Session<'a> {
    /// Its name.
    #[must_use]
    pub fn name(self) -> &'a str {
        &self.data.name
    }

    /// Its keys and values, in the order in which they were given.
    #[must_use]
    pub fn metadata(self) -> &'a [(String, Value)] {
        &self.data.metadata
    }

    /// When it began, on the host's clock.
    #[must_use]
    pub fn start(self) -> Duration {
        Duration::from_nanos(self.data.start)
    }

    /// When it ended, on the host's clock. `None` if it was still open.
    #[must_use]
    pub fn end(self) -> Option<Duration> {
        self.data.end.map(Duration::from_nanos)
    }

    /// When it began, by the wall clock.
    #[must_use]
    pub fn wall_start(self) -> SystemTime {
        self.timeline.wall_time(self.data.start)
    }

    /// When it ended, by the wall clock. `None` if it was still open.
    #[must_use]
    pub fn wall_end(self) -> Option<SystemTime> {
        self.data.end.map(|end| self.timeline.wall_time(end))
    }
}

impl fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.data.fmt(f)
    }
}

impl Timeline {
    /// The named sessions, in the order in which they began.
    pub fn sessions(&self) -> impl ExactSizeIterator<Item = Session<'_>> {
        let mut sessions: Vec<_> = self.sessions.values().collect();
        sessions.sort_by_key(|session| session.start);
        sessions.into_iter().map(|data| Session { timeline: self, data })
    }

    fn wall_time(&self, host: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.host_epoch.saturating_add(host))
    }
}
