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

/// Submits a round of `pass` between two marker passes, and returns the nanoseconds for each.
fn one_round(
    gpu: &Gpu,
    spin: &Spin,
    method: &mut Method<'_>,
    pass: impl Fn(&Method<'_>, &mut CommandEncoder, u32),
) -> f64 {
    let stamps = Stamps::new(gpu, 1);
    let mut encoder = gpu.encoder();
    stamp_at_end(&mut encoder, spin, &stamps, 0);
    (0..passes()).for_each(|number| pass(method, &mut encoder, number));
    stamp_at_end(&mut encoder, spin, &stamps, 1);
    stamps.resolve(&mut encoder, 1);
    method.end_encoding(&mut encoder);
    gpu.queue.submit([encoder.finish()]);
    method.after_submit();
    method.drain(gpu, passes() as usize);
    stamps.read(gpu, 1)[0] / f64::from(passes())
}

pub fn per_pass(gpu: &Gpu, spin: &Spin, rounds: usize) {
    let attach = |settings| {
        Profiler::attach_with(&gpu.device, &gpu.queue, settings).expect("the device has timestamps")
    };
    let time = |method: &mut Method<'_>| {
        one_round(gpu, spin, method, |method, encoder, number| method.pass(encoder, spin, number))
    };
    let round = || {
        let profiler = attach(Settings::new());
        let mut times: Vec<_> = Method::all(gpu, &profiler)
            .iter_mut()
            .map(|method| (method.name(), time(method)))
            .collect();
        drop(profiler);
        let light = attach(Settings::new().light_mode(true));
        times.push(("light mode", time(&mut Method::Ours(&light))));
        let stamps = Stamps::new(gpu, passes());
        let one_stamp = one_round(gpu, spin, &mut Method::Bare, |_, encoder, index| {
            stamp_at_end(encoder, spin, &stamps, index)
        });
        times.push(("one stamp by hand", one_stamp));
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
