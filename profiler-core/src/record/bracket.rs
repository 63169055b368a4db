//! Times what the attribute cannot see into, with timestamps on the encoder or in the pass.
//!
//! A bracket opens just before an encoder is used in such a way, and closes at a point that the
//! attribute has found to be safe. One that never closes gives no time.

use super::batch::{Mark, Subject};
use super::frame::Standing;
use super::routing::{LaneIx, Route};
use super::slots::{SET_SLOTS, SlotKind};
use super::target::{Target, TargetKind};
use super::thread::{self, Stack, Thread};
use crate::Reason;
use crate::compat::EncoderView;
use crate::registry::{self, Callsite};

/// How many encoders with a pass that may be open a thread remembers.
const MAX_HELD_OPEN: usize = 64;

/// What is about to be done with an encoder or pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It goes to the function of this name, or with an empty name to who knows where.
    Call(&'static str),
    /// One of wgpu's own commands, such as a copy, is encoded. No pass can be open then.
    Command,
    /// A pass begins that sets its own timestamps, and so says for itself if it goes untimed.
    OwnTimestamps,
}

/// Opens a bracket unless the running call has one on `target`. Returns whether it did.
pub(crate) fn open<T: Target + ?Sized>(
    site: &'static Callsite,
    target: &mut T,
    usage: Use,
) -> bool {
    let open = |thread: &mut Thread| match thread.open_bracket(site, target, usage) {
        Ok(opened) => {
            // The bracket is the function's, and gives a scope inside it no time of its own.
            if thread
                .stack
                .top()
                .is_some_and(|top| !std::ptr::eq(top.site, site) && top.open_brackets == 0)
            {
                thread.hand_off(usage, Reason::Unbracketed);
            }
            opened
        }
        Err(reason) => {
            thread.hand_off(usage, reason);
            false
        }
    };
    thread::with(|thread| thread.in_call(site, open)).unwrap_or(false)
}

/// Notes a use that cannot be bracketed where it stands.
pub(crate) fn note(site: &'static Callsite, view: &EncoderView, usage: Use) {
    thread::with(|thread| {
        thread.in_call(site, |thread| {
            let Ok(index) = thread.lane_for(view.device()) else { return };
            let lane = &thread.router.lanes[index].lane;
            thread.stack.place(index, lane, &mut lane.lock(), false);
            if thread.stack.top().is_some_and(|frame| frame.open_brackets == 0) {
                thread.hand_off(usage, Reason::Unbracketed);
            }
        });
    });
}

/// Closes the running call's bracket on `target`, if it has one.
pub(crate) fn close<T: Target + ?Sized>(site: &'static Callsite, target: &mut T) {
    // A leaf has none, and should stay one.
    if thread::with_leaf(|thread| thread.is_leaf_of(site)) == Some(false) {
        thread::with(|thread| thread.close_bracket(site, target));
    }
}

impl Stack {
    /// Whether a pass that `site` opens now may outlive the borrow of its encoder.
    #[inline(always)]
    pub fn may_keep_a_pass(&mut self, site: &'static Callsite) -> bool {
        site.source.keeps_passes || (site.source.returns_pass && !self.caller_ends_the_pass(site))
    }

    /// Whether the running call returns its pass straight to an annotated function that keeps none.
    #[cold]
    fn caller_ends_the_pass(&mut self, site: &'static Callsite) -> bool {
        let [.., caller, call] = self.running() else { return false };
        let source = &caller.site.source;
        std::ptr::eq(call.site, site)
            && caller.last_callee == site.source.ident
            && !(source.keeps_passes || source.returns_pass)
    }
}

impl Thread {
    /// Remembers whether the pass last opened on `encoder` may outlive its borrow.
    #[inline(always)]
    pub fn note_pass_lifetime(&mut self, encoder: u64, may_outlive: bool) {
        if may_outlive || !self.held_open.is_empty() {
            self.update_held_open(encoder, may_outlive);
        }
    }

    #[cold]
    fn update_held_open(&mut self, encoder: u64, may_outlive: bool) {
        self.held_open.retain(|&known| known != encoder);
        if may_outlive {
            self.held_open.truncate(MAX_HELD_OPEN - 1);
            self.held_open.insert(0, encoder);
        }
    }

    fn may_have_open_pass<T: Target + ?Sized>(&self, target: &T, view: &EncoderView) -> bool {
        T::KIND == TargetKind::Encoder
            && view.has_open_pass().unwrap_or_else(|| self.held_open.contains(&target.key()))
    }

    fn hand_off(&mut self, usage: Use, reason: Reason) {
        let Some(frame) = self.stack.top() else { return };
        frame.settle_hand_off();
        match usage {
            // A callee that takes the pass is no better off.
            Use::Call(callee) if reason != Reason::NeedsInPassTimestamps => {
                frame.handed_to = Some((callee, reason))
            }
            Use::Call(_) | Use::Command => frame.add_gap(reason),
            Use::OwnTimestamps => {}
        }
    }

