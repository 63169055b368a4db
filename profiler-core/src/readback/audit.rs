//! Checks the GPU's timestamps against the time for which the host waited for the same work.
//!
//! A driver may take a timestamp too late, and the resulting time still looks plausible. But if the
//! host keeps waiting long for work that seems to take no time, the timestamps are suspect.

use std::collections::VecDeque;
use std::ops::Range;

use crate::text::Nanos;

/// Waits of fewer nanoseconds are not judged, since they may be just the latency of a busy system.
const SHORTEST_WAIT: u64 = 2_000_000;
/// A wait is suspect if it is more than this many times as long as its work's timestamps say.
const FACTOR: u64 = 4;
/// This many suspect waits in a row give a warning.
const STREAK: usize = 8;
/// The most waits that are kept until their work is read. Beyond this, the oldest are forgotten.
const MAX_WAITS: usize = 256;

struct HostWait {
    time: Range<u64>,
    /// From the first to the last timestamp of the work that completed during the wait.
    work: Option<Range<u64>>,
}

#[derive(Default)]
pub(super) struct Audit {
    waits: VecDeque<HostWait>,
    /// For each suspect wait in the current streak: its length, and the length of its work.
    suspects: Vec<(u64, u64)>,
    has_warned: bool,
}

impl Audit {
    /// Notes that the host waited for the GPU during `time`.
    pub fn waited(&mut self, time: Range<u64>) {
        if time.end.saturating_sub(time.start) < SHORTEST_WAIT {
            return self.excuse();
        }
        if self.waits.len() == MAX_WAITS {
            self.waits.pop_front();
        }
        self.waits.push_back(HostWait { time, work: None });
    }

    /// Forgets all waits and ends the streak. Call this when the host may have waited for untimed work.
    pub fn excuse(&mut self) {
        self.waits.clear();
        self.suspects.clear();
    }

    /// Notes the device times of work that the host saw complete at the host time `done`.
    #[inline]
    pub fn timed(&mut self, done: u64, (start, end): (u64, u64)) {
        if let Some(wait) = self.waits.iter_mut().find(|wait| wait.time.contains(&done)) {
            let work = wait.work.get_or_insert(start..end);
            *work = work.start.min(start)..work.end.max(end);
        }
    }

    /// Judges the waits that ended by `unread`, the host time at which the oldest unread batch
    /// completed. Returns a warning at most once.
    pub fn judge(&mut self, unread: u64) -> Option<String> {
        while self.waits.front().is_some_and(|wait| wait.time.end <= unread) {
            let HostWait { time, work } = self.waits.pop_front()?;
            let Some(work) = work else { continue };
            let (waited, covered) = (time.end - time.start, work.end - work.start);
            if covered.saturating_mul(FACTOR) >= waited {
                self.suspects.clear();
            } else if self.suspects.len() < STREAK {
                self.suspects.push((waited, covered));
            }
            if self.suspects.len() == STREAK && !std::mem::replace(&mut self.has_warned, true) {
                let waited = Nanos(self.suspects.iter().map(|suspect| suspect.0).sum());
                let covered = Nanos(self.suspects.iter().map(|suspect| suspect.1).sum());
                return Some(format!(
                    "The GPU's times may be too low: {STREAK} waits in a row took the host {waited}, for \
                     work whose timestamps cover {covered}. The rest went to uploads or other \
                     programs, or the driver's timestamps miss work."
                ));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The warnings after waits of 14 ms each, whose work measures `readings` nanoseconds.
    fn warnings(readings: impl IntoIterator<Item = u64>) -> Vec<String> {
        let mut audit = Audit::default();
        let judge = |(round, reading): (u64, u64)| {
            let start = round * 20_000_000;
            audit.waited(start..start + 14_000_000);
            audit.timed(start + 13_999_000, (start, start + reading));
            assert_eq!(audit.judge(start), None, "its work is not all read");
            audit.judge(u64::MAX)
        };
        (0..).zip(readings).filter_map(judge).collect()
    }

    #[test]
    fn only_timestamps_that_keep_missing_the_work_get_a_warning() {
        let wrong = warnings([67_000; 30]);
        assert!(
            wrong.len() == 1 && wrong[0].contains("host 112 ms") && wrong[0].contains("536 µs"),
            "{wrong:?}"
        );
        assert_eq!(warnings([13_000_000; 30]), [""; 0]);
        assert_eq!(
            warnings((0..30).map(|round| if round % 8 == 7 { 13_000_000 } else { 0 })),
            [""; 0]
        );
    }
}
