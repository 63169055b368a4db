//! A named stretch of a run, and what happened in it.

use std::fmt;
use std::time::{Duration, SystemTime};

use super::event::{Resource, SessionData, Value};
use super::quantile::percentile;
use super::store::Timeline;
use crate::text::Count;

/// The sampling thread may wait so many nanoseconds for a processor. A longer gap is a pause.
const LONGEST_STALL: u64 = 250_000_000;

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
        let run = self.timeline;
        let (start, end) = (self.data.start, self.data.end.unwrap_or(u64::MAX));
        let within = |time: u64| (start..end).contains(&time);
        let resources = run.resources.iter().map(|resource| Resource {
            samples: those(&resource.samples, |sample| within(sample.0)),
            ..resource.without_samples()
        });
        let mut part = Timeline {
            devices: run.devices.clone(),
            spans: those(&run.spans, |span| within(span.host_start)),
            brackets: those(&run.brackets, |bracket| within(bracket.host)),
            threads: run.threads.clone(),
            host_epoch: run.host_epoch,
            events: those(&run.events, |event| within(event.time)),
            counters: those(&run.counters, |sample| within(sample.time)),
            sessions: [(self.data.id, self.data.clone())].into(),
            frames: those(&run.frames, |&time| within(time)),
            resources: resources.collect(),
            memory: those(&run.memory, |event| within(event.time)),
            notes: run.notes.clone(),
            cut_short: run.cut_short && self.data.end.is_none(),
            ..Timeline::default()
        };
        // Neither evicted spans nor skipped calls have a time by which to share them out.
        if run.totals.reaches(start) {
            let note = "Spans were evicted during this session or after it, and are missing here.";
            part.notes.insert(note.into());
        }
        for (reason, &count) in &run.skipped {
            part.notes.insert(format!(
                "{} skipped in the whole run, perhaps in this session: {reason}; {}.",
                Count(count),
                reason.remedy(),
            ));
        }
        part
    }

    /// The energy used in it, in joules: the integral of the resources that are in watts, with
    /// straight lines between samples. It is what the whole GPU drew, for other programs too, so a
    /// timeline that merges two devices of one GPU counts it twice.
    ///
    /// `None` if the session is open, or if power was not sampled throughout it.
    #[must_use]
    pub fn energy(self) -> Option<f64> {
        let (start, end) = (self.data.start, self.data.end?);
        let power = self.timeline.resources.iter().filter(|resource| resource.unit == "W");
        let mut energy = None;
        for Resource { samples, .. } in power {
            let [(first, _), .., (last, _)] = samples[..] else { continue };
            let gaps = || samples.windows(2).map(|pair| (pair[0].0, pair[1].0));
            let interval = percentile(gaps().map(|(from, to)| to.saturating_sub(from)), 50.0)?;
            let longest = interval.saturating_mul(4).max(LONGEST_STALL);
            if gaps()
                .any(|(from, to)| to.saturating_sub(from) > longest && from < end && start < to)
            {
                return None;
            }
            // Sampling stops somewhere, so a value holds for up to two intervals beyond the ends.
            let reach = interval.saturating_mul(2);
            let (first, last) = (first.saturating_sub(reach), last.saturating_add(reach));
            if first <= start && end <= last {
                *energy.get_or_insert(0.0) += integral(samples, start, end.max(start));
            } else if first < end && start < last {
                return None;
            }
        }
        energy.filter(|energy: &f64| energy.is_finite())
    }
}

fn those<T: Clone>(items: &[T], keep: impl Fn(&T) -> bool) -> Vec<T> {
    items.iter().filter(|item| keep(item)).cloned().collect()
}

/// Value times seconds from `start` to `end`. There is at least one sample.
fn integral(samples: &[(u64, f64)], start: u64, end: u64) -> f64 {
    let after = |time| samples.partition_point(|sample| sample.0 <= time);
    let value_at = |time: u64| {
        let (t0, v0) = samples[after(time).saturating_sub(1)];
        let (t1, v1) = samples[after(time).min(samples.len() - 1)];
        if t0 < t1 { v0 + (v1 - v0) * (time - t0) as f64 / (t1 - t0) as f64 } else { v0 }
    };
    let mut last = (start, value_at(start));
    let mut sum = 0.0;
    for &next in samples[after(start)..after(end)].iter().chain(&[(end, value_at(end))]) {
        sum += last.1.midpoint(next.1) * next.0.saturating_sub(last.0) as f64;
        last = next;
    }
    sum / 1e9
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

    /// The latest session with this name.
    #[must_use]
    pub fn session(&self, name: &str) -> Option<Session<'_>> {
        self.sessions().filter(|session| session.name() == name).last()
    }

    fn wall_time(&self, host: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.host_epoch.saturating_add(host))
    }
}
