//! A bench binary as one side of `cargo gpu-profile against`: it runs batches when it is told to.

use std::cell::RefCell;
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use criterion::Criterion;

use super::batch::Job;
use super::link::{self, reply};
use super::measurement::GpuTime;
use super::sampler::Sampler;
use crate::regression::remote::protocol::{Order, Reply};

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
    LINK.set(Some(Link { orders: link::listen(), finished: false }));
    benches(&mut link::with_hooks(criterion, Hooks));
    reply(&Reply::End);
}

/// Takes orders for one benchmark, inside `iter_custom`.
pub(super) fn serve(job: &mut Job<'_, '_>) -> Duration {
    link::in_one_call(|| obey(Some(job)))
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
