//! Equal stages, any of which can be made slower by a known amount. The example `detection_rates`
//! uses them to count how often a regression is found, and how often one is made up.
//!
//! `job` is three stages, each an annotated function with a pass. `library` is five, as the kernels of
//! one pass in code that knows nothing of the profiler.
//!
//! | Setting | Effect |
//! |---|---|
//! | `STAGES_SLOWER=mix=2` | gives the stage `mix` 2% more rounds |
//! | `STAGES_SLOWER=mix=rare` | gives it 20 times the rounds in every tenth call |
//! | a copy of the binary named `stages@mix=2` | the same, for one side of `cargo gpu-profile against` |
//! | `STAGES_ROUNDS=2800` | the rounds of each stage |
//! | `STAGES_WALL_TIME=1` | plain criterion on submit-and-wait, with no profiler |

mod library;

use std::env;
use std::process::ExitCode;

use criterion::Criterion;
use gpu_profile::bench::{GpuBencher, Harness};
use gpu_profile::{Profiler, gpu_profile, wgpu};
use library::{Hasher, Rounds, STAGES};
use support::Gpu;

fn job(encoder: &mut wgpu::CommandEncoder, hasher: &Hasher) {
    seed(encoder, hasher);
    mix(encoder, hasher);
    fold(encoder, hasher);
}

#[gpu_profile]
fn seed(encoder: &mut wgpu::CommandEncoder, hasher: &Hasher) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    hasher.dispatch(&mut pass, 0);
}

#[gpu_profile]
fn mix(encoder: &mut wgpu::CommandEncoder, hasher: &Hasher) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    hasher.dispatch(&mut pass, 1);
}

#[gpu_profile]
fn fold(encoder: &mut wgpu::CommandEncoder, hasher: &Hasher) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    hasher.dispatch(&mut pass, 2);
}

fn rounds(stage: &str) -> Rounds {
    let usual: u32 =
        env::var("STAGES_ROUNDS").map_or(2800, |n| n.parse().expect("a number of rounds"));
    let program = env::current_exe().expect("the program has a path");
    let program = program.file_name().unwrap_or_default().to_string_lossy();
    let in_name = program.trim_end_matches(".exe").split_once('@').map(|parts| parts.1.to_owned());
    let setting = in_name.or(env::var("STAGES_SLOWER").ok()).unwrap_or(format!("{stage}=0"));
    let (slower, amount) = setting.split_once('=').expect("a setting such as `mix=2`");
    assert!(STAGES.contains(&slower), "the stages are {STAGES:?}");
    let percent = match amount {
        _ if slower != stage => 0.0,
        "rare" => return Rounds { usual, every_tenth: 20 * usual },
        percent => percent.parse().expect("a percentage, or `rare`"),
    };
    let usual = (f64::from(usual) * (1.0 + percent / 100.0_f64)).round() as u32;
    Rounds { usual, every_tenth: usual }
}

fn main() -> ExitCode {
    if env::var_os("STAGES_WALL_TIME").is_some() {
        let gpu = Gpu::open_plain();
        let hasher = Hasher::checked(&gpu, rounds);
        let submit_and_wait = || {
            let mut encoder = gpu.encoder();
            job(&mut encoder, &hasher);
            gpu.queue.submit([encoder.finish()]);
            gpu.wait();
        };
        let mut criterion = Criterion::default().configure_from_args();
        criterion.bench_function("job, wall time", |b| b.iter(submit_and_wait));
        return ExitCode::SUCCESS;
    }
    Harness::new("gpu-profile-examples/stages").main(|criterion| {
        let gpu = Gpu::open();
        let hasher = Hasher::checked(&gpu, rounds);
        let profiler =
            Profiler::attach(&gpu.device, &gpu.queue).expect("the device has timestamps");
        criterion.bench_function("job", |b| b.iter_gpu(&profiler, |encoder| job(encoder, &hasher)));
        criterion
            .bench_function("library", |b| b.iter_gpu(&profiler, |encoder| hasher.encode(encoder)));
    })
}
