//! A tuning report as text.

use std::fmt::{self, Display, Formatter};

use super::{CacheUse, Difference, Mismatch, Outcome, Overrun, Rejection, Report, Timing};
use crate::kernel::ErrorKind;
use crate::kernel::text::{bytes, list, time};
use crate::report::text::{columns, plain, wrap};

impl Display for Overrun {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { buffer, len, index, offset, count } = self;
        let buffer = plain(buffer);
        write!(
            f,
            "{count} written past the {len} elements of `{buffer}`, from index {index} (byte {offset})"
        )
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // What is not a whole number came from an f32 or f16, and has no more digits than that.
        let number = |value: f64| match value.fract() == 0.0 && value.abs() < 1e10 {
            true => value.to_string(),
            false => format!("{:?}", value as f32),
        };
        match self.found {
            Some(found) => write!(f, "[{}] is {}", self.index, number(found))?,
            None => write!(f, "[{}] was never written", self.index)?,
        }
        self.expected.map_or(Ok(()), |expected| write!(f, ", expected {}", number(expected)))
    }
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} elements of `{}` differ", self.count, self.len, plain(&self.buffer))?;
        if self.unwritten > 0 {
            write!(f, ", {} never written", self.unwritten)?;
        }
        let first: Vec<_> = self.first.iter().map(|difference| difference.index).collect();
        write!(f, "; worst error {:.1e}: {}; first at {first:?}", self.worst.error, self.worst)
    }
}

impl Display for Rejection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => match error.kind() {
                ErrorKind::Compile => write!(f, "does not compile: {error}"),
                ErrorKind::Limit => write!(f, "exceeds a limit: {error}"),
                _ => write!(f, "cannot run: {error}"),
            },
            Self::Overrun(overrun) => write!(f, "overruns: {overrun}"),
            Self::Wrong(mismatch) => write!(f, "is wrong: {mismatch}"),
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
        timing.samples.to_string(),
        if timing.dropped_early { "dropped" } else { "" }.to_owned(),
    ]
}

impl Report {
    fn write_notes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut notes = Vec::new();
        if self.device.software {
            notes.push(
                "this driver runs on the CPU, so its ranking says little about a GPU".to_owned(),
            );
        }
        if !self.uncompared.is_empty() {
            notes.push(format!(
                "the values of {} were compared with nothing",
                list(&self.uncompared)
            ));
        }
        let mut unguarded = std::collections::BTreeMap::<_, Vec<_>>::new();
        for outcome in self.outcomes.iter().filter(|outcome| outcome.rejection.is_none()) {
            if !outcome.unguarded.is_empty() {
                unguarded.entry(&outcome.unguarded).or_default().push(outcome.name());
            }
            if let Some(reason) = outcome.timing().and_then(|timing| timing.partial) {
                notes.push(format!("the time of `{}` may be partial: {reason}", outcome.name()));
            }
        }
        for (buffers, names) in unguarded {
            let who =
                if names.len() > 3 { format!("{} candidates", names.len()) } else { list(names) };
            notes.push(format!("an overrun of {} by {who} would not be seen", list(buffers)));
        }
        if let CacheUse::NotStored(reason) = &self.cache {
            notes.push(format!("the choice was not cached: {reason}"));
        }
        notes.iter().try_for_each(|note| wrap(f, "note: ", note))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Tuning on {} ({})", plain(&self.device.adapter), self.device.backend)?;
        match self.cache {
            CacheUse::Hit => {
                writeln!(f, ": the choice is from the cache, checked again but not timed")?
            }
            _ => {
                writeln!(f, ": {} tried, timed for {}", self.outcomes.len(), time(self.timed_for))?
            }
        }
        let timed: Vec<_> = self.outcomes.iter().filter_map(|o| Some((o, o.timing()?))).collect();
        let sharing = |rank| timed.iter().filter(|(_, timing)| timing.rank == rank).count();
        if !timed.is_empty() {
            let heading = "rank,candidate,median,95% interval,vs fastest,95% interval,scratch,runs";
            let mut rows = vec![heading.split(',').map(str::to_owned).collect()];
            rows.extend(timed.iter().map(|(outcome, t)| row(outcome, t, sharing(t.rank) > 1)));
            writeln!(f)?;
            columns(f, &rows, 2)?;
        }
        let rejected = self.outcomes.iter().filter_map(|o| Some((o.name(), o.rejection()?)));
        for (index, (name, rejection)) in rejected.enumerate() {
            let heading = if index == 0 { "\nRejected:\n" } else { "" };
            let reason = rejection.to_string().replace('\n', "\n    ");
            writeln!(f, "{heading}  `{}` {reason}", plain(name))?;
        }
        match (self.winner().map(|winner| plain(winner.name())), sharing(1)) {
            (None, _) => writeln!(f, "\nNo winner: every candidate was rejected.")?,
            (Some(name), ..2) => writeln!(f, "\nWinner: {name}")?,
            (Some(name), tied) => {
                writeln!(f, "\nWinner: {name} (of {tied} tied, by least scratch and then by time)")?
            }
        }
        self.write_notes(f)
    }
}
