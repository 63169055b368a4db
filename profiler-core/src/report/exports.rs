//! The files that a timeline can be written as.

use std::io::{self, Write};
use std::path::Path;

use super::{csv, folded, html, summary_json, trace};
use crate::Timeline;

impl Timeline {
    /// Writes the [summary](Self::summary) as JSON, with every row. Times are nanoseconds, and what
    /// was not measured is `null`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_json(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_json_to(file))
    }

    /// As [`write_json`](Self::write_json), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_json_to(&self, out: impl Write) -> io::Result<()> {
        summary_json::write(self, out)
    }

    /// Writes a row for each span, a row of kind `paused` for each pause, and then a row of kind
    /// `note` for each loss and warning.
    ///
    /// The columns `all_passes`, `all_uploads` and so on hold the commands of a span with all
    /// beneath it, and `at_least` names those of them that are lower bounds.
    /// What was not measured is an empty cell. Text that a spreadsheet would run as a formula gets
    /// a `'` before it.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_csv(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_csv_to(file))
    }

    /// As [`write_csv`](Self::write_csv), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_csv_to(&self, out: impl Write) -> io::Result<()> {
        csv::write(self, out)
    }

    /// Writes the call tree for flame graph tools: lines such as `frame;blur;rows 1200`, each with
    /// the GPU nanoseconds spent there and not deeper. Losses and warnings are `#` comments.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_folded_stacks(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_folded_stacks_to(file))
    }

    /// As [`write_folded_stacks`](Self::write_folded_stacks), to any writer. It does its own
    /// buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_folded_stacks_to(&self, out: impl Write) -> io::Result<()> {
        folded::write(self, out)
    }

    /// Writes a report as one HTML file that works offline: the verdict, the findings and the heaviest work, a
    /// zoomable timeline with search, sortable tables, the roofline, and the losses and warnings.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_html(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_html_to(file))
    }

    /// As [`write_html`](Self::write_html), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_html_to(&self, out: impl Write) -> io::Result<()> {
        html::write(self, out)
    }

    /// Writes a trace that <https://ui.perfetto.dev> opens: GPU spans beside the host's, with
    /// events, counters, resources, sessions and frames.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_chrome_trace(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_chrome_trace_to(file))
    }

    /// As [`write_chrome_trace`](Self::write_chrome_trace), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_chrome_trace_to(&self, out: impl Write) -> io::Result<()> {
        trace::write(self, out)
    }
}
