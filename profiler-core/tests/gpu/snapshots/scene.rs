//! A kernel that uses nearly all that a snapshot can hold, with no `COPY_SRC` anywhere.

use gpu_profile::snapshot::{Resource, Snapshot};
use gpu_profile::wgpu::{self, BindingResource, BindingType, BufferUsages as Usage};
use gpu_profile::wgpu::{ShaderStages, TextureFormat as Format, TextureUsages};

use super::{filled, group, patterned, plane, words};
use crate::rig::{Gpu, labelled};

const WGSL: &str = "
override GAIN: u32 = 1;
@id(7) override BIAS: u32 = 0;
struct Five { a: u32, b: u32, c: u32, d: u32, e: u32 }

@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
@group(0) @binding(2) var<storage, read_write> overlap: array<u32>;
@group(0) @binding(3) var<storage, read_write> apart: array<u32>;
@group(0) @binding(4) var<uniform> five: Five;
@group(2) @binding(0) var image: texture_2d<f32>;
@group(2) @binding(1) var repeating: sampler;
@group(2) @binding(2) var painted: texture_storage_2d<rgba8unorm, write>;
var<immediate> step: vec2u;

@compute @workgroup_size(1) fn unused() {}

@compute @workgroup_size(4)
fn mix_all(@builtin(global_invocation_id) id: vec3u) {
    let texel = textureSampleLevel(image, repeating, vec2f(f32(id.x) * 0.3, 1.2), 0);
    if id.y == 0 {
        sums[id.x] = sums[id.x] * GAIN + BIAS + overlap[id.x] + apart[0] + five.e + step.x * step.y;
    }
    textureStore(painted, id.xy, texel);
}";

pub struct Scene {
    pipeline: wgpu::ComputePipeline,
    groups: [wgpu::BindGroup; 2],
    sizes: wgpu::Buffer,
    pub pool: wgpu::Buffer,
}

fn range(buffer: &wgpu::Buffer, offset: u64, size: u64) -> BindingResource<'_> {
    BindingResource::Buffer(wgpu::BufferBinding {
        buffer,
        offset,
        size: wgpu::BufferSize::new(size),
    })
}

fn layouts(device: &wgpu::Device) -> [wgpu::BindGroupLayout; 2] {
    let buffer = |ty, has_dynamic_offset| BindingType::Buffer {
        ty,
        has_dynamic_offset,
        min_binding_size: None,
    };
    let (uniform, storage) =
        (wgpu::BufferBindingType::Uniform, wgpu::BufferBindingType::Storage { read_only: false });
    let view_dimension = wgpu::TextureViewDimension::D2;
    let sample_type = wgpu::TextureSampleType::Float { filterable: true };
    let access = wgpu::StorageTextureAccess::WriteOnly;
    let buffers = [
        (ShaderStages::FRAGMENT, buffer(uniform, true)),
        (ShaderStages::COMPUTE, buffer(storage, true)),
        (ShaderStages::COMPUTE, buffer(storage, false)),
        (ShaderStages::COMPUTE, buffer(storage, false)),
        (ShaderStages::VERTEX | ShaderStages::COMPUTE, buffer(uniform, false)),
    ];
    let textures = [
        BindingType::Texture { sample_type, view_dimension, multisampled: false },
        BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        BindingType::StorageTexture { access, format: Format::Rgba8Unorm, view_dimension },
    ];
    [&buffers[..], &textures.map(|ty| (ShaderStages::COMPUTE, ty))].map(|types| {
        let entry = |(&(visibility, ty), binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count: None,
        };
        let entries = &Vec::from_iter(types.iter().zip(0..types.len() as u32).rev().map(entry));
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
    })
}

