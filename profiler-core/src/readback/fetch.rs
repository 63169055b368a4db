//! One readback: the commands that copy timestamps to a buffer, and the mapping of that buffer.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::batches::Claim;
use super::collector::{Arrival, Buffers, Collector, CollectorState};
use super::plan::ReadbackPlan;
use crate::platform::errors::contained;
use crate::platform::sync::Local;
use crate::platform::{clock, versions};
use crate::record::recorder::Gpu;
use crate::record::slots::{Stamp, WITNESS_BYTES};
use crate::{Reason, wgpu};

/// The nanoseconds between two readbacks. One costs the host as much as several passes, so it should
/// serve many frames.
pub(super) const INTERVAL: u64 = 45_000_000;
/// The nanoseconds until the next attempt, after finding that no work was complete.
const RETRY: u64 = 5_000_000;
/// How many different serials there are. Readbacks cycle through them.
const SERIALS: u64 = 256;
const MAX_SPARE_BUFFERS: usize = 4;
/// A readback of this size, about 500 passes, is worth waking the builder for.
const MANY_BYTES: usize = 8192;

/// What a readback puts into an encoder. Each buffer comes with an offset.
pub(crate) enum Command<'a> {
    Resolve { set: &'a wgpu::QuerySet, queries: Range<u32>, to: (&'a wgpu::Buffer, u64) },
    Copy { from: (&'a wgpu::Buffer, u64), to: (&'a wgpu::Buffer, u64), bytes: u64 },
}

impl Command<'_> {
    pub fn encode(self, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Self::Resolve { set, queries, to } => {
                encoder.resolve_query_set(set, queries, to.0, to.1)
            }
            Self::Copy { from, to, bytes } => {
                encoder.copy_buffer_to_buffer(from.0, from.1, to.0, to.1, bytes)
            }
        }
    }
}

/// A readback under way. If it is dropped before its data arrives, its batches wait for another
/// readback, or fail if it was `own` and they are done.
pub(crate) struct Readback {
    collector: Arc<Collector>,
    /// `None` once the readback has ended.
    plan: Option<ReadbackPlan>,
    buffers: Option<Buffers>,
    /// Whether the readback has a submission of its own, so that the user's work cannot make it fail.
    own: bool,
}

impl Readback {
    /// Whether an encoder of the user's should now carry a readback. `now` may be slightly in the past.
    #[inline]
    pub fn is_due(collector: &Collector, now: u64) -> bool {
        now >= collector.recorder.readback_at.load(Relaxed)
    }

