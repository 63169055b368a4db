//! The one layout of a table in a terminal.

use std::fmt::{self, Display, Formatter};

use super::name::{plain, shorten, width};
use super::number::counted;
use super::terminal::room;

const GAP: &str = "  ";

/// Where the terminal's width is unknown, no name is cut. One that would make the table wider than
/// this gets a line to itself, so that it does not push every row's figures off the screen.
const WIDEST: usize = 144;

/// A name keeps this many columns however narrow the terminal is.
const NARROWEST_NAME: usize = 12;

/// The text of a cell. Of a name, only `text` is ever cut.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    /// Such as the drawing of a tree.
    pub before: String,
    pub text: String,
    /// Such as a footnote's mark.
    pub after: String,
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }
}

impl Cell {
    fn fixed_width(&self) -> usize {
        width(&self.before) + width(&self.after)
    }

    fn width(&self) -> usize {
        self.fixed_width() + width(&self.text)
    }
}

/// Names on the left, and figures aligned to the right under their headings.
///
/// A column whose cells are all empty is left out, and control characters are written as escapes.
/// Call `table.fmt(f)` and not `write!`, so that a width in the caller's format string reaches it.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// The headings come first.
    rows: Vec<Vec<Cell>>,
    names: usize,
    words: Vec<usize>,
}

impl Table {
    /// A table whose first column holds names. With no headings it has no line for them.
    pub fn new(headings: impl IntoIterator<Item: Into<Cell>>) -> Self {
        let mut table = Self { rows: Vec::new(), names: 1, words: Vec::new() };
        table.row(headings);
        table
    }

    /// Makes the first `count` columns hold names, which are cut if the terminal is too narrow.
    pub fn names(self, count: usize) -> Self {
        Self { names: count, ..self }
    }

    /// Makes a later column hold words, which are aligned to the left and never cut.
    pub fn words(mut self, column: usize) -> Self {
        self.words.push(column);
        self
    }

    /// Adds a row, which may have fewer cells than others.
    pub fn row(&mut self, cells: impl IntoIterator<Item: Into<Cell>>) {
        self.push(&mut cells.into_iter().map(Into::into));
    }

    /// The part of `row` that is not generic, and so compiles only once.
    fn push(&mut self, cells: &mut dyn Iterator<Item = Cell>) {
        let harmless = |text: String| plain(&text).into_owned();
        let cells = cells.map(|Cell { before, text, after }| Cell {
            before: harmless(before),
            text: harmless(text),
            after: harmless(after),
        });
        self.rows.push(cells.collect());
    }

    /// Adds a row from its name and its other cells.
    pub fn named_row(&mut self, name: impl Into<Cell>, cells: impl IntoIterator<Item: Into<Cell>>) {
        self.row(std::iter::once(name.into()).chain(cells.into_iter().map(Into::into)));
    }

    /// Whether it has nothing but its headings.
    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    /// Writes a blank line and the table, if it has rows, and then how many were `left_out`.
    pub fn write_after_gap(&self, f: &mut Formatter<'_>, left_out: usize) -> fmt::Result {
        if !self.is_empty() {
            writeln!(f)?;
            self.fmt(f)?;
        }
        if left_out > 0 {
            writeln!(f, "… and {}", counted(left_out as u64, "more row"))?;
        }
        Ok(())
    }

    fn column(&self, at: usize) -> impl Iterator<Item = &Cell> {
        self.rows.iter().filter_map(move |row| row.get(at))
    }

    /// The width of each column with nothing cut. 0 for one that is left out.
    fn widths(&self) -> Vec<usize> {
        let count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let used =
            |at| self.rows[1..].iter().any(|row| row.get(at).is_some_and(|c: &Cell| c.width() > 0));
        let widest = |at| self.column(at).map(Cell::width).max().unwrap_or(0);
        (0..count).map(|at| if used(at) { widest(at) } else { 0 }).collect()
    }

    /// How far the columns reach beyond `room`. Words at the end of a line may run over.
    fn excess(&self, widths: &[usize], room: usize) -> usize {
        let last = widths.iter().rposition(|&width| width > 0).unwrap_or(0);
        let counted = &widths[..if self.words.contains(&last) { last } else { widths.len() }];
        let taken = counted.iter().filter(|&&width| width > 0).map(|width| width + GAP.len());
        taken.sum::<usize>().saturating_sub(room.saturating_add(GAP.len()))
    }