impl Scene {
    pub fn new(gpu: &Gpu) -> Self {
        let device = &gpu.device;
        let [of_buffers, of_textures] = layouts(device);
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        checks.force_loop_bounding = false;
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(WGSL.into()),
        };
        #[allow(unsafe_code, reason = "the shader has no loop")]
        let module = &unsafe { device.create_shader_module_trusted(descriptor, checks) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("mix"),
            layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&of_buffers), None, Some(&of_textures)],
                immediate_size: 8,
            })),
            module,
            entry_point: Some("mix_all"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[("GAIN", 3.0), ("7", 100.0)],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });

        let pool = filled(gpu, &Vec::from_iter(0..1024), Usage::STORAGE);
        let five = filled(gpu, &[1, 2, 3, 4, 5], Usage::UNIFORM);
        let for_fragments = filled(gpu, &[0; 256], Usage::UNIFORM);
        let buffers = [
            range(&for_fragments, 0, 16),
            range(&pool, 256, 512),
            range(&pool, 768, 512),
            range(&pool, 3072, 4),
            five.as_entire_binding(),
        ];
        let image = wgpu::TextureDescriptor {
            mip_level_count: 2,
            view_formats: &[Format::Rgba8UnormSrgb],
            ..plane(Format::Rgba8Unorm, [6, 4, 2], TextureUsages::TEXTURE_BINDING)
        };
        let image = patterned(gpu, &image, 240).0.create_view(&wgpu::TextureViewDescriptor {
            format: Some(Format::Rgba8UnormSrgb),
            dimension: Some(wgpu::TextureViewDimension::D2),
            base_mip_level: 1,
            base_array_layer: 1,
            ..Default::default()
        });
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::MirrorRepeat,
            ..Default::default()
        });
        let painted = device.create_texture(&plane(
            Format::Rgba8Unorm,
            [9, 3, 1],
            TextureUsages::STORAGE_BINDING,
        ));
        let textures = [
            BindingResource::TextureView(&image),
            BindingResource::Sampler(&sampler),
            BindingResource::TextureView(&painted.create_view(&Default::default())),
        ];
        let groups = [group(gpu, &of_buffers, buffers), group(gpu, &of_textures, textures)];
        Self { pipeline, groups, sizes: filled(gpu, &[9, 2, 3, 1], Usage::INDIRECT), pool }
    }

    /// One pass of three dispatches. The last relies on the state from before the second.
    pub fn run(&self, gpu: &Gpu) {
        gpu.run(|encoder| {
            let mut pass = encoder.begin_compute_pass(&labelled("scene"));
            pass.push_debug_group("all");
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.groups[0], &[512, 256]);
            pass.set_bind_group(2, &self.groups[1], &[]);
            pass.set_immediates(0, bytemuck::bytes_of(&[10_u32, 20]));
            pass.dispatch_workgroups(1, 1, 1);
            pass.set_immediates(4, bytemuck::bytes_of(&30_u32));
            pass.dispatch_workgroups_indirect(&self.sizes, 4);
            pass.dispatch_workgroups(3, 1, 1);
            pass.pop_debug_group();
        });
    }
}

/// Checks a snapshot of the second dispatch against what the scene must give.
pub fn assert_is_second_dispatch(snapshot: &Snapshot) {
    assert_eq!((&*snapshot.kernel, snapshot.dispatch), ("mix", 2));
    assert_eq!((snapshot.workgroups, snapshot.is_indirect), ([2, 3, 1], true));
    assert_eq!(words(&snapshot.immediates), [10, 30]);
    let shader = &snapshot.shader;
    assert_eq!((&*shader.wgsl, shader.entry.as_deref()), (WGSL, Some("mix_all")));
    assert_eq!(shader.constants, [("GAIN".into(), 3.0), ("7".into(), 100.0)]);
    assert!(!shader.zeroes_workgroup_memory && !shader.is_translated);
    assert!(shader.checks().bounds_checks && !shader.checks().force_loop_bounding);
    let layout = snapshot.layout.as_ref().unwrap();
    assert_eq!(
        (Vec::from_iter(layout.groups.iter().map(Vec::len)), layout.immediate_size),
        (vec![4, 0, 3], 8)
    );

    let describe = |binding: &gpu_profile::snapshot::Binding| {
        let what = match &binding.resources[0] {
            Resource::Buffer { buffer, offset, size } => format!("buffer {buffer} {offset}+{size}"),
            Resource::View { texture, descriptor: view } => {
                format!(
                    "texture {texture} {:?} {} {}",
                    view.format, view.base_mip_level, view.base_array_layer
                )
            }
            Resource::Sampler(sampler) => format!("{:?}", sampler.address_mode_v),
            _ => unreachable!(),
        };
        format!("{}.{} {what}", binding.group, binding.binding)
    };
    let expected = [
        "0.1 buffer 0 0+512",
        "0.2 buffer 0 256+512",
        "0.3 buffer 1 0+4",
        "0.4 buffer 2 0+20",
        "2.0 texture 0 Some(Rgba8UnormSrgb) 1 1",
        "2.1 MirrorRepeat",
        "2.2 texture 1 None 0 0",
    ];
    assert_eq!(Vec::from_iter(snapshot.bindings.iter().map(describe)), expected);

    // The first dispatch has run on 4 words, and this one runs on 8.
    let mix = |sums: &mut [u32], step: u32| {
        sums.iter_mut()
            .zip(192..)
            .for_each(|(sum, overlap)| *sum = *sum * 3 + 100 + overlap + 768 + 5 + step);
    };
    let [pool, apart, five] = [0, 1, 2].map(|index| &snapshot.buffers[index].contents);
    let mut expected = Vec::from_iter(128..320);
    mix(&mut expected[..4], 200);
    assert_eq!(words(&pool.before), expected);
    mix(&mut expected[..8], 300);
    assert_eq!(words(pool.after()), expected);
    assert_eq!((words(&apart.before), words(&five.before)), (vec![768], vec![1, 2, 3, 4, 5]));
    assert!(apart.changed.is_none() && five.changed.is_none());
    assert_eq!((&*snapshot.buffers[0].label, &*snapshot.textures[0].label), ("filled", "plane"));

    let [image, painted] = [0, 1].map(|index| &snapshot.textures[index].contents);
    assert!(image.before.iter().copied().eq((0..240).map(|index| (index * 7 % 251) as u8)));
    let painted_texels = |bytes| words(bytes).iter().filter(|&&texel| texel != 0).count();
    assert_eq!([&painted.before[..], painted.after()].map(painted_texels), [4, 24]);
}
