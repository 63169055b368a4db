//! Records the program's polls as waits: those that block, and runs of those that do not.

use std::cell::Cell;

use super::watch::{Subject, Watch};
use crate::platform::clock;
use crate::timeline::HostKind;

/// Fewer polls than this in a row are no spinning.
const LEAST_POLLS: u32 = 3;
/// Polls that are further apart than this many nanoseconds may have real work between them.
const LONGEST_GAP: u64 = 2_000_000;

/// This thread's latest polls, none of which found its work complete.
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

/// A thread that submits between its polls is not spinning.
#[inline]
pub(super) fn note_submission() {
    POLLS.take();
}

/// A poll that runs one of the program's callbacks may be the one that it was spinning for.
#[cfg(not(target_family = "wasm"))]
pub(super) fn note_callback() {
    RAN_CALLBACK.set(true);
}

impl Watch {
    /// Runs one of the program's polls, which returns whether it found the queue empty.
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
