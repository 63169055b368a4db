//! The report as a table for a terminal.

use super::table::{Table, headline, sentences};
use crate::regression::report::Report;
use crate::text::{plain, width};

/// One long name should not push every figure off the screen.
const WIDEST: usize = 60;

pub(super) fn render(report: &Report) -> String {
    let table = Table::new(report);
    let mut lines: Vec<Vec<String>> = vec![table.columns.iter().map(|c| c.0.to_owned()).collect()];
    lines.extend(table.lines.iter().map(|line| {
        let mut cells: Vec<_> = line.cells.iter().map(|cell| plain(cell).into_owned()).collect();
        cells[0].insert_str(0, &"  ".repeat(line.depth));
        cells
    }));
    let widths: Vec<usize> = (0..table.columns.len())
        .map(|column| {
            lines.iter().map(|cells| width(&cells[column]).min(WIDEST)).max().unwrap_or(0)
        })
        .collect();

    let mut out = String::new();
    if !report.context.is_empty() {
        out += &format!("{}\n\n", plain(&report.context.join("; ")));
    }
    if !table.lines.is_empty() {
        for cells in &lines {
            let mut line = String::new();
            for column in (0..cells.len()).filter(|&column| widths[column] > 0) {
                let cell = &cells[column];
                let padding = " ".repeat(widths[column].saturating_sub(width(cell)));
                line += &match table.columns[column].1 {
                    true => format!("{cell}{padding}  "),
                    _ => format!("{padding}{cell}  "),
                };
            }
            out += line.trim_end();
            out.push('\n');
        }
        out.push('\n');
    }
    let notes = table.notes.iter().zip(1..).map(|(note, number)| format!("[{number}] {note}"));
    for line in notes.chain(sentences(report)).chain([headline(report)]) {
        out += &plain(&line);
        out.push('\n');
    }
    out
}
