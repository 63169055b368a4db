//! An inspection as one page, with the source as a heat map.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::inspection::Inspection;
use super::tables::{
    self, EXPERIMENT_HEADINGS, LEGEND, LINE_HEADINGS, MOVED_HEADINGS, OF_THE_EDIT,
};
use crate::text::percent;

/// The page links to this many of the heaviest lines, which a long shader would hide.
const LINKED_LINES: usize = 5;

const STYLES: [&str; 2] = [include_str!("../report/html/page/page.css"), include_str!("page.css")];

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<script>if (matchMedia("(prefers-color-scheme: dark)").matches) document.documentElement.dataset.theme = "dark";</script>
"#;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn section(
    out: &mut String,
    id: &str,
    title: &str,
    body: impl FnOnce(&mut String) -> fmt::Result,
) -> fmt::Result {
    writeln!(
        out,
        r#"<section id="{id}" aria-label="{title}"><div class="bar"><h2>{title}</h2></div>"#
    )?;
    body(out)?;
    writeln!(out, "</section>")
}

fn terms(out: &mut String, rows: &[(&str, String)]) -> fmt::Result {
    writeln!(out, "<dl>")?;
    rows.iter()
        .try_for_each(|(label, text)| writeln!(out, "<dt>{label}</dt><dd>{}</dd>", escape(text)))?;
    writeln!(out, "</dl>")
}

