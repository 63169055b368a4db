//! A job of three equal stages, any of which can be made slower by a known amount. The example
//! `detection_rates` uses it to count how often a regression is found, and how often one is made up.
//!
//! | Setting | Effect |
//! |---|---|
//! | `STAGES_SLOWER=mix=2` | gives the stage `mix` 2% more rounds |
//! | a copy of the binary named `stages@mix=2` | the same, for one side of `cargo gpu-profile against` |
//! | `STAGES_ROUNDS=2000` | the rounds of each stage |
//! | `STAGES_WALL_TIME=1` | plain criterion on submit-and-wait, with no profiler |

use std::env;
use std::process::ExitCode;

use criterion::Criterion;
use gpu_profile::bench::{GpuBencher, Harness};
use gpu_profile::{Profiler, gpu_profile, wgpu};
use support::{Gpu, Kernel};

const STAGES: [(&str, u32); 3] =
    [("seed", 0x85eb_ca6b), ("mix", 0xc2b2_ae35), ("fold", 0x27d4_eb2f)];

struct Job {
    stages: [Kernel; 3],
    groups: u32,
}

impl Job {
    fn checked(gpu: &Gpu) -> Self {
        let software = gpu.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
        let groups = if software { 2 } else { 256 };
        let input: Vec<u32> = (0..groups * 256).collect();
        let buffers = [(); 4].map(|()| gpu.buffer("numbers", &input));
        let settings = STAGES.map(|(name, multiplier)| [rounds(name), multiplier]);
        let stages = std::array::from_fn(|index| {
            let bound =
                [&buffers[index], &buffers[index + 1], &gpu.buffer("settings", &settings[index])];
            gpu.kernel(include_str!("stage.wgsl"), "stage", &[], &bound)
        });
        let job = Self { stages, groups };

        job.submit_and_wait(gpu);
        for (start, result) in input.into_iter().zip(gpu.read::<u32>(&buffers[3])).step_by(251) {
            let expected = settings.iter().fold(start, |x, &[rounds, multiplier]| {
                (0..rounds).fold(x, |x, round| {
                    (x ^ (x >> 15)).wrapping_mul(multiplier).wrapping_add(round)
                })
            });
            assert_eq!(result, expected, "the hash of {start}");
        }
        job
    }

    fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        seed(encoder, self);
        mix(encoder, self);
        fold(encoder, self);
    }

    fn submit_and_wait(&self, gpu: &Gpu) {
        let mut encoder = gpu.encoder();
        self.encode(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
        gpu.wait();
    }
}

#[gpu_profile]
fn seed(encoder: &mut wgpu::CommandEncoder, job: &Job) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    job.stages[0].dispatch(&mut pass, job.groups, 1);
}

#[gpu_profile]
fn mix(encoder: &mut wgpu::CommandEncoder, job: &Job) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    job.stages[1].dispatch(&mut pass, job.groups, 1);
}

#[gpu_profile]
fn fold(encoder: &mut wgpu::CommandEncoder, job: &Job) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    job.stages[2].dispatch(&mut pass, job.groups, 1);
}

fn rounds(stage: &str) -> u32 {
    let usual: f64 =
        env::var("STAGES_ROUNDS").map_or(2000.0, |n| n.parse().expect("a number of rounds"));
    let program = env::current_exe().expect("the program has a path");
    let program = program.file_name().unwrap_or_default().to_string_lossy();
    let in_name = program.trim_end_matches(".exe").split_once('@').map(|parts| parts.1.to_owned());
    let percent = in_name.or(env::var("STAGES_SLOWER").ok()).map_or(0.0, |setting| {
        let (slower, percent) = setting.split_once('=').expect("a setting such as `mix=2`");
        assert!(STAGES.iter().any(|known| known.0 == slower), "the stages are seed, mix and fold");
        if slower == stage { percent.parse().expect("a percentage") } else { 0.0 }
    });
    (usual * (1.0 + percent / 100.0)).round() as u32
}

fn main() -> ExitCode {
    if env::var_os("STAGES_WALL_TIME").is_some() {
        let gpu = Gpu::open();
        let job = Job::checked(&gpu);
        let mut criterion = Criterion::default().configure_from_args();
        criterion.bench_function("job, wall time", |b| b.iter(|| job.submit_and_wait(&gpu)));
        return ExitCode::SUCCESS;
    }
    Harness::new("gpu-profile-examples/stages").main(|criterion| {
        let gpu = Gpu::open();
        let job = Job::checked(&gpu);
        let profiler =
            Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
        criterion.bench_function("job", |b| b.iter_gpu(&profiler, |encoder| job.encode(encoder)));
    })
}
