//! Finds the functions that account for a change.

use std::collections::BTreeMap;

use super::{Cause, Row, RowKind, Verdict};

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

    // Children first, so that a changed row can see whether something beneath it is already named.
    let mut named = BTreeMap::new();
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
            let is_pass = rows[holder].kind == RowKind::Pass;
            let function = parents[holder].filter(|_| is_pass).unwrap_or(holder);
            let shown = if rows[function].verdict == verdict { function } else { holder };
            named.insert((verdict, function), shown);
        }
    }

    let cause = |((verdict, function), row): ((Verdict, usize), usize)| {
        let whole = std::iter::successors(Some(row), |&index| parents[index]).last()?;
        let function = &rows[function];
        Some(Cause {
            benchmark: function.benchmark.clone(),
            function: function.location.as_ref().map(|_| function.name().to_owned()),
            location: function.location.clone(),
            verdict,
            added_nanoseconds: growth(&rows[row])?,
            benchmark_added_nanoseconds: growth(&rows[whole]),
            row,
        })
    };
    named.into_iter().filter_map(cause).collect()
}

/// How many nanoseconds the row gained.
pub(super) fn growth(row: &Row) -> Option<f64> {
    match (row.verdict, &row.baseline, &row.now) {
        (Verdict::New, _, Some(now)) => Some(now.nanoseconds),
        (Verdict::Removed, Some(was), _) => Some(-was.nanoseconds),
        (_, Some(was), _) => Some(was.nanoseconds * row.change?.percent / 100.0),
        _ => None,
    }
}

fn surely_moved(row: &Row, sign: f64) -> bool {
    row.change.is_none_or(|change| sign * change.interval.0 > 0.0 && sign * change.interval.1 > 0.0)
}
