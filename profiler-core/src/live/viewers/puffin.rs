//! GPU spans as threads of puffin's global profiler, in the frame in which their results arrive.

use std::io;

use puffin::{GlobalProfiler, ScopeDetails, StreamInfo, ThreadInfo};

use super::nesting::{Nesting, SpanEdge, track_name};
use crate::live::sink::Sink;
use crate::timeline::Timeline;

#[derive(Default)]
pub(in crate::live) struct Puffin {
    nesting: Nesting,
    /// puffin's clock minus ours. Both count from an `Instant`, so it never changes.
    offset: Option<i64>,
}

impl Sink for Puffin {
    fn write(&mut self, results: &Timeline) -> io::Result<()> {
        if !puffin::are_scopes_on() {
            return Ok(());
        }
        let offset = *self.offset.get_or_insert_with(clock_offset);
        for (track, steps) in self.nesting.tracks(results).iter().enumerate() {
            if !steps.is_empty() {
                let thread = ThreadInfo { start_time_ns: None, name: track_name(results, track) };
                let stream = stream(steps, offset);
                GlobalProfiler::lock().report_user_scopes(thread, &stream.as_stream_into_ref());
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.nesting.finish()
    }
}

/// The greatest of a few readings, since an interruption between the two clocks makes one too small.
fn clock_offset() -> i64 {
    let read = |_| puffin::now_ns().saturating_sub_unsigned(crate::platform::clock::now());
    (0..4).map(read).fold(i64::MIN, i64::max)
}

fn stream(steps: &[SpanEdge<'_>], offset: i64) -> StreamInfo {
    let details = steps.iter().filter_map(|step| {
        let SpanEdge::Begin(span, name, _) = step else { return None };
        let site = &span.path.site;
        let details = ScopeDetails::from_scope_name(name.clone());
        Some(details.with_file(site.file().to_owned()).with_line_nr(site.line()))
    });
    let details: Vec<_> = details.collect();
    let ids = GlobalProfiler::lock().register_user_scopes(&details);

    let (mut info, mut open) = (StreamInfo::default(), Vec::new());
    for step in steps {
        let (SpanEdge::Begin(.., time) | SpanEdge::End(time)) = *step;
        let time = offset.saturating_add_unsigned(time);
        info.range_ns = (info.range_ns.0.min(time), info.range_ns.1.max(time));
        if let SpanEdge::Begin(span, ..) = step {
            let note = if span.partial.is_some() { "partial" } else { "" };
            open.push(info.stream.begin_scope(|| time, ids[info.num_scopes], note).0);
            info.num_scopes += 1;
            info.depth = info.depth.max(open.len());
        } else if let Some(begin) = open.pop() {
            info.stream.end_scope(begin, time);
        }
    }
    info
}

#[cfg(test)]
mod tests {
    use puffin::Reader;

    use super::*;
    use crate::timeline::device::ClockSync;
    use crate::timeline::fixture::{self, path, span};

    #[test]
    fn a_sink_gets_the_spans_nested_and_on_puffins_clock() {
        let (sender, frames) = std::sync::mpsc::channel();
        GlobalProfiler::lock().add_sink(Box::new(move |frame| drop(sender.send(frame))));
        let before = puffin::now_ns();
        let mut results = fixture::timeline(1);
        let offset = crate::platform::clock::now() as i64 - 5000;
        let after = puffin::now_ns();
        results.devices[0].clock = vec![ClockSync { gpu: 9000, offset, error: 1 }];
        results.spans = vec![
            span(2, 1, &path("blur/#rows"), 6000, 7000),
            span(1, 0, &path("blur"), 5000, 9000),
        ];

        let mut sink = Puffin::default();
        for on in [false, true] {
            puffin::set_scopes_on(on);
            sink.write(&results).unwrap();
            GlobalProfiler::lock().new_frame();
        }
        let [frame] = &frames.try_iter().collect::<Vec<_>>()[..] else { panic!("not one frame") };
        let Ok(frame) = frame.unpacked();
        let (thread, info) = frame.thread_streams.first_key_value().unwrap();
        assert_eq!((&*thread.name, info.num_scopes, info.depth), ("GPU: Test GPU 1", 2, 2));
        let blur = Reader::from_start(&info.stream).next().unwrap().unwrap();
        let mut children = Reader::with_offset(&info.stream, blur.child_begin_position).unwrap();
        let rows = children.next().unwrap().unwrap();
        let named = ["blur", "rows"].map(ScopeDetails::from_scope_name);
        assert_eq!(GlobalProfiler::lock().register_user_scopes(&named), [blur.id, rows.id]);
        let (blur, rows) = (blur.record, rows.record);
        assert_eq!((blur.duration_ns, rows.duration_ns), (4000, 1000));
        assert_eq!(rows.start_ns - blur.start_ns, 1000);
        assert!((before - 1_000_000..after + 1_000_000).contains(&blur.start_ns));
    }
}
