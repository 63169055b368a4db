//! The page's data for the findings.

use std::io::{self, Write};

use super::list::list;
use crate::report::json::{Float, Str};
use crate::report::summary::Summary;
use crate::text::{Nanos, plain};

pub(super) fn write<W: Write>(out: &mut W, summary: &Summary, origin: u64) -> io::Result<()> {
    list(out, "findings", summary.findings(), |out, finding| {
        let place = finding.place();
        let [start, end] =
            [place.start, place.end].map(|time| Nanos::from(time).0.saturating_sub(origin));
        write!(
            out,
            "{{\"title\":{},\"culprit\":{},\"evidence\":{},\"remedy\":{},\"stake\":{},\"share\":{},\
             \"scope\":{},\"start\":{start},\"end\":{end}}}",
            Str(finding.title()),
            Str(&plain(&finding.culprit())),
            Str(finding.evidence()),
            Str(finding.remedy()),
            finding.at_stake().as_nanos(),
            Float(finding.share()),
            Str(&finding.scope()),
        )
    })?;
    out.write_all(b",\n")
}
