//! What only a watched device records.

mod drawing;
mod host;
mod identity;
mod kernels;
mod misuse;
mod threads;
mod work;

use gpu_profile::wgpu::CommandEncoder;
use gpu_profile::{Settings, Timeline};

use crate::rig::Gpu;

fn record(gpu: &Gpu, settings: Settings, encode: impl FnOnce(&mut CommandEncoder)) -> Timeline {
    let profiler = gpu.attach_with(settings);
    gpu.run(encode);
    profiler.collect().unwrap()
}
