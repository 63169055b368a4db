//! Which work shares a row, and which sizes are counted.

use gpu_profile::timeline::HostKind;
use gpu_profile::wgpu::{self, BufferUsages as Usage, util::DeviceExt};
use gpu_profile::{SpanKind, Timeline};

use crate::rig::{self, Gpu, best, take_turn};

fn run(gpu: &Gpu, source: wgpu::ShaderSource<'_>, constants: &[(&str, f64)]) {
    let module =
        &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    });
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.dispatch_workgroups(1, 1, 1);
    });
}

fn kernels(timeline: &Timeline) -> Vec<&str> {
    let kernels = timeline.spans().filter(|span| span.kind() == SpanKind::Kernel);
    kernels.map(|span| span.display_name()).collect()
}

#[test]
fn a_kernel_is_known_by_its_shader_entry_point_and_constants() {
    const SHADER: &str = "override N = 1; override M = 1;
        @compute @workgroup_size(1) // this fn blurs
        fn main() { _ = N + M; }";
    take_turn();
    let gpu = Gpu::new(best(true));
    let profiler = gpu.attach();
    for constants in
        [[("N", 1.0), ("M", 2.0)], [("N", 5000.0), ("M", 2.0)], [("M", 2.0), ("N", 1.0)]]
    {
        run(&gpu, wgpu::ShaderSource::Wgsl(SHADER.into()), &constants);
    }
    let timeline = profiler.collect().unwrap();
    let names = kernels(&timeline);
    assert!(
        names[0] == names[2] && names[1].starts_with("main") && names[1].contains("N=5000"),
        "{names:?}"
    );
    assert_ne!(names[0], names[1]);

    #[cfg(feature = "counts")]
    {
        for size in [1, 2, 1] {
            let shader =
                format!("#version 450\nlayout(local_size_x = {size}) in; void main() {{}}").into();
            let stage = wgpu::naga::ShaderStage::Compute;
            run(&gpu, wgpu::ShaderSource::Glsl { shader, stage, defines: &[] }, &[]);
        }
        assert_eq!(kernels(&profiler.collect().unwrap()), ["kernel", "kernel #2", "kernel"]);
    }
}

#[test]
fn threads_without_names_share_one_row() {
    take_turn();
    let gpu = Gpu::new(best(true));
    let profiler = gpu.attach();
    for _ in 0..3 {
        std::thread::scope(|scope| drop(scope.spawn(|| gpu.run(|encoder| gpu.library(encoder)))));
    }
    let timeline = profiler.collect().unwrap();
    assert_eq!(Vec::from_iter(timeline.roots().map(|root| root.name())), ["unnamed threads"; 3]);
}

fn bytes_of(timeline: &Timeline, kind: HostKind) -> Vec<Option<u64>> {
    let calls = timeline.host_spans().iter().filter(|call| call.kind() == kind);
    calls.map(|call| call.bytes()).collect()
}

#[test]
fn a_refused_buffer_is_the_programs_error_and_no_creation() {
    take_turn();
    let gpu = Gpu::new(best(true));
    let (profiler, errors) = (gpu.attach(), gpu.keep_errors());
    for (size, usage) in [(1 << 40, Usage::STORAGE), (64, Usage::empty()), (16, Usage::STORAGE)] {
        rig::buffer(&gpu.device, size, usage);
    }
    assert_eq!(errors.lock().unwrap().len(), 2);
    assert_eq!(bytes_of(&profiler.collect().unwrap(), HostKind::Buffer), [Some(16)]);
}

#[test]
fn uploads_through_mapped_buffers_count_once_and_by_what_was_used() {
    take_turn();
    let gpu = Gpu::new(best(true));
    let profiler = gpu.attach();
    let (label, contents) = (None, &[1; 48]);
    gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label,
        contents,
        usage: Usage::VERTEX,
    });
    let mut belt = wgpu::util::StagingBelt::new(gpu.device.clone(), 1 << 16);
    gpu.run(|encoder| {
        belt.write_buffer(encoder, &gpu.scratch, 0, 32.try_into().unwrap())
            .copy_from_slice(&[1; 32]);
        belt.finish();
    });
    assert_eq!(bytes_of(&profiler.collect().unwrap(), HostKind::WriteMapped), [Some(48), Some(32)]);
}
