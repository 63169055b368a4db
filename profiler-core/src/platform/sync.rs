//! Shared state that survives a panic, and that can hold wgpu's objects in the browser.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// Locks past poisoning: a panic on one of the user's threads must not spread through us.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    if is_last_thread() {
        // Whoever holds the lock will never release it. The hook that got here is given up.
        return try_lock(mutex).unwrap_or_else(|| std::panic::resume_unwind(Box::new(())));
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

static IS_LAST_THREAD: AtomicBool = AtomicBool::new(false);

/// Whether the process is ending, and Windows has ended all its other threads wherever they were.
#[inline]
pub(crate) fn is_last_thread() -> bool {
    cfg!(windows) && IS_LAST_THREAD.load(Relaxed)
}

#[cfg(windows)]
pub(super) fn become_last_thread() {
    IS_LAST_THREAD.store(true, Relaxed);
}

#[inline]
pub(crate) fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// A wgpu object that may sit in shared state. In the browser wgpu's types are not `Send`, so there
/// it may be used only on the thread that made it.
#[cfg(target_family = "wasm")]
pub(crate) type Local<T> = send_wrapper::SendWrapper<T>;

#[cfg(not(target_family = "wasm"))]
#[derive(Clone, Debug)]
pub(crate) struct Local<T>(T);

#[cfg(not(target_family = "wasm"))]
impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self(value)
    }

    /// Whether this thread may use it.
    pub fn valid(&self) -> bool {
        true
    }
}

#[cfg(not(target_family = "wasm"))]
impl<T> std::ops::Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Has cache lines of its own, so that writing to it does not slow those who read its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Apart<T>(pub T);

impl<T> std::ops::Deref for Apart<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// Starts the thread "gpu-profile `job`". `work` is boxed so that starting a thread compiles only once.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn spawn(
    job: &str,
    work: Box<dyn FnOnce() + Send>,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    std::thread::Builder::new().name(format!("gpu-profile {job}")).spawn(work)
}
