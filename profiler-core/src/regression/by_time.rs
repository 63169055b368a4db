//! Gives each row of a benchmark its times, and the verdict on them.

use super::baseline::Benchmark;
use super::estimate::{Design, Pair, Sampled};
use super::gate::Gate;
use super::lineup::LineupPlace;
use super::notices::Notices;
use super::row::{Basis, Row, Verdict};
use super::series::Series;
use super::stats::MIN_SAMPLES;
use super::wording::signed_percent;
use super::{launch, rare, timing};

/// A row is flagged where one step of the timer is more than this share of its time.
const COARSE: f64 = 0.02;

/// A reference that moved by more than this factor, and more than the threshold, judges nothing.
const MAX_CLOCK_FACTOR: f64 = 1.5;

pub(super) struct TimeJudge<'a> {
    pub gate: &'a Gate,
    pub design: Design,
    /// The chance that one row's interval misses.
    pub risk: f64,
    pub notices: &'a mut Notices,
}

impl TimeJudge<'_> {
    /// A row for each of `lines`, with its times and the verdict on them.
    pub fn rows(
        &mut self,
        [was, is]: [Option<&Benchmark>; 2],
        lines: &[LineupPlace<'_>],
    ) -> Vec<Row> {
        let Some(Benchmark { target, name, reference_ns, .. }) = is.or(was) else {
            return Vec::new();
        };
        let (before, after) = (was.map(Sampled::new), is.map(Sampled::new));
        let design = self.design;
        let pair = before.as_ref().zip(after.as_ref());
        let pair = pair.map(|(before, after)| Pair { before, after, design });
        let pair = pair.filter(|pair| self.comparable(name, pair));
        let (left_out, all) = (after.as_ref().map_or(0, Sampled::unsteady), reference_ns.len());
        if left_out * 10 > all {
            let what = speed_of(is);
            let message =
                format!("{what} changed during the run; {left_out} of {all} samples were left out");
            self.notices.warnings.add(name, message);
        }
        for (side, benchmark) in [("in the baseline: ", was), ("", is)] {
            for note in benchmark.iter().flat_map(|benchmark| &benchmark.notes) {
                self.notices.warnings.add(name, format!("{side}{note}"));
            }
        }
        let timings = [was, is].map(|side| Some(side?.conditions.as_ref()?.timing));
        let retimed = match timings {
            [Some(was), Some(is)] if !self.gate.allow_mismatch => timing::changes(lines, was, is),
            _ => vec![None; lines.len()],
        };

        let mut rows = Vec::new();
        for (line, retimed) in lines.iter().zip(&retimed) {
            let (was, is) = (before.as_ref().zip(line.was), after.as_ref().zip(line.is));
            let mut row = Row {
                threshold_percent: self.gate.threshold_for(name, &[&line.path, &line.bare_path]),
                bare_path: line.bare_path.clone(),
                location: line.series.location.clone(),
                baseline: was.and_then(|(run, series)| run.figure(series)),
                now: is.and_then(|(run, series)| run.figure(series)),
                notes: is.map(|(run, series)| caveats(run, series)).unwrap_or_default(),
                ..Row::new(target, name, line.series.kind, line.path.clone())
            };
            match retimed {
                Some(reason) if row.now.is_some() || is.is_none() => row.notes.push(reason.clone()),
                _ => self.decide(&mut row, line, pair.as_ref()),
            }
            rows.push(row);
        }
        launch::doubt_short_passes(&mut rows);

        if has_half_a_comparison(&rows[0]) {
            self.notices.obstacles.add(name, format!("not measured: {}", rows[0].notes[0]));
        } else if let Some(reason) = &retimed[0]
            && pair.is_some()
            && rows[0].threshold_percent.is_some()
            && rows.iter().all(|row| row.change.is_none())
        {
            self.notices.obstacles.add(name, reason.clone());
        }
        rows
    }

    fn decide(&self, row: &mut Row, line: &LineupPlace<'_>, pair: Option<&Pair<'_>>) {
        let why =
            |series: &Series| series.not_measured.clone().unwrap_or("it has no samples".into());
        match (line.was, line.is) {
            (_, None) => row.verdict = Verdict::Removed,
            (_, Some(is)) if row.now.is_none() => {
                row.verdict = Verdict::NotMeasured;
                row.notes.insert(0, why(is));
            }
            (None, _) => row.verdict = Verdict::New,
            (Some(was), _) if row.baseline.is_none() => {
                row.verdict = Verdict::NotMeasured;
                row.notes.insert(0, format!("in the baseline, {}", why(was)));
            }
            (Some(was), Some(is)) => {
                if let Some(pair) = pair {
                    self.compare(row, was, is, pair);
                }
            }
        }
    }

    fn compare(&self, row: &mut Row, was: &Series, is: &Series, pair: &Pair<'_>) {
        let Some(comparison) = pair.compare(was, is, self.risk) else {
            return row.notes.push(format!("fewer than {MIN_SAMPLES} samples; measure for longer"));
        };
        let threshold = row.threshold_percent.unwrap_or(self.gate.threshold);
        row.verdict = comparison.change.verdict(threshold);
        (row.baseline, row.now) = (Some(comparison.baseline), Some(comparison.now));
        row.change = Some(comparison.change);
        if comparison.by_means {
            let note = "the code makes some iterations slower than others, so the times are means";
            return row.notes.push(note.into());
        }

        // The typical times pass, but what they leave out may have grown.
        let grown = rare::excess(is).unwrap_or(0.0) - rare::excess(was).unwrap_or(0.0);
        // Slow iterations that are the benchmark's own lie in some row, so none is excused.
        let has_rare_cost = pair.after.is_uneven(&pair.after.benchmark.series[0]);
        let excused = if has_rare_cost { 0.0 } else { pair.after.interrupted(is) };
        let hidden = 100.0 * (grown - excused).exp_m1();
        if row.verdict == Verdict::Regressed
            || hidden + comparison.change.percent <= threshold
            || hidden < threshold / 2.0
        {
            return;
        }
        if pair.after.has_own_excess(is) {
            row.verdict = Verdict::Inconclusive;
            let note = "slow iterations add more than the threshold, and only two runs of this \
                        release's benches can tell a new cost from an old one or from a neighbour";
            row.notes.push(note.into());
        } else if has_rare_cost {
            row.verdict = Verdict::Inconclusive;
            let note = "the code makes some of the benchmark's iterations slow, and the slow ones \
                        here may be those; measure for longer, with no other process on the GPU";
            row.notes.push(note.into());
        } else {
            row.has_excused_iterations = true;
            let note = "a few slow iterations were taken for interruptions; if they are the code's, \
                        measure for longer";
            row.notes.push(note.into());
        }
    }

    /// Whether the two runs may be compared. Reports how their conditions differ.
    fn comparable(&mut self, name: &str, pair: &Pair<'_>) -> bool {
        let conditions = [pair.before, pair.after].map(|run| run.benchmark.conditions.as_ref());
        let [Some(was), Some(is)] = conditions else { return true };
        let mismatches = was.mismatches(is, Basis::Time);
        if !self.notices.accept(self.gate, name, &mismatches) {
            return false;
        }
        if mismatches.is_empty() && was.driver != is.driver {
            let message = format!("the driver was `{}` and is now `{}`", was.driver, is.driver);
            self.notices.warnings.add(name, message);
        }

        let clock = pair.clock_shift();
        if clock.is_none() && self.design == Design::Separate {
            let message = "no reference kernel to compare, so a change of the GPU's clock speed \
                           would look like a change of the code";
            self.notices.warnings.add(name, message.into());
        }
        let threshold = self.gate.threshold_for(name, &[]).unwrap_or(self.gate.threshold);
        let limit = MAX_CLOCK_FACTOR.max(1.0 + threshold / 100.0).ln();
        for (what, shift) in
            [("reference kernel", clock), ("memory reference", pair.memory_shift())]
        {
            let shift = shift.unwrap_or(0.0);
            let moved = format!("{what} {}", signed_percent(100.0 * shift.exp_m1()));
            if shift.abs() > limit {
                let remedy = "run both again when it is quiet, or use `cargo gpu-profile against`";
                let what = speed_of(Some(pair.after.benchmark));
                let what = format!("{what} is too far from the baseline's to judge");
                self.notices.refuse(self.gate, name, format!("{what} ({moved}); {remedy}"));
                return false;
            } else if 100.0 * shift.abs() > self.gate.threshold.min(1.0) / 2.0 {
                let what =
                    format!("{} differs from the baseline's", speed_of(Some(pair.after.benchmark)));
                self.notices
                    .warnings
                    .add(name, format!("{what} ({moved}); the intervals allow for that"));
            }
        }
        true
    }
}

/// What the reference kernel's time follows.
fn speed_of(benchmark: Option<&Benchmark>) -> &'static str {
    match benchmark {
        Some(benchmark) if benchmark.is_on_software() => "the machine's load",
        _ => "the GPU's clock or load",
    }
}

/// A gated row with a time on one side only, where a regression could hide.
pub(super) fn has_half_a_comparison(row: &Row) -> bool {
    row.verdict == Verdict::NotMeasured
        && row.is_timed()
        && row.threshold_percent.is_some()
        && row.baseline.is_some() != row.now.is_some()
}

fn caveats(run: &Sampled<'_>, series: &Series) -> Vec<String> {
    let mut notes = Vec::new();
    if series.not_measured.is_some() {
        return notes;
    }
    if run.coarseness(series).is_some_and(|share| share > COARSE) {
        notes.push("near the resolution of the GPU's timer; put more work in one pass".into());
    }
    if series.lost > 0 {
        notes.push(format!("{} iterations lost their timestamps and were left out", series.lost));
    }
    notes.extend(series.partial.iter().map(|why| format!("may be incomplete: {why}")));
    notes
}
