//! A tuning report as text.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::mismatch::{Difference, Mismatch};
use super::rejection::{Overrun, Rejection};
use super::report::{CacheUse, Outcome, Report, Timing};
use crate::kernel::ErrorKind;
use crate::kernel::text::{adapter, list, plain_lines, time};
use crate::text::{Table, bytes, plain, wrap};

impl Display for Overrun {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (buffer, place, offset) = (plain(&self.buffer), plain(&self.place), self.offset);
        write!(f, "it writes past the end of `{buffer}`, first at `{place}` (byte {offset})")
    }
}

fn number(value: f64) -> String {
    // Seven figures or so are enough to show a difference, and are all that an f32 has.
    match value.fract() == 0.0 && value.abs() < 1e10 {
        true => value.to_string(),
        false => format!("{:?}", value as f32),
    }
}

impl Difference {
    fn describe(&self, f: &mut Formatter<'_>, place: impl Display) -> fmt::Result {
        match self.found {
            Some(found) => write!(f, "{place} is {}", number(found))?,
            None => write!(f, "{place} was never written")?,
        }
        self.expected.map_or(Ok(()), |expected| write!(f, ", expected {}", number(expected)))
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.describe(f, format_args!("[{}]", self.index))
    }
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.worst.describe(f, format_args!("`{}`", plain(&self.worst_place)))?;
        write!(f, "; {} of {} values differ", self.count, self.len)?;
        if self.unwritten > 0 {
            write!(f, " ({} never written)", self.unwritten)?;
        }
        if self.first_place != self.worst_place {
            write!(f, ", from `{}` on", plain(&self.first_place))?;
        }
        Ok(())
    }
}

const ANY_ORDER: &str = "if the order does not matter, use `Compare::unordered`";

impl Display for Rejection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => match error.kind() {
                ErrorKind::Compile => write!(f, "does not compile: {error}"),
                ErrorKind::Limit => write!(f, "exceeds a limit: {error}"),
                ErrorKind::Panic => write!(f, "panicked: {error}"),
                _ => write!(f, "cannot run: {error}"),
            },
            Self::Overrun(overrun) => write!(f, "overruns: {overrun}"),
            Self::Wrong(mismatch) if mismatch.reordered => {
                write!(f, "has the right elements in another order: {mismatch}; {ANY_ORDER}")
            }
            Self::Wrong(mismatch) => write!(f, "is wrong: {mismatch}"),
            Self::Varies(Mismatch { buffer, reordered: true, .. }) => {
                let buffer = plain(buffer);
                write!(f, "varies from run to run in the order of `{buffer}`; {ANY_ORDER}")
            }
            Self::Varies(Mismatch { worst_place, worst, .. }) => {
                let [one, other] = [worst.expected, worst.found]
                    .map(|value| value.map(number).unwrap_or_default());
                write!(
                    f,
                    "varies from run to run: `{}` was {one} and then {other}; look for a data race, \
                     or say what may vary with `Tuner::compare` or `compare_with`",
                    plain(worst_place)
                )
            }
            Self::Refused { output, reason } => {
                write!(f, "is wrong in `{}`: {}", plain(output), plain_lines(reason))
            }
            Self::StrayRead(mismatch) => {
                write!(
                    f,
                    "reads out of bounds or what was never written: with that poisoned, {mismatch}"
                )
            }
            Self::NotMeasured(reason) => {
                write!(f, "was not measured: {reason}; {}", reason.remedy())
            }
        }
    }
}

fn row(outcome: &Outcome, timing: &Timing, tied: bool) -> Vec<String> {
    let percent = |ratio: &f64| format!("{:+.1}%", (ratio - 1.0) * 100.0);
    let (low, high) = (timing.ratio_interval.start(), timing.ratio_interval.end());
    let is_base = *low == 1.0 && *high == 1.0;
    vec![
        format!("{}{}", if tied { "=" } else { "" }, timing.rank),
        plain(outcome.name()).into_owned(),
        time(timing.median),
        format!("{} to {}", time(*timing.interval.start()), time(*timing.interval.end())),
        if is_base { String::new() } else { percent(&timing.ratio) },
        if is_base { String::new() } else { format!("{} to {}", percent(low), percent(high)) },
        bytes(outcome.scratch_bytes()),
        match timing.repeats {
            1 => timing.samples.to_string(),
            repeats => format!("{} × {repeats}", timing.samples),
        },
        if timing.dropped_early { "dropped" } else { "" }.to_owned(),
    ]
}

