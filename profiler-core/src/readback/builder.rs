//! The thread that turns records into spans, so that the program's threads only record and map.
//!
//! The builder plans each readback when it becomes due, and decodes the data once it has arrived. It
//! makes no wgpu call. It wakes by the clock, because waking it would cost a frame a system call.
//! Whatever it has not done in time, the program's own thread does in place, as it does in the browser.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use super::collector::Collector;
use crate::platform::clock;
use crate::platform::sync::lock;

/// The shortest and the longest sleep while the builder waits for the program, in nanoseconds.
const SHORTEST_SLEEP: u64 = 3_000_000;
const LONGEST_SLEEP: u64 = 250_000_000;

/// Starts the builder, unless the platform has no threads. It ends after its collector is closed.
pub(super) fn start(collector: &Arc<Collector>) -> Option<Thread> {
    if cfg!(target_family = "wasm") || std::env::var_os("ZZ_INLINE").is_some() {
        return None;
    }
    let collector = Arc::downgrade(collector);
    let builder = thread::Builder::new().name("gpu-profile spans".into());
    Some(builder.spawn(move || run(&collector)).ok()?.thread().clone())
}

fn run(collector: &Weak<Collector>) {
    // Whether a readback is under way, and since when. The first was planned in place.
    let (mut is_reading, mut since) = (true, clock::now());
    while let Some(collector) = collector.upgrade().filter(|it| !it.recorder.is_detached()) {
        let (now, due) = (clock::now(), collector.recorder.readback_at.load(Relaxed));
        let has_arrivals = !lock(&collector.handover).arrivals.is_empty();
        let wants_plan = now >= due && lock(&collector.handover).plan.is_none();
        let is_asked = collector.is_log_long.swap(false, Relaxed);
        if has_arrivals {
            (is_reading, since) = (false, now);
        }
        if has_arrivals || is_asked || (wants_plan && !collector.is_caught_up()) {
            collector.update(|state| {
                if wants_plan && let Some(plan) = state.batches.plan(None, now) {
                    lock(&collector.handover).plan = Some(plan);
                    (is_reading, since) = (true, now);
                }
            });
        }
        drop(collector);
        // The longer the program takes, the less often the builder looks.
        let waiting = (now.saturating_sub(since) / 8).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
        let sleep = if is_reading || now >= due { waiting } else { due - now };
        thread::park_timeout(Duration::from_nanos(sleep));
    }
}
