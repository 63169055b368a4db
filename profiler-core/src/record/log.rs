//! The records that each thread appends to its log, and how the logs are merged into one order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::counts::PendingCounts;
use super::filter::FilterMatch;
use super::pipeline::{Copies, PipelineId, Statistics, Target, Uses};
use super::site::Callsite;
use super::slots::{Query, Slot, Stock};
use crate::Reason;
use crate::platform::collections::{Map, push_in_place};
use crate::timeline::data::PathRef;
use crate::timeline::{HostKind, SpanKind, Work};

/// The most logs that a recorder has. Further threads share them.
pub(crate) const LOGS: usize = 16;

/// Identifies a span or a batch. Ids rise with time, and 0 means none.
pub(crate) type Id = u64;

/// The distance between successive ids. A pass's kernels are recorded after its callees, so they take
/// ids from these gaps to sort in the order of their encoding.
pub(crate) const ID_STEP: Id = 32;

/// Says who gets a span: stream 0 is the user's, and every other belongs to one of our own tools.
pub(crate) type StreamId = u32;

/// Where a new span goes: under which span, and into which stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parent {
    /// The parent span's id, or 0 if the new span is a root.
    pub id: Id,
    pub stream: StreamId,
}

/// A byte range in [`Records::text`].
pub(crate) type Text = Range<u32>;

/// The slots at the start and the end of some work, or why it has none.
pub(crate) type Bounds = Result<(Slot, Slot), Reason>;

/// One entry of a log.
///
/// A span stays open until each of its `Call`, `Open` and `Hold` records has been matched by a `Return`
/// or a `Release`, and all its timings and children are complete.
pub(crate) enum Record {
    /// The records that follow come from the thread `key`.
    Thread {
        key: u32,
        name: Arc<str>,
    },
    /// Opens the span of an annotated call.
    Call {
        id: Id,
        parent: Parent,
        start: u64,
        site: &'static Callsite,
        generics: &'static str,
        name: Option<Text>,
    },
    /// A call returned. `lacks` is why its time leaves something out. `empty` is the reason to report
    /// if the call had no work; with `None`, such a call leaves no span.
    Return {
        id: Id,
        end: u64,
        work: Work,
        lacks: Option<Reason>,
        empty: Option<Reason>,
    },
    /// Opens the span of a pass or a group.
    Open {
        id: Id,
        parent: Parent,
        start: u64,
        kind: SpanKind,
        name: Text,
        target: Target,
    },
    /// A whole pass that holds at most one pipeline and nothing else. It stands for the pass's `Open`,
    /// `Timing` and `Release` records.
    Pass {
        batch: Id,
        id: Id,
        parent: Parent,
        start: u64,
        name: Text,
        bounds: Bounds,
        target: Target,
        kernel: Option<(Arc<PipelineId>, Uses)>,
    },
    /// Keeps the span `id` open for work that follows. `pass` is the pass that the work is in, or 0.
    Hold {
        id: Id,
        pass: Id,
    },
    /// Ends one `Open` or `Hold` of the span `id`.
    Release {
        id: Id,
    },
    /// Some work beneath the span `id` was not recorded.
    Lack {
        id: Id,
        reason: Reason,
    },
    /// Begins a batch.
    Batch {
        id: Id,
        start: u64,
    },
    /// The batch has taken these slots.
    Slots {
        batch: Id,
        query: Query,
        slots: Range<Slot>,
    },
    /// The batch has taken `slot`, which was never written. `cleared` is true once the command that
    /// clears the slot's witness has been encoded.
    Witness {
        batch: Id,
        slot: Slot,
        cleared: bool,
    },
    /// The timing that ends with the slot `end` belongs to a render pass.
    RenderPass {
        batch: Id,
        end: Slot,
    },
    /// A time to read once the batch is done.
    Timing {
        batch: Id,
        timing: PendingTime,
    },
    /// The batch was submitted, and will be `Done` once its shader counts have been read.
    #[cfg_attr(not(feature = "counts"), expect(dead_code))]
    AwaitsCounts {
        batch: Id,
    },
    /// wgpu has reported the batch's submission as complete. It reports a rejected one that way too.
    Done {
        batch: Id,
        at: u64,
    },
    /// The batch will never run.
    Dropped {
        batch: Id,
        reason: Reason,
    },
    /// Work was encoded or submitted under `unprofiled`, or by one of our own tools.
    Unprofiled {
        at: u64,
    },
    /// A buffer or a texture was created. `maker` is the span of the call that created it, or 0.
    Made {
        serial: u64,
        maker: Id,
        allocation: Allocation,
        at: u64,
    },
    /// A sweep found that the resource `serial` has been freed.
    Gone {
        serial: u64,
        at: u64,
    },
    Host {
        parent: Parent,
        call: HostCall,
    },
}

