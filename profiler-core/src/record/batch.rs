//! The timestamps of one encoder, kept together until its work is done.

use smallvec::SmallVec;

use super::WordMap;
use super::ledger::{NodeId, PassRecord};
use super::slots::{Run, Slot};
use crate::compat::EncoderPin;

/// A pair of timestamps, which holds its node until they are read.
pub(crate) struct Mark {
    pub node: NodeId,
    /// A host time before it was encoded: when its call or its batch began.
    pub encoded_after: u64,
    pub begin: Slot,
    /// `None` while a bracket is open.
    pub end: Option<Slot>,
    /// `None` for a bracket.
    pub pass: Option<PassRecord>,
}

#[derive(Default)]
pub(crate) struct Batch {
    /// The identity of the encoder, or of a pass whose encoder is unknown.
    pub key: u64,
    pub pin: EncoderPin,
    /// A host time at which its work cannot have begun yet.
    pub opened_at: u64,
    /// An encoder of one pass needs no memory beside its batch, which is seldom in the cache.
    pub marks: SmallVec<[Mark; 1]>,
    /// Every slot that it took.
    pub runs: SmallVec<[Run; 2]>,
    /// For each open bracket, the key of its encoder or pass, and its mark.
    pub open_brackets: Vec<(u64, usize)>,
    /// For each counted dispatch, its pass's mark and the slot of its count.
    pub dispatches: Vec<(usize, Slot)>,
    /// The end of the last pass, at which light mode lets the next one begin.
    pub last_end: Option<Slot>,
    /// A collection has waited for it once in vain, so its encoder is taken to be unsubmitted.
    pub waited_for: bool,
}

impl Batch {
    /// Which of the open brackets is that of `node` on `target`.
    pub fn open_bracket(&self, node: NodeId, target: u64) -> Option<usize> {
        self.open_brackets
            .iter()
            .rposition(|&(key, mark)| key == target && self.marks[mark].node == node)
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
    pub fn is_current(&self, key: u64) -> bool {
        self.current.as_ref().is_some_and(|batch| batch.key == key)
    }

    #[inline(always)]
    pub fn get(&mut self, key: u64) -> Option<&mut Batch> {
        if !self.is_current(key) {
            self.switch_to(key)?;
        }
        self.current.as_deref_mut()
    }

    #[inline(never)]
    fn switch_to(&mut self, key: u64) -> Option<()> {
        let batch = self.others.remove(&key)?;
        self.make_current(batch);
        Some(())
    }

    pub fn start(&mut self, key: u64, pin: EncoderPin, opened_at: u64) {
        let mut batch = self.spare.pop().unwrap_or_default();
        (batch.key, batch.pin, batch.opened_at) = (key, pin, opened_at);
        self.make_current(batch);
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
            runs,
            open_brackets,
            dispatches,
            last_end,
            waited_for,
        } = &mut *batch;
        if self.spare.len() < Self::MAX_SPARE && marks.capacity() <= Self::MAX_SPARE_MARKS {
            marks.clear();
            runs.clear();
            open_brackets.clear();
            dispatches.clear();
            (*pin, *last_end, *waited_for) = Default::default();
            self.spare.push(batch);
        }
    }
}
