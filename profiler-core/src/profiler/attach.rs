//! Makes a profiler for a device, taking over from the one that the environment gave it.

use std::sync::Mutex;

use super::attachment::{Attachment, check_timestamps, start_live};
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
        /// Held from the check for another profiler until this one is there.
        static TURN: Mutex<()> = Mutex::new(());

        check_timestamps(&gpu)?;
        let problems = environment::apply(&mut settings);
        let watched =
            gpu.device.as_custom::<device::Device>().zip(gpu.queue.as_custom::<device::Queue>());
        let automatic = watched.and_then(|(_, queue)| lock(&queue.automatic).take());
        let before = automatic.and_then(|automatic| {
            let mut automatic = automatic.downcast::<Attachment>().ok()?;
            automatic.ends_live = automatic.shared.settings.log != settings.log;
            (!automatic.ends_live).then(|| automatic.shared.collector.clone())
        });
        let inherited = before.as_ref().and_then(|before| before.output.live.clone());

        let turn = lock(&TURN);
        let is_taken = match watched {
            Some((device, _)) => device.watch.has_profiler(),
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
        let live = if inherited.is_some() { inherited } else { start_live(&settings, &problems)? };
        let (own, watcher) = watched.map(|(device, queue)| device.unwatched(queue)).unzip();
        let own =
            own.unwrap_or_else(|| Gpu { device: gpu.device.clone(), queue: gpu.queue.clone() });
        let attachment = Attachment::new(own, watcher, settings, live, true, before.as_deref());
        drop(turn);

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
