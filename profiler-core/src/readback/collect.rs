//! The ways to collect results: with or without waiting, and whether or not the program asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};
use std::task::{Poll, Waker};
use std::time::Duration;

use super::batches::Claim;
use super::collector::Collector;
use super::fetch::{INTERVAL, Readback};
use crate::platform::callbacks::{calling_back, is_calling_back, is_unasked, unasked};
use crate::platform::{clock, errors};
use crate::record::recorder::Gpu;
use crate::{Reason, wgpu};

/// How many nanoseconds a due readback waits for an encoder of the user's to carry it.
const GRACE: u64 = 10_000_000;
/// Replaces `GRACE` while the program is still recording, so that slow frames carry their readbacks
/// too.
const LONG_GRACE: u64 = 100_000_000;

/// Why [`Profiler::collect`](crate::Profiler::collect) failed. The failure loses no spans: complete
/// spans come with the next collection, and `try_collect` returns them at once.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CollectError {
    /// The submitted work did not complete in this time.
    #[error(
        "the GPU did not complete the submitted work within {0:?}; collect again, or raise `Settings::timeout`"
    )]
    Timeout(Duration),
    /// The driver reported the device as lost during the wait.
    #[error("the device was lost; `try_collect` returns what was measured before that")]
    DeviceLost,
    /// `collect` was called in one of wgpu's callbacks, where waiting would run later callbacks first.
    #[error(
        "a wgpu callback cannot wait for results; use `try_collect` there, or collect after it"
    )]
    InCallback,
}

// An error that `main` returns is printed with `Debug`, so `Debug` must give the remedy too.
impl std::fmt::Debug for CollectError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl From<errors::DeviceLost> for CollectError {
    fn from(_: errors::DeviceLost) -> Self {
        Self::DeviceLost
    }
}

/// Polls the device. Returns false if a wait timed out.
///
/// wgpu panics when a lost device is polled. With `panic = "abort"` the panic cannot be caught, and
/// even a caught one prints its message. So with `panic = "abort"`, and in a poll that the program did
/// not ask for, this first checks whether the device is lost.
fn poll(collector: &Collector, gpu: &Gpu, how: wgpu::PollType) -> Result<bool, errors::DeviceLost> {
    if (cfg!(panic = "abort") || is_unasked()) && collector.recorder.check_lost() {
        collector.give_up(Reason::DeviceLost);
        return Err(errors::DeviceLost);
    }
    errors::poll(&gpu.device, how).inspect_err(|_| collector.give_up(Reason::DeviceLost))
}

/// Waits up to `timeout` for the times of the submitted work, when the program has not asked for them.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn read_unasked(collector: &Arc<Collector>, timeout: Duration) {
    // An error needs no report here: the affected spans show as not measured.
    let _ = unasked(|| Collection::new(collector, timeout)?.wait(true));
}

/// Keeps the live outputs up to date in a program that polls, but encodes nothing that could carry a
/// readback. Call this after each of the program's polls.
#[cfg(not(target_family = "wasm"))]
#[inline]
pub(crate) fn after_poll(collector: &Arc<Collector>, queue_is_empty: bool) {
    /// How many nanoseconds overdue a readback is before it gets a submission of its own.
    const IDLE_GRACE: u64 = 200_000_000;
    /// If the program's poll left the queue empty, wait up to this long for our readback, so that the
    /// program finds the queue still empty.
    const IDLE_WAIT: Duration = Duration::from_millis(20);

    if collector.output.live.is_empty() || is_calling_back() {
        return;
    }
    let (now, due) = (clock::now(), &collector.recorder.readback_at);
    if now < due.load(Relaxed) + IDLE_GRACE {
        return;
    }
    due.store(now, Relaxed);
    if !collector.update(|state| state.batches.has_done()) {
        return;
    }
    if queue_is_empty {
        let _ = unasked(|| Collection::new(collector, IDLE_WAIT)?.wait(false));
    } else {
        submit_unasked(collector);
    }
}

/// Starts a readback of the work that is complete, in a submission of its own.
fn submit_unasked(collector: &Arc<Collector>) -> Option<()> {
    let gpu = collector.recorder.gpu()?;
    unasked(|| {
        calling_back(|| {
            poll(collector, &gpu, wgpu::PollType::Poll).ok()?;
            Readback::submit(collector, &gpu, None)
        })
    })
}

/// Submits an overdue readback, for when the program has stopped creating encoders that could carry
/// one. It does not wait for the GPU.
#[inline]
pub(crate) fn without_waiting(collector: &Arc<Collector>) {
    let now = clock::now();
    let late = now.saturating_sub(collector.recorder.readback_at.load(Relaxed));
    if late >= GRACE && !is_calling_back() {
        catch_up(collector, now, late);
    }
}

