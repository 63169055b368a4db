//! The spans that are not complete, by id.

use super::intervals::Union;
use crate::Reason;
use crate::platform::sync::Map;
use crate::record::log::{Id, Parent};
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

/// A span that is not complete.
pub(super) struct Node {
    pub parent: Parent,
    pub path: PathRef,
    pub thread: u32,
    /// Its holds, timings and children that are yet to come.
    pub pending: u32,
    pub host: (u64, u64),
    pub work: Work,
    /// What was timed beneath it outside any annotated callee, and inside one.
    pub own: Union,
    pub callees: Union,
    /// Why its own time is missing or leaves something out, and the same for its children's.
    pub lacks: Option<Reason>,
    pub children_lack: Option<Reason>,
    /// Its reason if it has no work at all.
    pub empty: Option<Reason>,
    pub bracketed: bool,
    pub has_results: bool,
    pub within: Within,
    pub invocations: Option<u64>,
}

/// A node is large, so the map holds only its place.
#[derive(Default)]
pub(super) struct Nodes {
    places: Map<Id, u32>,
    list: Vec<Option<Node>>,
    free: Vec<u32>,
}

impl Nodes {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The most that there have been at once.
    pub fn peak(&self) -> usize {
        self.list.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.list.iter().flatten()
    }

    #[inline]
    pub fn get(&mut self, id: Id) -> Option<&mut Node> {
        self.list[*self.places.get(&id)? as usize].as_mut()
    }

    #[inline]
    pub fn insert(&mut self, id: Id, node: Node) {
        let place = self.free.pop().unwrap_or_else(|| {
            self.list.push(None);
            self.list.len() as u32 - 1
        });
        self.list[place as usize] = Some(node);
        self.places.insert(id, place);
    }

    /// Lets go of one hold on a node, and takes the node out if that was the last.
    #[inline]
    pub fn release(&mut self, id: Id) -> Option<Node> {
        let place = *self.places.get(&id)?;
        let node = self.list[place as usize].take_if(|node| {
            node.pending -= 1;
            node.pending == 0
        })?;
        self.places.remove(&id);
        self.free.push(place);
        Some(node)
    }
}
