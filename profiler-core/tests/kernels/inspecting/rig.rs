//! Takes snapshots of small kernels, and inspects them as quickly as can be.

use std::path::PathBuf;
use std::time::Duration;

use gpu_profile::inspect::{Agreement, Experiment, Inspection, Inspector};
use gpu_profile::wgpu::util::DeviceExt;
use gpu_profile::{Profiler, Settings, wgpu};

pub const COMMAND: &str = env!("CARGO_BIN_EXE_cargo-gpu-profile");

/// The length of `x` and `y`.
pub const LEN: u32 = 4096;

/// A watched device that saves the first dispatch of its kernel.
pub struct Program {
    pub profiler: Profiler,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub folder: tempfile::TempDir,
}

/// A snapshot, and the program whose folder holds it.
pub struct Saved {
    pub file: PathBuf,
    pub program: Program,
}

impl Program {
    pub fn new(features: wgpu::Features) -> Self {
        crate::test_turn::take_turn();
        let instance =
            gpu_profile::instance(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let descriptor = wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings::new().snapshot("*").snapshot_folder(folder.path());
        let profiler = Profiler::attach_with(&device, &queue, settings).unwrap();
        Self { profiler, device, queue, folder }
    }

    pub fn buffer(&self, values: impl IntoIterator<Item = f32>) -> wgpu::Buffer {
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(&Vec::from_iter(values)),
            usage: wgpu::BufferUsages::STORAGE,
        })
    }

    pub fn module(&self, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    pub fn pipeline(
        &self,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
    ) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("<kernel>"),
            layout,
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Dispatches with `resources` in order in group 0.
    pub fn dispatch(
        self,
        pipeline: &wgpu::ComputePipeline,
        resources: Vec<wgpu::BindingResource<'_>>,
        immediates: &[u8],
        workgroups: u32,
    ) -> Saved {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        if !immediates.is_empty() {
            pass.set_immediates(0, immediates);
        }
        pass.dispatch_workgroups(workgroups, 1, 1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        self.profiler.collect().unwrap();
        Saved { file: self.profiler.saved_snapshots().remove(0).unwrap(), program: self }
    }

    /// Runs a module from [`shader`], with `x[i] = i` and a `y` of zeros.
    pub fn run(self, module: &wgpu::ShaderModule, workgroups: u32) -> Saved {
        let (x, y) = (self.buffer((0..LEN).map(|i| i as f32)), self.buffer([0.0; LEN as usize]));
        let pipeline = self.pipeline(module, None);
        self.dispatch(
            &pipeline,
            vec![x.as_entire_binding(), y.as_entire_binding()],
            &[],
            workgroups,
        )
    }
}

/// The line of a [`shader`] on which its body begins.
pub const BODY: u32 = 6;

/// A shader over `x` and `y` with one line of further declarations, in which `i` is the invocation.
pub fn shader(declarations: &str, body: &str) -> String {
    format!(
        "override WIDTH = 64u; {declarations}
         @group(0) @binding(0) var<storage, read> x: array<f32>;
         @group(0) @binding(1) var<storage, read_write> y: array<f32>;
         @compute @workgroup_size(WIDTH)
         fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x;
         {body}
         }}"
    )
}

pub const DOUBLE: &str = "y[i] = 2.0 * x[i] + 1.0;";

pub fn save_with(source: &str, workgroups: u32) -> Saved {
    let program = Program::new(wgpu::Features::empty());
    let module = program.module(source);
    program.run(&module, workgroups)
}

pub fn save(declarations: &str, body: &str) -> Saved {
    save_with(&shader(declarations, body), LEN / 64)
}

impl Saved {
    pub fn inspector(&self) -> Inspector {
        let inspector =
            Inspector::new(&self.file).worker(COMMAND).timeout(Duration::from_secs(600));
        inspector.budget(Duration::ZERO).roofline(false).progress(false)
    }

    /// With no experiments.
    pub fn inspect(&self) -> Inspection {
        self.inspector().experiments(false).run().unwrap()
    }
}

#[track_caller]
pub fn experiment<'i>(inspection: &'i Inspection, name: &str) -> &'i Experiment {
    let found = inspection.experiments.iter().find(|experiment| experiment.name == name);
    found.unwrap_or_else(|| panic!("`{name}` was not tried:\n{inspection}"))
}

/// Each experiment's name, and how its output agrees.
pub fn outputs(inspection: &Inspection) -> Vec<(&str, Agreement)> {
    inspection.experiments.iter().map(|it| (it.name.as_str(), it.output.agreement)).collect()
}