/// A time that will be known once its batch has been read back.
pub(crate) struct PendingTime {
    /// The span that gets the time. For `Timed::Pipeline`, `Commands` and `Pass`, which make spans of
    /// their own, this is the parent.
    pub span: Parent,
    pub bounds: Bounds,
    /// A host time no later than the encoding of the work.
    pub start: u64,
    pub what: Timed,
}

/// What a `PendingTime` measures.
pub(crate) enum Timed {
    /// A pass, or a call's part of one.
    Span,
    /// The commands that the user bracketed with two timestamps.
    Bracket,
    /// The dispatches or draws of one pipeline. Their span has no children, and needs no other record.
    Pipeline { id: Id, pipeline: Arc<PipelineId>, uses: Uses, statistics: Option<Box<Statistics>> },
    /// A run of copies or other commands outside a pass. Its span needs no other record.
    Commands { id: Id, kind: SpanKind, name: &'static str, copies: Copies },
    /// What [`Record::Pass`] becomes when it is read.
    Pass { id: Id, path: PathRef, target: Target, kernel: Option<(PathRef, Arc<PipelineId>, Uses)> },
    /// Not a time: the shader counts of one pipeline.
    #[cfg_attr(not(feature = "counts"), expect(dead_code))]
    Counts(Arc<PendingCounts>),
    /// Two timestamps with no work between them, which show what a timestamp costs.
    Gap,
    /// Not a time: the pass's count of shader invocations.
    Invocations,
}

/// The label and size of a buffer or a texture.
#[derive(Clone)]
pub(crate) struct Allocation {
    pub label: Option<Arc<str>>,
    pub bytes: u64,
}

/// One of the program's calls to a watched device.
pub(crate) struct HostCall {
    pub kind: HostKind,
    pub label: Option<Arc<str>>,
    pub start: u64,
    pub end: u64,
    pub bytes: u64,
    /// Becomes `HostSpan::key`, whose meaning depends on `kind`.
    pub key: u64,
}

/// The contents of a log, which the reader takes in one swap.
#[derive(Default)]
pub(crate) struct Records {
    pub list: Vec<Record>,
    /// The records' names, end to end, so that no name needs an allocation of its own.
    pub text: String,
    /// A turn is one locking of the log. Each entry has the id that the turn drew, and the index of its
    /// first record. The reader merges logs by these ids, so a recorder's only log needs no turns.
    turns: Vec<(Id, usize)>,
}

impl Records {
    /// Starts the turn `id`, which replaces the previous turn if that wrote no record.
    #[inline]
    pub fn begin_turn(&mut self, id: Id) {
        match self.turns.last_mut() {
            Some(last) if last.1 == self.list.len() => last.0 = id,
            _ => self.turns.push((id, self.list.len())),
        }
    }

