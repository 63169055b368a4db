//! Lines two runs up row by row, and judges each row and the whole.

use std::collections::HashMap;

use super::baseline::{Baseline, Benchmark, Series};
use super::estimate::{Design, Pair, RISK, Run};
use super::stats::MIN_SAMPLES;
use super::{Change, Gate, Outcome, Report, Row, Verdict, blame, gate, launch, render};

/// A row is flagged where one step of the timer is more than this share of its time.
const COARSE: f64 = 0.02;

impl Gate {
    /// Compares `now` with `baseline`.
    #[must_use]
    pub fn judge(&self, baseline: &Baseline, now: &Baseline) -> Report {
        self.judge_as(baseline, now, Design::Separate)
    }

    pub(super) fn judge_as(&self, baseline: &Baseline, now: &Baseline, design: Design) -> Report {
        let present = now.benchmarks.iter().map(|is| (baseline.find(is), Some(is)));
        let removed = baseline.benchmarks.iter().filter(|was| now.find(was).is_none());
        let tables: Vec<_> = present
            .chain(removed.map(|was| (Some(was), None)))
            .map(|(was, is)| (was, is, line_up(was, is)))
            .collect();
        let lines = tables.iter().flat_map(|table| &table.2);
        let compared = lines.filter(|line| line.was.is_some() && line.is.is_some()).count();

        let mut judge = Judge {
            gate: self,
            design,
            // Bonferroni's rule, which holds however the rows depend on each other.
            risk: RISK / compared.max(1) as f64,
            rows: Vec::new(),
            obstacles: Findings::default(),
            warnings: Findings::default(),
        };
        for (was, is, lines) in tables {
            judge.benchmark(was, is, lines);
        }
        judge.conclude(baseline, now)
    }
}

/// One place in the call tree of either run.
struct Line<'a> {
    path: Vec<String>,
    was: Option<&'a Series>,
    is: Option<&'a Series>,
}

/// The union of two call trees, depth first.
fn line_up<'a>(was: Option<&'a Benchmark>, is: Option<&'a Benchmark>) -> Vec<Line<'a>> {
    let sides = [was, is].map(|side| side.map_or(&[][..], |benchmark| &benchmark.series));
    let children = |side: usize, parent: Option<usize>| {
        let series = sides[side].iter().enumerate();
        series.filter(move |(_, series)| parent.is_some() && series.parent == parent)
    };
    let mut lines = Vec::new();
    let mut stack = vec![(Vec::new(), was.map(|_| 0), is.map(|_| 0))];
    while let Some((path, was, is)) = stack.pop() {
        let beneath = |series: &Series| [&path[..], std::slice::from_ref(&series.name)].concat();
        let mut old: HashMap<_, _> =
            children(0, was).map(|(i, s)| ((s.kind, &s.name), i)).collect();
        let mut next: Vec<_> = children(1, is)
            .map(|(index, s)| (beneath(s), old.remove(&(s.kind, &s.name)), Some(index)))
            .collect();
        let gone = children(0, was).filter(|(_, s)| old.contains_key(&(s.kind, &s.name)));
        next.extend(gone.map(|(index, series)| (beneath(series), Some(index), None)));
        stack.extend(next.into_iter().rev());
        lines.push(Line { path, was: was.map(|i| &sides[0][i]), is: is.map(|i| &sides[1][i]) });
    }
    lines
}

/// Messages about benchmarks, each given once however many it concerns.
#[derive(Default)]
struct Findings(Vec<(String, Vec<String>)>);

impl Findings {
    fn add(&mut self, benchmark: &str, message: String) {
        match self.0.iter_mut().find(|finding| finding.0 == message) {
            Some(finding) => finding.1.push(benchmark.to_owned()),
            None => self.0.push((message, vec![benchmark.to_owned()])),
        }
    }

    fn into_lines(self) -> Vec<String> {
        let line = |(message, names): (String, Vec<String>)| match names.len() {
            ..=3 => format!("{}: {message}", names.join(", ")),
            count => format!("{} and {} more: {message}", names[0], count - 1),
        };
        self.0.into_iter().map(line).collect()
    }
}

struct Judge<'a> {
    gate: &'a Gate,
    design: Design,
    risk: f64,
    rows: Vec<Row>,
    obstacles: Findings,
    warnings: Findings,
}

