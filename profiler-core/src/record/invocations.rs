//! Counts the shader invocations of a pass, one dispatch at a time.
//!
//! A pipeline statistics query that is still open when its pass ends is an error, and nothing tells
//! us when a pass ends. So each dispatch gets a query of its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::frame::{Frame, Origin};
use super::routing::LaneIx;
use super::slots::{SET_SLOTS, SlotKind};
use super::target::Stamped;
use super::thread;
use crate::wgpu;

/// How many passes of a call, each on its own encoder, are followed. Further ones get no count.
const MAX_COUNTED: usize = 1024;

/// Set for good once a profiler counts invocations, so that dispatches cost others nothing.
static WANTED: AtomicBool = AtomicBool::new(false);

pub(crate) fn want() {
    WANTED.store(true, Relaxed);
}

#[inline]
pub(crate) fn are_wanted() -> bool {
    WANTED.load(Relaxed)
}

/// A pass whose dispatches are counted.
#[derive(Clone, Copy)]
pub(crate) struct CountedPass {
    /// `None` until the pass exists.
    pub key: Option<u64>,
    pub encoder: u64,
    /// Which of the frame's places it is recorded in.
    pub place: usize,
    /// Its mark in the encoder's batch.
    pub mark: usize,
}

impl Frame {
    /// Follows the pass that is about to begin, and returns its count so far.
    pub fn count_pass(&mut self, lane: LaneIx, encoder: u64, mark: usize) -> Option<u64> {
        // A closure's frame may have been made just for the pass, and be gone before its dispatches.
        if !matches!(self.origin, Origin::Call | Origin::Woken) {
            return None;
        }
        self.counted.retain(|counted| counted.encoder != encoder);
        let place = self.places.iter().position(|place| place.lane == lane)?;
        (self.counted.len() < MAX_COUNTED).then(|| {
            self.counted.push(CountedPass { key: None, encoder, place, mark });
            0
        })
    }
}

/// Begins a query for the next dispatch. Returns whether the caller must end one.
pub(crate) fn begin(pass: &mut wgpu::ComputePass<'_>) -> bool {
    // The pass of a leaf is never counted.
    let query = thread::with_leaf(|thread| {
        let frames = thread.stack.running().iter().rev();
        let (index, opened) = frames
            .flat_map(|frame| frame.counted.iter().map(move |counted| (frame, counted)))
            .find(|(_, counted)| counted.key == Some(pass.key()))
            .and_then(|(frame, counted)| Some((frame.places.get(counted.place)?.lane, *counted)))?;
        let mark = opened.mark;
        let mut state = thread.router.lanes.get(index)?.lane.lock_with_slots(SlotKind::Invocations);
        if let Some((batch, set, slot)) = state.take_slots(opened.encoder, SlotKind::Invocations, 1)
        {
            batch.dispatches.push((mark, slot));
            return Some((set.clone(), slot));
        }
        // A count that lacks a dispatch is no count.
        *state.batches.get(opened.encoder)?.invocations(mark)? = None;
        None
    });
    let Some((set, slot)) = query.flatten() else { return false };
    pass.begin_pipeline_statistics_query(&set.0, slot % SET_SLOTS);
    true
}
