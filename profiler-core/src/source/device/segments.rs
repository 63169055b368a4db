//! Divides a pass among the calls that run inside it, and among its pipelines.
//!
//! A segment is the work between two timestamps. A pass is one segment, unless a call inside it
//! dispatches or draws, or each dispatch and each run of draws is to be timed. If a segment uses only
//! one pipeline, the segment's time is also that pipeline's time.

use std::sync::Arc;

use super::encoding::{Caller, Placed, caller};
use super::groups::Groups;
use super::watch::Link;
use crate::Reason;
use crate::record::batch::{Batch, PassStamps};
use crate::record::log::{Bounds, ID_STEP, Id, Parent, Record, Timed};
use crate::record::pipeline::{PipelineId, Statistics, Uses};
use crate::record::recorder::Status;
use crate::record::slots::{Query, Slot, Stamp};
use crate::record::thread;
use crate::record::writer::Writer;

/// The timestamp at one end of a segment, or the reason why there is none.
type Edge = Result<Slot, Reason>;

/// What the pass must do before its next dispatch or draw.
pub(super) enum Cut {
    /// Write this timestamp inside the pass.
    Stamp(Stamp),
    /// End the real pass, and continue in a new one with these timestamps.
    Split(PassStamps),
}

/// The dispatches or draws of one pipeline in a segment.
struct Share {
    pipeline: Arc<PipelineId>,
    parent: Parent,
    uses: Uses,
    statistics: Option<Box<Statistics>>,
}

struct Segment {
    /// The pass, or a call inside it.
    owner: Parent,
    begin: Edge,
    /// Whether the segment is to hold just one dispatch, or one run of draws.
    single: bool,
    has_work: bool,
    /// The ids between this one and `id + ID_STEP` are free for the segment's kernels.
    id: Id,
    start: u64,
}

/// The recording of one pass: its span, and the segment that is being filled.
pub(super) struct Segments {
    pub link: Arc<Link>,
    pub batch: Batch,
    pub groups: Groups,
    /// The pass's span. Its id is 0 if the pass is not recorded, but calls inside it may be.
    pub pass: Parent,
    /// A call whose span has a greater id than this is inside the pass.
    first_id: Id,
    /// The index in the log of the record that opened the pass. `None` once another record may refer to
    /// the pass. While it is `Some`, `end` can complete that record in place.
    pub opened_at: Option<usize>,
    start: u64,
    /// The timestamps around the pass, or around its latest part if it is split.
    bounds: Bounds,
    is_render: bool,
    passes_only: bool,
    /// Whether timestamps can be written inside the pass.
    stamps: Result<(), Reason>,
    /// Whether the segment is an indirect dispatch whose size is to be learned. That needs a split
    /// after the dispatch, even where timestamps can be written inside the pass.
    pub wants_size: bool,
    /// The slot for the size of the indirect dispatch. It is set once the pass is sure to be split or
    /// to end.
    pub size_slot: Option<Stamp>,
    /// The caller of the latest work. `None` makes the next dispatch or draw call `find_place`.
    caller: Option<Caller>,
    /// The parent span of the next kernel: the segment's owner, or a debug group under it.
    parent: Parent,
    /// Whether the next work is paused, filtered or unprofiled, although the pass is recorded.
    #[cfg(feature = "counts")]
    is_left_out: bool,
    segment: Segment,
    /// The segment's first share. Most segments have only one, so `others` seldom allocates.
    first: Option<Share>,
    others: Vec<Share>,
}

impl Segments {
    #[inline(always)]
    pub fn new(
        link: Arc<Link>,
        placed: &Placed,
        pass: Parent,
        (first_id, opened_at): (Id, usize),
        bounds: Bounds,
        is_render: bool,
        stamps: Result<(), Reason>,
    ) -> Self {
        let Placed { owner, start, batch, .. } = *placed;
        let publications = link.recorder().publications.load(std::sync::atomic::Ordering::Relaxed);
        let begin = bounds.map(|(begin, _)| begin);
        Self {
            link,
            batch,
            groups: Groups::default(),
            pass,
            first_id,
            opened_at: Some(opened_at).filter(|_| pass.id != 0),
            start,
            bounds,
            is_render,
            passes_only: owner.standing.passes_only,
            stamps,
            caller: Some((owner.token, publications)).filter(|_| !owner.standing.kernels),
            wants_size: false,
            size_slot: None,
            parent: pass,
            #[cfg(feature = "counts")]
            is_left_out: false,
            segment: Segment {
                owner: pass,
                begin,
                single: false,
                has_work: false,
                id: first_id,
                start,
            },
            first: None,
            others: Vec::new(),
        }
    }