/// Each set of resources that `of` gives, and the candidates that it gives it for.
fn by_resources<'o>(
    outcomes: impl Iterator<Item = &'o Outcome>,
    of: fn(&Outcome) -> &[String],
) -> impl Iterator<Item = (String, String)> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for outcome in outcomes.filter(|outcome| !of(outcome).is_empty()) {
        sets.entry(of(outcome)).or_default().push(outcome.name());
    }
    sets.into_iter().map(|(resources, names)| match names.len() {
        ..4 => (list(resources), list(names)),
        many => (list(resources), format!("{many} candidates")),
    })
}

impl Report {
    /// What was left unchecked of the results.
    fn gap(&self) -> Option<String> {
        if !self.uncompared.is_empty() {
            Some(format!("the values of {} were compared with nothing", list(&self.uncompared)))
        } else {
            let gap =
                "no output holds a result that could be compared, so doing nothing would pass";
            (!self.compared_any).then(|| gap.into())
        }
    }

    fn write_verdict(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f)?;
        let Some(winner) = self.winner() else {
            let any_passed = self.outcomes.iter().any(|outcome| outcome.rejection.is_none());
            let why = self.gap().filter(|_| any_passed).map(|gap| {
                let remedy = "give an `output` an `expect`, or a `reference` that changes it";
                format!("{gap}; {remedy}, or else call `trust_outputs`")
            });
            return wrap(
                f,
                "No winner: ",
                why.as_deref().unwrap_or("every candidate was rejected."),
            );
        };
        write!(f, "Winner: {}", plain(winner.name()))?;
        let tied = self.outcomes.iter().filter_map(Outcome::timing).filter(|t| t.rank == 1).count();
        match winner.timing() {
            Some(timing) if timing.ratio > 1.0 => {
                writeln!(f, " (of {tied} tied; it has less scratch than the fastest)")
            }
            _ if tied > 1 => writeln!(f, " (of {tied} tied)"),
            _ => writeln!(f),
        }
    }

    fn write_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut notes = Vec::new();
        if self.device.software {
            notes.push(
                "this driver runs on the CPU, so its ranking says little about a GPU".to_owned(),
            );
        }
        if let Some(gap) = self.gap().filter(|_| self.trusting) {
            notes.push(format!("the results were taken on trust: {gap}"));
        }
        let passed = || self.outcomes.iter().filter(|outcome| outcome.rejection.is_none());
        if passed().filter_map(Outcome::timing).any(|timing| timing.repeats > 1) {
            let step = time(self.clock_step);
            notes.push(format!(
                "the clock moves in steps of {step}, so each sample is the mean of several runs"
            ));
        }
        for outcome in passed() {
            if let Some(reason) = outcome.timing().and_then(|timing| timing.partial) {
                notes.push(format!("the time of `{}` may be partial: {reason}", outcome.name()));
            }
        }
        for (resources, who) in by_resources(passed(), |outcome| &outcome.foreign) {
            notes.push(format!(
                "what {who} wrote to {resources} was not compared; make it an `output` if it is a result"
            ));
        }
        for (resources, who) in by_resources(passed(), |outcome| &outcome.unguarded) {
            notes.push(format!("an overrun of {resources} by {who} would not be seen"));
        }
        if let CacheUse::NotStored(reason) = &self.cache {
            notes.push(format!("the choice was not cached: {reason}"));
        }
        notes.iter().try_for_each(|note| wrap(f, "note: ", note))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Tuning on {} ({})", adapter(&self.device.adapter), self.device.backend)?;
        match self.cache {
            CacheUse::Hit => {
                writeln!(f, ": the choice is from the cache, checked again but not timed")?
            }
            _ if self.timed_for.is_zero() => {
                writeln!(f, ": {} tried, none timed", self.outcomes.len())?
            }
            _ => {
                writeln!(f, ": {} tried, timed for {}", self.outcomes.len(), time(self.timed_for))?
            }
        }
        let timed: Vec<_> = self.outcomes.iter().filter_map(|o| Some((o, o.timing()?))).collect();
        let sharing = |rank| timed.iter().filter(|(_, timing)| timing.rank == rank).count();
        if !timed.is_empty() {
            let heading = "rank,candidate,median,95% interval,vs fastest,95% interval,scratch,runs";
            let mut table = Table::new(heading.split(',')).names(2);
            timed.iter().for_each(|(outcome, t)| table.row(row(outcome, t, sharing(t.rank) > 1)));
            writeln!(f)?;
            fmt::Display::fmt(&table, f)?;
        }
        let rejected = self.outcomes.iter().filter_map(|o| Some((o.name(), o.rejection()?)));
        for (index, (name, rejection)) in rejected.enumerate() {
            let heading = if index == 0 { "\nRejected:\n" } else { "" };
            let reason = rejection.to_string().replace('\n', "\n    ");
            writeln!(f, "{heading}  `{}` {reason}", plain(name))?;
        }
        self.write_verdict(f)?;
        self.write_notes(f)
    }
}
