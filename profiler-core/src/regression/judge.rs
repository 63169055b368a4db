//! Gives each row of a benchmark its verdict.

use std::collections::HashMap;

use super::baseline::Benchmark;
use super::estimate::{Design, Pair, Run};
use super::gate::Gate;
use super::lineup::Line;
use super::report::{Change, Row, Verdict};
use super::series::Series;
use super::stats::MIN_SAMPLES;
use super::wording::signed_percent;
use super::{launch, rare, timing};

/// A row is flagged where one step of the timer is more than this share of its time.
const COARSE: f64 = 0.02;

/// A reference that moved by more than this factor, and more than the threshold, judges nothing.
const MAX_CLOCK_FACTOR: f64 = 1.5;

/// Messages about benchmarks, each given once however many it concerns.
#[derive(Default)]
pub(super) struct Messages(HashMap<String, (usize, Vec<String>)>);

impl Messages {
    pub fn add(&mut self, benchmark: &str, message: String) {
        let order = self.0.len();
        self.0.entry(message).or_insert((order, Vec::new())).1.push(benchmark.to_owned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_lines(self) -> Vec<String> {
        let mut messages: Vec<_> = self.0.into_iter().collect();
        messages.sort_by_key(|(_, (order, _))| *order);
        let line = |(message, (_, names)): (String, (usize, Vec<String>))| match names.len() {
            ..=3 => format!("{}: {message}", names.join(", ")),
            count => format!("{} and {} more: {message}", names[0], count - 1),
        };
        messages.into_iter().map(line).collect()
    }
}

pub(super) struct Judge<'a> {
    pub gate: &'a Gate,
    design: Design,
    /// The chance that one row's interval misses.
    risk: f64,
    pub rows: Vec<Row>,
    pub obstacles: Messages,
    pub warnings: Messages,
}

impl<'a> Judge<'a> {
    pub fn new(gate: &'a Gate, design: Design, risk: f64) -> Self {
        let (obstacles, warnings) = Default::default();
        Self { gate, design, risk, rows: Vec::new(), obstacles, warnings }
    }

    pub fn benchmark(
        &mut self,
        was: Option<&Benchmark>,
        is: Option<&Benchmark>,
        lines: Vec<Line<'_>>,
    ) {
        let Some(Benchmark { target, name, reference_ns, .. }) = is.or(was) else { return };
        let (before, after) = (was.map(Run::new), is.map(Run::new));
        let design = self.design;
        let pair = before.as_ref().zip(after.as_ref());
        let pair = pair.map(|(before, after)| Pair { before, after, design });
        let pair = pair.filter(|pair| self.comparable(name, pair));
        let (left_out, all) = (after.as_ref().map_or(0, Run::unsteady), reference_ns.len());
        if left_out * 10 > all {
            let what = speed_of(is);
            let message =
                format!("{what} changed during the run; {left_out} of {all} samples were left out");
            self.warnings.add(name, message);
        }
        let timings = [was, is].map(|side| Some(side?.conditions.as_ref()?.timing));
        let retimed = match timings {
            [Some(was), Some(is)] if !self.gate.allow_mismatch => timing::changes(&lines, was, is),
            _ => vec![None; lines.len()],
        };

        let mut rows = Vec::new();
        for (line, retimed) in lines.iter().zip(&retimed) {
            let (was, is) = (before.as_ref().zip(line.was), after.as_ref().zip(line.is));
            let mut row = Row {
                target: target.clone(),
                benchmark: name.clone(),
                threshold_percent: self.gate.threshold_for(name, &[&line.path, &line.bare_path]),
                bare_path: line.bare_path.clone(),
                path: line.path.clone(),
                kind: line.series.kind,
                location: line.series.location.clone(),
                baseline: was.and_then(|(run, series)| run.figure(series)),
                now: is.and_then(|(run, series)| run.figure(series)),
                change: None,
                roof: None,
                verdict: Verdict::Inconclusive,
                notes: is.map(|(run, series)| caveats(run, series)).unwrap_or_default(),
                folded: false,
                within_launch_noise: false,
            };
            match retimed {
                Some(reason) if row.now.is_some() || is.is_none() => row.notes.push(reason.clone()),
                _ => self.decide(&mut row, line, pair.as_ref()),
            }
            if let (Some((run, series)), Some(now)) = (is, &row.now) {
                let conditions = run.benchmark.conditions.as_ref();
                row.roof =
                    conditions.and_then(|conditions| conditions.roof(series, now.nanoseconds));
                row.notes.extend(row.roof.and_then(|roof| roof.note()).map(String::from));
            }
            rows.push(row);
        }
        launch::doubt_short_passes(&mut rows);
        fold_lone_passes(&mut rows, &lines);

        if has_half_a_comparison(&rows[0]) {
            self.obstacles.add(name, format!("not measured: {}", rows[0].notes[0]));
        } else if let Some(reason) = &retimed[0]
            && pair.is_some()
            && rows[0].threshold_percent.is_some()
            && rows.iter().all(|row| row.change.is_none())
        {
            self.obstacles.add(name, reason.clone());
        }
        self.rows.append(&mut rows);
    }

