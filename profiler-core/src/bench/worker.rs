//! A bench binary as one side of `cargo gpu-profile against`: it runs batches when it is told to.
//!
//! criterion runs in its profiling mode, the only one in which it gives a benchmark's name out. In
//! that mode it calls each benchmark until a second has passed, and writes nothing.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{process, thread};

use criterion::Criterion;

use super::batch::Job;
use super::measurement::GpuTime;
use super::sampler::Sampler;
use crate::regression::protocol::{MARKER, Order, Reply};

struct Link {
    orders: Receiver<Order>,
    /// Whether the current benchmark has handed its samples over.
    finished: bool,
}

thread_local! {
    static LINK: RefCell<Option<Link>> = const { RefCell::new(None) };
}

pub(super) fn is_serving() -> bool {
    LINK.with_borrow(Option::is_some)
}

pub(super) fn run(criterion: Criterion<GpuTime>, benches: impl FnOnce(&mut Criterion<GpuTime>)) {
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines.map_while(|line| serde_json::from_str(&line).ok()).for_each(|order| {
            let _ = sender.send(order);
        });
        // The command has gone, perhaps killed. Even a benchmark that hangs must not outlive it.
        process::exit(2);
    });
    LINK.set(Some(Link { orders, finished: false }));
    benches(&mut criterion.with_profiler(Hooks).profile_time(Some(Duration::from_nanos(1))));
    reply(&Reply::End);
}

/// Takes orders for one benchmark, inside `iter_custom`.
pub(super) fn serve(job: &mut Job<'_, '_>) -> Duration {
    let start = Instant::now();
    obey(Some(job));
    thread::sleep(Duration::from_millis(1001).saturating_sub(start.elapsed()));
    Duration::ZERO
}

fn obey(mut job: Option<&mut Job<'_, '_>>) {
    let mut sampler = Sampler::paired();
    let next = |link: &mut Option<Link>| {
        let link = link.as_mut().filter(|link| !link.finished)?;
        let order = link.orders.recv().ok()?;
        link.finished = order == Order::Finish;
        Some(order)
    };
    while let Some(order) = LINK.with_borrow_mut(next) {
        if order == Order::Finish {
            return reply(&Reply::Finished(Box::new(sampler.finish())));
        }
        if let Some(job) = &mut job {
            if order == Order::Sample {
                let sample = sampler.sample(job, u64::MAX);
                sampler.keep(&sample);
            } else {
                sampler.batch(job, u64::MAX);
            }
        }
        reply(&Reply::Ran);
    }
}

fn reply(reply: &Reply) {
    let json = serde_json::to_string(reply).expect("every key is a string");
    // Kept whole in the binary, where the command looks for it.
    let marker = std::hint::black_box(MARKER);
    if writeln!(io::stdout().lock(), "{marker}{json}").is_err() {
        process::exit(2);
    }
}

struct Hooks;

impl criterion::profiler::Profiler for Hooks {
    fn start_profiling(&mut self, name: &str, _: &Path) {
        LINK.with_borrow_mut(|link| link.iter_mut().for_each(|link| link.finished = false));
        reply(&Reply::Ready(name.to_owned()));
    }

    /// A benchmark that never called `iter_gpu` still has its orders to answer.
    fn stop_profiling(&mut self, _: &str, _: &Path) {
        obey(None);
    }
}
