//! Enters a call at its first pass in one step, where the lane has seen the same before.
//!
//! It only skips decisions: the general way made them, and nothing that they rest on has changed.

use super::frame::{Place, Standing};
use super::lane::{Lane, LaneState};
use super::ledger::{NodeId, Opening};
use super::routing::LaneIx;
use super::thread::Stack;
use crate::registry::Callsite;
use crate::timeline::data::{Path, PathRef};

const KNOWN: usize = 32;

/// A function that was recorded beneath some path, and the pass that it opened first.
#[derive(Clone, Copy)]
struct Shortcut {
    /// The addresses of the site and of the caller's path, which lasts. 0 for no caller.
    key: [usize; 2],
    call: &'static Path,
    pass: &'static Path,
}

#[derive(Default)]
pub(crate) struct Shortcuts([Option<Shortcut>; KNOWN]);

impl Shortcuts {
    #[inline(always)]
    fn place(&mut self, [site, caller]: [usize; 2]) -> &mut Option<Shortcut> {
        let hash = ((site ^ caller.rotate_left(7)) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        &mut self.0[(hash >> (u64::BITS - KNOWN.ilog2())) as usize]
    }

    /// Notes the path of a call's first pass. The call has no computed name.
    pub fn learn(&mut self, lane: &Lane, site: &'static Callsite, pass: &PathRef) {
        let &PathRef::Lasting(pass) = pass else { return };
        let Some(PathRef::Lasting(call)) = pass.parent else { return };
        // Sampling decides anew for each top-level call.
        if call.parent.is_some() || lane.shared.settings.sample_one_in <= 1 {
            let key = key(site, call.parent.as_ref());
            *self.place(key) = Some(Shortcut { key, call, pass });
        }
    }
}

#[inline(always)]
fn key(site: &'static Callsite, caller: Option<&PathRef>) -> [usize; 2] {
    [std::ptr::from_ref(site).addr(), caller.map_or(0, PathRef::address)]
}

impl Stack {
    /// Whether the running call is one of `site` under its own name, and in no lane yet.
    #[inline(always)]
    pub fn is_new_call(&mut self, site: &'static Callsite) -> bool {
        self.top().is_some_and(|frame| {
            std::ptr::eq(frame.site, site) && frame.places.is_empty() && frame.name.is_empty()
        })
    }

    /// Places a [new call](Self::is_new_call). Returns its node, its start, and its pass's path.
    #[inline(always)]
    pub fn take_shortcut(
        &mut self,
        index: LaneIx,
        lane: &Lane,
        state: &mut LaneState,
        label: &str,
    ) -> Option<(NodeId, u64, PathRef)> {
        let thread = self.thread;
        let (frame, callers) = self.running().split_last_mut()?;
        let (parent, caller) = match callers.last().map(|caller| caller.standing(index)) {
            None => (None, None),
            Some(Some(Standing::Recorded(node))) => (Some(node), Some(state.ledger.call(node)?.0)),
            Some(_) => return None,
        };
        let key = key(frame.site, caller);
        let known = (*state.shortcuts.place(key))?;
        if known.key != key || *known.pass.name != *label || !state.was_last_used_by(thread) {
            return None;
        }
        let id = state.next_id(&lane.shared);
        let node = state.ledger.open(Opening {
            id,
            parent,
            path: PathRef::Lasting(known.call),
            thread,
            host_start: frame.host_start,
            work: &frame.work,
            tentative: false,
        });
        frame.places.push(Place { lane: index, standing: Standing::Recorded(node) });
        Some((node, frame.host_start, PathRef::Lasting(known.pass)))
    }
}
