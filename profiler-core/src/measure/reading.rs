//! Decides whether a span's time can be used.

use std::time::Duration;

use crate::{Reason, Span};

/// The GPU time of one span.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    /// It is zero where the clock did not move.
    pub busy: Duration,
    /// Why the time may leave some work out.
    pub partial: Option<Reason>,
}

impl Reading {
    /// A time that lost a part to a fault is no reading, since it would be too short by any amount.
    pub fn of(span: Span<'_>) -> Result<Self, Reason> {
        match (span.busy(), span.partial().or(span.not_measured())) {
            (Some(busy), partial) if !partial.is_some_and(Reason::is_fault) => {
                Ok(Self { busy, partial })
            }
            (_, reason) => Err(reason.unwrap_or(Reason::NeverWritten)),
        }
    }
}
