//! Applies the rules, and keeps what matters.

use std::cmp::Reverse;

use super::finding::Finding;
use super::run::Run;
use super::{clock, compiling, launching, repeating, waiting};
use crate::timeline::Timeline;

/// A finding with less at stake, in nanoseconds or as a share of the run, is left out.
const LEAST_TIME: u64 = 1_000_000;
const LEAST_SHARE: f64 = 0.05;

impl Timeline {
    /// Why the run was slow, with the most time at stake first. Small findings are left out.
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
        let mut all = Vec::new();
        for (index, device) in self.devices().enumerate() {
            if device.watched || clock::samples(self, index).is_some() {
                all.extend(of_device(&Run::new(self, index)));
            }
        }
        if self.devices.len() > 1 {
            for finding in &mut all {
                finding.evidence +=
                    &format!(" The device is {}.", self.device_name(finding.device));
            }
        }
        all.sort_by_key(|finding| (Reverse(finding.at_stake), finding.kind));
        all
    }
}

fn of_device(run: &Run<'_>) -> impl Iterator<Item = Finding> {
    let [passes, submissions, host] = launching::findings(run);
    let all = [
        waiting::round_trips(run),
        compiling::again(run),
        repeating::creations(run),
        repeating::uploads(run),
        passes,
        submissions,
        host,
        clock::low(run),
    ];
    let matters = all.into_iter().flatten().filter(|finding| finding.share() >= LEAST_SHARE);
    // One missed frame shows, however long the run.
    let late = compiling::late(run)
        .filter(|(finding, spoils_a_frame)| *spoils_a_frame || finding.share() >= LEAST_SHARE);
    matters.chain(late.map(|late| late.0)).filter(|finding| finding.at_stake >= LEAST_TIME)
}
