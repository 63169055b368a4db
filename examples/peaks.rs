//! Measures the device's memory bandwidth and arithmetic rates, or reads them from the cache.
//!
//! ```sh
//! cargo run --release --example peaks
//! ```

use std::error::Error;
use std::time::Instant;

use gpu_profile::{Profiler, wgpu};

fn main() -> Result<(), Box<dyn Error>> {
    let adapter = support::adapter_with(wgpu::Features::TIMESTAMP_QUERY)
        .ok_or("no wgpu adapter with timestamp queries was found")?;
    let halves = adapter.features() & wgpu::Features::SHADER_F16;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: gpu_profile::features(&adapter) | halves,
        ..Default::default()
    }))?;
    let profiler = Profiler::attach(&device, &queue)?;

    let began = Instant::now();
    let peaks = gpu_profile::peaks(&profiler)?;
    println!("{}, in {:.2?}", support::describe(&adapter), began.elapsed());
    println!("memory  {:9.1} GB/s", peaks.bandwidth / 1e9);
    println!("f32     {:9.1} GFLOP/s", peaks.f32_flops / 1e9);
    match peaks.f16_flops {
        Some(rate) => println!("f16     {:9.1} GFLOP/s", rate / 1e9),
        None => println!("f16     not measured: the device lacks SHADER_F16"),
    }
    Ok(())
}
