//! One readback: the commands that copy timestamps to a buffer, and the mapping of that buffer.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::batches::Claim;
use super::builder;
use super::collector::{Arrival, Buffers, Collector, State};
use super::plan::Plan;
use crate::platform::errors::contained;
use crate::platform::sync::{Local, lock};
use crate::platform::{clock, versions};
use crate::record::recorder::Gpu;
use crate::record::slots::{Stamp, WITNESS_BYTES};
use crate::{Reason, wgpu};

/// The nanoseconds between two readbacks. One costs the host as much as several passes, so it should
/// serve many frames.
pub(super) const INTERVAL: u64 = 45_000_000;
/// The same after finding that no work was complete.
const RETRY: u64 = 5_000_000;
/// How many nanoseconds a readback that is due waits for the builder's plan.
const BUILDER_GRACE: u64 = 5_000_000;
const SERIALS: u64 = 256;
const MAX_SPARE_BUFFERS: usize = 4;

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

/// A readback under way. If it is dropped, its batches wait for another.
pub(crate) struct Readback {
    collector: Arc<Collector>,
    /// `None` once it has ended.
    plan: Option<Plan>,
    buffers: Option<Buffers>,
    /// It has a submission of its own, so nothing of the user's can be the cause of a failure.
    own: bool,
}

impl Readback {
    /// Whether an encoder of the user's should now be given one. `now` may be somewhat early.
    #[inline]
    pub fn is_due(collector: &Collector, now: u64) -> bool {
        now >= collector.recorder.readback_at.load(Relaxed)
    }

    /// Puts a readback of all completed work into one of the user's encoders, which has no open
    /// pass. Call [`map`](Self::map) once that is submitted.
    #[cold]
    pub fn ride(collector: &Arc<Collector>, encode: impl FnMut(Command<'_>)) -> Option<Self> {
        let (now, next) = (clock::now(), &collector.recorder.readback_at);
        let mut plan = lock(&collector.handover).plan.take();
        if plan.is_none() {
            if let Some(builder) = collector.builder()
                && now < next.load(Relaxed) + BUILDER_GRACE
            {
                builder.unpark();
                return None;
            }
            plan = Self::plan(collector, None, now);
        }
        next.store(now + if plan.is_some() { INTERVAL } else { RETRY }, Relaxed);
        let mut readback = Self::new(collector, plan?, false);
        collector.builder.get_or_init(|| builder::start(collector));
        readback.encode(&*collector.recorder.gpu()?, encode)?;
        Some(readback)
    }

    /// Starts a readback in a submission of its own, if there is anything to read.
    pub(super) fn submit(
        collector: &Arc<Collector>,
        gpu: &Gpu,
        claim: Option<Claim>,
    ) -> Option<()> {
        let mut readback = Self::new(collector, Self::plan(collector, claim, clock::now())?, true);
        let commands = contained(&gpu.device, || {
            let label = Some("gpu-profile");
            let mut encoder =
                gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
            readback.encode(gpu, |command| command.encode(&mut encoder)).map(|()| encoder.finish())
        })??;
        gpu.queue.submit([commands]);
        readback.map()
    }

    fn new(collector: &Arc<Collector>, plan: Plan, own: bool) -> Self {
        let buffers = lock(&collector.supplies).spare.pop();
        Self { collector: collector.clone(), plan: Some(plan), buffers, own }
    }

    /// Plans a readback on this thread. That replaces a plan which the builder has left waiting.
    fn plan(collector: &Collector, claim: Option<Claim>, now: u64) -> Option<Plan> {
        let state = &mut *collector.state();
        collector.take_log(state);
        let waiting = lock(&collector.handover).plan.take();
        waiting.iter().for_each(|plan| state.batches.abort(plan, None, &mut state.tree));
        let plan = state.batches.plan(claim, now);
        // If there is a readback, the spans that are complete go out with its results.
        if plan.is_none() {
            collector.deliver(state);
        }
        plan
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

    fn serials(&self, gpu: &Gpu) -> Option<Local<wgpu::Buffer>> {
        if let Some(serials) = &lock(&self.collector.supplies).serials {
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
        lock(&self.collector.supplies).serials = Some(serials.clone());
        Some(serials)
    }

    /// Asks for the data. It neither polls nor submits, so a callback may call it.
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

    fn land(mut self) -> Option<()> {
        let gpu = self.collector.recorder.gpu()?;
        let (plan, buffers) = (self.plan.as_ref()?, self.buffers.take()?);
        // wgpu maps before it destroys a lost device's buffers, and 29 then panics on reading one.
        if versions::WGPU_VERSION == 29 && self.collector.recorder.check_lost() {
            return None;
        }
        // A copy, since mapped memory may be slow to read, and must not be dropped under our lock.
        let data = versions::mapped(&buffers.mapped, plan.bytes())?.to_vec();
        let reusable = contained(&gpu.device, || buffers.mapped.unmap()).is_some();
        if *data.last_chunk()? != word(buffers.serial).to_le_bytes() {
            return None;
        }
        let mut supplies = lock(&self.collector.supplies);
        let has_room = supplies.spare.len() < MAX_SPARE_BUFFERS;
        if reusable && has_room && !self.collector.recorder.is_detached() {
            supplies.spare.push(buffers);
        }
        drop(supplies);
        let arrival = Arrival { plan: self.plan.take()?, data, at: clock::now() };
        lock(&self.collector.handover).arrivals.push(arrival);
        if self.own || self.collector.builder().is_none() {
            self.settle(|_| ());
        }
        Some(())
    }

    /// Updates the collector, and wakes the collections that wait for a readback to end.
    fn settle(&self, change: impl FnOnce(&mut State)) {
        let wakers = self.collector.update(|state| {
            change(state);
            std::mem::take(&mut state.wakers)
        });
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// What stands for a serial in the buffer: nothing that a timestamp, a count or a witness could be.
fn word(serial: u64) -> u64 {
    0xA5C3_5A3C_9600_0000 | serial
}

impl Drop for Readback {
    fn drop(&mut self) {
        let Some(plan) = self.plan.take() else { return };
        let is_lost = || self.collector.recorder.check_lost();
        let reason = || if is_lost() { Reason::DeviceLost } else { Reason::ReadFailed };
        let reason = self.own.then(reason);
        self.settle(|state| state.batches.abort(&plan, reason, &mut state.tree));
    }
}