    /// The lane and the batch for timestamps on `target`.
    fn batch_for<T: Target + ?Sized>(
        &mut self,
        target: &T,
        view: &EncoderView,
    ) -> (Result<LaneIx, Route>, u64) {
        let key = target.key();
        match self.last_pass.filter(|pass| pass.key == Some(key)) {
            Some(pass) => (self.lane_on(pass.route), pass.encoder),
            None => (self.lane_for(view.device()), key),
        }
    }

    fn open_bracket<T: Target + ?Sized>(
        &mut self,
        site: &'static Callsite,
        target: &mut T,
        usage: Use,
    ) -> Result<bool, Reason> {
        let view = target.view().0;
        if let (TargetKind::Encoder, Use::Call(callee)) = (T::KIND, usage) {
            self.stack.top().into_iter().for_each(|frame| frame.last_callee = callee);
            if site.source.keeps_passes || site.source.returns_pass {
                self.note_pass_lifetime(target.key(), true);
            }
        } else {
            self.note_pass_lifetime(target.key(), false);
        }
        if matches!(usage, Use::Call(callee) if registry::encodes_raw(callee)) {
            return Err(Reason::Unbracketed);
        }
        let held = usage != Use::OwnTimestamps && self.may_have_open_pass(target, &view);
        let (Ok(index), mut key) = self.batch_for(target, &view) else { return Ok(false) };
        let lane = &self.router.lanes[index].lane;
        let mut state = lane.lock_with_slots(SlotKind::Timestamp);
        self.stack.place(index, lane, &mut state, false);
        let standing = self.stack.call_of(site).and_then(|frame| frame.standing(index));
        match state.batches.get(key) {
            Some(batch) => batch.last_end = None,
            // Only with the encoder at hand can its batch be started.
            None => key = target.key(),
        }
        let Some(Standing::Recorded(node)) = standing else { return Ok(false) };
        if state
            .batches
            .get(key)
            .is_some_and(|batch| batch.open_bracket(node, target.key()).is_some())
        {
            return Ok(false);
        }
        lane.shared.can_bracket(T::KIND)?;
        if !lane.writes_timestamps() {
            return Err(Reason::TimestampsOff);
        }
        if held {
            return Err(Reason::PassMayBeOpen);
        }
        let Some((_, since)) = state.ledger.call(node) else {
            return Ok(false);
        };
        if let Some(ticket) = lane.watch(&mut state, key, &view) {
            target.carry(ticket);
        }
        let (batch, set, begin) =
            state.take_slots(key, SlotKind::Timestamp, 1).ok_or(Reason::OutOfQueries)?;
        batch.open_brackets.push((target.key(), batch.marks.len()));
        let subject = Subject::Bracket { node, is_open: true };
        batch.marks.push(Mark { begin, end: begin, since, subject });
        let set = set.clone();
        state.ledger.hold(node);
        drop(state);
        target.stamp(&set.0, begin % SET_SLOTS);
        self.stack.call_of(site).into_iter().for_each(|frame| frame.open_brackets += 1);
        Ok(true)
    }

    fn close_bracket<T: Target + ?Sized>(
        &mut self,
        site: &'static Callsite,
        target: &mut T,
    ) -> Option<()> {
        // A worker may have opened one on the call's behalf.
        if self.stack.call_of(site)?.open_brackets == 0 && !site.source.spawns {
            return None;
        }
        let view = target.view().0;
        let held = self.may_have_open_pass(target, &view);
        let encoder =
            self.last_pass.filter(|pass| pass.key == Some(target.key())).map(|pass| pass.encoder);
        let frame = self.stack.call_of(site)?;
        let lanes = &self.router.lanes;
        let attached =
            || frame.places.iter().filter(|place| !lanes[place.lane].lane.shared.is_detached());
        let on_one_device = attached().count() == 1;
        for place in attached() {
            let lane = &lanes[place.lane].lane;
            let Standing::Recorded(node) = place.standing else { continue };
            // Where encoders of two devices can have one key, only the binding tells them apart.
            let mine = match view.device() {
                Some(device) => lane.shared.device_key == Some(device),
                None => {
                    T::KIND != TargetKind::Encoder
                        || on_one_device
                        || self.router.is_bound_to(&lane.shared)
                }
            };
            if !mine {
                continue;
            }
            let mut state = lane.lock_with_slots(SlotKind::Timestamp);
            let found = encoder.into_iter().chain([target.key()]).find_map(|key| {
                Some((key, state.batches.get(key)?.open_bracket(node, target.key())?))
            });
            let Some((key, entry)) = found else { continue };
            let (_, mark) = state.batches.get(key)?.open_brackets.swap_remove(entry);
            frame.open_brackets = frame.open_brackets.saturating_sub(1);
            let slots = if held { None } else { state.take_slots(key, SlotKind::Timestamp, 1) };
            let Some((batch, set, end)) = slots else {
                state
                    .ledger
                    .add_gap(node, if held { Reason::PassMayBeOpen } else { Reason::OutOfQueries });
                return None;
            };
            let mark = &mut batch.marks[mark];
            (mark.end, mark.subject) = (end, Subject::Bracket { node, is_open: false });
            batch.last_end = None;
            let set = set.clone();
            drop(state);
            target.stamp(&set.0, end % SET_SLOTS);
            break;
        }
        Some(())
    }
}
