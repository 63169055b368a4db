//! The short way for a call that opens a single pass, and does nothing else that we see.
//!
//! Such a leaf needs no frame and no node, only one mark, and it takes its lane's lock once. A call
//! with no computed name begins as a leaf. It gets a frame when a hook on its thread asks for the
//! stack, and a node when anyone locks its lane before it has ended.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::batch::{Batch, Mark, Subject};
use super::frame::{Origin, Place, Standing};
use super::lane::{Lane, LaneState};
use super::ledger::{LeafRecord, NodeId};
use super::pass::{OpenedPass, PassQueries, Upcoming};
use super::routing::{LaneIx, Route};
use super::slots::SlotKind;
use super::thread::{Stack, Thread};
use super::{dormant, push_with, workers};
use crate::host;
use crate::registry::Callsite;
use crate::timeline::Work;

/// A running call that has no frame.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    site: &'static Callsite,
    token: u64,
    host_start: u64,
    work: Option<Work>,
    /// Where its pass is recorded, once it has one.
    lane: Option<LaneIx>,
}

/// When the latest leaf of a lane ended, or 0 while it runs. It is written without the lane's lock.
#[derive(Default)]
pub(crate) struct LeafEnd(AtomicU64);

/// Where a lane has a leaf whose end it has not taken in yet.
#[derive(Clone, Copy, Default)]
pub(crate) enum LeafState {
    #[default]
    None,
    /// In the last mark of the batch that was used last.
    Mark,
    /// In the node that it got while it ran.
    Node(NodeId),
}

impl Thread {
    /// Begins a call that has no computed name, and returns its token.
    #[inline(always)]
    pub fn enter_leaf(&mut self, site: &'static Callsite, work: Option<Work>) -> u64 {
        let token = self.expect_call(site);
        self.leaf = Some(Leaf { site, token, host_start: host::now(), work, lane: None });
        let source = &site.source;
        if source.keeps_passes | source.returns_pass | source.spawns | source.encodes_raw {
            self.frame_leaf();
        }
        token
    }

    /// Records the leaf's pass, if the lane knows a shortcut for it.
    #[inline(always)]
    pub fn record_leaf(
        &mut self,
        pass: &Upcoming,
        label: &str,
        queries: &mut Option<PassQueries>,
    ) -> Option<()> {
        let has_pass = self.leaf.as_ref().is_some_and(|leaf| leaf.lane.is_some());
        if !self.is_leaf_of(pass.site) || has_pass || dormant::any_unwoken() {
            return missed();
        }
        let Route::To(index) = self.router.route(pass.view.device()) else { return missed() };
        // Only the thread that owns a lane may have a leaf in it.
        if self.lane_of_tree(index) != index {
            return missed();
        }
        self.note_pass_lifetime(pass.encoder, false);
        let lane = &self.router.lanes[index].lane;
        let (Some(leaf), false) = (&mut self.leaf, lane.is_paused()) else { return missed() };
        let Some(parent) = self.stack.caller_in(index, lane) else { return missed() };

        let state = &mut *lane.lock_with_slots(SlotKind::Timestamp);
        let caller = parent.and_then(|node| state.ledger.call(node)).map(|(path, _)| path);
        let known = state.shortcuts.get(leaf.site, caller, label);
        let thread = self.stack.thread;
        let (Some(path), true) = (known, state.was_last_used_by(thread)) else { return missed() };
        let id = state.take_ids(2, &lane.shared);
        let Some((batch, begin, end)) = pass.take_queries(lane, state, &mut self.ticket, queries)
        else {
            return missed();
        };
        let work = leaf.work.as_ref().map_or(LeafRecord::NO_WORK, |work| keep(batch, work));
        push_with(&mut batch.marks, || {
            let record = LeafRecord { id, pass: path, parent, thread, work, host_end: 0 };
            Mark { begin, end, since: leaf.host_start, subject: Subject::Leaf(record) }
        });
        parent.into_iter().for_each(|parent| state.ledger.hold(parent));
        lane.leaf_end.0.store(0, Relaxed);
        (state.leaf, leaf.lane) = (LeafState::Mark, Some(index));
        self.last_pass =
            Some(OpenedPass { key: None, route: Route::To(index), encoder: pass.encoder });
        Some(())
    }

    /// Ends the call with this token, if it is a leaf that has opened its pass and seen no pause.
    #[inline(always)]
    pub fn exit_leaf(&mut self, token: u64) -> bool {
        let Some(Leaf { token: own, host_start, lane: Some(index), .. }) = self.leaf else {
            return false;
        };
        let lane = &self.router.lanes[index].lane;
        let ends = own == token && !lane.shared.was_paused_since(host_start);
        if ends {
            lane.leaf_end.0.store(host::now().max(1), Release);
            self.leaf = None;
        }
        ends
    }

    #[inline(always)]
    pub fn is_leaf_of(&self, site: &'static Callsite) -> bool {
        self.leaf.as_ref().is_some_and(|leaf| std::ptr::eq(leaf.site, site))
    }

