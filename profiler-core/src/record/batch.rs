//! A batch is the timed work of one encoder. This module lends it slots and logs how it ends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::calls::Owner;
use super::log::{Bounds, Id, Parent, PendingTime, Record, Timed};
use super::pipeline::{PipelineId, Target, Uses};
use super::recorder::{Recorder, Status};
use super::slots::{Query, Slot, Stamp};
use super::writer::Writer;
use crate::platform::clock;
use crate::timeline::SpanKind;
use crate::{Reason, wgpu};

/// Travels with an encoder, and logs its batch as done when the work completes. Dropping an unused
/// ticket logs the batch as abandoned.
pub(crate) struct Ticket {
    recorder: Arc<Recorder>,
    /// The batch's id, or 0 once the ticket has been used.
    batch: Id,
    /// The batch's [`splits`](Batch::splits). They are subtracted from the recorder's count when the
    /// batch ends.
    pub splits: u32,
    #[cfg(target_family = "wasm")]
    keeper: Arc<super::supply::Keeper>,
}

impl Ticket {
    /// Logs that the batch was complete at the host time `at`.
    #[inline(always)]
    pub fn done(mut self, at: u64) {
        self.end(|batch| Record::Done { batch, at });
    }

    /// Call this when the encoder is submitted. In a counting run, a collection then waits until the
    /// batch is done.
    #[cfg(feature = "counts")]
    pub fn awaits_counts(&self) {
        if self.recorder.policy.counting && !self.recorder.is_detached() {
            self.recorder.lock().push(Record::AwaitsCounts { batch: self.batch });
        }
    }

    /// Logs that the batch will never run, because its encoder is known to be invalid.
    pub fn rejected(mut self) {
        self.end(|batch| Record::Dropped { batch, reason: Reason::NeverWritten });
    }

    #[inline(always)]
    fn end(&mut self, record: impl FnOnce(Id) -> Record) {
        let batch = std::mem::take(&mut self.batch);
        if self.splits > 0 {
            self.recorder.splits.fetch_sub(std::mem::take(&mut self.splits), Relaxed);
        }
        if batch != 0 && !self.recorder.is_detached() {
            let mut log = self.recorder.lock();
            log.push(record(batch));
            log.finish();
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // A watched encoder drops this ticket when it moves on to a later profiler. The encoder may
        // still be submitted, so the query sets that it uses must not be destroyed.
        #[cfg(target_family = "wasm")]
        if self.batch != 0 && self.recorder.is_detached() {
            self.keeper.leave_to_the_browser();
        }
        self.end(|batch| Record::Dropped { batch, reason: Reason::Abandoned });
    }
}

/// Whether a batch must prove that it ran, by clearing a cell of `Set::witnesses`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Witness {
    NotNeeded,
    /// The batch has this slot, which was never written, and must still clear its cell.
    Needed(Slot),
    Cleared,
}

/// The timestamps of a pass.
pub(crate) struct PassStamps {
    pub end: Stamp,
    pub begin: Slot,
    /// Whether the pass writes `begin` itself. In light mode, `begin` may be the previous work's end.
    pub writes_begin: bool,
}

impl PassStamps {
    pub fn bounds(this: &Result<Self, Reason>) -> Bounds {
        this.as_ref().map(|stamps| (stamps.begin, stamps.end.slot)).map_err(|reason| *reason)
    }

    /// The query index for the start of the pass, or `None` if the pass does not write `begin`.
    pub fn begin_index(&self) -> Option<u32> {
        self.writes_begin.then(|| self.end.index() - 1)
    }

    pub fn compute(&self) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.end.set.queries,
            beginning_of_pass_write_index: self.begin_index(),
            end_of_pass_write_index: Some(self.end.index()),
        }
    }

    pub fn render(&self) -> wgpu::RenderPassTimestampWrites<'_> {
        wgpu::RenderPassTimestampWrites {
            query_set: &self.end.set.queries,
            beginning_of_pass_write_index: self.begin_index(),
            end_of_pass_write_index: Some(self.end.index()),
        }
    }
}

