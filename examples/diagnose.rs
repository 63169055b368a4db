//! Runs a carelessly written simulation, prints its findings and applies their remedies, until no
//! finding is left that it has a remedy for. It checks that the results stay the same.
//!
//! `cargo run --release --example diagnose`

use std::error::Error;
use std::time::Instant;

use gpu_profile::report::FindingKind::{
    self, Reallocation, Recompilation, RepeatedUpload, RoundTrips, SmallPasses,
};
use gpu_profile::{Profiler, gpu_profile, wgpu};
use support::Gpu;

/// The faults that this program has until their findings name them.
const FAULTS: [FindingKind; 5] =
    [Recompilation, Reallocation, RepeatedUpload, SmallPasses, RoundTrips];
const SWEEPS: usize = 32;

struct Plate<'a> {
    gpu: &'a Gpu,
    side: u32,
    steps: usize,
    conductivity: Vec<f32>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open();
    let (side, steps) = if gpu.is_software() { (64, 20) } else { (1024, 200) };
    let conductivity = (0..side * side).map(|at| 0.5 + (at % 7) as f32 / 14.0).collect();
    let plate = Plate { gpu: &gpu, side, steps, conductivity };
    println!("{}", gpu.describe());

    let mut faults = FAULTS.to_vec();
    let (mut first, mut expected) = (None, Vec::new());
    gpu.warm_up(|| expected = simulate(&plate, &[]));
    let profiler = Profiler::attach(&gpu.device, &gpu.queue)?;
    loop {
        // Timestamps slow small passes down, so the gain is measured without them.
        profiler.pause();
        let start = Instant::now();
        let temperatures = simulate(&plate, &faults);
        let time = start.elapsed();
        profiler.resume();
        assert!(temperatures == expected && expected[steps - 1] > 0.0, "the results differ");
        let gain = first.get_or_insert(time).div_duration_f64(time);
        println!("\n== {steps} steps took {time:.1?}: {gain:.1} times as fast as at first");

        let session = profiler.session("simulation", &[]);
        simulate(&plate, &faults);
        drop(session);
        let findings = profiler.collect()?.findings();
        findings.iter().for_each(|finding| print!("\n{finding}"));
        let is_found =
            |fault: &mut FindingKind| findings.iter().any(|found| found.kind() == *fault);
        let mended: Vec<_> = faults.extract_if(.., is_found).collect();
        if mended.is_empty() {
            return Ok(());
        }
        println!("\nApplying the remedies for {mended:?}.");
    }
}

/// The temperature at one point after each step.
fn simulate(plate: &Plate, faults: &[FindingKind]) -> Vec<f32> {
    let (gpu, has) = (plate.gpu, |fault| faults.contains(&fault));
    let [conductivity, heat] = ["conductivity", "heat"].map(|label| grid(plate, label));
    let history = gpu.buffer("history", &vec![0f32; plate.steps]);
    let (mut pipeline, mut scratch) = (compile(plate), grid(plate, "scratch"));
    upload(plate, &conductivity);

    let mut groups = bind(gpu, &pipeline, [&conductivity, &heat, &scratch]);
    for step in 0..plate.steps as u64 {
        if has(Recompilation) {
            pipeline = compile(plate);
        }
        if has(Reallocation) {
            scratch = grid(plate, "scratch");
        }
        if has(Recompilation) || has(Reallocation) {
            groups = bind(gpu, &pipeline, [&conductivity, &heat, &scratch]);
        }
        if has(RepeatedUpload) {
            upload(plate, &conductivity);
        }
        let mut encoder = gpu.encoder();
        let to_a_pass = if has(SmallPasses) { 1 } else { SWEEPS };
        diffuse(&mut encoder, plate, &pipeline, &groups, to_a_pass);
        let probe = u64::from(plate.side * plate.side / 2 + 8);
        encoder.copy_buffer_to_buffer(&heat, probe * 4, &history, step * 4, 4);
        gpu.queue.submit([encoder.finish()]);
        if has(RoundTrips) {
            read_back(gpu, &history);
        }
    }
    read_back(gpu, &history)
}

#[gpu_profile]
fn diffuse(
    encoder: &mut wgpu::CommandEncoder,
    plate: &Plate,
    pipeline: &wgpu::ComputePipeline,
    groups: &[wgpu::BindGroup; 2],
    to_a_pass: usize,
) {
    for first in (0..SWEEPS).step_by(to_a_pass) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        for sweep in first..first + to_a_pass {
            pass.set_bind_group(0, &groups[sweep % 2], &[]);
            pass.dispatch_workgroups(plate.side / 16, plate.side / 16, 1);
        }
    }
}

#[gpu_profile]
fn read_back(gpu: &Gpu, history: &wgpu::Buffer) -> Vec<f32> {
    gpu.read(history)
}

#[gpu_profile]
fn upload(plate: &Plate, conductivity: &wgpu::Buffer) {
    plate.gpu.queue.write_buffer(conductivity, 0, bytemuck::cast_slice(&plate.conductivity));
}

#[gpu_profile]
fn grid(plate: &Plate, label: &str) -> wgpu::Buffer {
    plate.gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: u64::from(plate.side * plate.side) * 4,
        usage: wgpu::BufferUsages::STORAGE
            | wgpu::BufferUsages::COPY_SRC
            | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

#[gpu_profile]
fn compile(plate: &Plate) -> wgpu::ComputePipeline {
    let device = &plate.gpu.device;
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("sweep"),
        layout: None,
        module: &device.create_shader_module(wgpu::include_wgsl!("shaders/heat.wgsl")),
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[("SIDE", plate.side.into())],
            ..Default::default()
        },
        cache: None,
    })
}

/// One group that sweeps from the heat to the scratch buffer, and one that sweeps back.
fn bind(
    gpu: &Gpu,
    pipeline: &wgpu::ComputePipeline,
    [conductivity, heat, scratch]: [&wgpu::Buffer; 3],
) -> [wgpu::BindGroup; 2] {
    [[conductivity, heat, scratch], [conductivity, scratch, heat]].map(|buffers| {
        let entries = [0, 1, 2].map(|binding| wgpu::BindGroupEntry {
            binding,
            resource: buffers[binding as usize].as_entire_binding(),
        });
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        })
    })
}
