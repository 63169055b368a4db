//! Brings the last work of a run to the live outputs, however the run ends.

use std::sync::Arc;
use std::time::Duration;

use super::shared::{PROFILERS, Shared};
use crate::platform::exit::Ending;
use crate::platform::sync::lock;
use crate::readback::collector::Collector;
use crate::{Reason, live};

/// How long a profiler with a live output waits for the GPU when it is dropped.
pub(super) const LAST_WAIT: Duration = Duration::from_secs(10);
/// The same when the process ends.
const EXIT_WAIT: Duration = Duration::from_secs(3);

/// Reads the times of all submitted work, and reports the rest as cut short. `ending` is `None`
/// where the process goes on.
pub(super) fn finish_work(shared: &Shared, ending: Option<Ending>) {
    let collector = &shared.collector;
    if collector.output.live.is_empty() {
        return;
    }
    collector.recorder.stop();
    let timeout = shared.settings.timeout.min(if ending.is_some() { EXIT_WAIT } else { LAST_WAIT });
    read_the_rest(collector, ending, timeout);
    collector.give_up(Reason::CutShort);
}

#[cfg(not(target_family = "wasm"))]
fn read_the_rest(collector: &Arc<Collector>, ending: Option<Ending>, timeout: Duration) {
    use crate::platform::callbacks::is_calling_back;
    use crate::readback::collect::read_unasked;

    // A plain device cannot hold the program's callbacks back. They must not run beside a program
    // that is still going, inside one another, or where a second panic would abort.
    let is_risky = ending == Some(Ending::Signal) || is_calling_back() || std::thread::panicking();
    if ending == Some(Ending::LastThread) || (is_risky && !collector.recorder.policy.watched) {
        return;
    }
    if ending.is_none() && !std::thread::panicking() {
        return read_unasked(collector, timeout);
    }
    // This thread is unwinding, or its thread-locals are gone, and wgpu copes with neither.
    let ((sender, done), collector) = (std::sync::mpsc::channel::<()>(), collector.clone());
    let read = move || {
        read_unasked(&collector, timeout);
        drop((collector, sender));
    };
    drop(crate::platform::sync::spawn("exit", Box::new(read)));
    // A plain device's callback may want a lock that this thread holds.
    let _ = done.recv_timeout(timeout + Duration::from_millis(200));
}

/// The browser cannot wait.
#[cfg(target_family = "wasm")]
fn read_the_rest(_: &Arc<Collector>, _: Option<Ending>, _: Duration) {}

/// Completes the outputs of the profilers that are still attached when the process ends.
pub(super) fn finish_all(ending: Ending) {
    let all = lock(&PROFILERS).clone();
    for shared in all.iter().filter(|shared| shared.is_of_this_process()) {
        finish_work(shared, Some(ending));
    }
    live::end_all(LAST_WAIT);
}
