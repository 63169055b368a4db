//! The records that recording appends to its thread's log, and their one order for all threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::counts::PendingCounts;
use super::filter::Verdict;
use super::pipeline::{Copies, PipelineId, Statistics, Target, Uses};
use super::site::Callsite;
use super::slots::{Query, Slot, Stock};
use crate::Reason;
use crate::platform::lists::push_in_place;
use crate::platform::sync::Map;
use crate::timeline::data::PathRef;
use crate::timeline::{HostKind, SpanKind, Work};

/// Threads share logs only beyond this many.
pub(crate) const LOGS: usize = 16;

/// Names a span or a batch. Ids rise with time, and 0 is none.
pub(crate) type Id = u64;

/// Ids are this far apart. A pass's kernels are recorded after its callees, and take the ids in
/// between to keep their places.
pub(crate) const ID_STEP: Id = 32;

/// Who gets the spans: 0 is the user, and any other one of our own tools.
pub(crate) type StreamId = u32;

/// Where a span goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parent {
    /// 0 for a root.
    pub id: Id,
    pub stream: StreamId,
}

/// A part of [`Records::text`].
pub(crate) type Text = Range<u32>;

/// The slots at the start and the end of some work, or why it has none.
pub(crate) type Bounds = Result<(Slot, Slot), Reason>;

/// A span stays open until each `Call`, `Open` and `Hold` of it has been matched by a `Return` or a
/// `Release`, and all its timings and children are complete.
pub(crate) enum Record {
    /// The records that follow are this thread's.
    Thread {
        key: u32,
        name: Arc<str>,
    },
    Call {
        id: Id,
        parent: Parent,
        start: u64,
        site: &'static Callsite,
        generics: &'static str,
        name: Option<Text>,
    },
    /// `empty` is its reason if it has no work. With none it then leaves no span.
    Return {
        id: Id,
        end: u64,
        work: Work,
        lacks: Option<Reason>,
        empty: Option<Reason>,
    },
    /// A pass or a group.
    Open {
        id: Id,
        parent: Parent,
        start: u64,
        kind: SpanKind,
        name: Text,
        target: Target,
    },
    /// A pass with nothing in it but one pipeline, which needs no other record.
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
    /// Work for the span will follow: inside that pass, if it is not 0.
    Hold {
        id: Id,
        pass: Id,
    },
    Release {
        id: Id,
    },
    /// Work of the span was left out.
    Lack {
        id: Id,
        reason: Reason,
    },
    Batch {
        id: Id,
        start: u64,
    },
    Slots {
        batch: Id,
        query: Query,
        slots: Range<Slot>,
    },
    /// The batch has this slot, which was never written. It has cleared the slot's witness, or not yet.
    Witness {
        batch: Id,
        slot: Slot,
        cleared: bool,
    },
    /// The timing that ends with this slot is a render pass's.
    RenderPass {
        batch: Id,
        end: Slot,
    },
    Timing {
        batch: Id,
        timing: PendingTime,
    },
    /// It was submitted, and will be done once its shader counts have been read.
    #[cfg_attr(not(feature = "counts"), expect(dead_code))]
    AwaitsCounts {
        batch: Id,
    },
    /// wgpu says that its submission has completed, which it also says of a rejected one.
    Done {
        batch: Id,
        at: u64,
    },
    /// It will never run.
    Dropped {
        batch: Id,
        reason: Reason,
    },
    /// Work was encoded or submitted under `unprofiled`, or by one of our own tools.
    Unprofiled {
        at: u64,
    },
    /// A buffer or a texture was made, in the call `maker` if that is not 0.
    Made {
        serial: u64,
        maker: Id,
        allocation: Allocation,
        at: u64,
    },
    /// The resource with this number was found to be gone.
    Gone {
        serial: u64,
        at: u64,
    },
    Host {
        parent: Parent,
        call: HostCall,
    },
}

/// A time that a batch will give.
pub(crate) struct PendingTime {
    /// The span that it is for, or a leaf's parent.
    pub span: Parent,
    pub bounds: Bounds,
    /// A host time before it was encoded.
    pub start: u64,
    pub what: Timed,
}

pub(crate) enum Timed {
    /// A pass, or a call's part of one.
    Span,
    /// What the user bracketed.
    Bracket,
    /// The dispatches or draws of one pipeline. Their span has no children, and needs no other record.
    Pipeline { id: Id, pipeline: Arc<PipelineId>, uses: Uses, statistics: Option<Box<Statistics>> },
    /// A run of copies. Its span needs no other record either.
    Commands { id: Id, kind: SpanKind, name: &'static str, copies: Copies },
    /// What [`Record::Pass`] becomes when it is read.
    Pass { id: Id, path: PathRef, target: Target, kernel: Option<(PathRef, Arc<PipelineId>, Uses)> },
    /// No time, but what the shaders of a pipeline did.
    #[cfg_attr(not(feature = "counts"), expect(dead_code))]
    Counts(Arc<PendingCounts>),
    /// Two timestamps with no work between them.
    Gap,
    /// No time, but the pass's count of invocations.
    Invocations,
}

/// What the log says of a buffer or a texture.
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
    pub key: u64,
}

#[derive(Default)]
pub(crate) struct Records {
    pub list: Vec<Record>,
    /// The names in them, end to end, so that none needs an allocation.
    pub text: String,
    /// For each time that a thread had the log, an id that it drew then and its first record's place.
    /// A log has none as long as it is the only one.
    turns: Vec<(Id, usize)>,
}

impl Records {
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

/// What one thread writes to.
#[derive(Default)]
pub(crate) struct Log {
    pub records: Records,
    /// For each kind of query.
    pub stocks: [Option<Stock>; Query::KINDS],
    /// The thread that the last record was from.
    pub thread: u32,
    /// The place of the latest [`Record::Slots`], which the next may extend.
    pub last_slots: usize,
    /// What the filter says of each site, by its address.
    pub verdicts: Map<usize, Verdict>,
    skipped: BTreeMap<Reason, u64>,
}

impl Log {
    pub fn push(&mut self, record: Record) {
        self.records.list.push(record);
    }

    /// The same for what every call or pass records.
    #[inline(always)]
    pub fn push_with(&mut self, record: impl FnOnce() -> Record) {
        push_in_place(&mut self.records.list, record);
    }

    /// Says that the next records are this thread's.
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

/// What was taken from the logs.
#[derive(Default)]
pub(crate) struct Backlog {
    pub skipped: BTreeMap<Reason, u64>,
    records: [Records; LOGS],
    /// Each turn's id and log, and where its records start and end.
    order: Vec<(Id, usize, usize, usize)>,
}

impl Backlog {
    pub fn take(&mut self, index: usize, log: &mut Log) {
        let records = &mut self.records[index];
        std::mem::swap(records, &mut log.records);
        log.thread = 0;
        for (reason, count) in std::mem::take(&mut log.skipped) {
            *self.skipped.entry(reason).or_default() += count;
        }
        let mut end = records.list.len();
        for (id, start) in records.turns.drain(..).rev().chain([(0, 0)]) {
            self.order.extend((end > start).then_some((id, index, start, end)));
            end = start;
        }
    }

    /// Hands over each record, after all that led to it, with its log's text and its thread.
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
