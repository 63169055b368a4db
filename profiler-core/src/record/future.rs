//! Carries an async function's call across awaits and threads.
//!
//! Its frame is on a thread's stack only while it is being polled, so whatever else the executor
//! runs in between is not taken for its work.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::call::Details;
use super::dormant;
use super::frame::Frame;
use super::lane::Lane;
use super::thread::{self, Thread};
use crate::registry::Callsite;

/// The body of an annotated async function.
#[must_use = "futures do nothing unless polled"]
pub struct Driven<'a, F> {
    body: Pin<&'a mut F>,
    call: Suspended,
}

/// A call between polls.
struct Suspended {
    site: &'static Callsite,
    /// The options' values, until the first poll.
    details: Option<Details>,
    /// The call's frame, and those of the scopes that are open in it.
    frames: Vec<Frame>,
    /// The lane of each place of each frame, since their indices mean nothing on another thread.
    lanes: Vec<Arc<Lane>>,
}

impl<'a, F> Driven<'a, F> {
    /// `details` is `None` when nothing is recording.
    #[inline]
    pub fn new(site: &'static Callsite, details: Option<Details>, body: Pin<&'a mut F>) -> Self {
        Self { body, call: Suspended { site, details, frames: Vec::new(), lanes: Vec::new() } }
    }
}

impl<F: Future> Future for Driven<'_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Self { body, call } = self.get_mut();
        let mut polling = call.resume();
        let result = body.as_mut().poll(context);
        polling.will_continue = result.is_pending();
        result
    }
}

/// Takes the frames off the stack again, also when the body panics.
struct Polling<'a> {
    call: &'a mut Suspended,
    /// The frame's token, or the depth at which the call is dormant.
    on_stack: Result<u64, usize>,
    will_continue: bool,
}

impl Suspended {
    #[inline]
    fn resume(&mut self) -> Polling<'_> {
        let token = match self.details.take() {
            Some(details) => details.begin(self.site),
            None if self.frames.is_empty() => None,
            None => thread::with(|thread| self.restore(thread)),
        };
        let on_stack = token.ok_or_else(|| dormant::push(self.site));
        Polling { call: self, on_stack, will_continue: false }
    }

    fn restore(&mut self, thread: &mut Thread) -> u64 {
        thread.wake();
        // The token of a woken frame is good only for the poll in which it was woken.
        let token = thread.new_token();
        self.frames[0].token = token;
        let mut lanes = self.lanes.drain(..);
        for mut frame in self.frames.drain(..) {
            for (place, lane) in frame.places.iter_mut().zip(&mut lanes) {
                place.lane = thread.router.borrow(&lane);
            }
            thread.stack.frames.insert(thread.stack.depth, frame);
            thread.stack.depth += 1;
        }
        token
    }

    fn save(&mut self, thread: &mut Thread, token: u64) {
        let Some(at) = thread.stack.position(token) else { return };
        thread.place_under_caller();
        self.frames.extend(thread.stack.frames.drain(at..thread.stack.depth));
        thread.stack.depth = at;
        let places = self.frames.iter().flat_map(|frame| &frame.places);
        self.lanes.extend(places.map(|place| thread.router.lanes[place.lane].lane.clone()));
    }
}

impl Drop for Polling<'_> {
    #[inline]
    fn drop(&mut self) {
        let token = match self.on_stack {
            Ok(token) => token,
            Err(depth) if dormant::pop(depth) => thread::woken_token(depth),
            Err(_) => return,
        };
        thread::with(|thread| {
            if self.will_continue {
                self.call.save(thread, token);
            } else {
                thread.exit(token);
                thread.stack.frames.truncate(thread.stack.depth + MAX_SPARE_FRAMES);
            }
        });
    }
}

/// Calls that move here bring their frames with them, which must not pile up.
const MAX_SPARE_FRAMES: usize = 64;

impl Drop for Suspended {
    /// A future that is dropped before it is done ends its call.
    #[inline]
    fn drop(&mut self) {
        if !self.frames.is_empty() {
            drop(self.resume());
        }
    }
}
