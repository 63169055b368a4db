//! Gives a pass its timestamps.

use std::sync::Arc;

use super::batch::Mark;
use super::frame::Standing;
use super::lane::{Lane, LaneState};
use super::ledger::{NodeId, PassRecord};
use super::paths::Key;
use super::routing::{LaneIx, Route};
use super::slots::{SET_SLOTS, SetHandle, SlotKind};
use super::target::{Stamped, Target};
use super::thread::{self, Stack, Thread};
use crate::compat::EncoderView;
use crate::registry::Callsite;
use crate::timeline::data::PathRef;
use crate::{Reason, SpanKind, wgpu};

/// A pass that is about to begin, as far as its encoder goes.
///
/// The user's expression has borrowed the encoder by the time that the descriptor is known, so this
/// is taken just before.
pub(crate) struct Upcoming {
    site: &'static Callsite,
    encoder: u64,
    view: EncoderView,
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
        let is_new = stack.is_new_call(self.site);
        let known = if is_new { stack.take_shortcut(index, lane, state, label) } else { None };
        let (node, since, path) = match known {
            Some(known) => known,
            None => self.place(stack, index, lane, state, label, is_new)?,
        };
        let (id, thread) = (state.next_id(shared), stack.thread);

        let untimed = if has_own_timestamps {
            Reason::OwnTimestamps
        } else if !lane.writes_timestamps() {
            Reason::TimestampsOff
        } else {
            if let Some(new) = lane.watch(state, self.encoder, &self.view) {
                // A ticket is left here only where wgpu panicked, and it must not be dropped under
                // the lane's lock.
                std::mem::forget(ticket.replace(new));
            }
            let chained = if shared.settings.light_mode && !lane.stream.isolated {
                state.batches.get(self.encoder)?.last_end
            } else {
                None
            };
            let count = if chained.is_some() { 1 } else { 2 };
            if let Some((batch, set, first)) =
                state.take_slots(self.encoder, SlotKind::Timestamp, count)
            {
                let (begin, end) =
                    (chained.is_none().then_some(first % SET_SLOTS), first + count - 1);
                // Before the stores below, which counting a reference would wait for.
                *queries = Some(PassQueries { set: set.clone(), begin, end: end % SET_SLOTS });
                let invocations = if shared.counts_invocations && self.countable {
                    stack
                        .top()
                        .and_then(|top| top.count_pass(index, self.encoder, batch.marks.len()))
                } else {
                    None
                };
                batch.marks.push(Mark {
                    node,
                    encoded_after: since.max(batch.opened_at),
                    begin: chained.unwrap_or(first),
                    end: Some(end),
                    pass: Some(PassRecord { id, path, thread, invocations }),
                });
                batch.last_end = Some(end);
                state.ledger.hold(node);
                return Some(());
            }
            Reason::OutOfQueries
        };
        let pass = PassRecord { id, path, thread, invocations: None };
        self.go_untimed(stack, state, node, pass, untimed);
        *overflowing |= state.has_many_spans();
        None
    }

    /// The running call's node and start, and the pass's path. `None` if they are left out.
    #[inline(never)]
    fn place(
        &self,
        stack: &mut Stack,
        index: LaneIx,
        lane: &Lane,
        state: &mut LaneState,
        label: &str,
        is_new: bool,
    ) -> Option<(NodeId, u64, PathRef)> {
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
                if is_new {
                    state.shortcuts.learn(lane, self.site, &path);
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
        node: NodeId,
        pass: PassRecord,
        reason: Reason,
    ) {
        self.break_chain(state);
        state.ledger.add_pass(node, crate::host::now(), pass, Err(reason));
        if stack.top().is_some_and(|frame| frame.open_brackets == 0) {
            state.ledger.add_gap(node, reason);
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
    if let Some(Some(ticket)) = thread::with(|thread| thread.pass_began(key)) {
        pass.carry(ticket);
    }
}

impl Thread {
    #[inline(always)]
    fn pass_began(&mut self, key: u64) -> Option<crate::resolve::Ticket> {
        let pass = self.last_pass.as_mut()?;
        pass.key = pass.key.or(Some(key));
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
