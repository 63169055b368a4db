//! Tables as wide as the terminal, for the bench harness and the command.

use std::fmt::Display;

/// `tables` as text, with long names cut if standard output is a terminal that is too narrow.
pub(crate) fn for_terminal(tables: &dyn Display) -> String {
    match console::Term::stdout().size_checked() {
        Some((_, columns)) => format!("{tables:width$}", width = usize::from(columns)),
        None => tables.to_string(),
    }
}
