//! The result of a comparison, as a value.

use serde::Serialize;

use super::cause::Cause;
use super::row::{Row, Verdict};

/// Every benchmark, function, pass and kernel of a run against a baseline. It displays as a table.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub(super) outcome: Outcome,
    /// The devices and commits, a line each.
    pub(super) context: Vec<String>,
    pub(super) obstacles: Vec<String>,
    pub(super) warnings: Vec<String>,
    pub(super) causes: Vec<Cause>,
    pub(super) rows: Vec<Row>,
    /// Whether the outcome decides an exit code, and so is worth a line of its own.
    #[serde(skip)]
    pub(super) gated: bool,
}

impl Report {
    /// What the gate makes of it.
    #[must_use]
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Each benchmark, followed by the rows beneath it, depth first.
    #[must_use]
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The functions and kernels that account for the regressions and improvements.
    #[must_use]
    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    /// What kept the gate from judging.
    #[must_use]
    pub fn obstacles(&self) -> &[String] {
        &self.obstacles
    }

    /// What a reader should know, though it does not fail the gate.
    #[must_use]
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Adds something that kept the gate from judging. A regression that was found still stands.
    pub(crate) fn obstruct(&mut self, obstacle: String) {
        self.obstacles.push(obstacle);
        if self.outcome == Outcome::Clean {
            self.outcome = Outcome::CouldNotJudge;
        }
    }

    /// The report as one that decides no exit code. With no baseline it is only a table of times.
    pub(crate) fn without_gate(mut self, has_baseline: bool) -> Self {
        self.gated = false;
        if !has_baseline {
            self.obstacles.clear();
            let new = self.rows.iter_mut().filter(|row| row.verdict == Verdict::New);
            new.for_each(|row| row.verdict = Verdict::Measured);
        }
        self
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}

/// What the gate makes of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// No gated row regressed.
    Clean,
    /// A gated row regressed.
    Regressed,
    /// None was seen to regress, but something could not be compared: see [`Report::obstacles`].
    CouldNotJudge,
}

impl Outcome {
    /// 0 when clean, 1 on a regression, 2 when the gate could not judge.
    #[must_use]
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Clean => 0,
            Self::Regressed => 1,
            Self::CouldNotJudge => 2,
        }
    }
}
