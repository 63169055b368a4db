//! A frame of four kernels and a draw, into which one regression at a time can be planted.
//! The example `gate` uses it too.

use gpu_profile::{gpu_profile, wgpu};

/// Each regression, and the words that the gate's line on it has to hold.
pub const PLANTED: [(&str, [&str; 2]); 11] = [
    ("kernel-rounds", ["kernel stir: work +0.", "integer operations at kernels.wgsl:4"]),
    ("fragment-rounds", ["pipeline paint: work +0.", "flops at paint.wgsl:10"]),
    ("transposed", ["kernel fill: work +", "(scattered accesses) at kernels.wgsl:18"]),
    ("bank-conflict", ["kernel swap: work +", "bank conflicts at kernels.wgsl:25"]),
    ("divergent", ["kernel pick: work +", "(divergence) at kernels.wgsl:3"]),
    ("doubled-draw", ["pipeline paint: work +100", "draws went from 1 to 2"]),
    ("added-pass", ["pass again", "it is new"]),
    ("upload", ["uploaded bytes went from 0 B to 4.00 KiB", "in prepare ("]),
    ("buffer", ["bytes of buffers made went from 0 B to 4.00 KiB", "in prepare ("]),
    ("compilation", ["shaders made went from 0 to 1", "in prepare ("]),
    ("tenth-call", ["kernel stir: work +10.00%", "dispatches went from 1 to 1.1"]),
];

/// The regressions that are edits of a shader: the text before and after.
const EDITS: [(&str, &str, &str); 5] = [
    ("kernel-rounds", "round < 200u", "round < 201u"),
    ("fragment-rounds", "round < 200;", "round < 201;"),
    ("transposed", "group.x * 64u + lane", "lane * 64u + group.x"),
    ("bank-conflict", "lane * 33u", "lane * 32u"),
    ("divergent", "id.x / 32u", "id.x / 1u"),
];

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// The workgroups of all kernels but `stir`. `fill` writes a square of this side.
const SIDE: u32 = 64;

struct Kernel {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    workgroups: u32,
}

pub struct Scene {
    device: wgpu::Device,
    queue: wgpu::Queue,
    change: String,
    frames: u64,
    data: wgpu::Buffer,
    /// `stir` comes first.
    kernels: [Kernel; 4],
    painter: wgpu::RenderPipeline,
    canvas: wgpu::TextureView,
}

impl Scene {
    /// `change` names one of [`PLANTED`], or none. `scale` multiplies the work of `stir` and the draw.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, change: &str, scale: u32) -> Self {
        let module = |label, source: &str| {
            let edit = EDITS.iter().find(|edit| edit.0 == change);
            let source = edit.map_or(source.into(), |edit| source.replace(edit.1, edit.2));
            shader(device, label, &source)
        };
        let data = buffer(device, u64::from(scale.max(SIDE)) * 256);
        let compute = module("kernels.wgsl", include_str!("kernels.wgsl"));
        let kernels = [("stir", scale), ("fill", SIDE), ("swap", SIDE), ("pick", SIDE)];
        Self {
            device: device.clone(),
            queue: queue.clone(),
            change: change.to_owned(),
            frames: 0,
            kernels: kernels.map(|(name, size)| Kernel::new(device, &compute, name, &data, size)),
            data,
            painter: painter(device, &module("paint.wgsl", include_str!("paint.wgsl"))),
            canvas: canvas(device, scale),
        }
    }

    pub fn frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.frames += 1;
        prepare(self);
        let is_tenth = self.change == "tenth-call" && self.frames.is_multiple_of(10);
        let extra = is_tenth.then_some(&self.kernels[0]);
        compute(encoder, "simulate", self.kernels.iter().chain(extra));
        if self.change == "added-pass" {
            compute(encoder, "again", [&self.kernels[1]]);
        }

        let (view, ops) = (&self.canvas, Default::default());
        let canvas =
            wgpu::RenderPassColorAttachment { view, ops, depth_slice: None, resolve_target: None };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("picture"),
            color_attachments: &[Some(canvas)],
            ..Default::default()
        });
        pass.set_pipeline(&self.painter);
        for _ in 0..if self.change == "doubled-draw" { 2 } else { 1 } {
            pass.draw(0..3, 0..1);
        }
    }
}

#[gpu_profile]
fn prepare(scene: &Scene) {
    match scene.change.as_str() {
        "upload" => scene.queue.write_buffer(&scene.data, 0, &[0; 4096]),
        "buffer" => drop(buffer(&scene.device, 4096)),
        "compilation" => drop(shader(&scene.device, "again.wgsl", include_str!("paint.wgsl"))),
        _ => {}
    }
}

fn compute<'a>(
    encoder: &mut wgpu::CommandEncoder,
    label: &str,
    kernels: impl IntoIterator<Item = &'a Kernel>,
) {
    let descriptor = wgpu::ComputePassDescriptor { label: Some(label), timestamp_writes: None };
    let mut pass = encoder.begin_compute_pass(&descriptor);
    for kernel in kernels {
        pass.set_pipeline(&kernel.pipeline);
        pass.set_bind_group(0, &kernel.bindings, &[]);
        pass.dispatch_workgroups(kernel.workgroups, 1, 1);
    }
}

impl Kernel {
    fn new(
        device: &wgpu::Device,
        module: &wgpu::ShaderModule,
        name: &str,
        data: &wgpu::Buffer,
        workgroups: u32,
    ) -> Self {
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module,
            entry_point: Some(name),
            compilation_options: Default::default(),
            cache: None,
        });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: data.as_entire_binding() }],
        });
        Self { pipeline, bindings, workgroups }
    }
}

fn shader(device: &wgpu::Device, label: &str, source: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source })
}

fn buffer(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn painter(device: &wgpu::Device, module: &wgpu::ShaderModule) -> wgpu::RenderPipeline {
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("paint"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn canvas(device: &wgpu::Device, scale: u32) -> wgpu::TextureView {
    let side = (16 * scale).isqrt();
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
        #[cfg(not(any(feature = "wgpu-29", feature = "wgpu-30")))]
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}
