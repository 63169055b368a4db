//! The work of one encoder: its slots, its timings, and what becomes of it.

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

/// Goes with an encoder to say that its work is done. Dropped before that, it says that the encoder
/// was abandoned.
pub(crate) struct Ticket {
    recorder: Arc<Recorder>,
    /// 0 once it has been used.
    batch: Id,
    /// The batch's [`splits`](Batch::splits), which the recorder gets back at its end.
    pub splits: u32,
    #[cfg(target_family = "wasm")]
    keeper: Arc<super::supply::Keeper>,
}

impl Ticket {
    #[inline(always)]
    pub fn done(mut self, at: u64) {
        self.end(|batch| Record::Done { batch, at });
    }

    /// Call it on submitting. In a counting run it makes a collection wait until the batch is done.
    #[cfg(feature = "counts")]
    pub fn awaits_counts(&self) {
        if self.recorder.policy.counting && !self.recorder.is_detached() {
            self.recorder.lock().push(Record::AwaitsCounts { batch: self.batch });
        }
    }

    /// The encoder is known to be invalid.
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
        // A watched encoder that goes on for a later profiler drops the ticket of the earlier one.
        #[cfg(target_family = "wasm")]
        if self.batch != 0 && self.recorder.is_detached() {
            self.keeper.leave_to_the_browser();
        }
        self.end(|batch| Record::Dropped { batch, reason: Reason::Abandoned });
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Witness {
    NotNeeded,
    Needed(Slot),
    Cleared,
}

/// The timestamps of a pass.
pub(crate) struct PassStamps {
    pub end: Stamp,
    pub begin: Slot,
    /// Whether `begin` is the pass's to write, and not the end of what came before it.
    pub writes_begin: bool,
}

impl PassStamps {
    pub fn bounds(this: &Result<Self, Reason>) -> Bounds {
        this.as_ref().map(|stamps| (stamps.begin, stamps.end.slot)).map_err(|reason| *reason)
    }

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
    /// When its first work was encoded.
    pub start: u64,
    /// How many passes were added to the encoder by splitting.
    pub splits: u32,
    /// Where light mode begins the next pass.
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

    /// The first of `count` adjacent slots. Each must be written if the encoder is valid.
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
            // Only within a set, whose first slot has the index 0.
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

    /// One timestamp.
    pub fn stamp(&mut self, log: &mut Writer<'_>, span: Parent) -> Result<Stamp, Reason> {
        self.slots(log, span, Query::Timestamp, 1)
    }

    /// The timestamps around a pass or a run of copies. With `may_share`, light mode applies.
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

    /// The timestamps of a pass that is added by splitting one.
    pub fn split(&mut self, log: &mut Writer<'_>, pass: Parent) -> Result<PassStamps, Reason> {
        let most = log.recorder.policy.quirks.max_splits;
        let take = |splits| (splits < most).then(|| splits + 1);
        log.recorder.splits.fetch_update(Relaxed, Relaxed, take).or(Err(Reason::TooManySplits))?;
        self.splits += 1;
        self.pair(log, pass, Ok(()), false)
    }

    /// Says that these are the timestamps of a render pass, where that changes how they are read.
    #[inline]
    pub fn note_render_pass(&self, log: &mut Writer<'_>, bounds: Bounds) {
        if let (true, Ok((_, end))) = (log.recorder.policy.quirks.has_early_render_passes, bounds) {
            log.push(Record::RenderPass { batch: self.id, end });
        }
    }

    /// Work is left out here, so light mode must not count it to the next pass.
    pub fn skip(&mut self) {
        self.last_end = None;
    }

    /// The slot whose witness the caller must now clear in the encoder, if there is one.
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

    /// A host time shortly before work that `owner` encodes now.
    #[inline]
    pub fn host_time(&self, recorder: &Recorder, owner: &Owner) -> u64 {
        if owner.token == 0 {
            clock::now()
        } else {
            owner.start.max(self.start).max(recorder.marked_at())
        }
    }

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
    /// Opens the span of a pass or a group, which must be released.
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

    /// Makes the pass that was opened at this place in the log a [`Record::Pass`], unless it has been
    /// read by now. Returns whether it did.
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

    /// Notes that the device is now given work that the user's timeline will not show, so that the
    /// time which that work takes does not pass for idle.
    pub fn note_unprofiled(&mut self) {
        // A pause of the whole recorder is in the timeline already.
        if !self.recorder.is_paused() {
            self.push(Record::Unprofiled { at: clock::now() });
        }
    }

    /// Counts work that is left out, and marks the recorded call above it.
    #[inline(never)]
    pub fn leave_out(&mut self, span: Parent, status: Status) {
        let reason = match status {
            // A pause is the user's doing, and marks the calls that it cuts as they return.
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

/// The name of a pass's span.
#[inline]
pub(crate) fn pass_name<'a>(label: Option<&'a str>, kind: &'a str) -> &'a str {
    label.filter(|label| !label.is_empty()).unwrap_or(kind)
}
