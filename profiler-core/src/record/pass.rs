//! Gives a pass its timestamps.

use std::sync::Arc;

use super::batch::{Batch, Mark, Subject};
use super::frame::Standing;
use super::lane::{Lane, LaneState};
use super::ledger::{NodeId, PassRecord};
use super::paths::Key;
use super::push_with;
use super::routing::{LaneIx, Route};
use super::slots::{SET_SLOTS, SetHandle, Slot, SlotKind};
use super::target::{Stamped, Target};
use super::thread::{self, Stack, Thread};
use crate::compat::EncoderView;
use crate::registry::Callsite;
use crate::resolve::Ticket;
use crate::timeline::data::PathRef;
use crate::{Reason, SpanKind, wgpu};

/// A pass that is about to begin, as far as its encoder goes.
///
/// The user's expression has borrowed the encoder by the time that the descriptor is known, so this
/// is taken just before.
pub(crate) struct Upcoming {
    pub site: &'static Callsite,
    pub encoder: u64,
    pub view: EncoderView,
    /// The function that opens it makes every dispatch in it.
    countable: bool,
}

/// The queries that a pass is to write.
pub(crate) struct PassQueries {
    pub set: Arc<SetHandle>,
    pub begin: Option<u32>,
    pub end: u32,
}

/// Where the pass that was opened last belongs. wgpu cannot say that of a pass.
#[derive(Clone, Copy)]
pub(crate) struct OpenedPass {
    /// `None` until the pass exists.
    pub key: Option<u64>,
    pub route: Route,
    pub encoder: u64,
}

impl Upcoming {
    pub fn new(site: &'static Callsite, encoder: &wgpu::CommandEncoder, countable: bool) -> Self {
        Self { site, encoder: encoder.key(), view: EncoderView::new(encoder), countable }
    }

    /// Records the pass, and fills `queries` in if it is to be timed. [`began`] must follow.
    ///
    /// As a return value they would be copied through three callers, a tenth of the time spent here.
    pub fn begin(&self, label: &str, has_own_timestamps: bool, queries: &mut Option<PassQueries>) {
        let as_leaf = |thread: &mut Thread| thread.record_leaf(self, label, queries);
        if has_own_timestamps || thread::with_leaf(as_leaf).flatten().is_none() {
            self.begin_in_frame(label, has_own_timestamps, queries);
        }
    }

    #[inline(never)]
    fn begin_in_frame(
        &self,
        label: &str,
        has_own_timestamps: bool,
        queries: &mut Option<PassQueries>,
    ) {
        thread::with(|thread| {
            thread.in_call(self.site, |thread| {
                self.record(thread, label, has_own_timestamps, queries);
            });
        });
    }

    #[inline(always)]
    fn record(
        &self,
        thread: &mut Thread,
        label: &str,
        has_own_timestamps: bool,
        queries: &mut Option<PassQueries>,
    ) -> Option<()> {
        let may_outlive = thread.stack.may_keep_a_pass(self.site);
        thread.note_pass_lifetime(self.encoder, may_outlive);
        let index = match thread.lane_for(self.view.device()) {
            Ok(index) => index,
            Err(route) => {
                self.go_unrecorded(thread, route);
                return None;
            }
        };
        thread.last_pass =
            Some(OpenedPass { key: None, route: Route::To(index), encoder: self.encoder });
        let Thread { stack, router, ticket, overflowing, .. } = thread;
        let lane = &router.lanes[index].lane;
        let shared = &lane.shared;
        let state = &mut *lane.lock_with_slots(SlotKind::Timestamp);
        let (node, since, path) = self.place(stack, index, lane, state, label)?;
        let id = state.take_ids(1, shared);
        let mut pass = PassRecord { node, id, path, thread: stack.thread, invocations: None };

        let untimed = if has_own_timestamps {
            Reason::OwnTimestamps
        } else if !lane.writes_timestamps() {
            Reason::TimestampsOff
        } else if let Some((batch, begin, end)) = self.take_queries(lane, state, ticket, queries) {
            if let Some(top) = stack.top().filter(|_| shared.counts_invocations && self.countable) {
                pass.invocations = top.count_pass(index, self.encoder, batch.marks.len());
            }
            push_with(&mut batch.marks, || Mark {
                begin,
                end,
                since,
                subject: Subject::Pass(pass),
            });
            state.ledger.hold(node);
            return Some(());
        } else {
            Reason::OutOfQueries
        };
        self.go_untimed(stack, state, pass, untimed);
        *overflowing |= state.has_many_spans();
        None
    }

