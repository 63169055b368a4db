//! Finds the functions, passes and pipelines that account for a change.

use std::collections::BTreeSet;

use super::cause::Cause;
use super::row::{Amount, Row, Verdict};
use super::series::RowKind;

/// `rows` is in depth-first order.
pub(super) fn causes(rows: &[Row]) -> Vec<Cause> {
    let mut parents = vec![None; rows.len()];
    let mut children = vec![Vec::new(); rows.len()];
    let mut way: Vec<usize> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        way.truncate(row.path.len());
        if let Some(&parent) = way.last() {
            parents[index] = Some(parent);
            children[parent].push(index);
        }
        way.push(index);
    }

    let upward = |index: usize| std::iter::successors(Some(index), |&index| parents[index]);
    let is_call = |&index: &usize| rows[index].kind.is_call();

    // Children first, so that a changed row can see whether something beneath it is already named.
    let mut named = BTreeSet::new();
    for verdict in [Verdict::Regressed, Verdict::Improved] {
        let mut explained = vec![0.0; rows.len()];
        let sign = if verdict == Verdict::Regressed { 1.0 } else { -1.0 };
        let size = |index: usize| sign * growth(&rows[index]).unwrap_or(0.0);
        for (index, row) in rows.iter().enumerate().rev() {
            explained[index] = children[index].iter().map(|&child| explained[child]).sum();
            let rest = size(index) - explained[index];
            if row.verdict != verdict || explained[index] > rest.max(0.0) {
                continue;
            }
            // A child need not be past its own threshold to hold most of its parent's change.
            let mut holder = index;
            while let Some(&child) = children[holder]
                .iter()
                .filter(|&&child| explained[child] == 0.0 && size(child) > rest / 2.0)
                .filter(|&&child| surely_moved(&rows[child], sign))
                .max_by(|&&a, &&b| size(a).total_cmp(&size(b)))
            {
                holder = child;
            }
            if holder == index && explained[index] > 0.0 && rest < 2.0 * explained[index] {
                continue;
            }
            explained[index] = size(index);
            let function = upward(holder).find(is_call).unwrap_or(holder);
            // A function says more than its only unlabelled pass, or than a pass that it repeats.
            let is_in_function = rows[function].location.is_some();
            let is_repeated =
                rows[holder].kind == RowKind::Pass && rows[function].changed_calls().is_some();
            let row = match parents[holder] {
                Some(parent) if is_in_function && (rows[holder].folded || is_repeated) => parent,
                _ => holder,
            };
            named.insert((verdict, function, row));
        }
    }

    let cause = |(verdict, _, index): (Verdict, usize, usize)| {
        Cause::new(verdict, index, &Vec::from_iter(upward(index).map(|at| &rows[at])))
    };
    named.into_iter().filter_map(cause).collect()
}

/// How much the row adds to an iteration, in what judges it. A command count adds nothing to either.
fn growth(row: &Row) -> Option<f64> {
    if row.is_timed() { row.added_time() } else { row.work.map(Amount::growth) }
}

fn surely_moved(row: &Row, sign: f64) -> bool {
    let (low, high) = row.judged_change().map_or((sign, sign), |change| change.interval);
    row.changed_calls().is_some() || (sign * low > 0.0 && sign * high > 0.0)
}
