//! What criterion's command line asks for. criterion keeps that to itself, so it is read again here.

use std::ffi::OsString;
use std::sync::LazyLock;

use lexopt::prelude::*;

pub(super) static ARGS: LazyLock<Args> = LazyLock::new(|| Args::parse(std::env::args_os().skip(1)));

/// criterion's options that take a value, which must not be taken for the filter.
const WITH_VALUE: [&str; 11] = [
    "color",
    "colour",
    "format",
    "sample-size",
    "warm-up-time",
    "measurement-time",
    "nresamples",
    "noise-threshold",
    "confidence-level",
    "significance-level",
    "plotting-backend",
];

#[derive(Debug, PartialEq)]
pub(super) enum Usage {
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
    pub baseline: String,
    pub usage: Usage,
    pub load: Option<String>,
    /// The arguments that pick some of the benchmarks. Empty where all of them run.
    pub selection: Vec<OsString>,
    /// Whether a program reads standard output.
    pub machine_output: bool,
}

impl Args {
    fn parse(args: impl Iterator<Item = OsString>) -> Self {
        let mut this = Self {
            testing: false,
            measuring: true,
            baseline: "base".into(),
            usage: Usage::Save,
            load: None,
            selection: Vec::new(),
            machine_output: false,
        };
        let (mut bench, mut filter, mut exact) = (false, None, false);
        let mut parser = lexopt::Parser::from_args(args);
        // criterion reports whatever is wrong with them.
        let value = |parser: &mut lexopt::Parser| {
            parser.value().unwrap_or_default().to_string_lossy().into_owned()
        };
        while let Ok(Some(arg)) = parser.next() {
            match arg {
                Long("bench") => bench = true,
                Long("test") => this.testing = true,
                Long("list") => this.measuring = false,
                Long("profile-time") => (this.measuring, _) = (false, value(&mut parser)),
                Short('s') | Long("save-baseline") => this.baseline = value(&mut parser),
                Short('b') | Long("baseline") => {
                    (this.usage, this.baseline) = (Usage::Compare, value(&mut parser));
                }
                Long("baseline-lenient") => {
                    (this.usage, this.baseline) = (Usage::CompareIfPresent, value(&mut parser));
                }
                Long("discard-baseline") => this.usage = Usage::Discard,
                Long("load-baseline") => this.load = Some(value(&mut parser)),
                Long("output-format") => this.machine_output = value(&mut parser) == "bencher",
                Long("ignored") => this.selection.push("--ignored".into()),
                Long("exact") => exact = true,
                Short('c') => drop(value(&mut parser)),
                Long(name) if WITH_VALUE.contains(&name) => drop(value(&mut parser)),
                Value(text) => filter = Some(text),
                _ => {}
            }
        }
        if let Some(filter) = filter {
            this.selection.extend(exact.then(|| "--exact".into()));
            this.selection.extend(["--".into(), filter]);
        }
        this.testing |= !bench;
        this.measuring &= !this.testing;
        this
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Args {
        Args::parse(line.split(' ').map(OsString::from))
    }

    #[test]
    fn every_spelling_of_a_baseline_is_read() {
        for line in ["--baseline main", "--baseline=main", "-b main", "-bmain", "-nb main"] {
            let args = parse(&format!("{line} --bench"));
            assert_eq!((&*args.baseline, args.usage), ("main", Usage::Compare), "{line}");
            assert!(args.measuring && args.selection.is_empty(), "{line}");
        }
    }

    #[test]
    fn the_value_of_an_option_is_no_filter() {
        assert!(parse("--sample-size 10 -c never --bench").selection.is_empty());
        assert_eq!(
            parse("--sample-size 10 blur --exact --bench").selection,
            ["--exact", "--", "blur"]
        );
    }

    #[test]
    fn only_a_real_run_measures() {
        for line in ["--bench --test", "--bench --list", "--bench --profile-time 1", "--nocapture"]
        {
            assert!(!parse(line).measuring, "{line}");
        }
    }
}
