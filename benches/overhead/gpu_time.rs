//! The GPU's time that timestamps take.

use gpu_profile::wgpu::{self, CommandEncoder};
use gpu_profile::{Profiler, Settings};
use support::Gpu;
use support::measure::{Spin, Stamps, median};

use crate::methods::{Method, passes};

/// A pass with one timestamp, which is the least that timing can cost.
pub fn stamp_at_end(encoder: &mut CommandEncoder, spin: &Spin, stamps: &Stamps, index: u32) {
    let writes = wgpu::ComputePassTimestampWrites {
        query_set: &stamps.set,
        beginning_of_pass_write_index: None,
        end_of_pass_write_index: Some(index),
    };
    let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) };
    spin.kernel.dispatch(&mut encoder.begin_compute_pass(&descriptor), 1, 1);
}

/// Submits what `encode` makes between two marker passes, and returns the nanoseconds between those.
/// `after` adds commands that are not timed.
fn between_markers(
    gpu: &Gpu,
    spin: &Spin,
    encode: impl FnOnce(&mut CommandEncoder),
    after: impl FnOnce(&mut CommandEncoder),
) -> f64 {
    let stamps = Stamps::new(gpu, 1);
    let mut encoder = gpu.encoder();
    stamp_at_end(&mut encoder, spin, &stamps, 0);
    encode(&mut encoder);
    stamp_at_end(&mut encoder, spin, &stamps, 1);
    stamps.resolve(&mut encoder, 1);
    after(&mut encoder);
    gpu.queue.submit([encoder.finish()]);
    gpu.wait();
    stamps.read(gpu, 1)[0]
}

fn one_round(gpu: &Gpu, spin: &Spin, method: &mut Method<'_>) -> f64 {
    let shared = std::cell::RefCell::new(&mut *method);
    let encode = |encoder: &mut CommandEncoder| {
        (0..passes()).for_each(|number| shared.borrow().pass(encoder, spin, number))
    };
    let time =
        between_markers(gpu, spin, encode, |encoder| shared.borrow_mut().end_encoding(encoder));
    method.after_submit();
    method.drain(gpu, passes() as usize);
    time / f64::from(passes())
}

pub fn per_pass(gpu: &Gpu, spin: &Spin, rounds: usize) {
    let attach = |settings| {
        Profiler::attach_with(&gpu.device, &gpu.queue, settings).expect("the device has timestamps")
    };
    let round = || {
        let profiler = attach(Settings::new());
        let mut times: Vec<_> = Method::all(gpu, &profiler)
            .iter_mut()
            .map(|method| (method.name(), one_round(gpu, spin, method)))
            .collect();
        drop(profiler);
        let light = attach(Settings::new().light_mode(true));
        times.push(("light mode", one_round(gpu, spin, &mut Method::Ours(&light))));
        let stamps = Stamps::new(gpu, passes());
        let encode = |encoder: &mut CommandEncoder| {
            (0..passes()).for_each(|index| stamp_at_end(encoder, spin, &stamps, index))
        };
        let time = between_markers(gpu, spin, encode, |_| {});
        times.push(("one stamp by hand", time / f64::from(passes())));
        times
    };
    gpu.warm_up(|| drop(round()));
    let samples: Vec<_> = (0..rounds).map(|_| round()).collect();
    println!("\nGPU time added to each pass, in µs\n");
    for (index, (name, _)) in samples[0].iter().enumerate().skip(1) {
        let added =
            |index: usize| median(samples.iter().map(|times| times[index].1 - times[0].1)) / 1e3;
        // Third is wgpu-profiler where it is built, and otherwise our default mode.
        println!(
            "{name:<18}{:>8.2}{:>8.2} of {}",
            added(index),
            added(index) / added(2),
            samples[0][2].0
        );
    }
}
