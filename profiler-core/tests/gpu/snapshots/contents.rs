//! What a snapshot holds of each kind of binding.

use gpu_profile::Settings;
use gpu_profile::wgpu::{self, BindingResource, BufferUsages as Usage};
use gpu_profile::wgpu::{TextureFormat as Format, TextureUsages};

use super::replay::assert_replays;
use super::scene::{Scene, assert_is_second_dispatch};
use super::{Studio, filled, group, open, patterned, pipeline, plane, run_once, words};
use crate::rig::{Gpu, adapter, best, take_turn};

#[test]
fn a_dispatch_in_the_middle_of_a_pass_is_saved_with_all_that_it_uses() {
    let studio = Studio::new("mix@2");
    Scene::new(&studio.gpu).run(&studio.gpu);
    let snapshot = studio.only();
    assert!(studio.folder.path().join("mix.gpusnap").is_file());
    assert_is_second_dispatch(&snapshot);
    assert_eq!(snapshot.origin.adapter, studio.profiler.device_info().adapter);
    assert!(snapshot.origin.features.contains(&"IMMEDIATES".into()));
    assert_replays(&snapshot);
}

#[test]
fn the_groups_of_an_earlier_pipeline_are_left_out() {
    let studio = Studio::new("*");
    let gpu = &studio.gpu;
    let shader = |group| {
        format!(
            "@group({group}) @binding(0) var<storage, read_write> value: u32;
             @compute @workgroup_size(1) fn main() {{ value += 1; }}"
        )
    };
    let values = [5, 8].map(|value| filled(gpu, &[value], Usage::STORAGE));
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (index, name) in [(1, "first"), (0, "second")] {
            let pipeline = pipeline(gpu, name, &shader(index));
            let value = values[index as usize].as_entire_binding();
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(
                index,
                &group(gpu, &pipeline.get_bind_group_layout(index), [value]),
                &[],
            );
            pass.dispatch_workgroups(1, 1, 1);
        }
    });
    let snapshots = studio.all();
    for (snapshot, (index, value)) in snapshots.iter().zip([(1, 8), (0, 5)]) {
        assert_eq!(Vec::from_iter(snapshot.bindings.iter().map(|it| it.group)), [index]);
        assert_eq!(words(snapshot.buffers[0].contents.after()), [value + 1]);
        assert_replays(snapshot);
    }
    assert_eq!(snapshots.len(), 2);
}

#[test]
fn resources_larger_than_one_copy_are_saved_in_pieces() {
    take_turn();
    // These limits make the pieces small.
    let required_limits = wgpu::Limits {
        max_buffer_size: 400_000,
        max_storage_buffer_binding_size: 400_000,
        max_uniform_buffer_binding_size: 16_384,
        ..Default::default()
    };
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let mut gpu = Gpu::new(best(true));
    (gpu.device, gpu.queue) =
        pollster::block_on(adapter(true).request_device(&descriptor)).unwrap();
    let studio = Studio::with(gpu, Settings::new().snapshot("*"));
    let gpu = &studio.gpu;

    let (stored, uniform) = (Vec::from_iter(0..99_999), Vec::from_iter(7..7 + 4096 + 64 + 63));
    let buffers = [filled(gpu, &stored, Usage::STORAGE), filled(gpu, &uniform, Usage::UNIFORM)];
    let part = |offset, size| {
        BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &buffers[1],
            offset,
            size: wgpu::BufferSize::new(size),
        })
    };
    let wide = plane(Format::Rgba8Unorm, [500, 300, 2], TextureUsages::TEXTURE_BINDING);
    let deep = wgpu::TextureDescriptor {
        dimension: wgpu::TextureDimension::D3,
        mip_level_count: 2,
        ..plane(Format::R8Unorm, [30, 40, 50], TextureUsages::TEXTURE_BINDING)
    };
    let textures = [patterned(gpu, &wide, 1_200_000), patterned(gpu, &deep, 67_500)];
    let views = textures.each_ref().map(|(texture, _)| texture.create_view(&Default::default()));
    let wgsl = "
        @group(0) @binding(0) var<storage, read_write> stored: array<u32>;
        @group(0) @binding(1) var<uniform> first: u32;
        @group(0) @binding(2) var<uniform> second: u32;
        @group(0) @binding(3) var wide: texture_2d_array<f32>;
        @group(0) @binding(4) var deep: texture_3d<f32>;
        @compute @workgroup_size(1) fn main() {
            let texels = textureLoad(wide, vec2(499, 299), 1, 0) + textureLoad(deep, vec3(14, 19, 24), 1);
            stored[99998] = first + second + u32(texels.x * 255);
        }";
    let [wide, deep] = views.each_ref().map(BindingResource::TextureView);
    run_once(
        gpu,
        wgsl,
        [buffers[0].as_entire_binding(), part(0, 16_384), part(16_128, 764), wide, deep],
    );

    let snapshot = studio.only();
    let saved =
        Vec::from_iter(snapshot.buffers.iter().map(|buffer| words(&buffer.contents.before)));
    assert!(saved == [stored, uniform]);
    assert!(
        snapshot.textures.iter().map(|it| &it.contents.before).eq(textures.iter().map(|it| &it.1))
    );
    assert!(snapshot.buffers[0].contents.changed.is_some());
    assert_replays(&snapshot);
}

