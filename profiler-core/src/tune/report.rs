//! What a tuning run found.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::candidate::Candidate;
use super::outputs::Outputs;
use super::rejection::Rejection;
use crate::Reason;
use crate::kernel::Element;
use crate::timeline::DeviceInfo;

/// A candidate's GPU time and its place in the ranking.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The median time of one run. For all but the fastest candidate it is the fastest's median
    /// times [`ratio`](Self::ratio), so that all times are for the same state of the GPU's clocks.
    pub median: Duration,
    /// The 95% confidence interval of that time. With under six samples, their range.
    pub interval: RangeInclusive<Duration>,
    /// The median ratio of its time to the fastest candidate's in the same round. The ranking goes
    /// by this, because it does not move with the GPU's clocks.
    pub ratio: f64,
    /// The 95% confidence interval of that ratio. With under six samples, their range.
    pub ratio_interval: RangeInclusive<f64>,
    /// From 1. Tied candidates have the same rank.
    pub rank: usize,
    /// How many samples were taken.
    pub samples: usize,
    /// How many runs each sample is the mean of. It is 1 unless a run is short for the GPU's clock.
    pub repeats: u32,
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
    pub(super) outputs: Outputs,
    pub(super) unguarded: Vec<String>,
    /// The variables through which it writes to the user's own resources.
    pub(super) foreign: Vec<String>,
    pub(super) timing: Option<Timing>,
    pub(super) rejection: Option<Rejection>,
}

impl Outcome {
    pub(super) fn new(candidate: &Candidate<'_>) -> Self {
        Self {
            name: candidate.name.clone(),
            constants: candidate.constants.clone(),
            scratch_bytes: candidate.scratch_bytes(),
            outputs: Outputs::default(),
            unguarded: Vec::new(),
            foreign: Vec::new(),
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
    /// name and type. As `u8`, any output gives its bytes.
    #[must_use]
    pub fn output<T: Element>(&self, name: &str) -> Option<&[T]> {
        self.outputs.get(name)
    }

    /// The size of its scratch buffers, and of the scratch memory that it declared.
    #[must_use]
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch_bytes
    }

    /// The buffers, and textures of your own, that it used without a red zone, where an overrun would go unseen.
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
    pub(super) clock_step: Duration,
    /// The outputs of which nothing said what they should be.
    pub(super) uncompared: Vec<String>,
    pub(super) compared_any: bool,
    pub(super) trusting: bool,
    pub(super) cache: CacheUse,
}

impl Report {
    /// The fastest correct candidate, or one within the tie margin of it that has less scratch memory.
    ///
    /// `None` where all were rejected, and where results could not be compared unless
    /// [`trust_outputs`](crate::tune::Tuner::trust_outputs) is on.
    #[must_use]
    pub fn winner(&self) -> Option<&Outcome> {
        let can_win = self.trusting || (self.compared_any && self.uncompared.is_empty());
        self.outcomes.first().filter(|outcome| can_win && outcome.rejection.is_none())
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
