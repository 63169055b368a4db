//! Finds the rows whose times mean something else than they did in the baseline.

use super::conditions::Stamped;
use super::lineup::LineupPlace;
use super::series::{RowKind, Series};
use crate::timeline::quantile::median;

/// For each line, why its two times cannot be compared, if they cannot.
pub(super) fn changes(lines: &[LineupPlace<'_>], was: Stamped, is: Stamped) -> Vec<Option<String>> {
    let same = if was == is { vec![true; lines.len()] } else { same_work(lines, was, is) };
    let reason = |(line, same): (&LineupPlace<'_>, bool)| {
        let ways = match line.was.zip(line.is).map(|(a, b)| [a.each_dispatch, b.each_dispatch]) {
            _ if !same => [was.describe(), is.describe()],
            Some(ways) if ways[0] != ways[1] => {
                ways.map(|each| if each { "dispatch by dispatch" } else { "by its pass" })
            }
            _ => return None,
        };
        Some(format!("it was timed {} and is now timed {}; save a new baseline", ways[0], ways[1]))
    };
    lines.iter().zip(same).map(reason).collect()
}

/// A pass is timed alike in every way. So is whatever consists of the same passes and nothing else.
fn same_work(lines: &[LineupPlace<'_>], was: Stamped, is: Stamped) -> Vec<bool> {
    // Then a pass that comes or goes may only have come into view.
    let view_changed = was.is_watched() || is.is_watched();
    let mut same = vec![true; lines.len()];
    let mut parts: Vec<[Vec<&Series>; 2]> = vec![Default::default(); lines.len()];
    for (index, line) in lines.iter().enumerate().rev() {
        let sides = [line.was, line.is];
        let same_calls = line.was.zip(line.is).is_some_and(|(was, is)| was.calls == is.calls);
        let only_parts = || {
            let mut sides = sides.iter().zip(&parts[index]);
            sides.all(|(series, parts)| series.is_none_or(|series| is_sum(series, parts)))
        };
        same[index] = match line.series.kind {
            RowKind::Kernel | RowKind::Draw => {
                same[index] = same_calls;
                continue;
            }
            RowKind::Pass | RowKind::Copy | RowKind::Count => same_calls || !view_changed,
            // Both have the same bracket around the whole iteration, if any.
            RowKind::Benchmark if !view_changed => same[index],
            RowKind::Benchmark | RowKind::Function | RowKind::Group => same[index] && only_parts(),
        };
        if let Some(parent) = line.parent {
            same[parent] &= same[index];
            parts[parent].iter_mut().zip(sides).for_each(|(parts, side)| parts.extend(side));
        }
    }
    same
}

fn is_sum(whole: &Series, parts: &[&Series]) -> bool {
    let share = |(index, time): (usize, &Option<f64>)| {
        Some(parts.iter().filter_map(|part| part.samples_ns[index]).sum::<f64>() / (*time)?)
    };
    let shares = whole.samples_ns.iter().enumerate().filter_map(share);
    median(shares).is_some_and(|share| share > 0.999)
}
