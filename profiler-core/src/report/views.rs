//! The tables that a timeline can be read as.

use super::activity::{Activity, activity_of};
use super::counts::{Counts, counts_of};
use super::findings::{Finding, device_runs, findings_of};
use super::frames::{Frames, frames_of};
use super::kernels::Kernels;
use super::summary::{Layout, Summary, summarise};
use super::warnings::warnings_of;
use crate::Timeline;
use crate::timeline::Metrics;

impl Timeline {
    /// Calls and times for each function, pass and kernel over the whole run, evicted spans included.
    #[must_use]
    pub fn summary(&self) -> Summary {
        summarise(self).0
    }

    /// Calls and times for each kernel over the whole run, evicted spans included.
    #[must_use]
    pub fn kernels(&self) -> Kernels {
        Kernels(self.summary().layout(Layout::Kernels))
    }

    /// Why the run was slow: growing memory first, and then the most time at stake. Small findings
    /// are left out.
    ///
    /// They cover what the timeline still holds. All but those on the GPU's clock need a device
    /// from `gpu_profile::instance`, and idle time is never claimed where work went unrecorded.
    ///
    /// ```
    /// # let timeline = gpu_profile::Timeline::default();
    /// for finding in timeline.findings() {
    ///     println!("{:?} at stake: {}", finding.at_stake(), finding.title());
    /// }
    /// ```
    #[must_use]
    pub fn findings(&self) -> Vec<Finding> {
        findings_of(self, &device_runs(self))
    }

    /// Sentences on what limits the meaning of the times: a software driver, light mode, sampling,
    /// a coarse clock, the cost of timing each dispatch, eviction, or a capture that was cut short.
    /// See also [`losses`](Self::losses).
    #[must_use]
    pub fn warnings(&self) -> Vec<String> {
        warnings_of(self)
    }

    /// What its shaders did. It is empty unless this was a counting run, as with `GPU_PROFILE_COUNTS=on`.
    #[must_use]
    pub fn counts(&self) -> Counts {
        counts_of(self)
    }

    /// The sum of what all spans and shaders counted, from which [`Metrics::work`] is made.
    ///
    /// It is `None` outside a counting run, and where the counts of a shader are missing or in doubt.
    #[must_use]
    pub fn work_counts(&self) -> Option<Metrics> {
        let mut sum = Metrics::default();
        self.spans().for_each(|span| sum.merge(&span.data().commands()));
        self.counted.iter().for_each(|counted| sum.merge(&counted.counts.totals));
        let is_sure = self.counted.iter().all(|counted| counted.counts.doubt.is_none());
        (is_sure && self.devices().all(|device| device.counting)).then_some(sum)
    }

    /// Each device's busy share, longest gaps, and delay from encoding to execution.
    #[must_use]
    pub fn activity(&self) -> Activity {
        activity_of(self)
    }

    /// The frames between its frame marks, with their statistics.
    ///
    /// For a result of `try_collect`, they are the frames whose work has all arrived since the last
    /// collection, so a frame loop sees each frame once.
    #[must_use]
    pub fn frames(&self) -> Frames {
        frames_of(self)
    }
}
