//! The spans that are not complete, by id.

use std::collections::hash_map::Entry;

use super::intervals::Union;
use crate::Reason;
use crate::platform::sync::Map;
use crate::record::log::{ID_STEP, Id, Parent};
use crate::record::pipeline::Target;
use crate::timeline::Work;
use crate::timeline::data::PathRef;

/// Where a call's work lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    Nothing,
    /// All in this pass, which was open before the call began.
    Pass(Id),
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
    /// What was timed beneath it outside any annotated callee, and inside one.
    pub own: Union,
    pub callees: Union,
    pub bracketed: bool,
    pub invocations: Option<u64>,
}

/// Emptied sums, so that building a span allocates nothing.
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
    /// Its holds, timings and children that are yet to come.
    pub pending: u32,
    pub host: (u64, u64),
    pub work: Work,
    pub target: Target,
    /// `None` until its first timing or child is complete.
    pub sums: Option<Box<Sums>>,
    /// Why its own time is missing or leaves something out, and the same for its children's.
    pub lacks: Option<Reason>,
    pub children_lack: Option<Reason>,
    /// Its reason if it has no work at all.
    pub empty: Option<Reason>,
    pub within: Within,
}

impl Node {
    #[inline]
    pub fn sums(&mut self, spare: &mut Spare) -> &mut Sums {
        self.sums.get_or_insert_with(|| spare.take())
    }
}

/// The places of the nodes with so many successive ids share an entry of the map.
const PAGE: u64 = 16;
const NOWHERE: u32 = u32::MAX;

fn page_and_index(id: Id) -> (u64, usize) {
    (id / ID_STEP / PAGE, (id / ID_STEP % PAGE) as usize)
}

/// A readback finds none of this in the cache. So it is laid out to be walked in order, where a plain
/// map would miss for each node.
#[derive(Default)]
pub(super) struct Nodes {
    places: Map<u64, [u32; PAGE as usize]>,
    /// The id that was last looked up, and its place. Most records are about the same span as the
    /// one before.
    latest: (Id, u32),
    list: Vec<Option<Node>>,
    free: Vec<u32>,
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.list.len() - self.free.len()
    }

    /// The most that there have been at once.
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

    /// Gives the span its place, which the caller fills.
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

    /// Lets go of one hold on a node, and takes the node out if that was the last.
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
