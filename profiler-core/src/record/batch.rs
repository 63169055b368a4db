//! The timestamps of one encoder, kept together until its work is done.

use super::WordMap;
use super::ledger::{LeafRecord, Ledger, NodeId, PassRecord, Reading};
use super::slots::{Run, Slot};
use crate::compat::{EncoderPin, EncoderView};
use crate::host;
use crate::timeline::Work;

/// A pair of timestamps that waits to be read.
pub(crate) struct Mark {
    pub begin: Slot,
    /// Of no meaning while a bracket is open.
    pub end: Slot,
    /// When its call began on the host.
    pub since: u64,
    pub subject: Subject,
}

impl Mark {
    /// Whether it is a bracket that was never closed, or not yet.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        matches!(self.subject, Subject::Bracket { is_open: true, .. })
    }
}

/// What a mark times. It holds the node that it names.
pub(crate) enum Subject {
    /// A call together with its only pass.
    Leaf(LeafRecord),
    Pass(PassRecord),
    Bracket {
        node: NodeId,
        is_open: bool,
    },
}

#[derive(Default)]
pub(crate) struct Batch {
    /// The identity of the encoder, or of a pass whose encoder is unknown.
    pub key: u64,
    pub pin: EncoderPin,
    /// A host time at which its work cannot have begun yet.
    pub opened_at: u64,
    pub marks: Vec<Mark>,
    /// The slots that it took last.
    run: Run,
    earlier_runs: Vec<Run>,
    /// For each open bracket, the key of its encoder or pass, and its mark.
    pub open_brackets: Vec<(u64, usize)>,
    /// For each counted dispatch, its pass's mark and the slot of its count.
    pub dispatches: Vec<(usize, Slot)>,
    /// The work that its leaves declared.
    pub works: Vec<Work>,
    /// In light mode the end of the last pass, at which the next one begins.
    pub last_end: Option<Slot>,
    /// A collection has waited for it once in vain, so its encoder is taken to be unsubmitted.
    pub waited_for: bool,
}

impl Batch {
    /// Which of the open brackets is that of `node` on `target`.
    pub fn open_bracket(&self, node: NodeId, target: u64) -> Option<usize> {
        self.open_brackets.iter().rposition(|&(key, mark)| {
            key == target
                && matches!(self.marks[mark].subject, Subject::Bracket { node: own, .. } if own == node)
        })
    }

    /// Every slot that it took.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = Run> {
        self.earlier_runs.iter().copied().chain(Some(self.run).filter(|run| run.count > 0))
    }

    /// Takes `count` neighbouring slots from the rest of a page, and returns the first.
    #[inline(always)]
    pub fn take_slots(&mut self, rest: &mut Run, count: u32) -> Option<Slot> {
        let first = rest.first;
        *rest = Run { count: rest.count.checked_sub(count)?, first: first + count };
        if !self.run.is_followed_by(first) {
            self.start_run(first);
        }
        self.run.count += count;
        Some(first)
    }

    #[cold]
    fn start_run(&mut self, first: Slot) {
        let last = std::mem::replace(&mut self.run, Run { first, count: 0 });
        self.earlier_runs.extend((last.count > 0).then_some(last));
    }

    /// The count of a pass's shader invocations.
    pub fn invocations(&mut self, mark: usize) -> Option<&mut Option<u64>> {
        match &mut self.marks.get_mut(mark)?.subject {
            Subject::Pass(pass) => Some(&mut pass.invocations),
            _ => None,
        }
    }

    /// Adds the count of each dispatch to its pass's.
    pub fn add_up_invocations(&mut self, count_in: impl Fn(Slot) -> u64) {
        while let Some((mark, slot)) = self.dispatches.pop() {
            if let Some(Some(count)) = self.invocations(mark) {
                *count = count.saturating_add(count_in(slot));
            }
        }
    }

    /// A host time shortly before a mark was encoded: when its call or its batch began.
    #[inline(always)]
    pub fn encoded_after(&self, mark: &Mark) -> u64 {
        mark.since.max(self.opened_at)
    }

    /// Enters a mark's reading in the ledger. It must be done once for each.
    #[inline(always)]
    pub fn settle(&self, mark: &Mark, reading: Reading, ledger: &mut Ledger) {
        let host = self.encoded_after(mark);
        match &mark.subject {
            Subject::Leaf(leaf) => {
                ledger.settle_leaf(leaf, mark.since, leaf.work(&self.works), host, reading)
            }
            Subject::Pass(pass) => ledger.settle_pass(pass, host, reading),
            Subject::Bracket { node, .. } => ledger.settle_bracket(*node, host, reading),
        }
    }
}

