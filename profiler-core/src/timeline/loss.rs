//! What a run failed to measure, counted by reason.

use std::collections::BTreeMap;
use std::fmt;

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
    /// Spans that have no time.
    pub not_measured: u64,
    /// Spans whose time leaves something out.
    pub partial: u64,
    /// Calls and passes that left no span at all.
    pub skipped: u64,
}

impl Loss {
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
        write!(f, "{}: {}; {}", self.counts(), self.reason, self.reason.remedy())
    }
}

impl Timeline {
    /// What was not measured, or only in part, by reason. Evicted spans count too.
    #[must_use]
    pub fn losses(&self) -> Vec<Loss> {
        let mut losses = BTreeMap::new();
        let mut count = |reason, field: fn(&mut Loss) -> &mut u64, amount| {
            if amount > 0 {
                let none = Loss { reason, not_measured: 0, partial: 0, skipped: 0 };
                add(field(losses.entry(reason).or_insert(none)), amount);
            }
        };
        for span in &self.spans {
            match (span.gpu, span.partial) {
                (Err(reason), _) => count(reason, |loss| &mut loss.not_measured, 1),
                (Ok(_), Some(reason)) => count(reason, |loss| &mut loss.partial, 1),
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
