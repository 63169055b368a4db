//! The report as GitHub's Markdown.

use super::{HEADINGS, Table, findings, headline};
use crate::regression::{Report, Verdict};
use crate::report::text::plain;

pub(super) fn render(report: &Report) -> String {
    let table = Table::new(report);
    let mut out = format!("### {}\n\n", headline(report));
    let list: String = findings(report).map(|line| format!("- {}\n", escape(&line))).collect();
    if !list.is_empty() {
        out += &format!("{list}\n");
    }
    if !table.lines.is_empty() {
        out += &format!("| {} |\n|:--|--:|--:|--:|--:|--:|:--|\n", HEADINGS.join(" | "));
        for line in &table.lines {
            let mut cells = line.cells.clone();
            cells[0] = "&emsp;".repeat(line.row.path.len()) + &escape(&cells[0]);
            cells[6] = escape(&cells[6]);
            if line.row.verdict == Verdict::Regressed {
                cells[6] = format!("**{}**", cells[6]);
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
