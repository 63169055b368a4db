//! Does some last work when a signal is about to kill the process, and then lets the signal do so.
//!
//! A handler may do almost nothing, and may have interrupted the holder of any lock. So it only
//! wakes a thread, which does the work while the program runs on.
#![allow(unsafe_code, reason = "the standard library has no signals")]

use std::ffi::c_int;
use std::io::Read;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};

/// The signal that is to kill the process, or 0.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
/// The end of the pipe that wakes the thread.
static WAKE: AtomicI32 = AtomicI32::new(-1);
/// The process that has the thread. A forked child inherits only the handler.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Has `work` run before the process dies of Ctrl-C, `kill` or a closed terminal. A signal that the
/// program handles or ignores is left alone. Only the first call has an effect.
pub(super) fn before_death(work: fn()) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let Ok((mut woken, wake)) = std::io::pipe() else { return };
        let wait = move || {
            while !becomes_readable(&woken) {
                take_default_signals();
            }
            if woken.read_exact(&mut [0]).is_ok() {
                work();
                die_if_signalled();
            }
        };
        WAKE.store(wake.into_raw_fd(), SeqCst);
        if super::sync::spawn("signal", Box::new(wait)).is_ok() {
            PROCESS.store(std::process::id(), SeqCst);
            take_default_signals();
        }
    });
}

/// Handles each of the signals that would now kill the process.
fn take_default_signals() {
    let of_panics = cfg!(panic = "abort").then_some(libc::SIGABRT);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().chain(of_panics) {
        if handler_of(signal) == libc::SIG_DFL {
            let replaced = set_handler(signal, our_handler());
            // Another thread may have installed a handler since we looked.
            if replaced.sa_sigaction != libc::SIG_DFL {
                // SAFETY: the action is one that the system has just given us.
                unsafe { libc::sigaction(signal, &replaced, std::ptr::null_mut()) };
            }
        }
    }
}

/// Waits for a moment. A program can put a signal back to its default at any time, as terminal
/// libraries do, so the thread looks at the handlers again between these waits.
fn becomes_readable(pipe: &impl AsRawFd) -> bool {
    const MILLISECONDS: c_int = 200;
    let mut wanted = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one entry, which outlives the call.
    unsafe { libc::poll(&mut wanted, 1, MILLISECONDS) > 0 }
}

fn our_handler() -> libc::sighandler_t {
    on_signal as extern "C" fn(c_int) as libc::sighandler_t
}

/// Every call in here is one that POSIX allows in a handler.
extern "C" fn on_signal(signal: c_int) {
    // The program has installed a handler since, which calls the one that it replaced.
    if handler_of(signal) != our_handler() {
        return;
    }
    let is_first = RECEIVED.swap(signal, SeqCst) == 0;
    // SAFETY: the byte outlives the call.
    let wake = || unsafe { libc::write(WAKE.load(SeqCst), [0_u8].as_ptr().cast(), 1) } == 1;
    if !(is_first && PROCESS.load(SeqCst) == std::process::id() && wake()) {
        die_of(signal);
    } else if signal == libc::SIGABRT {
        // `abort` kills the process as soon as this returns.
        // SAFETY: `sleep` has no conditions.
        unsafe { libc::sleep(10) };
    }
}

/// Lets a signal that has been received kill the process.
pub(super) fn die_if_signalled() {
    let signal = RECEIVED.load(SeqCst);
    if signal != 0 {
        die_of(signal);
    }
}

fn die_of(signal: c_int) {
    set_handler(signal, libc::SIG_DFL);
    // SAFETY: neither call has conditions.
    unsafe { libc::kill(libc::getpid(), signal) };
}

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid `sigaction`, and a null action only reads the present one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present);
        present.sa_sigaction
    }
}

/// Returns the action that it replaced.
fn set_handler(signal: c_int, handler: libc::sighandler_t) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and `handler` is `SIG_DFL` or takes one `c_int`.
    unsafe {
        let [mut action, mut replaced]: [libc::sigaction; 2] = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART);
        libc::sigaction(signal, &action, &mut replaced);
        replaced
    }
}
