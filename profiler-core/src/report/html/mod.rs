//! One self-contained page: a template, a style sheet and scripts, around the data as JSON.
//!
//! A user's text reaches the page only inside that JSON, and the scripts only ever make text nodes
//! of it.

mod tables;
mod tracks;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::Timeline;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 6] = [
    include_str!("model.js"),
    include_str!("details.js"),
    include_str!("paint.js"),
    include_str!("timeline.js"),
    include_str!("calls.js"),
    include_str!("page.js"),
];

impl Timeline {
    /// Writes a report as one HTML file that works offline: a zoomable timeline with search, a
    /// sortable call tree, distributions, resource plots, and the losses and warnings.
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
        tracks::write(&mut out, self, &summary, &rows, origin)?;
        write!(out, "}}</script>\n<script>\n\"use strict\";\n")?;
        SCRIPTS.iter().try_for_each(|script| out.write_all(script.as_bytes()))?;
        writeln!(out, "</script>\n</body>\n</html>")?;
        out.flush()
    }
}

/// Writes `"key":[...]`, with each item written by `write`.
fn list<W: Write, T>(
    out: &mut W,
    key: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "\"{key}\":[")?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(b"]")
}
