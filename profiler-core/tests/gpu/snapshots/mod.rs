//! Snapshots: what they hold, that taking them leaves the program alone, and their files.

mod asking;
mod contents;
mod format;
mod harm;
mod replay;
mod scene;

use gpu_profile::snapshot::{Snapshot, TakeError};
use gpu_profile::wgpu::{self, Features};
use gpu_profile::{Profiler, Settings};

use crate::rig::{Gpu, adapter, best, take_turn};

/// A device with the features that these tests use.
fn open(watched: bool) -> Gpu {
    take_turn();
    let features = Features::IMMEDIATES | Features::SHADER_INT64 | Features::TEXTURE_COMPRESSION_BC;
    Gpu::on(adapter(watched), best(watched), features)
}

/// A watched device whose profiler saves snapshots into a folder of its own.
struct Studio {
    profiler: Profiler,
    gpu: Gpu,
    folder: tempfile::TempDir,
}

impl Studio {
    fn new(patterns: &str) -> Self {
        Self::with(open(true), Settings::new().snapshot(patterns))
    }

    fn with(gpu: Gpu, settings: Settings) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { profiler: gpu.attach_with(settings.snapshot_folder(folder.path())), gpu, folder }
    }

    /// Collects, and returns what is new, sorted by kernel and dispatch.
    fn outcomes(&self) -> (Vec<Snapshot>, Vec<String>) {
        self.profiler.collect().unwrap();
        let (mut snapshots, mut refusals) = (Vec::new(), Vec::new());
        for outcome in self.profiler.saved_snapshots() {
            match outcome {
                Ok(file) => snapshots.push(Snapshot::load(file).unwrap()),
                Err(error @ TakeError::NotSaved { .. }) => refusals.push(error.to_string()),
                Err(other) => panic!("{other}"),
            }
        }
        snapshots.sort_by_key(|snapshot| (snapshot.kernel.clone(), snapshot.dispatch));
        (snapshots, refusals)
    }

    #[track_caller]
    fn all(&self) -> Vec<Snapshot> {
        let (snapshots, refusals) = self.outcomes();
        assert_eq!(refusals, [""; 0]);
        snapshots
    }

    #[track_caller]
    fn only(&self) -> Snapshot {
        let [snapshot] = self.all().try_into().unwrap();
        snapshot
    }

    #[track_caller]
    fn refusal(&self) -> String {
        let (snapshots, refusals) = self.outcomes();
        assert_eq!((snapshots.len(), refusals.len()), (0, 1), "{refusals:?}");
        refusals.concat()
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// A buffer that has exactly these words and these usages.
fn filled(gpu: &Gpu, words: &[u32], usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let contents = bytemuck::cast_slice(words);
    let descriptor = wgpu::util::BufferInitDescriptor { label: Some("filled"), contents, usage };
    wgpu::util::DeviceExt::create_buffer_init(&gpu.device, &descriptor)
}

/// A pipeline with an automatic layout.
fn pipeline(gpu: &Gpu, label: &str, wgsl: &str) -> wgpu::ComputePipeline {
    gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(label),
        layout: None,
        module: &crate::rig::module(&gpu.device, wgsl),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

/// A bind group whose bindings count from 0.
fn group<const N: usize>(
    gpu: &Gpu,
    layout: &wgpu::BindGroupLayout,
    resources: [wgpu::BindingResource<'_>; N],
) -> wgpu::BindGroup {
    let entries = resources
        .into_iter()
        .zip(0..)
        .map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource });
    // The order of the entries must not matter.
    let mut entries: Vec<_> = entries.collect();
    entries.reverse();
    gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
}

/// Runs one workgroup of `wgsl`, with `resources` as its only group.
fn run_once<const N: usize>(gpu: &Gpu, wgsl: &str, resources: [wgpu::BindingResource<'_>; N]) {
    let pipeline = pipeline(gpu, "once", wgsl);
    let group = group(gpu, &pipeline.get_bind_group_layout(0), resources);
    gpu.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    });
}

/// A two-dimensional texture with one level, for a test to change.
fn plane(
    format: wgpu::TextureFormat,
    [width, height, depth_or_array_layers]: [u32; 3],
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: Some("plane"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        #[cfg(wgpu_31)]
        texture_binding_view_dimension: None,
    }
}

/// A texture whose bytes follow a pattern, and those bytes.
fn patterned(
    gpu: &Gpu,
    descriptor: &wgpu::TextureDescriptor<'_>,
    bytes: usize,
) -> (wgpu::Texture, Vec<u8>) {
    use wgpu::util::{DeviceExt, TextureDataOrder::MipMajor};
    let texels: Vec<u8> = (0..bytes).map(|index| (index * 7 % 251) as u8).collect();
    (gpu.device.create_texture_with_data(&gpu.queue, descriptor, MipMajor, &texels), texels)
}
