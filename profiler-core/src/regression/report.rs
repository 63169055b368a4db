//! The result of a comparison, as a value.

use std::fmt;

use serde::{Serialize, Serializer};

use super::series::{Location, RowKind};
use super::wording::signed_time;
use crate::report::Roof;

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

/// What became of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The whole interval is slower than the threshold.
    Regressed,
    /// The whole interval is faster than the threshold.
    Improved,
    /// The whole interval is within the threshold.
    Unchanged,
    /// The interval reaches across the threshold, or the two times cannot be compared.
    Inconclusive,
    /// The baseline does not have it.
    New,
    /// Only the baseline has it.
    Removed,
    /// It has no time on one side or on both.
    NotMeasured,
    /// It has a time, and there is no baseline to compare with.
    Measured,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Regressed => "regressed",
            Self::Improved => "improved",
            Self::Unchanged => "unchanged",
            Self::Inconclusive => "inconclusive",
            Self::New => "new",
            Self::Removed => "removed",
            Self::NotMeasured => "not measured",
            Self::Measured => "measured",
        })
    }
}

/// A benchmark, or a function, pass, kernel or copy beneath one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The bench target, as `package/bench`. Empty where there is none, as in a capture.
    pub target: String,
    /// The benchmark's name.
    pub benchmark: String,
    /// The names from the benchmark down to this row. Empty for the whole benchmark.
    pub path: Vec<String>,
    /// What it stands for.
    pub kind: RowKind,
    /// Where the function stands; for any other row, the nearest annotated function above it.
    pub location: Option<Location>,
    /// Its time in the baseline.
    pub baseline: Option<Figure>,
    /// Its time now.
    pub now: Option<Figure>,
    /// How its time changed.
    pub change: Option<Change>,
    /// Where its time now stands under the roofline, if it declares `bytes` or `flops`.
    #[serde(serialize_with = "roof_as_object")]
    pub roof: Option<Roof>,
    /// The threshold in percent. `None` for a row that the gate leaves out.
    pub threshold_percent: Option<f64>,
    /// What became of it.
    pub verdict: Verdict,
    /// Why it has no time or no verdict, and what may make its time less exact.
    pub notes: Vec<String>,
    /// Whether it only repeats the row above it, so that tables leave it out.
    #[serde(skip)]
    pub(super) folded: bool,
    /// Whether the cost of launching its short passes could explain its change.
    #[serde(skip)]
    pub(super) within_launch_noise: bool,
    /// `path` without what tells namesakes apart, such as generic arguments.
    #[serde(skip)]
    pub(super) bare_path: Vec<String>,
}

fn roof_as_object<S: Serializer>(roof: &Option<Roof>, serializer: S) -> Result<S::Ok, S::Error> {
    let object = |roof: Roof| serde_json::json!({ "share": roof.share(), "bound": roof.bound().to_string() });
    roof.map(object).serialize(serializer)
}

impl Row {
    /// Its own name, without those above it.
    #[must_use]
    pub fn name(&self) -> &str {
        self.path.last().unwrap_or(&self.benchmark)
    }

    /// Its name after its kind, as in `kernel blur`.
    pub(super) fn title(&self) -> String {
        match self.kind {
            RowKind::Pass if !self.name().ends_with(" pass") => format!("pass {}", self.name()),
            RowKind::Kernel => format!("kernel {}", self.name()),
            RowKind::Draw => format!("pipeline {}", self.name()),
            _ => self.name().to_owned(),
        }
    }

    pub(super) fn is_unlabelled_pass(&self) -> bool {
        self.kind == RowKind::Pass && matches!(self.name(), "compute pass" | "render pass")
    }

    /// Whether it is surely slower, by more than the threshold as estimated, and yet inconclusive.
    pub(super) fn is_suspect(&self) -> bool {
        let is_past = |(change, threshold): (Change, f64)| {
            change.interval.0 > 0.0 && change.percent > threshold
        };
        self.verdict == Verdict::Inconclusive
            && !self.within_launch_noise
            && self.change.zip(self.threshold_percent).is_some_and(is_past)
    }

    /// The calls for each iteration in the baseline and now, if they differ.
    #[must_use]
    pub fn changed_calls(&self) -> Option<(f64, f64)> {
        let (was, is) = (self.baseline.as_ref()?.calls, self.now.as_ref()?.calls);
        // Where only some iterations make the call, the count depends on where the run stopped.
        let slack = if was.fract() == 0.0 && is.fract() == 0.0 { 0.0 } else { 0.05 * was };
        ((is - was).abs() > slack).then_some((was, is))
    }
}

/// A row's time in one run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Figure {
    /// The GPU time of all its calls in one iteration: the typical one, or the mean where the code
    /// makes some iterations slower than others.
    pub nanoseconds: f64,
    /// The 95% confidence interval of that time, where there were enough samples.
    pub interval: Option<(f64, f64)>,
    /// Calls for each iteration.
    pub calls: f64,
    /// The share of the iterations in which it ran.
    #[serde(skip)]
    pub(super) presence: f64,
    #[serde(skip)]
    pub(super) samples: Vec<f64>,
}

/// How a time changed. Positive is slower.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The change as measured.
    pub percent: f64,
    /// The interval, in percent, of the change that is due to the code. All the intervals of a
    /// report hold together with 95% confidence.
    pub interval: (f64, f64),
}

/// A function or kernel that accounts for a regression or an improvement. It displays as a sentence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The benchmark's name.
    pub benchmark: String,
    /// The function's name. `None` where the change lies in no annotated function.
    pub function: Option<String>,
    /// Where the function stands.
    pub location: Option<Location>,
    /// The name of the kernel or render pipeline, where one holds the change.
    pub kernel: Option<String>,
    /// [`Verdict::Regressed`] or [`Verdict::Improved`].
    pub verdict: Verdict,
    /// How much longer it takes in each iteration.
    pub added_nanoseconds: f64,
    /// How much longer each iteration of the whole benchmark takes.
    pub benchmark_added_nanoseconds: Option<f64>,
    /// The index of its row in [`Report::rows`]: that of a pass or kernel, where only that changed.
    pub row: usize,
    /// What holds the change and where, as in `pass shadows in frame (src/main.rs:40)`. `None` for
    /// the benchmark as a whole.
    #[serde(skip)]
    pub(super) subject: Option<String>,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}: ", self.verdict, self.benchmark)?;
        let name = &self.subject;
        f.write_str(name.as_deref().unwrap_or("the benchmark as a whole"))?;
        let own = signed_time(self.added_nanoseconds);
        match self.benchmark_added_nanoseconds.filter(|_| name.is_some()) {
            Some(all) => {
                write!(f, " accounts for {own}; the benchmark moved by {}", signed_time(all))
            }
            None => write!(f, ", by {own}"),
        }
    }
}
