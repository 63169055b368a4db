//! Divides a pass among the calls that run inside it, and among its kernels.
//!
//! A segment is the work between two timestamps. A pass is one segment unless a call inside it
//! dispatches or draws, or each kernel is to be timed. A segment of one kernel gives that its time.

use std::sync::Arc;

use super::encoding::{Caller, Placed, caller};
use super::groups::Groups;
use super::watch::Link;
use crate::Reason;
use crate::record::batch::{Batch, PassStamps};
use crate::record::log::{Bounds, ID_STEP, Id, Parent, Record, Timed};
use crate::record::pipeline::{PipelineId, Uses};
use crate::record::recorder::Status;
use crate::record::slots::{Slot, Stamp};
use crate::record::thread;
use crate::record::writer::Writer;

type Edge = Result<Slot, Reason>;

/// What the pass must do before its next dispatch or draw.
pub(super) enum Cut {
    Stamp(Stamp),
    /// End, and go on as a new pass with these timestamps.
    Split(PassStamps),
}

/// The dispatches or draws of one pipeline in a segment.
struct Share {
    pipeline: Arc<PipelineId>,
    parent: Parent,
    uses: Uses,
}

struct Segment {
    /// The pass, or a call inside it.
    owner: Parent,
    begin: Edge,
    /// It is to hold one dispatch.
    single: bool,
    has_work: bool,
    /// The ids after this are free for its kernels.
    id: Id,
    start: u64,
}

pub(super) struct Segments {
    pub link: Arc<Link>,
    pub batch: Batch,
    pub groups: Groups,
    /// Its id is 0 if only calls inside it are recorded.
    pub pass: Parent,
    /// Calls that were placed after this id are inside the pass.
    first_id: Id,
    /// The place in the log of the record that opened it, as long as no other refers to the pass.
    pub opened_at: Option<usize>,
    start: u64,
    /// Of the pass, or of its latest part if it is split.
    bounds: Bounds,
    is_render: bool,
    passes_only: bool,
    /// Whether timestamps can go inside it.
    stamps: Result<(), Reason>,
    /// `None` makes the next work look for its place again.
    caller: Option<Caller>,
    /// Of the next kernel: the segment's owner, or a debug group.
    parent: Parent,
    /// Whether the next work is paused, filtered or unprofiled, although the pass is recorded.
    #[cfg(feature = "counts")]
    is_left_out: bool,
    segment: Segment,
    /// The segment's kernels. Most have one, which needs no allocation.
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
            caller: Some((owner.token, publications))
                .filter(|_| is_render || !owner.standing.kernels),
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

    /// Whether each dispatch is to be timed. Ask before any work.
    pub fn times_kernels(&self) -> bool {
        self.caller.is_none() && !self.passes_only
    }

    /// Call it after a change to [`groups`](Self::groups).
    pub fn regroup(&mut self) {
        self.caller = None;
    }

    /// Gives up the times of the pass and of all that is still to come in it.
    #[cold]
    pub fn give_up(&mut self, reason: Reason) {
        (self.bounds, self.stamps, self.segment.begin) = (Err(reason), Err(reason), Err(reason));
        self.opened_at = None;
        self.batch.skip();
    }

    /// Call it before each dispatch or draw.
    #[inline(always)]
    pub fn before_work(&mut self, may_split: bool) -> Option<Cut> {
        let now = caller(self.link.recorder());
        let cut = if self.caller == Some(now) { None } else { self.look_again(now, may_split) };
        self.segment.has_work = true;
        cut
    }

