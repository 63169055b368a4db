//! Gives a pass its timestamps.

use std::sync::Arc;

use super::batch::Mark;
use super::frame::Standing;
use super::ledger::PassRecord;
use super::paths::Key;
use super::routing::Route;
use super::slots::{SET_SLOTS, SetHandle, SlotKind};
use super::target::{Stamped, Target};
use super::thread::{self, Thread};
use crate::compat::EncoderView;
use crate::registry::Callsite;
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
                *queries = self.record(thread, label, has_own_timestamps)
            });
        });
    }

    #[inline(always)]
    fn record(
        &self,
        thread: &mut Thread,
        label: &str,
        has_own_timestamps: bool,
    ) -> Option<PassQueries> {
        let may_outlive = thread.stack.may_keep_a_pass(self.site);
        thread.note_pass_lifetime(self.encoder, may_outlive);
        let lane = thread.lane_for(self.view.device());
        let route = match lane {
            Ok(index) => Route::To(index),
            Err(Route::Ambiguous) => Route::Ambiguous,
            Err(_) => Route::Elsewhere,
        };
        thread.last_pass = Some(OpenedPass { key: None, route, encoder: self.encoder });
        if route == Route::Ambiguous {
            thread.router.count_ambiguous();
        }
        let index = lane.ok()?;
        let lane = &thread.router.lanes[index].lane;
        let shared = &lane.shared;
        let state = &mut *lane.lock_with_slots(SlotKind::Timestamp);
        let node = match thread.stack.place(index, lane, state, false) {
            Standing::Recorded(node) => node,
            left_out => {
                state.skip(if let Standing::Skipped(reason) = left_out {
                    reason
                } else {
                    Reason::Filtered
                });
                // The next timed pass must not take this one's time for its own.
                state.batches.get(self.encoder).into_iter().for_each(|batch| batch.last_end = None);
                return None;
            }
        };

        let id = state.next_id(shared);
        let (parent, since) = state.ledger.call(node)?;
        let path = state.paths.get(
            Key { parent: Some(parent), kind: SpanKind::Pass, site: self.site, name: label },
            &shared.settings.filter,
        );
        let mut pass = PassRecord {
            id,
            path: path.path.clone(),
            thread: thread.stack.thread,
            invocations: None,
        };

        let untimed = if has_own_timestamps {
            Reason::OwnTimestamps
        } else if !lane.writes_timestamps() {
            Reason::TimestampsOff
        } else {
            let ticket = lane.watch(state, self.encoder, &self.view);
            if ticket.is_some() {
                // A ticket is left here only where wgpu panicked, and it must not be dropped under
                // the lane's lock.
                std::mem::forget(std::mem::replace(&mut thread.ticket, ticket));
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
                let end = first + count - 1;
                if self.countable && shared.counts_invocations {
                    pass.invocations = thread
                        .stack
                        .top()
                        .and_then(|frame| frame.count_pass(index, self.encoder, batch.marks.len()));
                }
                batch.marks.push(Mark {
                    node,
                    encoded_after: since.max(batch.opened_at),
                    begin: chained.unwrap_or(first),
                    end: Some(end),
                    pass: Some(pass),
                });
                batch.last_end = Some(end);
                let begin = chained.is_none().then_some(first % SET_SLOTS);
                let queries = PassQueries { set: set.clone(), begin, end: end % SET_SLOTS };
                state.ledger.hold(node);
                return Some(queries);
            }
            Reason::OutOfQueries
        };

        state.batches.get(self.encoder).into_iter().for_each(|batch| batch.last_end = None);
        state.ledger.add_pass(node, crate::host::now(), pass, Err(untimed));
        if thread.stack.top().is_some_and(|frame| frame.open_brackets == 0) {
            state.ledger.add_gap(node, untimed);
        }
        thread.overflowing |= state.has_many_spans();
        None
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
