//! Putting the page together.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{findings, host, spans, tables, tracks};
use crate::Timeline;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
/// They run as one script, in this order.
const SCRIPTS: &[&str] = &[
    include_str!("page/text.js"),
    include_str!("page/model.js"),
    include_str!("page/lines.js"),
    include_str!("page/charts.js"),
    include_str!("page/details.js"),
    include_str!("page/choices.js"),
    include_str!("page/paint.js"),
    include_str!("page/view.js"),
    include_str!("page/select.js"),
    include_str!("page/address.js"),
    include_str!("page/input.js"),
    include_str!("page/tables.js"),
    include_str!("page/calls.js"),
    include_str!("page/panels.js"),
    include_str!("page/answer.js"),
    include_str!("page/page.js"),
];

impl Timeline {
    /// Writes a report as one HTML file that works offline: the findings and the heaviest work, a
    /// zoomable timeline with search, sortable tables, the roofline, and the losses and warnings.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_html(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::platform::files::replace(path.as_ref(), |file| self.write_html_to(file))
    }

    /// As [`write_html`](Self::write_html), to any writer. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_html_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        // Times count from here, which keeps them exact as JavaScript numbers.
        let origin = self.host_range().map_or(0, |(start, _)| start);
        let (summary, rows) = self.summarise();
        write!(out, "{PAGE}<style>\n{STYLE}</style>\n")?;
        write!(out, "<script id=\"data\" type=\"application/json\">{{")?;
        tables::write(&mut out, self, &summary, origin)?;
        findings::write(&mut out, &summary, origin)?;
        spans::write(&mut out, self, &summary, &rows)?;
        host::write(&mut out, self, &summary)?;
        tracks::write(&mut out, self, origin)?;
        write!(out, "}}</script>\n<script>\n\"use strict\";\n")?;
        SCRIPTS.iter().try_for_each(|script| out.write_all(script.as_bytes()))?;
        writeln!(out, "</script>\n</body>\n</html>")?;
        out.flush()
    }
}
