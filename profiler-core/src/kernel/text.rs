//! Text for the messages and tables of the tuner and of pipelines.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use crate::text::{fine_time, plain};

/// Like [`plain`], but keeps the lines of a compiler's message.
pub(crate) fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// Names in backticks, with commas between.
pub(crate) fn list(names: impl IntoIterator<Item: fmt::Display>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

/// A browser may not say its name.
pub(crate) fn adapter(name: &str) -> Cow<'_, str> {
    plain(if name.is_empty() { "unnamed adapter" } else { name })
}

pub(crate) fn time(duration: Duration) -> String {
    fine_time(duration.as_nanos() as f64)
}
