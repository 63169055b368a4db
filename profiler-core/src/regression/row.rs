//! One row of a report: its times, its work and its verdict.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};

use super::series::{Location, RowKind};
use crate::report::Roof;
use crate::timeline::Metric;

/// What judges a benchmark. Its rows of the kind [`RowKind::Count`] are judged under either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Basis {
    /// GPU time, which is the default on a real GPU.
    Time,
    /// The work that its shaders and commands did, which is the default on a software driver.
    Work,
}

/// What became of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// The whole interval lies above the threshold.
    Regressed,
    /// The whole interval lies below minus the threshold.
    Improved,
    /// The whole interval is within the threshold.
    Unchanged,
    /// The interval reaches across the threshold, or the two sides cannot be compared exactly.
    Inconclusive,
    /// The baseline does not have it.
    New,
    /// Only the baseline has it.
    Removed,
    /// It lacks what judges it, on one side or on both.
    NotMeasured,
    /// It has a figure, and there is no baseline to compare with.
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

/// A benchmark, or a function, pass, pipeline, copy or command count beneath one.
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
    /// Its work with all that lies beneath it, where it was counted. Work has no unit.
    pub work: Option<Amount>,
    /// For a row of the kind [`RowKind::Count`], that count.
    pub count: Option<Amount>,
    /// What was counted in one iteration, in the baseline and now, by [`Metric::key`].
    pub counts: BTreeMap<&'static str, (Option<f64>, Option<f64>)>,
    /// What judges its benchmark.
    pub judged_by: Basis,
    /// Where its time now stands under the roofline. That takes a function that declares `bytes` or
    /// `flops`, or a counted kernel on a real GPU.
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
    /// Whether slow iterations that add more than the threshold were taken for interruptions.
    #[serde(skip)]
    pub(super) has_excused_iterations: bool,
    /// `path` without what tells namesakes apart, such as generic arguments.
    #[serde(skip)]
    pub(super) bare_path: Vec<String>,
    /// Its calls for each counted iteration, in the baseline and now.
    #[serde(skip)]
    pub(super) counted_calls: [Option<f64>; 2],
    #[serde(skip)]
    pub(super) explanation: Option<Explanation>,
}

fn roof_as_object<S: Serializer>(roof: &Option<Roof>, serializer: S) -> Result<S::Ok, S::Error> {
    let object = |roof: Roof| serde_json::json!({ "share": roof.share(), "bound": roof.bound().to_string() });
    roof.map(object).serialize(serializer)
}

impl Row {
    pub(super) fn new(target: &str, benchmark: &str, kind: RowKind, path: Vec<String>) -> Self {
        Self {
            target: target.to_owned(),
            benchmark: benchmark.to_owned(),
            bare_path: path.clone(),
            path,
            kind,
            location: None,
            baseline: None,
            now: None,
            change: None,
            work: None,
            count: None,
            counts: BTreeMap::new(),
            judged_by: Basis::Time,
            roof: None,
            threshold_percent: None,
            verdict: Verdict::Inconclusive,
            notes: Vec::new(),
            folded: false,
            within_launch_noise: false,
            has_excused_iterations: false,
            counted_calls: [None; 2],
            explanation: None,
        }
    }

    /// Whether its verdict is on time.
    pub(super) fn is_timed(&self) -> bool {
        self.judged_by == Basis::Time && self.kind != RowKind::Count
    }

    /// The work or the count that its verdict is on.
    pub(super) fn judged_amount(&self) -> Option<Amount> {
        self.count.or(self.work).filter(|_| !self.is_timed())
    }

    /// The change that its verdict is on: that of its time, its work or its count.
    #[must_use]
    pub fn judged_change(&self) -> Option<Change> {
        if self.is_timed() { self.change } else { self.judged_amount()?.change }
    }

