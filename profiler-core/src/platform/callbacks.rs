//! Keeps the program's wgpu callbacks out of the polls and submissions that it did not ask for.
//!
//! Any poll or submission runs every callback that is due. A watched device wraps the program's
//! callbacks, so it can hold them back until the program itself next polls or submits.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::LocalKey;

use super::sync::lock;

thread_local! {
    static CALLING_BACK: Cell<bool> = const { Cell::new(false) };
    static UNASKED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with `flag` set, and restores the flag even after a panic.
#[inline]
pub(crate) fn with_flag<R>(flag: &'static LocalKey<Cell<bool>>, work: impl FnOnce() -> R) -> R {
    struct Restore(&'static LocalKey<Cell<bool>>, bool);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }

    let _restore = Restore(flag, flag.replace(true));
    work()
}

/// Runs a wgpu call that may run callbacks. Nothing of ours may poll or submit inside those.
#[inline]
pub(crate) fn calling_back<R>(call: impl FnOnce() -> R) -> R {
    with_flag(&CALLING_BACK, call)
}

#[inline]
pub(crate) fn is_calling_back() -> bool {
    CALLING_BACK.get()
}

/// Runs `work`, whose polls and submissions the program did not ask for.
pub(crate) fn unasked<R>(work: impl FnOnce() -> R) -> R {
    with_flag(&UNASKED, work)
}

pub(crate) fn is_unasked() -> bool {
    UNASKED.get()
}

/// The callbacks of one device that became due in an [`unasked`] call.
#[derive(Default)]
pub(crate) struct HeldCallbacks {
    queue: Mutex<VecDeque<Box<dyn FnOnce() + Send>>>,
    /// Locked during an unasked call. A poll of the program's on another thread waits for it, since
    /// the call may have taken the callback that this poll was to run.
    gate: Mutex<()>,
    /// Set from the start of an unasked call until the queue has been emptied after it.
    needs_release: AtomicBool,
}

impl HeldCallbacks {
    /// Runs a wgpu call that may run callbacks. If the program asked for it, the held ones run too.
    #[inline]
    pub fn around<R>(&self, call: impl FnOnce() -> R) -> R {
        let gate = is_unasked().then(|| self.close_gate());
        let result = calling_back(call);
        if gate.is_none() {
            self.release();
        }
        result
    }

    #[cold]
    fn close_gate(&self) -> std::sync::MutexGuard<'_, ()> {
        let gate = lock(&self.gate);
        self.needs_release.store(true, SeqCst);
        gate
    }

    /// Runs one of the program's callbacks that wgpu says is due, or holds it back.
    #[cfg(not(target_family = "wasm"))]
    pub fn run_or_hold(&self, callback: impl FnOnce() + Send + 'static) {
        if is_unasked() {
            lock(&self.queue).push_back(Box::new(callback));
            self.needs_release.store(true, SeqCst);
        } else {
            self.run_held();
            callback();
        }
    }

    /// Runs the callbacks that were held back.
    #[inline]
    pub fn release(&self) {
        if self.needs_release.load(SeqCst) {
            self.release_now();
        }
    }

    #[cold]
    fn release_now(&self) {
        drop(lock(&self.gate));
        self.run_held();
        // Another unasked call may have begun meanwhile, and then the flag has to stay.
        if let Some(_gate) = super::sync::try_lock(&self.gate) {
            self.needs_release.store(!lock(&self.queue).is_empty(), SeqCst);
        }
    }

    fn run_held(&self) {
        // The queue is unlocked while a callback runs, since the callback may poll.
        let next = || self.needs_release.load(SeqCst).then(|| lock(&self.queue).pop_front())?;
        std::iter::from_fn(next).for_each(calling_back);
    }
}