/// Handles a readback that is `late` nanoseconds overdue. If anything was recorded since the last
/// check, it allows `LONG_GRACE` for an encoder of the user's to carry the readback.
#[cold]
fn catch_up(collector: &Arc<Collector>, now: u64, late: u64) {
    let last_id = collector.recorder.last_id.load(Relaxed);
    if collector.id_when_late.swap(last_id, Relaxed) != last_id && late < LONG_GRACE {
        return;
    }
    if collector.update(|state| state.batches.is_empty()) {
        collector.recorder.readback_at.store(now + INTERVAL - GRACE, Relaxed);
    } else {
        submit_unasked(collector);
    }
}

/// One collection. The blocking `wait` and `wait_async` both drive it through `advance`.
pub(crate) struct Collection<'a> {
    collector: &'a Arc<Collector>,
    began: u64,
    timeout: Duration,
    /// Set when the work that was submitted before the collection is complete.
    complete: Arc<AtomicBool>,
    claim: Option<Claim>,
}

impl<'a> Collection<'a> {
    pub fn new(collector: &'a Arc<Collector>, timeout: Duration) -> Result<Self, CollectError> {
        if is_calling_back() {
            return Err(CollectError::InCallback);
        }
        let complete = Arc::new(AtomicBool::new(false));
        let (signal, owner) = (complete.clone(), Arc::downgrade(collector));
        let gpu = collector.recorder.gpu().ok_or(CollectError::DeviceLost)?;
        gpu.queue.on_submitted_work_done(move || {
            signal.store(true, Release);
            let wakers = owner.upgrade().map(|owner| std::mem::take(&mut owner.state().wakers));
            wakers.into_iter().flatten().for_each(Waker::wake);
        });
        Ok(Self { collector, began: clock::now(), timeout, complete, claim: None })
    }

    /// Blocks until the submitted work has been read. Returns whether recorded work remains that was
    /// not submitted. With `align_clocks`, it also probes the clocks if that is due.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(mut self, align_clocks: bool) -> Result<bool, CollectError> {
        let gpu = self.collector.recorder.gpu().ok_or(CollectError::DeviceLost)?;
        let was_idle = self.complete.load(Acquire);
        calling_back(|| {
            for round in 0_u32.. {
                let (timeout, start) = (Some(self.time_left()?), clock::now());
                let idle = poll(
                    self.collector,
                    &gpu,
                    wgpu::PollType::Wait { submission_index: None, timeout },
                )?;
                if round == 0 && !was_idle {
                    let time = start..clock::now();
                    self.collector.update(|state| state.batches.audit.waited(time));
                }
                if idle
                    && round == 0
                    && align_clocks
                    && self.collector.update(|state| state.batches.has_done())
                {
                    super::probe::probe_if_due(self.collector, &gpu);
                }
                if let Some(unsubmitted) = self.advance(&gpu) {
                    return Ok(unsubmitted);
                }
                // The work, the witnesses and the times take a round each. Further rounds mean that
                // another thread's poll has taken our callbacks, so give that thread the processor.
                if round > 2 {
                    std::thread::sleep(Duration::from_micros(100));
                }
            }
            Err(CollectError::Timeout(self.timeout))
        })
    }

    /// Like `wait`, but does not block the thread or probe the clocks.
    pub async fn wait_async(mut self) -> Result<bool, CollectError> {
        #[cfg(target_family = "wasm")]
        let mut alarm = crate::platform::alarm::Alarm::default();
        std::future::poll_fn(|context| {
            let gpu = self.collector.recorder.gpu().ok_or(CollectError::DeviceLost)?;
            if cfg!(target_family = "wasm") {
                self.collector.state().wakers.push(context.waker().clone());
            } else {
                calling_back(|| poll(self.collector, &gpu, wgpu::PollType::Poll))?;
            }
            if let Some(unsubmitted) = calling_back(|| self.advance(&gpu)) {
                return Poll::Ready(Ok(unsubmitted));
            }
            let _left = self.time_left()?;
            #[cfg(target_family = "wasm")]
            alarm.set(_left, context.waker());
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
        let spent = Duration::from_nanos(clock::now().saturating_sub(self.began));
        self.timeout.checked_sub(spent).ok_or(CollectError::Timeout(self.timeout))
    }

    /// Goes as far as it can without waiting. Returns `None` until the collection is finished, and then
    /// whether unsubmitted work remains.
    fn advance(&mut self, gpu: &Gpu) -> Option<bool> {
        if !self.complete.load(Acquire) {
            return None;
        }
        let collector = self.collector;
        let claim = *self.claim.get_or_insert_with(|| {
            collector.sweep(true);
            collector.update(|state| state.batches.claim())
        });
        Readback::submit(collector, gpu, Some(claim));
        // Postpone the periodic readback: a program that collects this often does not need it.
        collector.recorder.readback_at.store(clock::now() + INTERVAL - GRACE, Relaxed);
        collector.update(|state| {
            state.batches.has_met(claim).then(|| state.batches.has_unsubmitted(claim))
        })
    }
}
