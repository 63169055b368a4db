//! Keeps a thread of ours from holding locks while the process forks. The child has no such thread, so
//! those locks would never be released there.
#![allow(unsafe_code, reason = "the standard library has no hook for a fork")]

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

/// Runs `work`, and makes a fork wait for it. If a fork is under way, it skips `work`.
pub(crate) fn between_forks(work: &dyn Fn()) {
    static HOOKS: Once = Once::new();
    // SAFETY: the hooks only use atomics and the clock, which a forked child may do too.
    HOOKS.call_once(|| {
        _ = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) }
    });
    WORKING.fetch_add(1, SeqCst);
    if FORKING.load(SeqCst) == 0 {
        work();
    }
    WORKING.fetch_sub(1, SeqCst);
}

extern "C" fn before() {
    FORKING.fetch_add(1, SeqCst);
    // A signal handler may fork while its thread holds a lock that the work needs.
    let start = Instant::now();
    while WORKING.load(SeqCst) > 0 && start.elapsed() < Duration::from_secs(1) {
        std::thread::yield_now();
    }
}

extern "C" fn after() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    WORKING.store(0, SeqCst);
    FORKING.store(0, SeqCst);
}

#[cfg(test)]
#[test]
fn a_forked_child_finds_the_works_lock_free() {
    let (lock, has_begun) = (std::sync::Mutex::new(()), std::sync::atomic::AtomicBool::new(false));
    let work = || {
        let _held = lock.lock();
        has_begun.store(true, SeqCst);
        // Holds the lock until the fork has begun.
        while FORKING.load(SeqCst) == 0 {
            std::thread::yield_now();
        }
    };
    let until_begun = |step: &dyn Fn()| {
        while !has_begun.load(SeqCst) {
            step();
        }
    };
    std::thread::scope(|threads| {
        // Another test's fork can make it skip the work.
        threads.spawn(|| until_begun(&|| between_forks(&work)));
        until_begun(&std::thread::yield_now);
        let mut status = -1;
        // SAFETY: the child only tries a lock, and then ends.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(lock.try_lock().is_err().into()),
                child => libc::waitpid(child, &raw mut status, 0),
            };
        }
        assert_eq!(status, 0);
    });
}
