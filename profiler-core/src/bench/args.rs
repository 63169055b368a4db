//! What criterion's command line asks for. criterion keeps that to itself, so it is read again here.

use std::ffi::OsString;
use std::sync::LazyLock;

use clap::{Arg, ArgAction, Command};

use crate::regression::coverage::Filter;

pub(super) static ARGS: LazyLock<Args> = LazyLock::new(|| Args::parse(std::env::args_os()));

/// criterion's options that take a value, and those that take none.
const OPTIONS: &str = "baseline baseline-lenient color colour confidence-level format load-baseline \
    measurement-time noise-threshold nresamples output-format plotting-backend profile-time \
    sample-size save-baseline significance-level warm-up-time";
const FLAGS: &str = "bench discard-baseline exact help ignored include-ignored list nocapture \
    noplot quick quiet show-output test verbose version";
const LETTERS: [(&str, char); 5] =
    [("baseline", 'b'), ("color", 'c'), ("noplot", 'n'), ("save-baseline", 's'), ("verbose", 'v')];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Usage {
    /// No option names a baseline, so `base` is compared with and kept up to date.
    Implicit,
    /// Compare with the baseline if there is one, and replace it.
    Save,
    /// Compare with the baseline, which must exist.
    Compare,
    CompareIfPresent,
    Discard,
}

#[derive(Debug)]
pub(super) struct Args {
    /// Whether each benchmark runs once, as a test.
    pub testing: bool,
    /// Whether there will be results, as there are not when testing, listing or profiling.
    pub measuring: bool,
    pub quick: bool,
    pub baseline: String,
    pub usage: Usage,
    pub load: Option<String>,
    /// `None` where every benchmark runs.
    pub filter: Option<Filter>,
    /// Whether a program reads standard output.
    pub machine_output: bool,
}

impl Args {
    fn parse(args: impl IntoIterator<Item = OsString>) -> Self {
        let arg = |name| {
            let letter = LETTERS.iter().find(|letter| letter.0 == name).map(|letter| letter.1);
            Arg::new(name).long(name).short(letter)
        };
        let matches = Command::new("bench")
            .disable_help_flag(true)
            // criterion has reported whatever is wrong with them.
            .ignore_errors(true)
            .args(OPTIONS.split(' ').map(arg))
            .args(FLAGS.split(' ').map(|name| arg(name).action(ArgAction::SetTrue)))
            .arg(Arg::new("filter"))
            .get_matches_from(args);
        let value = |name| matches.get_one::<String>(name).cloned();
        let flag = |name| matches.get_one(name) == Some(&true);

        let named = [
            ("baseline", Usage::Compare),
            ("baseline-lenient", Usage::CompareIfPresent),
            ("save-baseline", Usage::Save),
        ];
        let unnamed = if flag("discard-baseline") { Usage::Discard } else { Usage::Implicit };
        let named = named.into_iter().find_map(|(name, usage)| Some((value(name)?, usage)));
        let (baseline, usage) = named.unwrap_or(("base".into(), unnamed));
        let pattern = match value("filter") {
            _ if flag("ignored") => Some(r"[^\s\S]".into()),
            Some(name) if flag("exact") => Some(format!("^{}$", regex::escape(&name))),
            pattern => pattern,
        };
        let testing = flag("test") || !flag("bench");
        Self {
            testing,
            measuring: !testing && !flag("list") && value("profile-time").is_none(),
            quick: flag("quick"),
            baseline,
            usage,
            load: value("load-baseline"),
            filter: pattern.and_then(|pattern| Filter::new(&pattern).ok()),
            machine_output: value("output-format").as_deref() == Some("bencher"),
        }
    }

    pub fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.matches(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Args {
        Args::parse(["bench"].into_iter().chain(line.split(' ')).map(OsString::from))
    }

    #[test]
    fn every_spelling_of_a_baseline_is_read() {
        for line in ["--baseline main", "--baseline=main", "-b main", "-bmain", "-nb main"] {
            let args = parse(&format!("{line} --bench"));
            assert_eq!((&*args.baseline, args.usage), ("main", Usage::Compare), "{line}");
            assert!(args.measuring && args.filter.is_none(), "{line}");
        }
    }

    #[test]
    fn the_filter_selects_as_criterions_does() {
        let selected = |line| ["a.b", "axb", "a.bc"].map(|name| parse(line).selects(name));
        assert_eq!(selected("--sample-size 10 -c never --bench"), [true; 3]);
        assert_eq!(selected("--sample-size 10 a.b$ --bench"), [true, true, false]);
        assert_eq!(selected("a.b --exact --bench"), [true, false, false]);
        assert_eq!(selected("--ignored --bench"), [false; 3]);
    }

    #[test]
    fn only_a_real_run_measures() {
        for line in ["--bench --test", "--bench --list", "--bench --profile-time 1", "--nocapture"]
        {
            assert!(!parse(line).measuring, "{line}");
        }
    }
}
