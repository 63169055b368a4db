//! Decides what judges a benchmark, and gives each of its rows a verdict.

use super::baseline::Benchmark;
use super::by_time::TimeJudge;
use super::counts::explain::explain;
use super::counts::sums::{Tallied, add_up};
use super::counts::{verdicts, warnings};
use super::estimate::Design;
use super::gate::Gate;
use super::lineup::LineupPlace;
use super::notices::Notices;
use super::roof;
use super::row::{Basis, Row, Verdict};
use super::series::{RowKind, Series};

/// A benchmark in the baseline and now. One side may lack it.
type Sides<'a> = [Option<&'a Benchmark>; 2];

pub(super) struct Judge<'a> {
    pub gate: &'a Gate,
    design: Design,
    /// The chance that one row's interval misses.
    risk: f64,
    pub rows: Vec<Row>,
    pub notices: Notices,
}

impl<'a> Judge<'a> {
    pub fn new(gate: &'a Gate, design: Design, risk: f64) -> Self {
        Self { gate, design, risk, rows: Vec::new(), notices: Notices::default() }
    }

    pub fn benchmark(&mut self, sides: Sides<'_>, lines: &[LineupPlace<'_>]) {
        let Self { gate, design, risk, .. } = *self;
        let basis = gate.basis.unwrap_or_else(|| usual_basis(sides));
        // Times that judge nothing are shown, but what is wrong with them is no news.
        let mut ignored = Notices::default();
        let notices = if basis == Basis::Time { &mut self.notices } else { &mut ignored };
        let mut rows = TimeJudge { gate, design, risk, notices }.rows(sides, lines);
        rows.iter_mut().for_each(|row| row.judged_by = basis);

        if let (None, Basis::Work, [Some(_), Some(now)]) = (gate.basis, basis, sides)
            && !now.is_on_software()
            && rows[0].now.is_some()
        {
            let message = "the baseline has no times, so work judges; save a new one to judge time";
            self.notices.warnings.add(&now.name, message.into());
        }

        let all = add_up(lines, sides.map(|side| side?.counted_iterations()));
        self.report_missing_counts(sides, basis);
        let comparable = self.compare_devices(sides, basis, lines, &all);
        verdicts::fill_in(&mut rows, &all, comparable);
        if basis == Basis::Work {
            verdicts::judge_work(gate, sides, &mut rows, &all);
        } else {
            excuse_first_draws(&mut rows, sides[0], lines);
            rows.iter_mut().for_each(doubt_excused_iterations);
        }
        if comparable {
            explain(&mut rows, lines, &all);
            let name = &rows[0].benchmark;
            for message in warnings::vanished_work(&rows, lines, &all) {
                self.notices.warnings.add(name, message);
            }
            let unseen =
                (basis == Basis::Work).then(|| warnings::unseen_changes(&rows, lines, &all));
            unseen
                .into_iter()
                .flatten()
                .for_each(|message| self.notices.obstacles.add(name, message));
        }
        if let Some(now) = sides[1] {
            rows.iter_mut().zip(lines).for_each(|(row, line)| roof::place(row, now, line.is));
        }
        fold_lone_passes(&mut rows, lines);
        let commands = verdicts::command_rows(gate, &rows, lines, &all, comparable);
        self.rows.extend(rows.into_iter().chain(commands));
    }

    /// Counts that are missing stop a verdict on work, and change no verdict on time.
    fn report_missing_counts(&mut self, sides: Sides<'_>, basis: Basis) {
        let Some(now) = sides[1] else { return };
        let in_baseline = || Some(format!("in the baseline, {}", sides[0]?.why_no_counts()?));
        let Some(why) = now.why_no_counts().or_else(in_baseline) else { return };
        let any = |test: fn(&Benchmark) -> bool| sides.into_iter().flatten().any(test);
        let was_tried = any(|side| side.counting.is_some());
        let has_gpu_work = was_tried || any(|side| side.conditions.is_some());
        match basis {
            Basis::Work if has_gpu_work && sides[0].is_some() => {
                self.notices.refuse(
                    self.gate,
                    &now.name,
                    format!("its work cannot be judged: {why}"),
                );
            }
            Basis::Work if has_gpu_work => self.notices.warnings.add(&now.name, why),
            Basis::Time if was_tried => {
                self.notices.warnings.add(&now.name, format!("only its time is judged: {why}"));
            }
            _ => {}
        }
    }

    /// Whether both sides have counts that may be compared. Reports how their devices differ.
    fn compare_devices(
        &mut self,
        sides: Sides<'_>,
        basis: Basis,
        lines: &[LineupPlace<'_>],
        all: &[Tallied<'_>],
    ) -> bool {
        let counted = sides.map(|side| side.filter(|side| side.counted_iterations().is_some()));
        let [Some(was), Some(is)] = counted else { return false };
        let conditions = was.conditions.as_ref().zip(is.conditions.as_ref());
        let mut mismatches =
            conditions.map_or(Vec::new(), |(was, is)| was.mismatches(is, Basis::Work));
        match warnings::other_kernels([was, is], lines, all) {
            Some(other) if other.are_replaced && basis == Basis::Work => {
                mismatches.push(other.message)
            }
            Some(other) => self.notices.warnings.add(&is.name, other.message),
            None => {}
        }
        match basis {
            Basis::Work => self.notices.accept(self.gate, &is.name, &mismatches),
            // The comparison of times has reported these.
            Basis::Time => mismatches.is_empty() || self.gate.allow_mismatch,
        }
    }
}

/// Work judges on a software driver, and where a side was not timed. Against a baseline from before
/// counts existed, time judges as it did then.
fn usual_basis(sides: Sides<'_>) -> Basis {
    let sides = || sides.into_iter().flatten();
    let is_untimed = sides().any(|side| side.counting.as_ref().is_some_and(|run| run.is_untimed));
    let on_software = sides().all(|side| side.is_on_software() && side.counting.is_some());
    if is_untimed || on_software { Basis::Work } else { Basis::Time }
}

/// Versions 1 and 2 have no rows for draws, so those of a pass that they have are not new.
fn excuse_first_draws(rows: &mut [Row], was: Option<&Benchmark>, lines: &[LineupPlace<'_>]) {
    let knows_draws = |was: &Benchmark| was.series.iter().any(|series| series.shader.is_some());
    if was.is_none_or(knows_draws) {
        return;
    }
    for (row, line) in rows.iter_mut().zip(lines) {
        let is_in_old_pass = line.parent.is_some_and(|parent| lines[parent].was.is_some());
        if row.kind == RowKind::Draw && row.verdict == Verdict::New && is_in_old_pass {
            row.verdict = Verdict::Measured;
        }
    }
}

/// Slow iterations may be a neighbour's doing, but not if the row's work grew as well.
fn doubt_excused_iterations(row: &mut Row) {
    let growth = row.work.and_then(|work| work.change).zip(row.threshold_percent);
    let has_grown =
        growth.is_some_and(|(change, limit)| change.verdict(limit) == Verdict::Regressed);
    if row.has_excused_iterations && has_grown {
        row.verdict = Verdict::Inconclusive;
        row.notes.push("its work grew, so the slow iterations are probably the code's".into());
    }
}

/// Marks each unlabelled pass that is all there is to the row above it.
fn fold_lone_passes(rows: &mut [Row], lines: &[LineupPlace<'_>]) {
    for (index, line) in lines.iter().enumerate() {
        let Some(parent) = line.parent else { continue };
        let (row, above) = (&rows[index], &rows[parent]);
        let samples = |line: &LineupPlace<'_>| {
            [line.was, line.is].map(|side| side.map(|series: &Series| series.samples_ns.clone()))
        };
        let work = |row: &Row| row.work.map(|work| (work.baseline, work.now));
        let is_all = if row.is_timed() {
            samples(line) == samples(&lines[parent])
        } else {
            work(row) == work(above)
        };
        rows[index].folded = row.is_unlabelled_pass()
            && is_all
            && (row.verdict, row.threshold_percent) == (above.verdict, above.threshold_percent);
    }
}
