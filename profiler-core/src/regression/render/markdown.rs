//! The report as GitHub's Markdown.

use super::table::{Table, headline, sentences};
use crate::regression::report::Report;
use crate::regression::row::Verdict;
use crate::text::plain;

pub(super) fn render(report: &Report) -> String {
    let table = Table::new(report);
    let mut out = format!("### {}\n\n", headline(report));
    let list: String = sentences(report).map(|line| format!("- {}\n", escape(&line))).collect();
    if !list.is_empty() {
        out += &format!("{list}\n");
    }
    if !table.lines.is_empty() {
        let headings: Vec<_> = table.columns.iter().map(|column| column.0).collect();
        let rules: String =
            table.columns.iter().map(|c| if c.1 { "|:--" } else { "|--:" }).collect();
        out += &format!("| {} |\n{rules}|\n", headings.join(" | "));
        for line in &table.lines {
            let mut cells: Vec<_> = line.cells.iter().map(|cell| escape(cell)).collect();
            cells[0].insert_str(0, &"&emsp;".repeat(line.depth));
            if let (Verdict::Regressed, Some(verdict)) = (line.row.verdict, cells.last_mut()) {
                *verdict = format!("**{verdict}**");
            }
            out += &format!("| {} |\n", cells.join(" | "));
        }
        out.push('\n');
    }
    for (note, number) in table.notes.iter().zip(1..) {
        out += &format!("\\[{number}\\] {}\n\n", escape(note));
    }
    if !report.context.is_empty() {
        out += &format!("Measured on: {}\n\n", escape(&report.context.join("; ")));
    }
    out
}

/// Text that renders as itself anywhere but at the start of a line.
fn escape(text: &str) -> String {
    let text = plain(text);
    let mut out = String::new();
    for (index, c) in text.char_indices() {
        let (before, after) = (&text[..index], &text[index + c.len_utf8()..]);
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => out.extend(['\\', c]),
            // GitHub makes mentions, references, links and emoji of these even when they are
            // escaped. An empty comment splits the text without showing.
            '@' | '#' => out += &format!("{c}<!---->"),
            ':' if !before.ends_with(':')
                && !after.starts_with([':', ' '])
                && is_link_or_emoji(after) =>
            {
                out += ":<!---->";
            }
            '.' if before.ends_with("www") => out += "<!---->.",
            _ => out.push(c),
        }
    }
    out
}

fn is_link_or_emoji(after_colon: &str) -> bool {
    let rest = after_colon.trim_start_matches(|c: char| c.is_alphanumeric() || "_+-".contains(c));
    rest.starts_with(':') || after_colon.starts_with("//")
}