    /// Makes the leaf, if there is one, a call like any other.
    #[inline(always)]
    pub fn frame_leaf(&mut self) {
        if self.leaf.is_some() {
            self.give_frame();
        }
    }

    #[inline(never)]
    fn give_frame(&mut self) {
        let Some(leaf) = self.leaf.take() else { return };
        let frame = self.stack.push(leaf.site, leaf.token, Origin::Call, leaf.host_start);
        frame.work = leaf.work.unwrap_or_default();
        if let Some(lane) = leaf.lane {
            let standing = match std::mem::take(&mut self.router.lanes[lane].lane.lock().leaf) {
                LeafState::Node(node) => Standing::Recorded(node),
                // The profiler is detached.
                _ => Standing::Outside,
            };
            frame.places.push(Place { lane, standing });
        }
        workers::publish(self);
    }
}

impl Stack {
    /// The node, if any, of the leaf's caller. `None` where there can be no shortcut.
    #[inline(always)]
    fn caller_in(&mut self, index: LaneIx, lane: &Lane) -> Option<Option<NodeId>> {
        let standing = self.top().map_or(Some(Standing::Outside), |caller| caller.standing(index));
        match standing.unwrap_or_else(|| self.place_callers(index, lane)) {
            Standing::Recorded(node) => Some(Some(node)),
            // Sampling decides anew for each top-level call.
            Standing::Outside if lane.sample_one_in <= 1 => Some(None),
            _ => None,
        }
    }

    #[inline(never)]
    fn place_callers(&mut self, index: LaneIx, lane: &Lane) -> Standing {
        self.place(index, lane, &mut lane.lock(), false)
    }
}

/// Without this the compiler takes the end of a long row of tests to be rare, and inlines nothing there.
#[cold]
#[inline(never)]
fn missed() -> Option<()> {
    std::hint::black_box(None)
}

#[inline(never)]
fn keep(batch: &mut Batch, work: &Work) -> u32 {
    batch.works.push(*work);
    (batch.works.len() - 1) as u32
}

impl LaneState {
    /// Takes in the end of the latest leaf, or gives it a node if it still runs.
    #[inline(always)]
    pub fn catch_up(&mut self, end: &LeafEnd) {
        if matches!(self.leaf, LeafState::None) {
            return;
        }
        let host_end = end.0.load(Acquire);
        if let (LeafState::Mark, 1..) = (self.leaf, host_end)
            && let Some(Mark { subject: Subject::Leaf(leaf), .. }) =
                self.batches.current().and_then(|batch| batch.marks.last_mut())
        {
            (leaf.host_end, self.leaf) = (host_end, LeafState::None);
        } else {
            self.catch_up_with_node(host_end);
        }
    }

    #[cold]
    fn catch_up_with_node(&mut self, host_end: u64) {
        if let (LeafState::Mark, Some(batch)) = (self.leaf, self.batches.current())
            && let Some(mark) = batch.marks.last_mut()
            && let Subject::Leaf(leaf) = &mark.subject
        {
            let pass = self.ledger.open_leaf(leaf, mark.since, leaf.work(&batch.works));
            (self.leaf, mark.subject) = (LeafState::Node(pass.node), Subject::Pass(pass));
        }
        if let (LeafState::Node(node), 1..) = (self.leaf, host_end) {
            self.leaf = LeafState::None;
            self.ledger.close(node, host_end, false);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::record::batch::Mark;
    use crate::record::lane::LOCKS;
    use crate::{Profiler, always_profiled, wgpu};

    #[always_profiled(bytes = bytes)]
    fn with_work(encoder: &mut wgpu::CommandEncoder, bytes: u64) {
        // This one might have timestamps of its own, so the function has hooks for a bracket too.
        let descriptor = wgpu::ComputePassDescriptor::default();
        encoder.begin_compute_pass(&descriptor);
    }

    #[always_profiled]
    fn plain(encoder: &mut wgpu::CommandEncoder) {
        encoder.begin_compute_pass(&Default::default());
    }

    #[test]
    fn a_known_call_locks_its_lane_once_and_keeps_its_work() {
        let (device, queue) = crate::compat::test_device();
        let profiler = Profiler::attach(&device, &queue).unwrap();
        let _binding = profiler.bind();
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut locks = |calls: u64| {
            let before = LOCKS.get();
            (1..=calls).for_each(|bytes| with_work(&mut encoder, bytes));
            (1..=calls).for_each(|_| plain(&mut encoder));
            LOCKS.get() - before
        };
        assert!(locks(1) > 2);
        assert_eq!(locks(20), 40);
        queue.submit([encoder.finish()]);
        let timeline = profiler.collect().unwrap();
        let bytes = timeline.functions("with_work").map(|call| call.work().bytes().unwrap());
        assert!(bytes.eq([1].into_iter().chain(1..=20)));
        assert!(timeline.functions("plain").all(|call| call.work().bytes().is_none()));
    }

    /// Writing and reading marks, which are seldom in the cache, is much of what a call costs.
    #[test]
    fn a_mark_stays_small() {
        assert!(size_of::<Mark>() <= 64);
    }
}
