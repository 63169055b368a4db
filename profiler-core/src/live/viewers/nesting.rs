//! Arranges one device's spans as a viewer needs them: strictly nested, and in order of time.
//!
//! Passes may overlap, and a caller may complete after its callees were handed on. A span that
//! does not fit for such a reason goes on a further track.

use std::io;

use crate::report::lanes::{Lanes, Slice, Track};
use crate::text::counted;
use crate::timeline::Timeline;
use crate::timeline::axis::{Axis, Block};
use crate::timeline::data::SpanData;
use crate::timeline::device::ClockSync;
use crate::timeline::names::Names;

/// Tracy has room for 255 in a process.
const MOST_TRACKS: usize = 16;

/// A span begins under this name, or the innermost open one ends, at a time on the host's clock.
pub(super) enum SpanEdge<'a> {
    Begin(&'a SpanData, String, u64),
    End(u64),
}

#[derive(Default)]
pub(super) struct Nesting {
    lanes: Lanes,
    clock: Vec<ClockSync>,
    last: Option<Block>,
    names: Names,
    left_out: u64,
}

impl Nesting {
    /// The steps of each track. `results` come from one profiler, so they have one device.
    pub fn tracks<'a>(&mut self, results: &'a Timeline) -> Vec<Vec<SpanEdge<'a>>> {
        let blocks = Axis::blocks(&results.spans, &results.brackets, results.devices.len());
        let Some((device, blocks)) = results.devices.iter().zip(blocks).next() else {
            return Vec::new();
        };
        if !device.clock.is_empty() {
            self.clock.clone_from(&device.clock);
        }
        self.names.learn(results.paths());
        let axis = Axis::new(blocks, &self.clock, self.last);
        self.last = axis.last().or(self.last);
        let axes = [axis];
        let mut tracks: Vec<Nested<'_>> = Vec::new();
        for slice in self.lanes.lay_out(results, &axes).into_iter().flat_map(on_the_gpu) {
            let lane = slice.lane as usize;
            if lane >= MOST_TRACKS {
                self.left_out += 1;
                continue;
            }
            tracks.resize_with(tracks.len().max(lane + 1), Nested::default);
            let (track, span) = (&mut tracks[lane], &results.spans[slice.span as usize]);
            track.close_down_to(slice.depth as usize);
            track.steps.push(SpanEdge::Begin(span, self.names.of(&span.path).into(), slice.start));
            track.open.push(slice.end);
        }
        tracks.iter_mut().for_each(|track| track.close_down_to(0));
        tracks.into_iter().map(|track| track.steps).collect()
    }

    /// An error if spans were left out.
    pub fn finish(&self) -> io::Result<()> {
        if self.left_out == 0 {
            return Ok(());
        }
        let spans = counted(self.left_out, "span");
        Err(io::Error::other(format!(
            "it lacks {spans} that overlapped on all {MOST_TRACKS} tracks"
        )))
    }
}

fn on_the_gpu((track, slices): (Track, Vec<Slice>)) -> Vec<Slice> {
    if matches!(track, Track::Device(_)) { slices } else { Vec::new() }
}

/// The steps of one track.
#[derive(Default)]
struct Nested<'a> {
    steps: Vec<SpanEdge<'a>>,
    /// The end of each open span, the innermost last.
    open: Vec<u64>,
}

impl Nested<'_> {
    /// Ends the open spans until only `depth` remain.
    fn close_down_to(&mut self, depth: usize) {
        self.steps.extend(self.open.drain(depth.min(self.open.len())..).rev().map(SpanEdge::End));
    }
}

/// The name of a track of the device that `results` are from.
pub(super) fn track_name(results: &Timeline, track: usize) -> String {
    let adapter = results.devices().next().map_or("", |device| &device.adapter);
    if track == 0 { format!("GPU: {adapter}") } else { format!("GPU: {adapter} ({})", track + 1) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::fixture::{self, path, span};

    fn text(nesting: &mut Nesting, spans: Vec<SpanData>) -> Vec<String> {
        let mut results = Timeline { spans, ..fixture::timeline(1) };
        results.devices[0].clock = vec![ClockSync { gpu: 1000, offset: 100, error: 1 }];
        let step = |step: &SpanEdge<'_>| match step {
            SpanEdge::Begin(_, name, at) => format!("{name}({at} "),
            SpanEdge::End(at) => format!("{at})"),
        };
        nesting.tracks(&results).iter().map(|track| track.iter().map(step).collect()).collect()
    }

    #[test]
    fn spans_nest_and_those_that_overlap_or_come_late_get_another_track() {
        let nesting = &mut Nesting::default();
        let spans = vec![
            span(3, 2, &path("main/f/#a"), 10, 20),
            span(4, 2, &path("main/f/#b"), 12, 18),
            span(5, 2, &path("main/f/#c"), 20, 30),
            span(2, 1, &path("main/f"), 10, 30),
            span(6, 1, &path("main/g"), 30, 40),
        ];
        let first = "f(110 a(110 120)c(120 130)130)g(130 140)";
        assert_eq!(text(nesting, spans), [first, "b(112 118)"]);
        let late = vec![span(1, 0, &path("main"), 10, 40)];
        assert_eq!(text(nesting, late), ["", "", "main(110 140)"]);
        assert!(nesting.finish().is_ok());

        text(nesting, (10..30).map(|id| span(id, 0, &path("f"), 50, 60)).collect());
        assert!(nesting.finish().unwrap_err().to_string().contains("lacks 4 spans"));
    }
}
