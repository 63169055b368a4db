//! What a tuning run found.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Candidate, Mismatch};
use crate::Reason;
use crate::kernel::{Data, Element, Error};
use crate::timeline::DeviceInfo;

/// Writes that landed in a buffer's red zone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrun {
    /// The buffer's name.
    pub buffer: String,
    /// How many elements the buffer has.
    pub len: u64,
    /// The index of the first element written out of bounds.
    pub index: u64,
    /// The same place in bytes from the buffer's start.
    pub offset: u64,
    /// How many elements of the red zone were written.
    pub count: u64,
}

/// Why a candidate cannot win.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rejection {
    /// It could not run. [`Error::kind`] tells a shader that does not compile from a limit that is
    /// exceeded and from a wrong binding.
    Failed(Error),
    /// It wrote past the end of a buffer.
    Overrun(Overrun),
    /// An output is wrong, or not all written.
    Wrong(Mismatch),
    /// An output is right in a plain run, but not when the red zones and unfilled buffers hold other
    /// values. So it reads past the end of a buffer, or what was never written, or has a data race.
    StrayRead(Mismatch),
    /// It has no time.
    NotMeasured(Reason),
}

/// A candidate's GPU time and its place in the ranking.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The median time of one run.
    pub median: Duration,
    /// The 95% confidence interval of the median. With under six samples, their range.
    pub interval: RangeInclusive<Duration>,
    /// The median ratio of its time to the fastest candidate's in the same round. The ranking goes
    /// by this, because it does not move with the GPU's clocks.
    pub ratio: f64,
    /// The 95% confidence interval of that ratio. With under six samples, their range.
    pub ratio_interval: RangeInclusive<f64>,
    /// From 1. Tied candidates have the same rank.
    pub rank: usize,
    /// How many runs were timed.
    pub samples: usize,
    /// Whether it was dropped as a clear loser before the end.
    pub dropped_early: bool,
    /// Why the time may leave some of its work out.
    pub partial: Option<Reason>,
}

/// What became of one candidate.
#[derive(Clone, Debug)]
pub struct Outcome {
    name: String,
    constants: BTreeMap<String, f64>,
    scratch_bytes: u64,
    pub(super) outputs: BTreeMap<String, Data>,
    pub(super) unguarded: Vec<String>,
    pub(super) timing: Option<Timing>,
    pub(super) rejection: Option<Rejection>,
}

impl Outcome {
    pub(super) fn new(candidate: &Candidate<'_>) -> Self {
        Self {
            name: candidate.name.clone(),
            constants: candidate.constants.clone(),
            scratch_bytes: candidate.scratch_bytes(),
            outputs: BTreeMap::new(),
            unguarded: Vec::new(),
            timing: None,
            rejection: None,
        }
    }

    /// The candidate's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value that the candidate's kernels gave to a constant.
    #[must_use]
    pub fn constant(&self, name: &str) -> Option<f64> {
        self.constants.get(name).copied()
    }

    /// Its GPU time. `None` where it was rejected, and where the choice came from the cache.
    #[must_use]
    pub fn timing(&self) -> Option<&Timing> {
        self.timing.as_ref()
    }

    /// Why it cannot win.
    #[must_use]
    pub fn rejection(&self) -> Option<&Rejection> {
        self.rejection.as_ref()
    }

    /// What it left in an output, right or wrong. `None` where it did not run, or no output has this
    /// name and type.
    #[must_use]
    pub fn output<T: Element>(&self, name: &str) -> Option<&[T]> {
        self.outputs.get(name)?.as_slice()
    }

    /// The size of its scratch buffers, and of the scratch memory that it declared.
    #[must_use]
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch_bytes
    }

    /// The buffers and textures that it used without a red zone, where an overrun would go unseen.
    #[must_use]
    pub fn unguarded(&self) -> &[String] {
        &self.unguarded
    }
}

/// What the cache did in a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheUse {
    /// No cache was set.
    Off,
    /// The stored choice passed its checks again, and nothing was timed.
    Hit,
    /// The candidates were timed and the choice was stored.
    Stored,
    /// The candidates were timed, and nothing was stored for this reason.
    NotStored(String),
}

/// The result of a tuning run. It displays as a table.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) device: DeviceInfo,
    /// The winner first, the other ranked candidates in order, then the rejected ones.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) timed_for: Duration,
    pub(super) uncompared: Vec<String>,
    pub(super) cache: CacheUse,
}

impl Report {
    /// Of the fastest correct candidates, the one with the least scratch memory. `None` where all
    /// were rejected.
    #[must_use]
    pub fn winner(&self) -> Option<&Outcome> {
        self.outcomes.first().filter(|outcome| outcome.rejection.is_none())
    }

    /// Every candidate: by rank, the winner first, and then the rejected ones. Where the choice came
    /// from the cache, the winner alone.
    #[must_use]
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// The candidate of this name.
    #[must_use]
    pub fn outcome(&self, name: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.name == name)
    }

    /// The wall time of warming up and timing, without compiling and checking.
    #[must_use]
    pub fn timed_for(&self) -> Duration {
        self.timed_for
    }

    /// What the cache did.
    #[must_use]
    pub fn cache(&self) -> &CacheUse {
        &self.cache
    }

    /// The device that the candidates ran on.
    #[must_use]
    pub fn device(&self) -> &DeviceInfo {
        &self.device
    }
}
