//! Finds the count, and the line of a shader, that account for a change of work.

use std::collections::{HashMap, VecDeque};

use super::stored::{LineTotals, ShaderTotals};
use super::sums::{Sum, Tallied};
use crate::regression::lineup::LineupPlace;
use crate::regression::row::{Explanation, Row};
use crate::regression::series::Location;
use crate::regression::wording::number;
use crate::shader::work;
use crate::timeline::Metric;

/// Counts that say how often something ran. If one of them moved with the work, it is the cause.
const REPEATS: [Metric; 6] = [
    Metric::Passes,
    Metric::Draws,
    Metric::Dispatches,
    Metric::Copies,
    Metric::Instances,
    Metric::Invocations,
];

/// Gives each row whose work changed its explanation.
pub(in crate::regression) fn explain(
    rows: &mut [Row],
    lines: &[LineupPlace<'_>],
    all: &[Tallied<'_>],
) {
    let growths: Vec<_> = all.iter().map(|tallied| tallied.work().growth()).collect();
    // Children come last, so each row sees whether one of them has explained most of its change.
    for (index, line) in lines.iter().enumerate().rev() {
        if rows[index].explanation.is_none() {
            rows[index].explanation = explain_own(&all[index], growths[index]);
        }
        let Some(parent) = line.parent else { continue };
        let share = growths[index] / growths[parent];
        if share.is_finite() && share > 0.5 && rows[index].kind.is_pipeline() {
            let within = Some((rows[index].kind, rows[index].name().to_owned()));
            rows[parent].explanation =
                rows[index].explanation.clone().map(|own| Explanation { within, ..own });
        } else if share.is_finite() && share > 0.5 {
            rows[parent].explanation = rows[index].explanation.clone();
        }
    }
}

fn explain_own(tallied: &Tallied<'_>, growth: f64) -> Option<Explanation> {
    let nothing = Sum::default();
    let [was, is] = tallied.with_callees.each_ref().map(|sum| sum.as_ref().unwrap_or(&nothing));
    let sign = (growth != 0.0).then(|| growth.signum())?;

    let own_amount = |side: usize, metric| Some(tallied.own[side].as_ref()?.amounts.get(metric));
    let has_moved_with_work = |metric: Metric| {
        let (before, after) = (own_amount(0, metric).unwrap_or(0.0), own_amount(1, metric)?);
        let moved = before == 0.0 && after > 0.0
            || (after / before - 1.0) / (growth / was.terms.total()) > 0.5;
        moved.then_some((metric, before, after))
    };
    if let Some((metric, before, after)) = REPEATS.into_iter().find_map(has_moved_with_work) {
        let text = format!("{} went from {} to {}", metric.label(), number(before), number(after));
        return Some(Explanation { metric, text, line: None, within: None });
    }

    let moved = |metric: &Metric| sign * (is.terms.get(*metric) - was.terms.get(*metric));
    let metrics = was.terms.0.keys().chain(is.terms.0.keys()).copied();
    let metric = metrics.max_by(|a, b| moved(a).total_cmp(&moved(b)))?;
    let line = line_that_moved(tallied, metric, sign);
    let place = line.as_ref().map(|line| format!(" at {line}")).unwrap_or_default();
    let text = format!("{}{place}", work::cause(metric));
    Some(Explanation { metric, text, line, within: None })
}

/// The line at which the work of `metric` moved furthest in the direction of `sign`.
fn line_that_moved(tallied: &Tallied<'_>, metric: Metric, sign: f64) -> Option<Location> {
    let [was, is] = [tallied.stored[0]?, tallied.stored[1]?];
    let term = |line: &LineTotals, side: usize| {
        let metrics = line.totals.metrics();
        let term = work::terms(&metrics).find(|term| term.0 == metric);
        term.map_or(0.0, |term| term.1) / tallied.iterations[side] as f64
    };
    let mut moves = Vec::new();
    for shader in &is.shaders {
        let Some(old) = was.shaders.iter().find(|old| old.stage == shader.stage) else { continue };
        for (line, before) in shader.lines.iter().zip(counterparts(old, shader)) {
            let moved = sign * (term(line, 1) - before.map_or(0.0, |before| term(before, 0)));
            moves.push((moved, &shader.source, line.line));
        }
    }
    let (_, file, line) =
        moves.into_iter().filter(|one| one.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Location { file: file.clone(), line })
}

/// For each line of `is`, the line of `was` that it stands for.
///
/// Lines are paired by their text. Those that are left were edited, if both sides have equally many.
fn counterparts<'a>(was: &'a ShaderTotals, is: &ShaderTotals) -> Vec<Option<&'a LineTotals>> {
    let mut by_text: HashMap<_, VecDeque<_>> = HashMap::new();
    was.lines.iter().for_each(|line| by_text.entry(&line.text).or_default().push_back(line));
    let mut found: Vec<_> =
        is.lines.iter().map(|line| by_text.get_mut(&line.text)?.pop_front()).collect();
    let mut left: Vec<_> = by_text.into_values().flatten().collect();
    left.sort_by_key(|line| line.line);
    let unpaired: Vec<_> = found.iter_mut().filter(|slot| slot.is_none()).collect();
    if unpaired.len() == left.len() {
        unpaired.into_iter().zip(left).for_each(|(slot, line)| *slot = Some(line));
    }
    found
}
