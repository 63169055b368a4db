//! The calls whose times are not all known yet, and the spans that they become. No wgpu here.

mod leaf;

pub(crate) use leaf::LeafRecord;

use super::push_with;
use crate::timeline::data::{Bracket, GpuTimes, PathRef, SpanData};
use crate::timeline::{Reason, Work};

/// An index into the ledger, good while the node is held.
pub(crate) type NodeId = u32;

/// A start and an end on the device's clock, or why there are none.
pub(crate) type Reading = Result<(u64, u64), Reason>;

/// The length of a union of intervals that arrive by their starts.
///
/// The intervals of one readback are sorted. Those of another encoder may come late, but the queue
/// ran that encoder wholly before or after.
#[derive(Clone, Copy, Debug, Default)]
struct Union {
    length: u64,
    /// The stretch that the last interval belongs to.
    from: u64,
    to: u64,
}

impl Union {
    #[inline(always)]
    fn add(&mut self, start: u64, end: u64) {
        if start >= self.to || end <= self.from {
            *self = Self { length: self.length + (end - start), from: start, to: end };
        } else {
            self.length += self.from.saturating_sub(start) + end.saturating_sub(self.to);
            (self.from, self.to) = (self.from.min(start), self.to.max(end));
        }
    }
}

/// What is known of a call when it first touches a device.
pub(crate) struct Opening<'a> {
    pub id: u64,
    pub parent: Option<NodeId>,
    pub path: PathRef,
    pub thread: u32,
    pub host_start: u64,
    pub work: &'a Work,
    /// It makes no span unless work turns up beneath it.
    pub tentative: bool,
}

/// Nodes are reused in place, since moving one costs as much as filling it in.
#[derive(Default)]
struct Node {
    id: u64,
    parent: Option<NodeId>,
    /// `None` while the node is free.
    path: Option<PathRef>,
    thread: u32,
    /// The running call, its unread timestamps and its unfinished children each hold the node.
    holds: u32,
    host_start: u64,
    host_end: u64,
    tentative: bool,
    /// A caller's bracket was open, and so covers what this call could not time.
    covered: bool,
    gap: Option<Reason>,
    work: Work,
    first: u64,
    last: u64,
    busy: Union,
    in_callees: Union,
}

impl Node {
    /// Keeps the first reason, except that a fault outranks what merely could not be seen.
    fn add_gap(&mut self, reason: Reason) {
        self.tentative = false;
        if self.gap.is_none_or(|known| reason.is_fault() && !known.is_fault()) {
            self.gap = Some(reason);
        }
    }
}

/// A pass that is waiting for its timestamps.
pub(crate) struct PassRecord {
    pub node: NodeId,
    pub id: u64,
    pub path: PathRef,
    pub thread: u32,
    pub invocations: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    nodes: Vec<Node>,
    free: Vec<NodeId>,
    pub spans: Vec<SpanData>,
    pub brackets: Vec<Bracket>,
}

impl Ledger {
    /// Adds a node that is held once, for the running call.
    #[inline(always)]
    pub fn open(&mut self, call: Opening<'_>) -> NodeId {
        if let Some(parent) = call.parent {
            self.hold(parent);
        }
        let id = self.free.pop().unwrap_or_else(|| self.grow());
        let node = &mut self.nodes[id as usize];
        (node.id, node.parent, node.thread) = (call.id, call.parent, call.thread);
        (node.host_start, node.host_end) = (call.host_start, call.host_start);
        (node.holds, node.tentative, node.covered, node.gap) = (1, call.tentative, false, None);
        (node.work, node.first, node.last) = (*call.work, u64::MAX, 0);
        (node.busy, node.in_callees) = Default::default();
        // A free node has no path, and looking would wait for memory that is seldom in the cache.
        std::mem::forget(node.path.replace(call.path));
        id
    }

    #[cold]
    fn grow(&mut self) -> NodeId {
        self.nodes.push(Node::default());
        (self.nodes.len() - 1) as NodeId
    }

    /// `None` once the profiler is detached, when running calls still know their nodes' ids.
    #[inline(always)]
    fn node(&mut self, id: NodeId) -> Option<&mut Node> {
        self.nodes.get_mut(id as usize).filter(|node| node.holds > 0)
    }

    pub fn span_id(&mut self, id: NodeId) -> Option<u64> {
        Some(self.node(id)?.id)
    }

    /// A call's path, and when it began on the host.
    #[inline(always)]
    pub fn call(&self, id: NodeId) -> Option<(&PathRef, u64)> {
        let node = self.nodes.get(id as usize)?;
        Some((node.path.as_ref()?, node.host_start))
    }

    #[inline(always)]
    pub fn hold(&mut self, id: NodeId) {
        if let Some(node) = self.node(id) {
            node.holds += 1;
        }
    }

    /// Notes that some of the call's work is not in its time.
    #[inline(never)]
    pub fn add_gap(&mut self, id: NodeId, reason: Reason) {
        if let Some(node) = self.node(id) {
            node.add_gap(reason);
        }
    }

