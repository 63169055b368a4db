//! Text for the messages and tables of the tuner and of pipelines.

use std::borrow::Cow;
use std::time::Duration;

pub(crate) use crate::shader::reflect::error::list;
use crate::text::{fine_time, plain};

/// Like [`plain`], but keeps the lines of a compiler's message.
pub(crate) fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// A browser may not say its name.
pub(crate) fn adapter(name: &str) -> Cow<'_, str> {
    plain(if name.is_empty() { "unnamed adapter" } else { name })
}

pub(crate) fn time(duration: Duration) -> String {
    fine_time(duration.as_nanos() as f64)
}
