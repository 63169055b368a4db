//! Putting the page together.

use std::io::{self, BufWriter, Write};

use super::{findings, host, spans, tables, tracks};
use crate::Timeline;
use crate::report::frames::frames_of;
use crate::report::summary::summarise;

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

pub(in crate::report) fn write(run: &Timeline, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    // Times count from here, which keeps them exact as JavaScript numbers.
    let origin = run.host_range().map_or(0, |(start, _)| start);
    let (summary, rows) = summarise(run);
    write!(out, "{PAGE}<style>\n{STYLE}</style>\n")?;
    write!(out, "<script id=\"data\" type=\"application/json\">{{")?;
    let frames = frames_of(run);
    tables::write(&mut out, run, &summary, &frames, origin)?;
    findings::write(&mut out, &summary, origin)?;
    spans::write(&mut out, run, &summary, &rows, frames.all())?;
    host::write(&mut out, run, &summary)?;
    tracks::write(&mut out, run, origin)?;
    write!(out, "}}</script>\n<script>\n\"use strict\";\n")?;
    SCRIPTS.iter().try_for_each(|script| out.write_all(script.as_bytes()))?;
    writeln!(out, "</script>\n</body>\n</html>")?;
    out.flush()
}