    /// Fills `queries` in. Returns the encoder's batch, and the slots for the mark that must follow.
    #[inline(always)]
    pub fn take_queries<'a>(
        &self,
        lane: &Arc<Lane>,
        state: &'a mut LaneState,
        ticket: &mut Option<Ticket>,
        queries: &mut Option<PassQueries>,
    ) -> Option<(&'a mut Batch, Slot, Slot)> {
        if let Some(new) = lane.watch(state, self.encoder, &self.view) {
            // A ticket is left here only where wgpu panicked, and it must not be dropped under the
            // lane's lock.
            std::mem::forget(ticket.replace(new));
        }
        let (batch, page) =
            (state.batches.current()?, state.pages[SlotKind::Timestamp as usize].as_mut()?);
        let chained = batch.last_end;
        let count = if chained.is_some() { 1 } else { 2 };
        let first = batch.take_slots(&mut page.rest, count)?;
        let (begin, end) = (chained.is_none().then_some(first % SET_SLOTS), first + count - 1);
        // Before the mark is stored, which counting a reference would wait for.
        *queries = Some(PassQueries { set: page.set.clone(), begin, end: end % SET_SLOTS });
        batch.last_end = lane.chains_passes.then_some(end);
        Some((batch, chained.unwrap_or(first), end))
    }

    /// The running call's node and start, and the pass's path. `None` if they are left out.
    #[inline(always)]
    fn place(
        &self,
        stack: &mut Stack,
        index: LaneIx,
        lane: &Lane,
        state: &mut LaneState,
        label: &str,
    ) -> Option<(NodeId, u64, PathRef)> {
        let could_be_leaf = stack.top().is_some_and(|frame| {
            std::ptr::eq(frame.site, self.site) && frame.places.is_empty() && frame.name.is_empty()
        });
        let reason = match stack.place(index, lane, state, false) {
            Standing::Recorded(node) => {
                let (parent, since) = state.ledger.call(node)?;
                let key = Key {
                    parent: Some(parent),
                    kind: SpanKind::Pass,
                    site: self.site,
                    name: label,
                };
                let path = state.paths.get(key, &lane.shared.settings.filter).path.clone();
                if could_be_leaf && lane.writes_timestamps() && !lane.shared.counts_invocations {
                    state.shortcuts.learn(self.site, &path);
                }
                return Some((node, since, path));
            }
            Standing::Skipped(reason) => reason,
            Standing::Outside => Reason::Filtered,
        };
        state.skip(reason);
        self.break_chain(state);
        None
    }

    #[cold]
    fn go_unrecorded(&self, thread: &mut Thread, route: Route) {
        let route = if route == Route::Ambiguous { route } else { Route::Elsewhere };
        thread.last_pass = Some(OpenedPass { key: None, route, encoder: self.encoder });
        if route == Route::Ambiguous {
            thread.router.count_ambiguous();
        }
    }

    #[cold]
    fn go_untimed(
        &self,
        stack: &mut Stack,
        state: &mut LaneState,
        pass: PassRecord,
        reason: Reason,
    ) {
        self.break_chain(state);
        state.ledger.add_pass(&pass, crate::host::now(), Err(reason));
        if stack.top().is_some_and(|frame| frame.open_brackets == 0) {
            state.ledger.add_gap(pass.node, reason);
        }
    }

    /// In light mode, the next timed pass must not take this one's time for its own.
    fn break_chain(&self, state: &mut LaneState) {
        state.batches.get(self.encoder).into_iter().for_each(|batch| batch.last_end = None);
    }
}

/// Names the pass that [`Upcoming::begin`] recorded, now that it exists.
pub(crate) fn began(pass: &impl Target) {
    let key = pass.key();
    if let Some(Some(ticket)) = thread::with_leaf(|thread| thread.pass_began(key)) {
        pass.carry(ticket);
    }
}

impl Thread {
    #[inline(always)]
    fn pass_began(&mut self, key: u64) -> Option<Ticket> {
        let pass = self.last_pass.as_mut()?;
        pass.key = pass.key.or(Some(key));
        if self.leaf.is_some() {
            return self.ticket.take();
        }
        if let Some(counted) = self.stack.top().and_then(|frame| frame.counted.last_mut()) {
            counted.key = counted.key.or(Some(key));
        }
        if let (true, Route::To(index)) = (std::mem::take(&mut self.overflowing), pass.route) {
            let lane = &self.router.lanes[index].lane;
            lane.shared.hand_on(lane);
        }
        self.ticket.take()
    }
}
