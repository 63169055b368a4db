//! Numbers and times as people read them.

use std::fmt::{self, Display};
use std::time::Duration;

/// Nanoseconds, to three figures in a fitting unit.
#[derive(Clone, Copy)]
pub(crate) struct Nanos(pub u64);

impl From<Duration> for Nanos {
    fn from(time: Duration) -> Self {
        Self(u64::try_from(time.as_nanos()).unwrap_or(u64::MAX))
    }
}

impl Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 1000 {
            return f.pad(&format!("{} ns", self.0));
        }
        f.pad(&scaled(self.0 as f64, 1000.0, &["ns", "µs", "ms", "s"]))
    }
}

/// Four figures, for the gate and the tuner, to which a tenth of a percent matters.
pub(crate) fn fine_time(nanoseconds: f64) -> String {
    let (value, unit) = match nanoseconds.abs() {
        ..999.95 => return format!("{nanoseconds:.1} ns"),
        ..999.95e3 => (nanoseconds / 1e3, "µs"),
        ..999.95e6 => (nanoseconds / 1e6, "ms"),
        _ => (nanoseconds / 1e9, "s"),
    };
    let decimals = match value.abs() {
        ..9.9995 => 3,
        ..99.995 => 2,
        _ => 1,
    };
    format!("{value:.decimals$} {unit}")
}

/// A whole number with its thousands marked.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for at in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(at, ',');
        }
        f.pad(&text)
    }
}

/// Such as `1 span` and `1,200 spans`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", Count(count), if count == 1 { "" } else { "s" })
}

/// A value to three figures with a decimal prefix, such as `1.20 GB/s`.
pub(crate) fn si(value: f64, unit: &str) -> String {
    scaled(value, 1000.0, &["", "k", "M", "G", "T", "P"]) + unit
}

/// A count to three figures with a decimal prefix, such as `1.20 M`. A small one is exact.
pub(crate) fn amount(value: f64) -> String {
    if value < 9999.5 { Count(value.round() as u64).to_string() } else { si(value, "") }
}

/// A size to three figures with a binary prefix, such as `1.50 MiB`.
pub(crate) fn bytes(count: u64) -> String {
    match count {
        ..1000 => format!("{count} B"),
        _ => scaled(count as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
    }
}

/// A fraction as a percentage. What is not nothing never reads as 0.
pub(crate) fn percent(fraction: f64) -> String {
    if fraction > 0.0 && fraction < 0.0005 {
        "<0.1%".into()
    } else {
        format!("{:.1}%", fraction * 100.0)
    }
}

/// `value` in the first of `units`, each `step` times the one before, that leaves it three figures.
pub(crate) fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    format!("{} {}", figures(value), units[unit])
}

pub(crate) fn figures(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        1e15.. | ..0.001 => format!("{value:.2e}"),
        99.95.. => format!("{value:.0}"),
        9.995.. => format!("{value:.1}"),
        0.9995.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}
