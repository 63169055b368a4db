//! The user's handle on a profiled device.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::compat::Local;
use crate::live::{self, Level, Live, Topic};
use crate::record::routing::{self, Binding, Bound};
use crate::resolve::Collection;
use crate::resources::Sampler;
use crate::shared::{Gpu, Shared};
use crate::timeline::DeviceInfo;
use crate::{AttachError, CollectError, Settings, Timeline, environment, wgpu};

/// How often GPU memory is sampled where only the log asks for it.
const MEMORY_LOG_INTERVAL: Duration = Duration::from_millis(20);

/// How long a profiler with a live output waits for the GPU when it is dropped.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// The timestamp features that `adapter` has. Add them to the device's `required_features`.
///
/// With none of them the device can still be created, and [`Profiler::attach`] says what is missing.
#[must_use]
pub fn features(adapter: &wgpu::Adapter) -> wgpu::Features {
    use wgpu::Features;
    adapter.features()
        & (Features::TIMESTAMP_QUERY
            | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
            | Features::TIMESTAMP_QUERY_INSIDE_PASSES)
}

/// Records the annotated functions that encode for one device, on any thread, until it is dropped.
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
    pub(crate) shared: Arc<Shared>,
    pub(crate) gpu: Arc<Local<Gpu>>,
    sampler: Option<Sampler>,
}

impl Profiler {
    /// Starts recording, with the default [`Settings`].
    ///
    /// # Errors
    /// If the device lacks `TIMESTAMP_QUERY` or has a profiler already. A wrong value of one of
    /// the `GPU_PROFILE` environment variables is no error: it is reported on standard error.
    pub fn attach(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, AttachError> {
        Self::attach_with(device, queue, Settings::new())
    }

    /// Starts recording.
    ///
    /// # Errors
    /// As for [`attach`](Self::attach), and if a file that the settings name cannot be written.
    pub fn attach_with(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        mut settings: Settings,
    ) -> Result<Self, AttachError> {
        if !device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Err(AttachError::NoTimestamps);
        }
        let gpu = Arc::new(Local::new(Gpu { device: device.clone(), queue: queue.clone() }));
        let problems = environment::apply(&mut settings, |name| std::env::var_os(name));
        let live = Live::start(&settings.log);
        problems.iter().for_each(|problem| live::complain(problem));
        let live =
            live.map_err(|bad| AttachError::BadSetting { name: bad.name, problem: bad.problem })?;
        let shared = Arc::new(Shared::new(gpu.clone(), settings, live));
        routing::attach(&shared)?;
        if shared.counts_invocations {
            crate::record::invocations::want();
        }
        routing::count_recorder(true);
        let settings = &shared.settings;
        shared.set_paused(settings.log.level == Some(Level::Off));
        let for_log = settings.log.topics.contains(&Topic::Memory).then_some(MEMORY_LOG_INTERVAL);
        let interval = settings.resources.or(for_log).filter(|_| !shared.is_paused());
        let sampler = interval.map(|interval| Sampler::start(&shared, interval));
        Ok(Self { shared, gpu, sampler })
    }

    /// Waits for the work that has been submitted, and returns what is new since the last
    /// collection. The spans of an encoder that is not yet submitted come with a later one.
    ///
    /// It polls the device, so your own wgpu callbacks may run in it. The browser cannot block, and
    /// has only the other two forms.
    ///
    /// # Errors
    /// If the work outlasts [`Settings::timeout`], or the device is lost meanwhile.
    #[cfg(not(target_family = "wasm"))]
    pub fn collect(&self) -> Result<Timeline, CollectError> {
        Collection::blocking(&self.shared, &self.gpu, &self.shared.stream)
    }

    /// Returns what is ready, without waiting: in a frame loop, the spans of a frame or two ago.
    ///
    /// It polls the device, so your own wgpu callbacks may run in it.
    #[must_use]
    pub fn try_collect(&self) -> Timeline {
        Collection::now(&self.shared, &self.gpu, &self.shared.stream)
    }

    /// Like `collect`, without blocking the thread. It needs no particular executor.
    ///
    /// On native targets wgpu reports progress only when polled, so this future keeps yielding until
    /// the work is done. If it is dropped, the spans come with the next collection.
    ///
    /// # Errors
    /// If the work outlasts [`Settings::timeout`], or the device is lost meanwhile.
    pub async fn collect_async(&self) -> Result<Timeline, CollectError> {
        Collection::asynchronous(&self.shared, &self.gpu, &self.shared.stream).await
    }

    /// Says that this thread encodes for this profiler's device, until the guard is dropped.
    ///
    /// It matters only with several devices, and only where wgpu does not say which one some work
    /// is for: on wgpu 30, in the browser, and for a pass that code without the attribute opened.
    pub fn bind(&self) -> Binding {
        Binding::new(Bound::To(self.shared.clone(), self.shared.stream.clone()))
    }

    /// Stops recording. Work that is recorded already is still collected.
    pub fn pause(&self) {
        self.shared.set_paused(true);
    }

    /// Records again after a [`pause`](Self::pause), unless the level is [`Level::Off`].
    pub fn resume(&self) {
        self.shared.set_paused(self.shared.settings.log.level == Some(Level::Off));
    }

    /// At [`Level::Basic`] and above, waits for the submitted work, logs a summary of all since the
    /// last one, and starts the next from nothing. It takes nothing away from `collect`.
    pub fn log_summary(&self) {
        if let Some(live) = &self.shared.live {
            self.flush(self.shared.settings.timeout);
            live.summarise();
        }
    }

    /// Brings what it can to the live outputs.
    fn flush(&self, timeout: Duration) {
        // While a panic unwinds, a second one from a callback of the user's would abort.
        #[cfg(not(target_family = "wasm"))]
        if !std::thread::panicking()
            && let Err(error) = Collection::flush(&self.shared, &self.gpu, timeout)
        {
            live::complain(&format!("the live output lacks the work in flight: {error}"));
        }
        #[cfg(target_family = "wasm")]
        let _ = timeout;
        self.shared.hand_on_all();
    }

    /// Whether it is recording, as opposed to paused.
    #[must_use]
    pub fn is_recording(&self) -> bool {
        !self.shared.is_paused()
    }

    /// The device that it is attached to.
    #[must_use]
    pub fn device(&self) -> &wgpu::Device {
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
        self.shared.info()
    }

    /// Makes them part of the [`DeviceInfo`] of every timeline from now on.
    pub(crate) fn set_peaks(&self, peaks: crate::timeline::Peaks) {
        let _ = self.shared.peaks.set(peaks);
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.sampler = None;
        if let Some(live) = &self.shared.live {
            let timeout = self.shared.settings.timeout;
            self.flush(timeout.min(LAST_WAIT));
            live.end(timeout.max(LAST_WAIT));
        }
        self.shared.detach();
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("device", &self.device_info()).finish_non_exhaustive()
    }
}