    /// Whether each dispatch or run of draws is to be timed. The answer is valid only before the pass's
    /// first work.
    pub fn times_kernels(&self) -> bool {
        self.caller.is_none() && !self.passes_only
    }

    /// Whether timestamps cannot be written inside the pass, and the device has room for more splits.
    pub fn must_split(&self) -> bool {
        self.stamps.is_err() && self.link.recorder().may_split()
    }

    /// Makes the next dispatch or draw call `find_place`, as is needed after a change to
    /// [`groups`](Self::groups).
    pub fn regroup(&mut self) {
        self.caller = None;
    }

    /// Marks the pass, the current segment and all later segments as not measured, for `reason`.
    #[cold]
    pub fn give_up(&mut self, reason: Reason) {
        (self.bounds, self.stamps, self.segment.begin) = (Err(reason), Err(reason), Err(reason));
        self.opened_at = None;
        self.batch.skip();
    }

    /// Whether the next dispatch or draw may belong to another span or segment than the previous one.
    #[inline(always)]
    pub fn has_moved(&self) -> bool {
        self.caller != Some(caller(self.link.recorder()))
    }

    /// Finds the owner of the next work, and starts a new segment if that is needed. Call it before a
    /// dispatch or a draw, if the work [has moved](Self::has_moved).
    #[inline(never)]
    pub fn find_place(&mut self, may_split: bool) -> Option<Cut> {
        self.opened_at = None;
        let now = caller(self.link.recorder());
        let recorder = self.link.recorder().clone();
        let mut log = recorder.lock_with_slots();
        let call = thread::with(|thread| thread.owner(&recorder, &mut log))?;
        let standing = call.standing;
        #[cfg(feature = "counts")]
        {
            self.is_left_out = matches!(standing.status, Status::Skipped(_));
        }
        let inside = standing.status == Status::Recorded
            && standing.span.id > self.first_id
            && standing.span.stream == self.pass.stream;
        let owner = if inside { standing.span } else { self.pass };
        let passes_only = self.passes_only || standing.passes_only;
        let single = standing.kernels && !passes_only && owner.id != 0;
        if standing.span.id == 0 && call.token == 0 {
            recorder.note_stray(crate::platform::clock::now(), log.thread);
        }

        let mut cut = None;
        if owner != self.segment.owner || single || self.segment.single {
            let stamps = if passes_only { Err(Reason::PassesOnly) } else { self.stamps };
            // The start of a render pass, such as its clears, does not belong to a call inside the
            // pass.
            let begin = if self.segment.has_work
                || (if single { stamps.is_ok() } else { self.is_render })
            {
                let (end, begin) = self.divide(
                    &mut log,
                    stamps,
                    may_split && (single || self.segment.single),
                    &mut cut,
                );
                self.end_segment(&mut log, end);
                begin
            } else {
                self.segment.begin
            };
            if inside {
                log.push(Record::Hold { id: owner.id, pass: self.pass.id });
            }
            let start = if inside { call.start.max(self.start) } else { self.start };
            self.segment =
                Segment { owner, begin, single, has_work: false, id: log.new_id(), start };
        }
        self.parent = match owner.id {
            0 => owner,
            _ => self.groups.nest(&mut log, call.token, owner, self.segment.start),
        };
        self.caller = Some(now).filter(|_| !single || self.is_render);
        log.finish();
        cut
    }

    /// Returns the end of this segment and the start of the next, and sets `cut` to what the pass must
    /// do to write them. `split` says whether the pass may be split.
    fn divide(
        &mut self,
        log: &mut Writer<'_>,
        stamps: Result<(), Reason>,
        split: bool,
        cut: &mut Option<Cut>,
    ) -> (Edge, Edge) {
        let both = |edge: Edge| (edge, edge);
        let is_forced = std::mem::take(&mut self.wants_size) && split && self.bounds.is_ok();
        match (stamps, self.bounds) {
            (Ok(()), _) if !is_forced => both(self.batch.stamp(log, self.pass).map(|stamp| {
                *cut = Some(Cut::Stamp(stamp.clone()));
                stamp.slot
            })),
            (_, Ok((_, end))) if split => match self.batch.split(log, self.pass) {
                Ok(next) => {
                    let begin = next.begin;
                    self.batch.time(log, self.pass, self.bounds, self.start, Timed::Span);
                    self.bounds = Ok((begin, next.end.slot));
                    if self.is_render {
                        self.batch.note_render_pass(log, self.bounds);
                    } else if is_forced {
                        self.expect_size(log);
                    } else {
                        self.batch.time(log, self.pass, Ok((end, begin)), self.start, Timed::Gap);
                    }
                    *cut = Some(Cut::Split(next));
                    (Ok(end), Ok(begin))
                }
                Err(reason) => both(Err(reason)),
            },
            (_, Err(reason)) if split => both(Err(reason)),
            _ => both(stamps.and(Err(Reason::MixedPass))),
        }
    }

