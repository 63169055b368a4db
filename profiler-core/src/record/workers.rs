//! Lets a function's closures find its running call from other threads.
//!
//! The closures cannot capture a handle on the call: that would keep one that captures nothing from
//! being a `fn` pointer, or `'static`. So a function with such closures lists its calls here, and a
//! worker joins the call if there is exactly one. Otherwise the closure counts as a call of its own.

use std::sync::{Arc, Mutex};

use super::frame::{Origin, Place, Standing};
use super::lane::Lane;
use super::thread::Thread;
use crate::host::lock;
use crate::registry::Callsite;

struct Published {
    site: &'static Callsite,
    key: u64,
    places: Vec<(Arc<Lane>, Standing)>,
}

static CALLS: Mutex<Vec<Published>> = Mutex::new(Vec::new());

/// Lists the running call, if its function needs that.
#[inline(always)]
pub(crate) fn publish(thread: &mut Thread) {
    if thread.stack.top().is_some_and(|frame| frame.site.source.spawns) {
        publish_top(thread);
    }
}

#[cold]
fn publish_top(thread: &mut Thread) {
    // Workers cannot reach this thread's frames, so the call enters every lane that they may need.
    let lanes = thread.router.all_lanes();
    let tentative = lanes.len() > 1;
    let mut places = Vec::new();
    for own in lanes {
        let index = thread.lane_of_tree(own);
        let lane = &thread.router.lanes[index].lane;
        if !lane.is_paused() {
            places
                .push((lane.clone(), thread.stack.place(index, lane, &mut lane.lock(), tentative)));
        }
    }
    let key = thread.new_token();
    let Some(frame) = thread.stack.top() else { return };
    frame.published = Some(key);
    lock(&CALLS).push(Published { site: frame.site, key, places });
}

pub(crate) fn withdraw(key: u64) {
    lock(&CALLS).retain(|call| call.key != key);
}

/// Puts a frame of `site` on the stack if there is none, and returns its token.
#[inline(always)]
pub(crate) fn join(thread: &mut Thread, site: &'static Callsite) -> Option<u64> {
    let present = thread.stack.running().iter().rev().any(|frame| std::ptr::eq(frame.site, site));
    (!present).then(|| join_from_outside(thread, site))
}

#[cold]
fn join_from_outside(thread: &mut Thread, site: &'static Callsite) -> u64 {
    let token = thread.enter(site, Origin::Stray).token;
    // The lock keeps the call from ending before its nodes are held.
    let calls = lock(&CALLS);
    let mut of_site = calls.iter().filter(|call| std::ptr::eq(call.site, site));
    if let (Some(call), None, Some(frame)) = (of_site.next(), of_site.next(), thread.stack.top()) {
        frame.origin = Origin::Worker;
        for (lane, standing) in &call.places {
            if let Standing::Recorded(node) = standing {
                lane.lock().ledger.hold(*node);
            }
            frame.places.push(Place { lane: thread.router.borrow(lane), standing: *standing });
        }
    }
    token
}
