//! The user's handle on a profiled device.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::attachment::Attachment;
use super::shared::Shared;
use crate::live::Level;
use crate::platform::sync::{Local, lock};
use crate::readback::collect::{self, CollectError, Collection};
use crate::readback::output::USER;
use crate::record::recorder::Gpu;
use crate::record::thread::{Binding, Routing};
use crate::source::device::{self, snapshot::Snapshots};
use crate::timeline::{DeviceInfo, Peaks};
use crate::{Timeline, wgpu};

/// Records the GPU work of one device, on any thread, until it is dropped.
///
/// On a device from [`instance`](crate::instance) that is all of its work. On any other it is the
/// passes that annotated functions open.
///
/// ```no_run
/// # use gpu_profile::{Profiler, wgpu};
/// # fn run(device: wgpu::Device, queue: wgpu::Queue) -> Result<(), Box<dyn std::error::Error>> {
/// let profiler = Profiler::attach(&device, &queue)?;
/// // Encode and submit as before.
/// println!("{}", profiler.collect()?.summary());
/// # Ok(()) }
/// ```
#[must_use = "the profiler detaches when it is dropped"]
pub struct Profiler {
    pub(super) attachment: Attachment,
    /// The user's own handles.
    pub(super) gpu: Local<Gpu>,
    pub(super) attached_at: u64,
}

impl Profiler {
    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.attachment.shared
    }

    pub(super) fn watched(&self) -> Option<(&device::Device, &device::Queue)> {
        self.gpu.device.as_custom().zip(self.gpu.queue.as_custom())
    }

    pub(super) fn snapshots(&self) -> Option<&Snapshots> {
        self.watched().map(|(device, _)| &device.watch.snapshots)
    }

    fn collection(&self) -> Result<Collection<'_>, CollectError> {
        Collection::new(&self.shared().collector, self.shared().settings.timeout)
    }

    /// Waits for the work that has been submitted, and returns what is new since the last
    /// collection. The spans of an encoder that is not yet submitted come with a later one.
    ///
    /// It polls the device, so your own wgpu callbacks may run in it. The browser cannot block, and
    /// has only the other two forms.
    ///
    /// # Errors
    /// If the work outlasts [`Settings::timeout`](crate::Settings::timeout), the device is lost meanwhile, or it is called in
    /// a watched device's callback.
    #[cfg(not(target_family = "wasm"))]
    pub fn collect(&self) -> Result<Timeline, CollectError> {
        let unsubmitted = self.collection()?.wait(true)?;
        self.snapshots().iter().for_each(|it| it.wait(self.shared().settings.timeout));
        Ok(self.shared().gather_after_wait(unsubmitted))
    }

    /// Returns what has arrived, without waiting. Call it in every frame: most calls give an empty
    /// timeline, and about every 50 ms one gives the frames since the last.
    ///
    /// Results travel with your own submissions. It polls the device and submits only when they are
    /// overdue: if nothing was recorded since its last call, or recorded submissions are over 100 ms
    /// apart. On a plain device your own wgpu callbacks may then run in it.
    #[must_use]
    pub fn try_collect(&self) -> Timeline {
        let shared = self.shared();
        collect::without_waiting(&shared.collector);
        if !shared.collector.output.has_news() {
            return Timeline::default();
        }
        let caught_up = shared.collector.is_caught_up();
        let mut timeline = shared.gather(USER);
        timeline.caught_up = caught_up == Some(true);
        if caught_up.is_none() {
            shared.collector.output.look_again();
        }
        lock(&shared.framer).attach(&mut timeline);
        timeline
    }

    /// Like `collect`, without blocking the thread. It needs no particular executor.
    ///
    /// On native targets wgpu reports progress only when polled, so this future keeps yielding until
    /// the work is done. If it is dropped, the spans come with the next collection.
    ///
    /// # Errors
    /// As for `collect`.
    pub async fn collect_async(&self) -> Result<Timeline, CollectError> {
        let unsubmitted = self.collection()?.wait_async().await?;
        if let Some(snapshots) = self.snapshots() {
            snapshots.wait_async(self.shared().settings.timeout).await;
        }
        Ok(self.shared().gather_after_wait(unsubmitted))
    }

    /// Says that this thread encodes for this profiler's device, until the guard is dropped.
    ///
    /// A plain device needs it in the browser, where wgpu does not say which device an encoder is
    /// for, and on wgpu 31 for a bracket in a pass that code without the attribute opened. With
    /// several profilers it also chooses the one for events, and for calls that have no GPU work.
    pub fn bind(&self) -> Binding {
        let recorder = self.shared().collector.recorder.clone();
        Binding::new(Routing::To { recorder, stream: USER, kernels: false })
    }

    /// Stops recording. Work that is recorded already is still collected.
    pub fn pause(&self) {
        self.shared().collector.recorder.set_paused(true);
    }

    /// Records again after a [`pause`](Self::pause), unless the level is [`Level::Off`].
    pub fn resume(&self) {
        let shared = self.shared();
        shared.collector.recorder.set_paused(shared.settings.log.level == Some(Level::Off));
        // The pause must arrive before the next frame mark does.
        shared.collector.drain();
    }

    /// At [`Level::Basic`] and above, waits for the submitted work, logs a summary of all since the
    /// last one, and starts the next from nothing. It takes nothing away from `collect`.
    pub fn log_summary(&self) {
        let shared = self.shared();
        #[cfg(not(target_family = "wasm"))]
        if !shared.collector.output.live.is_empty()
            && let Err(error) = self.collection().and_then(|collection| collection.wait(true))
        {
            crate::live::complain(&format!("the summary lacks the work in flight: {error}"));
        }
        shared.collector.drain();
        shared.collector.output.live.summarise();
    }

    /// Whether it is recording, as opposed to paused.
    #[must_use]
    pub fn is_recording(&self) -> bool {
        !self.shared().collector.recorder.is_paused()
    }

    /// The device that it is attached to.
    #[must_use]
    pub fn device(&self) -> &wgpu::Device {
        self.shared().was_used.store(true, Relaxed);
        &self.gpu.device
    }

    /// The device's queue.
    #[must_use]
    pub fn queue(&self) -> &wgpu::Queue {
        &self.gpu.queue
    }

    /// The adapter, and how it is timed.
    #[must_use]
    pub fn device_info(&self) -> DeviceInfo {
        self.shared().was_used.store(true, Relaxed);
        lock(&self.shared().collector.info).clone()
    }

    /// Makes them part of the [`DeviceInfo`] of every timeline from now on.
    pub(crate) fn set_peaks(&self, peaks: Peaks) {
        lock(&self.shared().collector.info).peaks = Some(peaks);
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("device", &self.device_info()).finish_non_exhaustive()
    }
}
