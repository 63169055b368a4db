//! Waiting for a device, blocking or not.
//!
//! The tools are written once, as futures. The blocking forms run the same futures with
//! `Wait::Blocking`, under which none is ever left pending for long.

#[cfg(not(target_family = "wasm"))]
pub(crate) use std::time::Instant;

#[cfg(target_family = "wasm")]
pub(crate) use web_time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    #[cfg(not(target_family = "wasm"))]
    Blocking,
    Yielding,
}

#[cfg(not(target_family = "wasm"))]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    use std::task::{Context, Poll, Waker};
    let mut future = std::pin::pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        match future.as_mut().poll(&mut context) {
            Poll::Ready(value) => return value,
            // Only while another thread's `poll` is about to run our callback.
            Poll::Pending => std::thread::yield_now(),
        }
    }
}
