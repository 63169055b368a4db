//! Devices and small shaders for the tests. wgpu's default handler panics on any error that the code
//! under test lets through.

use std::sync::OnceLock;
use std::time::Duration;

use gpu_profile::kernel::{Array, Kernel};
use gpu_profile::tune::{Candidate, Mismatch, Rejection, Report, Tuner};
use gpu_profile::{Profiler, wgpu};

pub fn adapter() -> &'static wgpu::Adapter {
    static ADAPTER: OnceLock<wgpu::Adapter> = OnceLock::new();
    crate::test_turn::take_turn();
    ADAPTER.get_or_init(new_adapter)
}

fn new_adapter() -> wgpu::Adapter {
    let open = if super::WATCHED { gpu_profile::instance } else { wgpu::Instance::new };
    let instance = open(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    pollster::block_on(instance.request_adapter(&Default::default()))
        .expect("an adapter is installed")
}

pub fn device(features: wgpu::Features) -> (wgpu::Device, wgpu::Queue) {
    device_on(adapter(), features)
}

fn device_on(adapter: &wgpu::Adapter, features: wgpu::Features) -> (wgpu::Device, wgpu::Queue) {
    let max_immediate_size = if features.contains(wgpu::Features::IMMEDIATES) { 64 } else { 0 };
    let descriptor = wgpu::DeviceDescriptor {
        required_features: features,
        required_limits: wgpu::Limits { max_immediate_size, ..Default::default() },
        ..Default::default()
    };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

pub fn profiler_with(features: wgpu::Features) -> Profiler {
    let (device, queue) = device(features);
    Profiler::attach(&device, &queue).unwrap()
}

/// As on Apple GPUs and in browsers, where only passes can be timed.
pub fn portable_profiler() -> Profiler {
    let (device, queue) = device(wgpu::Features::TIMESTAMP_QUERY);
    Profiler::attach_with(&device, &queue, gpu_profile::Settings::new().portable(true)).unwrap()
}

pub fn profiler() -> Profiler {
    profiler_with(gpu_profile::features(adapter()))
}

/// On an instance of its own. On lavapipe, the devices of one instance wait for each other's dispatches.
pub fn independent_profiler() -> Profiler {
    let features = gpu_profile::features(adapter());
    let (device, queue) = device_on(&new_adapter(), features);
    Profiler::attach(&device, &queue).unwrap()
}

/// No workgroup size divides it.
pub const N: u32 = 100;

/// A shader over `x` and `y`, arrays of `ty`, in which `i` is the invocation and `n` is [`N`].
pub fn source(ty: &str, body: &str) -> String {
    format!(
        "override WIDTH = 64u;
         const n = {N}u;
         @group(0) @binding(0) var<storage, read_write> x: array<{ty}>;
         @group(0) @binding(1) var<storage, read_write> y: array<{ty}>;
         @compute @workgroup_size(WIDTH)
         fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"
    )
}

pub fn kernel(ty: &str, body: &str) -> Kernel {
    Kernel::wgsl(source(ty, body)).work_size([N])
}

pub fn candidate(name: &str, body: &str) -> Candidate<'static> {
    Candidate::kernel(name, kernel("f32", body))
}

pub const DOUBLE: &str = "if i < n { y[i] = 2.0 * x[i]; }";

/// A tuner that times no longer than it must.
pub fn hasty(profiler: &Profiler) -> Tuner<'_> {
    Tuner::new(profiler).warm_up(Duration::ZERO).budget(Duration::ZERO).progress(false)
}

/// The problem `y = 2 x`.
pub fn doubling(profiler: &Profiler) -> Tuner<'_> {
    let tuner = hasty(profiler)
        .input("x", Array::random::<f32>([N]))
        .output("y", Array::unfilled::<f32>([N]));
    let x = tuner.contents("x").unwrap();
    tuner.expect("y", &x.as_slice::<f32>().unwrap().iter().map(|x| 2.0 * x).collect::<Vec<_>>())
}

/// Asserts that no span or host call has come since the last collection.
#[track_caller]
pub fn assert_nothing_recorded(profiler: &Profiler) {
    let timeline = profiler.collect().unwrap();
    assert!(timeline.is_empty() && timeline.host_spans().is_empty(), "{}", timeline.summary());
}

#[track_caller]
pub fn rejection<'r>(report: &'r Report, name: &str) -> &'r Rejection {
    let outcome = report.outcome(name).unwrap();
    assert_eq!(outcome.timing(), None, "{report}");
    outcome.rejection().unwrap_or_else(|| panic!("`{name}` passed:\n{report}"))
}

#[track_caller]
pub fn wrong<'r>(report: &'r Report, name: &str) -> &'r Mismatch {
    let Rejection::Wrong(mismatch) = rejection(report, name) else { panic!("{report}") };
    mismatch
}

/// The candidates that were timed, in the order of the alphabet.
pub fn passed(report: &Report) -> Vec<&str> {
    let timed = report.outcomes().iter().filter(|outcome| outcome.timing().is_some());
    let mut names: Vec<_> = timed.map(|outcome| outcome.name()).collect();
    names.sort_unstable();
    names
}

#[track_caller]
pub fn assert_all_pass(report: &Report) {
    assert!(!report.outcomes().is_empty());
    assert!(report.outcomes().iter().all(|outcome| outcome.timing().is_some()), "{report}");
}

pub fn raw_pipeline(device: &wgpu::Device, source: &str) -> wgpu::ComputePipeline {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}
