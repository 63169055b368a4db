//! Prints the median microseconds that a frame of 12 passes takes to encode, and in all.
//!
//! Built with and without `--features custom`, it shows what that feature of wgpu's costs by itself.

use std::time::{Duration, Instant};

const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> count: u32;
    @compute @workgroup_size(1) fn main() { count += 1; }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let (label, source) = (None, wgpu::ShaderSource::Wgsl(SHADER.into()));
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let usage = wgpu::BufferUsages::STORAGE;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label,
        size: 4,
        usage,
        mapped_at_creation: false,
    });
    let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
    });

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..150 {
        let start = Instant::now();
        let mut encoder = device.create_command_encoder(&Default::default());
        for _ in 0..12 {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        times[0].push(start.elapsed());
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::Poll)?;
        times[1].push(start.elapsed());
        while start.elapsed() < Duration::from_millis(4) {
            std::hint::spin_loop();
        }
    }
    let [encode, all] = times.map(|mut times| times.select_nth_unstable(75).1.as_secs_f64() * 1e6);
    println!("custom {:<5} encode {encode:>7.2} frame {all:>7.2}", cfg!(feature = "custom"));
    Ok(())
}
