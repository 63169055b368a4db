//! Makes a profiler for a device and drops it. In between it stands in for the environment's.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::attachment::{Attachment, check_timestamps, start_live};
use super::automatic::Automatic;
use super::environment;
use super::error::AttachError;
use super::handle::Profiler;
use super::settings::Settings;
use super::shared::Shared;
use crate::platform::clock;
use crate::platform::sync::{Local, lock};
use crate::platform::versions::{SameWgpu, same_device};
use crate::readback::output::USER;
use crate::record::recorder::Gpu;
use crate::source::attribute::plain;
use crate::source::device;
use crate::{Timeline, wgpu};

/// Held from the check for another profiler until the new one is there.
static TURN: Mutex<()> = Mutex::new(());

/// An unused profiler that is dropped within this many nanoseconds was surely not meant to be.
const AT_ONCE: u64 = 5_000_000;

fn watched(gpu: &Gpu) -> Option<(&device::Device, &device::Queue)> {
    gpu.device.as_custom().zip(gpu.queue.as_custom())
}

impl Profiler {
    /// Starts recording, with the default [`Settings`].
    ///
    /// # Errors
    /// If the device lacks `TIMESTAMP_QUERY` or has a profiler already. A wrong value of one of
    /// the `GPU_PROFILE` environment variables is no error: it is reported on standard error.
    pub fn attach<D, Q>(
        device: &impl SameWgpu<wgpu::Device, D>,
        queue: &impl SameWgpu<wgpu::Queue, Q>,
    ) -> Result<Self, AttachError> {
        Self::attach_with(device, queue, Settings::new())
    }

    /// Starts recording.
    ///
    /// # Errors
    /// As for [`attach`](Self::attach), and if a file that the settings name cannot be written.
    pub fn attach_with<D, Q>(
        device: &impl SameWgpu<wgpu::Device, D>,
        queue: &impl SameWgpu<wgpu::Queue, Q>,
        settings: Settings,
    ) -> Result<Self, AttachError> {
        Self::start(Gpu { device: device.get().clone(), queue: queue.get().clone() }, settings)
    }

    fn start(gpu: Gpu, mut settings: Settings) -> Result<Self, AttachError> {
        check_timestamps(&gpu)?;
        let problems = environment::apply(&mut settings);
        let watched = watched(&gpu);
        let automatic = watched.map(|(_, queue)| queue);

        let turn = lock(&TURN);
        let state = |it: &mut Automatic| (it.attachment.is_some(), it.live.borrowed());
        let (is_automatic, running) =
            automatic.and_then(|queue| Automatic::with(queue, state)).unwrap_or_default();
        let is_taken = match watched {
            Some((device, _)) => device.watch.has_profiler() && !is_automatic,
            None => {
                let mut others = lock(&plain::PROFILERS)
                    .clone()
                    .into_iter()
                    .filter_map(|other| other.recorder.gpu());
                others.any(|other| same_device(&other.device, &gpu.device))
            }
        };
        if is_taken {
            return Err(AttachError::AlreadyAttached);
        }
        let live = start_live(&settings, &problems, &running)?;
        // Nothing can fail from here on, so the environment's profiler may step back.
        let before = automatic.and_then(|queue| Automatic::with(queue, |it| it.attachment.take())?);
        let before = before.map(|attachment| attachment.shared.collector.clone());
        let (own, watcher) = watched.map(|(device, queue)| device.unwatched(queue)).unzip();
        let own =
            own.unwrap_or_else(|| Gpu { device: gpu.device.clone(), queue: gpu.queue.clone() });
        let attachment = Attachment::new(own, watcher, settings, live, true, before.as_deref());
        drop(turn);
        super::snapshots::start(watched, &attachment.shared.settings);

        let mut profiler = Self { attachment, gpu: Local::new(gpu), attached_at: 0 };
        profiler.apply_optional_settings();
        profiler.attached_at = clock::now();
        Ok(profiler)
    }

    fn apply_optional_settings(&self) {
        let Shared { collector, settings, .. } = &**self.shared();
        let mut notes = Timeline::default();
        if !collector.recorder.policy.watched {
            let wanted = [
                (settings.kernels, "Kernels are timed"),
                (settings.shader_invocations, "Invocations are counted"),
            ];
            let wanted = wanted.into_iter().filter(|(on, _)| *on);
            notes.notes.extend(
                wanted.map(|(_, what)| {
                    format!("{what} only on a device from `gpu_profile::instance`.")
                }),
            );
        }
        if settings.log.level == Some(crate::live::Level::Off) {
            notes
                .notes
                .insert("Nothing is recorded, since the level is off; see GPU_PROFILE.".into());
        }
        if !notes.notes.is_empty() {
            collector.output.deliver(USER, notes);
        }
        #[cfg(not(target_family = "wasm"))]
        if settings.peaks
            && let Err(error) = crate::peaks(self)
        {
            crate::live::complain(&format!("the device's peaks were not measured: {error}"));
        }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let shared = self.shared().clone();
        let is_unused =
            !shared.was_used.load(Relaxed) && shared.collector.recorder.last_id.load(Relaxed) == 0;
        if is_unused
            && clock::now() - self.attached_at < AT_ONCE
            && self.is_recording()
            && !std::thread::panicking()
        {
            crate::live::complain(
                "a profiler was dropped at once, so it recorded nothing; keep it in a variable, as in \
                 `let profiler = Profiler::attach(&device, &queue)?;`",
            );
        }
        if let Some((device, queue)) = watched(&self.gpu) {
            device.watch.snapshots.end_requests();
            let _turn = lock(&TURN);
            self.attachment.end();
            Automatic::with(queue, |it| it.attach(device, queue, Some(&shared.collector)));
        }
    }
}
