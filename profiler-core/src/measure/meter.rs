//! Records a tool's work into a private stream, submits it, and collects its spans.

use std::time::Duration;

use crate::platform::wait::Wait;
use crate::profiler::isolation::Isolation;
use crate::wgpu::{self, CommandBuffer, CommandEncoder};
use crate::{CollectError, Profiler, Timeline};

/// Times a tool's work, apart from the user's spans and whatever the profiler's pause, filter or
/// sampling.
///
/// wgpu's errors go to the user's handler, unless the calls are inside [`catch`](super::catch).
pub(crate) struct Meter<'p> {
    profiler: &'p Profiler,
    isolation: Isolation<'p>,
    wait: Wait,
}

/// Makes a command buffer of what `work` encodes.
pub(crate) fn encode<R>(
    device: &wgpu::Device,
    work: impl FnOnce(&mut CommandEncoder) -> R,
) -> (R, CommandBuffer) {
    let mut encoder = device.create_command_encoder(&Default::default());
    (work(&mut encoder), encoder.finish())
}

impl<'p> Meter<'p> {
    /// `wait` says whether [`collect`](Self::collect) blocks or yields.
    pub fn new(profiler: &'p Profiler, wait: Wait) -> Self {
        Self { profiler, isolation: profiler.isolate(), wait }
    }

    pub fn profiler(&self) -> &'p Profiler {
        self.profiler
    }

    pub fn wait(&self) -> Wait {
        self.wait
    }

    /// Whether each dispatch on a watched device is timed, from the next [`record`](Self::record) on.
    pub fn kernels(&self, on: bool) {
        self.isolation.kernels(on);
    }

    /// The annotated calls that `work` makes on this thread become top-level spans of the meter's
    /// stream. All else that it does with a watched device goes there too.
    pub fn record<R>(&self, work: impl FnOnce() -> R) -> R {
        self.isolation.record(work)
    }

    /// Submits what `work` encodes. Only what happens inside [`record`](Self::record) is timed.
    pub fn submit<R>(&self, work: impl FnOnce(&mut CommandEncoder) -> R) -> R {
        let (result, commands) = encode(self.profiler.device(), work);
        self.profiler.queue().submit([commands]);
        result
    }

    /// Blocks until the device has finished all that was submitted.
    #[cfg(not(target_family = "wasm"))]
    pub fn drain(&self, timeout: Duration) -> Result<(), wgpu::PollError> {
        let wait = wgpu::PollType::Wait { submission_index: None, timeout: Some(timeout) };
        self.profiler.device().poll(wait).map(drop)
    }

    /// Waits for the recorded work, and returns its spans.
    pub async fn collect(&self) -> Result<Timeline, CollectError> {
        self.isolation.collect_by(self.wait).await
    }

    /// Like [`collect`](Self::collect), for callers that are not async.
    #[cfg(not(target_family = "wasm"))]
    pub fn collect_blocking(&self) -> Result<Timeline, CollectError> {
        self.isolation.collect()
    }
}
