//! The gate's setting: how large a change may be, for which rows.

use std::str::FromStr;

use super::error::Error;
use super::row::Basis;
use crate::platform::variables::{self, switch};

pub(crate) const VARIABLE: &str = "GPU_PROFILE_GATE";

const SYNTAX: &str = "write a threshold such as `2%`, then any of `PATTERN=5%`, `PATTERN=off`, \
                      `strict` and `allow-removed`, with commas between";

/// The thresholds by which changes are judged. The default is 1% for every row.
///
/// ```
/// let gate: gpu_profile::regression::Gate = "2%, sort/*=5%, upload=off, strict".parse()?;
/// # Ok::<(), gpu_profile::regression::Error>(())
/// ```
///
/// In a pattern `*` stands for any text and `?` for any one character. A pattern applies to a row
/// if it matches the row's benchmark, a function, pass or kernel on the way down to it, or the start
/// of that way written with slashes (`frame/blur`). The last pattern that applies wins.
#[derive(Clone, Debug, PartialEq)]
pub struct Gate {
    pub(super) threshold: f64,
    /// `None` takes the rows out of the gate.
    pub(super) overrides: Vec<(String, Option<f64>)>,
    pub(super) strict: bool,
    pub(super) allow_mismatch: bool,
    pub(super) allow_removed: bool,
    /// `None` leaves it to the device.
    pub(super) basis: Option<Basis>,
}

/// The runs that a benchmark gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BenchRuns {
    Time,
    TimeAndCount,
    Count,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            threshold: 1.0,
            overrides: Vec::new(),
            strict: false,
            allow_mismatch: false,
            allow_removed: false,
            basis: None,
        }
    }
}

impl Gate {
    /// The gate that `GPU_PROFILE_GATE`, `GPU_PROFILE_JUDGE` and `GPU_PROFILE_ALLOW_MISMATCH` set.
    /// `None` where the first is unset, empty or a word for off. `0` is such a word, and `0%` a threshold.
    ///
    /// # Errors
    /// When a setting cannot be understood.
    pub fn from_env() -> Result<Option<Self>, Error> {
        let value = variables::read(VARIABLE).filter(|value| value.switch() != Some(false));
        let allow = Self::mismatch_allowed_by_env()?;
        let gate = value.map(|value| Self::parse(VARIABLE, &value.text())).transpose()?;
        gate.map(|gate| gate.allow_mismatch(allow).with_basis_from_env()).transpose()
    }

    /// Judges every benchmark by `basis`. Otherwise work judges on a software driver, and time on a
    /// real GPU.
    #[must_use]
    pub fn judge_by(mut self, basis: Basis) -> Self {
        self.basis = Some(basis);
        self
    }

    pub(crate) fn with_basis_from_env(self) -> Result<Self, Error> {
        const NAME: &str = "GPU_PROFILE_JUDGE";
        match variables::read(NAME).map(|value| value.text()) {
            None => Ok(self),
            Some(value) if value.eq_ignore_ascii_case("time") => Ok(self.judge_by(Basis::Time)),
            Some(value) if value.eq_ignore_ascii_case("work") => Ok(self.judge_by(Basis::Work)),
            Some(value) => {
                let problem = "write `time` or `work`, or unset it to let the device decide".into();
                Err(Error::BadSetting { name: NAME, value, problem })
            }
        }
    }

    /// Which runs a benchmark gets under this gate and `GPU_PROFILE_COUNTS`.
    pub(crate) fn plan(&self) -> BenchRuns {
        match variables::read_switch("GPU_PROFILE_COUNTS") {
            _ if self.basis == Some(Basis::Work) => BenchRuns::Count,
            // Every watched device then rewrites its shaders, so there would be no times.
            Some(true) => BenchRuns::Count,
            Some(false) => BenchRuns::Time,
            None => BenchRuns::TimeAndCount,
        }
    }

