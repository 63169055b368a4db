//! The state of one watched encoder, which it shares with its open pass. It finds the parent span for
//! the encoder's work, and times runs of copies.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::buffer::Buffer;
use super::forward::debug_as_name;
use super::groups::Groups;
use super::snapshot::Takes;
use super::watch::{Link, Subject, Watch};
use crate::platform::clock;
use crate::readback::fetch::{Command, Readback};
use crate::record::batch::{Batch, PassStamps, Ticket};
use crate::record::calls::Owner;
use crate::record::filter::FilterMatch;
use crate::record::log::{Id, Parent, Record, Timed};
use crate::record::nudge::NUDGES;
use crate::record::pipeline::Copies;
use crate::record::recorder::{Recorder, Status, is_recording};
use crate::record::slots::{Stamp, WITNESS_BYTES};
use crate::record::thread::{self, Routing};
use crate::record::writer::Writer;
use crate::timeline::HostKind;
use crate::wgpu::{self, custom::*};
use crate::{Reason, SpanKind};

/// The command buffer of an encoder that has timed work. The queue takes the `Parts` out as it submits.
pub(super) struct CommandBuffer(pub Mutex<Option<Parts>>);

pub(super) struct Parts {
    pub inner: DispatchCommandBuffer,
    pub ticket: Ticket,
    pub readback: Option<Box<Readback>>,
    #[cfg(feature = "counts")]
    pub counters: Option<Box<super::counting::CounterReadback>>,
}

debug_as_name!(CommandBuffer);

impl CommandBufferInterface for CommandBuffer {}

/// The running call's token and the recorder's `publications`. While both stay the same, new work
/// belongs to the same call.
pub(super) type Caller = (u64, u32);

/// Stands for a thread inside `unprofiled`. No call has this token.
const UNPROFILED: u64 = 1;

#[inline]
pub(super) fn caller(recorder: &Recorder) -> Caller {
    let token = |thread: &mut thread::Thread| {
        if matches!(thread.routing, Routing::Nowhere) { UNPROFILED } else { thread.token() }
    };
    (thread::with(token).unwrap_or(0), recorder.publications.load(Relaxed))
}

/// The place of a pass or a run of copies in the tree of spans.
pub(super) struct Placed {
    pub owner: Owner,
    /// `None` if the pass or run is not recorded, though a call inside the pass may be.
    pub parent: Option<Parent>,
    pub start: u64,
    pub batch: Batch,
}

/// Consecutive commands of one kind and one caller, such as copies and clears, that are timed as one
/// span.
struct CopyRun {
    caller: Caller,
    parent: Parent,
    id: Id,
    start: u64,
    kind: SpanKind,
    name: &'static str,
    copies: Copies,
    stamps: Result<PassStamps, Reason>,
}

pub(super) struct Encoding {
    pub inner: DispatchCommandEncoder,
    pub watch: Arc<Watch>,
    pub link: Option<Arc<Link>>,
    pub batch: Option<(Batch, Ticket)>,
    /// Whether the encoder was used while a pass was open, was lent out for raw commands, or is
    /// finished. No command of the profiler's may go into it any more.
    pub spoiled: bool,
    pub groups: Groups,
    pub snapshots: Takes,
    label: Option<Box<str>>,
    /// The thread's name and the encoder's label, as groups above the work that is outside any call.
    roots: Groups,
    /// Whether sampling chose this encoder's work outside any call. `None` until that is decided.
    sampled: Option<bool>,
    run: Option<CopyRun>,
    #[cfg(feature = "counts")]
    pub regions: Option<Box<super::counting::Regions>>,
}

impl Encoding {
    #[inline]
    pub fn new(inner: DispatchCommandEncoder, watch: Arc<Watch>, label: Option<&str>) -> Self {
        Self {
            inner,
            watch,
            link: None,
            batch: None,
            spoiled: false,
            groups: Groups::default(),
            snapshots: Takes::default(),
            label: label.filter(|label| is_recording() && !label.is_empty()).map(Box::from),
            roots: Groups::default(),
            sampled: None,
            run: None,
            #[cfg(feature = "counts")]
            regions: None,
        }
    }

    /// Ends the open run of copies, if any. Call it before each command that does not continue a run.
    #[inline]
    pub fn interrupt(&mut self) {
        if self.run.is_some() {
            self.end_run();
        }
    }

    /// The link to the profiler that records new work, if there is one.
    #[inline]
    pub fn link(&mut self) -> Option<Arc<Link>> {
        if self.spoiled || !is_recording() {
            return None;
        }
        if self.link.as_ref().is_none_or(|link| link.recorder().is_detached()) {
            self.release_groups();
            // Each pass clones the `Arc`. Threads that shared one would contend for its reference
            // count, so the encoder gets its own.
            let own = |link: Arc<Link>| {
                if link.recorder().is_shared() { Arc::new(Link::clone(&link)) } else { link }
            };
            (self.link, self.batch, self.sampled) = (self.watch.link().map(own), None, None);
        }
        self.link.clone()
    }