    /// The call has returned.
    #[inline(always)]
    pub fn close(&mut self, id: NodeId, host_end: u64, covered: bool) {
        if let Some(node) = self.node(id) {
            // It may have begun on another thread, whose clock is slightly ahead.
            (node.host_end, node.covered) = (host_end.max(node.host_start), covered);
            if node.holds > 1 {
                node.holds -= 1;
            } else {
                self.release(id);
            }
        }
    }

    /// Makes the span of a pass. What a missing time means for its call is left to the caller.
    /// `host` is a host time shortly before it was encoded.
    #[inline(always)]
    pub fn add_pass(&mut self, pass: &PassRecord, host: u64, reading: Reading) {
        let Some(node) = self.node(pass.node) else { return };
        node.tentative = false;
        let (parent, path) = (node.id, pass.path.clone());
        push_with(&mut self.spans, || SpanData {
            invocations: pass.invocations.filter(|_| reading.is_ok()),
            ..unbroken(pass.id, parent, path, pass.thread, host, reading)
        });
    }

    /// Enters the timestamps of a pass, and releases their hold.
    #[inline(always)]
    pub fn settle_pass(&mut self, pass: &PassRecord, host: u64, reading: Reading) {
        self.add_pass(pass, host, reading);
        self.add_reading(pass.node, reading, false);
    }

    /// The same for a bracket of `id`.
    pub fn settle_bracket(&mut self, id: NodeId, host: u64, reading: Reading) {
        if let (Ok((start, end)), Some(Node { id: span, path: Some(path), .. })) =
            (reading, self.node(id))
        {
            let bracket = Bracket { span: *span, path: path.clone(), device: 0, host, start, end };
            self.brackets.push(bracket);
        }
        self.add_reading(id, reading, false);
    }

    /// Adds a reading to a call and its callers, and releases the hold that it had on the call.
    #[inline(always)]
    fn add_reading(&mut self, id: NodeId, reading: Reading, mut of_callee: bool) {
        match reading {
            Ok((start, end)) => {
                let mut next = Some(id);
                while let Some(node) = next.and_then(|id| self.node(id)) {
                    node.tentative = false;
                    node.first = node.first.min(start);
                    node.last = node.last.max(end);
                    node.busy.add(start, end);
                    if of_callee {
                        node.in_callees.add(start, end);
                    }
                    (next, of_callee) = (node.parent, true);
                }
            }
            Err(reason) => self.add_gap(id, reason),
        }
        self.release(id);
    }

    /// Drops one hold. A node that nothing holds becomes a span, and lets go of its parent.
    pub fn release(&mut self, id: NodeId) {
        let mut next = Some(id);
        while let Some((id, node)) = next.and_then(|id| Some((id, self.node(id)?))) {
            node.holds -= 1;
            if node.holds > 0 {
                return;
            }
            next = node.parent;
            if let Some(path) = node.path.take().filter(|_| !node.tentative) {
                self.finish(id, path);
            }
            self.free.push(id);
        }
    }

    #[inline(always)]
    fn finish(&mut self, id: NodeId, path: PathRef) {
        let Node { parent, gap, covered, .. } = self.nodes[id as usize];
        let mut parent_id = 0;
        if let Some(parent) = parent.and_then(|parent| self.node(parent)) {
            parent_id = parent.id;
            parent.tentative = false;
            // Whoever opened the pass times all of it, also the part that a callee could not.
            let inherited = gap.filter(|&reason| {
                reason.is_fault() || !(covered || reason == Reason::NeedsInPassTimestamps)
            });
            if let Some(reason) = inherited {
                parent.add_gap(reason);
            }
        }
        let node = &self.nodes[id as usize];
        let measured = node.first <= node.last;
        push_with(&mut self.spans, || SpanData {
            dispatches: Default::default(),
            id: node.id,
            parent: parent_id,
            path,
            partial: gap.filter(|_| measured),
            gpu: if measured {
                let busy = node.busy.length.min(node.last - node.first);
                let own = busy.saturating_sub(node.in_callees.length);
                Ok(GpuTimes { start: node.first, end: node.last, busy, own })
            } else {
                Err(gap.unwrap_or(Reason::NoGpuWork))
            },
            device: 0,
            thread: node.thread,
            host_start: node.host_start,
            host_end: node.host_end,
            work: node.work,
            invocations: None,
        });
    }
}

/// The span of one interval, with no gap and no callee in it.
#[inline(always)]
fn unbroken(
    id: u64,
    parent: u64,
    path: PathRef,
    thread: u32,
    host: u64,
    reading: Reading,
) -> SpanData {
    SpanData {
        dispatches: Default::default(),
        id,
        parent,
        path,
        gpu: reading.map(|(start, end)| GpuTimes {
            start,
            end,
            busy: end - start,
            own: end - start,
        }),
        partial: None,
        device: 0,
        thread,
        host_start: host,
        host_end: host,
        work: Work::default(),
        invocations: None,
    }
}

#[cfg(test)]
mod tests;
