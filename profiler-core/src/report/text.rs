//! Numbers and names as people read them.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::time::Duration;

/// Nanoseconds, to three figures in a fitting unit.
#[derive(Clone, Copy)]
pub(crate) struct Nanos(pub u64);

impl From<Duration> for Nanos {
    fn from(time: Duration) -> Self {
        Self(u64::try_from(time.as_nanos()).unwrap_or(u64::MAX))
    }
}

impl Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 1000 {
            return f.pad(&format!("{} ns", self.0));
        }
        f.pad(&scaled(self.0 as f64, 1000.0, &["ns", "µs", "ms", "s"]))
    }
}

/// Four figures, for the gate and the tuner, to which a tenth of a percent matters.
#[allow(dead_code, reason = "only some features use it")]
pub(crate) fn fine_time(nanoseconds: f64) -> String {
    let (value, unit) = match nanoseconds.abs() {
        ..999.95 => return format!("{nanoseconds:.1} ns"),
        ..999.95e3 => (nanoseconds / 1e3, "µs"),
        ..999.95e6 => (nanoseconds / 1e6, "ms"),
        _ => (nanoseconds / 1e9, "s"),
    };
    let decimals = match value.abs() {
        ..9.9995 => 3,
        ..99.995 => 2,
        _ => 1,
    };
    format!("{value:.decimals$} {unit}")
}

/// Whether standard error can show a line that is drawn over and over.
#[allow(dead_code, reason = "only some features use it")]
pub(crate) fn can_redraw() -> bool {
    use std::io::IsTerminal;
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// A whole number with its thousands marked.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for at in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(at, ',');
        }
        f.pad(&text)
    }
}

/// Such as `1 span` and `1,200 spans`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", Count(count), if count == 1 { "" } else { "s" })
}

/// A value to three figures with a decimal prefix, such as `1.20 GB/s`.
pub(crate) fn si(value: f64, unit: &str) -> String {
    scaled(value, 1000.0, &["", "k", "M", "G", "T", "P"]) + unit
}

/// A fraction as a percentage. What is not nothing never reads as 0.
pub(crate) fn percent(fraction: f64) -> String {
    if fraction > 0.0 && fraction < 0.0005 {
        "<0.1%".into()
    } else {
        format!("{:.1}%", fraction * 100.0)
    }
}

/// `value` in the first of `units`, each `step` times the one before, that leaves it three figures.
pub(crate) fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    format!("{} {}", figures(value), units[unit])
}

pub(crate) fn figures(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        1e15.. | ..0.001 => format!("{value:.2e}"),
        99.95.. => format!("{value:.0}"),
        9.995.. => format!("{value:.1}"),
        0.9995.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}

/// A user's text with whatever would steer a terminal, or reorder the line, written out.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let mut plain = String::new();
    for c in text.chars() {
        if steers(c) { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain.into()
}

/// The columns that a terminal gives `text`, by the main blocks of wide and combining characters.
pub(crate) fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

fn char_width(c: char) -> usize {
    match c as u32 {
        0x300..=0x36f | 0x200b..=0x200f | 0xfe00..=0xfe0f => 0,
        0x1100..=0x115f | 0x2e80..=0xa4cf | 0xac00..=0xd7a3 | 0xf900..=0xfaff => 2,
        0xff00..=0xff60 | 0x1f300..=0x1faff | 0x20000..=0x3fffd => 2,
        _ => 1,
    }
}

/// `text` within `columns`. The middle goes, since computed names tend to differ at the end.
pub(crate) fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    fn take(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
        let fits = |c: &char| room.checked_sub(char_width(*c)).map(|left| room = left).is_some();
        chars.take_while(fits).map(char::len_utf8).sum()
    }
    if width(text) <= columns {
        return text.into();
    }
    let head = take(text.chars(), columns / 2);
    let tail = take(text.chars().rev(), columns.saturating_sub(columns / 2 + 1));
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// The width that terminal output keeps to.
pub(crate) const COLUMNS: usize = 100;

/// Writes `text` after `lead`, broken at spaces, with the later lines indented to match.
pub(crate) fn wrap(f: &mut fmt::Formatter<'_>, lead: &str, text: &str) -> fmt::Result {
    let indent = width(lead);
    let mut column = indent;
    f.write_str(lead)?;
    for word in plain(text).split(' ') {
        if column > indent && column + 1 + width(word) > COLUMNS {
            write!(f, "\n{:indent$}", "")?;
            column = indent;
        } else if column > indent {
            f.write_str(" ")?;
            column += 1;
        }
        f.write_str(word)?;
        column += width(word);
    }
    writeln!(f)
}

/// Writes each note as a paragraph, after a blank line.
pub(crate) fn notes(f: &mut fmt::Formatter<'_>, notes: &[String]) -> fmt::Result {
    if !notes.is_empty() {
        writeln!(f)?;
    }
    notes.iter().try_for_each(|note| wrap(f, "note: ", note))
}

/// Writes rows of cells in columns. The first `left` columns are aligned left, the others right.
pub(crate) fn columns(
    f: &mut fmt::Formatter<'_>,
    rows: &[Vec<String>],
    left: usize,
) -> fmt::Result {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = width(cell).max(widths[column]);
    }
    for row in rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate().filter(|(column, _)| widths[*column] > 0) {
            let padding = " ".repeat(widths[column] - width(cell));
            let parts = if column < left { [cell, &padding] } else { [&padding, cell] };
            line.extend([parts[0], parts[1], "  "]);
        }
        writeln!(f, "{}", line.trim_end())?;
    }
    Ok(())
}
