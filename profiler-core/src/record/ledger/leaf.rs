//! Makes the two spans of a call that has no node, since all that it did was to open one pass.

use super::{Ledger, NodeId, Opening, PassRecord, Reading, unbroken};
use crate::record::push_with;
use crate::timeline::Work;
use crate::timeline::data::{Path, PathRef, SpanData};

/// A call and its only pass, which wait for the pass's timestamps.
#[derive(Clone, Copy)]
pub(crate) struct LeafRecord {
    /// The call's id. The pass has the next.
    pub id: u64,
    /// The pass's path, whose parent is the call's.
    pub pass: &'static Path,
    /// The caller, which this holds.
    pub parent: Option<NodeId>,
    pub thread: u32,
    /// Where its batch keeps the work that it declared. Past the end if there is none.
    pub work: u32,
    pub host_end: u64,
}

impl LeafRecord {
    pub const NO_WORK: u32 = u32::MAX;

    #[inline(always)]
    pub fn work(&self, of_batch: &[Work]) -> Work {
        of_batch.get(self.work as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    fn call(&self) -> PathRef {
        self.pass.parent.clone().unwrap_or(PathRef::Lasting(self.pass))
    }
}

impl Ledger {
    /// Gives the same spans as a node with this one pass would.
    #[inline(always)]
    pub fn settle_leaf(
        &mut self,
        leaf: &LeafRecord,
        host_start: u64,
        work: Work,
        encoded_after: u64,
        reading: Reading,
    ) {
        let LeafRecord { id, thread, host_end, .. } = *leaf;
        let parent = leaf.parent.and_then(|parent| self.span_id(parent)).unwrap_or(0);
        push_with(&mut self.spans, || {
            unbroken(id + 1, id, PathRef::Lasting(leaf.pass), thread, encoded_after, reading)
        });
        let call = leaf.call();
        push_with(&mut self.spans, || SpanData {
            host_end,
            work,
            ..unbroken(id, parent, call, thread, host_start, reading)
        });
        if let Some(node) = leaf.parent {
            // A pass lacks a time only through a fault, which callers always inherit.
            self.add_reading(node, reading, true);
        }
    }

    /// Gives a running leaf a node after all, held by the call and by the pass that is returned.
    pub fn open_leaf(&mut self, leaf: &LeafRecord, host_start: u64, work: Work) -> PassRecord {
        let LeafRecord { id, parent, thread, .. } = *leaf;
        let (path, work) = (leaf.call(), &work);
        let node =
            self.open(Opening { id, parent, path, thread, host_start, work, tentative: false });
        self.hold(node);
        // The node has taken a hold of its own.
        parent.into_iter().for_each(|parent| self.release(parent));
        PassRecord {
            node,
            id: id + 1,
            path: PathRef::Lasting(leaf.pass),
            thread,
            invocations: None,
        }
    }
}
