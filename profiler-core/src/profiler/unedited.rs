//! The profiler's side of `cargo gpu-profile run`, which compiles it with `cfg(beneath)`.
#![cfg_attr(not(beneath), allow(dead_code, reason = "only the changed wgpu calls these"))]

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::automatic::Automatic;
use crate::platform::exit;
use crate::source::device::{self, Device, Queue};
use crate::wgpu;

#[cfg(beneath)]
wgpu::__gpu_profile::inventory::submit!(wgpu::__gpu_profile::Hooks {
    is_programs_own: cfg!(beneath = "own"),
    instance,
    adapter: device::beneath::adapter,
    device: device::beneath::device,
    inside: device::beneath::inside,
    lend: device::beneath::lend,
});

fn instance(real: wgpu::Instance, flags: wgpu::InstanceFlags) -> wgpu::Instance {
    device::watched_instance(real, flags, start)
}

/// Gives a new device its profiler, and keeps to `--delay` and `--duration`. Both count from the
/// process's first device.
fn start(device: &Device, queue: &Queue) {
    static RECORDING_STARTS: OnceLock<Instant> = OnceLock::new();
    Automatic::start_if_asked(device, queue);
    let starts = *RECORDING_STARTS.get_or_init(|| {
        let starts = Instant::now() + seconds("CARGO_GPU_PROFILE_DELAY").unwrap_or_default();
        if let Some(duration) = seconds("CARGO_GPU_PROFILE_DURATION") {
            at(starts + duration, || exit::end_now());
        }
        starts
    });
    let recorder =
        |it: &mut Automatic| Some(it.attachment.as_ref()?.shared.collector.recorder.clone());
    if Instant::now() < starts
        && let Some(recorder) = Automatic::with(queue, recorder).flatten()
    {
        recorder.set_paused(true);
        let recorder = Arc::downgrade(&recorder);
        at(starts, move || {
            let recorder = recorder.upgrade().filter(|recorder| !recorder.is_detached());
            recorder.inspect(|recorder| recorder.set_paused(false));
        });
    }
}

fn seconds(variable: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(std::env::var(variable).ok()?.parse().ok()?).ok()
}

fn at(time: Instant, work: impl FnOnce() + Send + 'static) {
    let wait = move || {
        std::thread::sleep(time.saturating_duration_since(Instant::now()));
        work();
    };
    if let Err(error) = crate::platform::sync::spawn("timer", Box::new(wait)) {
        crate::live::complain(&format!("--delay and --duration cannot be kept to: {error}"));
    }
}
