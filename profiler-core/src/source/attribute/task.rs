//! Takes a call along with its future, across awaits and threads.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::call::Call;
use crate::record::site::Callsite;
use crate::record::thread::{self, Frame};

/// A call that is on no thread at the moment. Dropping it ends the call.
pub struct Suspended {
    site: &'static Callsite,
    /// `None` while nothing has been recording.
    frame: Option<Frame>,
    /// The scopes that are open in it.
    scopes: Vec<Frame>,
}

impl Call {
    /// Takes the call off this thread.
    #[must_use]
    pub fn suspend(mut self, site: &'static Callsite) -> Suspended {
        let take = |token| {
            thread::with(|thread| {
                let index = thread.frames.iter().rposition(|frame| frame.token == token)?;
                let scopes = thread.frames.split_off(index + 1);
                let mut frame = thread.frames.pop()?;
                if frame.late {
                    // That token stands for a depth on this thread.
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

    /// Runs `body` as this call. It is pinned by the caller, which keeps nested futures shallow.
    pub fn run<F: Future>(self, body: Pin<&mut F>) -> Running<'_, F> {
        Running { call: self, body }
    }
}

impl Drop for Suspended {
    fn drop(&mut self) {
        if let Some(frame) = &mut self.frame {
            // Its caller is not running now, so a span that was not opened yet would be a root.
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

/// Hands `closure` to `keep`. A caller that expects a `*const dyn Fn(..)` gives it that signature.
pub fn typed<F>(closure: F, keep: impl FnOnce(F)) -> *const F {
    keep(closure);
    std::ptr::null()
}
