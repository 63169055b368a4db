//! The bench binary under test. Each line of its plan is `KIND ROUNDS NAME`, for one benchmark.
//!
//! Lines before those may ask for a `watched` device, and for `pass-timestamps` alone. The plan
//! `captures` saves three of those in place of any benchmark, and `capture CHANGE` one of the scene.

use std::cell::Cell;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use criterion::{Bencher, Criterion};
use gpu_profile::bench::{GpuBencher, GpuTime};
use gpu_profile::{Profiler, Settings, gpu_profile, wgpu};

use crate::scene::Scene;

const SOURCE: &str = "
    override ROUNDS: u32;
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3<u32>) {
        var x = data[id.x];
        for (var round = 0u; round < ROUNDS; round++) {
            x = (x ^ (x >> 15u)) * 2654435761u + round;
        }
        data[id.x] = x;
    }";

pub fn plan() -> Option<String> {
    fs::read_to_string(env::current_exe().ok()?.with_extension("plan")).ok()
}

pub fn run(plan: &str) -> ExitCode {
    if let Some(change) = plan.strip_prefix("capture ") {
        return capture_scene(change);
    } else if plan != "captures" {
        return main();
    }
    let profiler = attach(false, wgpu::Features::all());
    for (name, rounds, calls) in [("fast", 100, 40), ("slow", 30000, 40), ("empty", 1, 0)] {
        let kernel = Kernel::new(profiler.device(), rounds, None);
        (0..calls).for_each(|_| submits(&profiler, &kernel));
        profiler.collect().unwrap().save(format!("{name}.capture")).unwrap();
    }
    ExitCode::SUCCESS
}

fn capture_scene(change: &str) -> ExitCode {
    let profiler = attach(true, wgpu::Features::all());
    let mut scene = Scene::new(profiler.device(), profiler.queue(), change, 16);
    for _ in 0..3 {
        let mut encoder = profiler.device().create_command_encoder(&Default::default());
        scene.frame(&mut encoder);
        profiler.queue().submit([encoder.finish()]);
        profiler.mark_frame();
    }
    profiler.collect().unwrap().save(format!("{change}.capture")).unwrap();
    ExitCode::SUCCESS
}

gpu_profile::bench_main! {
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(400))
        .sample_size(20)
        .nresamples(1001);
    targets = benches
}

fn attach(watched: bool, features: wgpu::Features) -> Profiler {
    let new = if watched { gpu_profile::instance } else { wgpu::Instance::new };
    let instance = new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter =
        pollster::block_on(instance.request_adapter(&Default::default())).expect("an adapter");
    let required_features = gpu_profile::features(&adapter) & features;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    // A watched device gets all of the adapter's timestamps, whichever the program names.
    let portable = watched && features == wgpu::Features::TIMESTAMP_QUERY;
    Profiler::attach_with(&device, &queue, Settings::new().portable(portable)).unwrap()
}

struct Kernel(wgpu::ComputePipeline, wgpu::BindGroup);

impl Kernel {
    fn new(device: &wgpu::Device, rounds: u32, label: Option<&str>) -> Self {
        let source = wgpu::ShaderSource::Wgsl(SOURCE.into());
        let module =
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let constants = &[("ROUNDS", f64::from(rounds))];
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let data = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 4096,
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: data.as_entire_binding() }],
        });
        Self(pipeline, bindings)
    }

    fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.0);
        pass.set_bind_group(0, &self.1, &[]);
        pass.dispatch_workgroups(16, 1, 1);
    }
}

#[gpu_profile]
fn steady(encoder: &mut wgpu::CommandEncoder, kernel: &Kernel) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    kernel.dispatch(&mut pass);
}

#[gpu_profile]
fn varied(encoder: &mut wgpu::CommandEncoder, kernel: &Kernel) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    kernel.dispatch(&mut pass);
}

#[gpu_profile(bytes = 8192, flops = 1)]
fn declared(encoder: &mut wgpu::CommandEncoder, kernel: &Kernel) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    kernel.dispatch(&mut pass);
}

