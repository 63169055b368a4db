//! Records the program's polls: one that blocks as a wait, and a run of those that do not as a spin.

use std::cell::Cell;

use super::watch::{Subject, Watch};
use crate::platform::clock;
use crate::timeline::HostKind;

/// A run of fewer polls than this does not count as a spin.
const LEAST_POLLS: u32 = 3;
/// Polls that are further apart than this many nanoseconds may have real work between them.
const LONGEST_GAP: u64 = 2_000_000;

/// This thread's current run of polls, none of which found the queue empty or ran a callback.
#[derive(Clone, Copy, Default)]
struct Polls {
    count: u32,
    start: u64,
    end: u64,
}

thread_local! {
    static POLLS: Cell<Polls> = const { Cell::new(Polls { count: 0, start: 0, end: 0 }) };
    static RAN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Ends the run of polls, since a thread that submits between its polls is not spinning.
#[inline]
pub(super) fn note_submission() {
    POLLS.take();
}

/// Notes that one of the program's callbacks runs. That ends a spin, since the program may have been
/// waiting for this callback.
#[cfg(not(target_family = "wasm"))]
pub(super) fn note_callback() {
    RAN_CALLBACK.set(true);
}

impl Watch {
    /// Runs and records one of the program's polls. `poll` returns whether it found the queue empty,
    /// and so does this method.
    pub(super) fn poll(&self, blocks: bool, poll: &mut dyn FnMut() -> bool) -> bool {
        let Some(link) = self.link() else { return poll() };
        let (earlier, start) = (POLLS.take(), clock::now());
        RAN_CALLBACK.set(false);
        let is_empty = poll();
        let goes_on = earlier.count > 0 && start.saturating_sub(earlier.end) < LONGEST_GAP;
        let earlier = if goes_on { earlier } else { Polls { start, ..Polls::default() } };
        if blocks {
            link.record_host_call(HostKind::Wait, Subject::default(), start);
        } else if !(is_empty || RAN_CALLBACK.get()) {
            POLLS.set(Polls {
                count: earlier.count.saturating_add(1),
                end: clock::now(),
                ..earlier
            });
        } else if earlier.count >= LEAST_POLLS - 1 {
            link.record_host_call(HostKind::Spin, Subject::default(), earlier.start);
        }
        is_empty
    }
}
