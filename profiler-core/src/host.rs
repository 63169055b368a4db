//! The host's clock and locks, in forms that work in the browser too.

#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
mod counter;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
#[cfg(not(target_family = "wasm"))]
use std::time::{Instant, SystemTime, UNIX_EPOCH};

#[cfg(target_family = "wasm")]
use web_time::{Instant, SystemTime, UNIX_EPOCH};

static ORIGIN: LazyLock<(Instant, u64)> = LazyLock::new(|| {
    let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    (Instant::now(), nanos(wall))
});

/// Nanoseconds on the one host clock that all of a process's profilers share.
///
/// It never runs backwards on one thread, but two threads may differ slightly: by under a microsecond,
/// unless the system has just changed its clock's pace.
#[inline(always)]
pub(crate) fn now() -> u64 {
    #[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
    return counter::now(system_now);
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(miri))))]
    return system_now();
}

#[inline]
fn system_now() -> u64 {
    nanos(ORIGIN.0.elapsed())
}

/// The wall-clock time at which [`now`] read 0, in nanoseconds since 1970.
pub(crate) fn epoch() -> u64 {
    ORIGIN.1
}

#[inline]
pub(crate) fn nanos(duration: std::time::Duration) -> u64 {
    duration.as_secs().saturating_mul(1_000_000_000).saturating_add(duration.subsec_nanos().into())
}

/// Locks past poisoning: a panic on one of the user's threads must not spread through us.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