    /// How many nanoseconds it adds to the average iteration.
    pub(super) fn added_time(&self) -> Option<f64> {
        match (self.verdict, &self.baseline, &self.now) {
            (Verdict::New, _, Some(is)) => Some(is.nanoseconds * is.presence),
            (Verdict::Removed, Some(was), _) => Some(-was.nanoseconds * was.presence),
            (_, Some(was), Some(is)) if self.change.is_some() => {
                let presence =
                    if self.changed_calls().is_some() { is.presence } else { was.presence };
                Some(is.nanoseconds * presence - was.nanoseconds * was.presence)
            }
            _ => None,
        }
    }

    /// Its calls for each iteration, in the baseline and now.
    pub(super) fn calls(&self) -> [Option<f64>; 2] {
        let timed = [&self.baseline, &self.now].map(|figure| Some(figure.as_ref()?.calls));
        if self.is_timed() { timed } else { self.counted_calls }
    }

    /// Its own name, without those above it.
    #[must_use]
    pub fn name(&self) -> &str {
        self.path.last().unwrap_or(&self.benchmark)
    }

    /// Its name after its kind, as in `kernel blur`.
    pub(super) fn title(&self) -> String {
        self.kind.title(self.name())
    }

    pub(super) fn is_unlabelled_pass(&self) -> bool {
        self.kind == RowKind::Pass && matches!(self.name(), "compute pass" | "render pass")
    }

    /// Whether it has surely grown, by more than the threshold as estimated, and yet inconclusive.
    pub(super) fn is_suspect(&self) -> bool {
        let is_past = |(change, threshold): (Change, f64)| {
            change.interval.0 > 0.0 && change.percent > threshold
        };
        self.verdict == Verdict::Inconclusive
            && !self.within_launch_noise
            && self.judged_change().zip(self.threshold_percent).is_some_and(is_past)
    }

    /// The calls for each iteration in the baseline and now, if they differ.
    #[must_use]
    pub fn changed_calls(&self) -> Option<(f64, f64)> {
        let [Some(was), Some(is)] = self.calls() else { return None };
        // Where only some iterations make the call, the count depends on where the timing stopped.
        let is_exact = !self.is_timed() || (was.fract() == 0.0 && is.fract() == 0.0);
        let slack = if is_exact { 0.0 } else { 0.05 * was };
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

/// How a time or an amount changed. Positive is worse.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The change as measured.
    pub percent: f64,
    /// The interval, in percent, of the change that is due to the code. All the intervals of a
    /// report hold together with 95% confidence.
    pub interval: (f64, f64),
}

impl Change {
    pub(super) fn verdict(self, threshold: f64) -> Verdict {
        match self.interval {
            (low, _) if low > threshold => Verdict::Regressed,
            (_, high) if high < -threshold => Verdict::Improved,
            (low, high) if low >= -threshold && high <= threshold => Verdict::Unchanged,
            _ => Verdict::Inconclusive,
        }
    }
}

/// A row's work or count for one iteration, in both runs.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Amount {
    /// The amount in the baseline.
    pub baseline: Option<f64>,
    /// The amount now.
    pub now: Option<f64>,
    /// How it changed. The change from 0 is infinite, which is `null` in JSON. The interval is one
    /// point, unless the amount varies.
    pub change: Option<Change>,
    /// Whether it leaves something out, such as a shader that could not be counted.
    pub is_partial: bool,
    /// Whether a second counting run gave another amount.
    pub varies: bool,
}

impl Amount {
    /// How much more there is now. A side that lacks the row has none.
    pub(super) fn growth(self) -> f64 {
        let is_same = self.change.is_some_and(|change| change.percent == 0.0);
        if is_same { 0.0 } else { self.now.unwrap_or(0.0) - self.baseline.unwrap_or(0.0) }
    }
}

/// What accounts for most of a change of work or of a count.
#[derive(Clone, Debug)]
pub(super) struct Explanation {
    pub metric: Metric,
    /// Such as `integer operations at stir.wgsl:14`.
    pub text: String,
    pub line: Option<Location>,
    /// The kind and name of the pipeline or function that holds it, where that is not the row itself.
    pub within: Option<(RowKind, String)>,
}
