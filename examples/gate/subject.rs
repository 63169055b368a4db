//! The benchmarks under test.

use std::cell::LazyCell;
use std::env;
use std::process::ExitCode;

use gpu_profile::Profiler;
use gpu_profile::bench::{GpuBencher, Harness};
use support::Gpu;

use crate::scene::Scene;

/// With it a frame takes lavapipe about 10 ms on two cores.
const SCALE: u32 = 1200;

pub fn main() -> ExitCode {
    Harness::new("gpu-profile-examples/gate").main(|criterion| {
        let device = LazyCell::new(|| {
            let gpu = Gpu::open();
            let profiler = Profiler::attach(&gpu.device, &gpu.queue).expect("it has timestamps");
            (gpu, profiler)
        });
        let change = env::var("GATE_CHANGE").unwrap_or_default();
        let scale = env::var("GATE_SCALE").map_or(SCALE, |scale| scale.parse().expect("a number"));
        let mut scene = None;
        criterion.bench_function("frame", |b| {
            let (gpu, profiler) = &*device;
            let new = || Scene::new(&gpu.device, &gpu.queue, &change, scale);
            let scene = scene.get_or_insert_with(new);
            b.iter_gpu(profiler, |encoder| scene.frame(encoder));
        });

        #[cfg(feature = "wgpu-30")]
        criterion.bench_function("sort", |b| {
            let (gpu, profiler) = &*device;
            let mut random = fastrand::Rng::with_seed(1);
            let keys: Vec<u32> = std::iter::repeat_with(|| random.u32(..)).take(1 << 14).collect();
            let [input, sorted] = ["keys", "sorted"].map(|label| gpu.buffer(label, &keys));
            let mut sorter = lampshade::Sorter::new(&gpu.device, &gpu.queue);
            b.gpu(profiler).iter_submitting(|| {
                sorter.sort_gpu_to_gpu(&input, &sorted, keys.len() as u32).expect("the keys fit");
            });
        });
    })
}
