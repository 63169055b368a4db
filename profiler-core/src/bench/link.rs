//! A worker's end of the line to the process that started it.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{process, thread};

use criterion::Criterion;
use criterion::profiler::Profiler;

use super::measurement::GpuTime;
use crate::regression::remote::protocol::{MARKER, Order, Reply};

/// The orders on standard input. The process ends when that is closed.
pub(super) fn listen() -> Receiver<Order> {
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines.map_while(|line| serde_json::from_str(&line).ok()).for_each(|order| {
            let _ = sender.send(order);
        });
        // The parent has gone, perhaps killed. Even a benchmark that hangs must not outlive it.
        process::exit(2);
    });
    orders
}

pub(super) fn reply(reply: &Reply) {
    let json = serde_json::to_string(reply).expect("every key is a string");
    // Kept whole in the binary, where the command looks for it.
    let marker = std::hint::black_box(MARKER);
    if writeln!(io::stdout().lock(), "{marker}{json}").is_err() {
        process::exit(2);
    }
}

/// Puts criterion in its profiling mode, the only one in which it gives a benchmark's name out.
///
/// In that mode it writes nothing, and calls each benchmark until a second has passed.
pub(super) fn with_hooks(
    criterion: Criterion<GpuTime>,
    hooks: impl Profiler + 'static,
) -> Criterion<GpuTime> {
    criterion.with_profiler(hooks).profile_time(Some(Duration::from_nanos(1)))
}

/// Runs `work` and lets criterion's second pass, so that the benchmark is called only once.
pub(super) fn in_one_call(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    thread::sleep(Duration::from_millis(1001).saturating_sub(start.elapsed()));
    Duration::ZERO
}