    /// Whether a benchmark that the baseline has may be gone. Otherwise the gate cannot judge.
    #[must_use]
    pub fn allow_removed(mut self, allow: bool) -> Self {
        self.allow_removed = allow;
        self
    }

    /// Whether an inconclusive row fails the gate. Otherwise it is a warning.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Whether to compare with a baseline from another adapter, backend, wgpu version or timing
    /// method. Otherwise it is refused.
    #[must_use]
    pub fn allow_mismatch(mut self, allow: bool) -> Self {
        self.allow_mismatch = allow;
        self
    }

    pub(crate) fn mismatch_allowed_by_env() -> Result<bool, Error> {
        const NAME: &str = "GPU_PROFILE_ALLOW_MISMATCH";
        let Some(value) = variables::read(NAME) else { return Ok(false) };
        let problem = variables::SWITCH_WORDS.into();
        value.switch().ok_or(Error::BadSetting { name: NAME, value: value.text(), problem })
    }

    pub(crate) fn parse(name: &'static str, value: &str) -> Result<Self, Error> {
        let error = |problem: String| Error::BadSetting {
            name,
            value: value.to_owned(),
            problem: format!("{problem}; {SYNTAX}"),
        };
        let mut items = value.split(',').map(str::trim).filter(|item| !item.is_empty()).peekable();
        if items.peek().is_none() {
            return Err(error("it is empty".into()));
        }
        let (mut gate, mut general) = (Self::default(), None);
        for item in items {
            if item.eq_ignore_ascii_case("strict") {
                gate.strict = true;
            } else if item.eq_ignore_ascii_case("allow-removed") {
                gate.allow_removed = true;
            } else if let Some((pattern, limit)) = item.rsplit_once('=') {
                let (pattern, limit) = (pattern.trim(), limit.trim());
                if pattern.is_empty() {
                    return Err(error(format!("{item:?} has no pattern")));
                }
                let gated = !is_off(limit);
                let limit = gated.then(|| percentage(limit)).transpose().map_err(error)?;
                gate.overrides.push((pattern.to_owned(), limit));
            } else {
                let threshold = percentage(item).map_err(error)?;
                // Otherwise `blur=2,5%` would quietly mean 2% for `blur` and 5% for the rest.
                if general.replace(threshold).is_some() || !gate.overrides.is_empty() {
                    let hint = "only the first threshold goes without a pattern, and decimals take a point";
                    return Err(error(format!("{item:?} has no pattern: {hint}")));
                }
            }
        }
        gate.threshold = general.unwrap_or(gate.threshold);
        Ok(gate)
    }

    /// The threshold in percent, or `None` for a row that is not gated.
    pub(super) fn threshold_for(&self, benchmark: &str, paths: &[&[String]]) -> Option<f64> {
        let found = self.overrides.iter().rfind(|(pattern, _)| applies(pattern, benchmark, paths));
        found.map_or(Some(self.threshold), |(_, limit)| *limit)
    }
}

impl FromStr for Gate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse("the gate", text)
    }
}

/// Whether `text` is a word for off that is not also a threshold.
pub(crate) fn is_off(text: &str) -> bool {
    switch(text) == Some(false) && percentage(text).is_err()
}

fn percentage(text: &str) -> Result<f64, String> {
    if switch(text) == Some(true) {
        return Ok(Gate::default().threshold);
    }
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && number.is_sign_positive())
        .ok_or_else(|| format!("{text:?} is not a percentage of 0 or more"))
}

/// Whether `pattern` applies to a row. Each of `paths` is one spelling of the way down to that row.
pub(super) fn applies(pattern: &str, benchmark: &str, paths: &[&[String]]) -> bool {
    let matches = |text: &str| crate::text::glob::matches(pattern, text);
    let is_on = |path: &&[String]| {
        let mut way = benchmark.to_owned();
        path.iter().any(|name| {
            way.push('/');
            way.push_str(name);
            matches(name) || matches(&way)
        })
    };
    matches(benchmark) || paths.iter().any(is_on)
}
