//! How much room there is for text, and paragraphs that keep to it.

use std::fmt::{self, Formatter};
use std::io::{self, IsTerminal};

use super::name::{plain, width};

/// Longer lines of prose are hard to read, however wide the terminal.
const PROSE: usize = 100;

/// The width to keep to, if it is known: the one in the format string, as in `{summary:80}`, or
/// else a terminal's by the variable `COLUMNS`.
pub(super) fn room(f: &Formatter<'_>) -> Option<usize> {
    let terminal = || std::env::var("COLUMNS").ok().filter(|_| io::stdout().is_terminal());
    f.width().or_else(|| terminal()?.trim().parse().ok()).filter(|&room| room > 0)
}

/// Whether the environment asks for summaries with nothing left out.
pub(crate) fn wants_full_summary() -> bool {
    crate::platform::variables::read_switch("GPU_PROFILE_FULL_SUMMARY") == Some(true)
}

/// Writes `text` after `lead`, broken at spaces, with the later lines indented to match.
pub(crate) fn wrap(f: &mut Formatter<'_>, lead: &str, text: &str) -> fmt::Result {
    let room = room(f).map_or(PROSE, |room| room.min(PROSE));
    let indent = width(lead);
    let mut column = indent;
    f.write_str(lead)?;
    for word in plain(text).split(' ') {
        if column > indent && column + 1 + width(word) > room {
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
pub(crate) fn notes(f: &mut Formatter<'_>, notes: &[String]) -> fmt::Result {
    if !notes.is_empty() {
        writeln!(f)?;
    }
    notes.iter().try_for_each(|note| wrap(f, "note: ", note))
}