    /// Finds the place for a pass or a run of copies named `name`. `None` if it is left out, along with
    /// all that is inside it.
    #[inline(always)]
    pub fn place(
        &mut self,
        recorder: &Arc<Recorder>,
        log: &mut Writer<'_>,
        name: &str,
    ) -> Option<Placed> {
        let owner = thread::with(|thread| {
            let owner = thread.owner(recorder, log);
            if owner.token == 0 && self.roots.is_empty() {
                self.name_roots(thread, recorder);
            }
            owner
        })?;
        let standing = owner.standing;
        let is_settled = standing.status == Status::Recorded && recorder.policy.filter.is_empty();
        let status = if is_settled { standing.status } else { self.judge(log, &owner, name) };
        if status != Status::Recorded {
            log.leave_out(standing.span, status);
            self.batch.iter_mut().for_each(|(batch, _)| batch.skip());
        }
        if matches!(status, Status::Skipped(_)) {
            return None;
        }
        let batch = self.batch.get_or_insert_with(|| Batch::new(recorder, log)).0;
        let start = batch.host_time(recorder, &owner);
        let parent = (status == Status::Recorded).then(|| {
            let mut parent = standing.span;
            if parent.id == 0 {
                recorder.note_stray(start, log.thread);
                parent = self.roots.nest(log, owner.token, parent, start);
            }
            self.groups.nest(log, owner.token, parent, start)
        });
        Some(Placed { owner, parent, start, batch })
    }

    /// Fills `roots`. The thread that attached the profiler gets no group for its name.
    #[inline(never)]
    fn name_roots(&mut self, thread: &thread::Thread, recorder: &Recorder) {
        // The threads of a pool differ only by a number in parentheses.
        let pool = thread.name.strip_suffix(')').and_then(|name| name.rsplit_once(" ("));
        let pool = pool.filter(|(_, number)| number.parse::<u32>().is_ok());
        let name = pool.map_or(&*thread.name, |(name, _)| name);
        let name = if thread.is_named { name } else { "unnamed threads" };
        let name = Some(name).filter(|_| thread.key != recorder.first_thread);
        name.into_iter().chain(self.label.as_deref()).for_each(|name| self.roots.add(name, 0));
    }

    /// Decides whether work is recorded. The filter is matched against `name` and the labels of the
    /// enclosing groups. Work outside any call is sampled once for the whole encoder.
    #[inline(never)]
    fn judge(&mut self, log: &mut Writer<'_>, owner: &Owner, name: &str) -> Status {
        let (filter, status) = (&log.recorder.policy.filter, owner.standing.status);
        let names =
            self.roots.labels(owner.token).chain(self.groups.labels(owner.token)).chain([name]);
        let is_tool = owner.standing.span.stream != 0;
        let verdict = if filter.is_empty() || is_tool {
            FilterMatch::Wanted
        } else {
            filter.judge(names, None)
        };
        match (status, verdict) {
            (Status::Skipped(_), _) => status,
            (_, FilterMatch::Unwanted) => Status::Skipped(Reason::Filtered),
            (Status::Undecided, FilterMatch::Wanted) if !is_tool => {
                let sampled = self.sampled.get_or_insert_with(|| log.samples((&self.label, name)));
                if *sampled { Status::Recorded } else { Status::Skipped(Reason::NotSampled) }
            }
            (Status::Undecided, FilterMatch::Neutral) => status,
            _ => Status::Recorded,
        }
    }

    /// Stores `batch`, the copy of the encoder's batch that a pass or a run has changed.
    #[inline]
    pub fn keep(&mut self, link: &Arc<Link>, batch: Batch) {
        if let Some((known, ticket)) =
            self.batch.as_mut().filter(|_| !link.recorder().is_detached())
        {
            (*known, ticket.splits) = (batch, batch.splits);
        }
    }

    /// Adds a command to the open run, or starts a new run. Call it before encoding the command.
    /// `bytes` gives the number of bytes that the command writes, if known.
    pub fn command(
        &mut self,
        kind: SpanKind,
        name: &'static str,
        bytes: &dyn Fn(&Watch) -> Option<u64>,
    ) {
        let Some(link) = self.link() else { return self.interrupt() };
        let (recorder, bytes) = (link.recorder(), bytes(&self.watch));
        if let Some(run) = &mut self.run
            && (run.caller, run.kind) == (caller(recorder), kind)
        {
            run.name = if run.name == name { name } else { "copy" };
            run.copies.add(bytes);
            return;
        }
        self.interrupt();
        let mut log = recorder.lock_with_slots();
        let Some(Placed { owner, parent: Some(parent), start, mut batch }) =
            self.place(recorder, &mut log, name)
        else {
            return;
        };
        let allowed = if owner.standing.passes_only {
            Err(Reason::PassesOnly)
        } else {
            recorder.policy.on_encoders
        };
        let stamps = batch.pair(&mut log, parent, allowed, true);
        let id = log.new_id();
        log.push(Record::Hold { id: parent.id, pass: 0 });
        log.finish();
        self.keep(&link, batch);
        stamps.iter().for_each(|stamps| self.stamp_begin(stamps));
        let mut copies = Copies::default();
        copies.add(bytes);
        self.run = Some(CopyRun {
            caller: caller(recorder),
            parent,
            id,
            start,
            kind,
            name,
            copies,
            stamps,
        });
    }