/// The timed work of one encoder, which runs or fails as a whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    pub id: Id,
    /// The host time at which its first work was encoded.
    pub start: u64,
    /// How many passes were added to the encoder by splitting.
    pub splits: u32,
    /// The end of the latest `pair`, which light mode reuses as the start of the next.
    last_end: Option<Slot>,
    witness: Witness,
}

impl Batch {
    #[inline(always)]
    pub fn new(recorder: &Arc<Recorder>, log: &mut Writer<'_>) -> (Self, Ticket) {
        let (id, start) = (log.new_id(), clock::now());
        log.push_with(|| Record::Batch { id, start });
        let batch = Self { id, start, splits: 0, last_end: None, witness: Witness::NotNeeded };
        let ticket = Ticket {
            recorder: recorder.clone(),
            batch: id,
            splits: 0,
            #[cfg(target_family = "wasm")]
            keeper: recorder.common().supply.keeper.clone(),
        };
        (batch, ticket)
    }

    /// Takes `count` adjacent slots and returns the first. If the encoder is valid, it must write all
    /// of them.
    #[inline(always)]
    pub fn slots(
        &mut self,
        log: &mut Writer<'_>,
        span: Parent,
        query: Query,
        count: u32,
    ) -> Result<Stamp, Reason> {
        if log.recorder.policy.counting && span.stream == 0 {
            return Err(Reason::Counting);
        }
        if !log.recorder.policy.timestamps && span.stream == 0 {
            return Err(Reason::TimestampsOff);
        }
        if log.recorder.is_lost() {
            return Err(Reason::DeviceLost);
        }
        let (stamp, new) = log.lend(query, count).ok_or(Reason::OutOfQueries)?;
        if let (Some(slot), Witness::NotNeeded) = (new, self.witness) {
            self.witness = Witness::Needed(slot);
            log.push(Record::Witness { batch: self.id, slot, cleared: false });
        }
        let last = log.last_slots;
        match log.records.list.get_mut(last) {
            // Extend the latest record, but not into another set. A set's first slot has the index 0.
            Some(Record::Slots { batch, slots, .. })
                if *batch == self.id && slots.end == stamp.slot && stamp.index() != 0 =>
            {
                slots.end += count;
            }
            _ => {
                log.last_slots = log.records.list.len();
                log.push_with(|| Record::Slots {
                    batch: self.id,
                    query,
                    slots: stamp.slot..stamp.slot + count,
                });
            }
        }
        Ok(stamp)
    }

    /// Takes the slot for one timestamp.
    pub fn stamp(&mut self, log: &mut Writer<'_>, span: Parent) -> Result<Stamp, Reason> {
        self.slots(log, span, Query::Timestamp, 1)
    }

    /// Takes the timestamps around a pass or a run of copies. With `may_share`, light mode reuses the
    /// previous pair's end as this pair's start.
    #[inline(always)]
    pub fn pair(
        &mut self,
        log: &mut Writer<'_>,
        span: Parent,
        allowed: Result<(), Reason>,
        may_share: bool,
    ) -> Result<PassStamps, Reason> {
        let light = may_share && log.recorder.policy.light_mode && span.stream == 0;
        let shared =
            self.last_end.take().filter(|_| light && !log.recorder.was_paused_since(self.start));
        allowed?;
        let count = if shared.is_some() { 1 } else { 2 };
        let mut end = self.slots(log, span, Query::Timestamp, count)?;
        let begin = shared.unwrap_or(end.slot);
        end.slot += count - 1;
        self.last_end = Some(end.slot);
        Ok(PassStamps { end, begin, writes_begin: shared.is_none() })
    }

    /// Takes the timestamps of a pass that splitting adds, unless `max_splits` is reached.
    pub fn split(&mut self, log: &mut Writer<'_>, pass: Parent) -> Result<PassStamps, Reason> {
        let most = log.recorder.policy.quirks.max_splits;
        let take = |splits| (splits < most).then(|| splits + 1);
        log.recorder.splits.fetch_update(Relaxed, Relaxed, take).or(Err(Reason::TooManySplits))?;
        self.splits += 1;
        self.pair(log, pass, Ok(()), false)
    }