    #[inline]
    pub fn add_text(&mut self, text: &str) -> Text {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        start..self.text.len() as u32
    }
}

/// One thread's records and its supply of query slots.
#[derive(Default)]
pub(crate) struct Log {
    pub records: Records,
    /// The slots that this log can lend, indexed by `Query`.
    pub stocks: [Option<Stock>; Query::KINDS],
    /// The key of the thread that last signed the log, or 0 after the reader took the records.
    pub thread: u32,
    /// The index of the latest [`Record::Slots`], which the same batch's next slots may extend.
    pub last_slots: usize,
    /// Whether `is_long` has been true since the reader took the records.
    pub(super) was_long: bool,
    /// The ids that the current turn has drawn and not used yet.
    pub(super) ids: Range<Id>,
    /// The host time from which a call without work needs a new turn.
    pub(super) burst_end: u64,
    /// Caches the filter's verdict on each site, by the site's address.
    pub verdicts: Map<usize, FilterMatch>,
    /// How many calls and passes left no span, for each reason.
    skipped: BTreeMap<Reason, u64>,
}

impl Log {
    pub fn push(&mut self, record: Record) {
        self.records.list.push(record);
    }

    /// Like `push`, but builds the record in place. Use it for records that every call or pass writes.
    #[inline(always)]
    pub fn push_with(&mut self, record: impl FnOnce() -> Record) {
        push_in_place(&mut self.records.list, record);
    }

    /// Logs that the next records come from the thread `key`.
    #[inline(never)]
    pub fn sign(&mut self, key: u32, name: &Arc<str>) {
        self.thread = key;
        self.push(Record::Thread { key, name: name.clone() });
    }

    /// Counts a call or a pass that left no span.
    #[inline(never)]
    pub fn skip(&mut self, reason: Reason) {
        *self.skipped.entry(reason).or_default() += 1;
    }
}

/// The records that the reader has taken from the logs and is yet to read.
#[derive(Default)]
pub(crate) struct Backlog {
    pub skipped: BTreeMap<Reason, u64>,
    records: [Records; LOGS],
    /// For each turn: its id, its log's index, and the start and end of its records.
    order: Vec<(Id, usize, usize, usize)>,
}

impl Backlog {
    /// Takes the records of `log`, which has the number `index`, and leaves it an empty list.
    pub fn take(&mut self, index: usize, log: &mut Log) {
        let records = &mut self.records[index];
        std::mem::swap(records, &mut log.records);
        (log.thread, log.was_long) = (0, false);
        for (reason, count) in std::mem::take(&mut log.skipped) {
            *self.skipped.entry(reason).or_default() += count;
        }
        let mut end = records.list.len();
        for (id, start) in records.turns.drain(..).rev().chain([(0, 0)]) {
            self.order.extend((end > start).then_some((id, index, start, end)));
            end = start;
        }
    }

    /// Calls `take` with each record, its log's text and its thread's key, and empties the backlog.
    /// Records come in the order of their turns, so each follows all those that it depends on.
    #[inline]
    pub fn read(&mut self, mut take: impl FnMut(&mut Record, &str, u32)) {
        self.order.sort_unstable();
        let mut threads = [0; LOGS];
        for &(_, index, start, end) in &self.order {
            let (Records { list, text, .. }, thread) =
                (&mut self.records[index], &mut threads[index]);
            for record in &mut list[start..end] {
                if let Record::Thread { key, .. } = *record {
                    *thread = key;
                }
                take(record, text, *thread);
            }
        }
        for (_, index, ..) in self.order.drain(..) {
            self.records[index].list.clear();
            self.records[index].text.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_read_in_the_order_of_their_turns_with_their_threads() {
        let (mut logs, mut backlog) = (<[Log; 2]>::default(), Backlog::default());
        logs[1].push(Record::Thread { key: 7, name: "a".into() });
        logs[1].push(Record::Release { id: 1 });
        for (turn, log) in [(10, 0), (20, 1), (30, 1), (40, 0), (50, 1)] {
            logs[log].records.begin_turn(turn);
            if turn == 10 {
                logs[log].push(Record::Thread { key: 8, name: "b".into() });
            }
            if turn != 20 {
                logs[log].push(Record::Release { id: turn });
            }
        }
        logs.iter_mut().enumerate().for_each(|(index, log)| backlog.take(index, log));
        let mut seen = Vec::new();
        backlog.read(|record, _, thread| {
            seen.extend(if let Record::Release { id } = *record {
                Some((id, thread))
            } else {
                None
            });
        });
        assert_eq!(seen, [(1, 7), (10, 8), (30, 7), (40, 8), (50, 7)]);
    }
}