impl Judge<'_> {
    fn benchmark(&mut self, was: Option<&Benchmark>, is: Option<&Benchmark>, lines: Vec<Line<'_>>) {
        let Some(Benchmark { target, name, .. }) = is.or(was) else { return };
        let (before, after) = (was.map(Run::new), is.map(Run::new));
        let design = self.design;
        let pair = before.as_ref().zip(after.as_ref());
        let pair = pair.map(|(before, after)| Pair { before, after, design });
        let pair = pair.filter(|pair| self.comparable(name, pair));
        if let Some(run) = after.as_ref().filter(|run| run.unsteady() * 10 > samples_of(run)) {
            let (left_out, all) = (run.unsteady(), samples_of(run));
            let message = format!(
                "the GPU's clock changed during the run; {left_out} of {all} samples were left out"
            );
            self.warnings.add(name, message);
        }

        let first = self.rows.len();
        for Line { path, was, is } in lines {
            let Some(series) = is.or(was) else { continue };
            let mut row = Row {
                target: target.clone(),
                benchmark: name.clone(),
                threshold_percent: self.gate.threshold_for(name, &path),
                path,
                kind: series.kind,
                location: series.location.clone(),
                baseline: before.as_ref().zip(was).and_then(|(run, series)| run.figure(series)),
                now: after.as_ref().zip(is).and_then(|(run, series)| run.figure(series)),
                change: None,
                verdict: Verdict::Inconclusive,
                notes: after.as_ref().zip(is).map(|(run, is)| caveats(run, is)).unwrap_or_default(),
            };
            self.decide(&mut row, was, is, pair.as_ref());
            self.rows.push(row);
        }
        launch::doubt_short_passes(&mut self.rows[first..]);
    }

    fn decide(
        &mut self,
        row: &mut Row,
        was: Option<&Series>,
        is: Option<&Series>,
        pair: Option<&Pair<'_>>,
    ) {
        let why =
            |series: &Series| series.not_measured.clone().unwrap_or("it has no samples".into());
        match (was, is) {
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
                let Some(pair) = pair else { return };
                row.change = pair.change(was, is, self.risk);
                match row.change {
                    Some(change) => {
                        row.verdict =
                            verdict(change, row.threshold_percent.unwrap_or(self.gate.threshold));
                    }
                    None => row
                        .notes
                        .push(format!("fewer than {MIN_SAMPLES} samples; measure for longer")),
                }
            }
        }
        if row.path.is_empty() && has_half_a_comparison(row) {
            let message = format!("not measured: {}", row.notes[0]);
            self.obstacles.add(&row.benchmark, message);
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
            self.obstacles.add(name, format!("baseline refused: {mismatches}; {remedy}"));
            return false;
        }

        let clock = pair.clock_shift();
        if clock.is_none() && self.design == Design::Separate {
            let message = "no reference kernel to compare, so a change of the GPU's clock speed \
                           would look like a change of the code";
            self.warnings.add(name, message.into());
        }
        for (what, shift) in
            [("reference kernel", clock), ("memory reference", pair.memory_shift())]
        {
            let percent = 100.0 * shift.unwrap_or(0.0).exp_m1();
            if percent.abs() > self.gate.threshold.min(1.0) / 2.0 {
                let message = format!(
                    "the GPU's clock state differs from the baseline's ({what} {}); the intervals \
                     allow for that",
                    render::percent(percent)
                );
                self.warnings.add(name, message);
            }
        }
        true
    }

    fn conclude(self, baseline: &Baseline, now: &Baseline) -> Report {
        let Self { gate, rows, .. } = self;
        let gated = || rows.iter().filter(|row| row.threshold_percent.is_some());
        let regressed = gated().any(|row| row.verdict == Verdict::Regressed);
        let open = gated()
            .filter(|row| row.verdict == Verdict::Inconclusive || has_half_a_comparison(row))
            .count();
        let compared = gated().any(|row| row.change.is_some());
        let unused: Vec<_> = (gate.overrides.iter().map(|entry| &entry.0))
            .filter(|pattern| {
                !rows.iter().any(|row| gate::applies(pattern, &row.benchmark, &row.path))
            })
            .collect();

        let mut report = Report {
            outcome: if regressed { Outcome::Regressed } else { Outcome::Clean },
            context: context(baseline, now, self.design),
            obstacles: Vec::new(),
            warnings: self.warnings.into_lines(),
            causes: blame::causes(&rows),
            rows,
            gated: true,
        };
        self.obstacles.into_lines().into_iter().for_each(|line| report.obstruct(line));
        for pattern in unused {
            report.warn(format!("the gate's pattern `{pattern}` matches no row"));
        }
        if compared && open > 0 {
            let rows = if open == 1 { "1 row is".into() } else { format!("{open} rows are") };
            let message =
                format!("{rows} inconclusive; measure for longer, or raise the threshold");
            if gate.strict {
                report.obstruct(format!("the gate is strict and {message}"));
            } else {
                report.warn(message);
            }
        }
        if !compared && report.obstacles.is_empty() {
            let why = if now.benchmarks.is_empty() {
                "no benchmark ran; check the filter, and name the target with `--bench`"
            } else if baseline.benchmarks.is_empty() {
                "there is no baseline for these benchmarks; save one with `--save-baseline`"
            } else if now.benchmarks.iter().all(|benchmark| baseline.find(benchmark).is_none()) {
                "the two runs have no benchmark of the same bench target and name"
            } else {
                "no gated row has enough samples in both runs"
            };
            report.obstruct(format!("nothing was compared: {why}"));
        }
        report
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
fn has_half_a_comparison(row: &Row) -> bool {
    row.verdict == Verdict::NotMeasured
        && row.threshold_percent.is_some()
        && row.baseline.is_some() != row.now.is_some()
}

fn samples_of(run: &Run<'_>) -> usize {
    run.benchmark.reference_ns.len()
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

fn context(baseline: &Baseline, now: &Baseline, design: Design) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |line: String| {
        if !lines.contains(&line) {
            lines.push(line);
        }
    };
    for c in now.benchmarks.iter().filter_map(|benchmark| benchmark.conditions.as_ref()) {
        let software =
            if c.software { ", a software driver: its times say little about a GPU" } else { "" };
        add(format!("{} ({}, wgpu {}){software}", c.adapter, c.backend, c.wgpu_version));
    }
    for (side, run) in [("baseline", baseline), ("now", now)] {
        for commit in run.benchmarks.iter().filter_map(|benchmark| benchmark.commit.as_ref()) {
            let short: String = commit.chars().take(10).collect();
            let dirty = if commit.ends_with("-dirty") { " with changes" } else { "" };
            add(format!("{side}: {short}{dirty}"));
        }
    }
    if design == Design::Paired {
        add("batches alternated".into());
    }
    lines
}