    /// Puts a readback of all completed work into one of the user's encoders, which must have no open
    /// pass. Call [`map`](Self::map) once that encoder is submitted.
    #[cold]
    pub fn ride(collector: &Arc<Collector>, encode: impl FnMut(Command<'_>)) -> Option<Self> {
        collector.note_work();
        let now = clock::now();
        let next = &collector.recorder.readback_at;
        next.store(now + INTERVAL, Relaxed);
        let Some(mut readback) = Self::plan(collector, None, false, now) else {
            next.store(now + RETRY, Relaxed);
            return None;
        };
        readback.encode(&*collector.recorder.gpu()?, encode)?;
        Some(readback)
    }

    /// Starts a readback in a submission of its own, if there is anything to read.
    pub(super) fn submit(
        collector: &Arc<Collector>,
        gpu: &Gpu,
        claim: Option<Claim>,
    ) -> Option<()> {
        let mut readback = Self::plan(collector, claim, true, clock::now())?;
        let commands = contained(&gpu.device, || {
            let label = Some("gpu-profile");
            let mut encoder =
                gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
            readback.encode(gpu, |command| command.encode(&mut encoder)).map(|()| encoder.finish())
        })??;
        gpu.queue.submit([commands]);
        readback.map()
    }

    fn plan(collector: &Arc<Collector>, claim: Option<Claim>, own: bool, now: u64) -> Option<Self> {
        collector.sweep(false);
        let state = &mut *collector.state();
        collector.take_log(state);
        // Deliver here only if there is nothing to read. Otherwise, complete spans go out with the
        // readback's results.
        let Some(plan) = state.batches.plan(claim, now) else {
            collector.deliver(state);
            return None;
        };
        let buffers = state.spare.pop();
        Some(Self { collector: collector.clone(), plan: Some(plan), buffers, own })
    }

    fn encode(&mut self, gpu: &Gpu, mut encode: impl FnMut(Command<'_>)) -> Option<()> {
        let serials = self.serials(gpu)?;
        let plan = self.plan.as_ref()?;
        let spare = self.buffers.take().filter(|spare| spare.mapped.size() >= plan.bytes());
        let buffers = self
            .buffers
            .insert(spare.or_else(|| Buffers::new(&gpu.device, &gpu.queue, plan.bytes()))?);
        let common = self.collector.recorder.common();
        let runs = plan.values.iter().chain(&plan.witnesses);
        let firsts: Vec<Stamp> =
            runs.map(|run| common.pool.stamp(run.slots.start)).collect::<Option<_>>()?;
        drop(common);

        let (of_values, of_witnesses) = firsts.split_at(plan.values.len());
        let (resolved, mapped) = (&*buffers.resolved, &*buffers.mapped);
        for (run, first) in plan.values.iter().zip(of_values) {
            if let Some(from) = first.value_in_buffer() {
                let (to, bytes) = ((resolved, run.offset), run.slots.len() as u64 * 8);
                encode(Command::Copy { from, to, bytes });
                continue;
            }
            let queries = first.queries(run.slots.len() as u32);
            encode(Command::Resolve {
                set: &first.set.queries,
                queries,
                to: (resolved, run.offset),
            });
        }
        if plan.value_bytes > 0 {
            encode(Command::Copy { from: (resolved, 0), to: (mapped, 0), bytes: plan.value_bytes });
        }
        for (run, first) in plan.witnesses.iter().zip(of_witnesses) {
            let from = (&*first.set.witnesses, first.witness_offset());
            let bytes = run.slots.len() as u64 * WITNESS_BYTES;
            encode(Command::Copy { from, to: (mapped, run.offset), bytes });
        }
        // wgpu maps the buffer even if it rejects the submission, and old data looks plausible.
        let serial = plan.number % SERIALS + 1;
        buffers.serial = if serial == buffers.serial { serial % SERIALS + 1 } else { serial };
        let from = (&*serials, (buffers.serial - 1) * 8);
        encode(Command::Copy { from, to: (mapped, plan.serial_offset), bytes: 8 });
        Some(())
    }

    /// Returns `CollectorState::serials`, and creates that buffer on first use.
    fn serials(&self, gpu: &Gpu) -> Option<Local<wgpu::Buffer>> {
        if let Some(serials) = &self.collector.state().serials {
            return Some(serials.clone());
        }
        let serials = contained(&gpu.device, || {
            let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("gpu-profile"),
                size: SERIALS * 8,
                usage: wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            let words: Vec<u8> =
                (1..=SERIALS).flat_map(|serial| word(serial).to_le_bytes()).collect();
            gpu.queue.write_buffer(&buffer, 0, &words);
            Local::new(buffer)
        })?;
        self.collector.state().serials = Some(serials.clone());
        Some(serials)
    }

    /// Starts mapping the buffer. This neither polls nor submits, so a callback may call it.
    pub fn map(self) -> Option<()> {
        let gpu = self.collector.recorder.gpu()?;
        let (mapped, bytes) = (self.buffers.as_ref()?.mapped.clone(), self.plan.as_ref()?.bytes());
        contained(&gpu.device, || {
            mapped.map_async(wgpu::MapMode::Read, ..bytes, move |result| {
                if result.is_ok() {
                    self.land();
                }
            });
        })
    }

    /// Reads the mapped buffer, and applies its data if the serial shows that the readback ran.
    fn land(mut self) -> Option<()> {
        let gpu = self.collector.recorder.gpu()?;
        let (plan, buffers) = (self.plan.as_ref()?, self.buffers.take()?);
        // wgpu reports a mapping before it destroys a lost device's buffers. wgpu 29 then panics when
        // the buffer is read.
        if versions::WGPU_VERSION == 29 && self.collector.recorder.check_lost() {
            return None;
        }
        // Copy the data: mapped memory may be slow to read, and its view must not be dropped under our
        // lock.
        let data = versions::mapped(&buffers.mapped, plan.bytes())?.to_vec();
        let reusable = contained(&gpu.device, || buffers.mapped.unmap()).is_some();
        if *data.last_chunk()? != word(buffers.serial).to_le_bytes() {
            return None;
        }
        let (collector, is_large) = (&self.collector, data.len() >= MANY_BYTES);
        let mut state = collector.state();
        state.arrivals.push(Arrival { plan: self.plan.take()?, data, at: clock::now() });
        if reusable && state.spare.len() < MAX_SPARE_BUFFERS && !collector.recorder.is_detached() {
            state.spare.push(buffers);
        }
        // A collection that waits for this readback must not wait for another thread as well.
        let may_defer = is_large && !self.own && state.wakers.is_empty();
        drop(state);
        if !(may_defer && collector.drain_elsewhere()) {
            self.end(|_| ());
        }
        Some(())
    }

    /// Updates the collector with `change`, and wakes the collections that wait.
    fn end(&self, change: impl FnOnce(&mut CollectorState)) {
        let wakers = self.collector.update(|state| {
            change(state);
            std::mem::take(&mut state.wakers)
        });
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// The word that stands for `serial` in a buffer. Its high bits keep it from looking like a timestamp,
/// a count or a witness.
fn word(serial: u64) -> u64 {
    0xA5C3_5A3C_9600_0000 | serial
}

impl Drop for Readback {
    fn drop(&mut self) {
        let Some(plan) = self.plan.take() else { return };
        let is_lost = || self.collector.recorder.check_lost();
        let reason = || if is_lost() { Reason::DeviceLost } else { Reason::ReadFailed };
        let reason = self.own.then(reason);
        self.end(|state| state.batches.abort(&plan, reason, &mut state.tree));
    }
}