#[test]
fn a_depth_texture_replays() {
    let studio = Studio::new("*");
    let gpu = &studio.gpu;
    let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT;
    let depth = gpu
        .device
        .create_texture(&plane(Format::Depth32Float, [5, 3, 1], usage))
        .create_view(&Default::default());
    gpu.run(|encoder| {
        let depth_ops =
            Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.3), ..Default::default() });
        let attachment =
            wgpu::RenderPassDepthStencilAttachment { view: &depth, depth_ops, stencil_ops: None };
        let descriptor = wgpu::RenderPassDescriptor {
            depth_stencil_attachment: Some(attachment),
            ..Default::default()
        };
        drop(encoder.begin_render_pass(&descriptor));
    });
    let wgsl = "
        @group(0) @binding(0) var<storage, read_write> found: f32;
        @group(0) @binding(1) var depth: texture_depth_2d;
        @compute @workgroup_size(1) fn main() { found = textureLoad(depth, vec2(4, 2), 0); }";
    let found = filled(gpu, &[0], Usage::STORAGE);
    run_once(gpu, wgsl, [found.as_entire_binding(), BindingResource::TextureView(&depth)]);
    let snapshot = studio.only();
    assert_eq!(words(snapshot.buffers[0].contents.after()), [0.3_f32.to_bits()]);
    assert_replays(&snapshot);
}

#[test]
fn a_compressed_texture_keeps_its_smallest_levels() {
    let studio = Studio::new("*");
    let gpu = &studio.gpu;
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: 4,
        ..plane(Format::Bc1RgbaUnorm, [12, 8, 1], TextureUsages::TEXTURE_BINDING)
    };
    let (texture, blocks) = patterned(gpu, &descriptor, (6 + 2 + 1 + 1) * 8);
    let wgsl = "
        @group(0) @binding(0) var<storage, read_write> found: vec4f;
        @group(0) @binding(1) var image: texture_2d<f32>;
        @compute @workgroup_size(1) fn main() { found = textureLoad(image, vec2(0), 3); }";
    let (found, view) =
        (filled(gpu, &[9; 4], Usage::STORAGE), texture.create_view(&Default::default()));
    run_once(gpu, wgsl, [found.as_entire_binding(), BindingResource::TextureView(&view)]);
    let snapshot = studio.only();
    assert_eq!(snapshot.textures[0].contents.before, blocks);
    assert_replays(&snapshot);
}

#[test]
fn a_texture_that_cannot_be_copied_is_refused_by_its_binding() {
    for (format, sample_count, ty, cause) in [
        (Format::Depth24Plus, 1, "texture_depth_2d", "a Depth24Plus texture"),
        (Format::Rgba8Uint, 4, "texture_multisampled_2d<u32>", "a multisampled texture"),
    ] {
        let studio = Studio::new("*");
        let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT;
        let descriptor =
            wgpu::TextureDescriptor { sample_count, ..plane(format, [4, 4, 1], usage) };
        let view = studio.gpu.device.create_texture(&descriptor).create_view(&Default::default());
        let wgsl = format!(
            "@group(0) @binding(0) var image: {ty};
             @compute @workgroup_size(1) fn main() {{ _ = textureDimensions(image); }}"
        );
        run_once(&studio.gpu, &wgsl, [BindingResource::TextureView(&view)]);
        let refusal = studio.refusal();
        assert!(refusal.contains(&format!("@group(0) @binding(0): {cause}")), "{refusal}");
    }
}

#[test]
fn a_dispatch_is_timed() {
    let studio = Studio::with(open(true), Settings::new().snapshot("*@2, *@3"));
    let gpu = studio.gpu.kernel("timed");
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        [1, 1, 8000].into_iter().for_each(|groups| gpu.dispatch_groups(&mut pass, groups));
    });
    let times = Vec::from_iter(studio.all().iter().map(|snapshot| snapshot.time));
    let cannot_time = studio.profiler.device_info().backend == "metal";
    assert_eq!(Vec::from_iter(times.iter().map(Option::is_none)), [cannot_time; 2]);
    // Half a million invocations take at least this long anywhere. A busy machine allows no upper bound.
    assert!(times[1].is_none_or(|time| time.as_micros() >= 5), "{times:?}");
}

#[cfg(feature = "counts")]
#[test]
fn a_shader_that_is_not_wgsl_is_translated() {
    let ir = "
        override STEP2: u32 = 1;
        @group(0) @binding(0) var<storage, read_write> value: u32;
        @compute @workgroup_size(1) fn other() {}
        @compute @workgroup_size(1) fn add2() { value += STEP2; }";
    let glsl = "#version 450
        layout(local_size_x = 1) in;
        layout(set = 0, binding = 0) buffer Values { uint value; };
        void main() { value += STEP; }";
    let ir = wgpu::naga::front::wgsl::parse_str(ir).unwrap();
    let stage = wgpu::naga::ShaderStage::Compute;
    let glsl = wgpu::ShaderSource::Glsl { shader: glsl.into(), stage, defines: &[("STEP", "6")] };
    let ir = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(ir));
    for (source, entry, constants) in [(ir, "add2", &[("STEP2", 6.0)][..]), (glsl, "main", &[])] {
        let studio = Studio::new("*");
        let gpu = &studio.gpu;
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &gpu
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let value = filled(gpu, &[1], Usage::STORAGE);
        gpu.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(
                0,
                &group(gpu, &pipeline.get_bind_group_layout(0), [value.as_entire_binding()]),
                &[],
            );
            pass.dispatch_workgroups(1, 1, 1);
        });
        let snapshot = studio.only();
        assert!(snapshot.shader.is_translated);
        assert_eq!(words(snapshot.buffers[0].contents.after()), [7]);
        assert_replays(&snapshot);
    }
}
