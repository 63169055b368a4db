//! Runs code when the process ends, whether `main` returns or something calls `process::exit`.

use std::sync::Mutex;

use super::sync::lock;

static HOOKS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());

/// `hook` runs once, however often it is given. In the browser a process has no end.
pub(crate) fn at_exit(hook: fn()) {
    let mut hooks = lock(&HOOKS);
    if !hooks.iter().any(|&known| std::ptr::fn_addr_eq(known, hook)) {
        hooks.push(hook);
        #[cfg(not(target_family = "wasm"))]
        native::register();
    }
}

#[cfg(not(target_family = "wasm"))]
mod native {
    use std::ffi::c_int;

    // SAFETY: this is the C library's declaration, and any function may be registered.
    #[allow(unsafe_code, reason = "the standard library has no hook for the end of a process")]
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> c_int;
    }

    extern "C" fn run() {
        let hooks = std::mem::take(&mut *super::lock(&super::HOOKS));
        for hook in hooks {
            // A panic could only abort here, and would replace the program's exit code.
            let _ = std::panic::catch_unwind(hook);
        }
    }

    struct RunOnDrop;

    impl Drop for RunOnDrop {
        fn drop(&mut self) {
            run();
        }
    }

    pub fn register() {
        atexit(run);
        // The main thread's locals end before any exit handler, so before a driver's own.
        thread_local!(static EARLY: RunOnDrop = const { RunOnDrop });
        if cfg!(target_env = "gnu") && cfg!(unix) && std::thread::current().name() == Some("main") {
            let _ = EARLY.try_with(|_| ());
        }
    }
}