fn unannotated(encoder: &mut wgpu::CommandEncoder, kernel: &Kernel) {
    kernel.dispatch(&mut encoder.begin_compute_pass(&Default::default()));
}

/// As a library would: two kernels in one pass, and no annotation.
fn library(encoder: &mut wgpu::CommandEncoder, light: &Kernel, kernel: &Kernel) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    [light, kernel, light].iter().for_each(|kernel| kernel.dispatch(&mut pass));
}

/// The same on an encoder and a thread of the library's own.
fn on_its_thread(profiler: &Profiler, light: &Kernel, kernel: &Kernel) {
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut encoder = profiler.device().create_command_encoder(&Default::default());
            library(&mut encoder, light, kernel);
            profiler.queue().submit([encoder.finish()]);
        });
    });
}

#[gpu_profile]
fn bystander(profiler: &Profiler, light: &Kernel, kernel: &Kernel) {
    on_its_thread(profiler, light, kernel);
}

#[gpu_profile(all_threads)]
fn owner(profiler: &Profiler, light: &Kernel, kernel: &Kernel) {
    on_its_thread(profiler, light, kernel);
}

#[gpu_profile]
fn in_pass(pass: &mut wgpu::ComputePass<'_>, kernel: &Kernel) {
    kernel.dispatch(pass);
}

#[gpu_profile]
fn submits(profiler: &Profiler, kernel: &Kernel) {
    let mut encoder = profiler.device().create_command_encoder(&Default::default());
    varied(&mut encoder, kernel);
    profiler.queue().submit([encoder.finish()]);
}

mod other {
    use super::{Kernel, gpu_profile, wgpu};

    #[gpu_profile]
    pub fn steady(encoder: &mut wgpu::CommandEncoder, kernel: &Kernel) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        kernel.dispatch(&mut pass);
    }
}

fn benches(c: &mut Criterion<GpuTime>) {
    let plan = plan().expect("a plan");
    let [watched, basic] =
        ["watched", "pass-timestamps"].map(|word| plan.lines().any(|line| line == word));
    let features = if basic { wgpu::Features::TIMESTAMP_QUERY } else { wgpu::Features::all() };
    let profiler = attach(watched, features);
    let new_kernel = |name: &str, rounds: u32| {
        let _unprofiled = gpu_profile::unprofiled();
        // As in a generated label, the hash differs from one build to the next.
        let label = format!("{name}_{:08x}", 0xa000_0000 | std::process::id());
        Kernel::new(profiler.device(), rounds, Some(&label))
    };
    let light = new_kernel("light", 100);
    fs::write(env::current_exe().unwrap().with_extension("pid"), std::process::id().to_string())
        .unwrap();

    for line in plan.lines().skip(usize::from(watched) + usize::from(basic)) {
        let words: Vec<_> = line.splitn(3, ' ').collect();
        let &[kind, rounds, name] = &words[..] else { panic!("the set-up failed") };
        if let Some(change) = kind.strip_prefix("scene") {
            let (change, scale) = (change.trim_start_matches(':'), rounds.parse().unwrap());
            let new = || Scene::new(profiler.device(), profiler.queue(), change, scale);
            c.bench_function(name, |b| {
                let mut scene = new();
                b.iter_gpu(&profiler, |encoder| scene.frame(encoder));
            });
            continue;
        }
        let kernel = new_kernel("heavy", rounds.parse().unwrap());
        c.bench_function(name, |b| benchmark(b, kind, &profiler, &light, &kernel));
    }
    if !plan.contains("late") {
        let timeline = profiler.collect().unwrap();
        let is_empty = timeline.is_empty() && timeline.host_spans().is_empty();
        assert!(is_empty, "the benchmarks reached the user: {}", timeline.summary());
    }
}