    /// Logs that `bounds` belong to a render pass, on a GPU that begins render passes early.
    #[inline]
    pub fn note_render_pass(&self, log: &mut Writer<'_>, bounds: Bounds) {
        if let (true, Ok((_, end))) = (log.recorder.policy.quirks.has_early_render_passes, bounds) {
            log.push(Record::RenderPass { batch: self.id, end });
        }
    }

    /// Notes that untimed work was encoded, so that light mode does not add its time to the next pass.
    pub fn skip(&mut self) {
        self.last_end = None;
    }

    /// Returns the slot whose witness the caller must now clear in the encoder, if any.
    #[inline]
    pub fn take_witness(&mut self, log: &mut Writer<'_>) -> Option<Stamp> {
        let Witness::Needed(slot) = self.witness else { return None };
        self.witness = Witness::Cleared;
        log.push(Record::Witness { batch: self.id, slot, cleared: true });
        log.recorder.common().pool.stamp(slot)
    }

    pub fn needs_witness(&self) -> bool {
        matches!(self.witness, Witness::Needed(_))
    }

    /// A host time that is no later than the work that `owner` encodes now. Inside a call, this does
    /// not read the clock.
    #[inline]
    pub fn host_time(&self, recorder: &Recorder, owner: &Owner) -> u64 {
        if owner.token == 0 {
            clock::now()
        } else {
            owner.start.max(self.start).max(recorder.marked_at())
        }
    }

    /// Logs that the time between `bounds` is to be read back for `span`.
    #[inline]
    pub fn time(
        &self,
        log: &mut Writer<'_>,
        span: Parent,
        bounds: Bounds,
        start: u64,
        what: Timed,
    ) {
        log.push_with(|| Record::Timing {
            batch: self.id,
            timing: PendingTime { span, bounds, start, what },
        });
    }
}

impl Writer<'_> {
    /// Opens the span of a pass or a group. The caller must end it with a `Record::Release`.
    #[inline(always)]
    pub fn open(
        &mut self,
        parent: Parent,
        kind: SpanKind,
        name: &str,
        start: u64,
        target: Target,
    ) -> Parent {
        let (id, name) = (self.new_id(), self.records.add_text(name));
        self.push_with(|| Record::Open { id, parent, start, kind, name, target });
        Parent { id, ..parent }
    }

    /// Replaces the pass's `Record::Open`, at the index `place` in the log, with a [`Record::Pass`].
    /// Returns false if the reader has already taken that record.
    #[inline(always)]
    pub fn close_in_place(
        &mut self,
        place: usize,
        (batch, pass): (Id, Id),
        bounds: Bounds,
        kernel: impl FnOnce() -> Option<(Arc<PipelineId>, Uses)>,
    ) -> bool {
        let Some(record) = self.records.list.get_mut(place) else { return false };
        let Record::Open { id, parent, start, ref name, target, .. } = *record else {
            return false;
        };
        if id == pass {
            *record = Record::Pass {
                batch,
                id,
                parent,
                start,
                name: name.clone(),
                bounds,
                target,
                kernel: kernel(),
            };
        }
        id == pass
    }

    /// Logs that the device is getting work that the user's timeline will not show, so that reports do
    /// not mistake that work for idle time.
    pub fn note_unprofiled(&mut self) {
        // A pause of the whole recorder is in the timeline already.
        if !self.recorder.is_paused() {
            self.push(Record::Unprofiled { at: clock::now() });
        }
    }

    /// Counts work that is not recorded, and logs that `span`, the recorded call above it, lacks that
    /// work.
    #[inline(never)]
    pub fn leave_out(&mut self, span: Parent, status: Status) {
        let reason = match status {
            // The user asked for the pause. Calls that it interrupts are marked when they return.
            Status::Skipped(Reason::Paused) => return self.note_unprofiled(),
            Status::Skipped(reason) => reason,
            _ => Reason::Filtered,
        };
        self.skip(reason);
        if span.id != 0 {
            self.push(Record::Lack { id: span.id, reason });
        }
    }
}

/// The name of a pass's span: its label, or `kind` if it has none.
#[inline]
pub(crate) fn pass_name<'a>(label: Option<&'a str>, kind: &'a str) -> &'a str {
    label.filter(|label| !label.is_empty()).unwrap_or(kind)
}
