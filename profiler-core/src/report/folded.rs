//! Folded stacks, the input of flame graph tools.

use std::io::{self, BufWriter, Write};

use super::row::Row;
use super::summary::summarise;
use super::warnings::caveats;
use crate::Timeline;
use crate::text::plain;

/// Each line repeats its callers, so deeper frames are added to their ancestor at this depth.
const MAX_DEPTH: usize = 512;

pub(super) fn write(run: &Timeline, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let summary = summarise(run).0;
    for device in &summary.devices {
        let mut stack = Vec::new();
        if summary.devices.len() > 1 {
            stack.push(frame(&device.name));
        }
        let base = stack.len();
        for (row, weight) in device.tree.iter().zip(weights(&device.tree)) {
            if row.depth <= MAX_DEPTH {
                stack.truncate(base + row.depth);
                stack.push(frame(row.display_name()));
                if weight > 0 {
                    writeln!(out, "{} {weight}", stack.join(";"))?;
                }
            }
        }
    }
    // The words at the end keep a tool that knows no comments from finding a count there.
    for note in caveats(run) {
        writeln!(out, "# {} (note)", plain(&note))?;
    }
    out.flush()
}

/// For each row, the time that is in none of its children.
fn weights(tree: &[Row]) -> Vec<u64> {
    let mut weights: Vec<_> = tree.iter().map(|row| row.total).collect();
    let mut callers: Vec<usize> = Vec::new();
    for (index, row) in tree.iter().enumerate() {
        callers.truncate(row.depth);
        match callers.last() {
            // The rows beneath a pooled one count callers together with their callees.
            Some(&caller) if tree[caller].overflow => weights[index] = 0,
            Some(&caller) => weights[caller] = weights[caller].saturating_sub(row.total),
            None => {}
        }
        callers.push(index);
    }
    let mut deepest = 0;
    for (index, row) in tree.iter().enumerate() {
        if row.depth <= MAX_DEPTH {
            deepest = index;
        } else {
            weights[deepest] = weights[deepest].saturating_add(weights[index]);
        }
    }
    weights
}

/// A name as one frame: no separator in it, and neither a comment nor a second count.
fn frame(name: &str) -> String {
    let mut name = plain(name).trim().replace(';', ",");
    // Two numbers at the end of a line would make it a line of a differential graph.
    if let Some((words, last)) = name.rsplit_once(' ')
        && last.parse::<f64>().is_ok()
    {
        name = format!("{words}_{last}");
    }
    match name.chars().next() {
        None => "(no name)".into(),
        Some('#') => format!("_{name}"),
        Some(_) => name,
    }
}
