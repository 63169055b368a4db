//! Laying slices out in lanes, so that on each lane they nest or follow one another.
//!
//! Perfetto drops a slice that partly overlaps another on its track, and shows one that happens to
//! lie inside another as its child. So a slice shares a lane only with its real ancestors.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::platform::collections::Map;
use crate::timeline::axis::Axis;
use crate::timeline::order::{pair, sort_by_number};
use crate::{SpanKind, Timeline};

/// What a group of lanes shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Track {
    Sessions,
    /// By the thread's key.
    Thread(u32),
    /// By the device's id.
    Device(u64),
}

/// A span on one track, on the host's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slice {
    /// The span's index in the timeline.
    pub span: u32,
    pub start: u64,
    pub end: u64,
    pub lane: u32,
    pub depth: u32,
}

impl Slice {
    /// Sorts by start, the longest first. Of two equal slices the parent, with its lower id, stays first.
    pub fn sort(slices: &mut [Self]) {
        sort_by_number(slices, &|slice| pair(slice.start, !slice.end));
    }
}

/// For each track, when each of its lanes falls free. A stream keeps this from chunk to chunk.
#[derive(Debug, Default)]
pub(crate) struct Lanes(Map<Track, Vec<u64>>);

impl Lanes {
    /// The slices of every thread and device, in order of time, parents first.
    pub fn lay_out(&mut self, timeline: &Timeline, axes: &[Axis]) -> Vec<(Track, Vec<Slice>)> {
        let mut tracks = BTreeMap::<Track, Vec<Slice>>::new();
        for &index in timeline.tree().order() {
            let span = &timeline.spans[index as usize];
            let slice = |start, end: u64| Slice { span: index, start, end, lane: 0, depth: 0 };
            if span.path.kind == SpanKind::Function {
                let slice = slice(span.host_start, span.host_end.max(span.host_start));
                tracks.entry(Track::Thread(span.thread)).or_default().push(slice);
            }
            if let Ok(times) = span.gpu {
                let device = usize::from(span.device);
                let start = axes[device].place(times.start);
                let slice = slice(start, start.saturating_add(times.end - times.start));
                tracks.entry(Track::Device(timeline.devices[device].id)).or_default().push(slice);
            }
        }
        let mut tracks: Vec<_> = tracks.into_iter().collect();
        let mut placed = vec![u32::MAX; timeline.spans.len()];
        for (track, slices) in &mut tracks {
            Slice::sort(slices);
            for (at, slice) in (0..).zip(&*slices) {
                placed[slice.span as usize] = at;
            }
            self.assign(*track, slices, |slice| {
                Some(placed[timeline.tree().parent(slice.span as usize)?] as usize)
            });
            slices.iter().for_each(|slice| placed[slice.span as usize] = u32::MAX);
        }
        tracks
    }

    /// Gives each of the sorted `slices` a lane: its parent's if it fits there, else the first free.
    pub fn assign(
        &mut self,
        track: Track,
        slices: &mut [Slice],
        parent: impl Fn(&Slice) -> Option<usize>,
    ) {
        let ends = self.0.entry(track).or_default();
        let mut taken: BinaryHeap<_> = ends.iter().copied().zip(0..).map(Reverse).collect();
        let mut free = BinaryHeap::new();
        // Where the next child of each slice may start.
        let mut cursors: Vec<_> = slices.iter().map(|slice| slice.start).collect();
        for at in 0..slices.len() {
            let Slice { start, end, .. } = slices[at];
            let fits = |&parent: &usize| {
                parent < at && cursors[parent] <= start && end <= slices[parent].end
            };
            if let Some(parent) = parent(&slices[at]).filter(fits) {
                cursors[parent] = end;
                (slices[at].lane, slices[at].depth) =
                    (slices[parent].lane, slices[parent].depth + 1);
                continue;
            }
            while let Some(&Reverse((_, lane))) = taken.peek().filter(|top| top.0.0 <= start) {
                taken.pop();
                free.push(Reverse(lane));
            }
            let Reverse(lane) = free.pop().unwrap_or_else(|| {
                ends.push(0);
                Reverse(ends.len() as u32 - 1)
            });
            ends[lane as usize] = end;
            taken.push(Reverse((end, lane)));
            slices[at].lane = lane;
        }
    }
}
