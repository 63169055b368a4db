//! The host's side of a watched device.

use gpu_profile::timeline::HostKind;
use gpu_profile::{Settings, gpu_profile, wgpu};

use crate::program::{self, Program, TINY};

#[gpu_profile]
fn load(program: &Program) {
    program::pipeline(&program.device, "late", 1, 1);
    let size = wgpu::Extent3d { width: 16, height: 8, depth_or_array_layers: 1 };
    let texture = program.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("atlas"),
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        #[cfg(wgpu_31)]
        texture_binding_view_dimension: None,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(64), ..Default::default() };
    program.queue.write_texture(texture.as_image_copy(), &[0; 512], layout, size);
    (0..2).for_each(|_| program.queue.write_buffer(&program.data, 0, &[0; 64]));
}

#[gpu_profile]
fn read(program: &Program) {
    let staging = program.buffer(32, wgpu::BufferUsages::MAP_READ);
    staging.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    program.wait();
}

#[test]
fn each_call_is_under_its_function_with_its_bytes_and_the_profilers_own_are_nowhere() {
    let program = Program::watched();
    let profiler = program.attach(Settings::new());
    load(&program);
    let mut run = profiler.collect().unwrap();
    // Results ride on some of these encoders, and then `try_collect` submits for the rest.
    for _ in 0..3 {
        program.step(1, TINY);
        std::thread::sleep(std::time::Duration::from_millis(60));
    }
    run.merge(profiler.try_collect());
    read(&program);
    run.merge(profiler.collect().unwrap());

    let summary = run.summary();
    let rows = summary.host().by_function().iter();
    let mut rows: Vec<_> = rows
        .map(|row| (row.kind(), row.function().unwrap_or(""), row.calls(), row.bytes()))
        .collect();
    rows.sort();
    let expected = [
        (HostKind::Submit, "Program::submit", 3, None),
        (HostKind::Wait, "read", 1, None),
        (HostKind::Map, "read", 1, Some(32)),
        (HostKind::WriteBuffer, "load", 2, Some(128)),
        (HostKind::WriteTexture, "load", 1, Some(512)),
        (HostKind::Shader, "load", 1, None),
        (HostKind::Pipeline, "load", 1, None),
        (HostKind::Buffer, "read", 1, Some(32)),
        (HostKind::Texture, "load", 1, Some(512)),
        (HostKind::Finish, "Program::submit", 3, None),
        (HostKind::Callback, "read", 1, None),
    ];
    assert_eq!(rows, expected, "{summary}");
    assert_eq!(summary.function("Program::submit").unwrap().calls(), 3);
    let text = summary.full().to_string();
    for line in ["write buffer in load ", "texture atlas ", "Buffers and textures"] {
        assert!(text.lines().any(|found| found.starts_with(line)), "no {line:?} in\n{text}");
    }
    let pipeline = run.host_spans().iter().find(|call| call.kind() == HostKind::Pipeline);
    assert_eq!(pipeline.unwrap().label(), Some("late"));
    assert!(run.activity().to_string().contains("`write_buffer` and `write_texture`"));
}

#[test]
fn sampling_gives_the_memory_in_use() {
    let program = Program::watched();
    let settings = Settings::new().sample_resources(std::time::Duration::from_millis(1));
    let _kept = program.buffer(3 << 20, wgpu::BufferUsages::STORAGE);
    let summary = program.profile_with(settings, || read(&program)).summary();
    assert!(summary.host().notes()[0].contains(" MiB at the peak"), "{summary}");
}
