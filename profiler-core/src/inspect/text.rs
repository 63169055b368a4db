//! An inspection as text.

use std::fmt::{self, Display, Formatter};

use super::inspection::Inspection;
use super::tables::{self, EXPERIMENT_HEADINGS, LEGEND, LINE_HEADINGS, MOVED_HEADINGS};
use crate::kernel::text::plain_lines;
use crate::text::{Table, notes, plain, wrap};

/// The page has every line. The text has the heaviest.
const MOST_LINES: usize = 25;
const SOURCE_WIDTH: usize = 72;

impl Inspection {
    fn write_lines(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut lines = tables::heaviest(self, MOST_LINES);
        lines.sort_by_key(|line| line.line);
        let source: Vec<_> = self.source.lines().collect();
        let headings = ["line"].into_iter().chain(LINE_HEADINGS).chain(["source"]);
        let mut table = Table::new(headings).words(LINE_HEADINGS.len() + 1);
        for line in &lines {
            let code = (line.line as usize).checked_sub(1).and_then(|index| source.get(index));
            let mut code =
                Vec::from_iter(code.unwrap_or(&"(no line)").split_whitespace()).join(" ");
            if let Some((end, _)) = code.char_indices().nth(SOURCE_WIDTH) {
                code.replace_range(end.., "…");
            }
            let number = if line.line > 0 { line.line.to_string() } else { String::new() };
            table.named_row(number, tables::line_cells(line).into_iter().chain([code]));
        }
        table.write_after_gap(f, self.lines.len() - lines.len())?;
        if lines.is_empty() { Ok(()) } else { wrap(f, "", LEGEND) }
    }

    fn write_experiments(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(EXPERIMENT_HEADINGS).words(4).words(5);
        self.experiments.iter().for_each(|it| table.row(tables::experiment_cells(it, self.time)));
        table.write_after_gap(f, 0)?;
        for (name, remark) in tables::remarks(self) {
            writeln!(f, "  {}: {}", plain(name), plain_lines(&remark).replace('\n', "\n    "))?;
        }
        let Some(rows) = tables::moved(self) else { return Ok(()) };
        let mut table = Table::new(MOVED_HEADINGS);
        rows.into_iter().for_each(|row| table.row(row));
        if table.is_empty() {
            writeln!(f, "\nThe edit moved no count.")
        } else {
            table.write_after_gap(f, 0)
        }
    }

    fn write_findings(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const LEAD: &str = "finding: ";
        let indent = " ".repeat(LEAD.len());
        let findings = tables::findings(self);
        for (finding, whose) in &findings {
            writeln!(f)?;
            let line = finding.line.map(|line| format!("line {line}{whose}: ")).unwrap_or_default();
            wrap(f, LEAD, &format!("{line}{}.", finding.evidence))?;
            wrap(f, &indent, &finding.remedy)?;
            for line in finding.code.iter().flat_map(|code| code.lines()) {
                writeln!(f, "{indent}    {}", plain(line))?;
            }
        }
        if findings.is_empty() { writeln!(f, "\nNo findings.") } else { Ok(()) }
    }
}

impl Display for Inspection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} on {}\n", plain(&self.kernel), plain(&self.device))?;
        for (label, text) in tables::overview(self) {
            wrap(f, &format!("{label:10}"), &text)?;
        }
        let mut counts = Table::new(["count", "total"]);
        tables::totals(&self.counts)
            .into_iter()
            .for_each(|(label, it)| counts.named_row(label, [it]));
        counts.write_after_gap(f, 0)?;
        self.write_lines(f)?;
        self.write_experiments(f)?;
        self.write_findings(f)?;
        notes(f, &self.notes)
    }
}