    #[inline(never)]
    fn end_run(&mut self) {
        let Some(CopyRun { parent, id, start, kind, name, copies, stamps, .. }) = self.run.take()
        else {
            return;
        };
        stamps.iter().for_each(|stamps| self.stamp(&stamps.end));
        if let (Some(link), Some((batch, _))) = (&self.link, &self.batch) {
            let mut log = link.recorder().lock();
            thread::with(|thread| thread.sign(&mut log));
            let what = Timed::Commands { id, kind, name, copies };
            batch.time(&mut log, parent, PassStamps::bounds(&stamps), start, what);
            log.push(Record::Release { id: parent.id });
        }
    }

    /// Writes the opening timestamp on the encoder, unless light mode reuses the end of the previous
    /// work.
    pub fn stamp_begin(&self, stamps: &PassStamps) {
        if stamps.writes_begin {
            self.stamp(&Stamp { slot: stamps.begin, ..stamps.end.clone() });
        }
    }

    pub fn stamp(&self, stamp: &Stamp) {
        let link = self.link.as_ref().filter(|_| !self.spoiled);
        if let Some(set) = link.and_then(|link| link.real_set(&stamp.set.queries)) {
            self.inner.write_timestamp(&set, stamp.index());
            self.nudge(self.nudges().as_ref());
        }
    }

    /// The query set for [nudges](crate::record::nudge), if this encoder's timestamps need them.
    #[inline]
    pub fn nudges(&self) -> Option<DispatchQuerySet> {
        let link = self.link.as_ref().filter(|_| self.watch.may_render.load(Relaxed))?;
        link.real_set(&*link.recorder().nudges()?)
    }

    pub fn nudge(&self, set: Option<&DispatchQuerySet>) {
        if let Some(set) = set.filter(|_| !self.spoiled) {
            NUDGES.into_iter().for_each(|index| self.inner.write_timestamp(set, index));
        }
    }

    #[inline]
    fn release_groups(&mut self) {
        if !(self.roots.is_idle() && self.groups.is_idle()) {
            self.close_groups();
        }
    }

    #[inline(never)]
    fn close_groups(&mut self) {
        self.roots.close_all();
        self.groups.close_all();
        if let Some(link) = &self.link {
            let mut log = link.recorder().lock();
            self.groups.release(&mut log);
            self.roots.release(&mut log);
        }
    }

    pub fn finish(&mut self) -> DispatchCommandBuffer {
        self.interrupt();
        self.release_groups();
        let invalid = std::mem::replace(&mut self.spoiled, true);
        let Some(((mut batch, ticket), link)) = self.batch.take().zip(self.link.as_ref()) else {
            return self.finish_real();
        };
        if invalid {
            ticket.rejected();
            return self.finish_real();
        }
        let witness =
            batch.needs_witness().then(|| batch.take_witness(&mut link.recorder().lock()));
        if let Some(stamp) = witness.flatten()
            && let Some(cells) = stamp.set.witnesses.as_custom::<Buffer>()
        {
            self.inner.clear_buffer(&cells.inner, stamp.witness_offset(), Some(WITNESS_BYTES));
        }
        let ride = || Readback::ride(&link.collector, |command| _ = self.carry(link, command));
        let readback = Readback::is_due(&link.collector, clock::now()).then(ride).flatten();
        let parts = Parts {
            #[cfg(feature = "counts")]
            counters: self.regions.take().and_then(|it| it.copy(link.recorder(), &self.inner)),
            inner: self.finish_real(),
            ticket,
            readback: readback.map(Box::new),
        };
        DispatchCommandBuffer::custom(CommandBuffer(Mutex::new(Some(parts))))
    }

    fn finish_real(&mut self) -> DispatchCommandBuffer {
        let Some(link) = self.link.clone().filter(|link| !link.recorder().is_detached()) else {
            return self.inner.finish();
        };
        let start = clock::now();
        let commands = self.inner.finish();
        link.record_host_call(HostKind::Finish, Subject::default(), start);
        commands
    }

    /// Puts one of a readback's commands into the real encoder.
    fn carry<'a>(&self, link: &Link, command: Command<'a>) -> Option<()> {
        let real = |buffer: &'a wgpu::Buffer| Some(&buffer.as_custom::<Buffer>()?.inner);
        match command {
            Command::Resolve { set, queries, to } => {
                let (set, count) = (link.real_set(set)?, queries.len() as u32);
                self.inner.resolve_query_set(&set, queries.start, count, real(to.0)?, to.1);
            }
            Command::Copy { from, to, bytes } => {
                let (source, target) = (real(from.0)?, real(to.0)?);
                self.inner.copy_buffer_to_buffer(source, from.1, target, to.1, Some(bytes));
            }
        }
        Some(())
    }
}

impl Drop for Encoding {
    #[inline]
    fn drop(&mut self) {
        self.spoiled = true;
        self.interrupt();
        self.release_groups();
    }
}
