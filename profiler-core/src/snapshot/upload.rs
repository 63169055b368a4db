//! Makes a snapshot's texture again on a device.

use super::resources::Texture;
use crate::wgpu::{self, TextureFormat as Format, TextureUsages as Usage};

/// Writes each texel of a texture of floats as the depth of a fragment.
const DRAW_DEPTH: &str = "
    @group(0) @binding(0) var depths: texture_2d<f32>;

    @vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
        return vec4f(f32(corner & 1) * 4 - 1, f32(corner >> 1) * 4 - 1, 0, 1);
    }

    @fragment fn depth(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
        return textureLoad(depths, vec2u(at.xy), 0).x;
    }";

impl Texture {
    /// Makes it on `device`, with the texels that it had before the dispatch. It has at least
    /// `usage`, and a format that has an sRGB twin may be viewed as that where the device allows it.
    ///
    /// For a `Depth32Float` texture this submits to `queue`, since such a texture must be drawn.
    #[must_use]
    pub fn upload(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        usage: Usage,
    ) -> wgpu::Texture {
        if self.format != Format::Depth32Float {
            return self.written(device, queue, self.format, usage);
        }
        let depths = self.written(device, queue, Format::R32Float, Usage::TEXTURE_BINDING);
        let texture = self.create(device, self.format, usage | Usage::RENDER_ATTACHMENT);
        queue.submit([draw_depths(device, &depths, &texture)]);
        texture
    }

    fn create(&self, device: &wgpu::Device, format: Format, usage: Usage) -> wgpu::Texture {
        let twins = [format.add_srgb_suffix(), format.remove_srgb_suffix()];
        // OpenGL has no views in another format, and no storage texture is sRGB.
        let has_twin = device.adapter_info().backend != wgpu::Backend::Gl
            && !usage.contains(Usage::STORAGE_BINDING);
        let twin = twins.into_iter().find(|twin| has_twin && *twin != format);
        device.create_texture(&wgpu::TextureDescriptor {
            label: Some(&self.label),
            size: self.size,
            mip_level_count: self.mip_level_count,
            sample_count: 1,
            dimension: self.dimension,
            format,
            usage,
            view_formats: twin.as_slice(),
            #[cfg(wgpu_31)]
            texture_binding_view_dimension: None,
        })
    }

    fn written(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        format: Format,
        usage: Usage,
    ) -> wgpu::Texture {
        let texture = self.create(device, format, usage | Usage::COPY_DST);
        let mut rest = &self.contents.before[..];
        for (level, mip_level) in self.levels().into_iter().flatten().zip(0..) {
            let layout = wgpu::TexelCopyBufferLayout {
                offset: 0,
                bytes_per_row: Some(level.row_bytes),
                rows_per_image: Some(level.rows),
            };
            let rows = level.rows as usize * level.size.depth_or_array_layers as usize;
            // If the contents are too short, wgpu says so.
            let texels =
                rest.split_off(..rows.saturating_mul(level.row_bytes as usize)).unwrap_or_default();
            let to = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
            queue.write_texture(to, texels, layout, level.size);
        }
        texture
    }
}

fn draw_depths(
    device: &wgpu::Device,
    from: &wgpu::Texture,
    to: &wgpu::Texture,
) -> wgpu::CommandBuffer {
    let source = wgpu::ShaderSource::Wgsl(DRAW_DEPTH.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let entry = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty: wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: false },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        },
        count: None,
    };
    let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[entry],
    });
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(layout)],
            ..Default::default()
        })),
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: to.format(),
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[],
        }),
        multiview_mask: None,
        cache: None,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    for base_mip_level in 0..to.mip_level_count() {
        for base_array_layer in 0..to.depth_or_array_layers() {
            let part = wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                base_mip_level,
                mip_level_count: Some(1),
                base_array_layer,
                array_layer_count: Some(1),
                ..Default::default()
            };
            let resource = wgpu::BindingResource::TextureView(&from.create_view(&part));
            let entries = &[wgpu::BindGroupEntry { binding: 0, resource }];
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout,
                entries,
            });
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view: &to.create_view(&part),
                    depth_ops: Some(Default::default()),
                    stencil_ops: None,
                }),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, 0..1);
        }
    }
    encoder.finish()
}
