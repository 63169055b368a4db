//! Finds the functions, passes and pipelines that account for a change.

use std::collections::BTreeSet;

use super::report::{Cause, Row, Verdict};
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
    let is_call =
        |&index: &usize| matches!(rows[index].kind, RowKind::Benchmark | RowKind::Function);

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

    let cause = |(verdict, function, index): (Verdict, usize, usize)| {
        let (row, function) = (&rows[index], &rows[function]);
        Some(Cause {
            benchmark: row.benchmark.clone(),
            function: function.location.as_ref().map(|_| function.name().to_owned()),
            location: function.location.clone(),
            kernel: row.kind.is_pipeline().then(|| row.name().to_owned()),
            verdict,
            added_nanoseconds: growth(row)?,
            benchmark_added_nanoseconds: growth(&rows[upward(index).last()?]),
            row: index,
            subject: subject(upward(index).map(|at| &rows[at])),
        })
    };
    named.into_iter().filter_map(cause).collect()
}

/// Names the first of `way`, and then the labelled pass and the function that it lies in.
fn subject<'a>(way: impl Iterator<Item = &'a Row>) -> Option<String> {
    let (mut parts, mut last_name) = (Vec::new(), "");
    for row in way {
        if matches!(row.kind, RowKind::Benchmark | RowKind::Function) {
            parts.extend(row.location.as_ref().map(|at| format!("{} ({at})", row.name())));
            break;
        }
        let is_labelled_pass = row.kind == RowKind::Pass && !row.is_unlabelled_pass();
        if parts.is_empty() || (is_labelled_pass && row.name() != last_name) {
            parts.push(row.title());
            last_name = row.name();
        }
    }
    (!parts.is_empty()).then(|| parts.join(" in "))
}

/// How many nanoseconds the row adds to the average iteration.
pub(super) fn growth(row: &Row) -> Option<f64> {
    match (row.verdict, &row.baseline, &row.now) {
        (Verdict::New, _, Some(is)) => Some(is.nanoseconds * is.presence),
        (Verdict::Removed, Some(was), _) => Some(-was.nanoseconds * was.presence),
        (_, Some(was), Some(is)) if row.change.is_some() => {
            let presence = if row.changed_calls().is_some() { is.presence } else { was.presence };
            Some(is.nanoseconds * presence - was.nanoseconds * was.presence)
        }
        _ => None,
    }
}

fn surely_moved(row: &Row, sign: f64) -> bool {
    let (low, high) = row.change.map_or((sign, sign), |change| change.interval);
    row.changed_calls().is_some() || (sign * low > 0.0 && sign * high > 0.0)
}
