//! The page's data for each span, as a flat array of numbers, which parses fastest.
//! An index that may be missing is written as one more than it is, or as 0.

use std::io::{self, Write};

use super::list::{Distinct, list};
use crate::report::frames::Frame;
use crate::report::json::{Array, Nullable};
use crate::report::summary::Summary;
use crate::timeline::data::SpanData;
use crate::{Reason, Span, SpanKind, Timeline};

/// `rows` has each span's row in its device's tree.
pub(super) fn write<W: Write>(
    out: &mut W,
    run: &Timeline,
    summary: &Summary,
    rows: &[u32],
    frames: &[Frame],
) -> io::Result<()> {
    list(out, "reasons", Reason::ALL, |out, reason| write!(out, "\"{}\"", reason.key()))?;
    out.write_all(b",\n")?;
    // The page numbers the rows of all devices through.
    let mut firsts = vec![0];
    for device in &summary.devices {
        firsts.push(firsts[firsts.len() - 1] + device.tree.len());
    }
    let mut works = Distinct::new();
    // Seven numbers a span: its row, busy time, self time, reason, frame, work, and how far on in
    // this list the function is that encoded it.
    list(out, "spans", rows.iter().enumerate(), |out, (index, &row)| {
        let span = Span { timeline: run, index };
        let data = span.data();
        let row = firsts[usize::from(data.device)] + row as usize;
        match data.gpu {
            Ok(times) => write!(out, "{row},{},{}", times.busy, times.own)?,
            Err(_) => write!(out, "{row},-1,-1")?,
        }
        let reason = data.gpu.err().or(data.partial).map_or(0, |reason| reason as usize + 1);
        let frame = frames.partition_point(|frame| frame.start <= data.host_start);
        let frame = if frame > 0 && data.host_start < frames[frame - 1].end { frame } else { 0 };
        let work = work_of(data).map_or(0, |work| works.number(work) + 1);
        let mut above = std::iter::successors(Some(span), |span| span.parent());
        let caller = above.find(|span| span.kind() == SpanKind::Function).unwrap_or(span);
        write!(out, ",{reason},{frame},{work},{}", caller.index as i64 - index as i64)
    })?;
    out.write_all(b",\n")?;
    list(out, "works", works.values, |out, (bytes, dispatches, indirect, workgroups, size)| {
        let some = |count| Nullable(Some(count).filter(|&count| count > 0));
        let size = Nullable((size != [0; 3]).then(|| Array(size.into_iter())));
        write!(
            out,
            "{{\"bytes\":{},\"dispatches\":{},\"indirect\":{indirect},\
             \"workgroups\":{workgroups},\"size\":{size}}}",
            some(bytes),
            some(dispatches.into()),
        )
    })?;
    out.write_all(b",\n")
}

fn work_of(span: &SpanData) -> Option<(u64, u32, u32, u64, [u32; 3])> {
    let (bytes, sent) = (span.work().bytes, span.dispatches);
    let work = (bytes, sent.count, sent.indirect, sent.workgroups, sent.size);
    (bytes > 0 || sent.count > 0).then_some(work)
}
