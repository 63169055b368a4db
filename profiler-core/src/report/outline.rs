//! Which rows of a call tree are shown as text, and the lines that join them.

use super::row::Row;
use crate::SpanKind;
use crate::timeline::order::{largest_first, pair, sort_by_number};

/// Deeper rows are indented no further, and show their depth as a number.
const MAX_INDENT: usize = 8;

/// In a brief tree, a pass with many kernels or render pipelines shows so many.
const KERNELS_OF_A_PASS: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum OutlineLine<'a> {
    Row(&'a Row),
    /// So many more rows of this kind.
    More(usize, SpanKind),
}

/// Marks the rows that say nothing new: a function's one unlabelled pass, and a pass's one pipeline.
pub(super) fn mark_redundant(tree: &mut [Row]) {
    // Going backwards, `more[d]` says whether a later row of depth d has the same parent.
    let mut more = Vec::new();
    let mut last_child = vec![false; tree.len()];
    for (index, row) in tree.iter().enumerate().rev() {
        more.resize(row.depth + 1, false);
        last_child[index] = !std::mem::replace(&mut more[row.depth], true);
    }
    for index in 1..tree.len() {
        let (above, row) = (&tree[index - 1], &tree[index]);
        let only_child = last_child[index] && row.depth == above.depth + 1;
        let counts = |row: &Row| (row.calls(), row.stats.timed);
        let repeats = match (above.kind(), row.kind()) {
            (SpanKind::Function | SpanKind::Group, SpanKind::Pass) => {
                is_unlabelled(row) && row.total == above.total
            }
            // The kernel's name is news only where nothing else names the pass.
            (SpanKind::Pass, SpanKind::Kernel | SpanKind::Draw) => {
                above.redundant || !is_unlabelled(above)
            }
            _ => false,
        };
        tree[index].redundant =
            only_child && repeats && counts(row) == counts(above) && !row.overflow;
    }
}

fn is_unlabelled(pass: &Row) -> bool {
    matches!(pass.name(), "compute pass" | "render pass")
}

/// At most `limit` lines to show, each after its part of the drawing, and how many there could be.
pub(super) fn outline(
    tree: &[Row],
    limit: usize,
    brief: bool,
) -> (Vec<(String, OutlineLine<'_>)>, usize) {
    // `depths[d]` is how deep the children of the latest row of depth d are drawn.
    let mut depths: Vec<usize> = Vec::new();
    let mut rows = Vec::new();
    for row in tree {
        depths.truncate(row.depth);
        let depth = depths.last().copied().unwrap_or(0);
        depths.push(depth + usize::from(!row.redundant));
        rows.extend((!row.redundant).then_some((depth, row)));
    }
    let lines = lines(rows, brief);
    let all = lines.len();
    let rows = heaviest_branches(lines, limit);
    (branches(&rows).into_iter().zip(rows).map(|(branch, (_, row))| (branch, row)).collect(), all)
}

fn lines(mut rows: Vec<(usize, &Row)>, brief: bool) -> Vec<(usize, OutlineLine<'_>)> {
    let mut lines = Vec::new();
    let is_kernel = |row: &Row| row.kind().is_pipeline();
    for run in rows.chunk_by_mut(|a, b| a.0 == b.0 && is_kernel(a.1) && is_kernel(b.1)) {
        let is_long = brief && run.len() > KERNELS_OF_A_PASS + 1;
        if is_long {
            largest_first(run, &|(_, row)| pair(row.total, row.calls()));
        }
        let (shown, rest) = run.split_at(if is_long { KERNELS_OF_A_PASS } else { run.len() });
        lines.extend(shown.iter().map(|&(depth, row)| (depth, OutlineLine::Row(row))));
        lines.extend(
            rest.first().map(|&(depth, row)| (depth, OutlineLine::More(rest.len(), row.kind()))),
        );
    }
    lines
}

/// The `limit` rows with the most time, and so also their callers.
fn heaviest_branches(
    rows: Vec<(usize, OutlineLine<'_>)>,
    limit: usize,
) -> Vec<(usize, OutlineLine<'_>)> {
    // A row weighs no less than any beneath it. `below[d]` is the heaviest pending row of depth d.
    let mut below = Vec::new();
    let mut weights = Vec::with_capacity(rows.len());
    for (index, &(depth, line)) in rows.iter().enumerate().rev() {
        below.resize(depth + 2, 0);
        // A function that only the host spends time in may be what limits the run.
        let total =
            if let OutlineLine::Row(row) = line { row.total.max(row.host_total) } else { 0 };
        let weight = total.max(below.pop().unwrap_or(0));
        below[depth] = weight.max(below[depth]);
        weights.push((weight, index));
    }
    sort_by_number(&mut weights, &|&(weight, index)| pair(!weight, index as u64));
    weights.truncate(limit);
    sort_by_number(&mut weights, &|&(_, index)| index as u128);
    weights.into_iter().map(|(_, index)| rows[index]).collect()
}

/// The drawing that goes before each row's name.
fn branches(rows: &[(usize, OutlineLine<'_>)]) -> Vec<String> {
    // Going backwards, `more[d]` says whether a later row of depth d has the same parent.
    let mut more = Vec::new();
    let mut branches = Vec::with_capacity(rows.len());
    for &(depth, _) in rows.iter().rev() {
        more.resize(depth + 1, false);
        let above = more[..depth.min(MAX_INDENT)].iter().skip(1);
        let mut branch: String = above.map(|&more| if more { "│ " } else { "  " }).collect();
        if depth > MAX_INDENT {
            branch += &format!("{depth}: ");
        } else if depth > 0 {
            branch += if more[depth] { "├ " } else { "└ " };
        }
        more[depth] = true;
        branches.push(branch);
    }
    branches.reverse();
    branches
}
