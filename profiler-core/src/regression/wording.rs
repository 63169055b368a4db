//! Changes as people read them.

use crate::text::{bytes, fine_time, si};
use crate::timeline::Metric;

pub(super) fn signed_time(nanoseconds: f64) -> String {
    format!("{}{}", if nanoseconds < 0.0 { "" } else { "+" }, fine_time(nanoseconds))
}

pub(super) fn signed_percent(value: f64) -> String {
    if value == f64::INFINITY {
        return "from 0".into();
    }
    let decimals = if value.abs() < 100.0 { 2 } else { 0 };
    // A change too small to show has no sign worth giving.
    let value = if value.abs() < 0.005 { 0.0 } else { value };
    format!("{value:+.decimals$}%")
}

/// A number of calls or other events for each iteration.
pub(super) fn number(calls: f64) -> String {
    ((calls * 1e3).round() / 1e3).to_string()
}

pub(super) fn work(amount: f64) -> String {
    si(amount, "").trim_end().to_owned()
}

/// An amount of `metric` for each iteration.
pub(super) fn count(metric: Metric, amount: f64) -> String {
    let is_size = metric.key().ends_with("bytes");
    if is_size { bytes(amount.round() as u64) } else { number(amount) }
}
