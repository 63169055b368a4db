//! A private stream of spans, for the benchmarks, the tuner and pipelines.
//!
//! They must not swallow the spans that the user has yet to collect, nor lose their own to a pause,
//! a filter or sampling. Light mode would put their set-up into their times, so it is off here too.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::handle::Profiler;
use crate::Timeline;
use crate::platform::wait::Wait;
use crate::readback::collect::{CollectError, Collection};
use crate::record::log::StreamId;
use crate::record::recorder::count_active;
use crate::record::thread::{self, Binding, Routing};

pub(crate) struct Isolation<'a> {
    profiler: &'a Profiler,
    stream: StreamId,
    kernels: AtomicBool,
}

impl Profiler {
    pub(crate) fn isolate(&self) -> Isolation<'_> {
        self.shared().was_used.store(true, Relaxed);
        let stream = self.shared().collector.output.open_stream();
        Isolation { profiler: self, stream, kernels: false.into() }
    }
}

impl Isolation<'_> {
    /// Whether each dispatch on a watched device is timed, from the next [`record`](Self::record) on.
    #[allow(dead_code, reason = "only some features use it")]
    pub fn kernels(&self, on: bool) {
        self.kernels.store(on, Relaxed);
    }

    /// The annotated calls that `encode` makes on this thread are top-level calls of this stream,
    /// and all else that it does with a watched device goes there too.
    pub fn record<R>(&self, encode: impl FnOnce() -> R) -> R {
        /// Puts the thread back as it was, also after a panic.
        struct Restore(Option<usize>);

        impl Drop for Restore {
            fn drop(&mut self) {
                count_active(false);
                self.0.map(|floor| thread::with(|thread| thread.floor = floor));
            }
        }

        let _binding = Binding::new(Routing::To {
            recorder: self.profiler.shared().collector.recorder.clone(),
            stream: self.stream,
            kernels: self.kernels.load(Relaxed),
        });
        count_active(true);
        let _restore = Restore(thread::with(|thread| {
            thread.wake();
            std::mem::replace(&mut thread.floor, thread.frames.len())
        }));
        encode()
    }

    fn collection(&self) -> Result<Collection<'_>, CollectError> {
        let shared = self.profiler.shared();
        Collection::new(&shared.collector, shared.settings.timeout)
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn collect(&self) -> Result<Timeline, CollectError> {
        self.collection()?.wait(false)?;
        Ok(self.gather())
    }

    pub async fn collect_async(&self) -> Result<Timeline, CollectError> {
        self.collection()?.wait_async().await?;
        Ok(self.gather())
    }

    pub async fn collect_by(&self, wait: Wait) -> Result<Timeline, CollectError> {
        match wait {
            #[cfg(not(target_family = "wasm"))]
            Wait::Blocking => self.collect(),
            Wait::Yielding => self.collect_async().await,
        }
    }

    /// With the settings that apply here in the description of the device.
    fn gather(&self) -> Timeline {
        let mut timeline = self.profiler.shared().gather(self.stream);
        for info in timeline.devices.iter_mut().map(|device| &mut device.info) {
            (info.light_mode, info.sample_one_in) = (false, 1);
            info.kernels = info.watched && self.kernels.load(Relaxed);
        }
        timeline
    }
}

impl Drop for Isolation<'_> {
    fn drop(&mut self) {
        self.profiler.shared().collector.output.close_stream(self.stream);
    }
}
