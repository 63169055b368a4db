//! Waits until all submitted work has become spans.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};
use std::task::{Poll, Waker};
use std::time::Duration;

use super::readback;
use crate::compat::poll;
use crate::host::{self, lock};
use crate::shared::{Gpu, Shared, Stream};
use crate::{CollectError, Timeline, wgpu};

/// How many nanoseconds another thread gets to run our callbacks, which its `poll` took from wgpu
/// just before ours. From outside, an encoder in that state looks like one that is not submitted.
const GRACE: u64 = 100_000_000;
/// The same where no other thread is known to poll.
const BRIEF_GRACE: u64 = 1_000_000;

/// One collection: a series of steps, which the blocking and the async form take alike.
pub(crate) struct Collection<'a> {
    shared: &'a Arc<Shared>,
    began: u64,
    timeout: Duration,
    stage: Stage,
}

enum Stage {
    /// For the work that was submitted before the collection began.
    Work(Arc<AtomicBool>),
    /// For callbacks on other threads, since this host time.
    Callbacks(u64),
    /// For the readbacks up to this number.
    Readbacks(u64),
}

impl<'a> Collection<'a> {
    fn new(shared: &'a Arc<Shared>, gpu: &Gpu) -> Self {
        let began = host::now();
        let done = Arc::new(AtomicBool::new(false));
        let (signal, owner) = (done.clone(), shared.clone());
        gpu.queue.on_submitted_work_done(move || {
            let mut waiting = lock(&owner.resolver.waiting);
            owner.resolver.note_polling(&mut waiting);
            signal.store(true, Release);
            let wakers = std::mem::take(&mut waiting.wakers);
            drop(waiting);
            wakers.into_iter().for_each(Waker::wake);
        });
        Self { shared, began, timeout: shared.settings.timeout, stage: Stage::Work(done) }
    }

    /// Returns what is ready, and starts reading back what has completed since.
    pub fn now(shared: &Arc<Shared>, gpu: &Gpu, stream: &Stream) -> Timeline {
        // A lost device shows in the spans that it cost.
        let _ = poll(&gpu.device, wgpu::PollType::Poll);
        readback::start(shared);
        gather(shared, stream)
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn blocking(
        shared: &'a Arc<Shared>,
        gpu: &'a Gpu,
        stream: &'a Stream,
    ) -> Result<Timeline, CollectError> {
        Self::new(shared, gpu).wait(gpu, stream)?;
        Ok(gather(shared, stream))
    }

    /// Like `blocking`, but leaves the spans to be collected, and waits at most for `timeout`.
    #[cfg(not(target_family = "wasm"))]
    pub fn flush(
        shared: &'a Arc<Shared>,
        gpu: &Gpu,
        timeout: Duration,
    ) -> Result<(), CollectError> {
        let result = Self { timeout, ..Self::new(shared, gpu) }.wait(gpu, &shared.stream);
        shared.hand_on_all();
        result
    }

    #[cfg(not(target_family = "wasm"))]
    fn wait(self, gpu: &Gpu, stream: &Stream) -> Result<(), CollectError> {
        let (shared, mut collection) = (self.shared, self);
        let mut idle_rounds = 0;
        loop {
            let idle = wait(&gpu.device, collection.time_left()?)?;
            if idle
                && !stream.isolated
                && matches!(collection.stage, Stage::Work(_))
                && collection.has_work()
            {
                super::probe::probe_if_due(shared, gpu);
            }
            if collection.advance() {
                return Ok(());
            }
            // One round for the work and one for the readback are usual. More mean that another
            // thread has our callbacks, and needs the processor.
            idle_rounds += 1;
            if idle_rounds > 2 {
                std::thread::sleep(Duration::from_micros(100));
            }
        }
    }

    pub async fn asynchronous(
        shared: &'a Arc<Shared>,
        gpu: &'a Gpu,
        stream: &'a Stream,
    ) -> Result<Timeline, CollectError> {
        let mut collection = Self::new(shared, gpu);
        std::future::poll_fn(|context| {
            if cfg!(target_family = "wasm") {
                lock(&shared.resolver.waiting).wakers.push(context.waker().clone());
            } else {
                poll(&gpu.device, wgpu::PollType::Poll)?;
            }
            if collection.advance() {
                return Poll::Ready(Ok(gather(shared, stream)));
            }
            collection.time_left()?;
            // Native wgpu calls back only when polled, and no thread of ours may do that.
            if cfg!(not(target_family = "wasm")) {
                std::thread::yield_now();
                context.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await
    }

    fn time_left(&self) -> Result<Duration, CollectError> {
        let timeout = self.timeout;
        timeout
            .checked_sub(Duration::from_nanos(host::now().saturating_sub(self.began)))
            .ok_or(CollectError::Timeout(timeout))
    }

    #[cfg(not(target_family = "wasm"))]
    fn has_work(&self) -> bool {
        let waiting = lock(&self.shared.resolver.waiting);
        !waiting.done.is_empty() || waiting.started_at >= self.began
    }

    /// Goes as far as it can without waiting, and returns whether that is the end.
    fn advance(&mut self) -> bool {
        loop {
            let resolver = &self.shared.resolver;
            self.stage = match &self.stage {
                Stage::Work(done) if done.load(Acquire) => Stage::Callbacks(host::now()),
                Stage::Callbacks(since) if !self.expects_callbacks(*since) => {
                    readback::start(self.shared);
                    Stage::Readbacks(lock(&resolver.waiting).readbacks)
                }
                Stage::Readbacks(last) => {
                    return lock(&resolver.waiting).in_flight.iter().all(|number| number > last);
                }
                _ => return false,
            };
        }
    }

    /// Whether an encoder from before the collection may yet be reported as done. Each is given one
    /// grace period in its life.
    fn expects_callbacks(&self, since: u64) -> bool {
        let resolver = &self.shared.resolver;
        let here = Some(super::this_thread());
        let others_poll =
            resolver.polled_widely.load(Relaxed) || lock(&resolver.waiting).polling_thread != here;
        let over = cfg!(target_family = "wasm")
            || host::now().saturating_sub(since) > if others_poll { GRACE } else { BRIEF_GRACE };
        let mut expected = false;
        for lane in self.shared.lanes() {
            for batch in lane.lock().batches.iter_mut() {
                if batch.opened_at <= self.began && !batch.waited_for && !batch.pin.is_recording() {
                    (batch.waited_for, expected) = (over, true);
                }
            }
        }
        expected && !over
    }
}

fn gather(shared: &Shared, stream: &Stream) -> Timeline {
    shared.hand_on_all();
    let mut latest = shared.blank_timeline();
    latest.sessions = lock(&shared.marks.open_sessions).clone();
    let mut timeline = stream.take();
    timeline.merge(latest);
    timeline
}

/// Waits for the queue, and returns whether it got through in time.
#[cfg(not(target_family = "wasm"))]
pub(super) fn wait(device: &wgpu::Device, timeout: Duration) -> Result<bool, CollectError> {
    poll(device, wgpu::PollType::Wait { submission_index: None, timeout: Some(timeout) })
}
