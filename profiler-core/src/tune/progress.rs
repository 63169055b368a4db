//! One line on the terminal that says how far a run has come.

use indicatif::{ProgressBar, ProgressStyle};

use crate::text::plain;

const LENGTH: u64 = 1000;

/// Draws on standard error where that is a terminal, and erases its line when dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub fn new(wanted: bool) -> Self {
        let style = ProgressStyle::with_template("{prefix:>10} [{bar:20}] {wide_msg}");
        let bar = if wanted { ProgressBar::new(LENGTH) } else { ProgressBar::hidden() };
        Self(bar.with_style(style.expect("the template is valid").progress_chars("= ")))
    }

    pub fn show(&self, phase: &str, done: f64, detail: &str) {
        self.0.set_prefix(phase.to_owned());
        self.0.set_message(plain(detail).into_owned());
        self.0.set_position((done.clamp(0.0, 1.0) * LENGTH as f64) as u64);
    }
}
