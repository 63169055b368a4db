//! The report as a table for a terminal.

use std::fmt::{self, Display};

use super::table::{Table, headline, sentences};
use crate::regression::report::Report;
use crate::text::{self, Cell, plain};

/// A width, as in `{report:80}`, cuts long names to fit.
impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.context.is_empty() {
            writeln!(f, "{}\n", plain(&self.context.join("; ")))?;
        }
        let Table { columns, lines, notes } = Table::new(self);
        let words = (1..columns.len()).filter(|&column| columns[column].1);
        let mut table =
            words.fold(text::Table::new(columns.iter().map(|c| c.0)), text::Table::words);
        for line in &lines {
            let name = Cell { before: "  ".repeat(line.depth), ..Cell::from(&line.cells[0]) };
            table.named_row(name, &line.cells[1..]);
        }
        if !table.is_empty() {
            table.fmt(f)?;
            writeln!(f)?;
        }
        let notes = notes.iter().zip(1..).map(|(note, number)| format!("[{number}] {note}"));
        let mut lines = notes.chain(sentences(self)).chain([headline(self)]);
        lines.try_for_each(|line| writeln!(f, "{}", plain(&line)))
    }
}