    /// Cuts names until the table fits into `room`, those of the widest column first.
    fn cut(&mut self, room: usize) {
        let mut widths = self.widths();
        let names = self.names.min(widths.len());
        for _ in 0..self.excess(&widths, room) {
            let Some(widest) = widths[..names].iter_mut().max() else { break };
            *widest = widest.saturating_sub(1);
        }
        for (at, &room) in widths[..names].iter().enumerate() {
            let left = |cell: &Cell| room.saturating_sub(cell.fixed_width()).max(NARROWEST_NAME);
            let whole: Vec<_> = self.column(at).map(|cell| (&*cell.text, left(cell))).collect();
            let short: Vec<_> = shorten(&whole).into_iter().map(String::from).collect();
            let cells = self.rows.iter_mut().filter_map(|row| row.get_mut(at));
            cells.zip(short).for_each(|(cell, text)| cell.text = text);
        }
    }

    fn write(&self, f: &mut Formatter<'_>, widths: &[usize]) -> fmt::Result {
        // A table may have no heading. Any other empty row is a blank line.
        for row in self.rows.iter().skip_while(|row| row.is_empty()) {
            let mut line = String::new();
            for (at, cell) in row.iter().enumerate().filter(|(at, _)| widths[*at] > 0) {
                let text = format!("{}{}{}", cell.before, cell.text, cell.after);
                let Some(padding) = widths[at].checked_sub(cell.width()) else {
                    writeln!(f, "{text}")?;
                    line = " ".repeat(widths[at]) + GAP;
                    continue;
                };
                let padding = " ".repeat(padding);
                let left = at < self.names || self.words.contains(&at);
                line.extend(if left { [&*text, &padding, GAP] } else { [&*padding, &text, GAP] });
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(room) = room(f) {
            let mut table = self.clone();
            table.cut(room);
            return table.write(f, &table.widths());
        }
        let mut widths = self.widths();
        let excess = self.excess(&widths, WIDEST);
        if self.names == 1 && excess > 0 && widths[0] > 0 {
            let limit = widths[0].saturating_sub(excess).max(WIDEST / 3);
            let fitting = self.column(0).map(Cell::width).filter(|&width| width <= limit);
            widths[0] = fitting.max().unwrap_or(0).max(1);
        }
        self.write(f, &widths)
    }
}

#[cfg(test)]
mod tests {
    use super::{Cell, Table};

    fn table(name: &str) -> Table {
        let mut table = Table::new(["name", "unused", "time", "verdict"]).words(3);
        table.row(["✅\n", "", "1 ms", "fine"]);
        let name = Cell { before: "└ ".into(), text: name.into(), after: " [1]".into() };
        table.named_row(name, ["", "100 ms", "slower than before"]);
        table
    }

    #[test]
    fn columns_line_up_and_an_empty_one_is_left_out() {
        let expected = "name          time  verdict\n\
                        ✅\\n          1 ms  fine\n\
                        └ blur [1]  100 ms  slower than before\n";
        assert_eq!(format!("{:80}", table("blur")), expected);
    }

    #[test]
    fn an_empty_row_is_a_blank_line_and_an_empty_heading_is_none() {
        let mut table = Table::new([""; 0]);
        for row in [&["blur"][..], &[], &["wall"]] {
            table.row(row.iter().copied());
        }
        assert_eq!(table.to_string(), "blur\n\nwall\n");
    }

    #[test]
    fn a_name_is_cut_only_to_a_known_width() {
        let table = table("Sorter::record_histogram");
        assert!(format!("{table:38}").contains("└ Sorter::record_histogram [1]  100 ms"));
        assert!(format!("{table:31}").contains("└ …record_histogram [1]  100 ms"));
    }

    #[test]
    fn a_very_long_name_stays_whole_on_a_line_of_its_own() {
        let name = "x".repeat(200);
        let text = table(&name).to_string();
        assert!(
            text.ends_with(&format!("└ {name} [1]\n      100 ms  slower than before\n")),
            "{text}"
        );
    }
}