fn benchmark(
    b: &mut Bencher<'_, GpuTime>,
    kind: &str,
    profiler: &Profiler,
    light: &Kernel,
    kernel: &Kernel,
) {
    match kind {
        "job" => b.iter_gpu(profiler, |encoder| (steady(encoder, light), varied(encoder, kernel))),
        "thrice" => b.iter_gpu(profiler, |encoder| (0..3).for_each(|_| varied(encoder, kernel))),
        "namesakes" => {
            b.iter_gpu(profiler, |encoder| (steady(encoder, light), other::steady(encoder, light)))
        }
        "unannotated" => b.iter_gpu(profiler, |encoder| unannotated(encoder, kernel)),
        "passes-only" => {
            b.gpu(profiler)
                .annotated_only(true)
                .iter(|encoder| (steady(encoder, light), unannotated(encoder, kernel)));
        }
        "setup" => {
            let ready = Cell::new(false);
            let setup = |encoder: &mut _| {
                assert!(!ready.replace(true));
                varied(encoder, kernel);
            };
            b.gpu(profiler).setup(setup).iter(|encoder| {
                assert!(ready.replace(false));
                steady(encoder, light);
            });
        }
        "library" => b.iter_gpu(profiler, |encoder| library(encoder, light, kernel)),
        "thread" => b.gpu(profiler).iter_submitting(|| bystander(profiler, light, kernel)),
        "owner" => b.iter_gpu(profiler, |_| owner(profiler, light, kernel)),
        "thread-setup" => b
            .gpu(profiler)
            .setup(|_| on_its_thread(profiler, light, kernel))
            .iter(|encoder| steady(encoder, light)),
        "in-pass" => b.gpu(profiler).annotated_only(true).iter(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            kernel.dispatch(&mut pass);
            in_pass(&mut pass, light);
        }),
        "late" => {
            let mut held = None;
            b.gpu(profiler).iter_submitting(|| {
                let mut encoder = profiler.device().create_command_encoder(&Default::default());
                library(&mut encoder, light, kernel);
                profiler.queue().submit(held.replace(encoder.finish()));
            });
        }
        "cold" => b.gpu(profiler).cold(true).iter(|encoder| steady(encoder, light)),
        "submits" => b.gpu(profiler).iter_submitting(|| {
            submits(profiler, kernel);
            thread::sleep(Duration::from_millis(20));
            submits(profiler, kernel);
        }),
        "abandons" => b.gpu(profiler).iter_submitting(|| {
            submits(profiler, kernel);
            steady(&mut profiler.device().create_command_encoder(&Default::default()), light);
        }),
        "constant" => b.iter_custom(|count| {
            thread::sleep(Duration::from_micros(100 * count));
            Duration::from_micros(count)
        }),
        "rare" => b.iter_gpu(profiler, |encoder| {
            static CALLS: AtomicU64 = AtomicU64::new(0);
            let is_rare = CALLS.fetch_add(1, Ordering::Relaxed) % 10 == 9;
            varied(encoder, if is_rare { kernel } else { light });
        }),
        "random" => {
            let usage = wgpu::BufferUsages::COPY_DST;
            let (label, size, mapped_at_creation) = (None, 1 << 20, false);
            let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation };
            let buffer = profiler.device().create_buffer(&descriptor);
            b.iter_gpu(profiler, |encoder| {
                profiler.queue().write_buffer(
                    &buffer,
                    0,
                    &vec![0; 4 * fastrand::usize(1..1 << 18)],
                );
                steady(encoder, light);
            });
        }
        "shy" => {
            assert!(!profiler.device_info().counting, "not in public");
            benchmark(b, "job", profiler, light, kernel);
        }
        "declared" => b.iter_gpu(profiler, |encoder| declared(encoder, kernel)),
        "host" => b.iter(|| ()),
        "crash-early" => panic!("no cheese to begin with"),
        "crash" => b.iter_gpu(profiler, |_| panic!("out of cheese")),
        "hang" => b.iter_gpu(profiler, |_| thread::sleep(Duration::from_secs(600))),
        _ => panic!("no benchmark is of the kind {kind}"),
    }
}
