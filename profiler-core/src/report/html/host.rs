//! The page's data for the host's calls to wgpu.

use std::io::{self, Write};

use super::list::{Distinct, list};
use crate::Timeline;
use crate::platform::collections::Map;
use crate::report::host::HostRow;
use crate::report::json::{Array, Nullable, Str};
use crate::report::summary::Summary;
use crate::text::plain;
use crate::timeline::event::Owner;
use crate::timeline::{HostKind, HostSpan};

/// The index of the span of the function that made `call`.
pub(super) fn caller(run: &Timeline, call: &HostSpan) -> Option<usize> {
    Some(run.find(Owner { device: call.device, span: call.span })?.index)
}

pub(super) fn write<W: Write>(out: &mut W, run: &Timeline, summary: &Summary) -> io::Result<()> {
    let mut names = Distinct::new();
    let mut paths = Map::default();
    // Three numbers a call: its name, its bytes, and one more than its caller's index.
    list(out, "hostCalls", &run.host, |out, call| {
        let path = call.path.as_ref().map(|path| {
            paths.insert(path.address(), path);
            path.address()
        });
        let name = names.number((call.kind, call.label(), path));
        write!(out, "{name},{},{}", call.bytes, caller(run, call).map_or(0, |index| index + 1))
    })?;
    out.write_all(b",\n")?;
    list(out, "hostNames", names.values, |out, (kind, label, path)| {
        let path = path.map(|address| paths[&address]);
        identity(
            out,
            kind,
            label,
            path.and_then(|path| path.function()).map(|path| run.names().of(path)),
        )?;
        let path = path.map(|path| plain(&run.names().along(path).join(" › ")).into_owned());
        let blocks = matches!(kind, HostKind::Wait | HostKind::Spin | HostKind::Surface);
        write!(out, ",\"path\":{},\"blocks\":{blocks}}}", Nullable(path.as_deref().map(Str)))
    })?;
    let host = summary.host();
    for (key, rows) in [("hostByFunction", host.by_function()), ("created", host.created())] {
        out.write_all(b",\n")?;
        list(out, key, rows, row)?;
    }
    writeln!(out, ",\"hostNotes\":{},", Array(host.notes().iter().map(|note| Str(note))))
}

/// Opens an object with the members by which the page finds a row's calls.
fn identity(
    out: &mut impl Write,
    kind: HostKind,
    label: Option<&str>,
    function: Option<&str>,
) -> io::Result<()> {
    let (label, function) = (label.map(plain), function.map(plain));
    let [label, function] = [&label, &function].map(|text| Nullable(text.as_deref().map(Str)));
    write!(out, "{{\"kind\":\"{}\",\"label\":{label},\"function\":{function}", kind.title())
}

fn row<W: Write>(out: &mut W, row: &HostRow) -> io::Result<()> {
    identity(out, row.kind(), row.label(), row.function())?;
    let source = row.site().map(|site| format!("{}:{}", site.file(), site.line()));
    write!(
        out,
        ",\"source\":{},\"calls\":{},\"total\":{},\"max\":{},\"bytes\":{},\"size\":{},\"sizeless\":{}}}",
        Nullable(source.as_deref().map(Str)),
        row.calls(),
        row.total().as_nanos(),
        row.max().as_nanos(),
        Nullable(row.bytes()),
        Nullable(row.size()),
        row.unknown_sizes(),
    )
}