    /// The parent span of the next work's pipeline. `None` if that work is not to be counted.
    #[cfg(feature = "counts")]
    pub fn counted_parent(&self) -> Option<Id> {
        Some(self.parent.id).filter(|&id| id != 0 && !self.is_left_out)
    }

    /// Arranges for `counts` to be delivered under [`counted_parent`](Self::counted_parent) when the
    /// batch is done.
    #[cfg(feature = "counts")]
    pub fn expect_counts(&mut self, counts: Arc<crate::record::counts::PendingCounts>) {
        self.opened_at = None;
        let (mut log, what) = (self.link.recorder().lock(), Timed::Counts(counts));
        self.batch.time(&mut log, self.parent, Err(Reason::Counting), self.segment.start, what);
    }

    /// Adds a dispatch or some draws to the segment. If the work has moved, call `find_place` first.
    #[inline(always)]
    pub fn count(&mut self, pipeline: &Arc<PipelineId>, uses: Uses) {
        let parent = self.parent;
        self.segment.has_work = true;
        if parent.id == 0 {
            return;
        }
        let is_it =
            |share: &&mut Share| share.parent == parent && share.pipeline.hash == pipeline.hash;
        let new = || Share { pipeline: pipeline.clone(), parent, uses, statistics: None };
        match self.others.iter_mut().rev().chain(&mut self.first).find(is_it) {
            Some(share) => share.uses.add(uses),
            None => match self.first {
                None => self.first = Some(new()),
                Some(_) => self.others.push(new()),
            },
        }
    }

    /// Reserves `size_slot` for the size of the segment's indirect dispatch.
    #[cold]
    fn expect_size(&mut self, log: &mut Writer<'_>) -> Option<()> {
        let (share, query) = (self.first.as_mut()?, Query::DispatchSize);
        let stamp = self.batch.slots(log, self.pass, query, 1).ok()?;
        let (runs, metrics) = (vec![Some(stamp.slot)], Default::default());
        share.statistics = Some(Box::new(Statistics { query, runs, metrics }));
        self.size_slot = Some(stamp);
        Some(())
    }

    /// Reserves a query of pipeline statistics for the run whose first draw was just
    /// [counted](Self::count). Unless `is_possible`, it only notes that the run has no statistics.
    #[cold]
    pub fn add_statistics(&mut self, pipeline: &PipelineId, is_possible: bool) -> Option<Stamp> {
        let is_it = |share: &&mut Share| {
            share.parent == self.parent && share.pipeline.hash == pipeline.hash
        };
        let share = self.others.iter_mut().chain(&mut self.first).find(is_it)?;
        self.opened_at = None;
        let (query, mut log) = (Query::DrawStatistics, self.link.recorder().lock_with_slots());
        let lend = || self.batch.slots(&mut log, self.pass, query, query.slots()).ok();
        let stamp = is_possible.then(lend).flatten();
        let new = || Box::new(Statistics { query, runs: Vec::new(), metrics: Default::default() });
        share.statistics.get_or_insert_with(new).runs.push(stamp.as_ref().map(|stamp| stamp.slot));
        stamp
    }

    /// Ends the last run of a split render pass, and returns the timestamps for the part that completes
    /// the pass. `is_bare` says that this part only loads and stores, so that its time shows the cost
    /// of a split.
    #[cold]
    pub fn split_off_end(&mut self, is_bare: bool) -> Option<PassStamps> {
        let (link, mut cut) = (self.link.clone(), None);
        let mut log = link.recorder().lock_with_slots();
        thread::with(|thread| thread.sign(&mut log));
        self.opened_at = None;
        let end = self.bounds.map(|(_, end)| end);
        let (_, begin) = self.divide(&mut log, Err(Reason::NeedsInPassTimestamps), true, &mut cut);
        self.end_segment(&mut log, end);
        self.segment =
            Segment { owner: self.pass, begin, single: false, has_work: false, ..self.segment };
        match (begin, is_bare) {
            (Ok(_), true) => {
                self.batch.time(&mut log, self.pass, self.bounds, self.start, Timed::Gap)
            }
            (Err(reason), _) => {
                self.batch.time(&mut log, self.pass, Err(reason), self.start, Timed::Span)
            }
            _ => {}
        }
        if let Some(Cut::Split(stamps)) = cut { Some(stamps) } else { None }
    }

