//! The report as a table for a terminal.

use super::{HEADINGS, Table, findings, headline};
use crate::regression::Report;
use crate::report::text::{plain, width};

/// One long name should not push every figure off the screen.
const WIDEST: usize = 60;

pub(super) fn render(report: &Report) -> String {
    let table = Table::new(report);
    let mut lines = vec![HEADINGS.map(String::from)];
    lines.extend(table.lines.iter().map(|line| {
        let mut cells = line.cells.each_ref().map(|cell| plain(cell).into_owned());
        cells[0].insert_str(0, &"  ".repeat(line.row.path.len()));
        cells
    }));
    let widths: [usize; 7] = std::array::from_fn(|column| {
        let cells = lines[1..].iter().map(|cells| width(&cells[column]).min(WIDEST));
        cells.max().filter(|&width| width > 0).map_or(0, |width| width.max(HEADINGS[column].len()))
    });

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
                line += &match column {
                    0 | 6 => format!("{cell}{padding}  "),
                    _ => format!("{padding}{cell}  "),
                };
            }
            out += line.trim_end();
            out.push('\n');
        }
        out.push('\n');
    }
    let notes = table.notes.iter().zip(1..).map(|(note, number)| format!("[{number}] {note}"));
    for line in notes.chain(findings(report)).chain([headline(report)]) {
        out += &plain(&line);
        out.push('\n');
    }
    out
}
