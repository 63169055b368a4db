//! The report as one HTML page, with plots in inline SVG and no script.

use super::table::{Table, headline, sentences};
use crate::regression::report::Report;
use crate::regression::row::{Row, Verdict};
use crate::regression::wording::signed_percent;
use crate::text::{fine_time, plain};

const STYLE: &str = include_str!("report.css");
/// The attributes of a plot that takes the width of its cell.
const STRETCHED: &str = "preserveAspectRatio=\"none\" role=\"img\"";

pub(super) fn render(report: &Report) -> String {
    let table = Table::new(report);
    let title = escape(&headline(report));
    let mut out = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>gpu-profile: {title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>\n\
         <p class=\"context\">{}</p>\n<ul>\n",
        escape(&report.context.join("; "))
    );
    out.extend(sentences(report).map(|line| format!("<li>{}</li>\n", escape(&line))));
    out += "</ul>\n<table>\n<tr>";
    let class = |column: usize| if table.columns[column].1 { "" } else { " class=\"number\"" };
    out.extend(
        table.columns.iter().zip(0..).map(|(c, at)| format!("<th{}>{}</th>", class(at), c.0)),
    );
    out += "<th class=\"plot\">interval and threshold</th>\
            <th class=\"plot\">samples in order: <span class=\"was\">baseline</span>, \
            <span class=\"is\">now</span></th></tr>\n";
    for line in &table.lines {
        let row = line.row;
        let mood = match row.verdict {
            Verdict::Regressed => "regressed",
            Verdict::Improved => "improved",
            Verdict::Inconclusive | Verdict::NotMeasured => "open",
            _ => "plain",
        };
        let whole = if row.path.is_empty() { " whole" } else { "" };
        let location = row.location.as_ref().map(ToString::to_string).unwrap_or_default();
        out += &format!(
            "<tr class=\"{mood}{whole}\"><td style=\"padding-left:{}.5em\" title=\"{}\">{}</td>",
            line.depth,
            escape(&location),
            escape(&line.cells[0]),
        );
        let cells = line.cells.iter().enumerate().skip(1);
        // A narrow window has no row of headings, so each cell carries its own.
        out.extend(cells.map(|(at, cell)| {
            format!(
                "<td{} data-column=\"{}\">{}</td>",
                class(at),
                table.columns[at].0,
                escape(cell)
            )
        }));
        let plots = [interval_plot(row), sample_plot(row)];
        out.extend(
            plots.map(|plot| format!("<td class=\"plot\">{}</td>", plot.unwrap_or_default())),
        );
        out += "</tr>\n";
    }
    out += "</table>\n<ol>\n";
    out.extend(table.notes.iter().map(|note| format!("<li>{}</li>\n", escape(note))));
    out + "</ol>\n</html>\n"
}

/// The change and its interval, over the band that the threshold allows.
fn interval_plot(row: &Row) -> Option<String> {
    let change = row.judged_change().filter(|change| change.interval.1.is_finite())?;
    let (low, high) = change.interval;
    let threshold = row.threshold_percent.unwrap_or(0.0);
    let reach = low.abs().max(high.abs()).max(2.0 * threshold).max(1e-6);
    let x = |value: f64| 80.0 + 75.0 * value / reach;
    Some(format!(
        "<svg viewBox=\"0 0 160 36\" {STRETCHED}><title>{} to {}, threshold {threshold}%</title>\
         <rect class=\"band\" x=\"{:.1}\" y=\"4\" width=\"{:.1}\" height=\"28\"/>\
         <path class=\"axis\" d=\"M80 2V34\"/><path class=\"range\" d=\"M{:.1} 18H{:.1}\"/>\
         <path class=\"estimate\" d=\"M{:.1} 18v0\"/></svg>",
        signed_percent(low),
        signed_percent(high),
        x(-threshold),
        x(threshold) - x(-threshold),
        x(low),
        x(high),
        x(change.percent),
    ))
}

/// Both runs' samples against time, on one scale.
fn sample_plot(row: &Row) -> Option<String> {
    let sides = [("was", &row.baseline), ("is", &row.now)];
    let sides = sides.map(|(class, side)| (class, side.as_ref().map_or(&[][..], |f| &f.samples)));
    let mut all: Vec<f64> = sides.iter().flat_map(|side| side.1).copied().collect();
    all.sort_by(f64::total_cmp);
    // A few outliers would flatten the rest, so they are drawn at the edge.
    let cut = all.len() / 50;
    let (least, most) = (*all.get(cut)?, all[all.len() - 1 - cut]);
    let mut out = format!("<div class=\"samples\"><svg viewBox=\"0 0 254 36\" {STRETCHED}>");
    for (class, samples) in sides {
        out += &format!("<path class=\"dots {class}\" d=\"");
        for (index, sample) in samples.iter().enumerate() {
            let x = 2.0 + 250.0 * (index as f64 + 0.5) / samples.len() as f64;
            let share = if most > least { (sample - least) / (most - least) } else { 0.5 };
            out += &format!("M{x:.1} {:.1}h0", 33.0 - 30.0 * share.clamp(0.0, 1.0));
        }
        out += "\"/>";
    }
    let (least, most) = (fine_time(least), fine_time(most));
    Some(format!("{out}</svg><span>{most}</span><span>{least}</span></div>"))
}

fn escape(text: &str) -> String {
    let text = plain(text).replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
