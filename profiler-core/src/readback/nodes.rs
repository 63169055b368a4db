//! The spans that are not complete, by id.

use std::collections::hash_map::Entry;

use crate::Reason;
use crate::platform::collections::Map;
use crate::record::log::{ID_STEP, Id, Parent};
use crate::record::pipeline::Target;
use crate::timeline::Work;
use crate::timeline::data::PathRef;
use crate::timeline::union::Union;

/// Whether all of a call's work lies in one pass. Such a call can become that pass's child.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    /// The call has no work so far.
    Nothing,
    /// All the work is in this pass, which was open before the call began.
    Pass(Id),
    /// The work is in several passes, in a pass that the call opened, or outside any pass.
    Several,
}

impl Within {
    pub fn join(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::Nothing, one) | (one, Self::Nothing) => one,
            (one, other) if one == other => one,
            _ => Self::Several,
        };
    }
}

/// What has been measured of a span.
#[derive(Default)]
pub(super) struct Sums {
    /// The intervals beneath the span that are not from an annotated child.
    pub own: Union,
    /// The intervals of the annotated callees that are its children.
    pub callees: Union,
    /// The intervals of callees inside its passes and groups. `own` covers them already.
    pub nested: Union,
    /// Whether a bracket around the span's work gave a time.
    pub bracketed: bool,
    pub invocations: Option<u64>,
}

/// Emptied `Sums` to reuse, so that building a span allocates nothing.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "the allocations are what is kept")]
pub(super) struct Spare(Vec<Box<Sums>>);

impl Spare {
    #[inline]
    pub fn take(&mut self) -> Box<Sums> {
        self.0.pop().unwrap_or_default()
    }

    #[inline]
    pub fn keep(&mut self, mut sums: Box<Sums>) {
        if self.0.len() < 64 {
            sums.own.clear();
            sums.callees.clear();
            sums.nested.clear();
            (sums.bracketed, sums.invocations) = (false, None);
            self.0.push(sums);
        }
    }
}

/// A span that is not complete. Many wait for a readback at once, so it is kept small.
pub(super) struct Node {
    pub parent: Parent,
    pub path: PathRef,
    pub thread: u32,
    /// How many holds, timings and children the span still waits for. It is complete at 0.
    pub pending: u32,
    /// The host times at which the span began and ended.
    pub host: (u64, u64),
    pub work: Work,
    pub target: Target,
    /// `None` until its first timing or child is complete.
    pub sums: Option<Box<Sums>>,
    /// Why the span's own time is missing or leaves something out.
    pub lacks: Option<Reason>,
    /// Why a child's time is missing or leaves something out.
    pub children_lack: Option<Reason>,
    /// The reason to report if the span has no work at all. With `None`, such a span is dropped.
    pub empty: Option<Reason>,
    pub within: Within,
}

impl Node {
    #[inline]
    pub fn sums(&mut self, spare: &mut Spare) -> &mut Sums {
        self.sums.get_or_insert_with(|| spare.take())
    }
}

/// How many successive ids share one entry of `Nodes::places`.
const PAGE: u64 = 16;
/// The place of an id that has no node.
const NOWHERE: u32 = u32::MAX;

fn page_and_index(id: Id) -> (u64, usize) {
    (id / ID_STEP / PAGE, (id / ID_STEP % PAGE) as usize)
}

/// A map from ids to nodes. It is usually cold when a readback arrives, so it is laid out to be walked
/// in the order of the ids. A plain hash map would miss the cache for each node.
#[derive(Default)]
pub(super) struct Nodes {
    /// For each page of ids, the index of each id's node in `list`.
    places: Map<u64, [u32; PAGE as usize]>,
    /// The id that was last looked up, and its index in `list`. Most records are about the same span as
    /// the record before.
    latest: (Id, u32),
    list: Vec<Option<Node>>,
    /// The indices of the empty elements of `list`.
    free: Vec<u32>,
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.list.len() - self.free.len()
    }

    /// The most nodes that have existed at once.
    pub fn peak(&self) -> usize {
        self.list.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.list.iter().flatten()
    }

    #[inline(always)]
    fn cell(&mut self, id: Id) -> Option<&mut Option<Node>> {
        if id == 0 {
            return None;
        }
        if id != self.latest.0 {
            let (page, index) = page_and_index(id);
            self.latest = (id, self.places.get(&page)?[index]);
        }
        self.list.get_mut(self.latest.1 as usize)
    }

    #[inline(always)]
    pub fn get(&mut self, id: Id) -> Option<&mut Node> {
        self.cell(id)?.as_mut()
    }

    /// Reserves a place for the node `id`. The caller must fill it.
    #[inline]
    pub fn add(&mut self, id: Id) -> &mut Option<Node> {
        let place = self.free.pop().unwrap_or_else(|| {
            self.list.push(None);
            self.list.len() as u32 - 1
        });
        let (page, index) = page_and_index(id);
        self.places.entry(page).or_insert([NOWHERE; PAGE as usize])[index] = place;
        self.latest = (id, place);
        &mut self.list[place as usize]
    }

    /// Lowers a node's `pending` by one. If that reaches 0, removes the node and returns it.
    #[inline(always)]
    pub fn release(&mut self, id: Id) -> Option<Node> {
        let node = self.cell(id)?.take_if(|node| {
            node.pending -= 1;
            node.pending == 0
        })?;
        let (page, index) = page_and_index(id);
        if let Entry::Occupied(mut places) = self.places.entry(page) {
            places.get_mut()[index] = NOWHERE;
            if places.get().iter().fold(NOWHERE, |all, place| all & place) == NOWHERE {
                places.remove();
            }
        }
        self.free.push(std::mem::take(&mut self.latest).1);
        Some(node)
    }
}
