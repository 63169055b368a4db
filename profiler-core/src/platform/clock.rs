//! The host's clock, in a form that works in the browser too.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
#[cfg(not(target_family = "wasm"))]
use std::time::{Instant, SystemTime, UNIX_EPOCH};

#[cfg(target_family = "wasm")]
use web_time::{Instant, SystemTime, UNIX_EPOCH};

static ORIGIN: LazyLock<(Instant, u64)> = LazyLock::new(|| {
    let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    (Instant::now(), nanos(wall))
});

/// Nanoseconds on the one host clock that all of a process's profilers share.
#[inline]
pub(crate) fn now() -> u64 {
    nanos(ORIGIN.0.elapsed())
}

/// The wall-clock time at which [`now`] read 0, in nanoseconds since 1970.
pub(crate) fn epoch() -> u64 {
    ORIGIN.1
}

#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1_000_000_000).saturating_add(duration.subsec_nanos().into())
}

/// The processor time that this thread has used, in nanoseconds, by which reports tell a host that
/// computes from one that sleeps. Reading it is a system call, so most calls give 0 instead.
#[inline]
#[allow(dead_code, reason = "a build without wgpu has no recorder")]
pub(crate) fn sample_thread_time() -> u64 {
    #[cfg(all(gpu, not(target_family = "wasm")))]
    {
        static DUE: AtomicU64 = AtomicU64::new(0);
        let now = now();
        if now >= DUE.load(Relaxed) {
            // Reports need only a sample near each end of a run.
            DUE.store(now + (now / 64).clamp(10_000_000, 100_000_000), Relaxed);
            return cpu_time::ThreadTime::try_now().map_or(0, |time| nanos(time.as_duration()));
        }
    }
    0
}

/// Differs from every other in this process, and almost surely from those of other processes.
pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    epoch().wrapping_add(NEXT.fetch_add(1, Relaxed))
}
