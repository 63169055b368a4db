//! How the cost of recording changes when several threads record at once.

use std::hint::black_box;
use std::sync::{Barrier, RwLock, mpsc};
use std::time::Instant;

use gpu_profile::{Profiler, gpu_profile};
use support::Gpu;
use support::measure::{Spin, Stamps, median};

use crate::methods::{Method, passes};

/// With no pass in it, none of its time is wgpu's, whose own locks and counts the threads contend for.
#[gpu_profile]
#[inline(never)]
fn call_alone() {
    black_box(());
}

pub fn report(gpu: &Gpu, rounds: usize) {
    let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut methods = Method::all(gpu, &profiler);
    let [one, eight] = [1, 8].map(|count| together(gpu, &profiler, &mut methods, count, rounds));
    println!("\nRecording on several threads at once, in ns for each call ({cores} cores)\n");
    println!("The device is {}.", if profiler.device_info().watched { "watched" } else { "plain" });
    println!("{:<28}{:>10}{:>11}{:>8}", "", "1 thread", "8 threads", "ratio");
    let row = |name: &str, pick: &dyn Fn(&[f64]) -> f64| {
        let [alone, together] = [&one, &eight].map(|all| median(all.iter().map(|row| pick(row))));
        println!("{name:<28}{alone:>10.0}{together:>11.0}{:>8.2}", together / alone);
    };
    for (index, method) in methods.iter().enumerate() {
        row(method.name(), &|times| times[index]);
    }
    for (index, method) in methods.iter().enumerate().skip(2) {
        row(&format!("{} above by hand", method.name()), &|times| times[index] - times[1]);
    }
    row("gpu_profile, the call alone", &|times| times[methods.len()]);
}

/// For each round, the time that a thread takes for a call while `count` record: with each method,
/// and last for the call alone.
fn together(
    gpu: &Gpu,
    profiler: &Profiler,
    methods: &mut [Method<'_>],
    count: usize,
    rounds: usize,
) -> Vec<Vec<f64>> {
    const UNCOUNTED: usize = 2;
    let (kinds, methods) = (methods.len() + 1, RwLock::new(methods));
    let (barrier, (sender, recorded)) = (Barrier::new(count + 1), mpsc::channel());
    let work = || {
        // The threads share no object that a program could avoid sharing.
        let (spin, by_hand) = (Spin::new(gpu), Method::ByHand(Stamps::new(gpu, passes())));
        for kind in (0..kinds).cycle().take((UNCOUNTED + rounds) * kinds) {
            let mut encoder = gpu.encoder();
            barrier.wait();
            let methods = methods.read().expect("no thread panics");
            let method = if kind == 1 { Some(&by_hand) } else { methods.get(kind) };
            let start = Instant::now();
            match method {
                Some(method) => (0..passes()).for_each(|at| method.pass(&mut encoder, &spin, at)),
                None => (0..passes()).for_each(|_| call_alone()),
            }
            let time = start.elapsed().as_nanos() as f64 / f64::from(passes());
            drop(methods);
            sender.send((encoder, time)).expect("the main thread listens");
        }
    };
    let turn = |kind: usize| {
        // A watched device would record the other methods' passes too.
        if kind + 2 >= kinds {
            profiler.resume()
        } else {
            profiler.pause()
        }
        barrier.wait();
        let (mut encoders, times): (Vec<_>, Vec<_>) = recorded.iter().take(count).unzip();
        if let Some(method) = methods.write().expect("no thread panics").get_mut(kind) {
            method.end_encoding(&mut encoders[count - 1]);
            gpu.queue.submit(encoders.into_iter().map(|encoder| encoder.finish()));
            method.after_submit();
            let results = if let Method::Ours(_) = method { count } else { 1 };
            method.drain(gpu, results * passes() as usize);
        } else {
            assert_eq!(
                profiler.collect().expect("it has no work").len(),
                count * passes() as usize
            );
        }
        median(times)
    };
    std::thread::scope(|threads| {
        (0..count).for_each(|_| drop(threads.spawn(work)));
        let all = (0..UNCOUNTED + rounds).map(|_| (0..kinds).map(turn).collect());
        all.collect::<Vec<_>>().split_off(UNCOUNTED)
    })
}
