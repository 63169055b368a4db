//! Moves an async function's call with its future, across awaits and between threads.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::call::Call;
use crate::record::site::Callsite;
use crate::record::thread::{self, Frame};

/// A call that is on no thread's stack at the moment. Dropping this value ends the call.
pub struct Suspended {
    site: &'static Callsite,
    /// `None` if nothing was recording while the call ran.
    frame: Option<Frame>,
    /// The scopes that are open inside the call.
    scopes: Vec<Frame>,
}

impl Call {
    /// Takes the call and its open scopes off this thread's stack.
    #[must_use]
    pub fn suspend(mut self, site: &'static Callsite) -> Suspended {
        let take = |token| {
            thread::with(|thread| {
                let index = thread.frames.iter().rposition(|frame| frame.token == token)?;
                let scopes = thread.frames.split_off(index + 1);
                let mut frame = thread.frames.pop()?;
                if frame.late {
                    // A late token encodes a depth on this thread, so it would be wrong on another.
                    frame.token = thread.new_token();
                }
                Some((frame, scopes))
            })?
        };
        let (frame, scopes) = self.take_token().and_then(take).unzip();
        Suspended { site, frame, scopes: scopes.unwrap_or_default() }
    }
}

impl Suspended {
    /// Puts the call and its open scopes on this thread's stack.
    fn resume(&mut self) -> Call {
        let resumed = self.frame.take().and_then(|frame| {
            thread::with(|thread| {
                thread.wake();
                let token = frame.token;
                thread.frames.push(frame);
                thread.frames.append(&mut self.scopes);
                Call { token }
            })
        });
        resumed.unwrap_or_else(|| Call::dormant(self.site))
    }

    /// Runs `body` as this call. The caller pins `body`, which keeps nested futures shallow.
    pub fn run<F: Future>(self, body: Pin<&mut F>) -> Running<'_, F> {
        Running { call: self, body }
    }
}

impl Drop for Suspended {
    fn drop(&mut self) {
        if let Some(frame) = &mut self.frame {
            // The call's caller is not running now, so a span that is first opened here would become a
            // root. A quiet frame opens none.
            frame.quiet = true;
            self.resume();
        }
    }
}

/// The future of an annotated function's body.
pub struct Running<'a, F> {
    call: Suspended,
    body: Pin<&'a mut F>,
}

impl<F: Future> Future for Running<'_, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let call = self.call.resume();
        let poll = self.body.as_mut().poll(context);
        if poll.is_pending() {
            self.call = call.suspend(self.call.site);
        }
        poll
    }
}

/// Tells the compiler what an async block returns. It is never called.
pub fn returns<T>() -> T {
    unreachable!()
}

/// Hands `closure` to `keep`, and returns a null pointer. Assigning that pointer to a
/// `*const dyn Fn(..)` makes the compiler infer the same signature for `closure`.
pub fn typed<F>(closure: F, keep: impl FnOnce(F)) -> *const F {
    keep(closure);
    std::ptr::null()
}
