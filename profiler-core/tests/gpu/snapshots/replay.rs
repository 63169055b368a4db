//! Runs a snapshot with wgpu alone, to show that it holds all that its dispatch needs.

use gpu_profile::snapshot::{Resource, Snapshot};
use gpu_profile::wgpu::util::DeviceExt;
use gpu_profile::wgpu::{self, BindingResource, BufferUsages as Usage, TextureUsages};

use crate::rig::{Gpu, buffer, module};

enum Made<'a> {
    Buffer(wgpu::BufferBinding<'a>),
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

/// Runs it on a plain device, where it must write what it wrote in the program.
#[track_caller]
pub fn assert_replays(snapshot: &Snapshot) {
    let (gpu, textures) = assert_buffers_replay(snapshot);
    for (saved, texture) in snapshot.textures.iter().zip(&textures) {
        if let Some(changed) = &saved.contents.changed {
            assert!(texels(&gpu, texture) == *changed, "{saved:?} of {}", snapshot.kernel);
        }
    }
}

/// The same for its buffers alone. Returns the device and the textures.
#[track_caller]
pub fn assert_buffers_replay(snapshot: &Snapshot) -> (Gpu, Vec<wgpu::Texture>) {
    let gpu = super::open(false);
    let device = &gpu.device;
    snapshot.check(device).unwrap();
    let usage = Usage::STORAGE | Usage::UNIFORM | Usage::COPY_SRC;
    let buffers = Vec::from_iter(snapshot.buffers.iter().map(|buffer| {
        let contents = &buffer.contents.before;
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }));
    let textures = Vec::from_iter(snapshot.textures.iter().map(|texture| {
        let mut usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC;
        usage.set(TextureUsages::STORAGE_BINDING, texture.contents.changed.is_some());
        texture.upload(device, &gpu.queue, usage)
    }));
    let pipeline = pipeline(device, snapshot);

    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for bindings in snapshot.bindings.chunk_by(|a, b| a.group == b.group) {
            let make = |resource: &Resource| match resource {
                &Resource::Buffer { buffer, offset, size } => Made::Buffer(wgpu::BufferBinding {
                    buffer: &buffers[buffer],
                    offset,
                    size: wgpu::BufferSize::new(size),
                }),
                Resource::View { texture, descriptor } => {
                    Made::View(textures[*texture].create_view(descriptor))
                }
                Resource::Sampler(descriptor) => Made::Sampler(device.create_sampler(descriptor)),
                _ => unreachable!(),
            };
            let made = Vec::from_iter(bindings.iter().map(|binding| make(&binding.resources[0])));
            let entries = bindings.iter().zip(&made).map(|(binding, made)| {
                let resource = match made {
                    Made::View(view) => BindingResource::TextureView(view),
                    Made::Buffer(buffer) => BindingResource::Buffer(buffer.clone()),
                    Made::Sampler(sampler) => BindingResource::Sampler(sampler),
                };
                wgpu::BindGroupEntry { binding: binding.binding, resource }
            });
            let (layout, entries) =
                (&pipeline.get_bind_group_layout(bindings[0].group), &Vec::from_iter(entries));
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries,
            });
            pass.set_bind_group(bindings[0].group, &group, &[]);
        }
        if !snapshot.immediates.is_empty() {
            pass.set_immediates(0, &snapshot.immediates);
        }
        let [x, y, z] = snapshot.workgroups;
        pass.dispatch_workgroups(x, y, z);
    });

    for (saved, buffer) in snapshot.buffers.iter().zip(&buffers) {
        assert!(gpu.read(buffer) == saved.contents.after(), "{saved:?} of {}", snapshot.kernel);
    }
    (gpu, textures)
}

fn pipeline(device: &wgpu::Device, snapshot: &Snapshot) -> wgpu::ComputePipeline {
    let layout = snapshot.layout.as_ref().map(|layout| {
        let groups = Vec::from_iter(layout.groups.iter().map(|entries| {
            device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
        }));
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &Vec::from_iter(groups.iter().map(Some)),
            immediate_size: layout.immediate_size,
        })
    });
    let shader = &snapshot.shader;
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: layout.as_ref(),
        module: &module(device, &shader.wgsl),
        entry_point: shader.entry.as_deref(),
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &Vec::from_iter(
                shader.constants.iter().map(|(name, value)| (&**name, *value)),
            ),
            zero_initialize_workgroup_memory: shader.zeroes_workgroup_memory,
        },
        cache: None,
    })
}

/// All levels of a texture whose texels have four bytes.
pub fn texels(gpu: &Gpu, texture: &wgpu::Texture) -> Vec<u8> {
    let mut texels = Vec::new();
    for mip_level in 0..texture.mip_level_count() {
        let size = texture.size().mip_level_size(mip_level, texture.dimension());
        let stride = (size.width * 4).next_multiple_of(256);
        let bytes = stride * size.height * size.depth_or_array_layers;
        let buffer = &buffer(&gpu.device, bytes.into(), Usage::COPY_SRC | Usage::COPY_DST);
        let layout = wgpu::TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(stride),
            rows_per_image: Some(size.height),
        };
        let from = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
        gpu.run(|encoder| {
            encoder.copy_texture_to_buffer(from, wgpu::TexelCopyBufferInfo { buffer, layout }, size)
        });
        texels.extend(
            gpu.read(buffer)
                .chunks(stride as usize)
                .flat_map(|row| &row[..size.width as usize * 4]),
        );
    }
    texels
}