/// The batches whose work is not done. They are boxed, since each is moved six times in its life.
#[derive(Default)]
pub(crate) struct Batches {
    /// The batch that was used last stays out of the map, since the next use is nearly always its.
    current: Option<Box<Batch>>,
    others: WordMap<Box<Batch>>,
    /// Emptied batches, kept for their vectors.
    #[expect(clippy::vec_box, reason = "the boxes are reused too")]
    spare: Vec<Box<Batch>>,
}

impl Batches {
    const MAX_SPARE: usize = 2048;
    /// Spare vectors are kept only up to this many marks, so that one huge encoder is forgotten.
    const MAX_SPARE_MARKS: usize = 4096;

    #[inline(always)]
    fn is_current(&self, key: u64) -> bool {
        self.current.as_ref().is_some_and(|batch| batch.key == key)
    }

    #[inline(always)]
    pub fn get(&mut self, key: u64) -> Option<&mut Batch> {
        if !self.is_current(key) {
            self.switch_to(key)?;
        }
        self.current.as_deref_mut()
    }

    /// The batch that was used last.
    #[inline(always)]
    pub fn current(&mut self) -> Option<&mut Batch> {
        self.current.as_deref_mut()
    }

    #[inline(never)]
    fn switch_to(&mut self, key: u64) -> Option<()> {
        let batch = self.others.remove(&key)?;
        self.make_current(batch);
        Some(())
    }

    /// Makes the batch of `key` the current one. Returns whether that meant starting it.
    #[inline(always)]
    pub fn open(&mut self, key: u64, encoder: &EncoderView) -> bool {
        !self.is_current(key) && self.switch_or_start(key, encoder)
    }

    #[cold]
    fn switch_or_start(&mut self, key: u64, encoder: &EncoderView) -> bool {
        let is_new = self.switch_to(key).is_none();
        if is_new {
            let mut batch = self.spare.pop().unwrap_or_default();
            (batch.key, batch.pin, batch.opened_at) = (key, encoder.pin(), host::now());
            self.make_current(batch);
        }
        is_new
    }

    fn make_current(&mut self, batch: Box<Batch>) {
        if let Some(previous) = self.current.replace(batch) {
            self.others.insert(previous.key, previous);
        }
    }

    pub fn remove(&mut self, key: u64) -> Option<Box<Batch>> {
        self.current.take_if(|batch| batch.key == key).or_else(|| self.others.remove(&key))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Batch> {
        self.current.iter_mut().chain(self.others.values_mut()).map(|batch| &mut **batch)
    }

    pub fn recycle(&mut self, mut batch: Box<Batch>) {
        let Batch {
            key: _,
            pin,
            opened_at: _,
            marks,
            run,
            earlier_runs,
            open_brackets,
            dispatches,
            works,
            last_end,
            waited_for,
        } = &mut *batch;
        if self.spare.len() < Self::MAX_SPARE && marks.capacity() <= Self::MAX_SPARE_MARKS {
            marks.clear();
            earlier_runs.clear();
            open_brackets.clear();
            dispatches.clear();
            works.clear();
            (*pin, *run, *last_end, *waited_for) = Default::default();
            self.spare.push(batch);
        }
    }
}
