//! Shared state that survives a panic, and that can hold wgpu's objects in the browser.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// Locks past poisoning: a panic on one of the user's threads must not spread through us.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    try_lock(mutex).unwrap_or_else(|| wait_for(mutex))
}

#[inline]
pub(crate) fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// Our locks are held for far less time than it takes to put a thread to sleep and wake it.
#[cold]
fn wait_for<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let attempt = |round: u32| {
        (0..2 << round.min(4)).for_each(|_| std::hint::spin_loop());
        try_lock(mutex)
    };
    (0..64)
        .find_map(attempt)
        .unwrap_or_else(|| mutex.lock().unwrap_or_else(PoisonError::into_inner))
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

/// A map for keys of our own making, whose hash is fast.
pub(crate) type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
