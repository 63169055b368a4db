//! A GPU time in a pipeline's report, or the reason that there is none.

use std::fmt;
use std::time::Duration;

use crate::kernel::text::time;
use crate::measure::Reading;
use crate::{Reason, Span};

/// A GPU time, or the reason that there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Time {
    /// The whole time.
    Measured(Duration),
    /// A time that may leave some work out.
    Partial(Duration, Reason),
    /// The work ran, and could not be timed.
    NotMeasured(Reason),
    /// The work ran with no profiler, or with one that was paused or switched off.
    ProfilingOff,
    /// There was no work to time.
    NoWork,
}

impl Time {
    /// The time, where there is one.
    #[must_use]
    pub fn get(self) -> Option<Duration> {
        match self {
            Self::Measured(time) | Self::Partial(time, _) => Some(time),
            _ => None,
        }
    }

    pub(super) fn of(span: Span<'_>) -> Self {
        match Reading::of(span) {
            Ok(Reading { busy, partial: Some(reason) }) => Self::Partial(busy, reason),
            // One run has no others to average with, so zero steps of the clock is not its time.
            Ok(Reading { busy: Duration::ZERO, .. }) => Self::NotMeasured(Reason::BelowResolution),
            Ok(Reading { busy, .. }) => Self::Measured(busy),
            Err(reason) => Self::NotMeasured(reason),
        }
    }

    /// Combines times. One that is missing leaves the result missing, since it would be too small.
    fn fold(
        times: impl IntoIterator<Item = Self>,
        with: fn(Duration, Duration) -> Duration,
    ) -> Self {
        times.into_iter().fold(Self::NoWork, |a, b| match (a, b) {
            (Self::NoWork, other) | (other, Self::NoWork) => other,
            (Self::Measured(a), Self::Measured(b)) => Self::Measured(with(a, b)),
            (Self::Partial(a, reason), Self::Measured(b) | Self::Partial(b, _))
            | (Self::Measured(a), Self::Partial(b, reason)) => Self::Partial(with(a, b), reason),
            (Self::Measured(_) | Self::Partial(..), missing) | (missing, _) => missing,
        })
    }

    pub(super) fn sum(times: impl IntoIterator<Item = Self>) -> Self {
        Self::fold(times, Duration::saturating_add)
    }

    pub(super) fn max(times: impl IntoIterator<Item = Self>) -> Self {
        Self::fold(times, Duration::max)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Measured(duration) => time(*duration),
            Self::Partial(duration, _) => format!("≥ {}", time(*duration)),
            Self::NotMeasured(_) | Self::ProfilingOff => "not measured".to_owned(),
            Self::NoWork => "none".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_part_leaves_the_total_missing() {
        let ms = Duration::from_millis;
        let (one, lost) = (Time::Measured(ms(1)), Time::NotMeasured(Reason::ZeroTimestamp));
        let partial = Time::Partial(ms(2), Reason::NeedsEncoderTimestamps);
        assert_eq!(Time::sum([one, Time::NoWork, one]), Time::Measured(ms(2)));
        assert_eq!(Time::sum([one, partial]), Time::Partial(ms(3), Reason::NeedsEncoderTimestamps));
        assert_eq!(Time::max([one, lost, one]), lost);
        assert_eq!(Time::sum([Time::ProfilingOff, one]), Time::ProfilingOff);
        assert_eq!(Time::sum([]), Time::NoWork);
    }
}
