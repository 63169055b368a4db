//! A named stretch of a run, and what happened in it.

use std::fmt;
use std::time::{Duration, SystemTime};

use super::energy;
use super::event::SessionData;
use super::order::sort_by_number;
use super::part::part_of;
use super::store::Timeline;
use super::value::Value;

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

    /// The calls that began in the session, with their passes, and all else that happened in it.
    #[must_use]
    pub fn timeline(self) -> Timeline {
        let time = self.data.start..self.data.end.unwrap_or(u64::MAX);
        let mut part = part_of(self.timeline, time, "session");
        part.sessions.insert(self.data.id, self.data.clone());
        part
    }

    /// The energy used in it, in joules. It comes from a device's energy counter, or where there is
    /// none from its power. It is what the whole GPU drew, for other programs too, so a timeline
    /// that merges two devices of one GPU counts it twice.
    ///
    /// `None` if the session is open, if the samples do not cover it, or if the counter moved less
    /// than twice in it. NVIDIA's moves about every 100 ms.
    #[must_use]
    pub fn energy(self) -> Option<f64> {
        energy::used(&self.timeline.resources, self.data.start, self.data.end?)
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
        sort_by_number(&mut sessions, &|session| session.start.into());
        sessions.into_iter().map(|data| Session { timeline: self, data })
    }

    /// The latest session with this name.
    #[must_use]
    pub fn session(&self, name: &str) -> Option<Session<'_>> {
        self.sessions().filter(|session| session.name() == name).last()
    }

    fn wall_time(&self, host: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.host_epoch.saturating_add(host))
    }
}