    #[inline(never)]
    fn look_again(&mut self, now: Caller, may_split: bool) -> Option<Cut> {
        self.opened_at = None;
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
        let single = standing.kernels && !self.is_render && !passes_only && owner.id != 0;
        if standing.span.id == 0 && call.token == 0 {
            recorder.note_stray(crate::platform::clock::now(), log.thread);
        }

        let mut cut = None;
        if owner != self.segment.owner || single || self.segment.single {
            let stamps = if passes_only { Err(Reason::PassesOnly) } else { self.stamps };
            let begin = if self.segment.has_work || self.is_render || (single && stamps.is_ok()) {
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
        self.caller = Some(now).filter(|_| !single);
        log.finish();
        cut
    }

    /// The end of this segment and the start of the next.
    fn divide(
        &mut self,
        log: &mut Writer<'_>,
        stamps: Result<(), Reason>,
        split: bool,
        cut: &mut Option<Cut>,
    ) -> (Edge, Edge) {
        let both = |edge: Edge| (edge, edge);
        match (stamps, self.bounds) {
            (Ok(()), _) => both(self.batch.stamp(log, self.pass).map(|stamp| {
                *cut = Some(Cut::Stamp(stamp.clone()));
                stamp.slot
            })),
            (_, Ok((_, end))) if split => match self.batch.split(log, self.pass) {
                Ok(next) => {
                    let begin = next.begin;
                    self.batch.time(log, self.pass, self.bounds, self.start, Timed::Span);
                    self.batch.time(log, self.pass, Ok((end, begin)), self.start, Timed::Gap);
                    self.bounds = Ok((begin, next.end.slot));
                    *cut = Some(Cut::Split(next));
                    (Ok(end), Ok(begin))
                }
                Err(reason) => both(Err(reason)),
            },
            (_, Err(reason)) if split => both(Err(reason)),
            (Err(reason), _) => both(Err(reason)),
        }
    }

    /// The span above the next work's pipeline, unless its shaders are not to be counted.
    #[cfg(feature = "counts")]
    pub fn counted_parent(&self) -> Option<Id> {
        Some(self.parent.id).filter(|&id| id != 0 && !self.is_left_out)
    }

    /// Has `counts` delivered under [`counted_parent`](Self::counted_parent) when the batch is done.
    #[cfg(feature = "counts")]
    pub fn expect_counts(&mut self, counts: Arc<crate::record::counts::PendingCounts>) {
        self.opened_at = None;
        let (mut log, what) = (self.link.recorder().lock(), Timed::Counts(counts));
        self.batch.time(&mut log, self.parent, Err(Reason::Counting), self.segment.start, what);
    }

    /// Counts a dispatch or some draws. Call [`before_work`](Self::before_work) first.
    #[inline(always)]
    pub fn count(&mut self, pipeline: &Arc<PipelineId>, uses: Uses) {
        let parent = self.parent;
        if parent.id == 0 {
            return;
        }
        let is_it =
            |share: &&mut Share| share.parent == parent && share.pipeline.hash == pipeline.hash;
        let new = || Share { pipeline: pipeline.clone(), parent, uses };
        match self.others.iter_mut().rev().chain(&mut self.first).find(is_it) {
            Some(share) => share.uses.add(uses),
            None => match self.first {
                None => self.first = Some(new()),
                Some(_) => self.others.push(new()),
            },
        }
    }

    #[inline]
    fn end_segment(&mut self, log: &mut Writer<'_>, end: Edge) {
        let Segment { owner, begin, single, id, start, .. } = self.segment;
        let bounds = begin.and_then(|begin| Ok((begin, end?)));
        // Where the pass has its time, that a kernel has none is no loss of its own.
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
        for (place, Share { pipeline, parent, mut uses }) in (1..).zip(shares) {
            // A span's id must be above its parent's, and a group may be younger than the segment.
            let id = if place < ID_STEP { id.max(parent.id) + place } else { log.new_id() };
            if let Uses::Dispatches(dispatches) = &mut uses {
                dispatches.stamped = single;
            }
            self.batch.time(log, parent, of_kernels, start, Timed::Pipeline { id, pipeline, uses });
        }
        if owner != self.pass {
            self.batch.time(log, owner, bounds, start, Timed::Span);
            log.push(Record::Release { id: owner.id });
        }
        self.groups.release(log);
    }

    /// Call it as the pass ends. Returns a timestamp to write before that.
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

    #[inline(never)]
    fn end_in_parts(&mut self, invocations: Option<Slot>) -> Option<Stamp> {
        let link = self.link.clone();
        let in_call = self.is_render && self.segment.owner != self.pass;
        let own_end = in_call || (self.segment.single && self.stamps.is_ok());
        let mut log =
            if own_end { link.recorder().lock_with_slots() } else { link.recorder().lock() };
        thread::with(|thread| thread.sign(&mut log));
        // What ends a render pass, such as its resolves, is no part of the last draw.
        let stamps = self.segment.begin.and(self.stamps);
        let stamp = own_end.then(|| stamps.and_then(|()| self.batch.stamp(&mut log, self.pass)));
        let pass_end = self.bounds.map(|(_, end)| end);
        let end = stamp.as_ref().map_or(pass_end, |stamp| {
            stamp.as_ref().map(|stamp| stamp.slot).map_err(|reason| *reason)
        });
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
