//! What a run failed to measure, counted by reason.

use std::collections::BTreeMap;
use std::fmt;

use super::data::SpanData;
use super::reason::Reason;
use super::stats::add;
use super::store::Timeline;
use crate::text::Count;

/// How often one [`Reason`] kept something from being measured.
///
/// It displays as one sentence with the counts, the cause and the remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loss {
    /// The cause.
    pub reason: Reason,
    /// Spans that have no time. A kernel's span counts once for each of its dispatches.
    pub not_measured: u64,
    /// Spans whose time leaves something out.
    pub partial: u64,
    /// Calls and passes that left no span at all.
    pub skipped: u64,
    /// Whether all the run's devices are watched.
    pub(crate) watched: bool,
}

impl Loss {
    /// What to do about it, on this run's devices.
    pub(crate) fn remedy(&self) -> &'static str {
        self.reason.remedy_on(self.watched)
    }

    /// Such as `3 not measured, 1 partial`.
    pub(crate) fn counts(&self) -> String {
        let counts = [
            (self.not_measured, "not measured"),
            (self.partial, "partial"),
            (self.skipped, "skipped"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> =
            counts.map(|(count, what)| format!("{} {what}", Count(*count))).collect();
        counts.join(", ")
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.counts(), self.reason, self.remedy())
    }
}

impl Reason {
    /// Whether the device may have been busy with work that no measured span covers.
    pub(crate) fn leaves_a_gap(self, watched: bool) -> bool {
        match self {
            Self::NoGpuWork | Self::OtherThreads | Self::MixedPass | Self::TooManySplits => false,
            // A watched device has the time of the whole pass.
            Self::NeedsInPassTimestamps | Self::Multiview => !watched,
            _ => true,
        }
    }
}

impl Timeline {
    /// Whether every device is a watched one.
    pub(crate) fn all_watched(&self) -> bool {
        self.devices().all(|device| device.watched)
    }

    /// Whether the device's busy time may lack some of this span's work.
    pub(crate) fn leaves_a_gap(&self, span: &SpanData) -> bool {
        let watched = self.devices[usize::from(span.device)].info.watched;
        // A pipeline's time is in its pass's.
        let loss = span.gpu.err().or(span.partial).filter(|_| !span.path.kind.is_pipeline());
        loss.is_some_and(|reason| reason.leaves_a_gap(watched))
    }

    /// What was not measured, or only in part, by reason. Evicted spans count too.
    #[must_use]
    pub fn losses(&self) -> Vec<Loss> {
        let (mut losses, watched) = (BTreeMap::new(), self.all_watched());
        let mut count = |reason, field: fn(&mut Loss) -> &mut u64, amount| {
            if amount > 0 {
                let none = Loss { reason, not_measured: 0, partial: 0, skipped: 0, watched };
                add(field(losses.entry(reason).or_insert(none)), amount);
            }
        };
        for span in &self.spans {
            match (span.gpu, span.partial) {
                (Err(reason), _) => count(reason, |loss| &mut loss.not_measured, span.calls()),
                (Ok(_), Some(reason)) => count(reason, |loss| &mut loss.partial, span.calls()),
                (Ok(_), None) => {}
            }
        }
        for node in &self.totals.nodes {
            for (&reason, &amount) in &node.stats.not_measured {
                count(reason, |loss| &mut loss.not_measured, amount);
            }
            for (&reason, &amount) in &node.stats.partial {
                count(reason, |loss| &mut loss.partial, amount);
            }
        }
        for (&reason, &amount) in &self.skipped {
            count(reason, |loss| &mut loss.skipped, amount);
        }
        losses.into_values().collect()
    }
}