    fn decide(&self, row: &mut Row, line: &Line<'_>, pair: Option<&Pair<'_>>) {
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
        row.verdict = verdict(comparison.change, threshold);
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
            let note = "a few slow iterations were taken for interruptions; if they are the code's, \
                        measure for longer";
            row.notes.push(note.into());
        }
    }

    /// Whether the two runs may be compared. Reports how their conditions differ.
    fn comparable(&mut self, name: &str, pair: &Pair<'_>) -> bool {
        let conditions = [pair.before, pair.after].map(|run| run.benchmark.conditions.as_ref());
        let [Some(was), Some(is)] = conditions else { return true };
        let mismatches = was.mismatches(is).join(", ");
        if mismatches.is_empty() {
            if was.driver != is.driver {
                let message = format!("the driver was `{}` and is now `{}`", was.driver, is.driver);
                self.warnings.add(name, message);
            }
        } else if self.gate.allow_mismatch {
            self.warnings.add(name, format!("compared although {mismatches}"));
        } else {
            let remedy = "save a new baseline, or set GPU_PROFILE_ALLOW_MISMATCH=1";
            self.refuse(name, format!("baseline refused: {mismatches}; {remedy}"));
            return false;
        }

        let clock = pair.clock_shift();
        if clock.is_none() && self.design == Design::Separate {
            let message = "no reference kernel to compare, so a change of the GPU's clock speed \
                           would look like a change of the code";
            self.warnings.add(name, message.into());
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
                self.refuse(name, format!("{what} ({moved}); {remedy}"));
                return false;
            } else if 100.0 * shift.abs() > self.gate.threshold.min(1.0) / 2.0 {
                let what =
                    format!("{} differs from the baseline's", speed_of(Some(pair.after.benchmark)));
                self.warnings.add(name, format!("{what} ({moved}); the intervals allow for that"));
            }
        }
        true
    }

    /// A benchmark that the gate leaves out cannot stand in its way.
    fn refuse(&mut self, name: &str, message: String) {
        let gated = self.gate.threshold_for(name, &[]).is_some();
        if gated { &mut self.obstacles } else { &mut self.warnings }.add(name, message);
    }
}

/// What the reference kernel's time follows.
fn speed_of(benchmark: Option<&Benchmark>) -> &'static str {
    let conditions = benchmark.and_then(|benchmark| benchmark.conditions.as_ref());
    if conditions.is_some_and(|c| c.software) {
        "the machine's load"
    } else {
        "the GPU's clock or load"
    }
}

fn verdict(change: Change, threshold: f64) -> Verdict {
    match change.interval {
        (low, _) if low > threshold => Verdict::Regressed,
        (_, high) if high < -threshold => Verdict::Improved,
        (low, high) if low >= -threshold && high <= threshold => Verdict::Unchanged,
        _ => Verdict::Inconclusive,
    }
}

/// A gated row with a time on one side only, where a regression could hide.
pub(super) fn has_half_a_comparison(row: &Row) -> bool {
    row.verdict == Verdict::NotMeasured
        && row.threshold_percent.is_some()
        && row.baseline.is_some() != row.now.is_some()
}

/// Marks each unlabelled pass that is all there is to the row above it.
fn fold_lone_passes(rows: &mut [Row], lines: &[Line<'_>]) {
    for (index, line) in lines.iter().enumerate() {
        let Some(parent) = line.parent else { continue };
        let samples = |side: Option<&Series>| side.map(|series| series.samples_ns.clone());
        rows[index].folded = rows[index].is_unlabelled_pass()
            && rows[index].verdict == rows[parent].verdict
            && rows[index].threshold_percent == rows[parent].threshold_percent
            && samples(line.was) == samples(lines[parent].was)
            && samples(line.is) == samples(lines[parent].is);
    }
}

fn caveats(run: &Run<'_>, series: &Series) -> Vec<String> {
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
