//! Runs code when the process ends: when `main` returns, on `process::exit`, or on a fatal signal.

use std::sync::Mutex;

use super::sync::lock;

/// How the process is ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "no system has all of them")]
pub(crate) enum Ending {
    /// `main` has returned, or something has called `exit`.
    Exit,
    /// A signal is about to kill it. The program's threads are still running.
    Signal,
    /// Windows has ended every other thread, the driver's too.
    LastThread,
}

static HOOKS: Mutex<Vec<fn(Ending)>> = Mutex::new(Vec::new());

/// `hook` runs once, however often it is given. In the browser a process has no end.
pub(crate) fn at_exit(hook: fn(Ending)) {
    let mut hooks = lock(&HOOKS);
    if !hooks.iter().any(|&known| std::ptr::fn_addr_eq(known, hook)) {
        hooks.push(hook);
        #[cfg(not(target_family = "wasm"))]
        native::register();
    }
}

/// Has the hooks run on Ctrl-C and its kin too, where those would kill the process.
pub(crate) fn also_on_signals() {
    #[cfg(all(unix, not(target_family = "wasm")))]
    super::signals::before_death(|| native::run_hooks(Ending::Signal));
}

/// Runs the hooks as a signal would, and ends the process with the exit code 0.
#[cfg(all(any(beneath, feature = "cli"), not(target_family = "wasm")))]
pub(crate) fn end_now() -> ! {
    native::run_hooks(Ending::Signal);
    // The exit handlers of a driver can crash while other threads still use it.
    native::_exit(0)
}

#[cfg(not(target_family = "wasm"))]
#[allow(unsafe_code, reason = "the standard library has no hook for the end of a process")]
mod native {
    use std::ffi::c_int;
    use std::sync::Mutex;

    use super::{Ending, HOOKS, lock};

    // SAFETY: these are the C library's declarations, and any function may be registered.
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> c_int;
        #[cfg(any(beneath, feature = "cli"))]
        pub safe fn _exit(code: c_int) -> !;
    }

    /// A second ending, such as an exit during a signal's hooks, waits here for the first.
    pub fn run_hooks(ending: Ending) {
        static TURN: Mutex<()> = Mutex::new(());
        // A panic could only abort here, and would replace the program's exit code.
        let _ = std::panic::catch_unwind(|| {
            let _turn = lock(&TURN);
            let hooks = std::mem::take(&mut *lock(&HOOKS));
            for hook in hooks {
                let _ = std::panic::catch_unwind(|| hook(ending));
            }
        });
    }

    extern "C" fn on_exit() {
        run_hooks(Ending::Exit);
        #[cfg(unix)]
        crate::platform::signals::die_if_signalled();
    }

    pub fn register() {
        atexit(on_exit);
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            struct RunOnDrop;

            impl Drop for RunOnDrop {
                fn drop(&mut self) {
                    on_exit();
                }
            }

            // The main thread's locals end before any exit handler, so before a driver's own.
            thread_local!(static EARLY: RunOnDrop = const { RunOnDrop });
            // SAFETY: the call takes no arguments and cannot fail.
            let thread = unsafe { libc::syscall(libc::SYS_gettid) };
            if u32::try_from(thread) == Ok(std::process::id()) {
                let _ = EARLY.try_with(|_| ());
            }
        }
        // The linker would otherwise leave the callback out.
        #[cfg(windows)]
        std::hint::black_box(&ON_DETACH);
    }

    /// On Windows, `process::exit` and Ctrl-C run no `atexit` handler. The loader still calls the
    /// functions in this section, once it has ended the other threads.
    #[cfg(windows)]
    #[used]
    #[unsafe(link_section = ".CRT$XLAB")]
    static ON_DETACH: extern "system" fn(usize, u32, usize) = {
        extern "system" fn on_detach(_module: usize, reason: u32, _reserved: usize) {
            const PROCESS_DETACH: u32 = 0;
            // Only unwinding gets out of a lock that an ended thread holds.
            if reason == PROCESS_DETACH && cfg!(panic = "unwind") {
                crate::platform::sync::become_last_thread();
                run_hooks(Ending::LastThread);
            }
        }
        on_detach
    };
}