    #[inline]
    fn end_segment(&mut self, log: &mut Writer<'_>, end: Edge) {
        let Segment { owner, begin, single, id, start, .. } = self.segment;
        let bounds = begin.and_then(|begin| Ok((begin, end?)));
        // If the pass itself is timed, a kernel without a time has lost nothing: its reason is
        // `MixedPass` or `PassesOnly`. Faults and `TooManySplits` are still reported as they are.
        let of_kernels = match bounds {
            Err(reason)
                if reason.is_fault() || reason == Reason::TooManySplits || self.bounds.is_err() =>
            {
                bounds
            }
            Ok(_) if self.others.is_empty() => bounds,
            _ if self.passes_only => Err(Reason::PassesOnly),
            _ => Err(Reason::MixedPass),
        };
        let shares = self.first.take().into_iter().chain(self.others.drain(..));
        for (place, Share { pipeline, parent, mut uses, statistics }) in (1..).zip(shares) {
            // A span's id must be above its parent's, and the parent may be a group that was opened
            // after the segment began.
            let id = if place < ID_STEP { id.max(parent.id) + place } else { log.new_id() };
            uses.set_stamped(single);
            self.batch.time(
                log,
                parent,
                of_kernels,
                start,
                Timed::Pipeline { id, pipeline, uses, statistics },
            );
        }
        if owner != self.pass {
            self.batch.time(log, owner, bounds, start, Timed::Span);
            log.push(Record::Release { id: owner.id });
        }
        self.groups.release(log);
    }

    /// Call it just before the real pass ends. Returns a timestamp that the caller must still write
    /// inside the pass. `invocations` is the slot of the pass's query of invocations.
    #[inline(always)]
    pub fn end(&mut self, invocations: Option<Slot>) -> Option<Stamp> {
        if let Some(place) = self.opened_at.filter(|_| self.others.is_empty()) {
            let mut log = self.link.recorder().lock_to_amend();
            let kernel = || self.first.take().map(|share| (share.pipeline, share.uses));
            if log.close_in_place(place, (self.batch.id, self.pass.id), self.bounds, kernel) {
                log.finish();
                return None;
            }
        }
        self.end_in_parts(invocations)
    }

    /// Ends a pass that does not fit in a single `Record::Pass`.
    #[inline(never)]
    fn end_in_parts(&mut self, invocations: Option<Slot>) -> Option<Stamp> {
        let link = self.link.clone();
        let in_call = self.is_render && self.segment.owner != self.pass;
        let own_end = if self.segment.single { self.stamps.is_ok() } else { in_call };
        let mut log =
            if own_end { link.recorder().lock_with_slots() } else { link.recorder().lock() };
        thread::with(|thread| thread.sign(&mut log));
        // The end of a render pass, such as its resolves, does not belong to the last draw.
        let stamps = self.segment.begin.and(self.stamps);
        let stamp = own_end.then(|| stamps.and_then(|()| self.batch.stamp(&mut log, self.pass)));
        let pass_end = self.bounds.map(|(_, end)| end);
        let end = stamp.as_ref().map_or(pass_end, |stamp| {
            stamp.as_ref().map(|stamp| stamp.slot).map_err(|reason| *reason)
        });
        if self.wants_size {
            self.expect_size(&mut log);
        }
        self.groups.close_all();
        self.end_segment(&mut log, end);
        if let (true, Ok(last), Ok(end)) = (own_end && !self.is_render, end, pass_end) {
            self.batch.time(&mut log, self.pass, Ok((last, end)), self.start, Timed::Gap);
        }
        if let Some(slot) = invocations {
            self.batch.time(&mut log, self.pass, Ok((slot, slot)), self.start, Timed::Invocations);
        }
        if self.pass.id != 0 {
            self.batch.time(&mut log, self.pass, self.bounds, self.start, Timed::Span);
            log.push(Record::Release { id: self.pass.id });
        }
        log.finish();
        stamp?.ok()
    }
}
