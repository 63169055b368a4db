//! The forms that a report can take.

use super::{html, json, markdown};
use crate::regression::report::Report;

/// A form of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A table for a terminal.
    Text,
    /// For a pull request or `GITHUB_STEP_SUMMARY`.
    Markdown,
    /// The whole report, versioned.
    Json,
    /// One page with plots, which loads nothing from elsewhere.
    Html,
    /// The current times, work and counts in the Bencher Metric Format, for Bencher's adapter `json`.
    Bencher,
    /// The same for github-action-benchmark's tool `customSmallerIsBetter`.
    GithubActionBenchmark,
}

impl Report {
    /// The report as a document.
    #[must_use]
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => self.to_string(),
            Format::Markdown => markdown::render(self),
            Format::Json => json::render(self),
            Format::Html => html::render(self),
            Format::Bencher => json::bencher(self),
            Format::GithubActionBenchmark => json::github_action_benchmark(self),
        }
    }
}
