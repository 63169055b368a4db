//! A replay binds all that the program had bound, and says how its output agrees.

use gpu_profile::inspect::Agreement::{Close, Differs, Identical, Varies};
use gpu_profile::snapshot::Snapshot;
use gpu_profile::timeline::Metric;
use gpu_profile::tune::{Candidate, Rejection, Tuner};
use gpu_profile::wgpu::{self, BindingResource as Resource, util::DeviceExt};

use super::rig::*;

#[test]
fn a_changed_output_is_close_or_differs() {
    let saved = save("", DOUBLE);
    let replay = |value: f32| {
        let mut snapshot = Snapshot::load(&saved.file).unwrap();
        snapshot.buffers[1].contents.changed.as_mut().unwrap()[20..24]
            .copy_from_slice(&value.to_le_bytes());
        snapshot.save(&saved.file).unwrap();
        saved.inspect().replay
    };
    assert_eq!(replay(11.00001).agreement, Close);
    let differs = replay(90.0);
    assert_eq!(differs.agreement, Differs);
    assert!(differs.detail.unwrap().starts_with("`y[5]` is 11, expected 90"));
}

#[test]
fn only_a_kernel_that_uses_the_result_of_an_atomic_is_excused_a_steady_difference() {
    let replay = |body: &str| {
        let source = shader("", body).replace("y: array<f32>", "y: array<atomic<u32>>");
        let saved = save_with(&source, 1);
        let mut snapshot = Snapshot::load(&saved.file).unwrap();
        snapshot.buffers[1].contents.changed.as_mut().unwrap()[0] += 1;
        snapshot.save(&saved.file).unwrap();
        saved.inspect().replay.agreement
    };
    assert_eq!(replay("atomicAdd(&y[i], u32(x[i]));"), Differs);
    assert_eq!(replay("atomicStore(&y[64u + i + atomicAdd(&y[i], 1u)], u32(x[i]));"), Varies);
}

#[test]
fn overlapping_ranges_immediates_and_an_unused_binding_replay_and_count() {
    let program = Program::new(wgpu::Features::IMMEDIATES);
    let module = program.module(
        "@group(0) @binding(0) var<storage, read_write> whole: array<f32>;
         @group(0) @binding(1) var<storage, read_write> part: array<vec3f>;
         var<immediate> factor: f32;
         @compute @workgroup_size(1) fn main() {
             whole[64] = 5.0;
             storageBarrier();
             part[1].y = part[0].x * factor + f32(arrayLength(&part));
         }",
    );
    let entries = [0, 1, 2].map(|binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: false },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    });
    let group = program.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    });
    let layout = program.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(&group)],
        immediate_size: 4,
    });
    let (buffer, unused) = (program.buffer([1.0; 256]), program.buffer([0.0]));
    let part = wgpu::BufferBinding { buffer: &buffer, offset: 256, size: 52.try_into().ok() };
    let resources =
        vec![buffer.as_entire_binding(), Resource::Buffer(part), unused.as_entire_binding()];
    let pipeline = program.pipeline(&module, Some(&layout));
    let inspection = program.dispatch(&pipeline, resources, &3f32.to_le_bytes(), 1).inspect();
    assert_eq!(inspection.replay.agreement, Identical, "{inspection}");
    assert_eq!(inspection.counts.get(Metric::StorageWritten), Some(8), "{inspection}");
}

#[test]
fn a_kernel_that_samples_one_level_and_writes_the_next_replays() {
    let program = Program::new(wgpu::Features::empty());
    let source = "@group(0) @binding(0) var large: texture_2d<f32>;
         @group(0) @binding(1) var smooth_: sampler;
         @group(0) @binding(2) var small: texture_storage_2d<rgba8unorm, write>;
         @compute @workgroup_size(4, 4) fn main(@builtin(global_invocation_id) id: vec3u) {
             textureStore(small, id.xy, textureSampleLevel(large, smooth_, vec2f(id.xy) / 4.0, 0.0));
         }";
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 8, height: 8, depth_or_array_layers: 1 },
        mip_level_count: 2,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::STORAGE_BINDING,
        view_formats: &[],
        #[cfg(wgpu_31)]
        texture_binding_view_dimension: None,
    };
    let texels = Vec::from_iter((0..320u32).map(|at| (at * 7) as u8));
    let texture = program.device.create_texture_with_data(
        &program.queue,
        &descriptor,
        Default::default(),
        &texels,
    );
    let [large, small] = [0, 1].map(|base_mip_level| {
        texture.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    });
    let sampler = program.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });
    let resources = vec![
        Resource::TextureView(&large),
        Resource::Sampler(&sampler),
        Resource::TextureView(&small),
    ];
    let pipeline = program.pipeline(&program.module(source), None);
    let saved = program.dispatch(&pipeline, resources, &[], 1);
    let inspection = saved.inspector().shader(source.replace("/ 4.0", "/ 5.0")).run().unwrap();
    assert_eq!((inspection.replay.agreement, outputs(&inspection)[0].1), (Identical, Differs));
    assert!(inspection.to_string().contains("`small["), "{inspection}");
    assert_eq!(inspection.counts.get(Metric::Texels), Some(32));
}

#[test]
fn a_dispatch_of_no_workgroups_has_no_time() {
    let saved = save("", DOUBLE);
    let mut snapshot = Snapshot::load(&saved.file).unwrap();
    (snapshot.workgroups[0], snapshot.buffers[1].contents.changed) = (0, None);
    snapshot.save(&saved.file).unwrap();
    let inspection = saved.inspector().run().unwrap();
    assert!(inspection.time.is_none() && inspection.findings.is_empty(), "{inspection}");
    assert!(inspection.to_string().contains("has no workgroups"), "{inspection}");
}

#[test]
fn the_tuner_takes_a_snapshot_as_its_problem() {
    // `y` holds the result already, which must not let the idle candidate win.
    let saved = save("", "y[i] = min(x[i], 0.0);");
    let snapshot = Snapshot::load(&saved.file).unwrap();
    let (tuner, kernel) = Tuner::from_snapshot(&saved.program.profiler, &snapshot).unwrap();
    let candidates = [
        Candidate::kernel("wide", kernel.clone().constant("WIDTH", 128).work_size([LEN])),
        Candidate::kernel("idle", kernel.source(shader("", "if i > 100000u { y[i] = x[i]; }"))),
    ];
    let zero = std::time::Duration::ZERO;
    let report = tuner.warm_up(zero).budget(zero).progress(false).run(&candidates).unwrap();
    assert_eq!(report.winner().unwrap().name(), "wide", "{report}");
    let idle = report.outcome("idle").unwrap().rejection();
    assert!(matches!(idle, Some(Rejection::Wrong(it)) if it.buffer == "y"), "{report}");
}
