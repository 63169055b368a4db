//! The thread that builds spans for large frames, so that the frame's own thread need not.
//!
//! The builder starts when it is first needed, and runs the same code that otherwise builds spans in
//! place. It never polls or submits. The next readback or collection does whatever the builder has not
//! done yet. The browser and a machine with one core have no builder.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

#[derive(Default)]
pub(super) struct Builder {
    /// Holds `None` if no thread could be started.
    thread: OnceLock<Option<Thread>>,
    requests: Arc<Requests>,
}

#[derive(Default)]
struct Requests {
    build: AtomicBool,
    end: AtomicBool,
}

impl Builder {
    /// Has the thread run `build` soon. Returns false if there is no thread to do so.
    ///
    /// The first call starts the thread, which keeps running that call's `build`.
    pub fn wake(&self, build: impl FnOnce() -> Box<dyn Fn() + Send>) -> bool {
        let Some(thread) = self.thread.get_or_init(|| start(self.requests.clone(), build())) else {
            return false;
        };
        self.requests.build.store(true, SeqCst);
        thread.unpark();
        true
    }

    /// Ends the thread, without waiting for it.
    pub fn stop(&self) {
        self.requests.end.store(true, SeqCst);
        self.thread.get_or_init(|| None).iter().for_each(Thread::unpark);
    }
}

#[cfg(not(target_family = "wasm"))]
fn start(requests: Arc<Requests>, build: Box<dyn Fn() + Send>) -> Option<Thread> {
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1) {
        return None;
    }
    #[cfg(unix)]
    let build = move || crate::platform::fork::between_forks(&build);
    let run = move || {
        while !requests.end.load(SeqCst) {
            if requests.build.swap(false, SeqCst) { build() } else { std::thread::park() }
        }
    };
    Some(crate::platform::sync::spawn("spans", Box::new(run)).ok()?.thread().clone())
}

#[cfg(target_family = "wasm")]
fn start(_: Arc<Requests>, _: Box<dyn Fn() + Send>) -> Option<Thread> {
    None
}