/// A table whose columns of `words` are aligned to the left.
fn table<const N: usize>(
    out: &mut String,
    headings: [&str; N],
    words: &[usize],
    rows: &[[String; N]],
) -> fmt::Result {
    write!(out, r#"<div class="wide"><table>"#)?;
    let headings = headings.map(str::to_owned);
    for (tag, row) in [("th", &headings)].into_iter().chain(rows.iter().map(|row| ("td", row))) {
        write!(out, "<tr>")?;
        for (column, cell) in row.iter().enumerate() {
            let class = if words.contains(&column) { r#" class="left""# } else { "" };
            write!(out, "<{tag}{class}>{}</{tag}>", escape(cell))?;
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</table></div>")
}

impl Inspection {
    /// The inspection as one HTML page that works offline, with the whole source as a heat map.
    #[must_use]
    #[allow(clippy::missing_panics_doc, reason = "a string takes any text")]
    pub fn to_html(&self) -> String {
        let mut out = String::from(HEAD);
        self.write_page(&mut out).expect("a string takes any text");
        out
    }

    fn write_page(&self, out: &mut String) -> fmt::Result {
        let (kernel, device) = (escape(&self.kernel), escape(&self.device));
        writeln!(
            out,
            "<title>{kernel}</title>\n<style>\n{}</style>\n</head>\n<body>",
            STYLES.concat()
        )?;
        writeln!(
            out,
            r#"<header><h1 style="white-space: normal">{kernel}</h1><p class="muted">{device}</p></header>"#
        )?;
        write!(out, r#"<main><ul id="notices" aria-label="Notes">"#)?;
        self.notes.iter().try_for_each(|note| write!(out, "<li>{}</li>", escape(note)))?;
        writeln!(out, "</ul>")?;
        section(out, "findings", "Findings", |out| self.findings_html(out))?;
        writeln!(out, r#"<div id="summary">"#)?;
        section(out, "kernel", "Kernel", |out| terms(out, &tables::overview(self)))?;
        if !self.counts.is_empty() {
            section(out, "counts", "Counts", |out| terms(out, &tables::totals(&self.counts)))?;
        }
        writeln!(out, "</div>")?;
        if !self.experiments.is_empty() {
            section(out, "experiments", "Experiments", |out| self.experiments_html(out))?;
        }
        let title = if self.is_translated { "Source, as naga writes it" } else { "Source" };
        section(out, "source", title, |out| self.source_html(out))?;
        writeln!(out, "</main>\n</body>\n</html>")
    }

    fn findings_html(&self, out: &mut String) -> fmt::Result {
        write!(out, "<ul>")?;
        let findings = tables::findings(self);
        for &(finding, whose) in &findings {
            let link = finding.line.map(|line| match whose {
                OF_THE_EDIT => format!("Line {line}{whose}: "),
                _ => format!(r##"<a href="#line-{line}">Line {line}{whose}</a>: "##),
            });
            let (evidence, remedy) = (escape(&finding.evidence), escape(&finding.remedy));
            write!(out, "<li><h3>{}{evidence}</h3><p>{remedy}</p>", link.unwrap_or_default())?;
            finding.code.iter().try_for_each(|code| write!(out, "<pre>{}</pre>", escape(code)))?;
            writeln!(out, "</li>")?;
        }
        writeln!(out, "{}</ul>", if findings.is_empty() { "<li>No findings.</li>" } else { "" })
    }

    fn experiments_html(&self, out: &mut String) -> fmt::Result {
        let rows: Vec<_> =
            self.experiments.iter().map(|it| tables::experiment_cells(it, self.time)).collect();
        table(out, EXPERIMENT_HEADINGS, &[0, 4, 5], &rows)?;
        for (name, remark) in tables::remarks(self) {
            writeln!(out, r#"<p class="remark muted">{}: {}</p>"#, escape(name), escape(&remark))?;
        }
        match tables::moved(self) {
            Some(rows) if rows.is_empty() => writeln!(out, "<p>The edit moved no count.</p>"),
            Some(rows) => table(out, MOVED_HEADINGS, &[0], &rows),
            None => Ok(()),
        }
    }

    fn source_html(&self, out: &mut String) -> fmt::Result {
        let counted: BTreeMap<_, _> =
            self.lines.iter().map(|it| (it.line, (it.share, tables::line_cells(it)))).collect();
        let heaviest = self.lines.iter().map(|line| line.share).fold(0.0, f64::max);
        let is_used =
            |column: &usize| counted.values().any(|(_, cells)| !cells[*column].is_empty());
        let columns: Vec<_> = (0..LINE_HEADINGS.len()).filter(is_used).collect();
        write!(out, "<p>")?;
        for line in tables::heaviest(self, LINKED_LINES).iter().filter(|line| line.line > 0) {
            write!(
                out,
                r##"<a href="#line-{0}">Line {0}</a>: {1}. "##,
                line.line,
                percent(line.share)
            )?;
        }
        write!(
            out,
            r#"<span class="muted">{LEGEND}</span></p><div class="wide"><table><tr><th>line</th><th class="left">source</th>"#
        )?;
        columns.iter().try_for_each(|&column| write!(out, "<th>{}</th>", LINE_HEADINGS[column]))?;
        writeln!(out, "</tr>")?;
        let placeless = counted.contains_key(&0).then_some((0, "(costs with no line)"));
        for (line, code) in (1..).zip(self.source.lines()).chain(placeless) {
            let class = if self.findings.iter().any(|it| it.line == Some(line)) {
                r#" class="flagged""#
            } else {
                ""
            };
            let heat = counted.get(&line).map_or(0.0, |(share, _)| 100.0 * share / heaviest);
            let number = if line > 0 { line.to_string() } else { String::new() };
            write!(
                out,
                r#"<tr id="line-{line}"{class} style="--heat: {heat:.0}%"><td class="number">{number}</td>"#
            )?;
            write!(out, r#"<td class="code">{}</td>"#, escape(code))?;
            for &column in &columns {
                let cell = counted.get(&line).map_or("", |(_, cells)| &cells[column]);
                let meter = r#"<span class="meter" style="--part: var(--heat)"></span>"#;
                write!(
                    out,
                    "<td>{}{}</td>",
                    escape(cell),
                    if column == 0 && !cell.is_empty() { meter } else { "" }
                )?;
            }
            writeln!(out, "</tr>")?;
        }
        writeln!(out, "</table></div>")
    }
}
