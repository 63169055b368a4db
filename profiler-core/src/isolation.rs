//! A private stream of spans, for the benchmarks, the tuner and pipelines.
//!
//! They must not swallow the spans that the user has yet to collect, nor lose their own to a pause,
//! a filter or sampling. Light mode would put their set-up into their times, so it is off here too.

use std::sync::Arc;

use crate::platform::wait::Wait;
use crate::record::routing::{self, Binding, Bound};
use crate::record::thread;
use crate::resolve::Collection;
use crate::shared::Stream;
use crate::{CollectError, Profiler, Timeline};

pub(crate) struct Isolation<'a> {
    profiler: &'a Profiler,
    stream: Arc<Stream>,
}

impl Profiler {
    pub(crate) fn isolate(&self) -> Isolation<'_> {
        Isolation { profiler: self, stream: Arc::new(Stream::isolated()) }
    }
}

impl Isolation<'_> {
    /// The annotated calls that `encode` makes on this thread are top-level calls of this stream.
    pub fn record<R>(&self, encode: impl FnOnce() -> R) -> R {
        /// Puts the thread back as it was, also after a panic.
        struct Restore(Option<usize>);

        impl Drop for Restore {
            fn drop(&mut self) {
                routing::count_recorder(false);
                self.0.map(|floor| thread::with(|thread| thread.stack.floor = floor));
            }
        }

        let _binding = Binding::new(Bound::To(self.profiler.shared.clone(), self.stream.clone()));
        routing::count_recorder(true);
        let _restore = Restore(thread::with(|thread| {
            thread.wake();
            std::mem::replace(&mut thread.stack.floor, thread.stack.depth)
        }));
        encode()
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn collect(&self) -> Result<Timeline, CollectError> {
        Collection::blocking(&self.profiler.shared, &self.profiler.gpu, &self.stream).map(unthinned)
    }

    pub async fn collect_by(&self, wait: Wait) -> Result<Timeline, CollectError> {
        match wait {
            #[cfg(not(target_family = "wasm"))]
            Wait::Blocking => self.collect(),
            Wait::Yielding => self.collect_async().await,
        }
    }

    pub async fn collect_async(&self) -> Result<Timeline, CollectError> {
        Collection::asynchronous(&self.profiler.shared, &self.profiler.gpu, &self.stream)
            .await
            .map(unthinned)
    }
}

/// Takes the settings that do not apply here out of the description of the device.
fn unthinned(mut timeline: Timeline) -> Timeline {
    for device in &mut timeline.devices {
        (device.info.light_mode, device.info.sample_one_in) = (false, 1);
    }
    timeline
}

impl Drop for Isolation<'_> {
    fn drop(&mut self) {
        self.stream.close();
    }
}
