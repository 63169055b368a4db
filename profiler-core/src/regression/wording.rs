//! Changes as people read them.

use crate::text::fine_time;

pub(super) fn signed_time(nanoseconds: f64) -> String {
    format!("{}{}", if nanoseconds < 0.0 { "" } else { "+" }, fine_time(nanoseconds))
}

pub(super) fn signed_percent(value: f64) -> String {
    let decimals = if value.abs() < 100.0 { 2 } else { 0 };
    // A change too small to show has no sign worth giving.
    let value = if value.abs() < 0.005 { 0.0 } else { value };
    format!("{value:+.decimals$}%")
}
